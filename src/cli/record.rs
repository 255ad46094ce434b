//! `OVERSPILL_RECORD`, which makes `cc`, `c++` and `cargo` store what they compile as a corpus.

use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

use super::{Exit, Failure, notice};
use crate::ir::Function;
use crate::llvm::{Error, Recording};
use crate::plugin::Options;

/// The recording that the environment asks for, if any.
pub(super) fn start() -> Result<Option<Arc<Recording>>, Failure> {
    let Some(corpus) = env::var_os("OVERSPILL_RECORD").filter(|path| !path.is_empty()) else { return Ok(None) };
    Ok(Recording::start(Path::new(&corpus)).map_err(blame)?.map(Arc::new))
}

/// `options`, with each function shown to `recording`.
pub(super) fn observing(options: Options, recording: Option<&Arc<Recording>>) -> Options {
    let Some(recording) = recording.cloned() else { return options };
    Options { adjust: Some(Arc::new(move |function: &mut Function| recording.observe(function))), ..options }
}

/// Stores what the command `name` compiled. A failed command counts too: cargo will not compile its finished crates again.
pub(super) fn finish(recording: &Recording, name: &str, arguments: &[OsString]) -> Result<(), Failure> {
    let words = arguments.iter().map(|argument| argument.to_string_lossy().into_owned());
    let clang = if name == "cargo" { Vec::new() } else { std::iter::once(name.into()).chain(words).collect() };
    for cause in recording.finish(&clang).map_err(blame)? {
        notice(format_args!("overspill: warning: OVERSPILL_RECORD: left out: {cause}"));
    }
    Ok(())
}

fn blame(cause: Error) -> Failure {
    Failure::new(Exit::Failed, format_args!("OVERSPILL_RECORD: {cause}"))
}
