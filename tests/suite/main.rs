//! The integration tests that need only Rust.

mod allocator;
mod binary;
mod bound;
mod builder;
mod check;
mod coalescing;
mod cost;
mod experiment;
mod interprocedural;
mod mir;
mod page;
mod reduce;
mod report;
mod tutorial;
