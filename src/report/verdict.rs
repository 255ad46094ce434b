//! The comparison in sentences: what was found, and what the figures rest on.

use super::comparison::{Comparison, Figures, VariantFigures};
use super::coverage;
use super::document::ReportText;
use super::finding::{Conclusion, Finding};
use super::measurements::Presence;
use super::metric::Pairing;
use super::show::{counted, percent, ratio};
use super::study::{Comparisons, Study};

/// The most variants that get a sentence each.
const SENTENCES: usize = 6;

type Counter = fn(&Figures) -> usize;

pub(super) fn write(study: &Study, comparisons: &Comparisons, out: &mut ReportText) {
    let (lead, main) = (comparisons.lead(), comparisons.main());
    let mut rivals: Vec<_> = lead.rivals().collect();
    if rivals.is_empty() {
        out.paragraph(format!("There is no variant to compare with {}.", lead.baseline));
    } else if rivals.len() > SENTENCES {
        out.paragraph(census(lead));
        rivals = lead.extremes(2);
    }
    for rival in rivals {
        out.paragraph(sentence(lead, rival) + &other_measures(&main[1..], rival.pairing));
    }
    main.iter().filter_map(|it| noise_check(it)).for_each(|text| out.paragraph(text));
    for data in &study.tables {
        let failed: usize = data.variants.iter().flat_map(|series| series.failures.values()).sum();
        if failed > 0 {
            let rows = counted(failed, &format!("{} row", data.noun()));
            out.paragraph(format!("{rows} failed. The figures leave them out; the reasons are listed below."));
        }
    }
    coverage::sentence(study).into_iter().for_each(|text| out.note(text));
    if main.iter().any(|it| it.metric.is_modelled_cost()) {
        out.note("Cost is a static model of the work that allocation adds. A lower cost is not a measured speed-up.");
    }
    study.notices.iter().for_each(|notice| out.note(notice));
}

fn census(comparison: &Comparison) -> String {
    let counts = Conclusion::ALL.map(|conclusion| {
        let count =
            comparison.rivals().filter(|it| Conclusion::of(comparison.headline(&it.overall)) == conclusion).count();
        (count > 0).then(|| format!("{count} {}", conclusion.word()))
    });
    let counts: Vec<_> = counts.into_iter().flatten().collect();
    let (title, baseline) = (comparison.metric.title(), comparison.baseline);
    format!("Variants by {title} against {baseline}: {}. The lowest and the highest:", counts.join(", "))
}

/// "-1.20% (95%: -2.00% to -0.40%)".
fn change(finding: Finding) -> String {
    let interval = finding.interval.map(|(low, high)| format!(" (95%: {} to {})", percent(low), percent(high)));
    percent(finding.ratio) + &interval.unwrap_or_default()
}

fn sentence(lead: &Comparison, rival: &VariantFigures) -> String {
    let (name, title, figures) = (lead.name(rival.pairing.variant), lead.metric.title(), &rival.overall);
    let (baseline, noun) = (lead.baseline, lead.metric.data.noun());
    let Some(finding) = lead.headline(figures) else {
        return format!("{name}: no {noun} has {title} both for it and for {baseline}.");
    };
    let (change, unit) = (change(finding), lead.unit_noun());
    let mut sentence = match finding.conclusion {
        Conclusion::Same => format!("{name}: the same {title} as {baseline} in every {noun}."),
        _ if finding.interval.is_none() => {
            format!("{name}: {title} {change} against {baseline}. One {unit} decides that, so there is no interval.")
        }
        Conclusion::TooNoisy => format!("{name}: too noisy to decide on {title} against {baseline}, {change}."),
        Conclusion::Unclear => format!("{name}: no clear difference in {title} from {baseline}, {change}."),
        conclusion => format!("{name}: {} {title} than {baseline}, {change}.", conclusion.word()),
    };
    if figures.failed > 0 {
        sentence += &format!(" It failed on {} where the baseline did not.", counted(figures.failed, noun));
    }
    sentence
}

