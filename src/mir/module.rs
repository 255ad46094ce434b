//! A MIR file: split into documents when opened, and parsed one function at a time.

use std::borrow::Cow;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use memchr::memmem;

use super::allocated::Allocated;
use super::cursor::Cursor;
use super::error::{Fault, MirError, Read, Unsupported, fail, malformed};
use super::parsed::Parsed;
use super::platform::Platform;
use super::registers::Recorded;
use super::symbols::{Definition, Symbols};
use super::{allocated, reader, repair, yaml};
use crate::index::Span;
use crate::target::Target;

/// The largest file that can be read, so that offsets fit in 32 bits.
const MAX_FILE_BYTES: usize = 1 << 31;

/// An opened MIR file. Clones share it.
#[derive(Clone, Debug)]
pub struct Module(Arc<MirFile>);

#[derive(Debug)]
struct MirFile {
    name: String,
    text: String,
    platform: Platform,
    layout: FileLayout,
    recorded: Recorded,
    symbols: OnceLock<Symbols>,
    /// `None` if it needs no repair.
    preamble: OnceLock<Option<String>>,
    /// The line on which each document starts; only messages need it.
    first_lines: OnceLock<Vec<usize>>,
}

/// Where the parts of a file lie.
#[derive(Debug, Default)]
struct FileLayout {
    preamble_end: usize,
    ir: Span,
    documents: Vec<FunctionText>,
    /// Whether the last document lacks its closing `...`.
    is_open: bool,
}

#[derive(Debug)]
struct FunctionText {
    name: Box<str>,
    /// From the line after `---`.
    span: Span,
}

impl Module {
    /// Opens the file at `path`.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, MirError> {
        let path = path.as_ref();
        let name = path.display().to_string();
        if path.metadata().is_ok_and(|metadata| metadata.len() > MAX_FILE_BYTES as u64) {
            return Err(too_large(name));
        }
        match std::fs::read_to_string(path) {
            Ok(text) => Self::parse(name, text),
            Err(error) => {
                Err(MirError { file: name, line: None, cause: error.to_string(), reason: "unreadable file".into() })
            }
        }
    }

    /// Opens `text`. Messages call it `name`, and a target file that it names is found relative to `name`.
    pub fn parse(name: impl Into<String>, mut text: String) -> Result<Self, MirError> {
        let name = name.into();
        if text.len() > MAX_FILE_BYTES {
            return Err(too_large(name));
        }
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        if memchr::memchr(b'\r', text.as_bytes()).is_some() {
            text = text.replace("\r\n", "\n").replace('\r', "\n");
        }
        let opened = FileLayout::of(&text)
            .and_then(|layout| Ok((Platform::of(Path::new(&name), &text, layout.preamble_end, layout.ir)?, layout)));
        match opened {
            Ok((platform, layout)) => {
                let (symbols, preamble, first_lines) = Default::default();
                let recorded = Recorded::read(&text, platform.target).map_err(|cause| MirError {
                    file: name.clone(),
                    line: Some(1),
                    cause: format!("the recorded registers are damaged ({cause}); record the file again"),
                    reason: "damaged first line".into(),
                })?;
                Ok(Self(Arc::new(MirFile { name, text, platform, layout, recorded, symbols, preamble, first_lines })))
            }
            Err(fault) => {
                let Fault { at, reason, detail, .. } = *fault;
                Err(MirError { file: name, line: Some(1 + line_breaks(&text, at)), cause: detail, reason })
            }
        }
    }

    /// What messages call the file.
    pub fn file_name(&self) -> &str {
        &self.0.name
    }

    /// The machine that the file is for.
    pub fn target(&self) -> &'static Target {
        self.0.platform.target
    }

    /// The number of functions.
    pub fn len(&self) -> usize {
        self.0.layout.documents.len()
    }

    /// Whether there are no functions.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The name of function number `index`.
    pub fn name(&self, index: usize) -> &str {
        &self.0.layout.documents[index].name
    }

    /// The whole file, with plain line ends and no byte-order mark.
    pub fn text(&self) -> &str {
        &self.0.text
    }

    /// The text of function number `index`, from the line after its `---`. A slice of [`Self::text`].
    pub fn document(&self, index: usize) -> &str {
        &self.0.text[self.0.layout.documents[index].span.range()]
    }

    /// What precedes the first function, repaired for llc: comments and the IR module.
    pub fn preamble(&self) -> &str {
        let given = &self.0.text[..self.0.layout.preamble_end];
        let repaired = || match repair::repair_module(Some(self.target()), given.into()) {
            Cow::Owned(repaired) => Some(repaired),
            Cow::Borrowed(_) => None,
        };
        self.0.preamble.get_or_init(repaired).as_deref().unwrap_or(given)
    }

    /// Parses function number `index`, which awaits allocation.
    pub fn function(&self, index: usize) -> Result<Parsed, Unsupported> {
        reader::read(self, index).and_then(reader::expect_unallocated).map_err(|fault| self.locate(index, *fault))
    }

    /// Parses function number `index`, which some allocator has finished, for scoring.
    pub fn allocated(&self, index: usize) -> Result<Allocated, Unsupported> {
        reader::read(self, index).and_then(allocated::recognise).map_err(|fault| self.locate(index, *fault))
    }

    pub(super) fn platform(&self) -> &Platform {
        &self.0.platform
    }

    pub(super) fn recorded(&self) -> &Recorded {
        &self.0.recorded
    }

    pub(super) fn symbols(&self) -> &Symbols {
        self.0.symbols.get_or_init(|| Symbols::of(self.ir()))
    }

    pub(super) fn definition(&self, index: usize) -> Option<Definition<'_>> {
        self.symbols().definition(self.ir(), self.name(index))
    }

    /// Whether function number `index` ends the file without a closing `...`.
    pub(super) fn is_open(&self, index: usize) -> bool {
        self.0.layout.is_open && index + 1 == self.len()
    }

    fn ir(&self) -> &str {
        &self.0.text[self.0.layout.ir.range()]
    }

    pub(super) fn locate(&self, index: usize, Fault { at, reason, mut detail, other_machine }: Fault) -> Unsupported {
        let MirFile { name, text, layout, first_lines, .. } = &*self.0;
        let first_lines = first_lines.get_or_init(|| {
            let starts = layout.documents.iter().map(|document| document.span.start as usize);
            let advance = |(line, from): &mut (usize, usize), start| {
                (*line, *from) = (*line + line_breaks(&text[*from..], start - *from), start);
                Some(*line)
            };
            starts.scan((1, 0), advance).collect()
        });
        if self.is_open(index) && reason != "truncated" {
            detail.push_str(" (the file has no closing `...`, so it may be truncated)");
        }
        let line = first_lines[index] + line_breaks(self.document(index), at);
        Unsupported { file: name.clone(), function: self.name(index).to_owned(), line, reason, detail, other_machine }
    }
}

