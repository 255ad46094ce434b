//! One metric compared: each variant against its baseline, overall and per corpus.

use std::ops::Range;

use rayon::prelude::*;

use super::measurements::{Measurements, Outcome};
use super::statistics::{self, ALPHA, Condensed, Estimate, Sample, log_ratio};
use crate::experiment::Unit;
use crate::experiment::results::Table;

/// Figures worked out at once, which bounds memory however many variants and corpora there are.
const BATCH: usize = 256;

/// A variant and the baseline it is held against, as entries of [`Measurements::variants`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Contest {
    pub variant: usize,
    pub baseline: usize,
}

impl Contest {
    /// Whether it holds a baseline against itself, which gives figures but no test.
    pub fn is_baseline(self) -> bool {
        self.variant == self.baseline
    }
}

/// A subject that both sides measured.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pair {
    pub subject: usize,
    pub baseline: f64,
    pub candidate: f64,
    pub log_ratio: f64,
}

/// What the evidence says of a variant's metric.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Lower,
    Higher,
    /// Every pair is a tie.
    Same,
    Unclear,
    NoData,
}

impl Verdict {
    pub fn word(self) -> &'static str {
        match self {
            Self::Lower => "lower",
            Self::Higher => "higher",
            Self::Same => "same",
            Self::Unclear => "unclear",
            Self::NoData => "no data",
        }
    }
}

/// A contest's figures over one corpus, or all of them.
#[derive(Clone, Debug, Default)]
pub(super) struct Figures {
    pub estimate: Option<Estimate>,
    pub corrected_p: Option<f64>,
    pub wins: usize,
    pub ties: usize,
    pub losses: usize,
    /// Ties at zero.
    pub both_zero: usize,
    /// Pairs in which a value below zero was counted as zero.
    pub below_zero: usize,
    /// Subjects that only the variant failed on.
    pub failed: usize,
    /// Subjects that the baseline failed on.
    pub baseline_failed: usize,
    /// Subjects that neither failed on, but that a side has no value for.
    pub unmeasured: usize,
    pub baseline_total: f64,
    pub total: f64,
    /// The geometric mean of the variant's own values, with the offset added.
    pub level: f64,
    /// The subject with the greatest share of either total, and that share.
    pub largest: Option<(usize, f64)>,
    /// The pair with the highest ratio.
    pub worst: Option<Pair>,
    /// How many pairs have a baseline that uses a spill slot.
    pub spilling_pairs: usize,
    /// The geometric mean over those.
    pub spilling: Option<f64>,
    /// The same of the `bare` column, where the metric is `cost`.
    pub bare: Option<f64>,
}

impl Figures {
    pub fn pairs(&self) -> usize {
        self.wins + self.ties + self.losses
    }

    pub fn geomean(&self) -> Option<f64> {
        self.estimate.map(|estimate| estimate.geomean.ratio)
    }

    /// A difference needs both the corrected test and the interval on its side.
    pub fn verdict(&self) -> Verdict {
        let Some(estimate) = self.estimate else { return Verdict::NoData };
        match estimate.geomean.interval.filter(|_| self.corrected_p.is_some_and(|p| p < ALPHA)) {
            _ if self.ties == self.pairs() => Verdict::Same,
            Some((_, high)) if high < 1.0 => Verdict::Lower,
            Some((low, _)) if low > 1.0 => Verdict::Higher,
            _ => Verdict::Unclear,
        }
    }
}

/// A contest with its figures.
pub(super) struct Standing {
    pub contest: Contest,
    pub overall: Figures,
    pub by_corpus: Vec<Figures>,
}

/// A column of measurements.
#[derive(Clone, Copy)]
pub(super) struct Metric<'a> {
    pub data: &'a Measurements,
    pub name: &'a str,
}

impl<'a> Metric<'a> {
    /// What is added to both sides of a ratio. A function can cost nothing; a program cannot.
    pub fn offset(self) -> f64 {
        if self.data.table == Table::Programs { 0.0 } else { 1.0 }
    }

    /// The value that ratios use, if `stored` is one.
    pub fn usable(self, stored: f64) -> Option<f64> {
        Some(stored.max(0.0)).filter(|value| !stored.is_nan() && value + self.offset() > 0.0)
    }

    /// The metric's name in prose. A model's figure must not pass for a measurement.
    pub fn title(self) -> String {
        let name = self.name.replace('_', " ");
        match self.data.table {
            _ if self.is_modelled_cost() => format!("modelled {name}"),
            Table::Timings => "allocation time".into(),
            Table::Objects => format!("object {name}"),
            Table::Programs if self.name == "bytes" => "program bytes".into(),
            Table::Functions | Table::Programs => name,
        }
    }

