//! `overspill compile`: a source file to an object, with overspill as the register allocator.

use std::path::PathBuf;

use super::allocation::{AllocatorArgs, CompilerArgs, show_notices};
use super::{Exit, Failure};
use crate::llvm::{self, Source};

/// Compile C, C++ or LLVM IR to an object, with overspill as the register allocator.
#[derive(clap::Args)]
pub(super) struct Args {
    /// A C, C++, .ll or .bc file.
    #[arg(value_name = "SRC")]
    source: PathBuf,
    /// The object to write.
    #[arg(short, long = "out", alias = "output", value_name = "OUT.o")]
    output: PathBuf,
    #[command(flatten)]
    allocator: AllocatorArgs,
    #[command(flatten)]
    compiler: CompilerArgs,
}

pub(super) fn run(args: Args) -> Result<Exit, Failure> {
    let params = args.allocator.params()?;
    super::output::spare_inputs([&args.source], &args.output)?;
    let source = args.compiler.applied_to(Source { file: args.source, ..Source::default() });
    show_notices(&llvm::compile(&source, &params, args.compiler.stop(), &args.output)?);
    Ok(Exit::Fine)
}
