//! Printing that survives a closed pipe, where `println!` would panic.

use std::fmt::Display;
use std::io::{ErrorKind, Write, stderr, stdout};

use super::{Exit, Failure};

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
