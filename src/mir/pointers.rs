//! Whether an access is known to miss the stack frame, which decides how far llc can move the prologue.
//!
//! As in LLVM, that is known of a constant table, and of a pointer that is an argument or a global, or
//! is reached from one by a few address computations. Finding out takes the function's IR.

use std::cell::OnceCell;

use rustc_hash::FxHashMap;

use super::cursor::Cursor;

/// LLVM follows no more address computations than this.
const LONGEST_CHAIN: usize = 10;

/// The pointers of one IR function, indexed when first asked about.
pub(super) struct Pointers<'a> {
    /// The module's IR from this function's `define` on; empty if it has none.
    text: &'a str,
    /// For each instruction with a result, the text after its `=`.
    definitions: OnceCell<FxHashMap<&'a str, &'a str>>,
}

impl<'a> Pointers<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, definitions: OnceCell::new() }
    }

    /// Whether every one of an instruction's memory operands is known to lie outside the frame.
    pub fn are_off_frame(&self, memory: &str) -> bool {
        let is_off_frame = |access: &str| {
            let place = [" from ", " into ", " on "].iter().find_map(|word| access.split_once(word));
            place.is_some_and(|(_, place)| match place.strip_prefix("%ir.") {
                Some(name) => self.is_off_frame(Cursor { text: name, at: 0 }.word()),
                None => place.starts_with("jump-table") || place.starts_with("constant-pool") || names_global(place),
            })
        };
        memory.split("), (").all(is_off_frame)
    }

    fn is_off_frame(&self, name: &str) -> bool {
        let mut name = name;
        for _ in 0..=LONGEST_CHAIN {
            let Some(definition) = self.definitions.get_or_init(|| self.index()).get(name) else {
                return self.is_plain_argument(name);
            };
            let Some(base) = base_of(definition) else { return false };
            let Some(local) = base.strip_prefix('%') else { return names_global(base) };
            name = Cursor { text: local, at: 0 }.word();
        }
        false
    }

    fn is_plain_argument(&self, name: &str) -> bool {
        let mut parameters = self.text.lines().next().unwrap_or_default().split(", ");
        let has_name =
            |parameter: &&str| parameter.split(" %").skip(1).any(|rest| Cursor { text: rest, at: 0 }.word() == name);
        parameters.find(has_name).is_some_and(|parameter| !parameter.contains("byval("))
    }

    fn index(&self) -> FxHashMap<&'a str, &'a str> {
        let body = self.text.lines().skip(1).map(str::trim_ascii_start).take_while(|line| *line != "}");
        body.filter_map(|line| line.strip_prefix('%')?.split_once(" = ")).collect()
    }
}

/// The text from the pointer on that an instruction only adds to or passes on.
fn base_of(definition: &str) -> Option<&str> {
    match definition.split_once(' ')? {
        ("getelementptr", rest) => Some(rest.split_once(", ptr ")?.1),
        ("bitcast", rest) => rest.strip_prefix("ptr "),
        ("phi", rest) => rest.strip_prefix("ptr [ ").filter(|inputs| !inputs.contains("], [")),
        _ => None,
    }
}

/// Whether `text` starts with a global, or with a constant offset from one.
fn names_global(text: &str) -> bool {
    text.starts_with('@') || text.trim_start_matches("`ptr ").starts_with("getelementptr") && text.contains('@')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_and_globals_are_off_the_frame() {
        let pointers = Pointers::new(
            "void @f(ptr %p, ptr byval(%s) %copy) {\n  %1 = getelementptr i8, ptr %p, i64 8\n  \
             %2 = load ptr, ptr %1\n  %3 = getelementptr i8, ptr %2, i64 8\n  %4 = getelementptr i8, ptr @g, i64 8\n}\n",
        );
        let is_off = |place| pointers.are_off_frame(&format!("(load (s64) from {place}, align 4)"));
        assert_eq!(["%ir.p", "%ir.1 + 4", "%ir.4", "@g", "jump-table"].map(is_off), [true; 5]);
        assert_eq!(["%ir.2", "%ir.3", "%ir.copy", "%stack.0", "got"].map(is_off), [false; 5]);
    }
}
