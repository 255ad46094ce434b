//! The integration tests that need only Rust.

mod cost;
mod mir;
mod report;
