//! Builds C++ libraries for LLVM to load, on first use, and keeps them in the cache.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};
use std::{env, fs, io};

use rustc_hash::FxBuildHasher;

use crate::toolchain::Error;
use crate::toolchain::cache::{Cache, Key};
use crate::toolchain::files::write;
use crate::toolchain::tools::{llvm_tool, on_path, run};

macro_rules! shim {
    ($($file:literal),+) => { &[$(($file, include_str!(concat!("shim/", $file)))),+] };
}

const SHIM: &[(&str, &str)] = shim![
    "Protocol.h",
    "Channel.h",
    "Channel.cpp",
    "Dictionary.h",
    "Dictionary.cpp",
    "Reader.h",
    "Reader.cpp",
    "Variables.h",
    "Variables.cpp",
    "Editor.h",
    "Editor.cpp",
    "Calls.h",
    "Calls.cpp",
    "Bypass.h",
    "Bypass.cpp",
    "Record.cpp",
    "Pass.cpp"
];

/// libLLVM is not linked: the program that loads the library supplies its own. rustc's has no RTTI.
const FLAGS: [&str; 8] = [
    "-O2",
    "-DNDEBUG",
    "-fno-rtti",
    "-fPIC",
    "-fvisibility-inlines-hidden",
    "-shared",
    "-Wl,-z,nodelete",
    "-Wl,-Bsymbolic-functions",
];

const CURE: &str = "overspill builds its plugin on first use, which takes LLVM 22's headers and a C++ compiler \
    (on Debian: apt install llvm-22-dev g++)";

/// A shared library in the cache.
pub struct Library {
    path: PathBuf,
    /// A temporary cache must outlast the library's users.
    _cache: Cache,
}

impl Library {
    /// The plugin that lets overspill allocate.
    pub fn plugin() -> Result<Self, Error> {
        Self::build("overspill", SHIM)
    }

    /// The library `NAME.so` of these files, each a name and a text. All that end in `.cpp` are compiled as one.
    pub fn build(name: &str, sources: &[(&str, &str)]) -> Result<Self, Error> {
        let config = llvm_tool("llvm-config")?;
        let installed = config.metadata().map(|file| (file.len(), file.modified().ok())).map_err(Error::io(&config))?;
        // Every run of a compiler comes this way, so the sources get a quick hash.
        let key =
            Key::new("library").with(name).with(FxBuildHasher.hash_one((sources, FLAGS, installed)).to_le_bytes());
        let cache = match env::var_os("OVERSPILL_PLUGINS").filter(|folder| !folder.is_empty()) {
            Some(folder) => Cache::at(folder.as_ref())?,
            None => Cache::shared()?,
        };
        let file = format!("{name}.so");
        let folder = cache.costly_entry(key, |folder| compile(&config, sources, &folder.join(&file)))?;
        Ok(Self { path: folder.join(file), _cache: cache })
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

/// Has the dynamic loader put `libraries` into `command`'s process. Each may use those after it.
pub(super) fn preload(command: &mut Command, libraries: &[&Path]) {
    let mut prepend = |name, part: fn(&Path) -> Option<&OsStr>| {
        let former = env::var_os(name).filter(|former| !former.is_empty());
        let parts: Vec<_> = libraries.iter().filter_map(|library| part(library)).chain(former.as_deref()).collect();
        command.env(name, parts.join(":".as_ref()));
    };
    // The loader splits LD_PRELOAD at spaces, which the folders may have.
    prepend("LD_PRELOAD", Path::file_name);
    prepend("LD_LIBRARY_PATH", |library| library.parent().map(Path::as_os_str));
}

fn compile(config: &Path, sources: &[(&str, &str)], library: &Path) -> Result<(), Error> {
    let missing = |tool: &str| Error::Missing { tool: tool.into(), cure: CURE.into() };
    let ask = |question| run(Command::new(config).arg(question)).map(|answer| answer.text().trim().to_owned());
    let headers = PathBuf::from(ask("--includedir")?);
    if !headers.join("llvm/CodeGen/MachineFunction.h").is_file() {
        return Err(missing("llvm/CodeGen/MachineFunction.h"));
    }
    let compiler = llvm_tool("clang++").ok().or_else(|| on_path("c++")).ok_or_else(|| missing("a C++ compiler"))?;
    let folder = tempfile::tempdir().map_err(Error::io(&env::temp_dir()))?;
    let mut includes = Vec::new();
    for (name, text) in sources {
        write(&folder.path().join(name), &[text])?;
        includes.extend(name.ends_with(".cpp").then(|| format!("#include \"{name}\"\n")));
    }
    // LLVM's headers take most of the time, so they are read only once.
    let whole = folder.path().join("whole.cc");
    fs::write(&whole, includes.concat()).map_err(Error::io(&whole))?;
    let flags = ask("--cxxflags")?.replace(&format!("-I{}", headers.display()), "");
    let mut command = Command::new(compiler);
    command.arg("-I").arg(&headers).args(flags.split_whitespace()).args(FLAGS).arg(&whole).arg("-o").arg(library);
    // The build that happens to come first may have set these for a cross compiler.
    for name in ["CPATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "CCC_OVERRIDE_OPTIONS", "DEPENDENCIES_OUTPUT"] {
        command.env_remove(name);
    }
    // The threads that have waited for this build get its failure, and do not each try again.
    static FAILURES: Mutex<BTreeMap<OsString, String>> = Mutex::new(BTreeMap::new());
    let name = library.file_name().unwrap_or_default();
    let mut failures = FAILURES.lock().unwrap_or_else(PoisonError::into_inner);
    if !failures.contains_key(name)
        && let Err(error) = run(&mut command)
    {
        failures.insert(name.into(), format!("{CURE}. That failed:\n{error}"));
    }
    // This is the machine's fault and not the input's, so it ends a run.
    failures.get(name).map_or(Ok(()), |message| Err(Error::io(name.as_ref())(io::Error::other(message.clone()))))
}
