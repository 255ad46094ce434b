//! The measurement columns of `functions.csv`: one table of names and getters.
//!
//! To add a column, add a line to [`Columns::new`], and a field to [`Measurements`] if none has its value yet.

use crate::allocator::{Audit, Stats};
use crate::bound::Bound;
use crate::cost::Parts;
use crate::llvm::FunctionSize;
use crate::pipeline::Score;

/// All that is known of one function under one variant.
#[derive(Clone, Debug)]
pub(super) struct Measurements {
    /// Of the input.
    pub(super) instructions: usize,
    pub(super) score: Score,
    /// Absent if it was not asked for, or the function is not modelled.
    pub(super) bound: Option<Bound>,
    /// Absent if LLVM allocated.
    pub(super) stats: Option<Stats>,
    /// Whether the variant audits its placement networks.
    pub(super) audited: bool,
    /// What llc emitted, if code was built.
    pub(super) size: Option<FunctionSize>,
}

/// Which of the optional columns a run has.
#[derive(Clone, Copy, Default)]
pub(super) struct OptionalColumns {
    /// Some variant audits its networks.
    pub(super) audit: bool,
    /// The lower bound is asked for.
    pub(super) bound: bool,
    /// Some corpus has measured block counts.
    pub(super) executed: bool,
    /// Code is built.
    pub(super) sizes: bool,
}

type Getter = Box<dyn Fn(&Measurements) -> Option<f64> + Send + Sync>;

/// A run's columns, in order.
pub(super) struct Columns(Vec<(String, Getter)>);

impl Columns {
    pub(super) fn new(optional: OptionalColumns) -> Self {
        let mut table = Self(Vec::new());
        table.add("instructions", |row| Some(row.instructions as f64));
        table.add("cost", |row| Some(row.score.cost.total));
        table.add("spills", |row| Some(row.score.cost.spills.into()));
        table.add("reloads", |row| Some(row.score.cost.reloads.into()));
        table.add("copies", |row| Some(row.score.cost.copies.into()));
        table.add("remats", |row| Some(row.score.cost.remats.into()));
        table.add("folds", |row| Some(row.score.cost.folds.into()));
        table.add("callee_saved", |row| Some(row.score.cost.callee_saved.into()));
        table.add("uses_slots", |row| Some(row.score.cost.uses_slots.into()));
        table.add("estimated_bytes", |row| Some(row.score.estimated_bytes?.into()));
        table.add("bare", |row| Some(row.score.cost.bare));
        for (index, part) in Parts::NAMES.into_iter().enumerate() {
            table.add(format!("cost_{part}"), move |row| Some(row.score.cost.parts.values()[index]));
        }
        if optional.bound {
            table.add("bound", |row| Some(row.bound?.total));
            for (index, part) in Parts::NAMES.into_iter().enumerate() {
                table.add(format!("bound_{part}"), move |row| Some(row.bound?.parts.values()[index]));
            }
        }
        for (index, &name) in Stats::COLUMNS.iter().enumerate() {
            table.add(name, move |row| row.stats.as_ref()?.values().nth(index));
        }
        for (index, name) in Audit::columns().enumerate().filter(|_| optional.audit) {
            table.add(name, move |row| row.stats.as_ref().filter(|_| row.audited)?.audit.values().nth(index));
        }
        if optional.executed {
            table.add("executed_spills", |row| Some(row.score.executed?.spills as f64));
            table.add("executed_reloads", |row| Some(row.score.executed?.reloads as f64));
            table.add("executed_copies", |row| Some(row.score.executed?.copies as f64));
            table.add("executed_remats", |row| Some(row.score.executed?.remats as f64));
            table.add("executed_saves", |row| Some(row.score.executed?.saves as f64));
            table.add("executed_chain_reloads", |row| Some(row.score.executed?.chain_reloads as f64));
            table.add("executed_instructions", |row| Some(row.score.executed?.instructions as f64));
            table.add("memory_accesses", |row| Some(row.score.executed?.accesses() as f64));
            table.add("memory_reads", |row| Some(row.score.executed?.reads as f64));
            table.add("memory_writes", |row| Some(row.score.executed?.writes as f64));
            table.add("estimated_cycles", |row| Some(row.score.executed?.cycles as f64));
        }
        if optional.sizes {
            table.add("bytes", |row| Some(row.size?.bytes as f64));
            table.add("frame_bytes", |row| Some(row.size?.frame_bytes as f64));
        }
        table
    }

    /// `get` gives `None` for an empty cell.
    fn add(&mut self, name: impl Into<String>, get: impl Fn(&Measurements) -> Option<f64> + Send + Sync + 'static) {
        self.0.push((name.into(), Box::new(get)));
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, _)| name.as_str())
    }

    /// The cells of a row, which are all empty if it failed.
    pub(super) fn values(&self, row: Option<&Measurements>) -> impl Iterator<Item = Option<f64>> {
        self.0.iter().map(move |(_, get)| get(row?))
    }
}