    pub fn is_modelled_cost(self) -> bool {
        self.name == "bare" || self.name.starts_with("cost")
    }

    /// What a ratio is a ratio of.
    pub fn term(self) -> String {
        if self.offset() == 0.0 { self.name.into() } else { format!("({} + 1)", self.name) }
    }

    pub fn stored(self, variant: usize) -> &'a [f64] {
        self.data.values(variant, self.name).unwrap_or_default()
    }

    /// Whether `variant` either measured `subject` or failed on it.
    pub fn was_tried(self, variant: usize, subject: usize) -> bool {
        !self.stored(variant)[subject].is_nan() || self.data.variants[variant].outcomes[subject] == Outcome::Failed
    }

    /// The `subjects` that both sides measured.
    pub fn pairs_in(self, contest: Contest, subjects: Range<usize>) -> impl Iterator<Item = Pair> {
        let (old, new) = (self.stored(contest.baseline), self.stored(contest.variant));
        subjects.filter_map(move |subject| {
            let (baseline, candidate) = (self.usable(*old.get(subject)?)?, self.usable(*new.get(subject)?)?);
            Some(Pair { subject, baseline, candidate, log_ratio: log_ratio(baseline, candidate, self.offset()) })
        })
    }

    pub fn pairs(self, contest: Contest) -> impl Iterator<Item = Pair> {
        self.pairs_in(contest, 0..self.data.subjects.len())
    }

    /// Compares the sides of each contest.
    pub fn compare(self, contests: &[Contest], baseline: &'a str, unit: Unit, seed: u64) -> Comparison<'a> {
        let overall = self.family(contests, std::slice::from_ref(&(0..self.data.subjects.len())), unit, seed);
        let corpora: Vec<_> = self.data.corpora.iter().map(|corpus| corpus.subjects.clone()).collect();
        let parts = if corpora.len() == 1 { overall.clone() } else { self.family(contests, &corpora, unit, seed) };
        let mut parts = parts.into_iter();
        let standing = |(&contest, overall)| Standing {
            contest,
            overall,
            by_corpus: parts.by_ref().take(corpora.len()).collect(),
        };
        Comparison { metric: self, unit, baseline, standings: contests.iter().zip(overall).map(standing).collect() }
    }

    /// The figures of each contest in each scope, with their tests corrected together.
    fn family(self, contests: &[Contest], scopes: &[Range<usize>], unit: Unit, seed: u64) -> Vec<Figures> {
        let cells: Vec<_> = contests.iter().flat_map(|&it| scopes.iter().map(move |scope| (it, scope))).collect();
        let mut family = Vec::with_capacity(cells.len());
        for batch in cells.chunks(BATCH) {
            let tally = |&(contest, scope): &(Contest, &Range<usize>)| self.tally(contest, scope.clone(), unit, seed);
            let (figures, samples): (Vec<_>, Vec<_>) = batch.par_iter().map(tally).unzip();
            let estimates = statistics::complete(samples, seed);
            family.extend(figures.into_iter().zip(estimates).map(|(it, estimate)| Figures { estimate, ..it }));
        }
        let rivals = (0..cells.len()).filter(|&cell| !cells[cell].0.is_baseline());
        let (tested, p_values): (Vec<_>, Vec<_>) = rivals.filter_map(|it| Some((it, family[it].estimate?.p))).unzip();
        tested.into_iter().zip(statistics::holm(&p_values)).for_each(|(cell, p)| family[cell].corrected_p = Some(p));
        family
    }

    fn tally(self, contest: Contest, scope: Range<usize>, unit: Unit, seed: u64) -> (Figures, Option<Condensed>) {
        let mut figures = Figures::default();
        let (mut sample, mut log_level) = (Sample::new(self.offset()), 0.0);
        let (old, new) = (self.stored(contest.baseline), self.stored(contest.variant));
        for pair in self.pairs_in(contest, scope.clone()) {
            let unit = match unit {
                Unit::Function => pair.subject,
                Unit::File => self.data.subjects[pair.subject].file as usize,
                Unit::Corpus => self.data.file_of(pair.subject).corpus,
            };
            sample.push(unit, pair.baseline, pair.candidate);
            figures.wins += usize::from(pair.log_ratio < 0.0);
            figures.ties += usize::from(pair.log_ratio == 0.0);
            figures.losses += usize::from(pair.log_ratio > 0.0);
            figures.both_zero += usize::from(pair.baseline == 0.0 && pair.candidate == 0.0);
            figures.below_zero += usize::from(old[pair.subject] < 0.0 || new[pair.subject] < 0.0);
            figures.baseline_total += pair.baseline;
            figures.total += pair.candidate;
            log_level += (pair.candidate + self.offset()).ln();
            if figures.worst.is_none_or(|worst| pair.log_ratio > worst.log_ratio) {
                figures.worst = Some(pair);
            }
        }
        figures.level = (log_level / figures.pairs().max(1) as f64).exp();
        figures.largest = self.largest(contest, scope.clone(), &figures);
        self.count_left_out(contest, scope.clone(), &mut figures);
        (figures.spilling_pairs, figures.spilling) = self.where_spilling(contest, scope.clone());
        if self.name == "cost" {
            figures.bare = Self { name: "bare", ..self }.where_spilling(contest, scope).1;
        }
        (figures, sample.condense(seed))
    }

    fn largest(self, contest: Contest, scope: Range<usize>, figures: &Figures) -> Option<(usize, f64)> {
        // `max` passes over the NaN of a side whose total is zero.
        let share = |pair: Pair| (pair.baseline / figures.baseline_total).max(pair.candidate / figures.total);
        let shares = self.pairs_in(contest, scope).map(|pair| (pair.subject, share(pair)));
        shares.filter(|(_, share)| *share > 0.0).max_by(|a, b| a.1.total_cmp(&b.1))
    }

    fn count_left_out(self, contest: Contest, scope: Range<usize>, figures: &mut Figures) {
        let outcomes = |variant: usize| &self.data.variants[variant].outcomes[scope.clone()];
        for (&old, &new) in outcomes(contest.baseline).iter().zip(outcomes(contest.variant)) {
            figures.baseline_failed += usize::from(old == Outcome::Failed);
            figures.failed += usize::from(old != Outcome::Failed && new == Outcome::Failed);
        }
        figures.unmeasured = scope.len() - figures.pairs() - figures.failed - figures.baseline_failed;
    }

    /// The count and the geometric mean of the pairs whose baseline uses a spill slot.
    fn where_spilling(self, contest: Contest, scope: Range<usize>) -> (usize, Option<f64>) {
        let outcomes = &self.data.variants[contest.baseline].outcomes;
        let spilling = self.pairs_in(contest, scope).filter(|pair| outcomes[pair.subject] == Outcome::UsesSlots);
        let (count, sum) = spilling.fold((0, 0.0), |(count, sum), pair| (count + 1, sum + pair.log_ratio));
        (count, (count > 0).then(|| (sum / count as f64).exp()))
    }
}

