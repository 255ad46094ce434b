//! Allocates a file's functions on all cores, checks each, and writes them as MIR.

use std::cell::RefCell;
use std::fmt::Display;
use std::path::Path;

use rayon::prelude::*;

use super::{Counts, Error};
use crate::allocator::{Allocator, Params};
use crate::analysis::{Analyses, FrequencySource};
use crate::check::check;
use crate::mir::{self, Module, Parsed};

thread_local! {
    static WORKSPACE: RefCell<Allocator> = RefCell::default();
}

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
    let functions: Vec<_> = (0..module.len()).into_par_iter().with_max_len(1).map(allocate).collect();
    functions.into_iter().collect()
}

/// Allocates the functions of one file.
pub(super) struct Rewriter<'a> {
    params: &'a Params,
    counts: Option<Counts>,
}

impl<'a> Rewriter<'a> {
    pub fn new(path: &Path, module: &Module, params: &'a Params) -> Result<Self, Error> {
        let uses_counts = params.frequency.source == FrequencySource::Measured;
        Ok(Self { params, counts: if uses_counts { Counts::load(path, module)? } else { None } })
    }

    /// The allocated and checked text of function number `index`.
    pub fn rewrite(&self, index: usize, mut parsed: Parsed) -> Result<String, Error> {
        if let Some(counts) = &self.counts {
            counts.apply(index, &mut parsed.function);
        }
        let function = &parsed.function;
        let failed =
            |cause: &dyn Display| Error::Allocation { function: function.name.clone(), cause: cause.to_string() };
        let analyses = Analyses::new(function, self.params.frequency.source);
        let outcome = WORKSPACE
            .with_borrow_mut(|allocator| allocator.allocate(function, &analyses, self.params))
            .map_err(|cause| failed(&cause))?;
        check(function, &outcome.allocation)
            .map_err(|cause| Error::Rejected { function: function.name.clone(), cause: cause.to_string() })?;
        let mut text = String::new();
        mir::write_function(&parsed, &outcome.allocation, &mut text).map_err(|fault| failed(&fault))?;
        Ok(text)
    }
}
