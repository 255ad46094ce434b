//! Eviction policies in any language, through the features and the pipe protocol of LLVM's MLGO.

mod observation;
mod program;

pub use observation::EvictionRecord;
pub(crate) use observation::{DECLINE, FEATURES, Observation};
pub use program::PolicyCommand;
pub(crate) use program::{Program, open_pipe};
