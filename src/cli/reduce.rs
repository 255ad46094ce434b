//! `overspill reduce`.

use std::path::PathBuf;

use clap::builder::PossibleValuesParser;

use super::{Exit, Failure, notice};
use crate::allocator::Params;
use crate::experiment::Assignment;
use crate::experiment::reduce::{Condition, Symptom, reduce};
use crate::mir::{Module, Parsed};

/// Shrink a function while a condition holds, and write it as a small MIR test.
#[derive(clap::Args)]
pub(super) struct Args {
    /// The MIR file that holds the function.
    input: PathBuf,
    /// What must stay true.
    #[arg(long = "while", value_name = "CONDITION")]
    condition: Kind,
    /// The function to shrink [default: the first of which the condition holds].
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// The preset of the variant under study.
    #[arg(long, default_value = "default", value_parser = PossibleValuesParser::new(Params::PRESETS))]
    preset: String,
    /// Change a parameter of that variant.
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<Assignment>,
    /// For costs-more: the preset of the variant that does better.
    #[arg(long, value_name = "PRESET", default_value = "greedy", value_parser = PossibleValuesParser::new(Params::PRESETS))]
    baseline: String,
    /// For costs-more: change a parameter of the baseline.
    #[arg(long, value_name = "KEY=VALUE")]
    baseline_set: Vec<Assignment>,
    /// For costs-more: the ratio of (cost + 1) that the variant must exceed.
    #[arg(long, default_value_t = 1.1, value_parser = factor)]
    factor: f64,
    /// Where to write the result.
    #[arg(short, long, value_name = "OUT.mir")]
    output: PathBuf,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    /// The checker rejects the allocation, for the same kind of fault.
    CheckerFails,
    /// The allocator fails or panics, for the same reason.
    AllocationFails,
    /// The variant costs more than the baseline, by the factor.
    CostsMore,
}

fn factor(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|factor: &f64| factor.is_finite() && *factor >= 1.0).ok_or("expected a number, at least 1")
}

pub(super) fn run(args: Args) -> Result<Exit, Failure> {
    let variant = params(&args.preset, &args.set)?;
    let baseline = Box::new(params(&args.baseline, &args.baseline_set)?);
    let condition = match args.condition {
        Kind::CheckerFails => Condition::CheckerFails(variant),
        Kind::AllocationFails => Condition::AllocationFails(variant),
        Kind::CostsMore => Condition::CostsMore { variant, baseline, factor: args.factor },
    };
    let module = Module::read(&args.input).map_err(|error| Failure::diagnostic(Exit::BadInput, error))?;
    if args.output.canonicalize().is_ok_and(|output| args.input.canonicalize().is_ok_and(|input| input == output)) {
        return Err(Failure::input("the output would overwrite the input; give -o another path"));
    }
    let (index, parsed, mut symptom) = find(&module, args.function.as_deref(), &condition)?;
    let (name, before) = (module.name(index), size(&parsed));
    notice(format_args!("{name}: {before}; {}", symptom.description));
    let mut after = before;
    let holds = |candidate: &Parsed| {
        let same = condition.observe(&candidate.function).filter(|seen| seen.kind == symptom.kind);
        same.map(|seen| (symptom, after) = (seen, size(candidate))).is_some()
    };
    let reduction = reduce(&module, index, &parsed, holds)
        .ok_or_else(|| Failure::new(Exit::Failed, format!("the condition is lost when {name} is written alone")))?;
    let text = format!("# Reduced while {}.\n{}", symptom.description, reduction.text);
    std::fs::write(&args.output, text).map_err(|error| Failure::write(&args.output, error))?;
    notice(format_args!(
        "{}: {after}, after {} trials; {}",
        args.output.display(),
        reduction.trials,
        symptom.description
    ));
    Ok(Exit::Fine)
}

fn params(preset: &str, changes: &[Assignment]) -> Result<Params, Failure> {
    let mut params = Params::preset(preset).ok_or_else(|| Failure::input(format!("unknown preset {preset}")))?;
    changes.iter().try_for_each(|change| change.apply(&mut params)).map_err(Failure::input)?;
    params.validate().map_err(Failure::input)?;
    Ok(params)
}

/// The named function, or else the first one, of which `condition` holds.
fn find(module: &Module, name: Option<&str>, condition: &Condition) -> Result<(usize, Parsed, Symptom), Failure> {
    let (file, mut found) = (module.file_name(), false);
    for index in (0..module.len()).filter(|&index| name.is_none_or(|name| module.name(index) == name)) {
        found = true;
        match module.function(index) {
            Ok(parsed) => {
                if let Some(symptom) = condition.observe(&parsed.function) {
                    return Ok((index, parsed, symptom));
                }
            }
            Err(error) if name.is_some() => return Err(Failure::diagnostic(Exit::BadInput, error)),
            Err(error) => notice(format_args!("left out: {error}")),
        }
    }
    Err(Failure::input(match name {
        Some(name) if found => format!("the condition does not hold of {name}"),
        Some(name) => {
            let closest = crate::parameter::closest(name, (0..module.len()).map(|index| module.name(index)));
            let hint = closest.map(|other| format!("; did you mean {other}?")).unwrap_or_default();
            format!("{file} has no function {name}{hint}")
        }
        None => format!("the condition holds of no function in {file}"),
    }))
}

fn size(parsed: &Parsed) -> String {
    let code = &parsed.function.code;
    format!("{} instructions in {} blocks", code.insts.len(), code.blocks.len())
}
