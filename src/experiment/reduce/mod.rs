//! Shrinks a function while a condition holds.
//!
//! The function is held as a draft of MIR text. Each pass tries one kind of edit, first on large runs of
//! its items and then on smaller ones, and keeps an edit only if the draft reads back and the condition
//! still holds. The passes repeat until none finds anything, so no single edit can shrink the result.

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

use rayon::prelude::*;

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
    reduce_with_forecast(module, index, parsed, holds, None)
}

/// Does the slow part of judging a candidate ahead of its turn, and keeps the result for then.
pub(crate) type Forecast<'a> = Box<dyn Fn(&Module) + Sync + 'a>;

/// The same. Most edits are refused, so `forecast` is run on all cores for the candidates that come next if they are.
pub(crate) fn reduce_with_forecast(
    module: &Module,
    index: usize,
    parsed: &Parsed,
    holds: impl FnMut(&Module, &Parsed) -> bool,
    forecast: Option<Forecast>,
) -> Option<Reduction> {
    let draft = MirDraft::new(module, index, parsed);
    let mut search = Reducer { name: module.file_name(), draft, text: String::new(), holds, forecast, trials: 0 };
    // Losing the IR module first makes every later trial quick to read.
    let detached = search.attempt(|draft| detach::detach(draft, &parsed.function));
    if !detached && !search.attempt(|_| {}) {
        return None;
    }
    search.attempt(edits::drop_call_frames);
    while PASSES.iter().fold(false, |shrunk, pass| search.run(pass) | shrunk) {}
    Some(Reduction { text: search.text, trials: search.trials })
}

struct Reducer<'a, F> {
    /// The input's path, against which the path of a machine file is resolved.
    name: &'a str,
    /// The smallest draft of which the condition holds, and its text.
    draft: MirDraft,
    text: String,
    holds: F,
    forecast: Option<Forecast<'a>>,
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
                if end <= foreseen {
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

    /// Forecasts a candidate for each core, from the items before `end`. Returns the first item that it has covered.
    fn look_ahead(&self, pass: &Pass, mut end: usize, width: usize) -> usize {
        let cores = rayon::current_num_threads();
        let Some(forecast) = self.forecast.as_ref().filter(|_| cores > 1) else { return 0 };
        let mut candidates = Vec::new();
        while end > 0 && candidates.len() < cores {
            let (mut candidate, start) = (self.draft.clone(), end.saturating_sub(width));
            (pass.apply)(&mut candidate, start..end);
            let text = Some(candidate.to_string()).filter(|text| *text != self.text);
            candidates.extend(text.and_then(|text| self.read(text)).map(|(module, _)| module));
            end = start;
        }
        candidates.par_iter().for_each(forecast);
        end
    }

    fn read(&self, text: String) -> Option<(Module, Parsed)> {
        let module = Module::parse(self.name, text).ok().filter(|module| module.len() == 1)?;
        let parsed = module.function(0).ok()?;
        Some((module, parsed))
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
        let kept = self.read(text.clone()).is_some_and(|(module, parsed)| (self.holds)(&module, &parsed));
        if kept {
            (self.draft, self.text) = (candidate, text);
        }
        kept
    }
}
