//! A MIR file with what llc needs to continue it, and which of its functions llc can continue.

use std::path::{Path, PathBuf};

use super::ir_text::IrText;
use super::settings::Settings;
use super::{Error, files, llc};
use crate::interprocedural::CallGraph;
use crate::mir::{Module, Parsed};
use crate::target::LlcFacts;

/// The extension of the IR that `import` keeps beside each MIR file.
pub(super) const IR_EXTENSION: &str = "ir";

/// A file of MIR before allocation, from `import` or from stock llc.
#[derive(Clone)]
pub struct MirFile {
    pub(super) path: PathBuf,
    pub(super) module: Module,
    pub(super) facts: &'static LlcFacts,
    pub(super) settings: Settings,
}

/// A function whose code comes from LLVM alone, whichever allocator was asked for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LeftToLlvm {
    /// Its position in the file.
    pub index: usize,
    /// Its symbol.
    pub function: String,
    /// Why it cannot be resumed or allocated.
    pub cause: String,
}

/// A file's functions, sorted by whether llc can continue them.
pub(super) struct Sorted<T> {
    pub resumed: Vec<T>,
    pub left: Vec<LeftToLlvm>,
}

impl MirFile {
    /// Reads the file at `path`.
    pub fn open(path: &Path) -> Result<Self, Error> {
        Self::new(path, Module::read(path)?)
    }

    /// For `module`, which was read from `path`.
    pub fn new(path: &Path, module: Module) -> Result<Self, Error> {
        let facts = llc::facts(module.target())?;
        Ok(Self { path: path.into(), facts, settings: Settings::of(path, module.preamble(), facts)?, module })
    }

    /// The functions.
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// The same file, to be built with a section for each function.
    pub(super) fn with_function_sections(&self) -> Self {
        let mut file = self.clone();
        if !file.settings.llc.iter().any(|flag| flag == "-function-sections") {
            file.settings.llc.push("-function-sections".into());
        }
        file
    }

    pub(super) fn ir_text(&self) -> IrText<'_> {
        IrText(self.module.preamble())
    }

    /// The IR that it was made from, if `import` kept that.
    pub(super) fn original_ir(&self) -> Result<Option<Vec<u8>>, Error> {
        let path = files::companion(&self.path, IR_EXTENSION);
        (!self.settings.source.is_empty() && path.is_file()).then(|| files::read(&path)).transpose()
    }

    /// Applies `work`, on all cores, to each function that llc can continue.
    pub(super) fn map_resumable<T: Send>(
        &self,
        work: impl Fn(usize, Parsed) -> Result<T, Error> + Sync,
    ) -> Result<Sorted<T>, Error> {
        self.walk_resumable(&CallGraph::new(&self.module, []), work)
    }

    /// The same, with each function after its callees in `graph`.
    pub(super) fn walk_resumable<T: Send>(
        &self,
        graph: &CallGraph,
        work: impl Fn(usize, Parsed) -> Result<T, Error> + Sync,
    ) -> Result<Sorted<T>, Error> {
        let results =
            graph.callees_first(0..self.module.len(), |index| self.resumable(index).map(|parsed| work(index, parsed)));
        let mut sorted = Sorted { resumed: Vec::with_capacity(results.len()), left: Vec::new() };
        for (index, result) in results.into_iter().enumerate() {
            match result {
                Ok(done) => sorted.resumed.push(done?),
                Err(cause) => sorted.left.push(LeftToLlvm { index, function: self.module.name(index).into(), cause }),
            }
        }
        Ok(sorted)
    }

    fn resumable(&self, index: usize) -> Result<Parsed, String> {
        let parsed = self.module.function(index).map_err(|unsupported| unsupported.reason)?;
        parsed.resume_hazard().map_or(Ok(parsed), |hazard| Err(hazard.name.into()))
    }

    /// The resumable functions as they are, for LLVM to allocate.
    pub(super) fn unchanged(&self) -> Result<Sorted<String>, Error> {
        self.map_resumable(|index, _| Ok(self.document(self.module.document(index))))
    }

    /// Makes a whole YAML document that llc accepts of a function's text.
    pub(super) fn document(&self, function: &str) -> String {
        ["---\n", &crate::mir::repair_function(Some(self.module.target()), function), "\n"].concat()
    }
}
