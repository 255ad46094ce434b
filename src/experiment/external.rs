//! The parts of a step that involve LLVM: its allocators, stored block counts, objects and programs.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::columns::OptionalColumns;
use super::evaluate::RowFailure;
use super::measured::{Options, Row};
use super::programs::CorpusProgram;
use super::results::Table;
use super::session::StepRows;
use super::{Corpus, Experiment, RunError, Variant};
use crate::ir::Function;
use crate::llvm::{Cache, Counts, Error, LlvmOutput, LlvmVariant, MirFile, Program};
use crate::mir::Module;

/// The tools and programs that a run uses.
#[derive(Default)]
pub(super) struct Toolchain {
    /// What was asked for, less what was optional and is missing.
    pub(super) options: Options,
    /// Absent if nothing starts LLVM.
    cache: Option<Cache>,
    /// For each corpus, the programs to run, in the order of their names.
    programs: Vec<Vec<CorpusProgram>>,
    has_counts: bool,
    /// Whatever decides rows besides the MIR files: tools, workloads and counts.
    pub(super) fingerprints: Vec<String>,
    pub(super) notices: Vec<String>,
}

/// What a file's functions need besides the file.
pub(super) struct FileInputs {
    counts: Result<Option<Counts>, RowFailure>,
    /// For each variant that is LLVM's, its output.
    llvm: Vec<Option<Result<LlvmOutput, RowFailure>>>,
}

impl From<Error> for RowFailure {
    fn from(error: Error) -> Self {
        Self::new(error.status(), error)
    }
}

impl From<Error> for RunError {
    fn from(error: Error) -> Self {
        if matches!(error, Error::Io { .. }) { Self::System(error.to_string()) } else { Self::Input(error.to_string()) }
    }
}

impl Toolchain {
    pub(super) fn new(experiment: &Experiment) -> Result<Self, RunError> {
        let options = &experiment.settings.measure;
        let left_out = |cause: &dyn std::fmt::Display| {
            let mut toolchain = Self::prepare(experiment, &Options::default())?;
            toolchain.notices.push(format!("left out the real measurements: {cause}"));
            Ok(toolchain)
        };
        if options.any() && experiment.corpora.iter().all(|corpus| corpus.root().is_none()) {
            return left_out(&"they need a corpus that is loaded from files");
        }
        match Self::prepare(experiment, options) {
            Err(error @ Error::Missing { .. }) if options.optional => left_out(&error),
            prepared => Ok(prepared?),
        }
    }

    fn prepare(experiment: &Experiment, options: &Options) -> Result<Self, Error> {
        let mut toolchain = Self { options: options.clone(), ..Self::default() };
        if options.any() {
            toolchain.fingerprints.push(LlvmVariant::default().probe()?);
        }
        let externals = || experiment.variants.iter().filter_map(|variant| variant.llvm.as_ref());
        if options.any() || externals().next().is_some() {
            toolchain.cache = Some(Cache::shared()?);
        }
        for corpus in &experiment.corpora {
            let paths: Vec<_> = corpus.files().map_while(|file| corpus.file_path(file)).collect();
            for external in externals().filter(|external| external.variant.limit.is_some()) {
                // A file that cannot be read gets its failed rows later.
                let mut files = paths.iter().filter_map(|path| MirFile::open(path).ok());
                files.try_for_each(|file| external.variant.limit_flags(&file).map(drop))?;
            }
            toolchain.add_programs(corpus)?;
            for path in &paths {
                let counts = Counts::stored_text(path)?;
                toolchain.has_counts |= counts.is_some();
                toolchain.fingerprints.push(counts.unwrap_or_default());
            }
        }
        Ok(toolchain)
    }

