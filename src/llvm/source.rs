//! Turns a source file into optimised LLVM IR, with the settings that compile it as clang would.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::cache::scratch;
use super::command_line::without_outputs;
use super::ir_text::IrText;
use super::settings::{Settings, check_flags};
use super::tools::{self, llvm_tool, run, run_on};
use super::{Error, backend, files};
use crate::target::{LlcFacts, Target};

const CLANG_EXTENSIONS: [&str; 9] = ["c", "i", "cc", "cp", "cpp", "cxx", "c++", "C", "ii"];

/// Arguments of `clang -cc1`, each with a value, that name a place or say what to read and write.
const PLACE_OPTIONS: [&str; 4] = ["-o", "-x", "-resource-dir", "-main-file-name"];

/// The starts of others that the code generator has no use for.
const UNUSED_PREFIXES: [&str; 11] = [
    "-cc1",
    "-emit-",
    "-W",
    "-R",
    "-fcolor-diagnostics",
    "-fmessage-length",
    "-fdebug-compilation-dir",
    "-fcoverage-compilation-dir",
    "-fprofile-instrument-use",
    "-fprofile-sample-use",
    "-fprofile-remapping-file",
];

/// A file of C, C++ or LLVM IR, and how to compile it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Source {
    /// The file, which may be relative to `directory`.
    pub file: PathBuf,
    /// Where clang runs; empty for the current folder.
    pub directory: PathBuf,
    /// Flags for clang.
    pub clang_flags: Vec<String>,
    /// Extra flags for LLVM's code generator, as llc spells them.
    pub llc_flags: Vec<String>,
    /// The bitcode that clang has made of a C or C++ file under these flags, if a build has kept it.
    pub optimised: Option<PathBuf>,
}

/// A module ready for the code generator.
pub(super) struct Ir {
    /// Bitcode or text.
    pub bytes: Vec<u8>,
    pub facts: &'static LlcFacts,
    /// Where clang is to compile it, only clang's arguments are known yet.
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

    pub(super) fn is_ir(&self) -> bool {
        self.has_extension(&["ll", "bc"])
    }

    /// Whether it is C, C++ or IR.
    pub(super) fn is_supported(&self) -> bool {
        let names_language = |flag: &String| flag.starts_with("-x") && !self.has_extension(&["s", "S"]);
        self.is_ir() || Self::has_clang_extension(&self.file) || self.clang_flags.iter().any(names_language)
    }

    /// `error`, as the fault of this file if a tool rejected it.
    pub(super) fn blame(&self, error: Error) -> Error {
        Error::blaming(&self.path(), error)
    }

    /// Runs clang's front end and optimiser on C and C++. IR is taken as it is.
    pub(super) fn to_ir(&self) -> Result<Ir, Error> {
        if self.is_ir() {
            return self.read_ir();
        }
        let (facts, settings) = self.clang_settings(None)?;
        if let Some(bitcode) = &self.optimised {
            return Ok(Ir { bytes: files::read(bitcode)?, facts, settings, warnings: String::new() });
        }
        // Side files are named after the output, so they land in this folder too.
        let folder = scratch()?;
        let bitcode = folder.path().join("module.bc");
        let mut clang = self.clang(&without_outputs(&self.directory, &self.clang_flags)?)?;
        // The order of a value's uses sways the code generator, so it must survive the file.
        clang.args(["-fno-lto", "-emit-llvm", "-Xclang", "-emit-llvm-uselists", "-c", "-o"]).arg(&bitcode);
        let warnings = run(clang.arg("--").arg(&self.file)).map_err(|error| self.blame(error))?.log;
        Ok(Ir { bytes: files::read(&bitcode)?, facts, settings, warnings })
    }

