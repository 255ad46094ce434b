//! Machines that users describe in TOML. A description is validated, then translated to the line
//! format of the embedded targets, so that one loader serves both.

mod layout;
mod opcodes;
mod schema;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::{fmt, fs};

use toml::Spanned;

use super::{Target, TargetData};
use crate::parameter::hint;
use layout::Layout;
use schema::{Description, Name};

/// A machine file that cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct TargetError {
    /// The file's name.
    pub file: String,
    /// The line at fault, counting from 1, if one is.
    pub line: Option<usize>,
    /// What is wrong.
    pub cause: String,
}

impl fmt::Display for TargetError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.line {
            Some(line) => write!(out, "{}:{line}: {}", self.file, self.cause),
            None => write!(out, "{}: {}", self.file, self.cause),
        }
    }
}

/// What is wrong at a byte offset of the description.
struct DescriptionFault {
    at: usize,
    cause: String,
}

type Checked<T> = Result<T, DescriptionFault>;

fn fault<T, U>(culprit: &Spanned<U>, cause: String) -> Checked<T> {
    Err(DescriptionFault { at: culprit.span().start, cause })
}

/// The fault of a name that is not among `known`, with the likeliest correction.
fn undefined<'a, T>(culprit: &Name, name: &str, kind: &str, known: impl IntoIterator<Item = &'a str>) -> Checked<T> {
    fault(culprit, format!("there is no {kind} `{name}`{}", hint(name, known)))
}

/// The name, if MIR can spell it. MIR tells opcodes from other words by their capitals.
fn spellable<'a>(culprit: &Name, name: &'a str, kind: &str) -> Checked<&'a str> {
    let is_opcode = kind == "opcode";
    let starts_well =
        name.starts_with(|first: char| if is_opcode { first.is_ascii_uppercase() } else { first.is_ascii_lowercase() });
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() && (is_opcode || !byte.is_ascii_uppercase()) || byte == b'_';
    if starts_well && name.bytes().all(allowed) && name != "noreg" {
        return Ok(name);
    }
    let rule = if is_opcode { "a capital, then letters" } else { "a small letter, then small letters" };
    fault(culprit, format!("`{name}` cannot name a {kind}: use {rule}, digits and _"))
}

impl Target {
    /// The machine described in a TOML file. Files with the same text give the same target.
    pub fn load(path: impl AsRef<Path>) -> Result<&'static Target, TargetError> {
        static LOADED: Mutex<Vec<&'static Target>> = Mutex::new(Vec::new());
        let file = path.as_ref().display().to_string();
        let text = match fs::read_to_string(path) {
            Ok(text) => text,
            Err(error) => return Err(TargetError { file, line: None, cause: error.to_string() }),
        };
        let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(target) = loaded.iter().find(|target| target.description == Some(&text)) {
            return Ok(target);
        }
        let target = Box::leak(Box::new(Self::described(&file, &text)?));
        loaded.push(target);
        Ok(target)
    }

    /// The TOML text of a described machine. `None` for those that come from LLVM.
    pub fn description(&self) -> Option<&'static str> {
        self.description
    }

    pub(super) fn described(file: &str, text: &str) -> Result<Target, TargetError> {
        let line = |at: usize| 1 + text.bytes().take(at).filter(|&byte| byte == b'\n').count();
        let target = translate(text).map_err(|DescriptionFault { at, cause }| TargetError {
            file: file.into(),
            line: Some(line(at)),
            cause,
        })?;
        Ok(Target { description: Some(text.to_owned().leak()), ..target })
    }
}

fn translate(text: &str) -> Checked<Target> {
    let description: Description = toml::from_str(text).map_err(|error| DescriptionFault {
        at: error.span().map_or(0, |span| span.start),
        cause: error.message().into(),
    })?;
    let name = description.name.get_ref();
    if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte)) {
        return fault(&description.name, "a machine's name consists of letters, digits, -, _ and .".into());
    }
    let layout = Layout::new(&description)?;
    let (opcodes, shapes) = opcodes::tables(&description, &layout)?;
    let statements = layout.statements(&description)?;
    Ok(Target::decode(&TargetData {
        name: name.clone().leak(),
        statements: &[statements.leak()],
        opcodes: opcodes.leak(),
        shapes: shapes.leak(),
        folds: "",
    }))
}
