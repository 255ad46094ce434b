//! Our policies inside LLVM's own greedy allocator, with no build of LLVM.
//!
//! Formulas reach it through `Advisor.cpp`, which asks this process for each decision. `eviction.command` reaches it
//! through MLGO's interactive mode, which stock LLVM has. We relay that conversation, since LLVM trusts any answer,
//! and a wrong one would give wrong code.

mod formulas;
mod relay;

use std::fs::File;
use std::io::BufReader;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;
use std::time::SystemTime;
use std::{io, thread};

use super::Error;
use super::cache::scratch;
use super::tools::Output;
use crate::allocator::Params;
use crate::allocator::policy::mlgo::open_pipe;
use crate::plugin::Library;

const SOURCE: &str = include_str!("Advisor.cpp");

/// The policies of an `llvm = "greedy"` variant.
#[derive(Clone, Debug, PartialEq)]
pub struct Advice(Box<Params>);

/// Why a conversation with the compiler ended badly.
type Fault = String;

impl Advice {
    /// The parameters that carry over, besides `constants`.
    pub const KEYS: &[&str] =
        &["queue.formula", "eviction.formula", "eviction.guard", "eviction.command", "eviction.timeout"];

    /// The advice in `params`, if there is any. An error gives the key that cannot carry over, and why.
    pub fn of(params: &Params) -> Result<Option<Self>, (&'static str, String)> {
        for (key, formula) in params.formulas() {
            formulas::check(formula).map_err(|cause| (key, cause))?;
        }
        let advice = Self(Box::new(params.clone()));
        Ok((advice.has_formulas() || advice.has_program()).then_some(advice))
    }

    fn has_formulas(&self) -> bool {
        self.0.formulas().next().is_some()
    }

    fn has_program(&self) -> bool {
        self.0.eviction.command.is_set()
    }

    /// The library that the compiler must load, if any. It is built on first use.
    pub(super) fn library(&self) -> Result<Option<Library>, Error> {
        let build = || Library::build("advisor", &[("Advisor.cpp", SOURCE)]);
        self.has_formulas().then(build).transpose()
    }

    /// Text that differs wherever the code may, for a cache. Nothing can vouch for a program's answers, so with one
    /// the text differs from one run of overspill to the next.
    pub(super) fn fingerprint(&self) -> String {
        static THIS_RUN: LazyLock<(u32, SystemTime)> = LazyLock::new(|| (std::process::id(), SystemTime::now()));
        let Params { queue, eviction, constants, .. } = &*self.0;
        let this_run = self.has_program().then(|| *THIS_RUN);
        format!("{queue:?} {eviction:?} {constants:?} {this_run:?} {SOURCE}")
    }

    /// Lets `run` start the compiler of `command`, and answers its questions until it ends.
    /// `option` gives the compiler one of LLVM's options.
    pub(super) fn serve(
        &self,
        command: &mut Command,
        option: impl Fn(&mut Command, String),
        run: impl FnOnce(&mut Command) -> Result<Output, Error>,
    ) -> Result<Output, Error> {
        let (params, folder) = (&*self.0, scratch()?);
        let (for_formulas, for_program) = (folder.path().join("formulas"), folder.path().join("program"));
        let library = self.library()?;
        library.iter().for_each(|library| _ = command.arg("-load").arg(library.path()));
        let flag = |is_set: bool| if is_set { "1" } else { "" };
        command
            .env("OVERSPILL_ADVISOR", &for_formulas)
            .env("OVERSPILL_ADVISOR_FEATURES", formulas::feature_names(params).join(","))
            .env("OVERSPILL_ADVISOR_RANKS", flag(params.queue.formula.get().is_some()))
            .env(
                "OVERSPILL_ADVISOR_EVICTS",
                flag(params.eviction.formula.get().or(params.eviction.guard.get()).is_some()),
            )
            .env("OVERSPILL_ADVISOR_PROGRAM", flag(self.has_program()));
        if self.has_program() {
            option(command, "-regalloc-enable-advisor=release".into());
            option(command, format!("-regalloc-evict-interactive-channel-base={}", for_program.display()));
        }
        let ((formulas_open, to_formulas), (program_open, to_program)) =
            (Channel::new(&for_formulas)?, Channel::new(&for_program)?);
        thread::scope(|scope| {
            let servers = [
                scope.spawn(|| formulas::serve(params, to_formulas)),
                scope.spawn(|| relay::serve(params, to_program)),
            ];
            let output = run(command);
            drop((formulas_open, program_open));
            let fault = servers
                .into_iter()
                .find_map(|server| server.join().unwrap_or_else(|_| Err("it panicked".into())).err());
            fault.map_or(output, |log| Err(Error::Tool { tool: "the policy".into(), log }))
        })
    }
}

/// Our ends of a pair of named pipes, as MLGO names them.
struct Channel {
    questions: BufReader<File>,
    answers: File,
}

impl Channel {
    /// Also returns a handle that keeps the questions from ending, whether or not the compiler has opened them yet.
    fn new(base: &Path) -> Result<(File, Self), Error> {
        let open = || -> io::Result<_> {
            let path = base.with_extension("out");
            let (keeper, answers) = (open_pipe(&path)?, open_pipe(&base.with_extension("in"))?);
            Ok((keeper, Self { questions: BufReader::new(File::open(path)?), answers }))
        };
        open().map_err(Error::io(base))
    }
}
