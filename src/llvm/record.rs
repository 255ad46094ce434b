//! Stores what a build compiles as a corpus.
//!
//! The plugin keeps a copy of each module that reaches the optimising code generator, wherever that runs: in clang, in
//! the linker or in rustc. Once the command has ended, each is imported. That of a C or C++ file is imported with
//! the command's flags, so that its baseline is clang's own object.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, PoisonError};

use tempfile::TempDir;

use super::cache::{Key, scratch};
use super::settings::Settings;
use super::{Error, Imported, Source, Stop, files, import};
use crate::ir::Function;
use crate::mir::{Module, StoredRegisters};
use crate::target::Machine;

/// The files that autoconf and the cc crate compile to try out a compiler. CMake does so in its own folder.
const PROBE_NAMES: [&str; 2] = ["conftest", "flag_check"];
const PROBE_FOLDER: &str = "CMakeFiles";

/// The recording of one command.
pub(crate) struct Recording {
    corpus: PathBuf,
    /// Where the plugin puts the modules.
    modules: TempDir,
    /// By function, the registers as LLVM gave them; `None` if two functions of that name differ.
    machines: Mutex<HashMap<String, Option<Arc<Machine>>>>,
}

/// A module that the plugin kept.
struct Kept {
    identifier: String,
    bitcode: PathBuf,
    llc_flags: Vec<String>,
}

impl Recording {
    /// Prepares to record into the folder `corpus`. `None` if the command only tries out the compiler for CMake.
    pub fn start(corpus: &Path) -> Result<Option<Self>, Error> {
        let here = std::env::current_dir().map_err(Error::io(Path::new(".")))?;
        if here.iter().any(|part| part == PROBE_FOLDER) {
            return Ok(None);
        }
        let corpus = fs::create_dir_all(corpus).and_then(|()| corpus.canonicalize()).map_err(Error::io(corpus))?;
        Ok(Some(Self { corpus, modules: scratch()?, machines: Mutex::default() }))
    }

    /// The corpus, by its absolute path.
    pub fn corpus(&self) -> &Path {
        &self.corpus
    }

    /// Tells the plugin in `command`, and in all that it starts, where to keep modules.
    pub fn connect(&self, command: &mut Command) {
        command.env("OVERSPILL_MODULES", self.modules.path()).env("OVERSPILL_RECORD", &self.corpus);
    }

    /// Remembers the registers of a function that the plugin has read.
    pub fn observe(&self, function: &Function) {
        let mut machines = self.machines.lock().unwrap_or_else(PoisonError::into_inner);
        let known = machines.entry(function.name.clone()).or_insert_with(|| Some(function.machine.clone()));
        known.take_if(|known| known.facts() != function.machine.facts());
    }

    /// Imports what was compiled. `clang` is the command line, from the driver's name on; it is empty for cargo.
    ///
    /// Returns why any module was left out.
    pub fn finish(&self, clang: &[String]) -> Result<Vec<Error>, Error> {
        let kept = self.kept_modules()?;
        let has_sources = !kept.is_empty() && !clang.is_empty();
        let named = if has_sources { Source::from_command(Path::new(""), clang)? } else { Vec::new() };
        let is_probe = |file: &Path| PROBE_NAMES.iter().any(|name| file.file_stem() == Some(name.as_ref()));
        if named.iter().any(|source| is_probe(&source.file)) {
            return Ok(Vec::new());
        }
        let output = clang.windows(2).rfind(|pair| pair[0] == "-o").map(|pair| Path::new(&pair[1]));
        let (mut sources, mut staged) = (Vec::new(), Vec::new());
        for module in kept {
            match named.iter().find(|source| source.file == Path::new(&module.identifier)) {
                Some(source) => sources.push(Source { optimised: Some(module.bitcode), ..source.clone() }),
                None => {
                    let place = self.stage(&module, output)?;
                    sources.push(Source { file: place.0.clone(), llc_flags: module.llc_flags, ..Source::default() });
                    staged.push(place);
                }
            }
        }
        // A build may compile one file twice at once. Taking the locks in order rules out a deadlock.
        let paths: BTreeMap<_, _> =
            sources.iter().filter_map(|it| Some((it.path().canonicalize().ok()?, it))).collect();
        let locked = paths.keys().filter_map(|path| File::open(path).ok().filter(|file| file.lock().is_ok()));
        let _locks: Vec<File> = locked.collect();
        let results = import(&sources, &self.corpus, Stop::BeforeAllocator)?.into_iter();
        Ok(results.filter_map(|result| result.and_then(|imported| self.store_registers(&imported)).err()).collect())
    }

    fn kept_modules(&self) -> Result<Vec<Kept>, Error> {
        let notes = files::below(self.modules.path(), &|path| path.extension() == Some("txt".as_ref()))?;
        let read = |note: PathBuf| {
            let note = self.modules.path().join(note);
            let text = String::from_utf8_lossy(&files::read(&note)?).into_owned();
            let mut lines = text.lines().map(String::from);
            let identifier = lines.next().unwrap_or_default();
            Ok(Kept { identifier, bitcode: note.with_extension("bc"), llc_flags: lines.collect() })
        };
        let mut kept = notes.into_iter().map(read).collect::<Result<Vec<_>, Error>>()?;
        kept.sort_by(|a, b| a.identifier.cmp(&b.identifier));
        Ok(kept)
    }

    /// Gives a module without a source file a path that is the same in every build, so that its import replaces the
    /// last one. A linker's modules are told apart by the `output` that it writes.
    fn stage(&self, module: &Kept, output: Option<&Path>) -> Result<(PathBuf, Staged), Error> {
        let output = output.map(|output| output.canonicalize().unwrap_or_else(|_| output.into())).unwrap_or_default();
        let key = Key::new("module").with(output.as_os_str().as_encoded_bytes()).with(&module.identifier).text();
        let folder = Staged(self.corpus.join(format!(".{}", &key[..12])));
        let parts = [&output, Path::new(&module.identifier)].into_iter().filter_map(Path::file_name);
        let label = parts.map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("-");
        let plain = label.chars().take(100).map(|c| if c.is_ascii_alphanumeric() || c == '_' { c } else { '-' });
        let path = folder.0.join(plain.chain(".bc".chars()).collect::<String>());
        fs::create_dir_all(&folder.0).and_then(|()| fs::copy(&module.bitcode, &path)).map_err(Error::io(&path))?;
        Ok((path, folder))
    }

    /// Adds LLVM's registers to the file for each function whose MIR alone would suggest others.
    fn store_registers(&self, imported: &Imported) -> Result<(), Error> {
        let module = Module::read(&imported.path)?;
        let machines = self.machines.lock().unwrap_or_else(PoisonError::into_inner);
        let corrections = (0..module.len()).filter_map(|index| {
            let told = machines.get(module.name(index))?.as_ref()?;
            StoredRegisters::correction(&module.function(index).ok()?.function, told)
        });
        let registers = StoredRegisters::merged(corrections);
        match (Settings::stored(module.text()), module.text().split_once('\n')) {
            (Some(Ok(settings)), Some((_, rest))) if !registers.is_empty() => {
                files::write(&imported.path, &[&Settings { registers, ..settings }.header(), rest])
            }
            _ => Ok(()),
        }
    }
}

/// A folder that is removed when this is dropped.
struct Staged(PathBuf);

impl Drop for Staged {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}
