//! clang's command line with the plugin loaded into the compiler and, for link-time optimisation, the linker.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::{Command, Stdio};

use super::Server;
use crate::llvm::Error;
use crate::llvm::tools::llvm_tool;

/// With any of these, clang does not link.
const STOPS_EARLY: [&str; 6] = ["-c", "-S", "-E", "-M", "-MM", "-fsyntax-only"];

/// Without any of these, clang links with the system's linker, which then takes no bitcode.
const BEARS_ON_LINKER: [&str; 8] = ["@", "--config", "-flto", "-fuse-ld", "--ld-path", "-target", "--target", "-B"];

/// `driver`, which is `clang` or `clang++`, with `arguments` and with `server` as its allocator.
pub(crate) fn clang(server: &Server, driver: &str, arguments: &[OsString]) -> Result<Command, Error> {
    let program = llvm_tool(driver)?;
    let mut command = Command::new(&program);
    // A mode must be the first argument.
    match arguments.first().and_then(|first| first.to_str()) {
        Some("-cc1") => server.load_into_llc(command.arg("-cc1")).args(&arguments[1..]),
        Some("-cc1as") => command.args(arguments),
        _ => {
            server.load_into_clang(&mut command);
            if let Some(prefix) = linker_option(&program, arguments)? {
                let mut option = OsString::from(prefix);
                option.push(server.library());
                command.arg("-Xlinker").arg(option);
            }
            command.args(arguments)
        }
    };
    Ok(command)
}

/// How the linker is told to load a plugin, if this command runs one that can generate code.
fn linker_option(clang: &Path, arguments: &[OsString]) -> Result<Option<&'static str>, Error> {
    let starts = |argument: &OsString, prefix: &str| argument.as_encoded_bytes().starts_with(prefix.as_bytes());
    // A word after -Xlinker or its like is not clang's own.
    let own = || {
        let previous = std::iter::once(None).chain(arguments.iter().map(Some));
        arguments
            .iter()
            .zip(previous)
            .filter(|(_, previous)| !previous.is_some_and(|it| starts(it, "-X")))
            .map(|it| it.0)
    };
    if own().any(|argument| STOPS_EARLY.iter().any(|flag| argument == OsStr::new(flag)))
        || !own().any(|argument| BEARS_ON_LINKER.iter().any(|prefix| starts(argument, prefix)))
    {
        return Ok(None);
    }
    let mut plan = Command::new(clang);
    let plan = plan.arg("-###").args(arguments).stdin(Stdio::null()).output().map_err(Error::io(clang))?;
    let plan = String::from_utf8_lossy(&plan.stderr);
    let last_job = plan.lines().rfind(|line| line.starts_with(" \"")).and_then(shlex::split);
    Ok(last_job.and_then(|job| option_for(&job)))
}

fn option_for(job: &[String]) -> Option<&'static str> {
    let linker = Path::new(job.first()?);
    // `ld` may be a link to lld.
    let is_lld = |path: &Path| path.file_name().is_some_and(|name| name.to_string_lossy().contains("lld"));
    if job.iter().any(|word| word == "-cc1" || word == "-cc1as") {
        None
    } else if job.iter().any(|word| word.starts_with("-out:")) {
        Some("-mllvm:-load=")
    } else if is_lld(linker) || linker.canonicalize().is_ok_and(|real| is_lld(&real)) {
        Some("--load-pass-plugin=")
    } else {
        job.iter().any(|word| word.ends_with("LLVMgold.so")).then_some("-plugin-opt=load-pass-plugin=")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_linkers_that_run_llvm_get_the_plugin() {
        let option = |job: &str| option_for(&shlex::split(job).unwrap());
        assert_eq!(option("/no/ld.lld -o a a.o"), Some("--load-pass-plugin="));
        assert_eq!(option("/no/ld -plugin /no/LLVMgold.so a.o"), Some("-plugin-opt=load-pass-plugin="));
        assert_eq!(option("/no/ld -o lld a.o"), None);
        assert_eq!(option("/no/lld/clang -cc1 a.c"), None);
    }
}
