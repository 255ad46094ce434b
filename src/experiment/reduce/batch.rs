//! Puts several candidates in one file, because llc takes longer to start than to allocate a small function.

use std::fmt::Write;

use super::draft::MirDraft;
use crate::mir::Module;

/// Starting llc takes as long as about this much MIR does.
pub(super) const BATCH_BYTES: usize = 100_000;
/// The candidates behind the first that is kept are wasted.
pub(super) const BATCH_CANDIDATES: usize = 16;

/// A file with the function of `own`, which is the text of `draft`, and then that of each candidate under a new name.
/// `None` if the draft still has the input's IR module.
pub(super) fn joined(draft: &MirDraft, own: &Module, candidates: &[Module]) -> Option<String> {
    let mut text = draft.preamble.to_string();
    match &draft.declarations {
        Some(declarations) => {
            let (head, symbol_on) = draft.preamble[draft.preamble.rfind("  define ")?..].split_once('@')?;
            let (_, tail) = symbol_on.split_once("()")?;
            (0..candidates.len()).try_for_each(|number| write!(text, "{head}@candidate.{number}(){tail}")).ok()?;
            declarations.iter().try_for_each(|(_, line)| writeln!(text, "  {line}")).ok()?;
            text.push_str("...\n");
        }
        None if text.contains("---") => return None,
        None => {}
    }
    text.extend(["---\n", own.document(0)]);
    for (number, candidate) in candidates.iter().enumerate() {
        writeln!(text, "---\nname: candidate.{number}").ok()?;
        text.extend(candidate.document(0).split_inclusive('\n').filter(|line| !line.starts_with("name:")));
    }
    Some(text)
}
