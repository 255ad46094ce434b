//! Which of the legal joins are made.

mod coalescer;
mod coalescers;
mod params;

pub use coalescer::{Candidate, Coalescer, Fate, Needs};
pub(in crate::allocator) use coalescers::Aggressive;
pub use params::{ClassParams, ClassRule, CoalescingParams, Representation};

use super::plugin::Registry;

impl Registry for dyn Coalescer {
    const BUILT_IN: &'static [&'static Self] = &[
        &coalescers::NoCoalescer,
        &Aggressive,
        &coalescers::Briggs,
        &coalescers::George,
        &coalescers::Conservative,
        &coalescers::Optimistic,
    ];

    fn registered_name(&self) -> &'static str {
        self.name()
    }
}
