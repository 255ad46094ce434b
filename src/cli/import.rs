//! `overspill import`: source files to a corpus.

use std::path::PathBuf;

use super::allocation::{CompilerArgs, show_notices};
use super::{Exit, Failure, notice, print};
use crate::llvm::{self, Cache, Program, Source, Workload};
use crate::report::counted;

/// Turn C, C++ or LLVM IR into a corpus of MIR.
#[derive(clap::Args)]
pub(super) struct Args {
    /// C, C++, .ll or .bc files, or a compile_commands.json.
    #[arg(value_name = "SRC", required = true)]
    sources: Vec<PathBuf>,
    /// The corpus folder. Files from other sources in it are kept.
    #[arg(short, long = "out", alias = "output", value_name = "DIR")]
    output: PathBuf,
    /// Make the folder a program: what clang needs to link it besides its objects, such as "-lm".
    #[arg(long, value_name = "ARGS", allow_hyphen_values = true)]
    link: Option<String>,
    /// Make the folder a program: the arguments of its workload, which runs in a copy of the folder.
    #[arg(long, value_name = "ARGS", allow_hyphen_values = true)]
    run: Option<String>,
    /// Every file and folder that the workload reads outside its own, which may be none: --inputs="".
    /// Without this, its results are never reused.
    #[arg(long, value_name = "PATHS")]
    inputs: Option<String>,
    /// Run the workload once with counters, and keep how often each block ran.
    #[arg(long)]
    count_blocks: bool,
    /// Leave out the few optimisations after which llc could not finish what `overspill alloc` writes.
    #[arg(long)]
    for_alloc: bool,
    #[command(flatten)]
    compiler: CompilerArgs,
}

pub(super) fn run(args: Args) -> Result<Exit, Failure> {
    let workload = workload(&args)?;
    let (mut files, mut functions, mut exit) = (0, 0, Exit::Fine);
    let import = if args.for_alloc { llvm::import_for_restart } else { llvm::import };
    for result in import(&sources(&args)?, &args.output, args.compiler.stop())? {
        match result {
            Ok(imported) => {
                show_notices(&imported);
                (files, functions) = (files + 1, functions + imported.functions);
            }
            Err(missing @ llvm::Error::Missing { .. }) => return Err(missing.into()),
            Err(error) => exit = Failure::from(error).show(),
        }
    }
    print(format!("{}: {}, {}\n", args.output.display(), counted(files, "file"), counted(functions, "function")))?;
    if let Some(workload) = workload.filter(|_| exit == Exit::Fine) {
        workload.save(&args.output)?;
    }
    if exit == Exit::Fine && args.count_blocks {
        let program = Program::open(&args.output)?;
        let program = program.ok_or_else(|| Failure::input("--count-blocks needs a workload: give --link or --run"))?;
        program.count_blocks(&Cache::shared()?)?;
    }
    Ok(exit)
}

/// The folder's workload with what the options change, if they change anything.
fn workload(args: &Args) -> Result<Option<Workload>, Failure> {
    let (link, run) = (words("--link", &args.link)?, words("--run", &args.run)?);
    let inputs = words("--inputs", &args.inputs)?.map(|paths| paths.into_iter().map(PathBuf::from).collect());
    if link.is_none() && run.is_none() && inputs.is_none() {
        return Ok(None);
    }
    let old = Workload::load(&args.output)?.unwrap_or_default();
    let (link, run) = (link.unwrap_or(old.link), run.unwrap_or(old.run));
    Ok(Some(Workload { link, run, inputs: inputs.or(old.inputs), ..old }))
}

fn words(option: &str, line: &Option<String>) -> Result<Option<Vec<String>>, Failure> {
    let split = |line| shlex::split(line).ok_or_else(|| Failure::input(format_args!("{option} has an unclosed quote")));
    line.as_deref().map(split).transpose()
}

fn sources(args: &Args) -> Result<Vec<Source>, Failure> {
    let mut sources = Vec::new();
    for path in &args.sources {
        if path.extension().is_some_and(|extension| extension == "json") {
            let (supported, others) = llvm::read_database(path)?;
            others.iter().for_each(|other| notice(format_args!("left out {}: not C or C++", other.path().display())));
            sources.extend(supported);
        } else {
            sources.push(Source { file: path.clone(), ..Source::default() });
        }
    }
    // Build systems list a file once for each target that it belongs to.
    let mut seen = std::collections::HashSet::new();
    sources.retain(|source| seen.insert((source.path(), source.clang_flags.clone())));
    if sources.is_empty() {
        return Err(Failure::input("there is no C, C++ or IR file to import"));
    }
    Ok(sources.into_iter().map(|source| args.compiler.applied_to(source)).collect())
}
