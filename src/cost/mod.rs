//! The cost model: the work that allocation adds to a function, weighted by block frequency.
//!
//! It compares the code before and after, so it scores another allocator's output like our own.

mod measure;
mod size;
mod tally;
mod weights;

pub use measure::{Cost, Executed, Parts, by_block, executed, measure};
pub(crate) use size::{ShortForm, TypicalBytes};
pub use size::{SizeModel, code_bytes};
pub use weights::Weights;
