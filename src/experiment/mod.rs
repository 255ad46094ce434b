//! Configs, sweeps, the runner and stored results.

mod assignment;
pub mod measured;
pub mod reduce;
pub mod results;

pub use assignment::Assignment;
