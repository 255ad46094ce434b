//! Writes files, and prints in a way that survives a closed pipe, where `println!` would panic.

use std::fmt::Display;
use std::io::{ErrorKind, Write, stderr, stdout};
use std::path::Path;

use super::{Exit, Failure};
use crate::files;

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

/// Writes a file, and makes its folder if that is missing.
pub(super) fn save(path: &Path, text: &str) -> Result<(), Failure> {
    let folder = path.parent().map_or(Ok(()), std::fs::create_dir_all);
    folder
        .and_then(|()| files::replace(path, &[text]))
        .map_err(|error| Failure::new(Exit::Failed, format_args!("cannot write {}: {error}", path.display())))
}

/// Refuses an `output` that is the `input`, under whatever name.
pub(super) fn spare_input(input: &Path, output: &Path) -> Result<(), Failure> {
    if files::is_same(input, output) {
        return Err(Failure::input(format_args!(
            "{} would overwrite the input; choose another --out",
            output.display()
        )));
    }
    Ok(())
}
