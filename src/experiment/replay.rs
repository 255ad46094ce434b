//! Finds a stored run's functions and variants again, from its manifest.

use std::sync::Arc;

use super::corpus::{Part, Source};
use super::results::{MANIFEST, Run, Settings, StoreError};
use super::{Corpus, RunSettings, record};
use crate::allocator::Params;
use crate::generate::{Generator, Recipe};
use crate::mir::Module;
use crate::parameter::Parameters;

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

    /// The file that rows call `corpus` and `file`. It is an error if the file has changed since.
    pub fn module(&self, corpus: &str, file: &str) -> Result<Module, StoreError> {
        let absent = || self.fault(format_args!("the run has no file `{file}` in a corpus `{corpus}`"));
        let record = self.manifest.corpora.iter().find(|record| record.name == corpus).ok_or_else(absent)?;
        let source = match (&record.root, record.generate.as_ref().zip(record.seed)) {
            (Some(root), _) => {
                let (path, stored) =
                    (root.join(file), record.files.iter().find(|it| it.name == file).ok_or_else(absent)?);
                let module = Module::read(&path).map_err(|error| self.fault(error))?;
                let is_same = record::file_hash(&path) == stored.sha256;
                return is_same
                    .then_some(module)
                    .ok_or_else(|| StoreError::invalid(&path, "it has changed since the run"));
            }
            (None, Some((settings, seed))) => {
                let recipe: Recipe = self.restore(settings)?;
                let generator = Arc::new(Generator::new(&recipe).map_err(|error| self.fault(error))?);
                Source::Generated { recipe, seed, generator }
            }
            (None, None) => Source::embedded(),
        };
        let corpus = Corpus::new(corpus, source);
        let number = corpus.files().find(|&number| corpus.file_name(number) == file).ok_or_else(absent)?;
        Ok(corpus.open(number, Part::WHOLE).map_err(|error| self.fault(error))?.0)
    }

    fn restore<T: Parameters + Default>(&self, settings: &Settings) -> Result<T, StoreError> {
        let mut group = T::default();
        for (key, value) in settings {
            group
                .set(key, value)
                .map_err(|error| self.fault(format_args!("this build cannot set `{key}`: {error}")))?;
        }
        Ok(group)
    }

    fn fault(&self, cause: impl ToString) -> StoreError {
        StoreError::invalid(&self.path.join(MANIFEST), cause)
    }
}
