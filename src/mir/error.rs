//! What can go wrong: with a whole file, or with one function of it.

use std::fmt;

use thiserror::Error;

/// A file that cannot be read as MIR at all.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
pub struct MirError {
    /// The file's name.
    pub file: String,
    /// The line at fault, counting from 1, if one is.
    pub line: Option<usize>,
    /// What is wrong.
    pub cause: String,
    /// A few words that name the kind of fault, for a table.
    pub reason: String,
}

impl fmt::Display for MirError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(out, "{}:{line}: {}", self.file, self.cause),
            None => write!(out, "{}: {}", self.file, self.cause),
        }
    }
}

/// A function that cannot be handled. The others in its file are not affected.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[error("{file}:{line}: function {function}: {detail}")]
pub struct Unsupported {
    /// The file's name.
    pub file: String,
    /// The function's name.
    pub function: String,
    /// The line at fault, counting from 1.
    pub line: usize,
    /// A few words that name the kind of fault, for a table.
    pub reason: String,
    /// What is wrong, and what to do about it.
    pub detail: String,
    /// Whether the function is for a mode or an ABI that its file's target does not cover.
    pub other_machine: bool,
}

/// A fault at a byte offset of the text being read.
#[derive(Debug)]
pub(super) struct Fault {
    pub at: usize,
    pub reason: String,
    pub detail: String,
    pub other_machine: bool,
}

/// Boxed, so that results stay small on the reader's hot paths.
pub(super) type Read<T> = Result<T, Box<Fault>>;

/// Fails with `reason` at offset `at`.
#[cold]
pub(super) fn fail<T>(at: usize, reason: &str, detail: impl fmt::Display) -> Read<T> {
    Err(Box::new(Fault { at, reason: reason.to_owned(), detail: detail.to_string(), other_machine: false }))
}

/// Fails because the target does not cover the function's mode or ABI.
#[cold]
pub(super) fn other_machine<T>(reason: &str) -> Read<T> {
    Err(Box::new(Fault { at: 0, reason: reason.to_owned(), detail: reason.to_owned(), other_machine: true }))
}

/// Fails because the text is not MIR.
#[cold]
pub(super) fn malformed<T>(at: usize, detail: impl fmt::Display) -> Read<T> {
    fail(at, "malformed MIR", detail)
}

/// Fails because the function was stopped too early in LLVM's pipeline.
#[cold]
pub(super) fn still_ssa<T>(at: usize, sign: impl fmt::Display) -> Read<T> {
    let cure = "stop llc later, with -stop-before=greedy or -stop-before=register-coalescer";
    fail(at, "still in SSA form", format_args!("the function is still in SSA form ({sign}); {cure}"))
}
