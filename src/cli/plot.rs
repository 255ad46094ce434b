//! `overspill plot`.

use std::path::PathBuf;

use super::{Exit, Failure, print};
use crate::report::chart::{ImageFormat, Paper};
use crate::report::{CHARTS, Options, Study};

/// Draw the charts of a stored run, as SVG, PNG or PDF
#[derive(clap::Args)]
#[command(after_help = "Options are added to the files' names, so the run's own charts are kept.

Example, for one column of a paper:
  overspill plot RUN --format pdf --size 3.3x2.2in --no-titles --out figures")]
pub(super) struct Args {
    /// The run's folder
    run: PathBuf,
    #[command(flatten)]
    options: Options,
    /// The kinds of file to write
    #[arg(long, value_enum, value_delimiter = ',', default_value = "svg,png,pdf")]
    format: Vec<ImageFormat>,
    #[command(flatten)]
    paper: Paper,
    /// The folder to draw into [default: RUN/charts]
    #[arg(long, short, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub(super) fn run(args: Args) -> Result<Exit, Failure> {
    let folder = args.out.unwrap_or_else(|| args.run.join(CHARTS));
    let paths = Study::open(&args.run, &args.options)?.plot_on(args.paper, &args.format, &folder)?;
    print(paths.iter().map(|path| format!("{}\n", path.display())).collect::<String>())?;
    Ok(Exit::Fine)
}
