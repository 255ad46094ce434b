//! What can go wrong between a source file and a measured program.

use std::io;
use std::path::{Path, PathBuf};

use crate::mir::MirError;
use crate::pipeline::Status;

/// Why a file could not be imported, allocated, built or run.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A program that is needed is not installed.
    #[error("{tool} not found: {cure}")]
    Missing {
        /// The program.
        tool: String,
        /// What to install or set.
        cure: String,
    },
    /// A program ended with an error.
    #[error("{tool} failed: {log}")]
    Tool {
        /// The program.
        tool: String,
        /// What it printed.
        log: String,
    },
    /// The system refused.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The input cannot be used as it is.
    #[error("{0}")]
    Input(String),
    /// The MIR cannot be read.
    #[error(transparent)]
    Mir(#[from] MirError),
    /// The allocator gave up.
    #[error("cannot allocate {function}: {cause}")]
    Allocation {
        /// The function's symbol.
        function: String,
        /// What the allocator said.
        cause: String,
    },
    /// The checker found the allocation wrong.
    #[error("the checker rejected the allocation of {function}: {cause}")]
    Rejected {
        /// The function's symbol.
        function: String,
        /// What the checker said.
        cause: String,
    },
}

impl Error {
    /// For `map_err`: names the file that an operation failed on.
    pub(crate) fn io(path: &Path) -> impl FnOnce(io::Error) -> Self {
        |cause| Self::Io { path: path.into(), cause }
    }

    /// A fault in a file that the user gave.
    pub(crate) fn in_file(path: &Path, cause: impl std::fmt::Display) -> Self {
        Self::Input(format!("{}: {cause}", path.display()))
    }

    /// `error`, as the fault of the user's file if a tool rejected that.
    pub(crate) fn blaming(path: &Path, error: Self) -> Self {
        if matches!(error, Self::Tool { .. }) { Self::in_file(path, error) } else { error }
    }

    /// The status of a row that fails with this.
    pub fn status(&self) -> Status {
        match self {
            Self::Missing { tool, .. } => Status::failed(format!("{tool} not found")),
            // A tool has no other way to tell us that the disk is full.
            Self::Tool { log, .. } if log.contains("No space left on device") => Status::Io,
            Self::Tool { tool, .. } => Status::failed(format!("{tool} failed")),
            Self::Io { .. } => Status::Io,
            Self::Input(_) | Self::Mir(_) => Status::failed("bad input"),
            Self::Allocation { .. } => Status::failed("allocation failed"),
            Self::Rejected { .. } => Status::Rejected,
        }
    }
}
