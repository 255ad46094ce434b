//! `overspill run`, and the flags and printing that other commands share with it.

use std::path::PathBuf;

use super::progress::Progress;
use super::{Exit, Failure, notice, print};
use crate::experiment::results::{Run, Shard};
use crate::experiment::{Assignment, Config, Experiment, RunOptions};
use crate::report::{self, counted};

/// Allocate corpora under several variants, check every allocation, and compare
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  overspill run                                the built-in quickstart
  overspill run --corpus corpus/x86-64/lua     its variants, on your own MIR
  overspill run my.toml --set registers.limit=8 --out results/tight

An interrupted run resumes when the same command is repeated.")]
pub(super) struct Args {
    #[command(flatten)]
    experiment: ExperimentArgs,
    /// Do only part I of N, counting from 1; `overspill merge` joins the parts
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
}

/// Which experiment, and where it goes.
#[derive(clap::Args)]
pub(super) struct ExperimentArgs {
    /// The experiment's TOML file [default: the built-in quickstart]
    #[arg(value_hint = clap::ValueHint::FilePath)]
    pub(super) config: Option<PathBuf>,
    /// A MIR file, or a folder to search for them, in place of the config's corpora; can be repeated
    #[arg(long, value_name = "PATH")]
    corpus: Vec<PathBuf>,
    /// Override a parameter everywhere; a list such as [1,2] sweeps it; can be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<Assignment>,
    /// The folder for the results [default: a folder of the run's own under results/runs]
    #[arg(long, short, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    pub(super) out: Option<PathBuf>,
    /// Overwrite other results in that folder
    #[arg(long)]
    force: bool,
    /// The number of threads [default: one for each core]
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    jobs: Option<u32>,
}

impl ExperimentArgs {
    pub(super) fn load(&self) -> Result<Experiment, Failure> {
        let config = self.config.as_ref().map_or_else(|| Ok(Config::quickstart()), Config::read)?;
        let config = self.corpus.iter().fold(config, Config::corpus);
        Ok(self.set.iter().cloned().fold(config, Config::set).expand()?)
    }

    pub(super) fn options<'a>(&self, observer: &'a Progress) -> RunOptions<'a> {
        let jobs = self.jobs.unwrap_or(0) as usize;
        // Reports use the global pool. It can be set only once, and the first setting is as good as any.
        let _ = rayon::ThreadPoolBuilder::new().num_threads(jobs.min(RunOptions::MOST_JOBS)).build_global();
        RunOptions { out: self.out.clone(), force: self.force, jobs, shard: None, observer }
    }
}

pub(super) fn run(args: Args) -> Result<Exit, Failure> {
    let (experiment, progress) = (args.experiment.load()?, Progress::default());
    let finished = experiment.run(&RunOptions { shard: args.shard, ..args.experiment.options(&progress) })?;
    conclude(&finished.run)
}

/// Reports on a finished run, and gives its exit status.
pub(super) fn conclude(run: &Run) -> Result<Exit, Failure> {
    let (tally, folder) = (&run.manifest.tally, run.path.display());
    let exit = match (tally.rejected, tally.failed) {
        (0, 0) => Exit::Fine,
        (0, _) => Exit::Failed,
        _ => Exit::Rejected,
    };
    if let Some(shard) = run.manifest.shard {
        print(format!("Shard {shard} has {}, in {folder}\n", counted(tally.rows as usize, "row")))?;
    } else {
        match report::publish(&run.path) {
            Ok(comparison) => {
                print(format!("{}\n\nResults are in {folder}; open report.html there.\n", comparison.trim_end()))?
            }
            Err(error) => {
                let exit = if exit == Exit::Fine { Exit::Failed } else { exit };
                return Err(Failure::new(
                    exit,
                    format_args!("the rows are in {folder}, but there is no report: {error}"),
                ));
            }
        }
    }
    match exit {
        Exit::Rejected => notice(format_args!(
            "error: the checker rejected {}; see the status column",
            counted(tally.rejected as usize, "allocation")
        )),
        Exit::Failed => {
            notice(format_args!("error: {} failed; see the status column", counted(tally.failed as usize, "row")))
        }
        _ => {}
    }
    Ok(exit)
}
