//! The integration tests that need only Rust.

mod allocator;
mod check;
mod coalescing;
mod cost;
mod experiment;
mod interprocedural;
mod mir;
mod reduce;
mod report;
