//! A research harness for register allocation: a greedy-family allocator with replaceable policies,
//! a checker that proves each allocation right, and paired statistics over real and generated code.
//!
//! Most experiments need only the `overspill` command and a TOML config; see `docs/tutorial.md`. The
//! library is for policies written in Rust, and for programs that want allocations themselves.
//!
//! # One function
//!
//! ```
//! use overspill::allocator::{Allocator, Params};
//! use overspill::analysis::Analyses;
//! use overspill::cost::{self, Weights};
//! use overspill::generate::{Generator, Recipe};
//! use overspill::{check, mir};
//!
//! // `mir::Module::read` takes a file from llc.
//! let text = Generator::new(&Recipe { pressure: 30, ..Recipe::default() })?.file(1, 0..1);
//! let module = mir::Module::parse("crowded.mir", text)?;
//! let function = module.function(0)?.function;
//!
//! let params = Params::preset("default").unwrap();
//! let analyses = Analyses::new(&function, params.frequency.source);
//! let allocation = Allocator::default().allocate(&function, &analyses, &params)?.allocation;
//! check::check(&function, &allocation)?;
//!
//! let (code, edges) = (&allocation.code, &allocation.split_edges);
//! let cost = cost::measure(&function, code, edges, &analyses.flow.frequencies, &Weights::default());
//! assert!(cost.reloads > 0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Where to look
//!
//! | To | Use |
//! |---|---|
//! | Run a whole experiment | [`experiment::Config`], then [`report::publish`] |
//! | Write a policy | [`allocator::EvictionPolicy`], [`allocator::Priority`], [`allocator::Solver`] or [`allocator::Coalescer`], in a [`allocator::Plugin`] |
//! | Allocate, check and score in one step | [`pipeline::Pipeline`] |
//! | Set a parameter by name | [`parameter::Parameters`] |
//! | Read stored results | [`experiment::results::Run`], [`report::Study`] |
//! | Read and write MIR | [`mir::Module`], [`mir::write_function`] |
//! | Learn how low a cost could be | [`bound::lower_bound`] |
//! | Check and score an allocator of your own | [`ir::Allocation`], [`check::check`], [`cost::measure`] |

#![forbid(unsafe_code)]
#![warn(missing_docs)]

// Each module uses only those before it. The blank lines keep rustfmt from sorting them.

pub mod index;

mod union_find;

mod min_cut;

mod files;

pub mod parameter;

pub mod target;

pub mod ir;

pub mod check;

pub mod analysis;

pub mod cost;

pub mod bound;

pub mod mir;

pub mod generate;

pub mod allocator;

pub mod interprocedural;

pub mod pipeline;

mod toolchain;

pub mod plugin;

// Public only for the tests that start LLVM.
#[doc(hidden)]
pub mod llvm;

pub mod experiment;

pub mod report;

mod tune;

// Public only for the binary.
#[doc(hidden)]
pub mod cli;
