//! Each variant's cost against its size, in real bytes if they were measured.

use super::{crowd, grouped};
use crate::experiment::plain;
use crate::experiment::results::{Manifest, Table, VariantRecord};
use crate::report::chart::{Chart, Curve, Panel, Pen, Scale, Xy, curve_panel, legend_of};
use crate::report::comparison::VariantFigures;
use crate::report::study::Comparisons;

/// The most points of a sweep that are each named.
const NAMED: usize = 12;

type Placed<'a> = (&'a VariantRecord, Xy, Pen);

pub(super) fn chart(manifest: &Manifest, comparisons: &Comparisons, pens: &[Pen]) -> Option<Chart> {
    let named = |name| comparisons.find(Table::Functions, name);
    let (cost, bytes) = (comparisons.basic(), named("bytes").or(named("estimated_bytes"))?);
    cost.ranked().first().filter(|_| cost.metric.is_modelled_cost())?;
    let place = |it: &VariantFigures| {
        let point = (bytes.ratio(&bytes.find(it.pairing)?.overall)?, cost.ratio(&it.overall)?);
        Some((&manifest.variants[it.pairing.variant], point, pens[it.pairing.variant]))
    };
    let placed: Vec<_> = cost.variants.iter().filter_map(place).collect();
    let panel = |title: &str, placed: &[Placed]| {
        let (curves, tags) = series(placed);
        let x = Scale::ratio(format!("total {}", bytes.metric.title())).over(curves.iter().flat_map(Curve::xs));
        Panel { title: title.into(), tags, ..curve_panel(x, Scale::ratio("cost (geometric mean)"), &curves) }
    };
    let reach = |side: fn(Xy) -> f64| placed.iter().map(|it| side(it.1).ln().abs()).fold(f64::MIN_POSITIVE, f64::max);
    let (wide, tall) = (reach(|point| point.0), reach(|point| point.1));
    let distances: Vec<_> =
        placed.iter().map(|(_, (x, y), _)| (x.ln().abs() / wide).max(y.ln().abs() / tall)).collect();
    let panels = match crowd(&distances) {
        Some(near) => {
            let near: Vec<_> = placed.iter().zip(near).filter_map(|(&it, near)| near.then_some(it)).collect();
            vec![Panel { tags: Vec::new(), ..panel("All", &placed) }, panel("Closer", &near)]
        }
        None => vec![panel("", &placed)],
    };
    let note = format!(
        "Both are ratios to {}; down and left is better. A sweep's points are marked with its values.",
        cost.baseline
    );
    let chart = Chart::new(format!("Modelled cost against {}", bytes.metric.title()), panels, 2);
    Some(chart.with_note(note).with_legend(legend_of(&series(&placed).0)))
}

/// A curve for each group of variants, and the values of its sweep as tags.
fn series(placed: &[Placed]) -> (Vec<Curve>, Vec<(Xy, String)>) {
    let (mut curves, mut tags) = (Vec::new(), Vec::new());
    for (name, group) in grouped(placed.iter().map(|it| (it.0.group.clone(), it))) {
        let points = group.iter().map(|it| it.1);
        let curve = if group[0].0.swept.len() == 1 { Curve::new(name, points) } else { Curve::scattered(name, points) };
        curves.push(curve.with_pens(group.iter().map(|it| it.2)));
        let swept = group.iter().filter(|it| !it.0.swept.is_empty() && group.len() <= NAMED);
        tags.extend(swept.map(|it| (it.1, it.0.swept.values().map(plain).collect::<Vec<_>>().join(", "))));
    }
    (curves, tags)
}
