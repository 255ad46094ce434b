//! How often each block and edge ran in a program's workload: measured once, and kept beside the MIR.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::cache::Key;
use super::{Error, files};
use crate::ir::Function;
use crate::mir::Module;

const EXTENSION: &str = "counts";

/// The measured counts of one MIR file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Counts {
    /// Hashes of what they were measured on.
    mir: String,
    pub(super) workload: String,
    /// In the file's order; `None` for a function that was not counted.
    pub(super) functions: Vec<Option<FunctionCounts>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct FunctionCounts {
    pub blocks: Vec<u64>,
    pub edges: Vec<u64>,
}

fn hash(module: &Module) -> String {
    Key::new("mir").with(module.text()).text()
}

impl Counts {
    /// No counts yet for `module`, under the workload with this hash.
    pub(super) fn new(module: &Module, workload: &str) -> Self {
        Self { mir: hash(module), workload: workload.into(), functions: vec![None; module.len()] }
    }

    /// Keeps them beside the MIR at `path`.
    pub(super) fn save(&self, path: &Path) -> Result<(), Error> {
        files::write(&files::companion(path, EXTENSION), &[serde_json::json!(self).to_string()])
    }

    /// Whether any block of function number `index` ran.
    pub fn ran(&self, index: usize) -> bool {
        self.functions.get(index).and_then(Option::as_ref).is_some_and(|it| it.blocks.iter().any(|&count| count > 0))
    }

    /// The counts kept for `module`, which was read from `path`. Those of an older file are ignored.
    pub fn load(path: &Path, module: &Module) -> Result<Option<Self>, Error> {
        let Some(text) = Self::stored_text(path)? else { return Ok(None) };
        let counts: Self = serde_json::from_str(&text).map_err(|cause| {
            Error::in_file(&files::companion(path, EXTENSION), format_args!("{cause}; delete it and measure again"))
        })?;
        Ok((counts.mir == hash(module)).then_some(counts))
    }

    /// The same, for allocating by them: it is an error if there are none.
    pub fn require(path: &Path, module: &Module) -> Result<Self, Error> {
        let cause = "frequency.source = \"measured\" needs block counts, and the file has none that fit it; \
                     a run with measure.counts = true takes them";
        Self::load(path, module)?.ok_or_else(|| Error::in_file(path, cause))
    }

    /// Whether the MIR at `path` has a file of counts, of whatever age.
    pub fn is_stored(path: &Path) -> bool {
        files::companion(path, EXTENSION).is_file()
    }

    /// The file of counts kept for the MIR at `path`, unread.
    pub fn stored_text(path: &Path) -> Result<Option<String>, Error> {
        let path = files::companion(path, EXTENSION);
        path.is_file().then(|| files::read_input(&path)).transpose()
    }

    /// Gives function number `index` of the file its counts.
    pub fn apply(&self, index: usize, function: &mut Function) {
        let fits = |counts: &&FunctionCounts| {
            counts.blocks.len() == function.cfg.block_count() && counts.edges.len() == function.cfg.edges().len()
        };
        if let Some(counts) = self.functions.get(index).and_then(Option::as_ref).filter(fits) {
            function.measured_counts = Some(counts.blocks.clone());
            function.measured_edge_counts = Some(counts.edges.clone());
        }
    }
}
