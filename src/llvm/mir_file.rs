//! A MIR file with what is needed to compile its code.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::ir_text::IrText;
use super::settings::Settings;
use super::{Error, backend, files};
use crate::mir::Module;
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
    /// Whether the IR beside it is what it was made from, with no edit since.
    has_source: bool,
}

/// A function whose code comes from LLVM alone, whichever allocator was asked for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LeftToLlvm {
    /// Its symbol.
    pub function: String,
    /// Why overspill did not allocate it.
    pub cause: String,
}

impl MirFile {
    /// Reads the file at `path`.
    pub fn open(path: &Path) -> Result<Self, Error> {
        Self::new(path, Module::read(path)?)
    }

    /// For `module`, which was read from `path`.
    pub fn new(path: &Path, module: Module) -> Result<Self, Error> {
        let facts = backend::facts(module.target())?;
        let settings = Settings::of(path, module.preamble(), facts)?;
        let body = module.text().split_once('\n').unwrap_or_default().1;
        let has_source = !settings.source.is_empty()
            && files::companion(path, IR_EXTENSION).is_file()
            && (settings.text.is_empty() || settings.text == Settings::hash(body));
        Ok(Self { path: path.into(), facts, settings, has_source, module })
    }

    /// The functions.
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// The same file, to be built with a section for each function.
    pub(super) fn with_function_sections(&self) -> Self {
        let mut file = self.clone();
        file.settings.add_function_sections();
        file
    }

    pub(super) fn ir_text(&self) -> IrText<'_> {
        IrText(self.module.preamble())
    }

    /// The IR that it was made from, if `import` kept that.
    pub(super) fn original_ir(&self) -> Result<Option<Vec<u8>>, Error> {
        self.has_source.then(|| files::read(&files::companion(&self.path, IR_EXTENSION))).transpose()
    }

    pub(super) fn left(&self, index: usize, cause: String) -> LeftToLlvm {
        LeftToLlvm { function: self.module.name(index).into(), cause }
    }
}
