//! LLVM's own allocators, run on the same MIR as ours.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::iter::once;
use std::path::{self, PathBuf};

use rayon::prelude::*;

use super::cache::Key;
use super::llc::{COALESCER_PASS, Llc};
use super::settings::check_flags;
use super::tools::{self, llvm_tool};
use super::{Cache, Error, MirFile};
use crate::mir::{self, Allocated, Module};
use crate::parameter::choice;

choice! {
    /// One of LLVM's register allocators.
    pub enum LlvmAllocator {
        /// The production allocator.
        Greedy = "greedy",
        /// Priority by spill weight, with no splitting.
        Basic = "basic",
        /// Partitioned Boolean quadratic programming.
        Pbqp = "pbqp",
        /// The block-local allocator of unoptimised builds.
        Fast = "fast",
    }
}

/// Only the first `keep` registers of a class may be used.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RegisterLimit {
    /// The class; `None` is the target's main integer class.
    pub class: Option<String>,
    /// How many registers remain.
    pub keep: usize,
}

/// A way of running LLVM's allocation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LlvmVariant {
    /// Which allocator.
    pub allocator: LlvmAllocator,
    /// Extra flags for llc.
    pub flags: Vec<String>,
    /// The user's own llc, as a path or a name on `PATH`.
    pub llc: Option<PathBuf>,
    /// The same limit that our variants are under.
    pub limit: Option<RegisterLimit>,
}

impl Default for LlvmVariant {
    fn default() -> Self {
        Self { allocator: LlvmAllocator::Greedy, flags: Vec::new(), llc: None, limit: None }
    }
}

/// What LLVM made of a file.
pub struct LlvmOutput {
    module: Module,
    positions: HashMap<String, usize>,
}

impl LlvmOutput {
    /// The allocated MIR.
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// Where the function called `name` is in [`Self::module`]; `None` if llc could not read it back.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.positions.get(name).copied()
    }

    /// The function called `name`, ready for scoring, or a short reason.
    pub fn function(&self, name: &str) -> Result<Allocated, String> {
        let index = self.position(name).ok_or("llc cannot read it back")?;
        self.module.allocated(index).map_err(|unsupported| unsupported.reason)
    }
}

impl LlvmVariant {
    /// Checks that llc is there and takes the flags. Returns its version and a hash of its build.
    pub fn probe(&self) -> Result<String, Error> {
        check_flags(&self.flags)?;
        let program = self.program()?;
        if !self.flags.is_empty() {
            let mut command = std::process::Command::new(&program);
            tools::run_on(command.args(&self.flags).args(["-filetype=null", "-o", "-"]), &[""])?;
        }
        let version = tools::identity(&program)?.version;
        let line = version.lines().find(|line| line.contains("version")).unwrap_or("llc").trim();
        Ok(format!("{line} ({})", &Key::new("build").with_tool(&program)?.text()[..12]))
    }

    /// Allocates `file`, or finds the result in `cache`.
    pub fn allocate(&self, file: &MirFile, cache: &Cache) -> Result<LlvmOutput, Error> {
        let llc = self.command(file)?;
        let run = |input: &[&str]| llc.clone().stop_after(file.facts.rewriter_pass, cache, input);
        let path = run(&[&mir::repair(file.module.text())]).or_else(|whole_file_error| {
            // One function that llc cannot parse need not cost the others their rows.
            let functions = file.unchanged()?;
            let left: HashSet<_> = functions.left.iter().map(|left| left.function.as_str()).collect();
            if left.is_empty() {
                return Err(whole_file_error);
            }
            let preamble = file.ir_text().without(&left, &[]).0;
            run(&once(&preamble).chain(&functions.resumed).map(String::as_str).collect::<Vec<_>>())
        })?;
        let module = Module::read(path)?;
        let positions = (0..module.len()).map(|index| (module.name(index).into(), index)).collect();
        Ok(LlvmOutput { module, positions })
    }

    /// The arguments with which llc reads `file`, allocates it, and prints the result.
    pub(crate) fn allocating_arguments(&self, file: &MirFile) -> Result<Vec<String>, Error> {
        Ok(self.command(file)?.with([format!("-stop-after={}", file.facts.rewriter_pass)]).arguments)
    }

    /// The command that takes `file` from where it was stopped.
    pub(super) fn command<'a>(&self, file: &'a MirFile) -> Result<Llc<'a>, Error> {
        check_flags(&self.flags)?;
        let llc = Llc::own(self.program()?, &file.settings);
        let llc = match (file.settings.uncoalesced, self.allocator) {
            // Our coalescers and allocator have no scheduler between them, so LLVM's get none.
            (true, _) => llc.starting_at(COALESCER_PASS).with(["-enable-misched=false"]),
            (false, LlvmAllocator::Greedy) => llc.starting_at(file.facts.allocator_pass),
            (false, _) => llc.starting_after("machine-scheduler"),
        };
        let allocator =
            (self.allocator != LlvmAllocator::Greedy).then(|| format!("-regalloc={}", self.allocator.name()));
        Ok(llc.with(allocator).with(self.limit_flags(file)?).with(&self.flags))
    }

    /// The flags that put llc under the register limit for `file`; an error if there are none.
    pub fn limit_flags(&self, file: &MirFile) -> Result<Vec<String>, Error> {
        let Some(RegisterLimit { class, keep }) = &self.limit else { return Ok(Vec::new()) };
        let (module, target) = (&file.module, file.module.target());
        let limited = |index| {
            let machine = module.function(index).ok()?.function.machine.limited(class.as_deref(), *keep).ok()?;
            let kept: BTreeSet<_> = machine.order(target.main_class()).iter().copied().collect();
            Some((kept, machine.llc_limit_flags()))
        };
        let limits: BTreeSet<_> = (0..module.len()).into_par_iter().filter_map(limited).collect();
        // One set of flags serves the whole file, so every function must keep the same registers.
        let agree = limits.iter().all(|(kept, _)| Some(kept) == limits.first().map(|(first, _)| first));
        let flags: Option<Vec<_>> = limits.into_iter().map(|(_, flags)| flags).collect();
        let flags = flags.filter(|_| agree).ok_or_else(|| {
            let cure = "remove registers.limit, or compare with the `greedy` preset instead of LLVM";
            Error::in_file(
                &file.path,
                format_args!("LLVM cannot be limited to {keep} {} registers; {cure}", target.name()),
            )
        })?;
        Ok(flags.into_iter().max_by_key(|flags| flags.concat().len()).unwrap_or_default())
    }

    fn program(&self) -> Result<PathBuf, Error> {
        let Some(own) = &self.llc else { return llvm_tool("llc") };
        let found = if own.is_file() { path::absolute(own).ok() } else { own.to_str().and_then(tools::on_path) };
        found.ok_or_else(|| Error::Missing {
            tool: own.display().to_string(),
            cure: "correct the variant's `llc`".into(),
        })
    }
}
