//! `overspill merge`.

use std::path::PathBuf;

use super::{Exit, Failure};
use crate::experiment::results::{MergeError, merge};

/// Join the shards of a run, and compare
#[derive(clap::Args)]
pub(super) struct Args {
    /// The folder of every `overspill run --shard`, in any order
    #[arg(value_name = "RUN", required = true, value_hint = clap::ValueHint::DirPath)]
    shards: Vec<PathBuf>,
    /// The folder for the whole run
    #[arg(long, short, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    out: PathBuf,
    /// Overwrite other results in that folder
    #[arg(long)]
    force: bool,
}

pub(super) fn run(args: Args) -> Result<Exit, Failure> {
    let finished = merge(&args.shards, &args.out, args.force).map_err(|error| match error {
        MergeError::Store(error) => error.into(),
        shards => Failure::input(shards),
    })?;
    super::run::conclude(&finished.run)
}