    /// Finds the programs of which `corpus` has every file, checks that they can run, and counts their blocks if needed.
    fn add_programs(&mut self, corpus: &Corpus) -> Result<(), Error> {
        let (options, mut folders) = (&self.options, BTreeMap::<_, Vec<_>>::new());
        for path in corpus.paths().filter(|_| options.counts || options.runs_programs()) {
            folders.entry(path.parent().unwrap_or(&path).to_owned()).or_default().push(path);
        }
        let open = |(folder, paths): (&PathBuf, &Vec<PathBuf>)| {
            let is_whole = |program: &Program| program.files().len() == paths.len();
            let Some((program, cache)) = Program::open(folder)?.filter(is_whole).zip(self.cache()) else {
                return Ok(None);
            };
            program.probe(options.executed)?;
            if (options.counts || options.executed && !program.is_native()) && program.can_count_blocks() {
                program.count_blocks(cache)?;
            }
            let inside = corpus.root().and_then(|root| folder.strip_prefix(root).ok()).and_then(Path::to_str);
            let name = inside.filter(|name| !name.is_empty()).unwrap_or(&corpus.name).to_string();
            Ok(Some(CorpusProgram { name, program, paths: paths.clone() }))
        };
        let opened: Vec<Result<_, Error>> = folders.par_iter().map(open).collect();
        let mut programs: Vec<_> = opened.into_iter().filter_map(Result::transpose).collect::<Result<_, _>>()?;
        programs.sort_by(|a, b| a.name.cmp(&b.name));
        if programs.is_empty() && !folders.is_empty() {
            self.notices
                .push(format!("corpus `{}` holds no whole program with a workload, so none is run", corpus.name));
        }
        if options.time && programs.iter().any(|it| !it.program.is_native()) {
            self.notices
                .push(format!("corpus `{}` has programs for another machine, which are not timed", corpus.name));
        }
        for it in &programs {
            self.fingerprints.push(it.program.fingerprint()?);
        }
        self.programs.push(programs);
        Ok(())
    }

    /// Where LLVM's results are kept; `None` if nothing starts LLVM.
    pub(super) fn cache(&self) -> Option<&Cache> {
        self.cache.as_ref()
    }

    pub(super) fn columns(&self) -> OptionalColumns {
        OptionalColumns {
            audit: false,
            bound: self.options.bound,
            executed: self.has_counts,
            sizes: self.options.bytes,
        }
    }

    pub(super) fn programs(&self, corpus: usize) -> &[CorpusProgram] {
        &self.programs[corpus]
    }

    pub(super) fn has_programs(&self) -> bool {
        self.programs.iter().any(|programs| !programs.is_empty())
    }

    /// Reads the counts of the file at `path`, and runs LLVM's allocators on it.
    pub(super) fn inputs(&self, path: Option<&Path>, module: &Module, variants: &[&Variant]) -> FileInputs {
        let Some(path) = path else { return FileInputs { counts: Ok(None), llvm: Vec::new() } };
        let allocate = |variant: &&Variant| {
            let (external, cache) = variant.llvm.as_ref().zip(self.cache())?;
            Some(RowFailure::catch(|| Ok(external.variant.allocate(&MirFile::new(path, module.clone())?, cache)?)))
        };
        let llvm = if self.cache.is_some() { variants.par_iter().map(allocate).collect() } else { Vec::new() };
        FileInputs { counts: Counts::load(path, module).map_err(RowFailure::from), llvm }
    }

    /// Adds the real sizes to the rows of a whole file, if they were asked for.
    pub(super) fn build_file(&self, path: &Path, module: &Module, rows: &mut StepRows) {
        let Some(cache) = self.cache().filter(|_| self.options.bytes) else { return };
        let file = MirFile::new(path, module.clone()).map_err(RowFailure::from);
        let build = |variant: &&Variant| {
            RowFailure::catch(|| Ok(file.as_ref().map_err(RowFailure::clone)?.build(variant.engine(), cache)?))
        };
        let built: Vec<_> = rows.variants.par_iter().map(build).collect();
        for (variant, built) in built.iter().enumerate().filter_map(|(variant, it)| Some((variant, it.as_ref().ok()?)))
        {
            // The bytes of a function that LLVM compiled alone are not the variant's.
            let left: HashSet<_> = built.left.iter().map(|left| &left.function).collect();
            let sizes: Vec<_> = rows
                .functions
                .iter()
                .map(|(name, _)| built.sizes.as_ref()?.function(name).filter(|_| !left.contains(name)))
                .collect();
            for ((_, function), size) in rows.functions.iter_mut().zip(sizes) {
                if let Ok(measurements) = &mut function[variant].result {
                    measurements.size = size;
                }
            }
        }
        let objects = built.into_iter().map(|built| built.map_or_else(Row::failed, |built| Row::of(&[built])));
        rows.built = Some((Table::Objects, objects.collect()));
    }
}

impl FileInputs {
    pub(super) fn add_counts(&self, index: usize, function: &mut Function) -> Result<(), RowFailure> {
        if let Some(counts) = self.counts.as_ref().map_err(RowFailure::clone)? {
            counts.apply(index, function);
        }
        Ok(())
    }

    /// Whether the file has block counts that fit it.
    pub(super) fn has_counts(&self) -> bool {
        matches!(self.counts, Ok(Some(_)))
    }

    /// `None` if the variant at `position` is ours.
    pub(super) fn llvm_output(&self, position: usize) -> Option<&Result<LlvmOutput, RowFailure>> {
        self.llvm.get(position)?.as_ref()
    }
}
