//! Facts about a function that allocation reads and never changes.

mod bundles;
mod components;
mod dominators;
mod fixed;
mod flow;
mod frequencies;
pub mod interference;
mod lanes;
mod live_out;
mod liveness;
mod loops;
mod points;
mod shared;
#[cfg(test)]
mod test_graphs;

pub use bundles::{Bundle, Bundles};
pub(crate) use components::components;
pub use dominators::Dominators;
pub(crate) use fixed::FixedLiveness;
pub use flow::FlowAnalysis;
pub use frequencies::{Frequencies, FrequencySource};
pub(crate) use lanes::{Lanes, dead_lanes};
pub(crate) use liveness::{Access, Liveness, Use, UseId};
pub use loops::{Loop, Loops};
pub use points::Point;
pub(crate) use points::{Interval, Points};
pub use shared::Analyses;
