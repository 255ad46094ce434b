//! overspill as the register allocator of a stock clang, llc, lld or rustc.
//!
//! ```text
//!          compiler                              this process
//! MachineFunction --shim--> words --socket--> Function -> allocate -> check
//! MachineFunction <--shim-- edits <--socket-- Allocation
//! ```
//!
//! The shim in `shim/` is a small C++ library that the compiler loads. It describes each function and carries out
//! edits; every decision is made here. A function that gets no edits goes on to LLVM's own allocator, untouched.

mod cargo;
mod clang;
mod dictionary;
mod edits;
mod library;
mod protocol;
mod request;
mod server;
mod session;
mod variables;

pub(crate) use cargo::{RUSTC_WRAPPER, Wrapped, cargo, wrapped_rustc};
pub(crate) use clang::{clang, stops_before_linking};
pub use library::Library;
pub use server::{Options, Server, Stop};
pub use session::Report;
