//! Builds a program with a counter on every edge, runs its workload once, and keeps the counts.

use std::fs;
use std::path::Path;

use super::cache::scratch;
use super::counters::{self, COUNTER_BYTES, Counters};
use super::execute::Runner;
use super::{Built, Cache, Counts, Error, LlvmVariant, MirFile, Program, files};
use crate::target::CounterCode;

const RUNTIME: &str = include_str!("counter_runtime.c");

/// The counters of one file.
struct Plan {
    counts: Counts,
    /// For each function that can be counted, where its counters start in the program's table.
    functions: Vec<Option<(usize, Counters)>>,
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
        for (first, counters) in plans.iter_mut().flat_map(|plan| plan.functions.iter_mut().flatten()) {
            (*first, length) = (length, length + counters.len());
        }
        let built = self.map_files(|number, file| plans[number].build(file, steps, cache))?;
        let table = self.run_counting(&built, length, cache)?;
        for ((path, mut plan), built) in self.files().iter().zip(plans).zip(built) {
            let read = |(first, counters): (usize, Counters)| counters.read(&table[first..][..counters.len()]);
            plan.counts.functions = plan.functions.into_iter().map(|function| function.map(read)).collect();
            built.left.iter().for_each(|left| plan.counts.functions[left.index] = None);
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
        let plan = |index| Some((0, Counters::new(&file.module.function(index).ok()?.function.cfg)?));
        Self { counts: Counts::new(&file.module, workload), functions: (0..file.module.len()).map(plan).collect() }
    }

    /// Builds `file` with counters. The functions that it reports as left have none.
    fn build(&self, file: &MirFile, steps: &CounterCode, cache: &Cache) -> Result<Built, Error> {
        let code = |index: usize| self.functions[index].as_ref().map(|(first, counters)| counters.code(steps, *first));
        let functions = file.map_resumable(|index, parsed| {
            let code = code(index).unwrap_or_default();
            Ok(file.document(&counters::insert(file.module.document(index), &parsed, &code)))
        })?;
        file.finish(LlvmVariant::default().command(file)?, functions, cache)
    }
}

/// The definitions that the runtime expects.
fn runtime_settings(bytes: usize, dumps: &Path) -> String {
    let path: String = dumps.as_os_str().as_encoded_bytes().iter().map(|byte| format!("\\{byte:03o}")).collect();
    format!("#define _DEFAULT_SOURCE\n#define BYTES {bytes}\n#define FILE_PATTERN \"{path}/XXXXXX\"\n")
}
