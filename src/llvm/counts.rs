//! How often each block and edge ran in a program's workload: measured once, and kept beside the MIR.

use std::fmt::Write;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::cache::{Key, scratch};
use super::counters::Counters;
use super::execute::Runner;
use super::mir_file::Sorted;
use super::{Built, Cache, Error, LlvmVariant, MirFile, Program, files};
use crate::ir::Function;
use crate::mir::Module;

const EXTENSION: &str = "counts";

/// The measured counts of one MIR file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Counts {
    /// Hashes of what they were measured on.
    mir: String,
    workload: String,
    /// In the file's order; `None` for a function left to LLVM.
    functions: Vec<Option<FunctionCounts>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct FunctionCounts {
    pub blocks: Vec<u64>,
    pub edges: Vec<u64>,
}

/// One function's array of counters in the instrumented program.
struct Table {
    function: usize,
    symbol: String,
    counters: Counters,
}

fn hash(module: &Module) -> String {
    Key::new("mir").with(module.text()).text()
}

impl Counts {
    /// The counts kept for `module`, which was read from `path`. Those of an older file are ignored.
    pub fn load(path: &Path, module: &Module) -> Result<Option<Self>, Error> {
        let Some(text) = Self::stored_text(path)? else { return Ok(None) };
        let counts: Self = serde_json::from_str(&text).map_err(|cause| {
            Error::in_file(&files::companion(path, EXTENSION), format_args!("{cause}; delete it and measure again"))
        })?;
        Ok((counts.mir == hash(module)).then_some(counts))
    }

    /// The same, for allocating by them: it is an error if there are none.
    pub fn require(path: &Path, module: &Module) -> Result<Self, Error> {
        let cause = "frequency.source = \"measured\" needs block counts, and the file has none that fit it; \
                     a run with measure.counts = true takes them";
        Self::load(path, module)?.ok_or_else(|| Error::in_file(path, cause))
    }

    /// The file of counts kept for the MIR at `path`, unread.
    pub fn stored_text(path: &Path) -> Result<Option<String>, Error> {
        let path = files::companion(path, EXTENSION);
        path.is_file().then(|| files::read_input(&path)).transpose()
    }

    /// Gives function number `index` of the file its counts.
    pub fn apply(&self, index: usize, function: &mut Function) {
        let fits = |counts: &&FunctionCounts| {
            counts.blocks.len() == function.cfg.block_count() && counts.edges.len() == function.cfg.edges().len()
        };
        if let Some(counts) = self.functions.get(index).and_then(Option::as_ref).filter(fits) {
            function.measured_counts = Some(counts.blocks.clone());
            function.measured_edge_counts = Some(counts.edges.clone());
        }
    }
}

impl Program {
    /// Whether its target's blocks can be counted.
    pub fn can_count_blocks(&self) -> bool {
        self.facts.counter.is_some()
    }

    /// Runs the workload with counters and keeps the counts, unless those kept are up to date.
    pub fn count_blocks(&self, cache: &Cache) -> Result<(), Error> {
        let workload = self.fingerprint()?;
        let is_current =
            |file: &MirFile| Ok(Counts::load(&file.path, &file.module)?.is_some_and(|c| c.workload == workload));
        if self.map_files(|_, file| is_current(file))?.into_iter().all(|current| current) {
            return Ok(());
        }
        let instrumented = self.map_files(|number, file| {
            let (built, tables) = instrument(file, number, cache)?;
            let counts = Counts {
                mir: hash(&file.module),
                workload: workload.clone(),
                functions: vec![None; file.module.len()],
            };
            Ok((built, (tables, counts)))
        })?;
        let (built, files): (Vec<_>, Vec<_>) = instrumented.into_iter().unzip();
        let dump = self.run_counting(&built, files.iter().flat_map(|(tables, _)| tables), cache)?;
        let mut rest = &dump[..];
        for (path, (tables, mut counts)) in self.files().iter().zip(files) {
            for table in tables {
                let values = rest.split_off(..table.counters.len());
                let values = values.ok_or_else(|| Error::in_file(&self.folder, "the counters were cut short"))?;
                counts.functions[table.function] = Some(table.counters.read(values));
            }
            files::write(&files::companion(path, EXTENSION), &[serde_json::json!(counts).to_string()])?;
        }
        Ok(())
    }

    /// The content of `tables` after the workload, one after another.
    fn run_counting<'a>(
        &self,
        built: &[Built],
        tables: impl Iterator<Item = &'a Table>,
        cache: &Cache,
    ) -> Result<Vec<u64>, Error> {
        let folder = scratch()?;
        let [runtime, dump] = ["counters.c", "counters"].map(|name| folder.path().join(name));
        files::write(&runtime, &[runtime_source(tables, &dump)])?;
        self.link(&[self.objects(built)?, vec![runtime]].concat(), folder.path())?;
        let execution = Runner::new(self.facts, false)?.run(self, folder.path())?;
        let fault = match &execution.failure {
            Some(failure) => format!("the workload failed with counters ({failure})"),
            None if execution != self.execute_reference(false, cache)? => "the output differs with counters".into(),
            None if !dump.is_file() => "the workload must end through exit() to be counted".into(),
            None => {
                return Ok(files::read(&dump)?.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word)).collect());
            }
        };
        Err(Error::in_file(&self.folder, fault))
    }
}

/// Builds file number `number` of a program with counters.
fn instrument(file: &MirFile, number: usize, cache: &Cache) -> Result<(Built, Vec<Table>), Error> {
    let unsupported = || Error::in_file(&file.path, format_args!("blocks cannot be counted on {}", file.facts.target));
    let code = file.facts.counter.as_ref().ok_or_else(unsupported)?;
    let Sorted { resumed, left } = file.map_resumable(|function, parsed| {
        let (document, symbol) = (file.module.document(function), format!("__overspill_{number}_{function}"));
        let Some(counters) = Counters::new(&parsed.function.cfg) else { return Ok((file.document(document), None)) };
        let text = file.document(&counters.instrument(document, &parsed, code, &symbol));
        Ok((text, Some(Table { function, symbol, counters })))
    })?;
    let (resumed, tables): (_, Vec<_>) = resumed.into_iter().unzip();
    let built = file.finish(LlvmVariant::default().command(file)?, Sorted { resumed, left }, cache)?;
    let tables = tables.into_iter().flatten().filter(|_| built.sizes.is_some()).collect();
    Ok((built, tables))
}

/// C that defines the tables and writes them to `dump` after every other destructor.
fn runtime_source<'a>(tables: impl Iterator<Item = &'a Table>, dump: &Path) -> String {
    let (mut arrays, mut writes) = (String::new(), String::new());
    for Table { symbol, counters, .. } in tables {
        let _ = writeln!(arrays, "unsigned long long {symbol}[{}];", counters.len());
        let _ = writeln!(writes, "fwrite({symbol}, sizeof {symbol}, 1, file);");
    }
    let path: String = dump.as_os_str().as_encoded_bytes().iter().map(|byte| format!("\\{byte:03o}")).collect();
    format!(
        "#include <stdio.h>\n{arrays}__attribute__((destructor(101), optnone)) static void dump(void) {{\n\
         FILE *file = fopen(\"{path}\", \"wb\");\nif (!file) return;\n{writes}fclose(file);\n}}\n"
    )
}
