//! Layers of settings, and the points that their sweeps expand to.

use super::document::{ConfigItem, ConfigSection, SweepAxis};
use super::error::Mistake;
use crate::experiment::assignment::plain;
use crate::experiment::results::Settings;

/// The most variants, and the most corpora, that a run may have after sweeps are expanded.
pub const MOST_POINTS: usize = 10_000;

/// The settings that reach one corpus or variant. Of two layers that name a key, the later wins.
#[derive(Default)]
pub(super) struct Layers<'a> {
    items: Vec<&'a ConfigItem>,
    axes: Vec<&'a SweepAxis>,
}

/// One combination of swept values.
pub(super) struct SweepPoint<'a> {
    /// The fixed settings, then the swept ones.
    pub(super) items: Vec<&'a ConfigItem>,
    pub(super) swept: Settings,
    /// What tells it from the other points, such as `[eviction.bias=4]`.
    pub(super) suffix: String,
}

impl<'a> Layers<'a> {
    /// Adds the settings of `section` that are `relevant`.
    pub(super) fn add(&mut self, section: &'a ConfigSection, relevant: impl Fn(&ConfigItem) -> bool) {
        for item in section.items.iter().filter(|item| relevant(item)) {
            self.axes.retain(|axis| axis.key() != item.key);
            self.items.push(item);
        }
        for axis in section.axes.iter().filter(|axis| relevant(axis.first())) {
            self.axes.retain(|earlier| earlier.key() != axis.key());
            self.axes.push(axis);
        }
    }

    /// Every combination, the last axis varying fastest. The run already has `so_far` of `what`.
    pub(super) fn points(
        &self,
        section: &ConfigSection,
        so_far: usize,
        what: &str,
    ) -> Result<Vec<SweepPoint<'a>>, Mistake> {
        let count = self.axes.iter().fold(1_u128, |count, axis| count.saturating_mul(axis.0.len() as u128));
        let total = count.saturating_add(so_far as u128);
        if total > MOST_POINTS as u128 {
            let place = self.axes.last().map_or(&section.place, |axis| &axis.first().key_place);
            let cause = format!("too many {what}: the sweeps make at least {total}, and the limit is {MOST_POINTS}");
            return Err(place.error(cause));
        }
        Ok((0..count as usize).map(|number| self.point(number)).collect())
    }

    fn point(&self, mut number: usize) -> SweepPoint<'a> {
        let mut chosen = Vec::new();
        for axis in self.axes.iter().rev() {
            chosen.push(&axis.0[number % axis.0.len()]);
            number /= axis.0.len();
        }
        chosen.reverse();
        let labels: Vec<_> = chosen.iter().map(|item| format!("{}={}", item.key, plain(&item.value))).collect();
        SweepPoint {
            swept: chosen.iter().map(|item| (item.key.clone(), item.value.clone())).collect(),
            suffix: if labels.is_empty() { String::new() } else { format!("[{}]", labels.join(" ")) },
            items: self.items.iter().copied().chain(chosen).collect(),
        }
    }
}

impl<'a> SweepPoint<'a> {
    /// The setting of `key` that wins.
    pub(super) fn get(&self, key: &str) -> Option<&'a ConfigItem> {
        self.items.iter().rev().copied().find(|item| item.key == key)
    }
}
