//! One run of LLVM's code generator, in clang or in llc, from IR or MIR to MIR or an object.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, Mutex, PoisonError};

use super::cache::{Cache, Key, scratch};
use super::object::Sizes;
use super::settings::Settings;
use super::tools::{Output, llvm_tool, run_on};
use super::{Advice, Error, files};
use crate::mir;
use crate::target::{LlcFacts, Target};

pub(super) const COALESCER_PASS: &str = "register-coalescer";

const OBJECT: &str = "code.o";
const LOG: &str = "log";

/// How llc is driven for `target`.
pub(super) fn facts(target: &Target) -> Result<&'static LlcFacts, Error> {
    LlcFacts::of(target.name()).ok_or_else(|| Error::Input(format!("llc cannot compile for {}", target.name())))
}

/// The program that holds the code generator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Host {
    /// `clang -cc1`, with its optimiser off.
    Clang,
    Llc,
}

/// A command line for the code generator. It reads its input from standard input.
#[derive(Clone)]
pub(super) struct Backend {
    host: Host,
    program: PathBuf,
    pub arguments: Vec<String>,
    /// More arguments for writing an object.
    for_objects: Vec<String>,
    advice: Option<Advice>,
}

/// An object in a cache.
pub(super) struct Emitted(pub PathBuf);

impl Backend {
    /// Reads IR, in the program that would have compiled it without us.
    pub fn new(settings: &Settings) -> Result<Self, Error> {
        if settings.clang.is_empty() {
            return Ok(Self::llc(llvm_tool("llc")?, settings));
        }
        let words = |text: &str| text.split(' ').map(String::from).collect::<Vec<_>>();
        let arguments =
            [words("-cc1 -disable-llvm-passes -fno-caret-diagnostics -x ir"), settings.clang.clone()].concat();
        let for_objects = words("-emit-obj -Rpass-analysis=prologepilog");
        Ok(Self { host: Host::Clang, program: llvm_tool("clang")?, arguments, for_objects, advice: None })
    }

    /// Reads IR, in this llc.
    pub fn llc(program: PathBuf, settings: &Settings) -> Self {
        let for_objects = ["-filetype=obj", "-pass-remarks-analysis=prologepilog"].map(String::from);
        let for_objects = settings.emit.iter().cloned().chain(for_objects).collect();
        Self { host: Host::Llc, program, arguments: settings.llc.clone(), for_objects, advice: None }
    }

    /// Adds options of LLVM's, as llc spells them.
    pub fn with(mut self, flags: impl IntoIterator<Item = impl Into<String>>) -> Self {
        for flag in flags {
            self.arguments.extend((self.host == Host::Clang).then(|| "-mllvm".into()));
            self.arguments.push(flag.into());
        }
        self
    }

    /// Lets our policies steer LLVM's allocator.
    pub fn advised_by(self, advice: Option<Advice>) -> Self {
        Self { advice, ..self }
    }

    /// Makes the program load `library`.
    pub fn loading(mut self, library: &Path) -> Self {
        self.arguments.extend(["-load".into(), library.to_string_lossy().into()]);
        self
    }

    /// Makes llc read MIR, and run `pass` first.
    pub fn starting_at(self, pass: &str) -> Self {
        self.with(["-x=mir", &format!("-start-before={pass}")])
    }

    /// Makes llc read MIR that has been through `pass`.
    pub fn starting_after(self, pass: &str) -> Self {
        self.with(["-x=mir", &format!("-start-after={pass}")])
    }

    fn stopping(self, flag: String) -> Self {
        let mut backend = self.with([flag]);
        backend.arguments.extend((backend.host == Host::Clang).then(|| "-S".into()));
        backend
    }

    /// Stops before `pass`, and returns MIR that llc can read again.
    pub fn stop_before(self, pass: &str, input: &[u8]) -> Result<String, Error> {
        let backend = self.stopping(format!("-stop-before={pass}"));
        let text = run_on(&mut backend.command(Path::new("-"), scratch()?.path()), &[input])?.text();
        Ok(without_call_sites(&mir::repair(&text)))
    }

