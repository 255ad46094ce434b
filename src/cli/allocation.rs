//! What the commands that allocate or start LLVM share: their options, notices and exit statuses.

use clap::builder::PossibleValuesParser;

use super::{Exit, Failure, notice};
use crate::allocator::Params;
use crate::experiment::{Assignment, Contender};
use crate::llvm::{Error, Imported, LlvmAllocator, LlvmVariant, Source, Stop};

/// How many functions a notice names.
const NAMED_FUNCTIONS: usize = 8;

#[derive(clap::Args)]
pub(super) struct AllocatorArgs {
    /// The allocator's starting parameters.
    #[arg(long, default_value = "default", value_parser = PossibleValuesParser::new(Params::PRESETS))]
    preset: String,
    /// Change one parameter; `overspill list` shows them all.
    #[arg(long = "set", value_name = "KEY=VALUE")]
    assignments: Vec<Assignment>,
}

impl AllocatorArgs {
    pub(super) fn params(&self) -> Result<Params, Failure> {
        params(&self.preset, &self.assignments)
    }
}

/// A preset, changed by `assignments`.
pub(super) fn params(preset: &str, assignments: &[Assignment]) -> Result<Params, Failure> {
    let mut params = Params::preset(preset).ok_or_else(|| Failure::input("unknown preset"))?;
    assignments.iter().try_for_each(|assignment| assignment.apply(&mut params)).map_err(Failure::input)?;
    params.validate().map_err(Failure::input)?;
    Ok(params)
}

/// The preset or LLVM allocator called `name`, and what to call it once changed.
pub(super) fn contender(name: &str, assignments: &[Assignment]) -> Result<(String, Contender), Failure> {
    let llvm_name = |allocator: &LlvmAllocator| format!("llvm-{}", allocator.name());
    let is_meant = |it: &&LlvmAllocator| llvm_name(it) == name || name == "llvm" && **it == LlvmAllocator::Greedy;
    if let Some(&allocator) = LlvmAllocator::ALL.iter().find(is_meant) {
        if !assignments.is_empty() {
            return Err(Failure::input(format_args!("`{name}` has no parameters to set")));
        }
        return Ok((name.into(), Contender::Llvm(LlvmVariant { allocator, ..LlvmVariant::default() })));
    }
    let params = params(name, assignments).map_err(|failure| {
        let llvm: Vec<_> = LlvmAllocator::ALL.iter().map(llvm_name).collect();
        let known = format!("{}, {}", Params::PRESETS.join(", "), llvm.join(", "));
        if Params::PRESETS.contains(&name) {
            failure
        } else {
            Failure::input(format_args!("`{name}` is not one of {known}"))
        }
    })?;
    let changes: Vec<_> = assignments.iter().map(Assignment::to_string).collect();
    let name = if changes.is_empty() { name.into() } else { format!("{name}[{}]", changes.join(",")) };
    Ok((name, Contender::Ours(Box::new(params))))
}

#[derive(clap::Args)]
pub(super) struct CompilerArgs {
    /// Stop llc before its coalescer, for work on coalescing.
    #[arg(long)]
    before_coalescer: bool,
    /// An extra flag for every run of llc.
    #[arg(long = "llc-flag", value_name = "FLAG", allow_hyphen_values = true)]
    llc_flags: Vec<String>,
    /// Flags for clang, which starts from -O2.
    #[arg(last = true, value_name = "CLANG_FLAGS")]
    clang_flags: Vec<String>,
}

impl CompilerArgs {
    pub(super) fn stop(&self) -> Stop {
        if self.before_coalescer { Stop::BeforeCoalescer } else { Stop::BeforeAllocator }
    }

    /// `source`, with these flags after its own.
    pub(super) fn applied_to(&self, mut source: Source) -> Source {
        source.clang_flags.extend_from_slice(&self.clang_flags);
        source.llc_flags.extend_from_slice(&self.llc_flags);
        source
    }
}

/// Prints clang's warnings, and the functions that are not ours.
pub(super) fn show_notices(Imported { path, functions, left, warnings }: &Imported) {
    if !warnings.is_empty() {
        notice(warnings.trim_end());
    }
    if !left.is_empty() {
        notice(format_args!("{}: {} of {functions} functions are compiled by LLVM alone:", path.display(), left.len()));
    }
    left.iter().take(NAMED_FUNCTIONS).for_each(|left| notice(format_args!("  {}: {}", left.function, left.cause)));
    if left.len() > NAMED_FUNCTIONS {
        notice(format_args!("  and {} more", left.len() - NAMED_FUNCTIONS));
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let exit = match error {
            Error::Missing { .. } | Error::Input(_) | Error::Mir(_) => Exit::BadInput,
            Error::Tool { .. } | Error::Io { .. } | Error::Allocation { .. } => Exit::Failed,
            Error::Rejected { .. } => Exit::Rejected,
        };
        Self::new(exit, error)
    }
}
