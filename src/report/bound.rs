//! How far each variant's cost is above the proven lower bound, and what that gap is made of.

use super::document::{GridCell, ReportText};
use super::metric::{COST, COST_PART, Metric, ValuePair, geomean};
use super::show::{ratio, share};
use super::study::Study;

/// The column of the bound, and with `_` the prefix of its parts.
pub(super) const BOUND: &str = "bound";

/// A cost within this share of its bound has reached it.
const REACHED: f64 = 1e-3;

/// The functions that have both a cost and a bound under `variant`, with the bound as their baseline.
pub(super) fn pairs(cost: Metric, variant: usize) -> impl Iterator<Item = ValuePair> {
    let bound = cost.beside(BOUND);
    cost.data.all().filter_map(move |it| Some(cost.pair(it, bound.value(variant, it)?, cost.value(variant, it)?)))
}

/// Adds the table of gaps, if the run has bounds.
pub(super) fn write(study: &Study, out: &mut ReportText) {
    let cost = study.basic_metric();
    if cost.name != COST || !cost.data.has_values(BOUND) {
        return;
    }
    let parts: Vec<_> = cost.data.columns.iter().filter_map(|name| name.strip_prefix(COST_PART)).collect();
    let name = |variant: usize| ("variant".to_owned(), GridCell::text(&cost.data.variants[variant].name));
    let gap = |variant| {
        let all = || pairs(cost, variant);
        vec![
            name(variant),
            ("ratio".into(), GridCell::number(geomean(all()), ratio)),
            (
                "spilling".into(),
                GridCell::number(geomean(all().filter(|it| study.spilling.members[it.subject])), ratio),
            ),
            ("at the bound".into(), GridCell::count(all().filter(|pair| pair.log_ratio < REACHED).count())),
            ("out of".into(), GridCell::count(all().count())),
        ]
    };
    out.heading("Modelled cost over its lower bound");
    out.grid(study.shown().map(gap).collect());
    out.note(
        "The ratio is the geometric mean of (cost + 1) over (bound + 1), and spilling is that over the functions that \
         spill. No allocation need reach the bound, so the gap is the most that a better allocator could gain.",
    );
    if !cost.data.columns.iter().any(|name| name.starts_with("bound_")) {
        return;
    }
    let shares = |variant| {
        let weighted =
            |gap: &dyn Fn(&ValuePair) -> f64| pairs(cost, variant).map(|it| gap(&it) / (it.candidate + 1.0)).sum();
        let whole: f64 = weighted(&|pair| pair.candidate - pair.baseline);
        let part = |part: &&str| {
            let [ours, bound] = [COST, BOUND].map(|side| cost.data.values(variant, &format!("{side}_{part}")));
            let at =
                |values: &[f64], subject: usize| values.get(subject).copied().filter(|it| !it.is_nan()).unwrap_or(0.0);
            let gap = weighted(&|pair| at(ours, pair.subject) - at(bound, pair.subject));
            (part.replace('_', " "), GridCell::number((whole > 0.0).then(|| gap / whole), share))
        };
        std::iter::once(name(variant)).chain(parts.iter().map(part)).collect::<Vec<_>>()
    };
    out.heading("What the gap to the bound is made of");
    out.grid(study.shown().map(shares).collect());
    out.note(
        "Each part of the cost, less the same part of the bound, as a share of the gap. A function weighs \
         1 / (cost + 1), so that a few hot ones do not decide. The bound's total is proven, but its parts are estimates.",
    );
}
