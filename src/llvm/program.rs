//! A folder of MIR files that link into one program, with a workload to run it on.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use super::cache::{Key, scratch};
use super::execute::{Execution, Runner};
use super::tools::{llvm_tool, run};
use super::workload::WORKLOAD_FILE;
use super::{Built, Cache, Engine, Error, LlvmVariant, MirFile, Workload, files};
use crate::target::LlcFacts;

/// A program of a corpus.
pub struct Program {
    pub(super) folder: PathBuf,
    pub(super) workload: Workload,
    mir_files: Vec<PathBuf>,
    /// Every other file in the folder, relative to it.
    pub(super) data_files: Vec<PathBuf>,
    pub(super) facts: &'static LlcFacts,
    triple: String,
    /// The run of LLVM's build, plain and counted.
    references: Mutex<[Option<Execution>; 2]>,
}

/// Why a build cannot be said to do what LLVM's does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mismatch {
    /// A few words for a row's `status`.
    pub status: &'static str,
    /// What happened.
    pub message: String,
}

/// Whether an earlier result may stand in for a run.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reuse {
    Allowed,
    Never,
}

impl Program {
    /// The program in `folder`, if that has a `program.toml`.
    pub fn open(folder: &Path) -> Result<Option<Self>, Error> {
        let Some(workload) = Workload::load(folder)? else { return Ok(None) };
        let folder = folder.join(".").canonicalize().map_err(Error::io(folder))?;
        let is_mir = |path: &Path| path.extension().is_some_and(|extension| extension == "mir");
        let is_companion = |path: &Path| is_mir(&path.with_extension(""));
        let all = files::below(&folder, &|path| !is_companion(path) && path != Path::new(WORKLOAD_FILE))?;
        let (mir_files, data_files): (Vec<_>, _) = all.into_iter().partition(|path| is_mir(path));
        let own = mir_files.iter().filter(|path| path.components().count() == 1);
        let mir_files: Vec<_> = own.map(|path| folder.join(path)).collect();
        let smallest = mir_files.iter().min_by_key(|path| path.metadata().map_or(0, |metadata| metadata.len()));
        let no_code = || Error::in_file(&folder.join(WORKLOAD_FILE), "there is no .mir file beside it");
        let sample = MirFile::open(smallest.ok_or_else(no_code)?)?;
        Ok(Some(Self {
            triple: sample.ir_text().triple().unwrap_or(sample.facts.triple).into(),
            facts: sample.facts,
            references: Mutex::default(),
            folder,
            workload,
            mir_files,
            data_files,
        }))
    }

    /// Its MIR files, by their canonical folder.
    pub fn files(&self) -> &[PathBuf] {
        &self.mir_files
    }

