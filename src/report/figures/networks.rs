//! What `placement.audit` found: how often the networks miss the optimum, by how much, and how they get there.

use super::ROWS;
use crate::allocator::Audit;
use crate::experiment::results::{StoreError, Table};
use crate::report::chart::{Chart, ChartAxis, ChartMark, Curve, Panel, Pen, Scale};
use crate::report::statistics::Sample;
use crate::report::study::Study;

/// How many variants, from the first, get a curve. More would hide each other.
const CURVES: usize = 4;

/// One variant's audits.
struct Audited<'a> {
    name: &'a str,
    pen: Pen,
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
pub(super) fn charts(study: &Study, pens: &[Pen]) -> Result<Vec<(String, Chart)>, StoreError> {
    let variants = read(study, pens)?;
    if variants.is_empty() {
        return Ok(Vec::new());
    }
    let few = &variants[..variants.len().min(CURVES)];
    let misses = shares("Networks that miss the optimum", &variants, |audit| audit.missed);
    let mut charts = vec![("misses", misses), ("gap", gaps(few)), ("energy", energy(few))];
    if variants.iter().flat_map(|it| &it.functions).any(|audit| audit.order_dependent > 0) {
        let title = "Networks whose answer depends on the order of the links";
        charts.push(("link-order", shares(title, &variants, |audit| audit.order_dependent)));
    }
    Ok(charts.into_iter().map(|(name, chart)| (format!("network-{name}"), chart)).collect())
}

fn read<'a>(study: &'a Study, pens: &[Pen]) -> Result<Vec<Audited<'a>>, StoreError> {
    let mut rows = study.run.rows(Table::Functions)?;
    let columns: Option<Vec<_>> = Audit::columns().map(|name| rows.find(&name)).collect();
    let Some(columns) = columns.filter(|_| !study.across_runs) else { return Ok(Vec::new()) };
    let shown = study.shown().map(|variant| (&study.run.manifest.variants[variant], pens[variant]));
    let audits = shown.filter(|(it, _)| it.parameters.get("placement.audit") == Some(&true.into())).take(ROWS);
    let mut variants: Vec<_> = audits.map(|(it, pen)| Audited { name: &it.name, pen, functions: Vec::new() }).collect();
    let name = rows.column("variant")?;
    while !variants.is_empty()
        && let Some(row) = rows.next_row()?
    {
        let Some(variant) = variants.iter_mut().find(|it| it.name == row.text(name)) else { continue };
        let cells: Vec<_> = columns.iter().map(|&column| row.number(column)).collect::<Result<_, _>>()?;
        let audit = Audit::from_values(cells.into_iter().map(Option::unwrap_or_default));
        variant.functions.extend((audit.networks > 0).then_some(audit));
    }
    variants.retain(|variant| !variant.functions.is_empty());
    Ok(variants)
}

/// The percentage of each variant's networks that `count` counts.
fn shares(title: &str, variants: &[Audited], count: fn(&Audit) -> u64) -> Chart {
    let percentages = |variant: &Audited| {
        let mut sample = Sample::new(1.0);
        for (function, audit) in (0..).zip(&variant.functions) {
            sample.push(function, audit.networks as f64, count(audit) as f64);
        }
        let share = variant.mean(|audit| count(audit) as f64);
        let (low, high) = sample.ratios().and_then(|it| it.totals.interval).unwrap_or((share, share));
        [share, low, high.min(1.0)].map(|share| 100.0 * share)
    };
    let rows: Vec<_> = variants.iter().map(percentages).collect();
    let x = Scale::linear("% of networks").over(rows.iter().flatten().copied().chain([0.0]));
    let mut panel = Panel::new("", x, ChartAxis::rows(variants.iter().map(|it| it.name.into()).collect()));
    for ((y, [share, low, high]), Audited { pen, .. }) in (0..).map(f64::from).zip(rows).zip(variants) {
        panel.marks.extend([ChartMark::Line(vec![(low, y), (high, y)], *pen), ChartMark::Marker((share, y), *pen)]);
        panel.asides.push((y, if share == 0.0 { "0".into() } else { format!("{share:.2} ({low:.2}–{high:.2})") }));
    }
    Chart::new(title, vec![panel], 1).with_note("With 95% intervals by function.")
}

fn gaps(variants: &[Audited]) -> Chart {
    let curve = |variant: &Audited| {
        let share = |index: usize| 100.0 * variant.mean(|audit| audit.missed_by[index] as f64);
        Curve::new(variant.name, Audit::MARGINS.into_iter().zip((0..).map(share))).with_pens([variant.pen])
    };
    let (x, y) = (Scale::log("gap, % of the optimum"), Scale::linear("% of networks with a larger gap"));
    Chart::lines("The gap to the optimum", x, y, &variants.iter().map(curve).collect::<Vec<_>>())
        .with_note("The gap is (cost - optimum) / (optimum + 1), on the two-state cost of the complete network.")
}

fn energy(variants: &[Audited]) -> Chart {
    let curve = |variant: &Audited| {
        let ratio = |index: usize| variant.mean(|audit| audit.energy_after[index]).exp();
        Curve::new(variant.name, Audit::UPDATES.into_iter().map(|updates| updates as f64).zip((0..).map(ratio)))
            .with_pens([variant.pen])
    };
    let (x, y) = (Scale::log("node updates"), Scale::ratio("energy over the optimum"));
    Chart::lines("Energy against updates", x, y, &variants.iter().map(curve).collect::<Vec<_>>())
        .with_note("Geometric mean over networks of (two-state cost + 1) ratios. Undecided nodes count as spilled.")
}
