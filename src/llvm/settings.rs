//! The llc flags that belong to a MIR file. `import` stores them in a comment on the file's first line.
//!
//! llc ignores what a module says about its relocation model and never sees clang's flags, so
//! both must be repeated at every stop and restart.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Error;
use super::ir_text::IrText;
use crate::target::LlcFacts;

const MARKER: &str = "# overspill-import: ";

/// LLVM's code models, by the number that a module stores.
const CODE_MODELS: [&str; 5] = ["tiny", "small", "kernel", "medium", "large"];

/// Options of `clang -cc1` that IR does not record, with llc's names. A final `=` takes a value.
const TRANSLATED: [(&str, &str); 14] = [
    ("-ffunction-sections", "-function-sections"),
    ("-fdata-sections", "-data-sections"),
    ("-fno-unique-section-names", "-unique-section-names=false"),
    ("-femulated-tls", "-emulated-tls"),
    ("-enable-tlsdesc", "-enable-tlsdesc"),
    ("-fno-use-init-array", "-use-ctors"),
    ("-fstack-size-section", "-stack-size-section"),
    ("-mrelax-relocations=no", "-x86-relax-relocations=false"),
    ("-mcmodel", "-code-model="),
    ("-mlarge-data-threshold", "-large-data-threshold="),
    ("-mtls-size", "-tls-size="),
    ("-mfloat-abi", "-float-abi="),
    ("-target-abi", "-target-abi="),
    ("-exception-model", "-exception-model="),
];

/// Flags that overspill gives itself, or whose effect a restart would break.
const REFUSED: [&str; 9] = [
    "o",
    "filetype",
    "start-before",
    "start-after",
    "stop-before",
    "stop-after",
    "run-pass",
    "enable-ipra",
    "tailcallopt",
];

/// How one MIR file is to be continued.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Settings {
    /// The source file, relative to the MIR file's folder.
    pub source: String,
    /// Whether llc stopped before its coalescer.
    pub uncoalesced: bool,
    /// Flags for every run of llc.
    pub llc: Vec<String>,
    /// More flags for writing an object, whose header records the CPU and its features.
    pub emit: Vec<String>,
}

impl Settings {
    /// The settings that a module implies.
    pub fn implied(ir: IrText, facts: &LlcFacts) -> Self {
        let relocation = if ir.flag("PIC Level").is_some_and(|level| level > 0) { "pic" } else { "static" };
        let mut llc = vec!["-O2".into(), format!("-relocation-model={relocation}")];
        llc.extend(ir.triple().is_none().then(|| format!("-mtriple={}", facts.triple)));
        let code_model = ir.flag("Code Model").and_then(|number| CODE_MODELS.get(number as usize));
        llc.extend(code_model.map(|name| format!("-code-model={name}")));
        llc.extend(facts.flags.iter().map(|flag| flag.to_string()));

        // llc adds these to every function, so they must be what each has already.
        let shared = |attribute| {
            let values = ir.function_attributes(attribute);
            values.first().copied().flatten().filter(|first| values.iter().all(|value| *value == Some(first)))
        };
        let cpu = shared("target-cpu").map(|cpu| format!("-mcpu={cpu}"));
        let features = shared("target-features").map(|features| format!("-mattr={features}"));
        Self { llc, emit: cpu.into_iter().chain(features).collect(), ..Self::default() }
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

    /// Adds what the arguments of `clang -cc1` ask of code generation.
    pub fn follow_clang(&mut self, arguments: &[String], relocation_too: bool) -> Result<(), Error> {
        for (position, argument) in arguments.iter().enumerate() {
            let next = arguments.get(position + 1).map_or("", String::as_str);
            let (name, value) = argument.split_once('=').unwrap_or((argument, next));
            match TRANSLATED.iter().find(|(clang, _)| *clang == name || clang == argument) {
                Some((_, llc)) if llc.ends_with('=') => self.set(format!("{llc}{value}")),
                Some((_, llc)) => self.set(llc.to_string()),
                None if name == "-mrelocation-model" && relocation_too => {
                    self.set(format!("-relocation-model={value}"))
                }
                // clang passes the outliner's flag on by itself, and it must stay off.
                None if name == "-mllvm" && !value.contains("machine-outliner") => self.add(&[value.into()])?,
                None => {}
            }
        }
        Ok(())
    }

    /// Adds flags that the user gave.
    pub fn add(&mut self, flags: &[String]) -> Result<(), Error> {
        check_flags(flags)?;
        self.llc.extend_from_slice(flags);
        Ok(())
    }

    fn set(&mut self, flag: String) {
        self.llc.retain(|old| flag_name(old) != flag_name(&flag));
        self.llc.push(flag);
    }
}

fn flag_name(flag: &str) -> &str {
    flag.trim_start_matches('-').split('=').next().unwrap_or_default()
}

/// Refuses llc flags that would derail the pipeline or give wrong code after a restart.
pub(super) fn check_flags(flags: &[String]) -> Result<(), Error> {
    let outlines = |flag: &str| flag_name(flag) == "enable-machine-outliner" && !flag.ends_with("=never");
    let refused = |flag: &&String| flag.starts_with('-') && (REFUSED.contains(&flag_name(flag)) || outlines(flag));
    match flags.iter().find(refused) {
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
    fn module_and_clang_flags_reach_llc_and_read_back() {
        let mut settings = implied("!0 = !{i32 8, !\"PIC Level\", i32 2}\n!1 = !{i32 1, !\"Code Model\", i32 3}");
        assert_eq!(settings.llc[1..3], words("-relocation-model=pic -code-model=medium"));
        let arguments = words("-mrelocation-model static -mcmodel=large -ffunction-sections -mllvm -x=1 -Os");
        settings.follow_clang(&arguments, true).unwrap();
        assert_eq!(settings.llc[2..], words("-relocation-model=static -code-model=large -function-sections -x=1"));
        assert_eq!(Settings::stored(&format!("{}--- |", settings.header())).unwrap().unwrap(), settings);
    }

    #[test]
    fn one_functions_features_are_not_given_to_the_others() {
        let fast = "define void @f() #0 {\nattributes #0 = { \"target-features\"=\"+wide\" }\n";
        assert_eq!(implied(fast).emit, ["-mattr=+wide"]);
        assert!(implied(&format!("{fast}define void @g() {{")).emit.is_empty());
    }

    #[test]
    fn flags_that_break_a_restart_are_refused() {
        for flag in ["-enable-ipra", "--stop-after=greedy", "-enable-machine-outliner=always"] {
            assert!(check_flags(&words(flag)).is_err(), "{flag}");
        }
        assert!(check_flags(&words("-enable-machine-outliner=never -split-spill-mode=size")).is_ok());
    }
}
