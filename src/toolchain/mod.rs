//! What every user of LLVM's programs needs: finding and running them, a cache of their results, and their errors.

pub mod cache;
mod error;
pub mod files;
pub mod tools;

pub use error::Error;
