//! What the policies do to whole functions.

mod eviction;
mod formulas;
