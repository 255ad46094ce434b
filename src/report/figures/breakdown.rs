//! What each variant's cost is made of.

use super::rows;
use crate::report::chart::{Axis, Chart, Ink, Mark, Panel, Scale};
use crate::report::comparison::{Comparison, Standing};
use crate::report::study::{COUNTS, PART};

pub(super) fn chart(comparison: &Comparison) -> Option<Chart> {
    let data = comparison.metric.data;
    let (rows, y, remark) = rows(comparison, true);
    let present = |&column: &usize| rows.iter().any(|it| data.variants[it.contest.variant].totals[column].1 != 0.0);
    let (parts, counts): (Vec<_>, Vec<_>) =
        (0..data.summed.len()).partition(|&column| data.summed[column].starts_with(PART));
    // A kind has one colour in both panels, and in every run.
    let kind = |column: usize| data.summed[column].trim_start_matches(PART);
    let mut kinds = COUNTS.to_vec();
    kinds.extend(parts.iter().map(|&column| kind(column)).filter(|kind| !COUNTS.contains(kind)));
    let ink = |column| Ink::of(kinds.iter().position(|&it| it == kind(column)).unwrap_or(0), kinds.len()).solid();
    let mut panels = Vec::new();
    for (title, mut columns) in [("Cost", parts), ("Instructions added", counts)] {
        columns.sort_by_key(|&column| kinds.iter().position(|&it| it == kind(column)));
        let stacks: Vec<_> = rows.iter().map(|standing| stack(comparison, standing, &columns)).collect();
        let inks: Vec<_> = columns.iter().map(|&column| ink(column)).collect();
        panels.extend((!columns.is_empty()).then(|| panel(title, y.clone(), &stacks, &inks)));
    }
    panels.first()?;
    let entry = |name: &&str| (0..data.summed.len()).filter(present).find(|&column| kind(column) == *name);
    let legend = kinds.iter().filter_map(entry).map(|column| (kind(column).replace('_', " "), ink(column))).collect();
    let share = rows.iter().filter_map(|it| it.overall.largest).map(|(_, share)| share).fold(0.0, f64::max);
    let mut note =
        format!("Sums over the functions that a variant and {} both allocated.{remark}", comparison.baseline);
    note += &match share {
        0.0 => " None of them costs anything.".into(),
        _ => format!(" One function has up to {:.0}% of a variant's cost. Credits go left of zero.", share * 100.0),
    };
    Some(Chart::new("What the modelled cost is made of", panels, 2).with_note(note).with_legend(legend))
}

/// Each column's total over the baseline's sum of them all, or as it is where that sum is zero.
fn stack(comparison: &Comparison, standing: &Standing, columns: &[usize]) -> Vec<f64> {
    let totals = &comparison.metric.data.variants[standing.contest.variant].totals;
    let whole: f64 = columns.iter().map(|&column| totals[column].0).sum();
    columns.iter().map(|&column| totals[column].1 / if whole > 0.0 { whole } else { 1.0 }).collect()
}

fn panel(title: &str, y: Axis, stacks: &[Vec<f64>], inks: &[Ink]) -> Panel {
    let (mut bars, mut ends) = (Vec::new(), vec![0.0, 1.0]);
    for (row, stack) in stacks.iter().enumerate() {
        let (mut left, mut right) = (0.0, 0.0);
        for (&length, &ink) in stack.iter().zip(inks).filter(|(length, _)| **length != 0.0) {
            let end = if length < 0.0 { &mut left } else { &mut right };
            let (from, to) = (f64::min(*end, *end + length), f64::max(*end, *end + length));
            bars.push(Mark::Bar([(from, row as f64 - 0.34), (to, row as f64 + 0.34)], ink));
            *end += length;
        }
        ends.extend([left, right]);
    }
    let mut panel = Panel::new(title, Scale::linear("baseline's sum = 1").over(ends), y);
    panel.marks.extend(bars);
    panel
}
