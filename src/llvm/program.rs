//! A folder of MIR files that link into one program, with a workload to run it on.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::cache::{Key, scratch};
use super::execute::{Execution, Runner};
use super::tools::{llvm_tool, run};
use super::{Built, Cache, Engine, Error, LlvmVariant, MirFile, files};
use crate::target::LlcFacts;

const WORKLOAD_FILE: &str = "program.toml";

/// How a program is linked and run: the content of its `program.toml`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Workload {
    /// Arguments for clang after the objects. Paths are relative to the program's folder.
    pub link: Vec<String>,
    /// The program's arguments. It runs in a copy of its folder.
    pub run: Vec<String>,
    /// A file in the folder to give it as standard input.
    pub stdin: Option<PathBuf>,
    /// How long a run may take.
    pub timeout_seconds: u64,
}

impl Default for Workload {
    fn default() -> Self {
        Self { link: Vec::new(), run: Vec::new(), stdin: None, timeout_seconds: 600 }
    }
}

impl Workload {
    /// Makes the MIR files in `folder` a program.
    pub fn save(&self, folder: &Path) -> Result<(), Error> {
        let path = folder.join(WORKLOAD_FILE);
        files::write(&path, &[toml::to_string(self).map_err(|cause| Error::in_file(&path, cause))?])
    }
}

/// A program of a corpus.
pub struct Program {
    pub(super) folder: PathBuf,
    pub(super) workload: Workload,
    mir_files: Vec<PathBuf>,
    /// Every other file that the workload might read, relative to `folder`.
    pub(super) data_files: Vec<PathBuf>,
    pub(super) facts: &'static LlcFacts,
    triple: String,
    /// The run of LLVM's build, plain and counted.
    references: [OnceLock<Execution>; 2],
}

impl Program {
    /// The program in `folder`, if that has a `program.toml`.
    pub fn open(folder: &Path) -> Result<Option<Self>, Error> {
        let path = folder.join(WORKLOAD_FILE);
        if !path.is_file() {
            return Ok(None);
        }
        let workload = toml::from_str(&files::read_input(&path)?).map_err(|cause| Error::in_file(&path, cause))?;
        let folder = folder.join(".").canonicalize().map_err(Error::io(folder))?;
        let is_mir = |path: &Path| path.extension().is_some_and(|extension| extension == "mir");
        let is_companion = |path: &Path| is_mir(&path.with_extension(""));
        let all = files::below(&folder, &|path| !is_companion(path) && path != Path::new(WORKLOAD_FILE))?;
        let (mir_files, data_files): (Vec<_>, _) = all.into_iter().partition(|path| is_mir(path));
        let own = mir_files.iter().filter(|path| path.components().count() == 1);
        let mir_files: Vec<_> = own.map(|path| folder.join(path)).collect();
        let smallest = mir_files.iter().min_by_key(|path| path.metadata().map_or(0, |metadata| metadata.len()));
        let sample = MirFile::open(smallest.ok_or_else(|| Error::in_file(&path, "there is no .mir file beside it"))?)?;
        let triple = sample.ir_text().triple().unwrap_or(sample.facts.triple).into();
        Ok(Some(Self {
            folder,
            workload,
            mir_files,
            data_files,
            facts: sample.facts,
            triple,
            references: Default::default(),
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

    /// A hash of the link line, the arguments and the input.
    pub fn fingerprint(&self) -> Result<String, Error> {
        let Workload { link, run, stdin, .. } = &self.workload;
        let names: Vec<_> =
            self.data_files.iter().chain(stdin).map(|path| path.as_os_str().as_encoded_bytes()).collect();
        let named = self.data_files.iter().map(PathBuf::as_path).chain(link.iter().chain(run).map(Path::new));
        let contents = named.chain(stdin.as_deref()).map(|path| self.folder.join(path));
        Ok(Key::new("workload").with_all(link).with_all(run).with_all(&names).with_files(contents)?.text())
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

    /// Runs the program made of what [`Self::build`] gave. With `count`, under cachegrind.
    pub fn execute(&self, built: &[Built], count: bool, cache: &Cache) -> Result<Execution, Error> {
        self.execute_objects(&self.objects(built)?, count, cache)
    }

    /// Runs LLVM's own build: straight from the IR, or from the MIR where the corpus has no IR.
    pub fn execute_reference(&self, count: bool, cache: &Cache) -> Result<Execution, Error> {
        // Not under a lock, since the work is shared out to threads that may be waiting for it.
        if let Some(known) = self.references[usize::from(count)].get() {
            return Ok(known.clone());
        }
        let objects = self.map_files(|_, file| match file.build_directly(cache)? {
            Some(object) => Ok(object),
            None => linkable(&file.path, &file.build(Engine::Llvm(&LlvmVariant::default()), cache)?),
        })?;
        let execution = self.execute_objects(&objects, count, cache)?;
        Ok(self.references[usize::from(count)].get_or_init(|| execution).clone())
    }

    pub(super) fn objects(&self, built: &[Built]) -> Result<Vec<PathBuf>, Error> {
        self.mir_files.iter().zip(built).map(|(path, built)| linkable(path, built)).collect()
    }

    fn execute_objects(&self, objects: &[PathBuf], count: bool, cache: &Cache) -> Result<Execution, Error> {
        let (folder, runner) = (scratch()?, Runner::new(self.facts, count)?);
        let executable = self.link(objects, folder.path())?;
        let key = runner.key()?.with_files([executable])?.with(self.fingerprint()?);
        let name = "execution.json";
        let entry = cache.entry(key, |entry| {
            files::write(&entry.join(name), &[serde_json::json!(runner.run(self, folder.path())?).to_string()])
        })?;
        let path = entry.join(name);
        serde_json::from_slice(&files::read(&path)?).map_err(|cause| Error::in_file(&path, cause))
    }

    /// Links `inputs` into the executable that a [`Runner`] expects in `folder`.
    pub(super) fn link(&self, inputs: &[PathBuf], folder: &Path) -> Result<PathBuf, Error> {
        let executable = folder.join(Runner::EXECUTABLE);
        let mut clang = Command::new(llvm_tool("clang")?);
        clang.current_dir(&self.folder).arg(format!("--target={}", self.triple));
        clang.arg(format!("--ld-path={}", llvm_tool("ld.lld")?.display()));
        // Valgrind gives up on newer DWARF, and an emulator would need the target's shared libraries.
        clang.args(["-O2", "-no-pie", "-Wl,--strip-debug"]).args((!self.facts.is_native()).then_some("-static"));
        run(clang.args(inputs).args(&self.workload.link).arg("-o").arg(&executable))?;
        Ok(executable)
    }

    /// Copies the workload's input into `folder`.
    pub(super) fn copy_data(&self, folder: &Path) -> Result<(), Error> {
        fs::create_dir_all(folder).map_err(Error::io(folder))?;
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
