//! Allocates a file's functions on all cores, checks each, and writes them as MIR.

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use super::{Counts, Error};
use crate::allocator::Params;
use crate::analysis::FrequencySource;
use crate::interprocedural::{CallGraph, Masks};
use crate::ir::{Allocation, Function};
use crate::mir::{self, Module, Parsed};
use crate::pipeline::{self, PipelineError};

/// The allocated functions of `module`, which was read from `path`. They follow its preamble.
///
/// Refuses a module with any function that llc could not safely finish.
pub fn allocate_module(path: &Path, module: &Module, params: &Params) -> Result<Vec<String>, Error> {
    let rewriter = Rewriter::new(path, module, params)?;
    let allocate = |index| {
        let parsed = module.function(index).map_err(|unsupported| Error::Input(unsupported.to_string()))?;
        if let Some(hazard) = parsed.resume_hazard() {
            return Err(Error::in_file(path, format_args!("function {}: {hazard}", module.name(index))));
        }
        rewriter.rewrite(index, parsed)
    };
    // Collected first, so that the error reported does not depend on the threads' timing.
    rewriter.graph.callees_first(0..module.len(), allocate).into_iter().collect()
}

/// Function number `index` of `module` as `params` have it allocated, given what becomes of its callees.
pub(crate) fn adapted(
    module: &Module,
    counts: Option<&Counts>,
    params: &Params,
    index: usize,
    function: &Function,
) -> Function {
    let rewriter = Rewriter::with_counts(module, counts.cloned(), params);
    // A callee that fails publishes nothing, as in a run.
    rewriter.graph.callees_first(rewriter.graph.below(index), |callee| {
        module.function(callee).is_ok_and(|mut parsed| rewriter.allocate(callee, &mut parsed).is_ok())
    });
    rewriter.masks.adapt(index, function).unwrap_or_else(|| function.clone())
}

/// The block counts that `params` allocate `module` by, if any.
pub(super) fn counts_for(path: &Path, module: &Module, params: &Params) -> Result<Option<Counts>, Error> {
    (params.frequency.source == FrequencySource::Measured).then(|| Counts::require(path, module)).transpose()
}

/// Allocates the functions of one file.
pub(super) struct Rewriter<'a> {
    params: &'a Params,
    counts: Option<Counts>,
    /// Gives the order in which the functions must come.
    pub graph: Arc<CallGraph>,
    masks: Masks,
}

impl<'a> Rewriter<'a> {
    pub fn new(path: &Path, module: &Module, params: &'a Params) -> Result<Self, Error> {
        if params.calls.ipra && !params.calls.late_clobbers && module.target().description().is_none() {
            let cause =
                "with calls.late_clobbers = false the call masks are wrong for real code; they can only be scored";
            return Err(Error::in_file(path, cause));
        }
        Ok(Self::with_counts(module, counts_for(path, module, params)?, params))
    }

    fn with_counts(module: &Module, counts: Option<Counts>, params: &'a Params) -> Self {
        let graph = Arc::new(CallGraph::new(module, [&params.calls]));
        Self { params, counts, masks: Masks::new(&graph, &params.calls), graph }
    }

    /// The allocated and checked text of function number `index`.
    pub fn rewrite(&self, index: usize, mut parsed: Parsed) -> Result<String, Error> {
        let (allocation, mut text) = (self.allocate(index, &mut parsed)?, String::new());
        mir::write_function(&parsed, &allocation, &mut text).map_err(|fault| failed(&parsed.function, fault))?;
        Ok(text)
    }

    /// Leaves in `parsed` the saved list and the masks that the allocation was made for.
    fn allocate(&self, index: usize, parsed: &mut Parsed) -> Result<Allocation, Error> {
        if let Some(counts) = &self.counts {
            counts.apply(index, &mut parsed.function);
        }
        if let Some(adapted) = self.masks.adapt(index, &parsed.function) {
            parsed.function = adapted;
        }
        let function = &parsed.function;
        let published = pipeline::allocate(function, self.params).and_then(|allocation| {
            self.masks.publish(index, parsed, function, &allocation)?;
            Ok(allocation)
        });
        published.map_err(|error| match error {
            PipelineError::Rejected(_) => Error::Rejected { function: function.name.clone(), cause: error.to_string() },
            _ => failed(function, error),
        })
    }
}

fn failed(function: &Function, cause: impl Display) -> Error {
    Error::Allocation { function: function.name.clone(), cause: cause.to_string() }
}
