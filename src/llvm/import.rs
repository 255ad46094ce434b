//! From source files to a corpus of MIR.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::backend::{Backend, COALESCER_PASS};
use super::ir_text::IrText;
use super::mir_file::IR_EXTENSION;
use super::names::{self, Claim};
use super::settings::Settings;
use super::source::Ir;
use super::tools::llvm_tool;
use super::{Error, LeftToLlvm, Source, Stop, files};
use crate::mir::Module;

/// What became of one source file.
#[derive(Clone, Debug)]
pub struct Imported {
    /// The file that was written.
    pub path: PathBuf,
    /// How many functions it has.
    pub functions: usize,
    /// Those whose code comes from LLVM alone.
    pub left: Vec<LeftToLlvm>,
    /// What clang printed.
    pub warnings: String,
}

/// Writes a MIR file in `folder` for each source, on all cores. One that fails does not stop the others.
///
/// The MIR is what the allocator receives when the source is compiled in the usual way.
pub fn import(sources: &[Source], folder: &Path, stop: Stop) -> Result<Vec<Result<Imported, Error>>, Error> {
    import_with(sources, folder, stop, exact)
}

/// The same, without the few optimisations after which llc could not be restarted from the MIR.
pub fn import_for_restart(
    sources: &[Source],
    folder: &Path,
    stop: Stop,
) -> Result<Vec<Result<Imported, Error>>, Error> {
    import_with(sources, folder, stop, restartable)
}

/// Gives the MIR of some IR, and completes its settings.
type ToMir = fn(&mut Ir) -> Result<String, Error>;

fn import_with(
    sources: &[Source],
    folder: &Path,
    stop: Stop,
    to_mir: ToMir,
) -> Result<Vec<Result<Imported, Error>>, Error> {
    llvm_tool("llc")?;
    let mut work: Vec<_> = sources.iter().zip(names::claim(sources, folder)?).enumerate().collect();
    // Large files go first, so that no core is left to finish one alone.
    work.sort_by_cached_key(|(_, (source, _))| std::cmp::Reverse(source.path().metadata().map_or(0, |it| it.len())));
    let import_one = |(position, (source, claim))| (position, write_mir(source, &claim, stop, to_mir));
    let mut results: Vec<_> = work.into_iter().par_bridge().map(import_one).collect();
    results.sort_by_key(|(position, _)| *position);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}

fn write_mir(source: &Source, Claim { path, origin }: &Claim, stop: Stop, to_mir: ToMir) -> Result<Imported, Error> {
    let mut ir = source.to_ir()?;
    ir.settings.source = origin.to_string_lossy().into();
    ir.settings.uncoalesced = stop == Stop::BeforeCoalescer;
    let text = to_mir(&mut ir).map_err(|error| source.blame(error))?;
    let module = Module::parse(path.to_string_lossy(), ir.settings.header() + &text)?;
    let refused: Vec<_> = (0..module.len()).filter_map(|index| module.function(index).err()).collect();
    // A machine that is refused as a whole must not pass for a file that is merely left to LLVM.
    if let Some(first) = refused.first().filter(|first| first.other_machine && refused.len() == module.len()) {
        return Err(Error::in_file(&source.path(), format_args!("function {}: {}", first.function, first.detail)));
    }
    files::write(&files::companion(path, IR_EXTENSION), &[&ir.bytes])?;
    files::write(path, &[module.text()])?;
    let left = refused.into_iter().map(|it| LeftToLlvm { function: it.function, cause: it.reason }).collect();
    Ok(Imported { path: path.clone(), functions: module.len(), left, warnings: ir.warnings })
}

fn first_replaced_pass(ir: &Ir) -> &'static str {
    if ir.settings.uncoalesced { COALESCER_PASS } else { ir.facts.allocator_pass }
}

fn exact(ir: &mut Ir) -> Result<String, Error> {
    let text = Backend::new(&ir.settings)?.stop_before(first_replaced_pass(ir), &ir.bytes)?;
    add_llc_flags(ir, &text);
    ir.settings.text = Settings::hash(&text);
    Ok(text)
}

fn restartable(ir: &mut Ir) -> Result<String, Error> {
    let last = first_replaced_pass(ir);
    let first = ir.facts.skipped_pass.unwrap_or(last);
    let text = Backend::new(&ir.settings)?.with(ir.facts.flags.iter().copied()).stop_before(first, &ir.bytes)?;
    add_llc_flags(ir, &text);
    ir.settings = Settings { clang: Vec::new(), ..ir.settings.clone() }.for_restart(ir.facts)?;
    if first == last {
        return Ok(text);
    }
    // If llc cannot read the text back, the pass runs after all, and `alloc` refuses the functions that it touches.
    let llc = Backend::new(&ir.settings)?;
    llc.clone().starting_after(first).stop_before(last, text.as_bytes()).or_else(|_| llc.stop_before(last, &ir.bytes))
}

/// Where clang compiles the IR, llc needs the flags that the module at the head of `mir` implies.
fn add_llc_flags(Ir { settings, facts, .. }: &mut Ir, mir: &str) {
    if !settings.clang.is_empty() {
        let Settings { llc, emit, .. } =
            Settings::implied(IrText(mir.split_once("\n...\n").unwrap_or((mir, "")).0), facts);
        (settings.llc, settings.emit) = ([llc, settings.llc.clone()].concat(), emit);
    }
}
