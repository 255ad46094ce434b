//! The few facts and edits that concern an LLVM IR module, as text, alone or at the head of MIR.

use std::collections::{HashMap, HashSet};

/// Linkages that a function can have, other than the unwritten external one.
const LINKAGES: [&str; 6] = ["private ", "internal ", "linkonce ", "linkonce_odr ", "weak ", "weak_odr "];

/// The text of a module.
#[derive(Clone, Copy)]
pub(super) struct IrText<'a>(pub &'a str);

/// A line that defines a function.
struct Definition<'a> {
    name: &'a str,
    /// Everything before the linkage.
    head: &'a str,
    is_local: bool,
    rest: &'a str,
}

impl<'a> Definition<'a> {
    fn of(line: &'a str) -> Option<Self> {
        let tail = line.trim_start().strip_prefix("define ")?;
        let linkage = LINKAGES.into_iter().find(|linkage| tail.starts_with(linkage)).unwrap_or_default();
        Some(Self {
            name: symbol(tail.split_once('@')?.1),
            head: &line[..line.len() - tail.len()],
            is_local: matches!(linkage, "private " | "internal "),
            rest: &tail[linkage.len()..],
        })
    }
}

/// The name that `text` starts with.
fn symbol(text: &str) -> &str {
    let quoted = text.strip_prefix('"').and_then(|quoted| quoted.split_once('"'));
    quoted.or_else(|| text.split_once('(')).map_or(text, |(name, _)| name)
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

    /// The module with no code for `functions`.
    pub fn without(self, functions: &HashSet<&str>) -> String {
        let mut text = String::with_capacity(self.0.len());
        for line in self.0.split_inclusive('\n') {
            match Definition::of(line).filter(|found| functions.contains(found.name)) {
                Some(found) => {
                    // The body stays, since removing it would renumber the metadata that MIR refers to.
                    let linkage = if found.is_local { "available_externally hidden " } else { "available_externally " };
                    let is_dropped = |word: &str| word.starts_with("comdat") || word == "available_externally";
                    let words: Vec<_> = found.rest.split(' ').filter(|word| !is_dropped(word)).collect();
                    text.extend([found.head, linkage, &words.join(" ")]);
                }
                None => text.push_str(line),
            }
        }
        text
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
    fn functions_can_be_left_out() {
        let text = IrText(MODULE).without(&HashSet::from(["log it", "inline"]));
        assert!(text.contains(r#"define available_externally hidden void @"log it"(...)"#));
        assert!(text.contains("define available_externally void @inline() #1 personality"));
    }
}
