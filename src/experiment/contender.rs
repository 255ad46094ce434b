//! One side of a comparison of single functions.

use crate::allocator::Params;
use crate::llvm::LlvmVariant;

/// Who allocates.
#[derive(Clone)]
pub enum Contender {
    /// Our allocator.
    Ours(Box<Params>),
    /// One of LLVM's.
    Llvm(LlvmVariant),
}
