//! Exit statuses, and errors that carry one.

use std::fmt::Display;

use super::notice;
use crate::experiment::results::StoreError;
use crate::experiment::{ConfigError, RunError};

/// How the process ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Exit {
    Fine = 0,
    /// Some rows failed, or I/O did.
    Failed = 1,
    /// Bad usage, config or input.
    BadInput = 2,
    /// The checker rejected an allocation.
    Rejected = 3,
}

impl Exit {
    pub(super) const HELP: &str = "Exit status: 0 fine, 1 some rows failed or I/O failed, \
        2 bad usage, config or input, 3 the checker rejected an allocation.";
}

/// An error that ends the command.
pub(super) struct Failure {
    exit: Exit,
    message: String,
}

impl Failure {
    /// A plain message.
    pub(super) fn new(exit: Exit, message: impl Display) -> Self {
        Self { exit, message: message.to_string() }
    }

    /// Bad usage, config or input.
    pub(super) fn input(message: impl Display) -> Self {
        Self::new(Exit::BadInput, message)
    }

    /// Prints the error.
    pub(super) fn show(self) -> Exit {
        notice(format_args!("error: {}", self.message.trim()));
        self.exit
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        Self::new(if matches!(error, StoreError::Io { .. }) { Exit::Failed } else { Exit::BadInput }, error)
    }
}

impl From<ConfigError> for Failure {
    fn from(error: ConfigError) -> Self {
        Self::input(format_args!("{error}\n{}", error.excerpt().unwrap_or_default()))
    }
}

impl From<RunError> for Failure {
    fn from(error: RunError) -> Self {
        match error {
            RunError::Input(message) => Self::input(message),
            RunError::System(message) => Self::new(Exit::Failed, message),
            RunError::Changed(_) => Self::new(Exit::Failed, error),
            RunError::Rejected(_) => Self::new(Exit::Rejected, error),
            RunError::Store(error) => error.into(),
        }
    }
}
