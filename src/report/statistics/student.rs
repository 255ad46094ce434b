//! From a ratio's standard error to its interval and p-value, alone or in a family of tests.

use statrs::distribution::{ContinuousCDF, StudentsT};

use super::{ALPHA, Ratio};

/// Beyond this many degrees of freedom, an interval changes by less than a thousandth of its width.
const MOST_FREEDOM: f64 = 2000.0;

/// The logarithm of a ratio, and how well it is known.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::report) struct LogRatio {
    pub value: f64,
    /// Its standard error, unless one unit decides it alone.
    pub error: Option<f64>,
    /// The degrees of freedom of that error.
    pub freedom: f64,
    pub units: usize,
}

impl LogRatio {
    /// The mean of independent `parts`, with Welch and Satterthwaite's degrees of freedom.
    pub fn mean(parts: &[Self]) -> Option<Self> {
        let (units, count) = (parts.iter().map(|part| part.units).min()?, parts.len() as f64);
        let variance: Option<f64> = parts.iter().map(|part| Some(part.error?.powi(2))).sum();
        let spread: f64 = parts.iter().map(|part| part.error.unwrap_or(0.0).powi(4) / part.freedom).sum();
        Some(Self {
            value: parts.iter().map(|part| part.value).sum::<f64>() / count,
            error: variance.map(|variance| variance.sqrt() / count),
            freedom: (variance.unwrap_or(0.0).powi(2) / spread).max(1.0),
            units,
        })
    }

    fn distribution(self) -> StudentsT {
        StudentsT::new(0.0, 1.0, self.freedom.min(MOST_FREEDOM)).expect("at least one degree of freedom")
    }

    /// The ratio, with the interval that misses the truth with the chance `alpha`.
    pub fn at(self, alpha: f64) -> Ratio {
        let margin = self.error.map(|error| error * self.distribution().inverse_cdf(1.0 - alpha / 2.0));
        let interval = margin.map(|margin| ((self.value - margin).exp(), (self.value + margin).exp()));
        Ratio { ratio: self.value.exp(), interval }
    }

    /// The least `alpha` at which the interval excludes 1.
    pub fn p(self) -> f64 {
        match self.error {
            Some(error) if self.value != 0.0 => 2.0 * self.distribution().sf(self.value.abs() / error),
            _ => 1.0,
        }
    }
}

/// Holm's step-down correction for testing all of `p_values` at once.
///
/// Also returns the `alpha` of the step at which it stops. An interval at that `alpha` excludes 1 exactly
/// when its corrected p-value is below [`ALPHA`], and is never narrower than a plain 95% interval.
pub(in crate::report) fn holm(p_values: &[f64]) -> (Vec<f64>, f64) {
    let mut order: Vec<_> = (0..p_values.len()).collect();
    order.sort_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
    let mut corrected = vec![0.0; order.len()];
    let mut floor = 0.0;
    for (rank, &test) in order.iter().enumerate() {
        floor = (p_values[test] * (order.len() - rank) as f64).clamp(floor, 1.0);
        corrected[test] = floor;
    }
    let undecided = corrected.iter().filter(|&&p| p >= ALPHA).count();
    (corrected, ALPHA / undecided.max(1) as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn holm_steps_down_and_never_decreases() {
        assert_eq!(holm(&[0.01, 0.04, 0.03, 0.005]), (vec![0.03, 0.06, 0.06, 0.02], 0.025));
        assert_eq!(holm(&[0.6, 0.7]).0, [1.0, 1.0]);
        assert_eq!(holm(&[]).1, ALPHA);
    }
}
