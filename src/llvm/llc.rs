//! One run of llc, from IR or MIR to MIR or an object.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::cache::{Cache, Key};
use super::object::{FRAME_REMARKS, Sizes};
use super::settings::Settings;
use super::tools::{Output, llvm_tool, run_on};
use super::{Error, files};
use crate::mir;
use crate::target::{LlcFacts, Target};

pub(super) const COALESCER_PASS: &str = "register-coalescer";

const OBJECT: &str = "code.o";
const LOG: &str = "log";

/// How llc is driven for `target`.
pub(super) fn facts(target: &Target) -> Result<&'static LlcFacts, Error> {
    LlcFacts::of(target.name()).ok_or_else(|| Error::Input(format!("llc cannot compile for {}", target.name())))
}

/// A command line for llc.
#[derive(Clone)]
pub(super) struct Llc<'a> {
    program: PathBuf,
    settings: &'a Settings,
    pub arguments: Vec<String>,
}

/// An object that llc wrote, in a cache.
pub(super) struct Emitted(PathBuf);

impl<'a> Llc<'a> {
    /// The installed llc, reading IR.
    pub fn new(settings: &'a Settings) -> Result<Self, Error> {
        Ok(Self::own(llvm_tool("llc")?, settings))
    }

    /// The user's own build of llc, reading IR.
    pub fn own(program: PathBuf, settings: &'a Settings) -> Self {
        Self { program, settings, arguments: settings.llc.clone() }
    }

    pub fn with(mut self, flags: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.arguments.extend(flags.into_iter().map(Into::into));
        self
    }

    /// For code that is all LLVM's, which now and then runs right but fails LLVM's verifier.
    pub fn unverified(mut self) -> Self {
        self.arguments.retain(|flag| flag != "-verify-machineinstrs");
        self
    }

    /// Reads MIR, and runs `pass` first.
    pub fn starting_at(self, pass: &str) -> Self {
        self.with(["-x=mir", &format!("-start-before={pass}")])
    }

    /// Reads MIR that has been through `pass`.
    pub fn starting_after(self, pass: &str) -> Self {
        self.with(["-x=mir", &format!("-start-after={pass}")])
    }

    /// Stops before `pass`, and returns MIR that llc can read again.
    pub fn stop_before(self, pass: &str, input: &[u8]) -> Result<String, Error> {
        let text = self.with([format!("-stop-before={pass}")]).run(Path::new("-"), &[input])?.text();
        Ok(mir::repair(&text).into_owned())
    }

    /// Stops after `pass`, and returns the file in `cache` that holds the MIR.
    pub fn stop_after(self, pass: &str, cache: &Cache, input: &[&str]) -> Result<PathBuf, Error> {
        let (llc, name) = (self.with([format!("-stop-after={pass}")]), "allocated.mir");
        Ok(cache.entry(llc.key(input)?, |folder| llc.run(&folder.join(name), input).map(drop))?.join(name))
    }

    /// Runs to the end.
    pub fn emit(self, cache: &Cache, input: &[impl AsRef<[u8]>]) -> Result<Emitted, Error> {
        let emit_flags = &self.settings.emit;
        let llc = self.with(emit_flags).with(["-filetype=obj", FRAME_REMARKS]);
        let fill = |folder: &Path| files::write(&folder.join(LOG), &[llc.run(&folder.join(OBJECT), input)?.log]);
        cache.entry(llc.key(input)?, fill).map(Emitted)
    }

    fn key(&self, input: &[impl AsRef<[u8]>]) -> Result<Key, Error> {
        // A flag may name a file, such as a plugin or a model.
        let named = self.arguments.iter().map(|flag| flag.split_once('=').map_or(&**flag, |(_, value)| value));
        Key::new("llc").with_all(&self.arguments).with_all(input).with_files(named)?.with_tool(&self.program)
    }

    fn run(&self, output: &Path, input: &[impl AsRef<[u8]>]) -> Result<Output, Error> {
        run_on(Command::new(&self.program).args(&self.arguments).arg("-o").arg(output), input)
    }
}

impl Emitted {
    pub fn path(&self) -> PathBuf {
        self.0.join(OBJECT)
    }

    pub fn sizes(&self) -> Result<Sizes, Error> {
        Sizes::read(&self.path(), &String::from_utf8_lossy(&files::read(&self.0.join(LOG))?))
    }
}
