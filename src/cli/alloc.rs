//! `overspill alloc`: one MIR file, allocated and checked.

use std::iter::once;
use std::path::{Path, PathBuf};

use super::allocation::AllocatorArgs;
use super::output::{save, spare_inputs};
use super::{Exit, Failure, print};
use crate::llvm;
use crate::mir::Module;

/// Allocate and check one MIR file, for `llc -start-after=virtregrewriter` (`virtregrewriter,1` on RISC-V).
#[derive(clap::Args)]
pub(super) struct Args {
    /// MIR from `overspill import` or from `llc -stop-before=greedy`.
    #[arg(value_name = "IN.mir")]
    input: PathBuf,
    /// The file to write, or - for standard output. It is left as it was unless every function succeeds.
    #[arg(short, long = "out", alias = "output", value_name = "OUT.mir")]
    output: PathBuf,
    #[command(flatten)]
    allocator: AllocatorArgs,
}

pub(super) fn run(args: Args) -> Result<Exit, Failure> {
    let params = args.allocator.params()?;
    // With this thread among the workers, one core needs no other.
    let _ = rayon::ThreadPoolBuilder::new().use_current_thread().build_global();
    let module = Module::read(&args.input).map_err(llvm::Error::from)?;
    spare_inputs([&args.input], &args.output)?;
    let functions = llvm::allocate_module(&args.input, &module, &params)?;
    let pieces: Vec<_> = once(module.preamble()).chain(functions.iter().map(String::as_str)).collect();
    if args.output == Path::new("-") {
        pieces.iter().try_for_each(print)?;
    } else {
        save(&args.output, &pieces)?;
    }
    Ok(Exit::Fine)
}
