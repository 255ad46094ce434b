//! The sizes of the code and the frames in an object.

use std::collections::HashMap;
use std::path::Path;

use object::{Object, ObjectSection, ObjectSymbol, SectionKind, SymbolKind};

use super::{Error, files};

/// What the compiler made of one function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FunctionSize {
    /// Its code, with any constants placed inside it, before linker relaxation.
    pub bytes: u64,
    /// Its fixed stack frame, saved registers included.
    pub frame_bytes: u64,
}

/// The sizes in one object.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sizes {
    /// All executable sections, with the padding between functions.
    pub text_bytes: u64,
    /// By symbol.
    pub functions: HashMap<String, FunctionSize>,
}

impl Sizes {
    /// The sizes of the function that MIR calls `name`.
    pub fn function(&self, name: &str) -> Option<FunctionSize> {
        self.functions.get(name.trim_start_matches('\x01')).copied()
    }

    /// Reads the object at `path`; `log` has the remarks on frames that were printed while it was written.
    pub(super) fn read(path: &Path, log: &str) -> Result<Self, Error> {
        let frames: HashMap<_, _> = frames(log).collect();
        let bytes = files::read(path)?;
        let object =
            object::File::parse(&*bytes).map_err(|cause| Error::Input(format!("not an ELF object: {cause}")))?;
        let code = object.sections().filter(|section| section.kind() == SectionKind::Text);
        let defined = object.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text && !symbol.is_undefined());
        let functions = defined.filter_map(|symbol| {
            let name = symbol.name().ok()?;
            Some((name.into(), FunctionSize { bytes: symbol.size(), frame_bytes: *frames.get(name)? }))
        });
        Ok(Self { text_bytes: code.map(|section| section.size()).sum(), functions: functions.collect() })
    }
}

fn frames(log: &str) -> impl Iterator<Item = (&str, u64)> {
    log.lines().filter_map(|line| {
        let (before, name) = line.split_once(" stack bytes in function '")?;
        // A leading \x01 asks for the name to be used unmangled, and is not part of the symbol.
        Some((name.rsplit_once('\'')?.0.trim_start_matches('\x01'), before.rsplit(' ').next()?.parse().ok()?))
    })
}
