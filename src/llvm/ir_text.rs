//! The few facts and edits that concern an LLVM IR module, as text, alone or at the head of MIR.

use std::collections::{HashMap, HashSet};

/// Linkages that a function can have, other than the unwritten external one.
const LINKAGES: [&str; 6] = ["private ", "internal ", "linkonce ", "linkonce_odr ", "weak ", "weak_odr "];

/// The text of a module.
#[derive(Clone, Copy)]
pub(super) struct IrText<'a>(pub &'a str);

/// A line that defines a function, a variable or an alias.
struct Definition<'a> {
    name: &'a str,
    /// Everything before the linkage.
    head: &'a str,
    /// Empty for an external symbol.
    linkage: &'a str,
    rest: &'a str,
}

impl<'a> Definition<'a> {
    fn of(line: &'a str) -> Option<Self> {
        let text = line.trim_start();
        let (name, tail) = if let Some(tail) = text.strip_prefix("define ") {
            (symbol(tail.split_once('@')?.1).0, tail)
        } else {
            let (name, after) = symbol(text.strip_prefix('@')?);
            (name, after.strip_prefix(" = ")?)
        };
        let linkage = LINKAGES.into_iter().find(|linkage| tail.starts_with(linkage)).unwrap_or_default();
        Some(Self { name, head: &line[..line.len() - tail.len()], linkage, rest: &tail[linkage.len()..] })
    }

    fn is_local(&self) -> bool {
        matches!(self.linkage, "private " | "internal ")
    }
}

/// The name that `text` starts with, and what follows it.
fn symbol(text: &str) -> (&str, &str) {
    match text.strip_prefix('"').and_then(|quoted| quoted.split_once('"')) {
        Some(parts) => parts,
        None => text.split_at(text.find([' ', '(', ',', ')']).unwrap_or(text.len())),
    }
}

fn quoted_after<'a>(line: &'a str, prefix: &str) -> Option<&'a str> {
    Some(line.split_once(prefix)?.1.split_once('"')?.0)
}

impl<'a> IrText<'a> {
    fn lines(self) -> impl DoubleEndedIterator<Item = &'a str> {
        self.0.lines().map(str::trim)
    }

    pub fn triple(self) -> Option<&'a str> {
        quoted_after(self.lines().find(|line| line.starts_with("target triple"))?, "\"")
    }

    /// The number that a module flag such as `PIC Level` is set to.
    pub fn flag(self, name: &str) -> Option<u64> {
        let key = format!(", !\"{name}\", i");
        let mut metadata = self.lines().filter(|line| line.starts_with('!'));
        metadata.find_map(|line| line.split_once(&key)?.1.split([' ', '}']).nth(1)?.parse().ok())
    }

    /// The value of a string attribute, for each function with a body.
    pub fn function_attributes(self, name: &str) -> Vec<Option<&'a str>> {
        let key = format!("\"{name}\"=\"");
        let groups = self.lines().filter_map(|line| line.strip_prefix("attributes ")?.split_once(" = "));
        let groups: HashMap<_, _> = groups.collect();
        let value = |line: &'a str| {
            let group = line.split(' ').rev().find_map(|word| groups.get(word));
            quoted_after(group.copied().unwrap_or(line), &key)
        };
        self.lines().filter(|line| line.starts_with("define ")).map(value).collect()
    }

    /// Whether `functions` can live in another object, given the symbols that they use from this one.
    pub fn can_part_with(self, functions: &HashSet<&str>, used: &[String]) -> bool {
        let names_one = |line: &str, marker| line.split(marker).skip(1).any(|rest| functions.contains(symbol(rest).0));
        let tied = |line: &str| {
            let moved = Definition::of(line).is_some_and(|found| functions.contains(found.name));
            let aliases = line.starts_with('@') && (line.contains(" alias ") || line.contains(" ifunc "));
            names_one(line, "blockaddress(@")
                || names_one(line, "comdat($")
                || (aliases && names_one(line, "@"))
                || (moved && line.contains(" comdat("))
        };
        // Unnamed and escaped symbols are called something else in an object, so they cannot be matched up.
        let mut unmatched = self.lines().filter_map(Definition::of).filter(Definition::is_local);
        let defined: HashSet<_> = self.lines().filter_map(Definition::of).map(|found| found.name).collect();
        functions.is_subset(&defined)
            && !self.lines().any(tied)
            && !used.iter().any(|name| name.starts_with("__unnamed_"))
            && !unmatched.any(|found| found.name.contains('\\'))
    }

    /// The module with no code for `functions`, and with the local symbols among `used` open to another object.
    /// Also returns the symbols that must be made local again once the two are joined.
    pub fn without(self, functions: &HashSet<&str>, used: &[String]) -> (String, Vec<&'a str>) {
        let used: HashSet<_> = used.iter().map(String::as_str).collect();
        let (mut text, mut opened) = (String::with_capacity(self.0.len()), Vec::new());
        for line in self.0.split_inclusive('\n') {
            match Definition::of(line) {
                Some(found) if functions.contains(found.name) => {
                    opened.extend(found.is_local().then_some(found.name));
                    // The body stays, since removing it would renumber the metadata that MIR refers to.
                    let linkage =
                        if found.is_local() { "available_externally hidden " } else { "available_externally " };
                    let words =
                        found.rest.split(' ').filter(|word| !matches!(*word, "comdat" | "available_externally"));
                    text.extend([found.head, linkage, &words.collect::<Vec<_>>().join(" ")]);
                }
                Some(found) if found.is_local() && used.contains(found.name) => {
                    opened.push(found.name);
                    text.extend([found.head, "hidden ", found.rest]);
                }
                _ => text.push_str(line),
            }
        }
        (text, opened)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MODULE: &str = r#"--- |
  target triple = "a-b-c"
  @.str = private unnamed_addr constant [2 x i8] c"x\00"
  @quiet = internal global i32 0
  define internal void @"log it"(...) #0 {
  }
  define linkonce_odr void @inline() #1 comdat personality ptr @p {
  }
  attributes #0 = { minsize "target-cpu"="small" }
  attributes #1 = { nounwind }
  !0 = !{i32 8, !"PIC Level", i32 2}
"#;

    #[test]
    fn reads_module_facts() {
        let ir = IrText(MODULE);
        assert_eq!(ir.triple(), Some("a-b-c"));
        assert_eq!((ir.flag("PIC Level"), ir.flag("Code Model")), (Some(2), None));
        assert_eq!(ir.function_attributes("target-cpu"), [Some("small"), None]);
    }

    #[test]
    fn opens_only_the_locals_that_cross_objects() {
        let (text, opened) = IrText(MODULE).without(&HashSet::from(["log it", "inline"]), &[".str".into()]);
        assert_eq!(opened, [".str", "log it"]);
        assert!(text.contains("@.str = hidden unnamed_addr") && text.contains("@quiet = internal"));
        assert!(text.contains(r#"define available_externally hidden void @"log it"(...)"#));
        assert!(text.contains("define available_externally void @inline() #1 personality"));
    }

    #[test]
    fn keeps_functions_that_are_tied_to_the_module() {
        let moved = HashSet::from(["inline"]);
        assert!(IrText(MODULE).can_part_with(&moved, &[]));
        assert!(!IrText(MODULE).can_part_with(&moved, &["__unnamed_1".into()]));
        for tie in [
            "@other = alias void (), ptr @inline",
            "@table = constant ptr blockaddress(@inline, %1)",
            "@guard = global i8 0, comdat($inline)",
        ] {
            assert!(!IrText(&format!("{MODULE}  {tie}\n")).can_part_with(&moved, &[]), "{tie}");
        }
    }
}