    /// Stops after `pass`, and returns the file in `cache` that holds the MIR.
    pub fn stop_after(self, pass: &str, cache: &Cache, input: &[impl AsRef<[u8]>]) -> Result<PathBuf, Error> {
        let (backend, name) = (self.stopping(format!("-stop-after={pass}")), "allocated.mir");
        let fill = |folder: &Path| backend.run(&mut backend.command(&folder.join(name), folder), input).map(drop);
        Ok(cache.entry(backend.key(input)?, fill)?.join(name))
    }

    /// Runs to the end.
    pub fn emit(self, cache: &Cache, input: &[impl AsRef<[u8]>]) -> Result<Emitted, Error> {
        self.clone().emit_with(cache, input, "", |command, _| self.run(command, input))
    }

    /// The same, where `run` adds to the command and runs it on `input`. It may keep files in the folder that it
    /// is given. `additions` must tell apart everything that it does which changes the result.
    pub fn emit_with(
        mut self,
        cache: &Cache,
        input: &[impl AsRef<[u8]>],
        additions: &str,
        run: impl FnOnce(&mut Command, &Path) -> Result<Output, Error>,
    ) -> Result<Emitted, Error> {
        self.arguments.append(&mut self.for_objects);
        let fill = |folder: &Path| {
            let output = run(&mut self.command(&folder.join(OBJECT), folder), folder)?;
            files::write(&folder.join(LOG), &[output.log])
        };
        cache.entry(self.key(input)?.with(additions), fill).map(Emitted)
    }

    fn run(&self, command: &mut Command, input: &[impl AsRef<[u8]>]) -> Result<Output, Error> {
        let Some(advice) = &self.advice else { return run_on(command, input) };
        let option =
            |command: &mut Command, flag| _ = command.args((self.host == Host::Clang).then_some("-mllvm")).arg(flag);
        advice.serve(command, option, |command| run_on(command, input))
    }

    fn key(&self, input: &[impl AsRef<[u8]>]) -> Result<Key, Error> {
        // A flag may name a file, such as a plugin or a model.
        let named = self.arguments.iter().map(|flag| flag.split_once('=').map_or(&**flag, |(_, value)| value));
        let advice = self.advice.as_ref().map(Advice::fingerprint).unwrap_or_default();
        Key::new("backend")
            .with(advice)
            .with_all(&self.arguments)
            .with_all(input)
            .with_files(named)?
            .with_tool(&self.program)
    }

    fn command(&self, output: &Path, folder: &Path) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).arg("-o").arg(output);
        if self.host == Host::Clang {
            // Any side file that a stored flag asks for lands there too.
            command.arg(format!("-working-directory={}", folder.display()));
        }
        command
    }
}

/// Under `-g`, clang lists the argument registers of each call. llc refuses such a list, and allocation ignores it.
fn without_call_sites(mut mir: &str) -> String {
    let mut kept = String::with_capacity(mir.len());
    while let Some((before, list)) = mir.split_once("\ncallSites:\n") {
        kept.extend([before, "\ncallSites: []\n"]);
        mir = &list[list.split_inclusive('\n').take_while(|line| line.starts_with(' ')).map(str::len).sum::<usize>()..];
    }
    kept + mir
}

/// Whether clang takes all of `flags` after `-mllvm`. Some, such as `-mattr`, exist only in llc.
pub(super) fn clang_takes(flags: &[String]) -> bool {
    static KNOWN: LazyLock<Mutex<HashMap<Vec<String>, bool>>> = LazyLock::new(Mutex::default);
    let ask = || {
        let Ok(clang) = llvm_tool("clang") else { return false };
        let mut clang = Command::new(clang);
        clang.args(["-cc1", "-fsyntax-only"]).args(flags.iter().flat_map(|flag| ["-mllvm", flag]));
        run_on(&mut clang, &[""]).is_ok()
    };
    flags.is_empty() || *KNOWN.lock().unwrap_or_else(PoisonError::into_inner).entry(flags.into()).or_insert_with(ask)
}

impl Emitted {
    pub fn path(&self) -> PathBuf {
        self.0.join(OBJECT)
    }

    /// What the program printed.
    pub fn log(&self) -> Result<String, Error> {
        Ok(String::from_utf8_lossy(&files::read(&self.0.join(LOG))?).into_owned())
    }

    pub fn sizes(&self) -> Result<Sizes, Error> {
        Sizes::read(&self.path(), &self.log()?)
    }
}
