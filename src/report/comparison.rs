//! One metric compared: each variant against its baseline, overall and per corpus.

use std::ops::Range;

use rayon::prelude::*;

use super::finding::{self, Finding};
use super::measurements::{Presence, USES_SLOTS};
use super::metric::{BARE, COST, Metric, Pairing, ValuePair, geomean};
use super::run_time::LayoutTimes;
use super::spilling::SpillingSubset;
use super::statistics::Sample;
use crate::experiment::Unit;

/// A pairing's figures over one corpus, or all of them.
#[derive(Clone, Debug, Default)]
pub(super) struct Figures {
    pub geomean: Option<Finding>,
    pub totals: Option<Finding>,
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
    pub worst: Option<ValuePair>,
    /// How many pairs are in the [`SpillingSubset`].
    pub spilling_pairs: usize,
    /// The geometric mean over those.
    pub spilling: Option<f64>,
    /// The same of the `bare` column, where the metric is `cost`.
    pub bare: Option<f64>,
    /// In how many pairs the baseline uses a spill slot, and in how many the variant does.
    pub with_slots: Option<(usize, usize)>,
}

impl Figures {
    pub fn pairs(&self) -> usize {
        self.wins + self.ties + self.losses
    }

    pub fn left_out(&self) -> usize {
        self.failed + self.baseline_failed + self.unmeasured
    }
}

/// A pairing with its figures.
pub(super) struct VariantFigures {
    pub pairing: Pairing,
    pub overall: Figures,
    pub by_corpus: Vec<Figures>,
}

/// Every figure for one metric.
pub(super) struct Comparison<'a> {
    pub metric: Metric<'a>,
    /// What the baseline is called in prose.
    pub baseline: &'a str,
    pub unit: Unit,
    /// Each subject's unit.
    pub units: &'a [usize],
    pub spilling: Option<&'a SpillingSubset>,
    /// For run time, the times that the metric sums up. The intervals are then over layouts.
    pub layouts: Option<&'a LayoutTimes>,
    pub variants: Vec<VariantFigures>,
}

impl<'a> Comparison<'a> {
    /// Works out the figures of `pairings`.
    pub fn of(mut self, pairings: &[Pairing]) -> Self {
        let data = self.metric.data;
        let overall = self.family(pairings, data.all());
        let mut by_corpus: Vec<_> = match data.corpora.len() {
            1 => vec![overall.clone().into_iter()],
            _ => data.corpora.iter().map(|it| self.family(pairings, it.subjects.clone()).into_iter()).collect(),
        };
        let variant = |(&pairing, overall)| {
            let by_corpus = by_corpus.iter_mut().filter_map(Iterator::next).collect();
            VariantFigures { pairing, overall, by_corpus }
        };
        self.variants = pairings.iter().zip(overall).map(variant).collect();
        self
    }

    /// The figures of each pairing over `scope`, with their tests corrected together.
    fn family(&self, pairings: &[Pairing], scope: Range<usize>) -> Vec<Figures> {
        let mut family: Vec<_> = pairings.par_iter().map(|&pairing| self.figures(pairing, scope.clone())).collect();
        finding::decide(family.iter_mut().filter_map(|it| it.geomean.as_mut()));
        finding::decide(family.iter_mut().filter_map(|it| it.totals.as_mut()));
        if let Some(layouts) = self.layouts {
            for figures in &mut family {
                figures.geomean.iter_mut().for_each(|it| layouts.doubt(it, scope.clone()));
            }
        }
        family
    }

    /// Each subject that some rival can be compared on, with the findings of all [`Self::rivals`]. For small tables.
    pub fn by_subject(&self) -> Vec<(usize, Vec<Option<Finding>>)> {
        let rivals: Vec<_> = self.rivals().map(|it| it.pairing).collect();
        let findings = |it: usize| self.family(&rivals, it..it + 1).iter().map(|it| it.geomean).collect::<Vec<_>>();
        self.metric.data.all().map(|it| (it, findings(it))).filter(|(_, all)| all.iter().any(Option::is_some)).collect()
    }

