//! The little that allocation needs from the embedded LLVM IR: the triple, and each function's attributes.

use std::borrow::Cow;

use memchr::memmem;
use rustc_hash::{FxHashMap, FxHashSet};

use super::cursor::{Cursor, offset_in};
use super::{lex, yaml};
use crate::index::Span;

/// The functions of an IR module. Spans are relative to the module's text.
#[derive(Debug, Default)]
pub(super) struct Symbols {
    /// What follows `define` on each definition's line.
    definitions: FxHashMap<Box<str>, Span>,
    groups: FxHashMap<u32, Attributes>,
    returning_twice: FxHashSet<Box<str>>,
}

/// The attributes of a function that bear on allocation.
#[derive(Clone, Debug, Default)]
pub(super) struct Attributes {
    pub cpu: String,
    pub tune_cpu: String,
    pub features: String,
    pub frame_pointer: String,
    /// The name of every attribute that is not turned off.
    pub names: Vec<Box<str>>,
}

/// What the IR says about one function.
#[derive(Debug, Default)]
pub(super) struct Definition<'a> {
    pub attributes: Cow<'a, Attributes>,
    /// The calling convention's keyword; empty for C's.
    pub convention: &'a str,
    /// Calls from this module are sure to reach this very body.
    pub is_exact: bool,
    /// The module's text from this function on.
    pub text: &'a str,
}

/// The target triple that the module names.
pub(super) fn triple(module: &str) -> Option<&str> {
    lines_after(module, "target triple").next()?.split('"').nth(1)
}

/// The module's text from its list of flags on.
pub(super) fn module_flags(module: &str) -> &str {
    memmem::find(module.as_bytes(), b"!llvm.module.flags").map_or("", |at| &module[at..])
}

/// The value of a flag such as `!{i32 1, !"target-abi", !"ilp32e"}`, or one with a number such as `i32 8`.
pub(super) fn module_flag<'a>(flags: &'a str, name: &str) -> Option<&'a str> {
    let key = format!("!\"{name}\", ");
    let (value, _) = flags[memmem::find(flags.as_bytes(), key.as_bytes())? + key.len()..].split_once('}')?;
    Some(value.trim_start_matches("i32 ").trim_matches(['!', '"']))
}

/// The name of a symbol as [`lex::symbol`] gives it.
pub(super) fn decode(symbol: &str) -> Cow<'_, str> {
    match symbol.strip_prefix('"') {
        Some(quoted) => yaml::unescape(quoted.trim_end_matches('"'), "").into(),
        None => symbol.into(),
    }
}

impl Symbols {
    pub fn of(module: &str) -> Self {
        let mut symbols = Self::default();
        for line in lines_after(module, "attributes #") {
            if let Some(number) = (Cursor { text: line, at: 0 }).number() {
                symbols.groups.entry(number).or_default().add(line);
            }
        }
        for line in lines_after(module, "define ") {
            if let Some((_, name, _)) = signature(line) {
                let start = offset_in(module, line);
                symbols.definitions.insert(name.into(), Span::new(start, start + line.len()));
            }
        }
        if memmem::find(module.as_bytes(), b"returns_twice").is_some() {
            let lines = lines_after(module, "declare ").chain(lines_after(module, "define "));
            let twice = lines.filter_map(signature).filter(|(.., tail)| symbols.attributes(tail).has("returns_twice"));
            symbols.returning_twice = twice.map(|(_, name, _)| name.into()).collect();
        }
        symbols
    }

    pub fn returns_twice(&self, callee: &str) -> bool {
        !self.returning_twice.is_empty() && self.returning_twice.contains(callee)
    }

    pub fn definition<'a>(&'a self, module: &'a str, name: &str) -> Option<Definition<'a>> {
        let span = self.definitions.get(name)?;
        let (line, text) = (&module[span.range()], &module[span.start as usize..]);
        let (head, _, tail) = signature(line)?;
        let mut definition = Definition { attributes: self.attributes(tail), text, ..Definition::default() };
        if line.contains(" swifterror") {
            definition.attributes.to_mut().add("swifterror");
        }
        if line.contains("<vscale") {
            definition.attributes.to_mut().add("scalable_signature");
        }
        let mut is_replaceable = false;
        for word in head.split_ascii_whitespace() {
            match word {
                "private" | "internal" | "dso_local" | "hidden" | "protected" => definition.is_exact = true,
                "weak" | "weak_odr" | "linkonce" | "linkonce_odr" | "available_externally" => is_replaceable = true,
                _ if word.ends_with("cc") || word.starts_with("cc") || word.contains("_pcs") => {
                    definition.convention = word;
                }
                _ => {}
            }
        }
        definition.is_exact &= !is_replaceable;
        Some(definition)
    }

    /// The attributes that follow a parameter list, in a group or spelled out.
    fn attributes(&self, tail: &str) -> Cow<'_, Attributes> {
        let number = tail.find('#').and_then(|at| Cursor { text: tail, at: at + 1 }.number());
        let mut attributes = number.and_then(|number| self.groups.get(&number)).map(Cow::Borrowed).unwrap_or_default();
        if number.is_none() || tail.contains("\"=\"") || tail.contains("size") {
            attributes.to_mut().add(tail);
        }
        attributes
    }
}

impl Attributes {
    pub fn has(&self, name: &str) -> bool {
        self.names.iter().any(|present| **present == *name)
    }

    fn add(&mut self, list: &str) {
        let mut cursor = Cursor { text: list, at: 0 };
        while !cursor.is_done() {
            let key = if cursor.peek() == b'"' { quoted(&mut cursor) } else { cursor.word() };
            let value = if cursor.eat(b'=') && cursor.peek() == b'"' { quoted(&mut cursor) } else { "" };
            match key {
                "target-cpu" => self.cpu = value.to_owned(),
                "tune-cpu" => self.tune_cpu = value.to_owned(),
                "target-features" => self.features = value.to_owned(),
                "frame-pointer" => self.frame_pointer = value.to_owned(),
                "" => cursor.at += 1,
                _ if value == "false" => {}
                _ => self.names.push(key.into()),
            }
        }
    }
}

fn quoted<'a>(cursor: &mut Cursor<'a>) -> &'a str {
    let start = cursor.at;
    cursor.skip_quoted();
    yaml::bare(cursor.since(start))
}

/// The rest of each line that starts with `keyword`.
fn lines_after<'a>(module: &'a str, keyword: &'static str) -> impl Iterator<Item = &'a str> {
    let opens_line =
        |at: usize| module[..at].bytes().rev().find(|byte| !b" \t".contains(byte)).is_none_or(|b| b == b'\n');
    memmem::find_iter(module.as_bytes(), keyword)
        .filter(move |&at| opens_line(at))
        .map(move |at| Cursor { text: module, at: at + keyword.len() }.line())
}

/// Splits a function's line into what precedes its name, the name, and what follows its parameters.
fn signature(line: &str) -> Option<(&str, Cow<'_, str>, &str)> {
    let mut cursor = Cursor { text: line, at: line.find('@')? };
    let head = cursor.since(0);
    let name = decode(lex::symbol(&mut cursor));
    let mut depth = 0;
    let length = cursor.rest().iter().position(|&byte| {
        depth += i64::from(byte == b'(') - i64::from(byte == b')');
        depth == 0 && byte == b')'
    });
    Some((head, name, length.map_or("", |length| &line[cursor.at + length + 1..])))
}
