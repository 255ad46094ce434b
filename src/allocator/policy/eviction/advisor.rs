//! The interface of an eviction policy that sees all candidates at once, keeps state and can fail.

use serde::Serialize;

use crate::allocator::policy::view::RangeView;
use crate::target::Reg;

/// Why a range wants an occupied register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    /// No register is free.
    Needed,
    /// One is free, but this one is its fixed hint.
    Hint,
    /// One is free, but this one is cheaper to encode.
    Cheaper,
}

/// A register that the engine's own rules allow the evictor to take.
#[derive(Clone)]
pub struct EvictionCandidate<'a> {
    /// The register.
    pub reg: Reg,
    /// Its place in the evictor's allocation order, which starts with the hints.
    pub position: usize,
    /// Whether the evictor has a hint for it.
    pub is_hint: bool,
    /// The ranges that would lose it. There are none if it is free.
    pub victims: Vec<RangeView<'a>>,
    /// How many of them are protected by their cascade, which only an unspillable evictor may override.
    pub protected: u32,
}

/// One eviction, with every legal choice.
#[derive(Clone)]
pub struct EvictionDecision<'a> {
    /// The function's name.
    pub function: &'a str,
    /// The range that wants a register.
    pub evictor: RangeView<'a>,
    /// Why. Bids for a [hint](Reason::Hint) have one candidate, and are judged a victim at a time.
    pub reason: Reason,
    /// The choices, in allocation order. There is at least one.
    pub candidates: Vec<EvictionCandidate<'a>>,
    /// The ranges that wait in the queue, as a share of the function's values.
    pub progress: f32,
}

impl EvictionDecision<'_> {
    /// Whether the evictor can neither be spilled nor take a free register, so that declining is an error.
    pub fn must_evict(&self) -> bool {
        self.reason == Reason::Needed && !self.evictor.is_spillable()
    }
}

/// Makes the evictions of one attempt at one function. See [`EvictionPolicy::advisor`](super::EvictionPolicy::advisor).
pub trait EvictionAdvisor: Send {
    /// The index of the candidate to take, or `None` to evict nothing. An error or an index out of range fails the
    /// function.
    fn choose(&mut self, decision: &EvictionDecision) -> Result<Option<usize>, String>;
}
