//! LLVM's own allocators, run on the same code as ours.

use std::collections::{BTreeSet, HashMap};
use std::path::{self, PathBuf};

use rayon::prelude::*;

use super::backend::{Backend, COALESCER_PASS, clang_takes};
use super::cache::Key;
use super::settings::{check_flags, check_restart_flags};
use super::tools::{self, llvm_tool};
use super::{Advice, Cache, Error, MirFile};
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
#[derive(Clone, Debug, PartialEq)]
pub struct LlvmVariant {
    /// Which allocator.
    pub allocator: LlvmAllocator,
    /// Extra flags for llc.
    pub flags: Vec<String>,
    /// The user's own llc, as a path or a name on `PATH`.
    pub llc: Option<PathBuf>,
    /// The same limit that our variants are under.
    pub limit: Option<RegisterLimit>,
    /// Our policies, if any steer it.
    pub advice: Option<Advice>,
}

impl Default for LlvmVariant {
    fn default() -> Self {
        Self { allocator: LlvmAllocator::Greedy, flags: Vec::new(), llc: None, limit: None, advice: None }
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
        self.advice.as_ref().map(Advice::library).transpose()?;
        let version = tools::identity(&program)?.version;
        let line = version.lines().find(|line| line.contains("version")).unwrap_or("llc").trim();
        Ok(format!("{line} ({})", &Key::new("build").with_tool(&program)?.text()[..12]))
    }

    /// Allocates `file`, or finds the result in `cache`.
    pub fn allocate(&self, file: &MirFile, cache: &Cache) -> Result<LlvmOutput, Error> {
        // A limit must not change the input, as reserving registers from the start would.
        let is_exact = !file.settings.text.is_empty() && self.limit.is_none();
        let path = match file.original_ir()?.filter(|_| is_exact) {
            Some(ir) => self.compiling(file)?.stop_after(file.facts.rewriter_pass, cache, &[ir])?,
            None => self.allocate_mir(file, cache)?,
        };
        let module = Module::read(path)?;
        let positions = (0..module.len()).map(|index| (module.name(index).into(), index)).collect();
        Ok(LlvmOutput { module, positions })
    }

    /// The arguments with which llc reads `file`, allocates it, and prints the result.
    pub(crate) fn allocating_arguments(&self, file: &MirFile) -> Result<Vec<String>, Error> {
        if self.advice.is_some() {
            return Err(Error::Input("stock llc cannot run a variant that formulas or a program steer".into()));
        }
        Ok(self.resuming(file)?.with([format!("-stop-after={}", file.facts.rewriter_pass)]).arguments)
    }

    fn allocate_mir(&self, file: &MirFile, cache: &Cache) -> Result<PathBuf, Error> {
        let (llc, pass) = (self.resuming(file)?, file.facts.rewriter_pass);
        llc.clone().stop_after(pass, cache, &[&*mir::repair(file.module.text())]).or_else(|whole_file_error| {
            // One function that llc cannot parse need not cost the others their rows.
            let functions = file.unchanged()?;
            if functions.left.is_empty() {
                Err(whole_file_error)
            } else {
                llc.stop_after(pass, cache, &file.text_of(functions))
            }
        })
    }

    /// The command that compiles the IR of `file`: clang's own, unless the variant needs llc.
    pub(super) fn compiling(&self, file: &MirFile) -> Result<Backend, Error> {
        let flags = self.all_flags(file)?;
        let backend = match self.llc.is_none() && (file.settings.clang.is_empty() || clang_takes(&flags)) {
            true => Backend::new(&file.settings)?,
            false => Backend::llc(self.program()?, &file.settings),
        };
        Ok(backend.with(flags).advised_by(self.advice.clone()))
    }

    /// The command that takes the MIR of `file` from where it was stopped.
    pub(super) fn resuming(&self, file: &MirFile) -> Result<Backend, Error> {
        check_restart_flags(&self.flags)?;
        let llc = Backend::llc(self.program()?, &file.settings.clone().for_restart(file.facts)?);
        let llc = match (file.settings.uncoalesced, self.allocator) {
            (true, _) => llc.starting_at(COALESCER_PASS),
            (false, LlvmAllocator::Greedy) => llc.starting_at(file.facts.allocator_pass),
            (false, _) => llc.starting_after("machine-scheduler"),
        };
        Ok(llc.with(self.all_flags(file)?).advised_by(self.advice.clone()))
    }

    fn all_flags(&self, file: &MirFile) -> Result<Vec<String>, Error> {
        check_flags(&self.flags)?;
        // Our coalescers and allocator have no scheduler between them, so LLVM's get none.
        let scheduler = file.settings.uncoalesced.then(|| "-enable-misched=false".into());
        let allocator =
            (self.allocator != LlvmAllocator::Greedy).then(|| format!("-regalloc={}", self.allocator.name()));
        Ok(scheduler.into_iter().chain(allocator).chain(self.limit_flags(file)?).chain(self.flags.clone()).collect())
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
