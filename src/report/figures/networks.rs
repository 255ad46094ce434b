//! What `placement.audit` found: how often the networks miss the optimum, by how much, and how they get there.

use super::ROWS;
use crate::allocator::Audit;
use crate::experiment::results::{StoreError, Table};
use crate::report::chart::{Axis, Chart, Curve, Ink, Mark, Panel, Scale};
use crate::report::statistics::Sample;
use crate::report::study::Study;

/// How many variants, from the first, get a curve. More would hide each other.
const CURVES: usize = 4;

/// One variant's audits.
struct Audited<'a> {
    name: &'a str,
    /// Each function that had a network.
    functions: Vec<Audit>,
}

impl Audited<'_> {
    /// The mean of a sum over all networks.
    fn mean(&self, sum: impl Fn(&Audit) -> f64) -> f64 {
        let networks: u64 = self.functions.iter().map(|audit| audit.networks).sum();
        self.functions.iter().map(sum).sum::<f64>() / networks as f64
    }
}

/// The charts, with their names; none if no network was audited.
pub(super) fn charts(study: &Study) -> Result<Vec<(String, Chart)>, StoreError> {
    let variants = read(study)?;
    if variants.is_empty() {
        return Ok(Vec::new());
    }
    let few = &variants[..variants.len().min(CURVES)];
    let seed = study.run.manifest.seed;
    let misses = shares("Networks that miss the optimum", &variants, |audit| audit.missed, seed);
    let mut charts = vec![("misses", misses), ("gap", gaps(few)), ("energy", energy(few))];
    if variants.iter().flat_map(|it| &it.functions).any(|audit| audit.order_dependent > 0) {
        let title = "Networks whose answer depends on the order of the links";
        charts.push(("link-order", shares(title, &variants, |audit| audit.order_dependent, seed)));
    }
    Ok(charts.into_iter().map(|(name, chart)| (format!("network-{name}"), chart)).collect())
}

fn read(study: &Study) -> Result<Vec<Audited<'_>>, StoreError> {
    let mut rows = study.run.rows(Table::Functions)?;
    let columns: Option<Vec<_>> = Audit::columns().map(|name| rows.find(&name)).collect();
    let Some(columns) = columns.filter(|_| !study.across_runs) else { return Ok(Vec::new()) };
    let shown = study.shown().map(|variant| &study.run.manifest.variants[variant]);
    let audits = shown.filter(|it| it.parameters.get("placement.audit") == Some(&true.into())).take(ROWS);
    let mut variants: Vec<_> = audits.map(|it| Audited { name: &it.name, functions: Vec::new() }).collect();
    let name = rows.column("variant")?;
    while let Some(row) = rows.next_row()? {
        let Some(variant) = variants.iter_mut().find(|it| it.name == row.text(name)) else { continue };
        let cells: Vec<_> = columns.iter().map(|&column| row.number(column)).collect::<Result<_, _>>()?;
        let audit = Audit::from_values(cells.into_iter().map(Option::unwrap_or_default));
        variant.functions.extend((audit.networks > 0).then_some(audit));
    }
    variants.retain(|variant| !variant.functions.is_empty());
    Ok(variants)
}

/// The percentage of each variant's networks that `count` counts.
fn shares(title: &str, variants: &[Audited], count: fn(&Audit) -> u64, seed: u64) -> Chart {
    let percentages = |variant: &Audited| {
        let mut sample = Sample::new(1.0);
        for (function, audit) in (0..).zip(&variant.functions) {
            sample.push(function, audit.networks as f64, count(audit) as f64);
        }
        let share = variant.mean(|audit| count(audit) as f64);
        let (low, high) = sample.estimate(seed).and_then(|it| it.totals.interval).unwrap_or((share, share));
        [share, low, high].map(|share| 100.0 * share)
    };
    let rows: Vec<_> = variants.iter().map(percentages).collect();
    let x = Scale::linear("% of networks").over(rows.iter().flatten().copied().chain([0.0]));
    let mut panel = Panel::new("", x, Axis::rows(variants.iter().map(|it| it.name.into()).collect()));
    for (y, [share, low, high]) in (0..).map(f64::from).zip(rows) {
        panel.marks.extend([Mark::Line(vec![(low, y), (high, y)], Ink::LOWER), Mark::Marker((share, y), Ink::LOWER)]);
        panel.asides.push((y, if share == 0.0 { "0".into() } else { format!("{share:.2} ({low:.2}–{high:.2})") }));
    }
    Chart::new(title, vec![panel], 1).with_note("With 95% bootstrap intervals by function.")
}

fn gaps(variants: &[Audited]) -> Chart {
    let curve = |variant: &Audited| {
        let share = |index: usize| 100.0 * variant.mean(|audit| audit.missed_by[index] as f64);
        Curve::new(variant.name, Audit::MARGINS.into_iter().zip((0..).map(share)))
    };
    let (x, y) = (Scale::log("gap, % of the optimum"), Scale::linear("% of networks with a larger gap"));
    Chart::lines("The gap to the optimum", x, y, &variants.iter().map(curve).collect::<Vec<_>>())
        .with_note("The gap is (cost - optimum) / (optimum + 1), on the two-state cost of the complete network.")
}

fn energy(variants: &[Audited]) -> Chart {
    let curve = |variant: &Audited| {
        let ratio = |index: usize| variant.mean(|audit| audit.energy_after[index]).exp();
        Curve::new(variant.name, Audit::UPDATES.into_iter().map(|updates| updates as f64).zip((0..).map(ratio)))
    };
    let (x, y) = (Scale::log("node updates"), Scale::ratio("energy over the optimum"));
    Chart::lines("Energy against updates", x, y, &variants.iter().map(curve).collect::<Vec<_>>())
        .with_note("Geometric mean over networks of (two-state cost + 1) ratios. Undecided nodes count as spilled.")
}
