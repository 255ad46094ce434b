//! Writes files, and prints in a way that survives a closed pipe, where `println!` would panic.

use std::fmt::Display;
use std::io::{ErrorKind, Write, stderr, stdout};
use std::path::Path;

use super::{Exit, Failure};
use crate::experiment::results::belongs_to_a_run;
use crate::files;
use crate::llvm::corpus_files;

/// Writes `text` to standard output as it is. A reader that has stopped listening is no error.
pub(super) fn print(text: impl AsRef<[u8]>) -> Result<(), Failure> {
    let mut out = stdout().lock();
    match out.write_all(text.as_ref()).and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Failure::new(Exit::Failed, format_args!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Writes a line to standard error.
pub(super) fn notice(line: impl Display) {
    // There is nowhere left to report a failure.
    let _ = writeln!(stderr(), "{line}");
}

/// Replaces a file whole, and makes its folder if that is missing.
pub(super) fn save(path: &Path, pieces: &[impl AsRef<[u8]>]) -> Result<(), Failure> {
    let folder = path.parent().map_or(Ok(()), std::fs::create_dir_all);
    folder
        .and_then(|()| files::replace(path, pieces))
        .map_err(|error| Failure::new(Exit::Failed, format_args!("cannot write {}: {error}", path.display())))
}

/// Refuses an `output` that is, under whatever name, part of a stored run, one of `inputs`, or a file that
/// a corpus keeps beside one of them.
pub(super) fn spare_inputs(inputs: impl IntoIterator<Item = impl AsRef<Path>>, output: &Path) -> Result<(), Failure> {
    let mut inputs = inputs.into_iter().flat_map(|input| corpus_files(input.as_ref()));
    let what = match output.is_file() {
        true if inputs.any(|input| files::is_same(&input, output)) => "the input",
        true if belongs_to_a_run(output) => "the results of a run",
        _ => return Ok(()),
    };
    Err(Failure::input(format_args!("{} would overwrite {what}; choose another --out", output.display())))
}
