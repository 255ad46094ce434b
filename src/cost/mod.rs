//! The cost model: the work that allocation adds to a function, weighted by block frequency.
//!
//! It compares the code before and after, so it scores another allocator's output like our own.

mod executed;
mod measure;
mod saves;
mod size;
mod tally;
mod weights;

pub use executed::{Executed, executed};
pub use measure::{Cost, Parts, by_block, measure};
pub use saves::{FrameUse, SavePoint, ShrinkWrapper, frame_uses, save_point};
pub(crate) use size::ShortForm;
pub use size::{SizeModel, code_bytes};
pub use weights::Weights;

/// The version of the cost's definition. Costs from different versions must not be compared.
///
/// Version 1 charged callee-saved registers on every call. Version 2 charges them where llc saves them.
pub const DEFINITION: u32 = 2;
