//! `overspill reduce`.

use std::path::PathBuf;

use super::allocation::contender;
use super::output::{save, spare_inputs};
use super::{Exit, Failure, notice};
use crate::analysis::FrequencySource;
use crate::experiment::reduce::{Condition, Gap, Margin, Symptom, annotate, reduce, reduce_in_batches};
use crate::experiment::{Assignment, Contender, WeightedSum};
use crate::mir::{Module, Parsed};
use crate::parameter::hint;

/// Shrink a function while a condition holds, and write it as a small MIR test.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  overspill reduce lvm.mir --function luaV_execute --preset llvm --baseline default --gap 10 -o small.mir
  overspill reduce lvm.mir --while checker-fails --preset greedy -o small.mir")]
pub(super) struct Args {
    /// The MIR file that holds the function.
    input: PathBuf,
    /// What must stay true.
    #[arg(long = "while", value_name = "CONDITION", default_value = "costs-more")]
    condition: Kind,
    /// The function to shrink [default: the first of which the condition holds].
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// The allocator under study: a preset or, for costs-more, `llvm`, `llvm-basic` and the like.
    #[arg(long, default_value = "default")]
    preset: String,
    /// Change one of its parameters; `overspill list` shows them all.
    #[arg(long = "set", value_name = "KEY=VALUE")]
    assignments: Vec<Assignment>,
    /// For costs-more: the preset or LLVM allocator that does better [default: greedy; against LLVM, default].
    #[arg(long)]
    baseline: Option<String>,
    /// For costs-more: change a parameter of the baseline.
    #[arg(long, value_name = "KEY=VALUE")]
    baseline_set: Vec<Assignment>,
    /// For costs-more: a column of functions.csv, or a weighted sum [default: the cost, lost mainly in the same part].
    #[arg(long)]
    metric: Option<WeightedSum>,
    /// For costs-more: the ratio of (metric + 1) that the variant must exceed.
    #[arg(long, default_value_t = 1.1, value_parser = at_least::<1>)]
    factor: f64,
    /// For costs-more: the least difference in the metric that must remain.
    #[arg(long, value_name = "N", default_value_t = 0.0, value_parser = at_least::<0>)]
    gap: f64,
    /// Where to write the result.
    #[arg(short, long = "out", alias = "output", value_name = "OUT.mir")]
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

fn at_least<const LEAST: u8>(text: &str) -> Result<f64, String> {
    let number = text.parse().ok().filter(|number: &f64| number.is_finite() && *number >= LEAST.into());
    number.ok_or_else(|| format!("expected a number, at least {LEAST}"))
}

pub(super) fn run(args: Args) -> Result<Exit, Failure> {
    let condition = condition(&args)?;
    let module = Module::read(&args.input).map_err(Failure::input)?;
    spare_inputs([&args.input], &args.output)?;
    let (index, parsed, mut symptom) = find(&module, args.function.as_deref(), &condition)?;
    let (name, before) = (module.name(index), size(&parsed));
    notice(format_args!("{name}: {before}; {}", symptom.description));
    let mut after = before;
    let holds = |file: &Module, candidate: &Parsed| {
        let same = condition.observe(file, &candidate.function).filter(|seen| seen.kind == symptom.kind);
        same.map(|seen| (symptom, after) = (seen, size(candidate))).is_some()
    };
    let llvm = if let Condition::CostsMore(gap) = &condition { gap.llvm() } else { None };
    let search = if llvm.is_some() { reduce_in_batches } else { reduce };
    let reduction = search(&module, index, &parsed, holds)
        .ok_or_else(|| Failure::new(Exit::Failed, format!("the condition is lost when {name} is written alone")))?;
    let text = annotate(module.file_name(), &reduction.text, &symptom.description, llvm)?;
    save(&args.output, &[text])?;
    notice(format_args!(
        "{}: {after}, after {} trials; {}",
        args.output.display(),
        reduction.trials,
        symptom.description
    ));
    Ok(Exit::Fine)
}

fn condition(args: &Args) -> Result<Condition, Failure> {
    let variant = side(&args.preset, &args.assignments)?;
    match (args.condition, variant) {
        (Kind::CostsMore, loser) => Ok(Condition::CostsMore(Box::new(gap(args, loser)?))),
        (_, Contender::Llvm(_)) => Err(Failure::input("LLVM can be studied only with --while costs-more")),
        (Kind::CheckerFails, Contender::Ours(params)) => Ok(Condition::CheckerFails(*params)),
        (Kind::AllocationFails, Contender::Ours(params)) => Ok(Condition::AllocationFails(*params)),
    }
}

fn side(name: &str, assignments: &[Assignment]) -> Result<Contender, Failure> {
    match contender(name, assignments)?.1 {
        Contender::Ours(params) if params.frequency.source == FrequencySource::Measured => {
            Err(Failure::input("block counts do not fit a function once it shrinks; choose another frequency.source"))
        }
        Contender::Ours(params) if params.calls.needs_callees() => {
            Err(Failure::input("`calls.*` acts through a function's callees, which a reduced file does not have"))
        }
        side => Ok(side),
    }
}

fn gap(args: &Args, loser: Contender) -> Result<Gap, Failure> {
    let is_llvm = |side: &Contender| matches!(side, Contender::Llvm(_));
    let usual = if is_llvm(&loser) { "default" } else { "greedy" };
    let winner = side(args.baseline.as_deref().unwrap_or(usual), &args.baseline_set)?;
    let is_limited = |side: &Contender| matches!(side, Contender::Ours(params) if params.registers.limit > 0);
    if [&loser, &winner].into_iter().any(is_llvm) && [&loser, &winner].into_iter().any(is_limited) {
        return Err(Failure::input("registers.limit would not hold for LLVM, so the comparison would be unfair"));
    }
    let margin = Margin { metric: args.metric.clone(), factor: args.factor, difference: args.gap };
    Gap::new(loser, winner, margin).map_err(Failure::input)
}

/// The named function, or else the first one, of which `condition` holds.
fn find(module: &Module, name: Option<&str>, condition: &Condition) -> Result<(usize, Parsed, Symptom), Failure> {
    let (file, mut found) = (module.file_name(), false);
    for index in (0..module.len()).filter(|&index| name.is_none_or(|name| module.name(index) == name)) {
        found = true;
        match module.function(index) {
            Ok(parsed) => {
                if let Some(symptom) = condition.observe(module, &parsed.function) {
                    return Ok((index, parsed, symptom));
                }
            }
            Err(error) if name.is_some() => return Err(Failure::input(error)),
            Err(error) => notice(format_args!("left out: {error}")),
        }
    }
    Err(Failure::input(match name {
        Some(name) if found => format!("the condition does not hold of {name}"),
        Some(name) => {
            let hint = hint(name, (0..module.len()).map(|index| module.name(index)));
            format!("{file} has no function {name}{hint}")
        }
        None => format!("the condition holds of no function in {file}"),
    }))
}

fn size(parsed: &Parsed) -> String {
    let code = &parsed.function.code;
    format!("{} instructions in {} blocks", code.insts.len(), code.blocks.len())
}
