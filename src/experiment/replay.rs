//! Finds a stored run's functions and variants again, from its manifest.

use std::sync::Arc;

use super::assignment::suggestion;
use super::corpus::{CorpusSource, FilePart};
use super::results::{MANIFEST, Run, Settings, StoreError};
use super::snapshot::file_hash;
use super::variant::register_limit;
use super::{Contender, Corpus, RunSettings};
use crate::allocator::Params;
use crate::generate::{Generator, Recipe};
use crate::llvm::{Advice, LlvmAllocator, LlvmVariant};
use crate::mir::Module;
use crate::parameter::{Parameters, SetError, Setting};

impl Run {
    /// The parameters that held for the whole run, such as the scoring weights.
    pub fn settings(&self) -> Result<RunSettings, StoreError> {
        self.restore(&self.manifest.settings)
    }

    /// The parameters of the variant of ours called `name`.
    pub fn params(&self, name: &str) -> Result<Params, StoreError> {
        let record = self.manifest.variants.iter().find(|variant| variant.name == name && variant.llvm.is_none());
        self.restore(
            &record.ok_or_else(|| self.fault(format_args!("no variant of ours is called `{name}`")))?.parameters,
        )
    }

    /// Who allocated the rows of the variant called `name`.
    pub(super) fn contender(&self, name: &str) -> Result<Contender, StoreError> {
        let variants = &self.manifest.variants;
        let Some(record) = variants.iter().find(|variant| variant.name == name) else {
            let point = variants.iter().find(|variant| variant.group == name);
            let names: Vec<_> = variants.iter().map(|variant| variant.name.clone()).collect();
            let advice =
                point.map_or_else(|| suggestion(name, &names), |it| format!("choose a point such as `{}`", it.name));
            return Err(StoreError::invalid(&self.path, format_args!("no variant is called `{name}`; {advice}")));
        };
        let mut settings = record.parameters.clone();
        let Some(allocator) = settings.remove("llvm") else { return Ok(Contender::Ours(Box::new(self.params(name)?))) };
        let flags = settings.remove("llc_flags").and_then(|flags| flags.try_into().ok()).unwrap_or_default();
        let llc = settings.remove("llc").and_then(|llc| llc.try_into().ok());
        let allocator = LlvmAllocator::read(&allocator).map_err(|cause| self.fault(cause))?;
        let params = self.restore(&settings)?;
        let advice = Advice::of(&params).map_err(|(_, cause)| self.fault(cause))?;
        Ok(Contender::Llvm(LlvmVariant { allocator, flags, llc, limit: register_limit(&params), advice }))
    }

    /// The file that rows call `corpus` and `file`. It is an error if the file has changed since.
    pub fn module(&self, corpus: &str, file: &str) -> Result<Module, StoreError> {
        let absent = || self.fault(format_args!("the run has no file `{file}` in a corpus `{corpus}`"));
        let record = self.manifest.corpora.iter().find(|record| record.name == corpus).ok_or_else(absent)?;
        let source = match (&record.root, record.generate.as_ref().zip(record.seed)) {
            (Some(root), _) => {
                let (path, stored) =
                    (root.join(file), record.files.iter().find(|it| it.name == file).ok_or_else(absent)?);
                let module = Module::read(&path).map_err(|error| self.fault(error))?;
                let is_same = file_hash(&path) == stored.sha256;
                return is_same
                    .then_some(module)
                    .ok_or_else(|| StoreError::invalid(&path, "it has changed since the run"));
            }
            (None, Some((settings, seed))) => {
                let recipe: Recipe = self.restore(settings)?;
                let generator = Arc::new(Generator::new(&recipe).map_err(|error| self.fault(error))?);
                CorpusSource::Generated { recipe, seed, generator }
            }
            (None, None) => CorpusSource::embedded(),
        };
        let corpus = Corpus::new(corpus, source);
        let number = corpus.files().find(|&number| corpus.file_name(number) == file).ok_or_else(absent)?;
        Ok(corpus.open(number, FilePart::WHOLE).map_err(|error| self.fault(error))?.0)
    }

    /// Parameters that this build no longer has are passed over, so that an older run still opens.
    fn restore<T: Parameters + Default>(&self, settings: &Settings) -> Result<T, StoreError> {
        let mut group = T::default();
        for (key, value) in settings {
            if let Err(SetError::BadValue(cause)) = group.set(key, value) {
                return Err(self.fault(format_args!("this build cannot set `{key}`: {cause}")));
            }
        }
        Ok(group)
    }

    fn fault(&self, cause: impl ToString) -> StoreError {
        StoreError::invalid(&self.path.join(MANIFEST), cause)
    }
}
