//! Compiles one source file to an object, with overspill as the register allocator.

use std::fs;
use std::path::{self, Path};

use super::backend::Backend;
use super::build::{left_to_llvm, run_with_plugin};
use super::command_line::expanded;
use super::tools::run;
use super::{Cache, Error, Imported, Source, Stop, files};
use crate::allocator::Params;
use crate::pipeline::Status;
use crate::plugin::{Options, Report, Server};

/// Compiles `source` to the object `output`, allocating with `params`.
pub fn compile(source: &Source, params: &Params, stop: Stop, output: &Path) -> Result<Imported, Error> {
    let options = Options { stop, ..Options::new(params.clone()) };
    let compile = if source.is_ir() { compile_ir } else { compile_in_clang };
    let (reports, warnings) = compile(source, options, output).map_err(|error| source.blame(error))?;
    // A machine that is refused as a whole must not pass for a file that is merely left to LLVM.
    if let Some(first) =
        reports.first().filter(|_| reports.iter().all(|it| matches!(it.status, Status::OtherMachine(_))))
    {
        // The object is plain LLVM's, and would pass for ours.
        let _ = output.is_file().then(|| fs::remove_file(output));
        return Err(Error::in_file(&source.path(), format_args!("function {}: {}", first.function, first.status)));
    }
    Ok(Imported { path: output.into(), functions: reports.len(), left: left_to_llvm(reports)?, warnings })
}

fn compile_ir(source: &Source, options: Options, output: &Path) -> Result<(Vec<Report>, String), Error> {
    let (ir, cache, mut reports) = (source.to_ir()?, Cache::temporary()?, Vec::new());
    let emitted = Backend::new(&ir.settings)?.emit_with(&cache, &[&ir.bytes], "", |command, _| {
        let printed;
        (printed, reports) = run_with_plugin(command, options, &ir.bytes)?;
        Ok(printed)
    })?;
    files::write(output, &[files::read(&emitted.path())?])?;
    Ok((reports, ir.warnings))
}

fn compile_in_clang(source: &Source, options: Options, output: &Path) -> Result<(Vec<Report>, String), Error> {
    refuse_what_would_not_be_ours(source)?;
    // Side files are named after the output, so it keeps the user's spelling unless clang runs elsewhere.
    let runs_here = source.directory.as_os_str().is_empty();
    let output = if runs_here { output.into() } else { path::absolute(output).map_err(Error::io(output))? };
    let (server, mut clang) = (Server::start(options)?, source.clang(&source.clang_flags)?);
    let printed = run(server.load_into_clang(&mut clang).args(["-c", "-o"]).arg(output).arg("--").arg(&source.file))?;
    Ok((server.finish(), printed.log))
}

fn refuse_what_would_not_be_ours(source: &Source) -> Result<(), Error> {
    source.clang_settings(None)?;
    let flags = expanded(&source.directory, &source.clang_flags)?;
    let last = flags.iter().rfind(|flag| ["-flto", "-fno-lto"].contains(&flag.split('=').next().unwrap_or_default()));
    match last.filter(|flag| flag.starts_with("-flto")) {
        Some(flag) => Err(Error::Input(format!(
            "with {flag}, registers are allocated by the linker; compile and link with `overspill cc` instead"
        ))),
        None => Ok(()),
    }
}
