//! Facts about a function that allocation reads and never changes.

mod dominators;
mod flow;
mod frequencies;
mod loops;
#[cfg(test)]
mod test_graphs;

pub use dominators::Dominators;
pub use flow::FlowAnalysis;
pub use frequencies::{Frequencies, FrequencySource};
pub use loops::{Loop, Loops};
