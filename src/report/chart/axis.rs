//! Axes: their ranges and their ticks.

use std::ops::Range;

use plotters::coord::ranged1d::{DefaultFormatting, KeyPointHint, Ranged};
use plotters::coord::types::RangedCoordf64;

use crate::report::show::amount;

/// The share of an axis left empty at each end.
const PADDING: f64 = 0.05;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Spacing {
    Linear,
    Log,
    Ratio,
}

/// What an axis shows, before the data give it a range.
#[derive(Clone, Debug)]
pub struct Scale {
    label: String,
    spacing: Spacing,
}

impl Scale {
    /// An even scale.
    pub fn linear(label: impl Into<String>) -> Self {
        Self { label: label.into(), spacing: Spacing::Linear }
    }

    /// A logarithmic scale. It cannot show values of zero or less.
    pub fn log(label: impl Into<String>) -> Self {
        Self { label: label.into(), spacing: Spacing::Log }
    }

    /// A logarithmic scale that includes 1 and draws a line there.
    pub fn ratio(label: impl Into<String>) -> Self {
        Self { label: label.into(), spacing: Spacing::Ratio }
    }

    pub(super) fn forward(&self, value: f64) -> f64 {
        if self.spacing == Spacing::Linear { value } else { value.ln() }
    }

    pub(super) fn back(&self, position: f64) -> f64 {
        if self.spacing == Spacing::Linear { position } else { position.exp() }
    }

    pub(super) fn shows(&self, value: f64) -> bool {
        self.forward(value).is_finite()
    }

    /// The positions of the least and the greatest of `values`, moved apart if they coincide.
    pub(super) fn extent(&self, values: impl IntoIterator<Item = f64>) -> (f64, f64) {
        let values = values.into_iter().chain((self.spacing == Spacing::Ratio).then_some(1.0));
        let shown = values.filter(|&value| value.is_finite() && (value > 0.0 || self.spacing == Spacing::Linear));
        let ends = shown.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        let (low, high) = ends.map_or((0.0, 0.0), |(low, high)| (self.forward(low), self.forward(high)));
        let size = if self.spacing == Spacing::Linear { low.abs().max(high.abs()) } else { 1.0 };
        match self.spacing {
            _ if high - low > size * 1e-6 => (low, high),
            Spacing::Linear if size == 0.0 => (0.0, 1.0),
            Spacing::Ratio => (-0.01, 0.01),
            Spacing::Linear | Spacing::Log => (low - size / 2.0, high + size / 2.0),
        }
    }

    /// An axis that has room for `values`. An even one that starts at zero starts there exactly.
    pub(in crate::report) fn over(self, values: impl IntoIterator<Item = f64>) -> ChartAxis {
        let (low, high) = self.extent(values);
        let padding = (high - low) * PADDING;
        let start = if self.spacing == Spacing::Linear && low == 0.0 { 0.0 } else { low - padding };
        ChartAxis { scale: self, start, end: high + padding, named: Vec::new() }
    }
}

/// A scale with a range.
#[derive(Clone, Debug)]
pub(in crate::report) struct ChartAxis {
    scale: Scale,
    start: f64,
    end: f64,
    /// The ticks, if they are not left to be chosen.
    named: Vec<(f64, String)>,
}

impl ChartAxis {
    /// Names from left to right, at 0, 1, 2 and so on.
    pub fn categories(label: impl Into<String>, names: Vec<String>) -> Self {
        let axis = Self { scale: Scale::linear(label), start: -0.6, end: names.len() as f64 - 0.4, named: Vec::new() };
        axis.with_ticks((0..).map(f64::from).zip(names).collect())
    }

    pub fn with_ticks(self, named: Vec<(f64, String)>) -> Self {
        Self { named, ..self }
    }

    /// Names from top to bottom.
    pub fn rows(names: Vec<String>) -> Self {
        let axis = Self::categories("", names);
        Self { start: axis.end, end: axis.start, ..axis }
    }

    pub(super) fn label(&self) -> &str {
        &self.scale.label
    }

    /// The labels of the ticks that were given.
    pub(super) fn labels(&self) -> impl Iterator<Item = &String> {
        self.named.iter().map(|(_, label)| label)
    }

    pub(super) fn label_at(&self, value: f64) -> String {
        self.named.iter().find(|tick| tick.0 == value).map(|(_, label)| label.clone()).unwrap_or_default()
    }

