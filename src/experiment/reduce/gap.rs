//! The condition that one allocator does worse than another.

use std::cell::RefCell;

use super::Symptom;
use crate::allocator::Stats;
use crate::analysis::FrequencySource;
use crate::cost::Parts;
use crate::experiment::columns::{Columns, Measurements, OptionalColumns};
use crate::experiment::evaluate::Evaluator;
use crate::experiment::{Contender, RunSettings, WeightedSum};
use crate::ir::Function;
use crate::llvm::{Cache, LlvmOutput, LlvmVariant, MirFile};
use crate::mir::Module;

/// How much worse the loser must do.
#[derive(Clone, Debug)]
pub struct Margin {
    /// What is compared. `None` is the cost, and then the part of it in which most is lost must stay the same.
    pub metric: Option<WeightedSum>,
    /// The loser's value plus 1 must be over this times the winner's plus 1.
    pub factor: f64,
    /// The least difference of the values.
    pub difference: f64,
}

/// Two allocators, of which the first must lose by a margin.
pub struct Gap {
    sides: [Rival; 2],
    margin: Margin,
    metric: WeightedSum,
    /// Of the metric's columns among `columns`.
    positions: Vec<usize>,
    columns: Columns,
    settings: RunSettings,
    cache: Cache,
}

struct Rival {
    contender: Contender,
    /// What LLVM made of the last file, which serves all of its functions.
    last: RefCell<Option<(Module, Option<LlvmOutput>)>>,
}

impl Gap {
    /// Both are scored with the default weights, and with the frequencies of `loser` if it is ours.
    pub fn new(loser: Contender, winner: Contender, margin: Margin) -> Result<Self, String> {
        let metric = margin.metric.clone().map_or_else(|| "cost".parse(), Ok)?;
        let columns = Columns::new(OptionalColumns::default());
        let positions = metric.positions(&columns.names().collect::<Vec<_>>())?;
        for side in [&loser, &winner] {
            let Contender::Llvm(llvm) = side else { continue };
            let is_only_ours = |column: &&str| *column == "estimated_bytes" || Stats::COLUMNS.contains(column);
            if let Some(column) = metric.columns().find(is_only_ours) {
                return Err(format!("LLVM's allocations have no `{column}`"));
            }
            llvm.probe().map_err(|error| error.to_string())?;
        }
        let mut settings = RunSettings::default();
        settings.score.frequency = match &loser {
            Contender::Ours(params) => params.frequency.source,
            Contender::Llvm(_) => FrequencySource::Probabilities,
        };
        let sides = [loser, winner].map(|contender| Rival { contender, last: RefCell::default() });
        let cache = Cache::temporary().map_err(|error| error.to_string())?;
        Ok(Self { sides, margin, metric, positions, columns, settings, cache })
    }

    /// The first side that is LLVM's.
    pub fn llvm(&self) -> Option<&LlvmVariant> {
        self.sides.iter().find_map(|side| if let Contender::Llvm(llvm) = &side.contender { Some(llvm) } else { None })
    }

    pub(super) fn observe(&self, module: &Module, function: &Function) -> Option<Symptom> {
        let mut evaluator = Evaluator::new(function, &self.settings);
        let mut measure = |side: &Rival| {
            let row = side.measure(&mut evaluator, module, &self.cache)?;
            let values: Vec<_> = self.columns.values(Some(&row)).collect();
            Some((self.metric.of(self.positions.iter().map(|&position| values[position]))?, row.score.cost.parts))
        };
        let Margin { factor, difference, .. } = self.margin;
        let is_wide = |worse: f64, better: f64| worse + 1.0 > factor * (better + 1.0) && worse - better >= difference;
        // No cost or count is below 0, so the winner often need not run.
        let (worse, worse_parts) = measure(&self.sides[0]).filter(|&(worse, _)| is_wide(worse, 0.0))?;
        let (better, better_parts) = measure(&self.sides[1]).filter(|&(better, _)| is_wide(worse, better))?;
        let [loser, winner] = [(0, "the variant"), (1, "the baseline")]
            .map(|(side, ours)| if matches!(self.sides[side].contender, Contender::Llvm(_)) { "LLVM" } else { ours });
        let description = format!("{} is {worse:.2} for {loser} and {better:.2} for {winner}", self.metric);
        Some(match self.margin.metric {
            Some(_) => Symptom { kind: String::new(), description },
            None => {
                let part = most_lost(&worse_parts, &better_parts);
                Symptom {
                    kind: part.into(),
                    description: format!("{description}, mostly for {}", part.replace('_', " ")),
                }
            }
        })
    }
}

impl Rival {
    fn measure(&self, evaluator: &mut Evaluator, module: &Module, cache: &Cache) -> Option<Measurements> {
        let llvm = match &self.contender {
            Contender::Ours(params) => return evaluator.ours(params, &[], false, &|_, _| Ok(())).result.ok(),
            Contender::Llvm(llvm) => llvm,
        };
        let mut last = self.last.borrow_mut();
        last.take_if(|(seen, _)| !std::ptr::eq(seen.text(), module.text()));
        let (_, output) = last.get_or_insert_with(|| {
            let file = MirFile::new(module.file_name().as_ref(), module.clone());
            (module.clone(), file.and_then(|file| llvm.allocate(&file, cache)).ok())
        });
        evaluator.theirs(output.as_ref()?).result.ok()
    }
}

/// The name of the part of the cost in which `worse` is furthest above `better`.
fn most_lost(worse: &Parts, better: &Parts) -> &'static str {
    let losses = worse.values().into_iter().zip(better.values()).map(|(worse, better)| worse - better);
    losses.zip(Parts::NAMES).max_by(|a, b| a.0.total_cmp(&b.0)).map_or("", |(_, name)| name)
}
