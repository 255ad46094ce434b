//! Real measurements: the options that ask for them, and the rows of objects.csv and programs.csv.

use super::evaluate::RowFailure;
use crate::cost;
use crate::llvm::{self, Built, Sample};
use crate::parameter::parameters;
use crate::pipeline::Status;

parameters! {
    /// What is measured beyond the cost model. All but the bound need LLVM.
    pub struct Options {
        /// Code and frame bytes per function and object, from what the compiler emits.
        bytes: bool = false;
        /// Run each program's workload, and compare its output with that of LLVM's build.
        output: bool = false;
        /// Executed instructions and memory accesses: by cachegrind on this machine, and from block counts on others.
        executed: bool = false;
        /// Count how often each block runs, and keep the counts with the corpus.
        counts: bool = false;
        /// Time each program that runs on this machine, in many link orders.
        time: bool = false;
        /// Stop timing a program once every ratio to the baseline is known to within this fraction.
        precision: f64 = 0.005, 0.0..=1.0;
        /// The seconds that timing one program may take, if the precision is not reached sooner.
        budget_seconds: f64 = 60.0, 0.0..=1e6;
        /// Timed runs of each link order, of which the fastest counts.
        repeats: u32 = 3, 1..=1000;
        /// Find a lower bound of each function's cost.
        bound: bool = false;
        /// Leave these out, with a notice, where a tool is missing.
        optional: bool = false;
    }
}

impl Options {
    /// Whether programs are built and run for each variant.
    pub fn runs_programs(&self) -> bool {
        self.output || self.executed || self.time
    }

    /// Whether anything is measured.
    pub fn any(&self) -> bool {
        self.bytes || self.counts || self.runs_programs()
    }
}

/// A row of objects.csv or programs.csv, without its keys.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Row {
    pub status: Status,
    /// The whole message, if the row failed.
    pub failure: Option<String>,
    /// Present if code was built.
    pub sizes: Option<TotalSizes>,
    /// What cachegrind saw, or on another machine what the block counts say.
    pub executed: Option<llvm::Executed>,
    /// The sum over the program's functions, if it has block counts.
    pub counted: Option<cost::Executed>,
    /// The geometric mean over layouts.
    pub seconds: Option<f64>,
}

/// The sums over some objects.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct TotalSizes {
    bytes: u64,
    frame_bytes: u64,
    /// The functions in which the variant had no part, and their bytes.
    llvm_alone: u64,
    llvm_alone_bytes: u64,
}

/// A program's samples under one variant, a row of times.csv for each layout.
pub(super) struct Timed {
    /// The variant's position.
    pub variant: usize,
    /// Whether this is the baseline's second timing, which shows how far noise alone moves the result.
    pub is_control: bool,
    pub samples: Vec<Sample>,
}

/// A column's name, and how to get its value.
pub(super) type Column = (&'static str, fn(&Row) -> Option<f64>);

pub(super) const OBJECT_COLUMNS: [Column; 4] = [
    ("bytes", |row| Some(row.sizes?.bytes as f64)),
    ("llvm_alone", |row| Some(row.sizes?.llvm_alone as f64)),
    ("llvm_alone_bytes", |row| Some(row.sizes?.llvm_alone_bytes as f64)),
    ("frame_bytes", |row| Some(row.sizes?.frame_bytes as f64)),
];

const EXECUTED_COLUMNS: [Column; 13] = [
    ("executed_instructions", |row| Some(row.executed?.instructions as f64)),
    ("memory_accesses", |row| Some((row.executed?.reads + row.executed?.writes) as f64)),
    ("memory_reads", |row| Some(row.executed?.reads as f64)),
    ("memory_writes", |row| Some(row.executed?.writes as f64)),
    ("counted_instructions", |row| Some(row.counted?.instructions as f64)),
    ("counted_accesses", |row| Some(row.counted?.accesses() as f64)),
    ("executed_spills", |row| Some(row.counted?.spills as f64)),
    ("executed_reloads", |row| Some(row.counted?.reloads as f64)),
    ("executed_copies", |row| Some(row.counted?.copies as f64)),
    ("executed_remats", |row| Some(row.counted?.remats as f64)),
    ("executed_saves", |row| Some(row.counted?.saves as f64)),
    ("executed_chain_reloads", |row| Some(row.counted?.chain_reloads as f64)),
    ("estimated_cycles", |row| Some(row.counted?.cycles as f64)),
];

/// The columns of programs.csv. Only a timed run has `seconds`, so any other's table is the same each time.
pub(super) fn program_columns(timed: bool) -> Vec<Column> {
    let seconds: Column = ("seconds", |row| row.seconds);
    OBJECT_COLUMNS.into_iter().chain(EXECUTED_COLUMNS).chain(timed.then_some(seconds)).collect()
}

impl Row {
    pub fn failed(RowFailure { status, detail }: RowFailure) -> Self {
        Self { status, failure: Some(detail), ..Self::default() }
    }

    /// The row for some objects, with only their sizes.
    pub fn of(built: &[Built]) -> Self {
        let (mut total, mut allocated) = (TotalSizes::default(), 0);
        for (Built { left, .. }, sizes) in built.iter().map(|it| (it, it.sizes.as_ref())) {
            total.llvm_alone += left.len() as u64;
            let Some(sizes) = sizes else { continue };
            let left_sizes = || left.iter().filter_map(|left| sizes.function(&left.function));
            total.bytes += sizes.text_bytes;
            total.frame_bytes += sizes.functions.values().map(|size| size.frame_bytes).sum::<u64>();
            total.llvm_alone_bytes += left_sizes().map(|size| size.bytes).sum::<u64>();
            allocated += sizes.functions.len().saturating_sub(left_sizes().count());
        }
        let status = if allocated == 0 && total.llvm_alone > 0 { Status::LlvmAlone } else { Status::Ok };
        Self { status, sizes: Some(total), ..Self::default() }
    }
}
