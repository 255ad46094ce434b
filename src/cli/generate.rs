//! `overspill generate`.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::output::{save, spare_inputs};
use super::{Exit, Failure, notice, print};
use crate::experiment::{Assignment, RunSettings};
use crate::generate::{Generator, Recipe};

/// The most functions in one file of a folder.
const FUNCTIONS_PER_FILE: u32 = 1000;

/// The most instructions in one file, which is made in memory.
const MOST_INSTRUCTIONS: u64 = 20_000_000;

/// Write seeded functions as MIR
#[derive(clap::Args)]
#[command(after_help = "\
Example: overspill generate --target thumb2 --shape loops --functions 50 --set pressure=20 -o loops.mir

`overspill list generate` shows every parameter and its default.")]
pub(super) struct Args {
    /// A built-in target, or a machine's TOML file
    #[arg(long)]
    target: Option<String>,
    /// The control flow, such as loops or diamonds
    #[arg(long)]
    shape: Option<String>,
    /// How many functions
    #[arg(long, value_name = "N")]
    functions: Option<u32>,
    /// The same seed gives the same bytes
    #[arg(long, default_value_t = RunSettings::default().seed)]
    seed: u64,
    /// Set any other parameter of the generator; can be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<Assignment>,
    /// A file ending in .mir, or else an empty folder to fill with files [default: standard output]
    #[arg(long, short, value_name = "PATH")]
    out: Option<PathBuf>,
}

impl Args {
    fn recipe(&self) -> Result<Recipe, Failure> {
        let flags = [
            ("target", self.target.clone().map(Into::into)),
            ("shape", self.shape.clone().map(Into::into)),
            ("functions", self.functions.map(Into::into)),
        ];
        let mut recipe = Recipe::default();
        for (key, value) in flags.into_iter().filter_map(|(key, value)| Some((key, value?))) {
            let result = Assignment { key: key.into(), value }.apply(&mut recipe);
            result.map_err(|message| Failure::input(message.replacen("--set ", "--", 1)))?;
        }
        for Assignment { key, value } in &self.set {
            let key = key.strip_prefix("generate.").unwrap_or(key).into();
            Assignment { key, value: value.clone() }.apply(&mut recipe).map_err(Failure::input)?;
        }
        // The files name their machine, and must find it from wherever they are.
        if let Some(file) = std::path::absolute(&recipe.target).ok().filter(|path| path.is_file()) {
            recipe.target = file.to_string_lossy().into();
        }
        Ok(recipe)
    }
}

pub(super) fn run(args: Args) -> Result<Exit, Failure> {
    let recipe = args.recipe()?;
    let generator = Generator::new(&recipe).map_err(Failure::input)?;
    let most_in_a_file = (MOST_INSTRUCTIONS / u64::from(recipe.size)) as u32;
    match args.out.as_deref() {
        Some(folder) if folder.is_dir() || folder.extension().is_none_or(|extension| extension != "mir") => {
            fill(folder, &generator, args.seed, recipe.functions, FUNCTIONS_PER_FILE.min(most_in_a_file.div_ceil(20)))?;
        }
        _ if recipe.functions > most_in_a_file => {
            let cause = format!("one file holds at most {most_in_a_file} functions of this size; give -o a folder");
            return Err(Failure::input(cause));
        }
        Some(file) => {
            spare_inputs([&recipe.target], file)?;
            save(file, &[generator.file(args.seed, 0..recipe.functions)])?;
        }
        None => print(generator.file(args.seed, 0..recipe.functions))?,
    }
    if let Some(path) = args.out {
        notice(format_args!("wrote {} functions to {}", recipe.functions, path.display()));
    }
    Ok(Exit::Fine)
}

fn fill(folder: &Path, generator: &Generator, seed: u64, functions: u32, per_file: u32) -> Result<(), Failure> {
    // Files left from a larger corpus would silently join this one.
    if folder.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(Failure::input(format_args!("{} is not empty; choose a new folder", folder.display())));
    }
    let files = functions.div_ceil(per_file);
    let digits = files.to_string().len();
    let path = |file: u32| folder.join(format!("{file:0digits$}.mir"));
    let written = (0..files).into_par_iter().try_for_each(|file| {
        save(&path(file), &[generator.file(seed, file * per_file..functions.min((file + 1) * per_file))])
    });
    // Part of a corpus would pass for a whole one.
    written.inspect_err(|_| (0..files).for_each(|file| drop(std::fs::remove_file(path(file)))))
}
