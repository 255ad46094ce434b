//! How the work on a function, a file or a program ended.

use std::fmt;

/// The `status` column. Each case that some code acts on has a name; the rest only tell people the cause.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Status {
    /// Done.
    #[default]
    Ok,
    /// The variant had no part in the code. That is no failure, but there is nothing to measure.
    LlvmAlone,
    /// The checker found the allocation wrong.
    Rejected,
    /// A bug, in overspill or in a policy.
    Panicked,
    /// The system refused, as when the disk is full. It says nothing of the variant, so it is never stored.
    Io,
    /// The function is for a mode or an ABI that its file's target does not cover, which these words name.
    OtherMachine(String),
    /// Any other failure, in a few words.
    Failed(String),
}

impl Status {
    /// A failure with this cause.
    pub fn failed(cause: impl Into<String>) -> Self {
        Self::Failed(cause.into())
    }

    /// The status that a stored cell stands for.
    pub fn from_cell(cell: &str) -> Self {
        let named = [Self::Ok, Self::LlvmAlone, Self::Rejected, Self::Panicked, Self::Io];
        named.into_iter().find(|status| status.as_str() == cell).unwrap_or_else(|| Self::failed(cell))
    }

    /// Its words in a table.
    pub fn as_str(&self) -> &str {
        match self {
            Self::Ok => "ok",
            Self::LlvmAlone => "compiled by LLVM alone",
            Self::Rejected => "checker rejected",
            Self::Panicked => "panic",
            Self::Io => "i/o error",
            Self::OtherMachine(cause) | Self::Failed(cause) => cause,
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.as_str())
    }
}
