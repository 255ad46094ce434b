//! Builds a program with a counter on every edge, runs its workload once, and keeps the counts.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use super::backend::Backend;
use super::cache::scratch;
use super::counters::{self, COUNTER_BYTES, Counters};
use super::execute::Runner;
use super::tools::run_on;
use super::{Built, Cache, Counts, Error, LeftToLlvm, LlvmVariant, MirFile, Program, files};
use crate::plugin::Library;
use crate::target::CounterCode;

const PASS: &str = include_str!("Counters.cpp");
const RUNTIME: &str = include_str!("counter_runtime.c");

/// The counters of one file.
struct Plan {
    counts: Counts,
    /// `None` for a function that cannot be counted.
    functions: Vec<Option<Planned>>,
}

struct Planned {
    name: String,
    /// Where its counters start in the program's table.
    first: usize,
    counters: Counters,
}

impl Program {
    /// Whether its target's blocks can be counted.
    pub fn can_count_blocks(&self) -> bool {
        CounterCode::of(self.facts.target).is_some()
    }

    /// Runs the workload with counters and keeps the counts.
    ///
    /// Nothing is done if the workload declares its inputs, and neither they nor the code have changed.
    pub fn count_blocks(&self, cache: &Cache) -> Result<(), Error> {
        let workload = self.fingerprint()?;
        let is_current =
            |_, file: &MirFile| Ok(Counts::load(&file.path, &file.module)?.is_some_and(|it| it.workload == workload));
        if self.workload.inputs.is_some() && self.map_files(is_current)?.into_iter().all(|current| current) {
            return Ok(());
        }
        let unsupported =
            || Error::in_file(&self.folder, format_args!("blocks cannot be counted on {}", self.target()));
        let steps = CounterCode::of(self.facts.target).ok_or_else(unsupported)?;
        let mut plans = self.map_files(|_, file| Ok(Plan::new(file, &workload)))?;
        let mut length = 0;
        for Planned { first, counters, .. } in plans.iter_mut().flat_map(|plan| plan.functions.iter_mut().flatten()) {
            (*first, length) = (length, length + counters.len());
        }
        let built = self.map_files(|number, file| plans[number].build(file, steps, cache))?;
        let table = self.run_counting(&built, length, cache)?;
        for ((path, mut plan), built) in self.files().iter().zip(plans).zip(built) {
            let read = |it: Planned| {
                let has_counters = !built.left.iter().any(|left| left.function == it.name);
                has_counters.then(|| it.counters.read(&table[it.first..][..it.counters.len()]))
            };
            plan.counts.functions = plan.functions.into_iter().map(|function| function.and_then(read)).collect();
            plan.counts.save(path)?;
        }
        Ok(())
    }

    /// The first `length` counters after the workload, summed over its processes.
    fn run_counting(&self, built: &[Built], length: usize, cache: &Cache) -> Result<Vec<u64>, Error> {
        let folder = scratch()?;
        let [runtime, dumps] = ["counters.c", "counters"].map(|name| folder.path().join(name));
        fs::create_dir(&dumps).map_err(Error::io(&dumps))?;
        // Threads can mix up their notes, and the spare half keeps their counting inside the table.
        files::write(&runtime, &[&runtime_settings(2 * length * COUNTER_BYTES, &dumps), RUNTIME])?;
        self.link(&[self.objects(built)?, vec![runtime]].concat(), &[], folder.path())?;
        let execution = Runner::new(self.facts, false)?.run(self, folder.path())?;
        let processes = files::below(&dumps, &|_| true)?;
        let fault = match &execution.failure {
            Some(failure) => format!("the workload failed with counters ({failure})"),
            None if !self.agrees_with_reference(&execution, cache)? => "the output differs with counters".into(),
            None if processes.is_empty() => "the program must run C constructors to be counted".into(),
            None => {
                let mut table = vec![0; length];
                for process in processes {
                    let bytes = files::read(&dumps.join(process))?;
                    table.iter_mut().zip(bytes.as_chunks().0).for_each(|(sum, word)| *sum += u64::from_le_bytes(*word));
                }
                return Ok(table);
            }
        };
        Err(Error::in_file(&self.folder, fault))
    }
}

impl Plan {
    fn new(file: &MirFile, workload: &str) -> Self {
        let plan = |index| {
            let function = file.module.function(index).ok()?.function;
            Some(Planned { counters: Counters::new(&function.cfg)?, name: function.name, first: 0 })
        };
        Self { counts: Counts::new(&file.module, workload), functions: (0..file.module.len()).map(plan).collect() }
    }

    /// Builds `file` with counters. The functions that it reports as left have none.
    fn build(&self, file: &MirFile, steps: &CounterCode, cache: &Cache) -> Result<Built, Error> {
        let code = |it: &Planned| it.counters.code(steps, it.first);
        let Some(ir) = file.original_ir()? else {
            let functions = file.edited(|index, parsed, text| {
                counters::insert(text, parsed, &self.functions[index].as_ref().map(code).unwrap_or_default())
            })?;
            return file.resume(LlvmVariant::default().resuming(file)?, functions, cache);
        };
        let plan: BTreeMap<_, _> = self.functions.iter().flatten().map(|it| (&it.name, code(it))).collect();
        let plan = serde_json::json!(plan).to_string();
        let pass = Library::build("counters", &[("Counters.cpp", PASS)])?;
        let backend = Backend::new(&file.settings)?.loading(pass.path());
        let emitted = backend.emit_with(cache, &[&ir], &plan, |command, _| {
            let folder = scratch()?;
            let path = folder.path().join("plan.json");
            files::write(&path, &[&plan])?;
            run_on(command.env("OVERSPILL_COUNTERS", path), &[&ir])
        })?;
        let left = |name: &str| LeftToLlvm { function: name.into(), cause: "its blocks differ from the MIR's".into() };
        let left = emitted.log()?.lines().filter_map(|line| line.strip_prefix("not counted: ")).map(left).collect();
        Ok(Built { object: Some(emitted.path()), sizes: None, left })
    }
}

/// The definitions that the runtime expects.
fn runtime_settings(bytes: usize, dumps: &Path) -> String {
    let path: String = dumps.as_os_str().as_encoded_bytes().iter().map(|byte| format!("\\{byte:03o}")).collect();
    format!("#define _DEFAULT_SOURCE\n#define BYTES {bytes}\n#define FILE_PATTERN \"{path}/XXXXXX\"\n")
}
