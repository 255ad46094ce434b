//! Tests that start LLVM 22 and run what it builds. Run them with `cargo test --test llvm`.

#[path = "../suite/page.rs"]
mod page;

mod advisors;
mod alloc;
mod builds;
mod cases;
mod cost;
mod drop_in;
mod executed;
mod explain;
mod folds;
mod generate;
mod import;
mod interprocedural;
mod measure;
mod programs;
mod record;
mod reduce;
mod sandbox;
mod targets;
mod traps;
mod tutorial;
mod workloads;