    fn figures(&self, pairing: Pairing, scope: Range<usize>) -> Figures {
        let (metric, mut figures) = (self.metric, Figures::default());
        let pairs = || metric.pairs_in(pairing, scope.clone());
        let (mut sample, mut log_level) = (Sample::new(metric.offset()), 0.0);
        let (old, new) = (metric.stored(pairing.baseline), metric.stored(pairing.variant));
        for pair in pairs() {
            sample.push(self.units[pair.subject], pair.baseline, pair.candidate);
            figures.wins += usize::from(pair.log_ratio < 0.0);
            figures.ties += usize::from(pair.log_ratio == 0.0);
            figures.losses += usize::from(pair.log_ratio > 0.0);
            figures.both_zero += usize::from(pair.baseline == 0.0 && pair.candidate == 0.0);
            figures.below_zero += usize::from(old[pair.subject] < 0.0 || new[pair.subject] < 0.0);
            figures.baseline_total += pair.baseline;
            figures.total += pair.candidate;
            log_level += (pair.candidate + metric.offset()).ln();
            if figures.worst.is_none_or(|worst| pair.log_ratio > worst.log_ratio) {
                figures.worst = Some(pair);
            }
        }
        let all_tie = figures.ties == figures.pairs();
        let mean = self.layouts.map_or_else(|| sample.geomean(), |it| it.ratio(pairing, scope.clone()));
        figures.geomean = mean.map(|it| Finding::new(it, all_tie));
        figures.totals = sample.totals().map(|it| Finding::new(it, all_tie));
        figures.level = (log_level / figures.pairs().max(1) as f64).exp();
        // `max` passes over the NaN of a side whose total is zero.
        let share = |pair: ValuePair| (pair.baseline / figures.baseline_total).max(pair.candidate / figures.total);
        let shares = pairs().map(|pair| (pair.subject, share(pair))).filter(|(_, share)| *share > 0.0);
        figures.largest = shares.max_by(|a, b| a.1.total_cmp(&b.1));
        self.count_left_out(pairing, scope.clone(), &mut figures);
        self.count_spilling(pairing, scope, &mut figures);
        figures
    }

    fn count_left_out(&self, pairing: Pairing, scope: Range<usize>, figures: &mut Figures) {
        let presence = |variant: usize| &self.metric.data.variants[variant].presence[scope.clone()];
        for (&old, &new) in presence(pairing.baseline).iter().zip(presence(pairing.variant)) {
            figures.baseline_failed += usize::from(old == Presence::Failed);
            figures.failed += usize::from(old != Presence::Failed && new == Presence::Failed);
        }
        figures.unmeasured = scope.len() - figures.pairs() - figures.failed - figures.baseline_failed;
    }

    fn count_spilling(&self, pairing: Pairing, scope: Range<usize>, figures: &mut Figures) {
        let Some(subset) = self.spilling else { return };
        let pairs = |name| self.metric.beside(name).pairs_in(pairing, scope.clone());
        let spilling = |name| pairs(name).filter(|pair| subset.members[pair.subject]);
        figures.spilling_pairs = spilling(self.metric.name).count();
        figures.spilling = geomean(spilling(self.metric.name));
        figures.bare = geomean(spilling(BARE)).filter(|_| self.metric.name == COST);
        let slots = pairs(USES_SLOTS).map(|pair| (usize::from(pair.baseline > 0.0), usize::from(pair.candidate > 0.0)));
        figures.with_slots = slots.reduce(|a, b| (a.0 + b.0, a.1 + b.1));
    }

    pub fn name(&self, variant: usize) -> &'a str {
        &self.metric.data.variants[variant].name
    }

    /// The figure that stands for the metric: the ratio of totals if it adds up, and otherwise the geometric mean.
    pub fn headline(&self, figures: &Figures) -> Option<Finding> {
        if self.metric.adds_up() { figures.totals } else { figures.geomean }
    }

    /// The ratio of [`Self::headline`].
    pub fn ratio(&self, figures: &Figures) -> Option<f64> {
        self.headline(figures).map(|it| it.ratio)
    }

    /// What [`Self::headline`] is, in prose.
    pub fn definition(&self) -> String {
        match self.metric.adds_up() {
            true => format!("the total of {} over the baseline's", self.metric.title()),
            false => {
                format!(
                    "the geometric mean, over {}s, of {} over the baseline's",
                    self.metric.data.noun(),
                    self.metric.term()
                )
            }
        }
    }

    pub fn find(&self, pairing: Pairing) -> Option<&VariantFigures> {
        self.variants.iter().find(|it| it.pairing == pairing)
    }

    /// All variants but the baselines.
    pub fn rivals(&self) -> impl Iterator<Item = &VariantFigures> {
        self.variants.iter().filter(|it| !it.pairing.is_baseline())
    }

    /// The rivals that have figures, from the lowest ratio to the highest.
    pub fn ranked(&self) -> Vec<&VariantFigures> {
        let mut ranked: Vec<_> = self.rivals().filter_map(|it| Some((self.ratio(&it.overall)?, it))).collect();
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        ranked.into_iter().map(|(_, variant)| variant).collect()
    }

    /// `ranked`, or its two ends if it is longer than `limit`.
    pub fn extremes(&self, limit: usize) -> Vec<&VariantFigures> {
        let mut ranked = self.ranked();
        if ranked.len() > limit {
            ranked.drain(limit.div_ceil(2)..ranked.len() - limit / 2);
        }
        ranked
    }

    /// What the intervals are over, in prose.
    pub fn unit_noun(&self) -> &'static str {
        match self.unit {
            _ if self.layouts.is_some() => "layout",
            Unit::Corpus => "corpus",
            Unit::Program => "program",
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
