//! The conditions that `overspill reduce` can preserve.

use crate::allocator::Params;
use crate::cost::Weights;
use crate::ir::{Code, Function};
use crate::llvm::{Cache, LlvmVariant, MirFile};
use crate::mir::Module;
use crate::pipeline::{self, Pipeline, PipelineError};

/// What makes a function interesting.
pub enum Condition {
    /// The checker rejects its allocation.
    CheckerFails(Params),
    /// The allocator gives up on it, or panics.
    AllocationFails(Params),
    /// Both allocations pass the checker, and (cost + 1) under `variant` is over `factor` times that under `baseline`.
    CostsMore {
        /// The parameters that do worse. Both sides are scored with their frequencies and the default weights.
        variant: Params,
        /// What does better.
        baseline: Baseline,
        /// The least ratio that is still interesting.
        factor: f64,
    },
}

/// What a variant is compared with.
pub enum Baseline {
    /// Our allocator, with other parameters.
    Ours(Box<Params>),
    /// One of LLVM's, and where its results go.
    Llvm(LlvmVariant, Cache),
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
            Self::CostsMore { variant, baseline, factor } => {
                let mut pipeline = Pipeline::scoring_with(function, &Weights::default(), variant.frequency.source);
                let mut ours = |params| {
                    let checked = pipeline.allocate(params).ok()?;
                    Some(pipeline.score(&checked).cost.total)
                };
                // Nothing costs less than 0, so the baseline often need not run.
                let worse = ours(variant).filter(|worse| worse + 1.0 > *factor)?;
                let better = match baseline {
                    Baseline::Ours(params) => ours(params)?,
                    Baseline::Llvm(llvm, cache) => {
                        pipeline.score_code(&by_llvm(llvm, cache, module, function)?, &[]).cost.total
                    }
                };
                let description = format!("the variant costs {worse:.2} and the baseline {better:.2}");
                (worse + 1.0 > factor * (better + 1.0)).then_some(Symptom { kind: "cost".into(), description })
            }
        }
    }
}

fn by_llvm(llvm: &LlvmVariant, cache: &Cache, module: &Module, function: &Function) -> Option<Code> {
    let file = MirFile::new(module.file_name().as_ref(), module.clone()).ok()?;
    let code = llvm.allocate(&file, cache).ok()?.function(&function.name).ok()?.function.code;
    (code.blocks.len() == function.code.blocks.len()).then_some(code)
}
