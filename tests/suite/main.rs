//! The integration tests that need only Rust.

mod check;
mod cost;
mod mir;
mod reduce;
mod report;