    pub(super) fn names(&self) -> usize {
        self.named.len()
    }

    pub(super) fn is_ratio(&self) -> bool {
        self.scale.spacing == Spacing::Ratio
    }

    pub(super) fn shows(&self, value: f64) -> bool {
        self.scale.shows(value)
    }

    pub(super) fn ends(&self) -> (f64, f64) {
        (self.scale.back(self.start), self.scale.back(self.end))
    }

    /// How far along the axis `value` is, from 0 to 1.
    pub(super) fn fraction(&self, value: f64) -> f64 {
        ((self.scale.forward(value) - self.start) / (self.end - self.start)).clamp(0.0, 1.0)
    }

    /// Up to about `room` round values with their labels; or every name.
    pub(super) fn ticks(&self, room: usize) -> Vec<(f64, String)> {
        if !self.named.is_empty() {
            return self.named.clone();
        }
        let (low, high) = self.ends();
        if self.scale.spacing != Spacing::Linear && high / low > 5.0 {
            return round_powers(low, high, room).into_iter().map(|value| (value, compact(value))).collect();
        }
        let values = RangedCoordf64::from(low..high).key_points(room.max(5));
        let step = if let [first, second, ..] = values[..] { second - first } else { high - low };
        let decimals = (-(step * 1.001).log10().floor()).max(0.0) as usize;
        let plain = decimals <= 7 && (high.abs() < 1e5 || step < high.abs() / 100.0);
        let label = |value: f64| match value {
            _ if value.abs() < step / 1000.0 => "0".into(),
            _ if plain => format!("{value:.decimals$}"),
            _ => compact(value),
        };
        values.into_iter().map(|value| (value, label(value))).collect()
    }
}

/// The 1, 2, 5 series, powers of ten, or every few of those: the densest that fits.
fn round_powers(low: f64, high: f64, room: usize) -> Vec<f64> {
    let series = |mantissas: &[f64], stride: i32| -> Vec<f64> {
        let exponents = (low.log10().floor() as i32..=high.log10().ceil() as i32).filter(|it| it % stride == 0);
        let values = exponents.flat_map(|exponent| mantissas.iter().map(move |it| it * 10f64.powi(exponent)));
        values.filter(|value| (low..=high).contains(value)).collect()
    };
    let candidates = [series(&[1.0, 2.0, 5.0], 1), series(&[1.0, 3.0], 1)].into_iter();
    let mut candidates = candidates.chain((1..=400).map(|stride| series(&[1.0], stride)));
    candidates.find(|values| values.len() <= room.max(4)).unwrap_or_default()
}

/// "2.5M" for 2,500,000.
fn compact(value: f64) -> String {
    match value.abs() {
        1e3..1e6 => amount(value / 1e3) + "k",
        1e6..1e9 => amount(value / 1e6) + "M",
        1e9..1e12 => amount(value / 1e9) + "G",
        _ => amount(value).replace(".00e", "e"),
    }
}

impl Ranged for ChartAxis {
    type FormatOption = DefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (from, to): (i32, i32)) -> i32 {
        from + (self.fraction(*value) * f64::from(to - from)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, _: Hint) -> Vec<f64> {
        self.named.iter().map(|&(value, _)| value).collect()
    }

    fn range(&self) -> Range<f64> {
        self.ends().0..self.ends().1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(scale: Scale, values: &[f64]) -> Vec<String> {
        scale.over(values.iter().copied()).ticks(6).into_iter().map(|(_, label)| label).collect()
    }

    #[test]
    fn ticks_are_round_and_distinct_at_any_size() {
        assert_eq!(labels(Scale::ratio(""), &[0.97, 1.01]), ["0.97", "0.98", "0.99", "1.00", "1.01"]);
        assert_eq!(labels(Scale::log(""), &[1.0, 1e9]), ["1", "100", "10k", "1M", "100M"]);
        let awkward: [&[f64]; 7] =
            [&[], &[0.0], &[1.0, 1.0], &[1.0, 1.00001], &[1e-30, 1e30], &[5e15, 5e15], &[f64::INFINITY, f64::NAN, 2.0]];
        for values in awkward {
            for scale in [Scale::linear(""), Scale::log(""), Scale::ratio("")] {
                let labels = labels(scale, values);
                assert!(labels.len() >= 2 && labels.windows(2).all(|it| it[0] != it[1]), "{values:?} {labels:?}");
            }
        }
    }
}
