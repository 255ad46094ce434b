//! Whether an access is known to miss the stack frame, which decides how far llc can move the prologue.
//!
//! As in LLVM, that is known of a constant table, and of a pointer that is an argument or a global, or
//! is reached from one by a few address computations. Finding out takes the function's IR.

use std::cell::OnceCell;

use memchr::memmem;
use rustc_hash::FxHashMap;

use super::cursor::Cursor;
use super::memory;

/// LLVM follows no more address computations than this.
const LONGEST_CHAIN: usize = 10;

/// The pointers of one IR function, indexed when first asked about.
pub(super) struct Pointers<'a> {
    /// The module's IR from this function's `define` on; empty if it has none.
    text: &'a str,
    /// The plain arguments, and the results that are computed from another pointer.
    bases: OnceCell<FxHashMap<&'a str, Base<'a>>>,
}

/// What a pointer is computed from.
#[derive(Clone, Copy)]
enum Base<'a> {
    /// An argument or a global.
    OffFrame,
    Local(&'a str),
}

impl<'a> Pointers<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, bases: OnceCell::new() }
    }

    /// Whether every one of an instruction's memory operands is known to lie outside the frame.
    pub fn are_off_frame(&self, memory: &str) -> bool {
        memory::places(memory).all(|place| match place.strip_prefix("%ir.") {
            Some(name) => self.is_off_frame(first_word(name)),
            None => place.starts_with("jump-table") || place.starts_with("constant-pool") || names_global(place),
        })
    }

    fn is_off_frame(&self, name: &str) -> bool {
        let bases = self.bases.get_or_init(|| self.index());
        let chain = std::iter::successors(bases.get(name), |base| match base {
            Base::Local(name) => bases.get(name),
            Base::OffFrame => None,
        });
        chain.take(LONGEST_CHAIN + 1).any(|base| matches!(base, Base::OffFrame))
    }

    fn index(&self) -> FxHashMap<&'a str, Base<'a>> {
        let (signature, rest) = self.text.split_once('\n').unwrap_or((self.text, ""));
        let parameters = signature.split(',').filter(|parameter| !parameter.contains("byval("));
        let names = parameters.filter_map(|parameter| Some(first_word(parameter.rsplit_once('%')?.1)));
        let mut bases: FxHashMap<_, _> = names.map(|name| (name, Base::OffFrame)).collect();
        let body = &rest[..memmem::find(rest.as_bytes(), b"\n  }").unwrap_or(rest.len())];
        for at in memchr::memchr_iter(b'=', body.as_bytes()) {
            let Some(base) = body.get(at + 2..).and_then(base_of) else { continue };
            let base = base
                .strip_prefix('%')
                .map(|local| Base::Local(first_word(local)))
                .or_else(|| names_global(base).then_some(Base::OffFrame));
            let name = body[..at].rsplit_once('%').map(|(_, name)| first_word(name));
            bases.extend(name.zip(base));
        }
        bases
    }
}

fn first_word(text: &str) -> &str {
    Cursor { text, at: 0 }.word()
}

/// The text from the pointer on that an instruction only adds to or passes on.
fn base_of(definition: &str) -> Option<&str> {
    let after = |opcode| Some(Cursor { text: definition.strip_prefix(opcode)?, at: 0 }.line());
    if let Some(rest) = after("getelementptr ") {
        // An inner `, ptr` belongs to a structure's type, and no value follows it.
        let mut operands = rest.match_indices(',').filter_map(|(at, _)| rest[at..].strip_prefix(", ptr "));
        return operands.find(|operand| operand.starts_with(['%', '@', 'g']));
    }
    after("bitcast ptr ").or_else(|| after("phi ptr [ ").filter(|inputs| !inputs.contains("], [")))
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
             %2 = load ptr, ptr %1\n  %3 = getelementptr i8, ptr %2, i64 8\n  %4 = getelementptr i8, ptr @g, i64 8\n  }\n",
        );
        let is_off = |place| pointers.are_off_frame(&format!("(load (s64) from {place}, align 4)"));
        assert_eq!(["%ir.p", "%ir.1 + 4", "%ir.4", "@g", "jump-table"].map(is_off), [true; 5]);
        assert_eq!(["%ir.2", "%ir.3", "%ir.copy", "%stack.0", "got"].map(is_off), [false; 5]);
    }
}
