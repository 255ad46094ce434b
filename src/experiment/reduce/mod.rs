//! Shrinks a function while a condition holds.
//!
//! The function is held as a draft of MIR text. Each pass tries one kind of edit, first on large runs of
//! its items and then on smaller ones, and keeps an edit only if the draft reads back and the condition
//! still holds. The passes repeat until none finds anything, so no single edit can shrink the result.

mod batch;
mod condition;
mod detach;
mod draft;
mod edits;
mod gap;
mod llc_test;
mod print;

pub use condition::{Condition, Symptom};
pub use gap::{Gap, Margin};
pub use llc_test::annotate;

use rustc_hash::FxHashMap;

use batch::{BATCH_BYTES, BATCH_CANDIDATES};
use draft::MirDraft;
use edits::{PASSES, Pass};

use crate::mir::{Module, Parsed};

/// A function that has been shrunk.
#[derive(Clone, Debug)]
pub struct Reduction {
    /// A whole MIR file that holds the function alone.
    pub text: String,
    /// How many candidates were tried.
    pub trials: usize,
}

/// Shrinks function number `index` of `module`, which is `parsed`, for as long as `holds` is true of it.
/// The result is the last candidate that `holds` accepted; `None` if it accepted none.
pub fn reduce(
    module: &Module,
    index: usize,
    parsed: &Parsed,
    holds: impl FnMut(&Module, &Parsed) -> bool,
) -> Option<Reduction> {
    search(module, index, parsed, holds, false)
}

/// The same, for a condition that is slow on the first function of a file: `holds` gets several candidates in one.
pub(crate) fn reduce_in_batches(
    module: &Module,
    index: usize,
    parsed: &Parsed,
    mut holds: impl FnMut(&Module, &Parsed) -> bool,
) -> Option<Reduction> {
    let reduction = search(module, index, parsed, &mut holds, true)?;
    // Under flags such as -enable-ipra, a function can fare differently beside others.
    let holds_alone = read(module.file_name(), reduction.text.clone()).is_some_and(|alone| holds(&alone.0, &alone.1));
    if holds_alone { Some(reduction) } else { reduce(module, index, parsed, holds) }
}

fn search(
    module: &Module,
    index: usize,
    parsed: &Parsed,
    holds: impl FnMut(&Module, &Parsed) -> bool,
    batches: bool,
) -> Option<Reduction> {
    let (draft, verdicts) = (MirDraft::new(module, index, parsed), FxHashMap::default());
    let mut search =
        Reducer { name: module.file_name(), draft, text: String::new(), holds, batches, verdicts, trials: 0 };
    // Losing the IR module first makes every later trial quick to read.
    let detached = search.attempt(|draft| detach::detach(draft, &parsed.function));
    if !detached && !search.attempt(|_| {}) {
        return None;
    }
    search.attempt(edits::drop_call_frames);
    while PASSES.iter().fold(false, |shrunk, pass| search.run(pass) | shrunk) {}
    Some(Reduction { text: search.text, trials: search.trials })
}

/// A file of one function that awaits allocation.
fn read(name: &str, text: String) -> Option<(Module, Parsed)> {
    let module = Module::parse(name, text).ok().filter(|module| module.len() == 1)?;
    let parsed = module.function(0).ok()?;
    Some((module, parsed))
}

struct Reducer<'a, F> {
    /// The input's path, against which the path of a machine file is resolved.
    name: &'a str,
    /// The smallest draft of which the condition holds, and its text.
    draft: MirDraft,
    text: String,
    holds: F,
    batches: bool,
    /// By text: whether the condition holds of the candidates of the last batch.
    verdicts: FxHashMap<String, bool>,
    trials: usize,
}

