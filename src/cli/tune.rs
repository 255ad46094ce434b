//! `overspill tune`.

use super::output::spare_inputs;
use super::progress::Progress;
use super::run::ExperimentArgs;
use super::{Exit, Failure, print};
use crate::experiment::WeightedSum;
use crate::tune::{Limit, Tuning, VARIANT};

/// Search parameters for the lowest value of a metric, and confirm the gain on held-out files
#[derive(clap::Args)]
#[command(after_help = "\
Example: overspill tune --corpus corpus/x86-64 --param weight.size_offset=1..200 --param eviction.policy

An interrupted search resumes when the same command is repeated.")]
pub(super) struct Args {
    /// A parameter to search: KEY, KEY=LOW..HIGH or KEY=[A,B]; can be repeated
    #[arg(long, short, value_name = "KEY[=VALUES]", required = true)]
    param: Vec<String>,
    /// The variant to start from and compare with [default: the baseline]
    #[arg(long)]
    variant: Option<String>,
    /// What to minimise: a column of functions.csv or programs.csv, or a sum such as 'reloads + 0.5 * spills'
    #[arg(long, default_value = "cost")]
    metric: WeightedSum,
    /// Keep another metric within a ratio of the start's, such as 'bytes<=1.01'; can be repeated
    #[arg(long, value_name = "METRIC<=RATIO")]
    limit: Vec<Limit>,
    /// The most candidates to try
    #[arg(long, value_name = "N", default_value_t = 64, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    trials: u32,
    /// The share of the files that the search never sees
    #[arg(long, value_name = "SHARE", default_value_t = 0.3)]
    held_out: f64,
    /// Seeds the split and the search [default: the config's seed]
    #[arg(long)]
    seed: Option<u64>,
    #[command(flatten)]
    experiment: ExperimentArgs,
}

pub(super) fn run(args: Args) -> Result<Exit, Failure> {
    let (experiment, progress) = (args.experiment.load()?, Progress::default());
    if let Some(folder) = &args.experiment.out {
        spare_inputs(&args.experiment.config, &folder.join(VARIANT))?;
    }
    let tuning = Tuning {
        parameters: args.param,
        variant: args.variant,
        metric: args.metric,
        limits: args.limit,
        trials: args.trials as usize,
        held_out: args.held_out,
        seed: args.seed.unwrap_or(experiment.settings().seed),
    };
    let tuned = tuning.run(&experiment, &args.experiment.options(&progress))?;
    let folder = tuned.folder.display();
    print(format!("{}\nThis variant, the trials, their plot and the held-out run are in {folder}\n", tuned.text))?;
    Ok(if tuned.fails { Exit::Failed } else { Exit::Fine })
}
