//! clang's command line with the plugin loaded into the compiler and, for link-time optimisation, the linker.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::Server;
use super::library::preload;
use crate::toolchain::Error;
use crate::toolchain::tools::llvm_tool;

/// With any of these, clang does not link.
const STOPS_EARLY: [&str; 6] = ["-c", "-S", "-E", "-M", "-MM", "-fsyntax-only"];

/// Without any of these, clang links with the system's linker, which then takes no bitcode.
const BEARS_ON_LINKER: [&str; 8] = ["@", "--config", "-flto", "-fuse-ld", "--ld-path", "-target", "--target", "-B"];

const SHARED_LLVM: &str = "libLLVM.so.22.1";

/// How a linker is told where ThinLTO may keep finished code.
const CACHE_OPTIONS: [&str; 3] = ["--thinlto-cache-dir=", "-plugin-opt=cache-dir=", "--plugin-opt=cache-dir="];

/// `driver`, which is `clang` or `clang++`, with `arguments` and with `server` as its allocator. `settings` are all
/// that shapes its allocations.
pub(crate) fn clang(server: &Server, settings: &str, driver: &str, arguments: &[OsString]) -> Result<Command, Error> {
    let program = llvm_tool(driver)?;
    let mut command = Command::new(&program);
    // A mode must be the first argument.
    match arguments.first().and_then(|first| first.to_str()) {
        Some("-cc1") => server.load_into_llc(command.arg("-cc1")).args(&arguments[1..]),
        Some("-cc1as") => command.args(arguments),
        _ => {
            server.load_into_clang(&mut command);
            let (options, files) = arguments.split_at(arguments.iter().take_while(|word| *word != "--").count());
            let job = last_job(&program, arguments)?;
            if let Some(linker) = Linker::of(&job) {
                linker.load(server.library(), &mut command)?;
            }
            command.args(options);
            // The cache's keys know nothing of the allocator, so ours gets a folder of its own. The last option counts.
            if let Some(cache) = job.iter().rfind(|word| CACHE_OPTIONS.iter().any(|option| word.starts_with(option))) {
                command.arg("-Xlinker").arg(format!("{cache}/overspill-{}", server.identity(settings)?));
            }
            command.args(files)
        }
    };
    Ok(command)
}

/// Whether clang surely runs no linker, and so compiles one module at a time.
pub(crate) fn stops_before_linking(arguments: &[OsString]) -> bool {
    own(arguments).any(|argument| STOPS_EARLY.iter().any(|flag| argument == OsStr::new(flag)))
}

fn starts(argument: &OsString, prefix: &str) -> bool {
    argument.as_encoded_bytes().starts_with(prefix.as_bytes())
}

/// A word after -Xlinker or its like is not clang's own.
fn own(arguments: &[OsString]) -> impl Iterator<Item = &OsString> {
    let previous = std::iter::once(None).chain(arguments.iter().map(Some));
    arguments.iter().zip(previous).filter(|(_, previous)| !previous.is_some_and(|it| starts(it, "-X"))).map(|it| it.0)
}

/// The last command that clang would run, if that may be a linker which generates code.
fn last_job(clang: &Path, arguments: &[OsString]) -> Result<Vec<String>, Error> {
    let bears_on_linker = |argument| BEARS_ON_LINKER.iter().any(|prefix| starts(argument, prefix));
    if stops_before_linking(arguments) || !own(arguments).any(bears_on_linker) {
        return Ok(Vec::new());
    }
    let mut plan = Command::new(clang);
    let plan = plan.arg("-###").args(arguments).stdin(Stdio::null()).output().map_err(Error::io(clang))?;
    let plan = String::from_utf8_lossy(&plan.stderr);
    Ok(plan.lines().rfind(|line| line.starts_with(" \"")).and_then(shlex::split).unwrap_or_default())
}

/// The ways in which a linker comes to run LLVM.
#[derive(Debug, PartialEq, Eq)]
enum Linker {
    /// lld, and how its option for a plugin begins.
    Lld(&'static str),
    /// GNU ld, gold or mold, through this LLVMgold.so.
    Gold(PathBuf),
}

impl Linker {
    fn of(job: &[String]) -> Option<Self> {
        let program = Path::new(job.first()?);
        let is_lld = |path: &Path| path.file_name().is_some_and(|name| name.to_string_lossy().contains("lld"));
        if job.iter().any(|word| word == "-cc1" || word == "-cc1as") {
            None
        // `ld` may be a link to lld.
        } else if is_lld(program) || program.canonicalize().is_ok_and(|real| is_lld(&real)) {
            let is_for_windows = job.iter().any(|word| word.starts_with("-out:"));
            Some(Self::Lld(if is_for_windows { "-mllvm:-load=" } else { "--load-pass-plugin=" }))
        } else {
            job.iter().find(|word| word.ends_with("LLVMgold.so")).map(|gold| Self::Gold(gold.into()))
        }
    }

    fn load(self, library: &Path, clang: &mut Command) -> Result<(), Error> {
        match self {
            Self::Lld(prefix) => {
                clang.arg("-Xlinker").arg([OsStr::new(prefix), library.as_ref()].join("".as_ref()));
            }
            // LLVMgold has no option for a plugin, so ours is loaded beforehand, with the LLVM that both use.
            Self::Gold(gold) => {
                let code = std::fs::read(&gold).map_err(Error::io(&gold))?;
                if memchr::memmem::find(&code, SHARED_LLVM.as_bytes()).is_none() {
                    let cause =
                        format!("it does not use {SHARED_LLVM}, so overspill cannot reach it; link with -fuse-ld=lld");
                    return Err(Error::Input(format!("{}: {cause}", gold.display())));
                }
                preload(clang, &[library, &gold.with_file_name(SHARED_LLVM)]);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_linkers_that_run_llvm_get_the_plugin() {
        let linker = |job: &str| Linker::of(&shlex::split(job).unwrap());
        assert_eq!(linker("/no/ld.lld -o a a.o"), Some(Linker::Lld("--load-pass-plugin=")));
        assert_eq!(linker("/no/ld -plugin /no/LLVMgold.so a.o"), Some(Linker::Gold("/no/LLVMgold.so".into())));
        assert_eq!(linker("/no/ld -o lld a.o"), None);
        assert_eq!(linker("/no/lld/clang -cc1 a.c"), None);
    }
}