impl<F: FnMut(&Module, &Parsed) -> bool> Reducer<'_, F> {
    /// Says whether any edit was kept.
    fn run(&mut self, pass: &Pass) -> bool {
        let (mut shrunk, mut width) = (false, (pass.count)(&self.draft));
        while width > 0 {
            // Last items first: an edit then leaves the numbers of the untried ones alone.
            let mut end = (pass.count)(&self.draft);
            let mut foreseen = end;
            while end > 0 {
                if self.batches && end <= foreseen {
                    foreseen = self.look_ahead(pass, end, width);
                }
                let start = end.saturating_sub(width);
                if self.attempt(|draft| (pass.apply)(draft, start..end)) {
                    (shrunk, foreseen) = (true, start);
                }
                end = start.min((pass.count)(&self.draft));
            }
            width = (width / 2).min((pass.count)(&self.draft));
        }
        shrunk
    }

    /// Judges the next candidates, from the items before `end`, in one file. Returns the first item that it has covered.
    fn look_ahead(&mut self, pass: &Pass, mut end: usize, width: usize) -> usize {
        let most = (BATCH_BYTES / self.text.len()).min(BATCH_CANDIDATES);
        let mut candidates = Vec::new();
        while most > 1 && end > 0 && candidates.len() < most {
            let (mut candidate, start) = (self.draft.clone(), end.saturating_sub(width));
            (pass.apply)(&mut candidate, start..end);
            let text = Some(candidate.to_string()).filter(|text| *text != self.text);
            candidates.extend(text.and_then(|text| read(self.name, text)).map(|(module, _)| module));
            end = start;
        }
        self.verdicts = (candidates.len() > 1).then(|| self.judge(&candidates)).flatten().unwrap_or_default();
        end
    }

    /// The verdicts up to the first candidate of which the condition holds. `None` if they cannot share a file.
    fn judge(&mut self, candidates: &[Module]) -> Option<FxHashMap<String, bool>> {
        let own = Module::parse(self.name, self.text.clone()).ok()?;
        let batch = Module::parse(self.name, batch::joined(&self.draft, &own, candidates)?).ok()?;
        let mut holds = |index| batch.function(index).ok().map(|parsed| (self.holds)(&batch, &parsed));
        let mut verdicts = FxHashMap::default();
        for (index, candidate) in (1..).zip(candidates) {
            let verdict = holds(index)?;
            verdicts.insert(candidate.text().into(), verdict);
            if verdict {
                return Some(verdicts);
            }
        }
        // One candidate that crashes llc takes the others with it, and the draft too.
        holds(0)?.then_some(verdicts)
    }

    /// Keeps `edit` if it changes the text and the condition survives it.
    fn attempt(&mut self, edit: impl FnOnce(&mut MirDraft)) -> bool {
        let mut candidate = self.draft.clone();
        edit(&mut candidate);
        let text = candidate.to_string();
        if text == self.text {
            self.draft = candidate;
            return false;
        }
        self.trials += 1;
        let alone = || read(self.name, text.clone()).is_some_and(|(module, parsed)| (self.holds)(&module, &parsed));
        let kept = self.verdicts.get(&text).copied().unwrap_or_else(alone);
        if kept {
            (self.draft, self.text) = (candidate, text);
        }
        kept
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MODULE: &str = "--- |\n  target triple = \"riscv64\"\n  define void @f() {\n    ret void\n  }\n...\n";

    /// Reduces a chain of 40 additions in batches and one by one, which must end alike. Returns how many files the
    /// batches took, and the trials. `holds` gets the number of functions in the file and of additions in the candidate.
    fn files_and_trials(preamble: &str, holds: impl Fn(usize, usize) -> bool) -> (usize, usize) {
        let chain: String = (0..40).map(|at| format!("    %{}:gpr = ADDI %{at}, 1\n", at + 1)).collect();
        let text =
            format!("{preamble}---\nname: f\nbody: |\n  bb.0:\n    %0:gpr = LD $x2, 0\n{chain}    PseudoRET\n...\n");
        let (module, parsed) = read("in.mir", text).unwrap();
        let judge = |file: &Module, candidate: &Parsed| {
            let target = candidate.function.machine.target();
            let insts = candidate.function.code.insts.iter();
            holds(file.len(), insts.filter(|inst| target.opcode(inst.opcode).name == "ADDI").count())
        };
        let mut files = Vec::new();
        let counting = |file: &Module, candidate: &Parsed| {
            files.push(file.text().to_owned());
            judge(file, candidate)
        };
        let batched = reduce_in_batches(&module, 0, &parsed, counting).unwrap();
        let single = reduce(&module, 0, &parsed, judge).unwrap();
        assert_eq!((&batched.text, batched.trials), (&single.text, single.trials));
        files.dedup();
        (files.len(), single.trials)
    }

    #[test]
    fn batches_reach_the_same_result_with_fewer_files() {
        for preamble in ["# target: riscv64\n", MODULE] {
            let (files, trials) = files_and_trials(preamble, |_, additions| additions >= 30);
            assert!(2 * files < trials, "{files} files for {trials} trials");
        }
    }

    #[test]
    fn a_batch_that_fails_whole_or_misleads_changes_no_result() {
        files_and_trials(MODULE, |functions, additions| functions == 1 && additions >= 30);
        files_and_trials(MODULE, |functions, additions| functions > 1 || additions >= 30);
    }
}
