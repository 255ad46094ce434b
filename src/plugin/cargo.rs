//! cargo, with this program as the wrapper around rustc that loads the plugin.
//!
//! Stable rustc has no flag for a plugin, and unlocking the unstable one would change what build scripts detect.
//! So the dynamic loader preloads it.
//!
//! cargo does not rebuild for a new wrapper, and would keep code that another allocator made. Two things prevent
//! that, and leave every symbol's name as it is. The wrapper drops the last line break of rustc's version, whose
//! lines go into the names but whose whole text decides what is fresh. And it makes each optimised crate depend on
//! an environment variable that identifies the settings.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::Server;
use super::library::preload;
use super::server::this_program;
use crate::toolchain::Error;
use crate::toolchain::tools::run;

/// The name under which this program acts as cargo's wrapper around rustc.
pub(crate) const RUSTC_WRAPPER: &str = "overspill-rustc";

/// Tells the wrapper where the plugin is.
const LIBRARY: &str = "OVERSPILL_LIBRARY";

/// Tells the wrapper what identifies this allocator and its settings.
const IDENTITY: &str = "OVERSPILL_IDENTITY";

/// cargo with `arguments`, and with `server` as the allocator. `settings` are all that shapes its allocations.
pub(crate) fn cargo(server: &Server, settings: &str, arguments: &[OsString]) -> Result<Command, Error> {
    let (program, identity) = (this_program()?, server.identity(settings)?);
    let folder = server.library().with_file_name(format!(".{identity}"));
    let wrapper = folder.join(RUSTC_WRAPPER);
    std::fs::create_dir_all(&folder)
        .and_then(|()| symlink(&program, &wrapper))
        .or_else(|cause| if wrapper.exists() { Ok(()) } else { Err(cause) })
        .map_err(Error::io(&wrapper))?;
    let mut command = Command::new("cargo");
    command.args(arguments).env("RUSTC_WRAPPER", wrapper).env(LIBRARY, server.library()).env(IDENTITY, identity);
    server.connect(&mut command);
    Ok(command)
}

/// What the wrapper does in place of running a command.
pub(crate) enum Wrapped {
    /// Prints this.
    Version(String),
    /// Becomes this.
    Run(Command),
    /// Runs this, and then [`Dependency::add`].
    Compile(Command, Dependency),
}

/// Makes a crate depend on the allocator's settings.
pub(crate) struct Dependency {
    /// Where rustc lists what the crate depends on.
    file: Option<PathBuf>,
    identity: String,
}

impl Dependency {
    fn of(words: &[String], identity: String) -> Self {
        let value = |flag| words.windows(2).rfind(|pair| pair[0] == flag).map(|pair| &pair[1]);
        let suffix = codegen_option(words, "extra-filename").unwrap_or_default();
        let place = value("--out-dir").zip(value("--crate-name"));
        Self { file: place.map(|(folder, name)| Path::new(folder).join(format!("{name}{suffix}.d"))), identity }
    }

    /// Adds the line to rustc's list, if it wrote one.
    pub fn add(&self) -> Result<(), Error> {
        let Some(path) = self.file.as_ref().filter(|path| path.is_file()) else { return Ok(()) };
        let list = File::options().append(true).open(path);
        list.and_then(|mut list| writeln!(list, "\n# env-dep:{IDENTITY}={}", self.identity)).map_err(Error::io(path))
    }
}

/// What to do when cargo asks the wrapper to run `rustc` with `arguments`.
pub(crate) fn wrapped_rustc(rustc: &OsStr, arguments: &[OsString]) -> Result<Wrapped, Error> {
    let (Some(library), Ok(identity)) = (env::var_os(LIBRARY), env::var(IDENTITY)) else {
        return Err(Error::Input(format!("{RUSTC_WRAPPER} works only under `overspill cargo`")));
    };
    if arguments.last().is_some_and(|last| last == "-vV") {
        return version(rustc, arguments).map(Wrapped::Version);
    }
    let words = expanded(arguments);
    if !generates_optimised_code(&words) {
        let mut command = Command::new(rustc);
        command.args(arguments);
        return Ok(Wrapped::Run(command));
    }
    if codegen_option(&words, "linker-plugin-lto").is_some_and(|value| !matches!(value, "n" | "no" | "off" | "false"))
        && !is_for_rustc_lto(&words)
    {
        let cause =
            "with -C linker-plugin-lto the linker generates the code, out of overspill's reach; use cargo's `lto`";
        return Err(Error::Input(cause.into()));
    }
    if words.iter().any(|word| word.contains("codegen-backend=") && !word.ends_with("=llvm")) {
        return Err(Error::Input("overspill needs rustc's LLVM back end".into()));
    }
    let mut command = Command::new(real_rustc(rustc)?);
    preload(&mut command, &[library.as_ref()]);
    // The plugin puts this back, so that rustc's linker does not load it too.
    command.env("OVERSPILL_FORMER_PRELOAD", env::var_os("LD_PRELOAD").unwrap_or_default());
    command.args(arguments);
    // rustc would reuse objects that another allocator made. The last of two options counts.
    if let Some(folder) = codegen_option(&words, "incremental") {
        command.arg(format!("-Cincremental={folder}/overspill-{identity}"));
    }
    Ok(Wrapped::Compile(command, Dependency::of(&words, identity)))
}

