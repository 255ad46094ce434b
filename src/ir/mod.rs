//! Functions before and after allocation, in flat arrays.

mod allocation;
mod builder;
mod cfg;
mod code;
mod frequency;
mod function;
pub(crate) mod lowering;

pub use allocation::{Allocation, Origin, Slot, SlotShape};
pub use builder::{
    BuildError, BuildErrorKind, Culprit, FunctionBuilder, InstSpec, InstTraits, OperandSpec, SteadyLoad,
};
pub use cfg::{Block, Cfg, Edge, EdgeId, EdgeKind};
pub use code::{CallId, Code, Inst, InstFlags, InstId, Operand, OperandFlags, Place};
pub use frequency::Frequency;
pub use function::{Call, Function, Goal, Value, ValueInfo};
