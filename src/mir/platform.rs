//! Which machine a file is for. In order: a `# target:` comment, the IR's triple, llc's options on a
//! `# RUN:` line, and last the one LLVM target that has the file's opcodes, classes and registers.

use std::path::Path;

use memchr::memmem;

use super::cursor::{Cursor, offset_in};
use super::error::{Read, fail};
use super::lex::{Kind, Line};
use super::{symbols, yaml};
use crate::index::Span;
use crate::target::Target;

/// How much of a file is looked at to infer its target.
const INFERENCE_LINES: usize = 2000;

const HOW_TO_NAME: &str = "start the file with `# target: NAME` or `# RUN: llc -mtriple=TRIPLE`";

/// A file's target, and what holds for functions that have no attributes of their own.
#[derive(Debug)]
pub(super) struct Platform {
    pub target: &'static Target,
    pub triple: String,
    pub cpu: String,
    pub features: String,
    /// What holds for the whole module, as [`MachineSpec::attributes`](crate::target::MachineSpec::attributes) names it.
    pub facts: Vec<String>,
    pub stack_alignment: Option<u64>,
}

impl Platform {
    pub fn of(path: &Path, text: &str, preamble_end: usize, ir: Span) -> Read<Self> {
        let before_ir = if ir.is_empty() { preamble_end } else { ir.start as usize };
        let comments = || text[..before_ir].lines().filter_map(|line| Some(line.trim().strip_prefix('#')?.trim()));
        let run_line = || comments().filter_map(|comment| comment.strip_prefix("RUN:")).flat_map(str::split_whitespace);
        let option = |name| llc_option(run_line(), name);
        let triple = symbols::triple(&text[ir.range()]).or_else(|| option("mtriple")).or_else(|| option("march"));
        let named = comments().find_map(|comment| comment.strip_prefix("target:")).map(str::trim);
        let target = match (named, triple) {
            (Some(name), _) => by_name(path, name, offset_in(text, name))?,
            (None, Some(triple)) => by_triple(triple, offset_in(text, triple))?,
            (None, None) => infer(text, preamble_end)?,
        };
        // A `target:` comment does not make the module's own triple any more supported.
        if let Some(triple) = triple.filter(|_| target.description().is_none() && !ir.is_empty()) {
            by_triple(triple, offset_in(text, triple))?;
        }
        let flags = symbols::module_flags(&text[ir.range()]);
        let abi = symbols::module_flag(flags, "target-abi").or_else(|| option("target-abi"));
        let stack_alignment = symbols::module_flag(flags, "override-stack-alignment").and_then(|it| it.parse().ok());
        // The IR does not record -frwpi, so it shows only in the file's comments and in accesses to globals.
        let is_rwpi = comments()
            .any(|comment| comment.split(['"', '=', ' ']).any(|word| matches!(word, "rwpi" | "ropi-rwpi" | "-frwpi")))
            || target.dialect().rwpi_signs.iter().any(|sign| memmem::find(text.as_bytes(), sign.as_bytes()).is_some());
        let facts = abi.map(|abi| format!("abi={abi}")).into_iter().chain(is_rwpi.then(|| "rwpi".into())).collect();
        let triple = triple.or(named.filter(|name| Target::builtin(name).is_none()));
        let triple = triple.filter(|triple| Target::for_triple(triple).is_ok_and(|own| std::ptr::eq(own, target)));
        let owned = |text: Option<&str>| text.unwrap_or_default().to_owned();
        Ok(Self {
            target,
            triple: owned(triple),
            cpu: owned(option("mcpu")),
            features: owned(option("mattr")),
            facts,
            stack_alignment,
        })
    }
}

/// The value of `-name=value`, `--name=value` or `-name value`.
fn llc_option<'a>(mut words: impl Iterator<Item = &'a str>, name: &str) -> Option<&'a str> {
    let rest = words.find_map(|word| word.strip_prefix('-')?.trim_start_matches('-').strip_prefix(name))?;
    rest.strip_prefix('=').or_else(|| words.next()).map(yaml::bare)
}

fn by_name(path: &Path, name: &str, at: usize) -> Read<&'static Target> {
    if !name.ends_with(".toml") {
        return by_triple(name, at);
    }
    Target::load(path.parent().unwrap_or(path).join(name)).or_else(|error| fail(at, "bad target file", error))
}

fn by_triple(triple: &str, at: usize) -> Read<&'static Target> {
    Target::builtin(triple).map_or_else(|| Target::for_triple(triple), Ok).or_else(|refusal| {
        let known = listed(Target::builtin_names());
        fail(at, "unknown target", format_args!("{refusal}; the supported targets are {known}"))
    })
}

fn infer(text: &str, start: usize) -> Read<&'static Target> {
    let embedded = Target::builtin_names().filter_map(Target::builtin);
    let mut fitting: Vec<_> = embedded.filter(|target| target.dialect().can_be_inferred).collect();
    let (mut cursor, mut line) = (Cursor { text, at: start }, Line::default());
    for _ in 0..INFERENCE_LINES {
        cursor.skip_blanks();
        let at = cursor.at;
        let class =
            { cursor }.line().split_once("class:").map(|(_, rest)| yaml::scalar(&mut Cursor { text: rest, at: 0 }));
        let is_instruction = line.read(&mut cursor).is_ok() && !line.opcode.starts_with('.');
        let fits = |target: &&Target| match class {
            Some(class) => target.class_by_name(yaml::bare(class)).is_some(),
            None => !is_instruction || knows(target, &line),
        };
        // A line that fits no target is a fault of its function, and is reported with it.
        if fitting.iter().any(fits) {
            fitting.retain(fits);
        }
        cursor.at = at;
        cursor.next_line();
    }
    let seen = &text[start..cursor.at];
    let shows_sign = |target: &&Target| target.dialect().signs.iter().any(|sign| seen.contains(sign));
    let is_family = fitting.len() <= 2;
    let chosen = match fitting[..] {
        [only] => Some(only),
        _ => fitting.iter().copied().find(shows_sign).or(fitting.iter().copied().find(|t| t.dialect().is_assumed)),
    };
    match chosen.filter(|_| is_family) {
        Some(target) => Ok(target),
        None => {
            let choices = listed(fitting.iter().map(|target| target.name()));
            fail(start, "unknown target", format_args!("no target is named, and it could be {choices}; {HOW_TO_NAME}"))
        }
    }
}

fn knows(target: &Target, line: &Line) -> bool {
    target.opcode_by_name(line.opcode).is_some()
        && line.operands.iter().all(|token| match token.kind {
            Kind::Register(register) if !register.is_virtual => target.reg_by_name(register.name).is_some(),
            Kind::Register(register) => register.class.is_empty() || target.class_by_name(register.class).is_some(),
            _ => true,
        })
}

fn listed(names: impl Iterator<Item = &'static str>) -> String {
    names.collect::<Vec<_>>().join(", ")
}