fn version(rustc: &OsStr, arguments: &[OsString]) -> Result<String, Error> {
    let version = run(Command::new(rustc).args(arguments))?.text();
    if !version.contains("LLVM version: 22.") {
        let found = version.lines().rfind(|line| line.starts_with("LLVM")).unwrap_or("no LLVM");
        return Err(Error::Input(format!("overspill needs a rustc with LLVM 22, such as 1.95; this one has {found}")));
    }
    Ok(version.trim_end().into())
}

/// The arguments, with the lines of each `@file` in its place.
fn expanded(arguments: &[OsString]) -> Vec<String> {
    let words = arguments.iter().map(|argument| argument.to_string_lossy());
    let expand = |word: &str| match word.strip_prefix('@').and_then(|file| std::fs::read_to_string(file).ok()) {
        Some(lines) => lines.lines().map(String::from).collect(),
        None => vec![word.to_owned()],
    };
    words.flat_map(|word| expand(&word)).collect()
}

/// The value of the last `-C name=value`; empty if it has none.
fn codegen_option<'a>(words: &'a [String], name: &str) -> Option<&'a str> {
    let option = |(index, word): (usize, &'a String)| match word.as_str() {
        "-O" => Some("opt-level=3"),
        "-C" | "--codegen" => words.get(index + 1).map(String::as_str),
        joined => joined.strip_prefix("-C").or_else(|| joined.strip_prefix("--codegen=")),
    };
    let mut options = words.iter().enumerate().filter_map(option).map(|it| it.split_once('=').unwrap_or((it, "")));
    options.rfind(|(key, _)| key.replace('_', "-") == name).map(|(_, value)| value)
}

fn generates_optimised_code(words: &[String]) -> bool {
    let only_checks = words.iter().any(|word| word == "--emit=dep-info,metadata" || word.starts_with("--print"));
    !only_checks && codegen_option(words, "opt-level").is_some_and(|level| level != "0")
}

/// cargo itself passes `-C linker-plugin-lto` to the libraries of a program that rustc is to optimise as a whole.
fn is_for_rustc_lto(words: &[String]) -> bool {
    let mut kinds = words.windows(2).filter(|pair| pair[0] == "--crate-type").map(|pair| pair[1].as_str()).peekable();
    kinds.peek().is_some() && kinds.all(|kind| matches!(kind, "lib" | "rlib"))
}

/// rustup's proxy has no LLVM, so the plugin cannot be loaded into it.
fn real_rustc(rustc: &OsStr) -> Result<PathBuf, Error> {
    let path = Path::new(rustc);
    if path.file_name() != Some("rustc".as_ref()) {
        let cause = "only rustc itself can load the plugin; unset RUSTC and RUSTC_WORKSPACE_WRAPPER";
        return Err(Error::Input(format!("{}: {cause}", path.display())));
    } else if path.is_absolute() && path.with_file_name("../lib/rustlib").is_dir() {
        return Ok(path.into());
    }
    let root = run(Command::new(rustc).args(["--print", "sysroot"]).stdin(Stdio::null()))?.text();
    Ok(Path::new(root.trim_end()).join("bin/rustc"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_optimisation_level_counts() {
        let optimises = |line| generates_optimised_code(&shlex::split(line).unwrap());
        assert!(
            optimises("a.rs -C opt-level=s") && optimises("-Copt-level=0 -O") && optimises("--codegen opt_level=1")
        );
        assert!(!optimises("a.rs") && !optimises("-O -Copt-level=0") && !optimises("-O --emit=dep-info,metadata"));
    }
}