/// One measure is often given up for another, so the verdict never gives the lead alone.
fn other_measures(others: &[&Comparison], pairing: Pairing) -> String {
    let measure = |other: &&Comparison| {
        let finding = other.headline(&other.find(pairing)?.overall)?;
        let is_open =
            finding.interval.is_some() && matches!(finding.conclusion, Conclusion::Unclear | Conclusion::TooNoisy);
        let doubt = if is_open { format!(" ({})", finding.conclusion.word()) } else { String::new() };
        Some(format!("{} {}{doubt}", other.metric.title(), percent(finding.ratio)))
    };
    let measures: Vec<_> = others.iter().filter_map(measure).collect();
    if measures.is_empty() { String::new() } else { format!(" Also: {}.", measures.join(", ")) }
}

/// What the baseline's time against its own says about the machine.
fn noise_check(comparison: &Comparison) -> Option<String> {
    let control = comparison.layouts?.control(comparison.metric.data.all())?;
    let meaning = match control.conclusion.is_difference() {
        true => "That should be no difference, so the machine was too noisy to decide on an effect of that size.",
        false => "That is how far noise alone moves a result.",
    };
    Some(format!("The baseline, timed against itself: {}. {meaning}", change(control)))
}

/// "12", or "12 to 15" where the variants differ.
fn span(comparison: &Comparison, count: Counter) -> Option<String> {
    let counts = || comparison.rivals().map(|rival| count(&rival.overall));
    let (least, most) = (counts().min()?, counts().max().filter(|&most| most > 0)?);
    Some(if least == most { most.to_string() } else { format!("{least} to {most}") })
}

/// How the figures were made, and how awkward functions were treated.
pub(super) fn method(comparison: &Comparison) -> String {
    let (data, unit) = (comparison.metric.data, comparison.unit_noun());
    let findings = || comparison.rivals().filter_map(|it| comparison.headline(&it.overall));
    let units = findings().map(|it| it.estimate.units).max().unwrap_or(0);
    let mut text = format!("The ratio is {}; below 1 is better. ", comparison.definition());
    text += if units > 1 { "The interval is over " } else { "There can be no interval over " };
    text += &match comparison.layouts {
        Some(_) => format!("at least {} of each program", counted(units, unit)),
        None if unit == data.noun() && comparison.rivals().any(|it| it.overall.pairs() > units) => {
            format!("{}, since builds of one program count once", counted(units, unit))
        }
        None => counted(units, unit),
    };
    if findings().filter(|it| it.corrected_p.is_some()).count() > 1 {
        text += ", and like p it allows for testing several variants";
    }
    let treatments: [(Counter, &str); 4] = [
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
    format!("{text}. Of {}: {}.", counted(data.subjects.len(), data.noun()), counts.join("; "))
}

/// A sentence for each way in which a variant fails a gate.
pub(super) fn regressions(study: &Study, comparison: &Comparison, threshold: f64) -> Vec<String> {
    let (metric, mut found) = (comparison.metric, Vec::new());
    for VariantFigures { pairing, overall, .. } in comparison.rivals() {
        let name = comparison.name(pairing.variant);
        match overall.geomean.map(|it| it.ratio) {
            Some(mean) if mean > threshold => {
                found.push(format!(
                    "{name}: the geometric mean of {} ratios is {}, above {threshold}",
                    metric.name,
                    ratio(mean)
                ));
            }
            Some(_) => {}
            None => found.push(format!("{name}: nothing could be compared")),
        }
        // Within a run a missing row is by design; between runs it is a function that went missing.
        let lost = |new: Presence| new == Presence::Failed || new != Presence::Measured && study.across_runs;
        let [old, new] = [pairing.baseline, pairing.variant].map(|it| &metric.data.variants[it].presence);
        let lost = old.iter().zip(new).filter(|&(&old, &new)| old == Presence::Measured && lost(new)).count();
        if lost > 0 {
            found.push(format!("{name}: no result for {} that the baseline has", counted(lost, metric.data.noun())));
        }
    }
    if comparison.rivals().next().is_none() {
        found.push("there is no variant to compare with the baseline".into());
    }
    found
}
