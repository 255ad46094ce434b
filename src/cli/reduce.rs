//! `overspill reduce`.

use std::path::PathBuf;

use clap::builder::PossibleValuesParser;

use super::allocation::{AllocatorArgs, params};
use super::output::{save, spare_inputs};
use super::{Exit, Failure, notice};
use crate::allocator::Params;
use crate::experiment::Assignment;
use crate::experiment::reduce::{Baseline, Condition, Symptom, reduce};
use crate::llvm::{Cache, LlvmVariant};
use crate::mir::{Module, Parsed};
use crate::parameter::hint;

const LLVM: &str = "llvm";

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
    #[command(flatten)]
    allocator: AllocatorArgs,
    /// For costs-more: the preset that does better, or LLVM's own greedy allocator.
    #[arg(long, default_value = "greedy", value_parser = PossibleValuesParser::new([Params::PRESETS, &[LLVM]].concat()))]
    baseline: String,
    /// For costs-more: change a parameter of the baseline.
    #[arg(long, value_name = "KEY=VALUE")]
    baseline_set: Vec<Assignment>,
    /// For costs-more: the ratio of (cost + 1) that the variant must exceed.
    #[arg(long, default_value_t = 1.1, value_parser = factor)]
    factor: f64,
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

fn factor(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|factor: &f64| factor.is_finite() && *factor >= 1.0).ok_or("expected a number, at least 1")
}

pub(super) fn run(args: Args) -> Result<Exit, Failure> {
    let variant = args.allocator.params()?;
    let condition = match args.condition {
        Kind::CheckerFails => Condition::CheckerFails(variant),
        Kind::AllocationFails => Condition::AllocationFails(variant),
        Kind::CostsMore => Condition::CostsMore { baseline: baseline(&args, &variant)?, variant, factor: args.factor },
    };
    let module = Module::read(&args.input).map_err(|error| Failure::diagnostic(Exit::BadInput, error))?;
    spare_inputs([&args.input], &args.output)?;
    let (index, parsed, mut symptom) = find(&module, args.function.as_deref(), &condition)?;
    let (name, before) = (module.name(index), size(&parsed));
    notice(format_args!("{name}: {before}; {}", symptom.description));
    let mut after = before;
    let holds = |file: &Module, candidate: &Parsed| {
        let same = condition.observe(file, &candidate.function).filter(|seen| seen.kind == symptom.kind);
        same.map(|seen| (symptom, after) = (seen, size(candidate))).is_some()
    };
    let reduction = reduce(&module, index, &parsed, holds)
        .ok_or_else(|| Failure::new(Exit::Failed, format!("the condition is lost when {name} is written alone")))?;
    let text = format!("# Reduced while {}.\n{}", symptom.description, reduction.text);
    save(&args.output, &[text])?;
    notice(format_args!(
        "{}: {after}, after {} trials; {}",
        args.output.display(),
        reduction.trials,
        symptom.description
    ));
    Ok(Exit::Fine)
}

fn baseline(args: &Args, variant: &Params) -> Result<Baseline, Failure> {
    if args.baseline != LLVM {
        return Ok(Baseline::Ours(Box::new(params(&args.baseline, &args.baseline_set)?)));
    }
    if !args.baseline_set.is_empty() || variant.registers.limit != 0 {
        return Err(Failure::input("--baseline llvm goes with neither --baseline-set nor registers.limit"));
    }
    let llvm = LlvmVariant::default();
    llvm.probe()?;
    Ok(Baseline::Llvm(llvm, Cache::temporary()?))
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
            Err(error) if name.is_some() => return Err(Failure::diagnostic(Exit::BadInput, error)),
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
