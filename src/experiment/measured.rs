//! Real measurements for an experiment: the bytes that llc emits, and what the built programs do.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::llvm::{Built, Cache, Counts, Engine, Error, Execution, FunctionSize, LlvmVariant, MirFile, Program};
use crate::mir::Module;
use crate::parameter::parameters;
use crate::pipeline::Status;

parameters! {
    /// What is measured beyond the cost model. All of it needs LLVM.
    pub struct Options {
        /// Code and frame bytes per function and object, from what llc emits.
        bytes: bool = false;
        /// Run each program's workload, and compare its output with that of LLVM's build.
        output: bool = false;
        /// The same under cachegrind, for executed instructions and memory accesses.
        executed: bool = false;
        /// Count how often each block runs, and keep the counts with the corpus.
        counts: bool = false;
        /// Leave these out, with a notice, where a tool is missing.
        optional: bool = false;
    }
}

impl Options {
    /// Whether programs are built and run for each variant.
    pub fn runs_programs(&self) -> bool {
        self.output || self.executed
    }

    /// Whether anything is measured.
    pub fn any(&self) -> bool {
        self.bytes || self.counts || self.runs_programs()
    }
}

/// A row of objects.csv or programs.csv, without its keys.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Row {
    /// How the work ended.
    pub status: Status,
    /// The whole message, if the row failed.
    pub failure: Option<String>,
    /// One for each of [`OBJECT_COLUMNS`] or [`PROGRAM_COLUMNS`]; `None` where it was not measured.
    pub values: Vec<Option<u64>>,
}

/// The measurements of an object. Its bytes leave out the functions that LLVM compiled alone.
pub const OBJECT_COLUMNS: [&str; 2] = ["bytes", "llvm_alone"];

/// The measurements of a program: the sums over its objects, then what it executed.
pub const PROGRAM_COLUMNS: [&str; 6] =
    ["bytes", "llvm_alone", "executed_instructions", "memory_accesses", "memory_reads", "memory_writes"];

impl Row {
    pub(super) fn failed(status: Status, message: impl ToString, columns: &[&str]) -> Self {
        Self { status, failure: Some(message.to_string()), values: vec![None; columns.len()] }
    }

    fn of(built: &[Built]) -> Self {
        let bytes = built.iter().filter_map(|built| Some(built.sizes.as_ref()?.text_bytes)).reduce(|a, b| a + b);
        let left = built.iter().map(|built| built.left.len() as u64).sum();
        let bytes = bytes.filter(|&bytes| bytes > 0 || left == 0);
        let status = if bytes.is_some() { Status::Ok } else { Status::LlvmAlone };
        Self { status, failure: None, values: vec![bytes, Some(left)] }
    }
}

/// Takes the measurements. What it has taken before comes from the cache.
pub struct Measurer {
    options: Options,
    cache: Cache,
}

impl Measurer {
    /// Fails if a tool that `options` needs is missing.
    pub fn new(options: &Options) -> Result<Self, Error> {
        if options.any() {
            LlvmVariant::default().probe()?;
        }
        Ok(Self { options: options.clone(), cache: Cache::shared()? })
    }

    /// Where LLVM's results are kept.
    pub fn cache(&self) -> &Cache {
        &self.cache
    }

    /// The programs of which `files`, one corpus, has every file; each with its folder as `files` spell it.
    ///
    /// Checks that they can be run, and counts their blocks if that is asked for.
    pub fn programs(&self, files: &[PathBuf]) -> Result<Vec<(PathBuf, Program)>, Error> {
        let mut folders = BTreeMap::<_, HashSet<_>>::new();
        if self.options.counts || self.options.runs_programs() {
            for file in files {
                folders.entry(file.parent().unwrap_or(file)).or_default().insert(file.file_name());
            }
        }
        let open = |(folder, names): (&Path, HashSet<_>)| {
            let is_whole = |program: &Program| program.files().iter().all(|file| names.contains(&file.file_name()));
            let Some(program) = Program::open(folder)?.filter(is_whole) else { return Ok(None) };
            program.probe(self.options.executed)?;
            if self.options.counts && program.can_count_blocks() {
                program.count_blocks(&self.cache)?;
            }
            Ok(Some((folder.into(), program)))
        };
        folders.into_par_iter().map(open).collect::<Vec<_>>().into_iter().filter_map(Result::transpose).collect()
    }

    /// Builds one file: its row, and the size of each of its functions that the engine allocated.
    pub fn file(&self, path: &Path, module: &Module, engine: Engine) -> (Row, Vec<Option<FunctionSize>>) {
        let built = MirFile::new(path, module.clone()).and_then(|file| file.build(engine, &self.cache));
        let sizes = built.as_ref().ok().and_then(|built| built.sizes.as_ref());
        let size = |index| sizes?.functions.get(module.name(index).trim_start_matches('\x01')).copied();
        let functions = (0..module.len()).map(size).collect();
        let failed = |error: Error| Row::failed(error.status(), error, &OBJECT_COLUMNS);
        (built.map_or_else(failed, |built| Row::of(&[built])), functions)
    }

    /// Builds and runs one program. Output that differs from that of LLVM's build fails the row.
    pub fn program(&self, program: &Program, engine: Engine) -> Row {
        self.try_program(program, engine).unwrap_or_else(|error| Row::failed(error.status(), error, &PROGRAM_COLUMNS))
    }

    fn try_program(&self, program: &Program, engine: Engine) -> Result<Row, Error> {
        let failed = |status, message| Ok(Row::failed(Status::failed(status), message, &PROGRAM_COLUMNS));
        let expected = program.execute_reference(self.options.executed, &self.cache)?;
        if let Some(failure) = expected.failure {
            return failed("workload fails with LLVM too", format!("LLVM's own build ended with {failure}"));
        }
        let built = program.build(engine, &self.cache)?;
        match program.execute(&built, self.options.executed, &self.cache)? {
            Execution { failure: Some(failure), .. } => failed("wrong output", format!("it ended with {failure}")),
            Execution { output, .. } if output != expected.output => {
                failed("wrong output", "its output differs from that of LLVM's build".into())
            }
            Execution { executed, .. } => {
                let mut row = Row::of(&built);
                let executed = executed.filter(|_| row.status == Status::Ok);
                let counts = executed.map(|e| [e.instructions, e.reads + e.writes, e.reads, e.writes].map(Some));
                row.values.extend(counts.unwrap_or_default());
                Ok(row)
            }
        }
    }
}

/// What is kept beside the MIR file at `path` and changes its rows, for telling one run from another.
pub fn fingerprint(path: &Path) -> Result<String, Error> {
    Ok(Counts::stored_text(path)?.unwrap_or_default())
}