    /// The name of its target.
    pub fn target(&self) -> &'static str {
        self.facts.target
    }

    /// Whether this computer runs it without an emulator.
    pub fn is_native(&self) -> bool {
        self.facts.is_native()
    }

    /// A hash of the link line, the arguments, the folder's files and the declared inputs.
    pub fn fingerprint(&self) -> Result<String, Error> {
        let Workload { link, run, stdin, inputs, .. } = &self.workload;
        let mut read: Vec<_> = self.data_files.iter().chain(stdin).cloned().collect();
        for input in inputs.iter().flatten() {
            let path = self.folder.join(input);
            let missing = |cause| Error::in_file(&path, format_args!("{WORKLOAD_FILE} names it as an input: {cause}"));
            match path.metadata().map_err(missing)?.is_dir() {
                true => read.extend(files::all_below(&path)?.into_iter().map(|file| input.join(file))),
                false => read.push(input.clone()),
            }
        }
        let names: Vec<_> = read.iter().map(|path| path.as_os_str().as_encoded_bytes()).collect();
        let named = read.iter().map(PathBuf::as_path).chain(link.iter().chain(run).map(Path::new));
        let key = Key::new("workload").with_all(link).with_all(run).with_all(&names);
        Ok(key.with_files(named.map(|path| self.folder.join(path)))?.text())
    }

    /// Applies `work` to each file, on all cores.
    pub(super) fn map_files<T: Send>(
        &self,
        work: impl Fn(usize, &MirFile) -> Result<T, Error> + Sync,
    ) -> Result<Vec<T>, Error> {
        let files = self.mir_files.par_iter().enumerate().with_max_len(1);
        let results: Vec<_> = files.map(|(index, path)| work(index, &MirFile::open(path)?)).collect();
        results.into_iter().collect()
    }

    /// Checks that the tools to link and run it are installed; with `count`, those to count as well.
    pub fn probe(&self, count: bool) -> Result<(), Error> {
        llvm_tool("clang").and(llvm_tool("ld.lld")).and(Runner::new(self.facts, count)).map(drop)
    }

    /// Builds each of its files.
    pub fn build(&self, engine: Engine, cache: &Cache) -> Result<Vec<Built>, Error> {
        self.map_files(|_, file| file.build(engine, cache))
    }

    /// Builds each of its files with a section for each function, so that the linker can reorder them.
    pub fn build_for_timing(&self, engine: Engine, cache: &Cache) -> Result<Vec<Built>, Error> {
        self.map_files(|_, file| file.with_function_sections().build(engine, cache))
    }

    /// Runs the program made of what [`Self::build`] gave. With `count`, under cachegrind.
    pub fn execute(&self, built: &[Built], count: bool, cache: &Cache) -> Result<Execution, Error> {
        self.execute_objects(&self.objects(built)?, count, Reuse::Allowed, cache)
    }

    /// Runs LLVM's own build: straight from the IR, or from the MIR where the corpus has no IR.
    pub fn execute_reference(&self, count: bool, cache: &Cache) -> Result<Execution, Error> {
        self.reference(count, Reuse::Allowed, cache)
    }

    /// Runs the program made of `built`, and compares what it does with LLVM's own build.
    ///
    /// A difference is believed only after both have run afresh, since a kept result may be of a disturbed run.
    pub fn check(&self, built: &[Built], count: bool, cache: &Cache) -> Result<Result<Execution, Mismatch>, Error> {
        let objects = self.objects(built)?;
        let mismatch = |status, message| Ok(Err(Mismatch { status, message }));
        let first = self.execute_reference(count, cache)?;
        if let Some(failure) = &first.failure {
            return mismatch("workload fails with LLVM too", format!("LLVM's own build ended with {failure}"));
        }
        let found = self.execute_objects(&objects, count, Reuse::Allowed, cache)?;
        if found.failure.is_none() && found.output == first.output {
            return Ok(Ok(found));
        }
        let expected = self.reference(count, Reuse::Never, cache)?;
        match self.execute_objects(&objects, count, Reuse::Never, cache)? {
            Execution { failure: Some(failure), .. } => mismatch("wrong output", format!("it ended with {failure}")),
            found if found.output == expected.output => Ok(Ok(found)),
            _ if expected.output == self.reference(count, Reuse::Never, cache)?.output => {
                mismatch("wrong output", "its output differs from that of LLVM's build".into())
            }
            _ => mismatch("workload is not deterministic", "two runs of LLVM's own build differ".into()),
        }
    }

    /// Whether `execution` has the output of LLVM's own build, which runs afresh before the answer is no.
    pub(super) fn agrees_with_reference(&self, execution: &Execution, cache: &Cache) -> Result<bool, Error> {
        let agrees = |reuse| self.reference(false, reuse, cache).map(|expected| expected.output == execution.output);
        Ok(agrees(Reuse::Allowed)? || agrees(Reuse::Never)?)
    }

    fn reference(&self, count: bool, reuse: Reuse, cache: &Cache) -> Result<Execution, Error> {
        // The lock is not held during the work, which is shared out to threads that may be waiting for it.
        let known = || self.references.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(execution) = known()[usize::from(count)].clone().filter(|_| reuse == Reuse::Allowed) {
            return Ok(execution);
        }
        let objects = self.objects(&self.build(Engine::Llvm(&LlvmVariant::default()), cache)?)?;
        let execution = self.execute_objects(&objects, count, reuse, cache)?;
        known()[usize::from(count)] = Some(execution.clone());
        Ok(execution)
    }

    pub(super) fn objects(&self, built: &[Built]) -> Result<Vec<PathBuf>, Error> {
        self.mir_files.iter().zip(built).map(|(path, built)| linkable(path, built)).collect()
    }

    fn execute_objects(
        &self,
        objects: &[PathBuf],
        count: bool,
        reuse: Reuse,
        cache: &Cache,
    ) -> Result<Execution, Error> {
        let (folder, runner) = (scratch()?, Runner::new(self.facts, count)?);
        let executable = self.link(objects, &[], folder.path())?;
        let key = runner.key()?.with_files([executable])?.with(self.fingerprint()?);
        // A workload that declares no inputs may read anything.
        let cache = if self.workload.inputs.is_some() { cache } else { cache.private()? };
        if let Some(known) = cache.recall(key.clone()).filter(|_| reuse == Reuse::Allowed) {
            return Ok(known);
        }
        let execution = runner.run(self, folder.path())?;
        // A failure may be the machine's, so it is never kept.
        if execution.failure.is_none() {
            cache.remember(key, &execution)?;
        }
        Ok(execution)
    }

    /// Links `inputs` into the executable that a [`Runner`] expects in `folder`.
    pub(super) fn link(&self, inputs: &[PathBuf], flags: &[String], folder: &Path) -> Result<PathBuf, Error> {
        let executable = folder.join(Runner::EXECUTABLE);
        let mut clang = Command::new(llvm_tool("clang")?);
        clang.current_dir(&self.folder).arg(format!("--target={}", self.triple));
        clang.arg(format!("--ld-path={}", llvm_tool("ld.lld")?.display()));
        // Valgrind gives up on newer DWARF, and an emulator would need the target's shared libraries.
        clang.args(["-O2", "-no-pie", "-Wl,--strip-debug"]).args((!self.is_native()).then_some("-static"));
        run(clang.args(inputs).args(&self.workload.link).args(flags).arg("-o").arg(&executable))?;
        Ok(executable)
    }

    /// Makes `folder` a fresh copy of the workload's input.
    pub(super) fn copy_data(&self, folder: &Path) -> Result<(), Error> {
        files::empty_folder(folder)?;
        self.data_files.iter().try_for_each(|file| {
            let copy = folder.join(file);
            let parent = fs::create_dir_all(copy.parent().unwrap_or(folder));
            parent.and_then(|()| fs::copy(self.folder.join(file), &copy)).map(drop).map_err(Error::io(&copy))
        })
    }
}

fn linkable(path: &Path, built: &Built) -> Result<PathBuf, Error> {
    built.object.clone().ok_or_else(|| {
        let cause = built.left.first().map(|left| format!("{} ({})", left.function, left.cause)).unwrap_or_default();
        Error::in_file(path, format_args!("llc cannot resume {cause}; make the corpus with `overspill import`"))
    })
}
