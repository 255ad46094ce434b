//! The charts of a run. Each is drawn only where it has something to show.

mod breakdown;
mod functions;
mod networks;
mod ratios;
mod sweeps;

use super::chart::{Axis, Chart};
use super::comparison::{Comparison, Standing};
use super::show::file_stem;
use super::study::Study;
use crate::experiment::results::{StoreError, Table};

/// The most variants that get a row each.
const ROWS: usize = 64;

/// Every chart, with the name of its files.
pub(super) fn all(study: &Study, comparisons: &[Comparison]) -> Result<Vec<(String, Chart)>, StoreError> {
    let primary = &comparisons[0];
    let mut charts =
        vec![("ratios".into(), Some(ratios::overall(primary))), ("corpora".into(), ratios::by_corpus(primary))];
    for measured in comparisons.iter().filter(|it| it.metric.data.table == Table::Programs) {
        charts.push((format!("programs-{}", measured.metric.name), ratios::by_program(measured)));
    }
    charts.extend(sweeps::curves(&study.run.manifest, primary).into_iter().map(|(name, chart)| (name, Some(chart))));
    charts.extend([
        ("cost-against-bytes".into(), sweeps::against_bytes(&study.run.manifest, comparisons)),
        ("breakdown".into(), breakdown::chart(primary)),
        ("scatter".into(), functions::scatter(primary)),
        ("profile".into(), functions::profile(primary)),
    ]);
    charts.extend(networks::charts(study)?.into_iter().map(|(name, chart)| (name, Some(chart))));
    let mut named: Vec<(String, Chart)> = Vec::new();
    for (name, chart) in charts {
        let stem = file_stem(&format!("{name}{}", suffix(study)));
        let taken = named.iter().any(|(earlier, _)| *earlier == stem);
        let stem = if taken { format!("{stem}.{}", named.len()) } else { stem };
        named.extend(chart.map(|chart| (stem, chart)));
    }
    Ok(named)
}

/// What tells these charts from the ones that the run drew itself.
fn suffix(study: &Study) -> String {
    let (options, primary) = (&study.options, study.primary());
    let mut words = Vec::new();
    words.extend(options.metric.clone().filter(|_| primary.name != "cost"));
    words.extend(options.variants.iter().cloned());
    words.extend((study.baseline != study.run.manifest.baseline).then(|| format!("against-{}", study.baseline)));
    words.extend((study.unit() != study.run.manifest.unit()).then(|| format!("by-{}", study.unit().name())));
    words.iter().map(|word| format!("-{word}")).collect()
}

/// The standings that get a row, in the config's order; the axis that names them; and a remark if some are left out.
fn rows<'a>(comparison: &'a Comparison, with_baselines: bool) -> (Vec<&'a Standing>, Axis, &'static str) {
    let crowded = comparison.rivals().count() > ROWS;
    let mut rows = if crowded { comparison.extremes(ROWS) } else { comparison.rivals().collect() };
    let baselines = comparison.standings.iter().filter(|it| it.contest.is_baseline()).take(ROWS);
    if with_baselines || rows.is_empty() {
        rows.extend(baselines);
    }
    rows.sort_by_key(|standing| standing.contest.variant);
    let names = rows.iter().map(|standing| comparison.name(standing.contest.variant).into()).collect();
    (rows, Axis::rows(names), if crowded { " Only the lowest and the highest variants are shown." } else { "" })
}
