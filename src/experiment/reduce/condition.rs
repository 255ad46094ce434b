//! The conditions that `overspill reduce` can preserve.

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::allocator::{Allocator, Params};
use crate::analysis::{Analyses, FlowAnalysis};
use crate::check::check;
use crate::cost::{Weights, measure};
use crate::ir::{Allocation, Function};

/// What makes a function interesting.
#[derive(Clone, Debug)]
pub enum Condition {
    /// The checker rejects its allocation.
    CheckerFails(Params),
    /// The allocator gives up on it, or panics.
    AllocationFails(Params),
    /// Both allocations pass the checker, and (cost + 1) under `variant` is over `factor` times that under `baseline`.
    CostsMore {
        /// The parameters that do worse.
        variant: Params,
        /// The parameters that do better. Both are scored with its frequencies and the default weights.
        baseline: Box<Params>,
        /// The least ratio that is still interesting.
        factor: f64,
    },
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
    /// The symptom, if the condition holds of `function`.
    pub fn observe(&self, function: &Function) -> Option<Symptom> {
        match self {
            Self::AllocationFails(params) => allocate(function, params).err(),
            Self::CheckerFails(params) => {
                let error = check(function, &allocate(function, params).ok()?).err()?;
                Some(Symptom { kind: format!("{:?}", error.fault), description: error.to_string() })
            }
            Self::CostsMore { variant, baseline, factor } => {
                let frequencies = FlowAnalysis::new(function, baseline.frequency.source).frequencies;
                let cost = |params| {
                    let done = allocate(function, params).ok().filter(|done| check(function, done).is_ok())?;
                    Some(measure(function, &done.code, &done.split_edges, &frequencies, &Weights::default()).total)
                };
                let (worse, better) = (cost(variant)?, cost(baseline)?);
                let description = format!("the variant costs {worse:.2} and the baseline {better:.2}");
                (worse + 1.0 > factor * (better + 1.0)).then_some(Symptom { kind: "cost".into(), description })
            }
        }
    }
}

fn allocate(function: &Function, params: &Params) -> Result<Allocation, Symptom> {
    let work = || Allocator::default().allocate(function, &Analyses::new(function, params.frequency.source), params);
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(outcome)) => Ok(outcome.allocation),
        Ok(Err(error)) => Err(Symptom { kind: error.reason().into(), description: error.to_string() }),
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
            let description = format!("the allocator panics: {}", text.unwrap_or_default().replace('\n', " "));
            // Indices and lengths in the message change as the function shrinks.
            Err(Symptom { kind: description.replace(|digit: char| digit.is_ascii_digit(), ""), description })
        }
    }
}
