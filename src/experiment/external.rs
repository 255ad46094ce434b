//! The parts of a step that involve LLVM: its allocators, stored block counts, objects and programs.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::columns::OptionalColumns;
use super::evaluate::RowFailure;
use super::measured::{self, Measurer, Options};
use super::results::Table;
use super::session::StepRows;
use super::{Corpus, Experiment, RunError, Variant};
use crate::ir::Function;
use crate::llvm::{Counts, Error, LlvmOutput, LlvmVariant, MirFile, Program};
use crate::mir::Module;

/// The tools and programs that a run uses.
#[derive(Default)]
pub(super) struct Toolchain {
    /// What was asked for, less what was optional and is missing.
    options: Options,
    /// Absent if nothing starts LLVM.
    measurer: Option<Measurer>,
    /// For each corpus, the programs to run, in the order of their names.
    programs: Vec<Vec<(String, Program)>>,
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
            toolchain.measurer = Some(Measurer::new(options)?);
        }
        for corpus in &experiment.corpora {
            let paths: Vec<_> = corpus.files().map_while(|file| corpus.file_path(file)).collect();
            for external in externals().filter(|external| external.variant.limit.is_some()) {
                // A file that cannot be read gets its failed rows later.
                let mut files = paths.iter().filter_map(|path| MirFile::open(path).ok());
                files.try_for_each(|file| external.variant.limit_flags(&file).map(drop))?;
            }
            toolchain.add_programs(corpus, &paths)?;
            for path in &paths {
                toolchain.has_counts |= Counts::stored_text(path)?.is_some();
                toolchain.fingerprints.push(measured::fingerprint(path)?);
            }
        }
        Ok(toolchain)
    }

    fn add_programs(&mut self, corpus: &Corpus, paths: &[PathBuf]) -> Result<(), Error> {
        let found = self.measurer.as_ref().map_or(Ok(Vec::new()), |measurer| measurer.programs(paths))?;
        if found.is_empty() && !paths.is_empty() && (self.options.runs_programs() || self.options.counts) {
            self.notices
                .push(format!("corpus `{}` holds no whole program with a workload, so none is run", corpus.name));
        }
        let mut programs = Vec::new();
        for (folder, program) in found.into_iter().filter(|_| self.options.runs_programs()) {
            let inside = corpus.root().and_then(|root| folder.strip_prefix(root).ok()).and_then(Path::to_str);
            self.fingerprints.push(program.fingerprint()?);
            programs.push((inside.filter(|name| !name.is_empty()).unwrap_or(&corpus.name).to_string(), program));
        }
        programs.sort_by(|a, b| a.0.cmp(&b.0));
        self.programs.push(programs);
        Ok(())
    }

    pub(super) fn columns(&self) -> OptionalColumns {
        OptionalColumns { audit: false, executed: self.has_counts, sizes: self.options.bytes }
    }

    pub(super) fn programs(&self, corpus: usize) -> &[(String, Program)] {
        &self.programs[corpus]
    }

    pub(super) fn has_programs(&self) -> bool {
        self.programs.iter().any(|programs| !programs.is_empty())
    }

    /// Reads the counts of the file at `path`, and runs LLVM's allocators on it.
    pub(super) fn inputs(&self, path: Option<&Path>, module: &Module, variants: &[&Variant]) -> FileInputs {
        let Some(path) = path else { return FileInputs { counts: Ok(None), llvm: Vec::new() } };
        let allocate = |variant: &&Variant| {
            let (external, measurer) = variant.llvm.as_ref().zip(self.measurer.as_ref())?;
            Some(RowFailure::catch(|| {
                Ok(external.variant.allocate(&MirFile::new(path, module.clone())?, measurer.cache())?)
            }))
        };
        let llvm = if self.measurer.is_some() { variants.par_iter().map(allocate).collect() } else { Vec::new() };
        FileInputs { counts: Counts::load(path, module).map_err(RowFailure::from), llvm }
    }

    /// Adds the real sizes to the rows of a whole file, if they were asked for.
    pub(super) fn build_file(&self, path: &Path, module: &Module, rows: &mut StepRows) {
        let Some(measurer) = self.measurer.as_ref().filter(|_| self.options.bytes) else { return };
        let build = |variant: &&Variant| {
            let built = RowFailure::catch(|| Ok(measurer.file(path, module, variant.engine())));
            built.unwrap_or_else(|fault| (failed(fault, &measured::OBJECT_COLUMNS), Vec::new()))
        };
        let (objects, sizes): (Vec<_>, Vec<_>) = rows.variants.par_iter().map(build).unzip();
        for (variant, sizes) in sizes.into_iter().enumerate() {
            for ((_, function), size) in rows.functions.iter_mut().zip(sizes) {
                if let Ok(measurements) = &mut function[variant].result {
                    measurements.size = size;
                }
            }
        }
        rows.built = Some((Table::Objects, objects));
    }

    pub(super) fn run_program(&self, corpus: usize, program: usize, rows: &mut StepRows) {
        let Some(measurer) = &self.measurer else { return };
        let (name, program) = &self.programs[corpus][program];
        let run = |variant: &&Variant| {
            let row = RowFailure::catch(|| Ok(measurer.program(program, variant.engine())));
            row.unwrap_or_else(|fault| failed(fault, &measured::PROGRAM_COLUMNS))
        };
        rows.built = Some((Table::Programs, rows.variants.par_iter().map(run).collect()));
        (rows.name, rows.target) = (name.clone(), program.target());
    }
}

fn failed(fault: RowFailure, columns: &[&str]) -> measured::Row {
    measured::Row::failed(fault.status, fault.detail, columns)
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
