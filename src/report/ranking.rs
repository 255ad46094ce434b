//! Where does a variant leave the most to gain? Functions ranked against the best variant for each, or against the bound.

use super::bound::{self, BOUND};
use super::comparison::highest;
use super::document::{Grid, GridCell, ReportText};
use super::metric::{COST, Metric, ValuePair, geomean};
use super::show::{capitalised, ratio};
use super::study::Study;
use super::tables::pair_cells;
use crate::experiment::results::StoreError;

/// The lowest value of any variant for each subject, with a variant that has it.
pub(super) struct BestVariants<'a> {
    metric: Metric<'a>,
    by_subject: Vec<Option<(usize, f64)>>,
}

impl<'a> BestVariants<'a> {
    pub fn new(metric: Metric<'a>) -> Self {
        let mut by_subject: Vec<Option<(usize, f64)>> = vec![None; metric.data.subjects.len()];
        for variant in 0..metric.data.variants.len() {
            for (best, &stored) in by_subject.iter_mut().zip(metric.stored(variant)) {
                if let Some(value) = metric.usable(stored).filter(|&value| best.is_none_or(|best| value < best.1)) {
                    *best = Some((variant, value));
                }
            }
        }
        Self { metric, by_subject }
    }

    pub fn exists(&self, subject: usize) -> bool {
        self.by_subject[subject].is_some()
    }

    /// The subjects that `variant` measured, with the best value as their baseline.
    pub fn pairs(&self, variant: usize) -> impl Iterator<Item = ValuePair> {
        let metric = self.metric;
        metric
            .data
            .all()
            .filter_map(move |it| Some(metric.pair(it, self.by_subject[it]?.1, metric.value(variant, it)?)))
    }
}

pub(super) fn against_best(study: &Study) -> ReportText {
    let (metric, mut out) = (study.basic_metric(), ReportText::default());
    let (data, best) = (metric.data, BestVariants::new(metric));
    let name = |variant: usize| GridCell::text(&data.variants[variant].name);
    let overall = |variant| {
        let sum = |side: fn(ValuePair) -> f64| best.pairs(variant).map(side).sum::<f64>();
        let totals = Some(sum(|pair| pair.candidate) / sum(|pair| pair.baseline)).filter(|it| it.is_finite());
        vec![
            ("variant", name(variant)),
            ("ratio", GridCell::number(if metric.adds_up() { totals } else { geomean(best.pairs(variant)) }, ratio)),
            ("best or equal", GridCell::count(best.pairs(variant).filter(|pair| pair.log_ratio == 0.0).count())),
            ("out of", GridCell::count(best.pairs(variant).count())),
        ]
    };
    out.heading(format!("{} against the best variant for each {}", capitalised(&metric.title()), data.noun()));
    out.grid(study.shown().map(overall).collect());
    out.note(match metric.adds_up() {
        true => "The ratio is the variant's total over the total of the lowest values of any variant.".into(),
        false => format!("The ratio is the geometric mean of {} over the lowest of any variant.", metric.term()),
    });
    let mut rows = Vec::new();
    for variant in study.shown() {
        for pair in highest(best.pairs(variant), study.options.top, |pair| metric.movement(pair)) {
            let mut cells = vec![("variant".into(), name(variant))];
            cells.extend(pair_cells(metric, &pair, "best"));
            cells.extend(best.by_subject[pair.subject].map(|(winner, _)| ("best by".into(), name(winner))));
            rows.push(cells);
        }
    }
    out.table("Furthest from the best", Grid::from_iter(rows));
    out
}

pub(super) fn against_bound(study: &Study) -> Result<ReportText, StoreError> {
    let (cost, mut out) = (study.basic_metric(), ReportText::default());
    if cost.name != COST || !cost.data.has_values(BOUND) {
        let cause = "only the cost has a lower bound, and only in a run with `measure.bound = true`";
        return Err(StoreError::invalid(&study.run.path, cause));
    }
    bound::write(study, &mut out);
    let furthest = |variant: usize| {
        let name = ("variant".into(), GridCell::text(&cost.data.variants[variant].name));
        let pairs = highest(bound::pairs(cost, variant), study.options.top, |pair| pair.log_ratio);
        pairs.into_iter().map(move |pair| [vec![name.clone()], pair_cells(cost, &pair, BOUND)].concat())
    };
    out.table("Furthest from the bound", study.shown().flat_map(furthest).collect());
    Ok(out)
}