    /// llc compiles IR, unless flags for clang come with it.
    fn read_ir(&self) -> Result<Ir, Error> {
        let path = self.check_file()?;
        let (bytes, text) = if self.has_extension(&["ll"]) {
            files::read_input(&path).map(|text| (text.clone().into_bytes(), text))?
        } else {
            let bytes = files::read(&path)?;
            let text = run_on(&mut Command::new(llvm_tool("llvm-dis")?), &[&bytes]);
            (bytes, text.map_err(|error| self.blame(error))?.text())
        };
        let ir = IrText(&text);
        let (facts, settings) = if self.clang_flags.is_empty() {
            let triple = ir.triple().map_or_else(default_triple, |triple| Ok(triple.into()))?;
            let facts = self.facts(&triple)?;
            let mut settings = Settings::implied(ir, facts);
            settings.llc.retain(|flag| !flag.starts_with("-mtriple="));
            settings.llc.extend(ir.triple().is_none().then(|| format!("-mtriple={triple}")));
            settings.add(&self.llc_flags);
            (facts, settings)
        } else {
            self.clang_settings(ir.triple())?
        };
        Ok(Ir { bytes, facts, settings, warnings: String::new() })
    }

    fn check_file(&self) -> Result<PathBuf, Error> {
        let path = self.path();
        path.metadata().map_err(|cause| Error::in_file(&path, cause))?;
        if !self.is_supported() {
            return Err(Error::in_file(&path, "expected a C, C++, .ll or .bc file"));
        }
        check_flags(&self.llc_flags).map(|()| path)
    }

    /// clang with `flags`, and with the flags for the code generator.
    pub(super) fn clang(&self, flags: &[String]) -> Result<Command, Error> {
        let mut clang = Command::new(llvm_tool("clang")?);
        // Unoptimised code keeps every variable in memory, which leaves nothing to allocate.
        clang.current_dir(Path::new(".").join(&self.directory)).arg("-O2").args(flags);
        clang.args(self.llc_flags.iter().flat_map(|flag| ["-mllvm", flag]));
        Ok(clang)
    }

    /// Asks clang's driver how it would compile IR under the flags. A module's own `triple` stands.
    pub(super) fn clang_settings(&self, triple: Option<&str>) -> Result<(&'static LlcFacts, Settings), Error> {
        let path = self.check_file()?;
        let mut clang = self.clang(&without_outputs(&self.directory, &self.clang_flags)?)?;
        clang.args(triple.map(|triple| format!("--target={triple}")));
        clang.args(["-fno-lto", "-Qunused-arguments", "-###", "-c", "-o", "code.o", "-x", "ir", "-"]);
        let log = run(&mut clang).map_err(|error| self.blame(error))?.log;
        let line = log.lines().find(|line| line.contains("\"-cc1\"")).and_then(shlex::split);
        let mut words =
            line.ok_or_else(|| Error::in_file(&path, "clang does not compile this file"))?.into_iter().skip(1);

        let mut settings = Settings::default();
        while let Some(word) = words.next() {
            if PLACE_OPTIONS.contains(&&*word) {
                words.next();
            } else if word != "-" && !UNUSED_PREFIXES.iter().any(|prefix| word.starts_with(prefix)) {
                settings.clang.push(word);
            }
        }
        let values = |option: &str| {
            let pairs = settings.clang.windows(2).filter(|pair| pair[0] == option);
            pairs.map(|pair| pair[1].clone()).collect::<Vec<_>>()
        };
        let (triple, llc) = (values("-triple").concat(), values("-mllvm"));
        check_flags(&llc)?;
        // At -O0 the code generator would never reach the allocator.
        settings.clang.iter_mut().filter(|word| *word == "-O0").for_each(|word| *word = "-O2".into());
        let mut settings = Settings { llc, ..settings };
        if settings.clang.iter().any(|word| word == "-ffunction-sections") {
            settings.add_function_sections();
        }
        Ok((self.facts(&triple)?, settings))
    }

    fn facts(&self, triple: &str) -> Result<&'static LlcFacts, Error> {
        backend::facts(Target::for_triple(triple).map_err(|refusal| Error::in_file(&self.path(), refusal))?)
    }
}

fn default_triple() -> Result<String, Error> {
    let version = tools::identity(&llvm_tool("llc")?)?.version;
    let triple = version.lines().find_map(|line| line.trim().strip_prefix("Default target: "));
    triple.map(String::from).ok_or_else(|| Error::Input("the module names no target triple".into()))
}
