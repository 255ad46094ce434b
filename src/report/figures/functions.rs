//! Charts that show every function: the scatter and the performance profile.

use super::DISTINCT;
use crate::report::chart::{Chart, Panel, Pen, Scale};
use crate::report::comparison::{Comparison, VariantFigures};
use crate::report::metric::ValuePair;
use crate::report::ranking::BestVariants;
use crate::report::show::capitalised;
use crate::report::show::counted;

const SCATTERS: usize = 6;

/// The factors at which a profile is evaluated.
const STEPS: usize = 160;

/// The share of the functions that are behind the best that a profile's axis must reach.
const REACH: f64 = 0.98;

/// The most variants drawn in grey.
const BACKGROUND: usize = 64;

pub(super) fn scatter(comparison: &Comparison, pens: &[Pen]) -> Option<Chart> {
    let (metric, mut shown) = (comparison.metric, comparison.extremes(SCATTERS));
    shown.first()?;
    shown.sort_by_key(|variant| variant.pairing.variant);
    let point = move |pair: ValuePair| (pair.baseline + metric.offset(), pair.ratio());
    let points = || shown.iter().flat_map(|variant| metric.pairs(variant.pairing)).map(point);
    let x = Scale::log(format!("baseline's {}", metric.term())).over(points().map(|point| point.0));
    let y = Scale::ratio("ratio").over(points().map(|point| point.1));
    let columns = if shown.len() == 4 { 2 } else { shown.len().min(3) };
    let panel = |variant: &&VariantFigures| {
        let mut panel = Panel::new(comparison.name(variant.pairing.variant), x.clone(), y.clone());
        panel.cloud(metric.pairs(variant.pairing).map(point), [96, 56, 40][columns - 1], pens[variant.pairing.variant]);
        panel
    };
    let (noun, title) = (metric.data.noun(), metric.title());
    let mut note = format!("Below the line a {noun} has lower {title}. A darker dot stands for more {noun}s.");
    if comparison.ranked().len() > SCATTERS {
        note += " These are the lowest and the highest variants.";
    }
    let title = format!("Each {noun} against {}", comparison.baseline);
    Some(Chart::new(title, shown.iter().map(panel).collect(), columns).with_note(note))
}

/// For each factor, the share of functions on which a variant is within that factor of the best.
pub(super) fn profile(comparison: &Comparison, pens: &[Pen]) -> Option<Chart> {
    let metric = comparison.metric;
    let best = BestVariants::new(metric);
    let baseline = comparison.variants.iter().find(|variant| variant.pairing.is_baseline())?;
    let (mut named, all) = (comparison.extremes(DISTINCT - 1), comparison.extremes(BACKGROUND));
    named.sort_by_key(|variant| variant.pairing.variant);
    // Where a variant has no row the curves would not be comparable. Where it failed, it is never within reach.
    let tried = |subject: usize| all.iter().chain([&baseline]).all(|it| metric.was_tried(it.pairing.variant, subject));
    let common: Vec<_> = (0..metric.data.subjects.len()).map(|it| best.exists(it) && tried(it)).collect();
    let count = common.iter().filter(|&&common| common).count();
    if named.is_empty() || count == 0 {
        return None;
    }
    let gaps = |variant: &VariantFigures| {
        best.pairs(variant.pairing.variant).filter(|pair| common[pair.subject]).map(|pair| pair.log_ratio)
    };
    let reach = named.iter().chain([&baseline]).map(|it| reach(gaps(it))).fold(0.01, f64::max);
    let curve = |variant: &VariantFigures| shares(gaps(variant), reach, count);
    let others = all.iter().filter(|it| named.iter().all(|other| other.pairing != it.pairing));
    let mut curves: Vec<_> = others.map(|variant| (curve(variant), Pen::MUTED)).collect();
    let mut legend = Vec::new();
    for variant in named.iter().chain([&baseline]) {
        let pen = pens[variant.pairing.variant];
        curves.push((curve(variant), pen));
        legend.push((comparison.name(variant.pairing.variant).into(), pen));
    }
    legend.extend((all.len() > named.len()).then(|| ("other variants".into(), Pen::MUTED)));
    let noun = metric.data.noun();
    let x = Scale::log(format!("{} as a multiple of the best variant's", metric.term())).over([1.0, reach.exp()]);
    let y =
        Scale::linear(format!("% of {noun}s")).over(curves.iter().map(|(points, _)| points[0].1).chain([99.0, 100.0]));
    let mut panel = Panel::new("", x, y);
    curves.iter().for_each(|(points, pen)| panel.line(points, *pen));
    let note = format!(
        "The share of {} within a factor of the best variant for each. Higher is better.",
        counted(count, noun)
    );
    let title = format!("{}: performance profile", capitalised(&metric.title()));
    Some(Chart::new(title, vec![panel], 1).with_note(note).with_legend(legend))
}

/// The gap that nearly all of the `gaps` above zero stay under.
fn reach(gaps: impl Iterator<Item = f64>) -> f64 {
    let mut behind: Vec<_> = gaps.filter(|&gap| gap > 0.0).collect();
    let rank = (behind.len() as f64 * REACH) as usize;
    if behind.is_empty() { 0.0 } else { *behind.select_nth_unstable_by(rank, f64::total_cmp).1 }
}

fn shares(gaps: impl Iterator<Item = f64>, reach: f64, count: usize) -> Vec<(f64, f64)> {
    let mut within = [0usize; STEPS + 1];
    gaps.filter(|&gap| gap <= reach).for_each(|gap| within[(gap / reach * STEPS as f64).ceil() as usize] += 1);
    let mut total = 0;
    let point = |(step, added): (usize, &usize)| {
        total += added;
        ((reach * step as f64 / STEPS as f64).exp(), 100.0 * total as f64 / count as f64)
    };
    within.iter().enumerate().map(point).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_profile_counts_ties_at_once_and_failures_never() {
        let points = shares([0.0, 0.0, 2f64.ln(), 4f64.ln()].into_iter(), 4f64.ln(), 5);
        assert_eq!([0, STEPS / 2 - 1, STEPS / 2, STEPS].map(|step| points[step].1), [40.0, 40.0, 60.0, 80.0]);
    }
}
