//! Turns a source file into LLVM IR and the llc flags that go with it.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::command_line::without_outputs;
use super::ir_text::IrText;
use super::settings::Settings;
use super::tools::{self, llvm_tool, run, run_on};
use super::{Error, files, llc};
use crate::target::{LlcFacts, Target};

const CLANG_EXTENSIONS: [&str; 9] = ["c", "i", "cc", "cp", "cpp", "cxx", "c++", "C", "ii"];

/// Flags by which a user overrides a module's own relocation model.
const RELOCATION_FLAGS: [&str; 8] =
    ["-fpic", "-fPIC", "-fpie", "-fPIE", "-fno-pic", "-fno-PIC", "-fno-pie", "-fno-PIE"];

/// A file of C, C++ or LLVM IR, and how to compile it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Source {
    /// The file, which may be relative to `directory`.
    pub file: PathBuf,
    /// Where clang runs; empty for the current folder.
    pub directory: PathBuf,
    /// Flags for clang.
    pub clang_flags: Vec<String>,
    /// Extra flags for every run of llc.
    pub llc_flags: Vec<String>,
}

/// A module ready for llc.
pub(super) struct Ir {
    /// Bitcode or text.
    pub bytes: Vec<u8>,
    pub facts: &'static LlcFacts,
    pub settings: Settings,
    /// What clang printed.
    pub warnings: String,
}

impl Source {
    /// The file as this process can open it.
    pub fn path(&self) -> PathBuf {
        self.directory.join(&self.file)
    }

    fn has_extension(&self, extensions: &[&str]) -> bool {
        self.file.extension().is_some_and(|own| extensions.iter().any(|extension| own == *extension))
    }

    /// Whether the name of `file` shows it to be C or C++.
    pub(super) fn has_clang_extension(file: &Path) -> bool {
        file.extension().is_some_and(|own| CLANG_EXTENSIONS.iter().any(|extension| own == *extension))
    }

    fn is_ir(&self) -> bool {
        self.has_extension(&["ll", "bc"])
    }

    /// Whether it is C, C++ or IR.
    pub(super) fn is_supported(&self) -> bool {
        let names_language = |flag: &String| flag.starts_with("-x") && !self.has_extension(&["s", "S"]);
        self.is_ir() || Self::has_clang_extension(&self.file) || self.clang_flags.iter().any(names_language)
    }

    /// Runs clang on C and C++. IR is taken as it is.
    pub(super) fn to_ir(&self) -> Result<Ir, Error> {
        let path = self.path();
        path.metadata().map_err(|cause| Error::in_file(&path, cause))?;
        if !self.is_supported() {
            return Err(Error::in_file(&path, "expected a C, C++, .ll or .bc file"));
        }
        let blame = |error| Error::blaming(&path, error);
        let (bytes, warnings) = if self.has_extension(&["ll"]) {
            (files::read_input(&path)?.into_bytes(), String::new())
        } else if self.is_ir() {
            (files::read(&path)?, String::new())
        } else {
            let output =
                run(self.clang()?.args(["-emit-llvm", "-c", "-o", "-", "--"]).arg(&self.file)).map_err(blame)?;
            (output.stdout, output.log)
        };
        let text = if self.has_extension(&["ll"]) {
            String::from_utf8_lossy(&bytes).into_owned()
        } else {
            run_on(&mut Command::new(llvm_tool("llvm-dis")?), &[&bytes]).map_err(blame)?.text()
        };
        let (facts, settings) = self.settings(IrText(&text))?;
        Ok(Ir { bytes, facts, settings, warnings })
    }

    fn clang(&self) -> Result<Command, Error> {
        let mut clang = Command::new(llvm_tool("clang")?);
        let flags = without_outputs(&self.directory, &self.clang_flags)?;
        // Unoptimised code keeps every variable in memory, which leaves nothing to allocate.
        clang.current_dir(Path::new(".").join(&self.directory)).arg("-O2").args(flags).arg("-fno-lto");
        Ok(clang)
    }

    fn settings(&self, ir: IrText) -> Result<(&'static LlcFacts, Settings), Error> {
        let asks_clang = !self.is_ir() || !self.clang_flags.is_empty();
        let arguments = if asks_clang { self.cc1_arguments(ir.triple())? } else { Vec::new() };
        let triple = match ir.triple().or(arguments.iter().skip_while(|word| *word != "-triple").nth(1).map(|t| &**t)) {
            Some(triple) => triple.to_owned(),
            None => default_triple()?,
        };
        let target = Target::for_triple(&triple).map_err(|refusal| Error::in_file(&self.path(), refusal))?;
        let facts = llc::facts(target)?;
        let mut settings = Settings::implied(ir, facts);
        if ir.triple().is_none() {
            settings.llc.retain(|flag| !flag.starts_with("-mtriple="));
            settings.llc.push(format!("-mtriple={triple}"));
        }
        let overrides = self.clang_flags.iter().any(|flag| RELOCATION_FLAGS.contains(&flag.as_str()));
        settings.follow_clang(&arguments, !self.is_ir() || overrides)?;
        if self.is_ir() {
            // The module's own ABI stands, whatever clang would choose for the triple.
            settings.llc.retain(|flag| !flag.starts_with("-target-abi=") && !flag.starts_with("-float-abi="));
        }
        settings.add(&self.llc_flags)?;
        // The user's choice of CPU is in every function by now.
        settings.emit.retain(|flag| !self.llc_flags.iter().any(|own| own.split('=').next() == flag.split('=').next()));
        Ok((facts, settings))
    }

    /// What clang's driver makes of the flags, with the platform's defaults filled in.
    fn cc1_arguments(&self, triple: Option<&str>) -> Result<Vec<String>, Error> {
        let mut clang = self.clang()?;
        clang.args(triple.filter(|_| self.is_ir()).map(|triple| format!("--target={triple}")));
        let log = run(clang.args(["-###", "-c", "--"]).arg(&self.file))?.log;
        let line = log.lines().rfind(|line| line.contains("\"-cc1\""));
        line.and_then(shlex::split).ok_or_else(|| Error::in_file(&self.path(), "clang does not compile this file"))
    }
}

fn default_triple() -> Result<String, Error> {
    let version = tools::identity(&llvm_tool("llc")?)?.version;
    let triple = version.lines().find_map(|line| line.trim().strip_prefix("Default target: "));
    triple.map(String::from).ok_or_else(|| Error::Input("the module names no target triple".into()))
}
