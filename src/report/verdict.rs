//! The comparison in sentences: what was found, and what the figures rest on.

use super::comparison::{Comparison, Figures, Standing, Verdict};
use super::document::Document;
use super::measurements::Outcome;
use super::show::{counted, percent, ratio};
use super::study::Study;
use crate::experiment::results::Table;

/// The most variants that get a sentence each.
const SENTENCES: usize = 6;

/// With fewer units, the signed-rank test cannot reach significance whatever the data.
const FEWEST_UNITS: usize = 6;

/// The columns that give a function's code size.
const SIZES: [&str; 2] = ["estimated_bytes", "bytes"];

type Count = fn(&Figures) -> usize;

pub(super) fn write(study: &Study, comparisons: &[Comparison], out: &mut Document) {
    let primary = &comparisons[0];
    let rivals: Vec<_> = primary.rivals().collect();
    if rivals.is_empty() {
        out.paragraph(format!("There is no variant to compare with {}.", primary.baseline));
    } else if rivals.len() <= SENTENCES {
        rivals.iter().for_each(|standing| out.paragraph(sentence(primary, standing, comparisons)));
    } else {
        out.paragraph(census(primary));
        primary.extremes(2).iter().for_each(|standing| out.paragraph(sentence(primary, standing, comparisons)));
    }
    for data in study.tables() {
        let failed: usize = data.variants.iter().flat_map(|series| series.failures.values()).sum();
        if failed > 0 {
            let rows = counted(failed, &format!("{} row", data.noun()));
            out.paragraph(format!("{rows} failed. The figures leave them out; the reasons are listed below."));
        }
    }
    if primary.metric.is_modelled_cost() {
        out.note("Cost is a static model of the work that allocation adds. A lower cost is not a measured speed-up.");
    }
    study.notices.iter().for_each(|notice| out.note(notice));
}

fn census(comparison: &Comparison) -> String {
    let counts = [Verdict::Lower, Verdict::Higher, Verdict::Same, Verdict::Unclear, Verdict::NoData].map(|verdict| {
        let count = comparison.rivals().filter(|standing| standing.overall.verdict() == verdict).count();
        (count > 0).then(|| format!("{count} {}", verdict.word()))
    });
    let counts: Vec<_> = counts.into_iter().flatten().collect();
    let (title, baseline) = (comparison.metric.title(), comparison.baseline);
    format!("Variants by {title} against {baseline}: {}. The lowest and the highest:", counts.join(", "))
}

fn sentence(primary: &Comparison, standing: &Standing, comparisons: &[Comparison]) -> String {
    let (name, title, figures) = (primary.name(standing.contest.variant), primary.metric.title(), &standing.overall);
    let (baseline, noun) = (primary.baseline, primary.metric.data.noun());
    let Some(estimate) = figures.estimate else {
        return format!("{name}: no {noun} has {title} both for it and for {baseline}.");
    };
    let change = percent(estimate.geomean.ratio);
    let interval =
        estimate.geomean.interval.map(|(low, high)| format!(" (95%: {} to {})", percent(low), percent(high)));
    let interval = interval.unwrap_or_default();
    let mut sentence = match figures.verdict() {
        Verdict::Same => format!("{name}: the same {title} as {baseline} in every {noun}."),
        Verdict::Unclear => format!("{name}: no clear difference in {title} from {baseline}, {change}{interval}."),
        verdict => format!("{name}: {} {title} than {baseline}, {change}{interval}.", verdict.word()),
    };
    if figures.failed > 0 {
        sentence += &format!(" It failed on {} where the baseline did not.", counted(figures.failed, noun));
    }
    let others = comparisons[1..].iter().filter_map(|it| {
        Some((it.metric, &it.standings.iter().find(|other| other.contest == standing.contest)?.overall))
    });
    // Cost is often given up for size. Real bytes come after the estimate, and take its place.
    let sizes = others.clone().rfind(|(it, _)| it.data.table == Table::Functions && SIZES.contains(&it.name));
    if let Some((metric, figures)) = sizes
        && let (Verdict::Lower | Verdict::Higher, Some(estimate)) = (figures.verdict(), figures.estimate)
    {
        sentence += &format!(" Total {}: {}.", metric.title(), percent(estimate.totals.ratio));
    }
    let programs = others.filter(|(metric, _)| metric.data.table == Table::Programs);
    let measured: Vec<_> =
        programs.filter_map(|(metric, it)| Some(format!("{} {}", metric.title(), percent(it.geomean()?)))).collect();
    if !measured.is_empty() {
        sentence += &format!(" Measured on programs: {}.", measured.join(", "));
    }
    sentence
}

/// "12", or "12 to 15" where the variants differ.
fn span(comparison: &Comparison, count: Count) -> Option<String> {
    let counts = || comparison.rivals().map(|standing| count(&standing.overall));
    let (least, most) = (counts().min()?, counts().max().filter(|&most| most > 0)?);
    Some(if least == most { most.to_string() } else { format!("{least} to {most}") })
}

/// How the figures were made, and how awkward functions were treated.
pub(super) fn method(comparison: &Comparison) -> String {
    let (metric, unit) = (comparison.metric, comparison.unit_noun());
    let all = counted(metric.data.subjects.len(), metric.data.noun());
    let mut text = format!(
        "The ratio is the geometric mean of {} over the baseline's; below 1 is better. The bootstrap interval and \
         the signed-rank test are by {unit}, and p has Holm's correction. Of {all}",
        metric.term()
    );
    let treatments: [(Count, &str); 4] = [
        (|it| it.both_zero, "at zero on both sides, counted as ties"),
        (|it| it.below_zero, "below zero on a side, counted as zero"),
        (|it| it.unmeasured, "not measured on both sides, left out"),
        (|it| it.failed + it.baseline_failed, "failed on a side, left out"),
    ];
    let mut counts: Vec<_> =
        treatments.iter().filter_map(|&(count, fate)| Some(format!("{} {fate}", span(comparison, count)?))).collect();
    if span(comparison, treatments[3].0).is_none() {
        counts.push("none failed".into());
    }
    text += &format!(": {}.", counts.join("; "));
    if comparison.rivals().filter_map(|standing| standing.overall.estimate).any(|it| it.units < FEWEST_UNITS) {
        text += &format!(" With fewer than {}, no difference can be significant.", counted(FEWEST_UNITS, unit));
    }
    text
}

/// A sentence for each way in which a variant fails a gate.
pub(super) fn regressions(study: &Study, comparison: &Comparison, threshold: f64) -> Vec<String> {
    let (metric, mut found) = (comparison.metric, Vec::new());
    for Standing { contest, overall, .. } in comparison.rivals() {
        let name = comparison.name(contest.variant);
        match overall.geomean() {
            Some(mean) if mean > threshold => {
                found.push(format!("{name}: the {} ratio is {}, above {threshold}", metric.name, ratio(mean)));
            }
            Some(_) => {}
            None => found.push(format!("{name}: nothing could be compared")),
        }
        // Within a run a missing row is by design; between runs it is a function that went missing.
        let lost = |new: Outcome| new == Outcome::Failed || new == Outcome::Absent && study.across_runs;
        let [old, new] = [contest.baseline, contest.variant].map(|it| &metric.data.variants[it].outcomes);
        let lost = old.iter().zip(new).filter(|&(old, &new)| old.is_allocated() && lost(new)).count();
        if lost > 0 {
            found.push(format!("{name}: no result for {} that the baseline has", counted(lost, metric.data.noun())));
        }
    }
    if comparison.rivals().next().is_none() {
        found.push("there is no variant to compare with the baseline".into());
    }
    found
}