impl FileLayout {
    fn of(text: &str) -> Read<Self> {
        let mut starts: Vec<usize> = memmem::find_iter(text.as_bytes(), b"\n---").map(|at| at + 1).collect();
        if text.starts_with("---") {
            starts.insert(0, 0);
        }
        let mut layout = Self { preamble_end: text.len(), ..Self::default() };
        let first = starts.first().copied().unwrap_or(text.len());
        // YAML lets the first document go without its marker.
        if text[..first].lines().any(|line| line.starts_with("name:")) {
            let keys = text[..first].lines().take_while(|line| line.starts_with('#') || line.trim().is_empty());
            let start = keys.map(|line| line.len() + 1).sum();
            layout.add_function(text, start, Span::new(start, first))?;
        } else if starts.is_empty() {
            return fail(0, "not MIR", "this is not MIR: no document starts with `---`");
        }
        for (number, &start) in starts.iter().enumerate() {
            let end = starts.get(number + 1).copied().unwrap_or(text.len());
            let mut cursor = Cursor { text: &text[..end], at: start + 3 };
            cursor.skip_blanks();
            let holds_ir = cursor.peek() == b'|';
            cursor.next_line();
            if holds_ir && number == 0 {
                layout.ir = Span::new(cursor.at, end);
            } else if holds_ir {
                return malformed(start, "a second IR module; keep each module in a file of its own");
            } else {
                layout.add_function(text, start, Span::new(cursor.at, end))?;
            }
        }
        let mut last_lines = text.lines().rev().map(str::trim);
        layout.is_open = last_lines.find(|line| !line.is_empty() && !line.starts_with('#')) != Some("...");
        // llc closes every document that it prints, so whole functions may be missing from this file.
        let is_printed = text[layout.ir.range()].trim_start().starts_with("; ModuleID");
        if layout.is_open && (is_printed || layout.documents.is_empty()) {
            return fail(text.len() - 1, "truncated", "the file is truncated: its last document has no closing `...`");
        }
        Ok(layout)
    }

    fn add_function(&mut self, text: &str, marker: usize, span: Span) -> Read<()> {
        let document = &text[span.range()];
        let mut cursor = Cursor { text: document, at: 0 };
        while !cursor.eat_str("name:") {
            if cursor.is_done() {
                return match yaml::sections(document).next() {
                    None => Ok(()),
                    Some(_) => malformed(marker, "this function has no `name:`, or is truncated before it"),
                };
            }
            cursor.next_line();
        }
        self.preamble_end = self.preamble_end.min(marker);
        self.documents.push(FunctionText { name: yaml::unquote(yaml::scalar(&mut cursor)).into(), span });
        Ok(())
    }
}

/// How many lines end before offset `at`.
fn line_breaks(text: &str, at: usize) -> usize {
    memchr::memchr_iter(b'\n', &text.as_bytes()[..at.min(text.len())]).count()
}

fn too_large(file: String) -> MirError {
    let cause = format!("the file is larger than the limit of {} GiB; split it", MAX_FILE_BYTES >> 30);
    MirError { file, line: None, cause, reason: "file too large".into() }
}
