//! Finishes a MIR file as an object, leaving to LLVM alone whatever llc cannot resume.
//!
//! Such functions are compiled from the original IR into a second object, and the two are joined.
//! Where the file cannot be divided like that, LLVM compiles all of it.

use std::collections::HashSet;
use std::iter::once;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::allocate::Rewriter;
use super::cache::Key;
use super::llc::Llc;
use super::mir_file::Sorted;
use super::object::undefined_symbols;
use super::tools::{llvm_tool, run, run_on};
use super::{Cache, Error, LeftToLlvm, LlvmVariant, MirFile, Sizes, files};
use crate::allocator::Params;

/// Who allocates.
#[derive(Clone, Copy, Debug)]
pub enum Engine<'a> {
    /// overspill's allocator.
    Ours(&'a Params),
    /// One of LLVM's, which goes straight on to the object and so keeps its slot colouring.
    Llvm(&'a LlvmVariant),
}

/// A finished file.
#[derive(Clone, Debug)]
pub struct Built {
    /// The object, in the cache. `None` if code is left to LLVM but the corpus lacks the IR for it.
    pub object: Option<PathBuf>,
    /// The sizes of what the engine allocated; `None` if LLVM compiled the whole file.
    pub sizes: Option<Sizes>,
    /// The functions that the engine had no part in.
    pub left: Vec<LeftToLlvm>,
}

impl MirFile {
    /// Allocates with `engine`, and has llc finish the object.
    pub fn build(&self, engine: Engine, cache: &Cache) -> Result<Built, Error> {
        match engine {
            Engine::Ours(params) => {
                let rewriter = Rewriter::new(&self.path, &self.module, params)?;
                let functions =
                    self.walk_resumable(&rewriter.graph, |index, parsed| rewriter.rewrite(index, parsed))?;
                self.finish(Llc::new(&self.settings)?.starting_after(self.facts.rewriter_pass), functions, cache)
            }
            Engine::Llvm(variant) => self.finish(variant.command(self)?, self.unchanged()?, cache),
        }
    }

    /// The object that LLVM makes with no stop and no restart, if the corpus has the IR.
    pub(super) fn build_directly(&self, cache: &Cache) -> Result<Option<PathBuf>, Error> {
        self.original_ir()?.map(|ir| Ok(Llc::new(&self.settings)?.unverified().emit(cache, &[ir])?.path())).transpose()
    }

    /// Runs `llc` on `functions`. If it fails, and also fails without us, the fault is LLVM's.
    pub(super) fn finish(&self, llc: Llc, functions: Sorted<String>, cache: &Cache) -> Result<Built, Error> {
        let failure = match self.resume(llc, functions, cache) {
            Err(failure @ Error::Tool { .. }) => failure,
            other => return other,
        };
        let functions = self.unchanged()?;
        let left = functions.left.clone();
        match self.resume(LlvmVariant::default().command(self)?, functions, cache) {
            Err(Error::Tool { log, .. }) => {
                let cause = format!("llc cannot resume the file: {}", log.lines().next().unwrap_or_default());
                self.leave_whole_file(left, &cause, cache)
            }
            _ => Err(failure),
        }
    }

    fn resume(&self, llc: Llc, Sorted { resumed, left }: Sorted<String>, cache: &Cache) -> Result<Built, Error> {
        let emit = |preamble| llc.emit(cache, &once(preamble).chain(resumed.iter().map(|f| &**f)).collect::<Vec<_>>());
        if left.is_empty() {
            let emitted = emit(self.module.preamble())?;
            return Ok(Built { object: Some(emitted.path()), sizes: Some(emitted.sizes()?), left });
        }
        let names: HashSet<_> = left.iter().map(|left| left.function.as_str()).collect();
        let apart = self.original_ir()?.map(|ir| self.compile_apart(&ir, &left, cache)).transpose()?;
        let used = apart.as_deref().map(undefined_symbols).transpose()?.unwrap_or_default();
        if resumed.is_empty() || !self.ir_text().can_part_with(&names, &used) {
            return self.leave_whole_file(left, "shares its file with code that cannot be split off", cache);
        }
        let (preamble, opened) = self.ir_text().without(&names, &used);
        let emitted = emit(&preamble)?;
        let object = apart.map(|apart| join([&emitted.path(), &apart], &opened, cache)).transpose()?;
        Ok(Built { object, sizes: Some(emitted.sizes()?), left })
    }

    fn compile_apart(&self, ir: &[u8], functions: &[LeftToLlvm], cache: &Cache) -> Result<PathBuf, Error> {
        let mut extract = Command::new(llvm_tool("llvm-extract")?);
        extract.args(functions.iter().map(|left| format!("--func={}", left.function)));
        let extracted = run_on(&mut extract, &[ir])?.stdout;
        Ok(Llc::new(&self.settings)?.emit(cache, &[extracted])?.path())
    }

    fn leave_whole_file(&self, mut left: Vec<LeftToLlvm>, cause: &str, cache: &Cache) -> Result<Built, Error> {
        let known: HashSet<_> = left.iter().map(|left| left.function.clone()).collect();
        let others = (0..self.module.len())
            .map(|index| (index, self.module.name(index)))
            .filter(|(_, name)| !known.contains(*name));
        left.extend(others.map(|(index, name)| LeftToLlvm { index, function: name.into(), cause: cause.into() }));
        Ok(Built { object: self.build_directly(cache)?, sizes: None, left })
    }
}

/// Makes one object of two, and makes the `opened` symbols local again.
fn join(parts: [&Path; 2], opened: &[&str], cache: &Cache) -> Result<PathBuf, Error> {
    let name = "joined.o";
    let entry = cache.entry(Key::new("join").with_files(parts)?.with_all(opened), |folder| {
        let (object, list) = (folder.join(name), folder.join("symbols"));
        run(Command::new(llvm_tool("ld.lld")?).arg("-r").args(parts).arg("-o").arg(&object))?;
        files::write(&list, &[opened.join("\n")])?;
        run(Command::new(llvm_tool("llvm-objcopy")?).arg("--localize-symbols").arg(list).arg(object)).map(drop)
    })?;
    Ok(entry.join(name))
}
