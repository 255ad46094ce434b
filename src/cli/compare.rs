//! `overspill compare`.

use std::path::PathBuf;

use super::{Exit, Failure, notice, print};
use crate::report::{Format, Options, Study};

/// Compare the variants of a stored run, or two runs
#[derive(clap::Args)]
#[command(after_help = "Examples:
  overspill compare RUN --metric bytes --unit file
  overspill compare RUN --rank --variant llvm --top 20
  overspill compare RUN --rank --variant llvm --metric functions.memory_accesses
  overspill compare RUN --rank --bound
  overspill compare RUN --by-corpus --format latex
  overspill compare OLD_RUN NEW_RUN --fail-above 1.01 --format markdown")]
pub(super) struct Args {
    /// The run's folder
    run: PathBuf,
    /// A newer run: each of its variants is compared with the variant of that name in RUN
    new_run: Option<PathBuf>,
    #[command(flatten)]
    options: Options,
    /// How many functions to list for each variant and direction
    #[arg(long, value_name = "N", default_value_t = Options::TOP)]
    top: usize,
    /// Rank functions against the best variant for each, not against the baseline
    #[arg(long, conflicts_with_all = ["new_run", "baseline", "unit", "fail_above"])]
    rank: bool,
    /// With --rank: rank against the lower bound of the cost, which `measure.bound` stores
    #[arg(long, requires = "rank", conflicts_with = "metric")]
    bound: bool,
    /// Print tables with a row for each corpus, a column for each variant and one number in a cell
    #[arg(long, conflicts_with_all = ["rank", "fail_above"])]
    by_corpus: bool,
    /// How to print
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Exit with 1 if a variant's ratio is above this (1.01 allows 1%), or it lacks a result that its baseline has
    #[arg(long, value_name = "RATIO", value_parser = threshold)]
    fail_above: Option<f64>,
}

fn threshold(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|ratio: &f64| ratio.is_finite() && *ratio > 0.0).ok_or("expected a ratio, such as 1.01")
}

pub(super) fn run(args: Args) -> Result<Exit, Failure> {
    let options = Options { top: args.top, ..args.options };
    let study = match &args.new_run {
        Some(new) => Study::between(&args.run, new, &options)?,
        None => Study::open(&args.run, &options)?,
    };
    if args.rank || args.by_corpus {
        print(match (args.by_corpus, args.bound) {
            (true, _) => study.by_corpus(args.format),
            (_, true) => study.rank_against_bound(args.format)?,
            _ => study.rank(args.format),
        })?;
        return Ok(Exit::Fine);
    }
    let compared = study.compare(args.format, args.fail_above);
    print(compared.text)?;
    compared.regressions.iter().for_each(|regression| notice(format_args!("regression: {regression}")));
    Ok(if compared.regressions.is_empty() { Exit::Fine } else { Exit::Failed })
}
