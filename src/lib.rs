//! A research harness for register allocation.
//!
//! Each module uses only those listed before it.

pub mod index;

mod union_find;

pub mod parameter;

pub mod target;

pub mod ir;

pub mod check;

pub mod analysis;

pub mod cost;

pub mod mir;

pub mod generate;

pub mod allocator;

pub mod interprocedural;

pub mod llvm;

pub mod experiment;

pub mod report;

pub mod tune;

pub mod cli;
