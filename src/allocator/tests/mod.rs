//! What the policies do to whole functions.

mod advisors;
mod eviction;
mod formulas;
mod splitting;
