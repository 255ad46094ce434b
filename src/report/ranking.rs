//! Each variant against the best variant for each function: where does it leave the most on the table?

use super::comparison::{Metric, Pair, highest};
use super::document::{Cell, Document, Grid};
use super::show::ratio;
use super::statistics::log_ratio;
use super::study::Study;
use super::tables::{capitalised, pair_cells};

/// The lowest value of any variant for each subject, with a variant that has it.
pub(super) struct Best<'a> {
    metric: Metric<'a>,
    by_subject: Vec<Option<(usize, f64)>>,
}

impl<'a> Best<'a> {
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
    pub fn pairs(&self, variant: usize) -> impl Iterator<Item = Pair> {
        let metric = self.metric;
        metric.stored(variant).iter().enumerate().filter_map(move |(subject, &stored)| {
            let (candidate, (_, baseline)) = (metric.usable(stored)?, self.by_subject[subject]?);
            Some(Pair { subject, baseline, candidate, log_ratio: log_ratio(baseline, candidate, metric.offset()) })
        })
    }
}

pub(super) fn write(study: &Study, out: &mut Document) {
    let metric = study.primary();
    let (data, best) = (metric.data, Best::new(metric));
    let name = |variant: usize| Cell::text(&data.variants[variant].name);
    let overall = |variant| {
        let (count, sum) = best.pairs(variant).fold((0, 0.0), |(count, sum), pair| (count + 1, sum + pair.log_ratio));
        vec![
            ("variant", name(variant)),
            ("ratio", Cell::number((count > 0).then(|| (sum / count as f64).exp()), ratio)),
            ("best or equal", Cell::count(best.pairs(variant).filter(|pair| pair.log_ratio == 0.0).count())),
            ("out of", Cell::count(count)),
        ]
    };
    out.heading(format!("{} against the best variant for each {}", capitalised(&metric.title()), data.noun()));
    out.grid(study.shown().map(overall).collect());
    out.note(format!("The ratio is the geometric mean of {} over the lowest of any variant.", metric.term()));

    let mut rows = Vec::new();
    for variant in study.shown() {
        for pair in highest(best.pairs(variant), study.options.top, |pair| pair.log_ratio) {
            let mut cells = vec![("variant".into(), name(variant))];
            cells.extend(pair_cells(data, &pair, "best"));
            cells.extend(best.by_subject[pair.subject].map(|(winner, _)| ("best by".into(), name(winner))));
            rows.push(cells);
        }
    }
    if !rows.is_empty() {
        out.heading("Furthest from the best");
        out.grid(Grid::from_iter(rows));
    }
}
