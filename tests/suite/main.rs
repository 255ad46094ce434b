//! The integration tests that need only Rust.

mod mir;
