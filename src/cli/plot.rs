//! `overspill plot`.

use std::path::PathBuf;

use super::{Exit, Failure, print};
use crate::report::{CHARTS, Options, Study};

/// Draw the charts of a stored run, as SVG and PNG
#[derive(clap::Args)]
#[command(after_help = "Options are added to the files' names, so the run's own charts are kept.")]
pub(super) struct Args {
    /// The run's folder
    run: PathBuf,
    #[command(flatten)]
    options: Options,
    /// The folder to draw into [default: RUN/charts]
    #[arg(long, short, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub(super) fn run(args: Args) -> Result<Exit, Failure> {
    let folder = args.out.unwrap_or_else(|| args.run.join(CHARTS));
    let paths = Study::open(&args.run, &args.options)?.plot(&folder)?;
    print(paths.iter().map(|path| format!("{}\n", path.display())).collect::<String>())?;
    Ok(Exit::Fine)
}
