//! What each variant's cost is made of.

use super::rows;
use crate::report::chart::{Chart, ChartAxis, ChartMark, Panel, Pen, Scale};
use crate::report::columns::COUNTS;
use crate::report::comparison::Comparison;
use crate::report::metric::{COST, COST_PART, Pairing};
use crate::report::show::share;

pub(super) fn chart(comparison: &Comparison) -> Option<Chart> {
    let columns = &comparison.metric.data.columns;
    let (rows, y, remark) = rows(comparison, true);
    // A kind has one colour in both panels, and in every run.
    let mut kinds = COUNTS.to_vec();
    kinds.extend(columns.iter().filter_map(|it| it.strip_prefix(COST_PART)).filter(|kind| !COUNTS.contains(kind)));
    let pens: Vec<_> = (0..kinds.len()).map(Pen::fill).collect();
    let (mut panels, mut is_drawn) = (Vec::new(), vec![false; kinds.len()]);
    for (title, prefix) in [("Cost", COST_PART), ("Instructions added", "")] {
        let names: Vec<_> = kinds.iter().map(|kind| format!("{prefix}{kind}")).collect();
        if comparison.metric.name == COST && names.iter().any(|name| columns.contains(name)) {
            let stacks: Vec<_> = rows.iter().map(|variant| stack(comparison, variant.pairing, &names)).collect();
            stacks
                .iter()
                .flat_map(|it| it.iter().enumerate())
                .for_each(|(kind, &length)| is_drawn[kind] |= length != 0.0);
            panels.push(panel(title, y.clone(), &stacks, &pens));
        }
    }
    panels.first()?;
    let legend =
        (0..kinds.len()).filter(|&kind| is_drawn[kind]).map(|kind| (kinds[kind].replace('_', " "), pens[kind]));
    let largest = rows.iter().filter_map(|it| it.overall.largest).map(|(_, share)| share).fold(0.0, f64::max);
    let mut note =
        format!("Sums over the functions that a variant and {} both allocated.{remark}", comparison.baseline);
    note += &match largest {
        0.0 => " None of them costs anything.".into(),
        _ => format!(" One function has up to {} of a variant's cost. Credits go left of zero.", share(largest)),
    };
    Some(Chart::new("What the modelled cost is made of", panels, 2).with_note(note).with_legend(legend.collect()))
}

/// Each column's total over the baseline's sum of them all, or as it is where that sum is zero.
fn stack(comparison: &Comparison, pairing: Pairing, columns: &[String]) -> Vec<f64> {
    let total = |variant: usize, column: &String| {
        let values = comparison.metric.data.values(variant, column);
        comparison
            .metric
            .pairs(pairing)
            .filter_map(|pair| values.get(pair.subject))
            .filter(|it| !it.is_nan())
            .sum::<f64>()
    };
    let whole: f64 = columns.iter().map(|column| total(pairing.baseline, column)).sum();
    columns.iter().map(|column| total(pairing.variant, column) / if whole > 0.0 { whole } else { 1.0 }).collect()
}

fn panel(title: &str, y: ChartAxis, stacks: &[Vec<f64>], pens: &[Pen]) -> Panel {
    let (mut bars, mut ends) = (Vec::new(), vec![0.0, 1.0]);
    for (row, stack) in stacks.iter().enumerate() {
        let (mut left, mut right) = (0.0, 0.0);
        for (&length, &pen) in stack.iter().zip(pens).filter(|(length, _)| **length != 0.0) {
            let end = if length < 0.0 { &mut left } else { &mut right };
            let (from, to) = (f64::min(*end, *end + length), f64::max(*end, *end + length));
            bars.push(ChartMark::Bar([(from, row as f64 - 0.34), (to, row as f64 + 0.34)], pen));
            *end += length;
        }
        ends.extend([left, right]);
    }
    let mut panel = Panel::new(title, Scale::linear("baseline's sum = 1").over(ends), y);
    panel.marks.extend(bars);
    panel
}
