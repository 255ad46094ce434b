//! The conditions that `overspill reduce` can preserve.

use super::Gap;
use crate::allocator::Params;
use crate::ir::Function;
use crate::mir::Module;
use crate::pipeline::{self, PipelineError};

/// What makes a function interesting.
pub enum Condition {
    /// The checker rejects its allocation.
    CheckerFails(Params),
    /// The allocator gives up on it, or panics.
    AllocationFails(Params),
    /// Two allocators both succeed, and one loses by a margin.
    CostsMore(Box<Gap>),
}

/// How a condition shows in one function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symptom {
    /// What must stay the same, so that a reduction does not drift to another fault.
    pub kind: String,
    /// One line for people.
    pub description: String,
}

impl Condition {
    /// The symptom, if the condition holds of `function`, which is in `module`.
    pub fn observe(&self, module: &Module, function: &Function) -> Option<Symptom> {
        match self {
            Self::AllocationFails(params) => match pipeline::allocate(function, params).err()? {
                PipelineError::GaveUp(error) => {
                    Some(Symptom { kind: error.reason().into(), description: error.to_string() })
                }
                PipelineError::Panicked(panic) => {
                    let description = format!("the allocator {panic}");
                    // Indices and lengths in the message change as the function shrinks.
                    Some(Symptom { kind: description.replace(|digit: char| digit.is_ascii_digit(), ""), description })
                }
                PipelineError::Rejected(_) => None,
            },
            Self::CheckerFails(params) => match pipeline::allocate(function, params).err()? {
                PipelineError::Rejected(error) => {
                    Some(Symptom { kind: format!("{:?}", error.fault), description: error.to_string() })
                }
                _ => None,
            },
            Self::CostsMore(gap) => gap.observe(module, function),
        }
    }
}
