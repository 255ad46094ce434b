//! Builds MIR that has no source, by restarting llc on it.
//!
//! A function that llc cannot resume is left out. The others still get their sizes, but the object cannot be linked.

use std::collections::HashSet;
use std::iter::once;

use super::backend::Backend;
use super::{Built, Cache, Error, LeftToLlvm, LlvmVariant, MirFile};
use crate::interprocedural::CallGraph;
use crate::mir::Parsed;

/// A file's functions, sorted by whether llc can continue them.
pub(super) struct Sorted {
    /// The MIR documents of those that it can.
    resumed: Vec<String>,
    pub left: Vec<LeftToLlvm>,
}

impl MirFile {
    /// Applies `work`, on all cores, to each function that llc can continue, each after its callees in `graph`.
    pub(super) fn walk_resumable(
        &self,
        graph: &CallGraph,
        work: impl Fn(usize, Parsed) -> Result<String, Error> + Sync,
    ) -> Result<Sorted, Error> {
        let results =
            graph.callees_first(0..self.module.len(), |index| self.resumable(index).map(|parsed| work(index, parsed)));
        let mut sorted = Sorted { resumed: Vec::with_capacity(results.len()), left: Vec::new() };
        for (index, result) in results.into_iter().enumerate() {
            match result {
                Ok(done) => sorted.resumed.push(done?),
                Err(cause) => sorted.left.push(self.left(index, cause)),
            }
        }
        Ok(sorted)
    }

    /// The resumable functions, each with the text that `edit` makes of its own.
    pub(super) fn edited(&self, edit: impl Fn(usize, &Parsed, &str) -> String + Sync) -> Result<Sorted, Error> {
        self.walk_resumable(&CallGraph::new(&self.module, []), |index, parsed| {
            let text = edit(index, &parsed, self.module.document(index));
            Ok(["---\n", &crate::mir::repair_function(Some(self.module.target()), &text), "\n"].concat())
        })
    }

    /// The resumable functions as they are, for LLVM to allocate.
    pub(super) fn unchanged(&self) -> Result<Sorted, Error> {
        self.edited(|_, _, text| text.into())
    }

    fn resumable(&self, index: usize) -> Result<Parsed, String> {
        let parsed = self.module.function(index).map_err(|unsupported| unsupported.reason)?;
        parsed.resume_hazard().map_or(Ok(parsed), |hazard| Err(hazard.name.into()))
    }

    /// The text that llc is given for `functions`.
    pub(super) fn text_of(&self, functions: Sorted) -> Vec<String> {
        let left: HashSet<_> = functions.left.iter().map(|left| left.function.as_str()).collect();
        once(self.ir_text().without(&left)).chain(functions.resumed).collect()
    }

    /// Runs `llc` on `functions`. If it fails, and also fails without us, the fault is LLVM's.
    pub(super) fn resume(&self, llc: Backend, functions: Sorted, cache: &Cache) -> Result<Built, Error> {
        let failure = match self.try_resume(llc, functions, cache) {
            Err(failure @ Error::Tool { .. }) => failure,
            other => return other,
        };
        match self.try_resume(LlvmVariant::default().resuming(self)?, self.unchanged()?, cache) {
            Err(Error::Tool { log, .. }) => {
                let cause = format!("llc cannot resume the file: {}", log.lines().next().unwrap_or_default());
                let left = (0..self.module.len()).map(|index| self.left(index, cause.clone())).collect();
                Ok(Built { object: None, sizes: None, left })
            }
            _ => Err(failure),
        }
    }

    fn try_resume(&self, llc: Backend, functions: Sorted, cache: &Cache) -> Result<Built, Error> {
        let left = functions.left.clone();
        let emitted = llc.emit(cache, &self.text_of(functions))?;
        Ok(Built { object: left.is_empty().then(|| emitted.path()), sizes: Some(emitted.sizes()?), left })
    }
}