/// Every figure for one metric.
pub(super) struct Comparison<'a> {
    pub metric: Metric<'a>,
    pub unit: Unit,
    /// What the baseline is called in prose.
    pub baseline: &'a str,
    pub standings: Vec<Standing>,
}

impl<'a> Comparison<'a> {
    pub fn name(&self, variant: usize) -> &'a str {
        &self.metric.data.variants[variant].name
    }

    /// The standings of all but the baselines.
    pub fn rivals(&self) -> impl Iterator<Item = &Standing> {
        self.standings.iter().filter(|standing| !standing.contest.is_baseline())
    }

    /// The rivals that have figures, from the lowest geometric mean to the highest.
    pub fn ranked(&self) -> Vec<&Standing> {
        let mut ranked: Vec<_> = self.rivals().filter(|it| it.overall.estimate.is_some()).collect();
        ranked.sort_by(|a, b| a.overall.geomean().unwrap_or(1.0).total_cmp(&b.overall.geomean().unwrap_or(1.0)));
        ranked
    }

    /// `ranked`, or its two ends if it is longer than `limit`.
    pub fn extremes(&self, limit: usize) -> Vec<&Standing> {
        let mut ranked = self.ranked();
        if ranked.len() > limit {
            ranked.drain(limit.div_ceil(2)..ranked.len() - limit / 2);
        }
        ranked
    }

    /// The unit's name in prose.
    pub fn unit_noun(&self) -> &'static str {
        match self.unit {
            Unit::Corpus => "corpus",
            Unit::File if self.metric.data.noun() == "function" => "file",
            Unit::File | Unit::Function => self.metric.data.noun(),
        }
    }
}

/// The `count` items with the highest scores above zero, highest first; the earlier of equals wins.
pub(super) fn highest<T>(items: impl Iterator<Item = T>, count: usize, score: impl Fn(&T) -> f64) -> Vec<T> {
    let trim = |kept: &mut Vec<T>| {
        kept.sort_by(|a, b| score(b).total_cmp(&score(a)));
        kept.truncate(count);
        kept.last().filter(|_| kept.len() == count).map_or(0.0, &score)
    };
    let (mut kept, mut floor) = (Vec::new(), 0.0);
    for item in items {
        if score(&item) > floor {
            kept.push(item);
            if kept.len() > count.saturating_mul(2) {
                floor = trim(&mut kept);
            }
        }
    }
    trim(&mut kept);
    kept
}
