//! Builds the object of a corpus file: from its IR inside the compiler, or else by restarting llc on its MIR.

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use super::allocate::{Rewriter, counts_for};
use super::backend::Backend;
use super::cache::Key;
use super::tools::{self, Output, run_on};
use super::{Cache, Counts, Error, LeftToLlvm, LlvmVariant, MirFile, Sizes, Stop, files};
use crate::allocator::Params;
use crate::ir::Function;
use crate::parameter::Parameters;
use crate::pipeline::Status;
use crate::plugin::{Options, Report, Server};

/// The file beside a cached object that lists the functions left to LLVM.
const LEFT: &str = "left.json";

/// Who allocates.
#[derive(Clone, Copy, Debug)]
pub enum Engine<'a> {
    /// overspill's allocator.
    Ours(&'a Params),
    /// One of LLVM's.
    Llvm(&'a LlvmVariant),
}

/// A finished file.
#[derive(Clone, Debug)]
pub struct Built {
    /// The object, in the cache. `None` if the corpus lacks the IR, and llc cannot resume all of the MIR.
    pub object: Option<PathBuf>,
    /// The sizes in the object; `None` if llc cannot resume any of the MIR.
    pub sizes: Option<Sizes>,
    /// The functions that the engine had no part in.
    pub left: Vec<LeftToLlvm>,
}

impl MirFile {
    /// Compiles the file, with `engine` as the allocator.
    pub fn build(&self, engine: Engine, cache: &Cache) -> Result<Built, Error> {
        match (engine, self.original_ir()?) {
            (Engine::Ours(params), Some(ir)) => self.build_with_plugin(&ir, params, cache),
            (Engine::Llvm(variant), Some(ir)) => {
                let emitted = variant.compiling(self)?.emit(cache, &[ir])?;
                Ok(Built { object: Some(emitted.path()), sizes: Some(emitted.sizes()?), left: Vec::new() })
            }
            (Engine::Ours(params), None) => {
                let rewriter = Rewriter::new(&self.path, &self.module, params)?;
                let functions =
                    self.walk_resumable(&rewriter.graph, |index, parsed| rewriter.rewrite(index, parsed))?;
                let llc = Backend::llc(tools::llvm_tool("llc")?, &self.settings.clone().for_restart(self.facts)?);
                self.resume(llc.starting_after(self.facts.rewriter_pass), functions, cache)
            }
            (Engine::Llvm(variant), None) => self.resume(variant.resuming(self)?, self.unchanged()?, cache),
        }
    }

    fn build_with_plugin(&self, ir: &[u8], params: &Params, cache: &Cache) -> Result<Built, Error> {
        let counts = counts_for(&self.path, &self.module, params)?;
        let stop = if self.settings.uncoalesced { Stop::BeforeCoalescer } else { Stop::BeforeAllocator };
        let (cache, allocator) = match identity(params) {
            Some(key) => (cache, key.with(serde_json::json!([counts, self.settings.uncoalesced]).to_string())),
            None => (cache.private()?, Key::unique()),
        };
        let emitted = Backend::new(&self.settings)?.emit_with(cache, &[ir], &allocator.text(), |command, folder| {
            let adjust = counts.map(|counts| self.count_giver(counts));
            let (output, reports) =
                run_with_plugin(command, Options { stop, adjust, ..Options::new(params.clone()) }, ir)?;
            files::write(&folder.join(LEFT), &[serde_json::json!(left_to_llvm(reports)?).to_string()])?;
            Ok(output)
        })?;
        let list = emitted.0.join(LEFT);
        let left = serde_json::from_slice(&files::read(&list)?).map_err(|cause| Error::in_file(&list, cause))?;
        Ok(Built { object: Some(emitted.path()), sizes: Some(emitted.sizes()?), left })
    }

    /// Gives each function that the plugin reads the counts of its namesake in the MIR.
    fn count_giver(&self, counts: Counts) -> Arc<dyn Fn(&mut Function) + Send + Sync> {
        let positions: HashMap<_, _> =
            (0..self.module.len()).map(|index| (self.module.name(index).to_owned(), index)).collect();
        Arc::new(move |function| {
            if let Some(&index) = positions.get(&function.name) {
                counts.apply(index, function);
            }
        })
    }
}

/// A hash of all that decides how `params` allocate; `None` if that includes a policy from outside this program,
/// or one from Rust, whose state cannot be seen.
fn identity(params: &Params) -> Option<Key> {
    let (entries, mut named) = (params.entries(), Params::default());
    entries.iter().try_for_each(|entry| named.set(&entry.key, &entry.value)).ok()?;
    let values: Vec<_> = entries.iter().map(|entry| format!("{}={}", entry.key, entry.value)).collect();
    let is_closed = named == *params && !params.eviction.command.is_set();
    Some(Key::new("allocator").with(tools::own_identity().filter(|_| is_closed)?).with_all(&values))
}

/// Runs llc or `clang -cc1` on `input`, with this process as its register allocator.
pub(super) fn run_with_plugin(
    command: &mut Command,
    options: Options,
    input: &[u8],
) -> Result<(Output, Vec<Report>), Error> {
    let server = Server::start(options)?;
    Ok((run_on(server.load_into_llc(command), &[input])?, server.finish()))
}

/// The functions that LLVM allocated. An allocation that the checker rejected is an error, though LLVM stood in.
pub(super) fn left_to_llvm(reports: Vec<Report>) -> Result<Vec<LeftToLlvm>, Error> {
    let sort = |report: Report| match report.status {
        Status::Ok => None,
        Status::Rejected => Some(Err(Error::Rejected { function: report.function, cause: report.detail })),
        status => Some(Ok(LeftToLlvm { function: report.function, cause: status.to_string() })),
    };
    reports.into_iter().filter_map(sort).collect()
}
