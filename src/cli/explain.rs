//! `overspill explain`.

use std::path::{Path, PathBuf};

use super::allocation::contender;
use super::output::{save, spare_inputs};
use super::{Exit, Failure, notice, print};
use crate::experiment::Assignment;
use crate::experiment::explain::{Explanation, Wanted};
use crate::experiment::results::{CorpusRecord, Run};
use crate::report::explain::{self, ExplainView};

/// Show how one function was allocated, under one variant or two side by side
#[derive(clap::Args)]
#[command(after_help = "Examples:
  overspill explain RUN --function luaV_execute --variant biased --against control
  overspill explain lvm.mir --function luaV_execute --preset greedy --against llvm
  overspill explain lvm.mir --function luaV_execute --set eviction.bias=4 --against default --format text")]
pub(super) struct Args {
    /// A run's folder, or a MIR file
    #[arg(value_name = "RUN|FILE.mir")]
    input: PathBuf,
    /// The function's name, mangled or not
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    function: Option<String>,
    /// Its `file` in the run, if other functions have its name
    #[arg(long, allow_hyphen_values = true)]
    file: Option<String>,
    /// Its `corpus` in the run, if other corpora have its file
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    corpus: Option<String>,
    /// A variant of the run; for a file, a preset, `llvm`, or `llvm-basic` and the like [default: the baseline; `default`]
    #[arg(long, visible_alias = "preset", value_name = "NAME", allow_hyphen_values = true)]
    variant: Option<String>,
    /// A second one, to show beside it
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    against: Option<String>,
    /// For a file: change a parameter of the first side
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<Assignment>,
    /// For a file: change a parameter of the second side
    #[arg(long, value_name = "KEY=VALUE", requires = "against")]
    against_set: Vec<Assignment>,
    /// List only the decisions that involve this value, such as %12
    #[arg(long)]
    value: Option<String>,
    /// What to write
    #[arg(long, value_enum, default_value_t = ExplainFormat::Html)]
    format: ExplainFormat,
    /// The file to write [default: explain-FUNCTION.html for a page, otherwise standard output]
    #[arg(long, short, value_name = "PATH")]
    out: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum ExplainFormat {
    /// One page that opens offline
    Html,
    /// The costs and the decisions
    Text,
    /// JSON Lines: an object for each decision
    Jsonl,
}

pub(super) fn run(args: Args) -> Result<Exit, Failure> {
    let (function, file, corpus) = (args.function.as_deref(), args.file.as_deref(), args.corpus.as_deref());
    let wanted = Wanted { function, file, corpus, is_alias: explain::is_demangled_as };
    let explanation = if args.input.is_dir() { of_run(&args, &wanted)? } else { of_file(&args, &wanted)? };
    let view = ExplainView::new(&explanation, args.value.as_deref()).map_err(Failure::input)?;
    let content = match args.format {
        ExplainFormat::Html => view.page(),
        ExplainFormat::Text => view.text(),
        ExplainFormat::Jsonl => view.json_lines(),
    };
    match args.out.or_else(|| (args.format == ExplainFormat::Html).then(|| view.file_name().into())) {
        Some(path) => {
            spare_inputs(inputs(&args.input), &path)?;
            save(&path, &[content])?;
            print(format!("{}\n", path.display()))?;
        }
        None => print(content)?,
    }
    explanation.problems.iter().for_each(|problem| notice(format_args!("warning: {problem}")));
    Ok(match (explanation.rejected, explanation.failed) {
        (true, _) => Exit::Rejected,
        (_, true) => Exit::Failed,
        _ => Exit::Fine,
    })
}

/// The MIR file `input`, or those of the run in that folder.
fn inputs(input: &Path) -> Vec<PathBuf> {
    let Ok(run) = Run::open(input) else { return vec![input.into()] };
    let files = |corpus: &CorpusRecord| -> Vec<_> {
        corpus.files.iter().filter_map(|file| Some(corpus.root.as_ref()?.join(&file.name))).collect()
    };
    run.manifest.corpora.iter().flat_map(files).collect()
}

fn of_run(args: &Args, wanted: &Wanted) -> Result<Explanation, Failure> {
    if !args.set.is_empty() || !args.against_set.is_empty() {
        return Err(Failure::input("a run's variants cannot be changed; give the MIR file itself to use --set"));
    }
    let run = Run::open(&args.input)?;
    let manifest = &run.manifest;
    let baseline = manifest.variants.iter().find(|it| it.name == manifest.baseline || it.group == manifest.baseline);
    let first = args.variant.as_ref().or(baseline.map(|it| &it.name)).unwrap_or(&manifest.baseline);
    let names: Vec<_> = [first].into_iter().chain(&args.against).map(String::as_str).collect();
    Ok(Explanation::of_run(&run, wanted, &names)?)
}

fn of_file(args: &Args, wanted: &Wanted) -> Result<Explanation, Failure> {
    if wanted.file.or(wanted.corpus).is_some() {
        let input = args.input.display();
        return Err(Failure::input(format_args!("--file and --corpus choose within a run, and {input} is no folder")));
    }
    let mut sides = vec![contender(args.variant.as_deref().unwrap_or("default"), &args.set)?];
    sides.extend(args.against.as_ref().map(|name| contender(name, &args.against_set)).transpose()?);
    Explanation::of_file(&args.input, wanted, sides).map_err(Failure::input)
}
