//! How a MIR file's code is compiled. `import` stores this in a comment on the file's first line.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Error;
use super::cache::Key;
use super::ir_text::IrText;
use crate::mir::StoredRegisters;
use crate::target::LlcFacts;

const MARKER: &str = "# overspill-import: ";

/// LLVM's code models, by the number that a module stores.
const CODE_MODELS: [&str; 5] = ["tiny", "small", "kernel", "medium", "large"];

/// Flags that overspill gives itself, and the one that `calls.ipra` replaces.
const REFUSED: [&str; 8] =
    ["o", "filetype", "start-before", "start-after", "stop-before", "stop-after", "run-pass", "enable-ipra"];

/// How one MIR file is to be compiled.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Settings {
    /// The source file, relative to the MIR file's folder.
    pub source: String,
    /// Whether LLVM stopped before its coalescer.
    pub uncoalesced: bool,
    /// The arguments of `clang -cc1` that turn the IR into clang's own object. Without any, llc compiles it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub clang: Vec<String>,
    /// Flags for every run of llc.
    pub llc: Vec<String>,
    /// More flags for llc when it writes an object, whose header records the CPU and its features.
    pub emit: Vec<String>,
    /// A hash of the text after this line, if that is just what the allocator receives when the IR is compiled.
    /// MIR that was prepared for a restart has none.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub text: String,
    /// What LLVM said of the registers of some functions while they were recorded.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub registers: Vec<StoredRegisters>,
}

impl Settings {
    /// The flags for llc that a module implies, since llc ignores what it says about its relocation and code model.
    pub fn implied(ir: IrText, facts: &LlcFacts) -> Self {
        let relocation = if ir.flag("PIC Level").is_some_and(|level| level > 0) { "pic" } else { "static" };
        let mut llc = vec!["-O2".into(), format!("-relocation-model={relocation}")];
        llc.extend(ir.triple().is_none().then(|| format!("-mtriple={}", facts.triple)));
        let code_model = ir.flag("Code Model").and_then(|number| CODE_MODELS.get(number as usize));
        llc.extend(code_model.map(|name| format!("-code-model={name}")));

        // llc adds these to every function, so they must be what each has already.
        let shared = |attribute| {
            let values = ir.function_attributes(attribute);
            values.first().copied().flatten().filter(|first| values.iter().all(|value| *value == Some(first)))
        };
        let cpu = shared("target-cpu").map(|cpu| format!("-mcpu={cpu}"));
        let features = shared("target-features").map(|features| format!("-mattr={features}"));
        Self { llc, emit: cpu.into_iter().chain(features).collect(), ..Self::default() }
    }

    /// The same with the flags without which llc gives wrong code after a restart.
    pub fn for_restart(mut self, facts: &LlcFacts) -> Result<Self, Error> {
        check_restart_flags(&self.llc)?;
        let missing: Vec<_> = facts.flags.iter().map(|it| it.to_string()).filter(|it| !self.llc.contains(it)).collect();
        self.llc.extend(missing);
        Ok(self)
    }

    /// The stored settings, if the text starts with any.
    pub fn stored(text: &str) -> Option<Result<Self, serde_json::Error>> {
        Some(serde_json::from_str(text.trim_start_matches('\u{feff}').strip_prefix(MARKER)?.lines().next()?))
    }

    /// The settings for a MIR file that begins with `preamble`, whoever made it.
    pub fn of(path: &Path, preamble: &str, facts: &LlcFacts) -> Result<Self, Error> {
        let Some(stored) = Self::stored(preamble) else { return Ok(Self::implied(IrText(preamble), facts)) };
        stored.map_err(|cause| Error::in_file(path, format_args!("line 1 is damaged ({cause}); import it again")))
    }

    /// The line that stores them.
    pub fn header(&self) -> String {
        format!("{MARKER}{}\n", serde_json::json!(self))
    }

    /// The hash that [`Self::text`] holds. Line ends do not count.
    pub fn hash(text: &str) -> String {
        let key = Key::new("text");
        if text.contains('\r') { key.with(text.replace('\r', "")) } else { key.with(text) }.text()
    }

    /// Adds flags that the user gave for llc.
    pub fn add(&mut self, flags: &[String]) {
        self.llc.extend_from_slice(flags);
        // The user's choice of CPU stands.
        self.emit.retain(|flag| !flags.iter().any(|own| flag_name(own) == flag_name(flag)));
    }

    /// Gives each function a section of its own.
    pub fn add_function_sections(&mut self) {
        let compiles_in_clang = !self.clang.is_empty();
        for (flags, flag) in [(&mut self.llc, "-function-sections"), (&mut self.clang, "-ffunction-sections")] {
            if !flags.iter().any(|it| it == flag) && (compiles_in_clang || !flags.is_empty()) {
                flags.push(flag.into());
            }
        }
    }
}

fn flag_name(flag: &str) -> &str {
    flag.trim_start_matches('-').split('=').next().unwrap_or_default()
}

/// Refuses flags of LLVM's that would derail the pipeline.
pub(super) fn check_flags(flags: &[String]) -> Result<(), Error> {
    match flags.iter().find(|flag| flag.starts_with('-') && REFUSED.contains(&flag_name(flag))) {
        Some(flag) => Err(Error::Input(format!("LLVM's flag {flag} does not work with overspill; remove it"))),
        None => Ok(()),
    }
}

/// Refuses those that give wrong code when llc is restarted from MIR.
pub(super) fn check_restart_flags(flags: &[String]) -> Result<(), Error> {
    let outlines = |flag: &str| flag_name(flag) == "enable-machine-outliner" && !flag.ends_with("=never");
    match flags.iter().find(|flag| outlines(flag) || flag_name(flag) == "tailcallopt") {
        Some(flag) => {
            Err(Error::Input(format!("llc's flag {flag} does not work across a stop and restart; remove it")))
        }
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(text: &str) -> Vec<String> {
        text.split(' ').map(String::from).collect()
    }

    fn implied(ir: &str) -> Settings {
        Settings::implied(IrText(&format!("target triple = \"t\"\n{ir}")), LlcFacts::of("x86-64").unwrap())
    }

    #[test]
    fn module_flags_reach_llc_and_read_back() {
        let settings = implied("!0 = !{i32 8, !\"PIC Level\", i32 2}\n!1 = !{i32 1, !\"Code Model\", i32 3}");
        assert_eq!(settings.llc[1..], words("-relocation-model=pic -code-model=medium"));
        assert_eq!(Settings::stored(&format!("{}--- |", settings.header())).unwrap().unwrap(), settings);
    }

    #[test]
    fn one_functions_features_are_not_given_to_the_others() {
        let fast = "define void @f() #0 {\nattributes #0 = { \"target-features\"=\"+wide\" }\n";
        assert_eq!(implied(fast).emit, ["-mattr=+wide"]);
        assert!(implied(&format!("{fast}define void @g() {{")).emit.is_empty());
    }

    #[test]
    fn flags_that_break_the_pipeline_or_a_restart_are_refused() {
        assert!(check_flags(&words("--stop-after=greedy")).is_err());
        assert!(check_restart_flags(&words("-enable-machine-outliner=always")).is_err());
        assert!(check_restart_flags(&words("-enable-machine-outliner=never -split-spill-mode=size")).is_ok());
    }
}
