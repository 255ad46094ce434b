//! Wilcoxon's signed-rank test, two-sided.
//!
//! Zeros are dropped and equal sizes share their mean rank. Small samples get the exact
//! distribution over all assignments of signs, ties included; larger ones its normal approximation.

use statrs::distribution::{ContinuousCDF, Normal};

use super::RESOLUTION;

const EXACT_UP_TO: usize = 50;

/// The chance of a rank sum so far from the middle, were `differences` symmetric about zero.
pub(super) fn p_value(differences: impl Iterator<Item = f64>) -> f64 {
    let mut differences: Vec<_> = differences.filter(|difference| difference.abs() >= RESOLUTION).collect();
    differences.sort_unstable_by(|a, b| a.abs().total_cmp(&b.abs()));
    // Ranks are doubled, so that mean ranks are whole.
    let mut ranks = Vec::with_capacity(differences.len());
    let mut positive = 0;
    for tied in differences.chunk_by(|a, b| b.abs() - a.abs() < RESOLUTION) {
        let rank = 2 * ranks.len() + tied.len() + 1;
        positive += rank * tied.iter().filter(|&&difference| difference > 0.0).count();
        ranks.resize(ranks.len() + tied.len(), rank);
    }
    let smaller = positive.min(ranks.iter().sum::<usize>() - positive);
    let tail = if ranks.len() <= EXACT_UP_TO { exact_tail(&ranks, smaller) } else { normal_tail(&ranks, smaller) };
    (2.0 * tail).min(1.0)
}

/// The share of the subsets of `ranks` that sum to at most `limit`.
fn exact_tail(ranks: &[usize], limit: usize) -> f64 {
    let mut subsets = vec![0u64; limit + 1];
    subsets[0] = 1;
    for &rank in ranks {
        (rank..=limit).rev().for_each(|sum| subsets[sum] += subsets[sum - rank]);
    }
    subsets.iter().sum::<u64>() as f64 / (1u64 << ranks.len()) as f64
}

fn normal_tail(ranks: &[usize], limit: usize) -> f64 {
    let mean = ranks.iter().sum::<usize>() as f64 / 2.0;
    let variance = ranks.iter().map(|&rank| (rank as f64).powi(2)).sum::<f64>() / 4.0;
    Normal::standard().cdf((limit as f64 - mean) / variance.sqrt())
}

/// Expected values are scipy.stats.wilcoxon's.
#[cfg(test)]
mod tests {
    use super::*;

    fn assert_p(differences: impl IntoIterator<Item = i32>, expected: f64) {
        let p = p_value(differences.into_iter().map(f64::from));
        assert!((p / expected - 1.0).abs() < 1e-8, "{p} is not {expected}");
    }

    #[test]
    fn small_samples_are_exact() {
        assert_p([6, 8, 14, 16, 23, 24, 28, 29, 41, -48, 49, 56, 60, -67, 75], 0.041259765625);
        assert_p((0..50).map(|i| if i % 3 == 0 { -(i + 1) } else { i + 1 }), 0.03996834652842374);
        assert_p([-1, -2, -3, -4, -5], 0.0625);
    }

    #[test]
    fn ties_and_zeros_stay_exact() {
        assert_p([1, 1, -1, 2, 2, -3, 4, 4, 4, 5, 0, 0], 0.044921875);
        assert_p([0, 0], 1.0);
        assert_p([3, -3], 1.0);
    }

    #[test]
    fn large_samples_correct_for_ties_and_keep_tiny_values() {
        assert_p((0..200).map(|i| i * 37 % 23 - 9), 0.00013890260924914023);
        assert_p(1..=400, 2.73006926195335e-67);
    }

    #[test]
    fn rounding_noise_breaks_no_tie() {
        assert_eq!(p_value([0.1 + 0.2, -0.3, 1.0, 2.0].into_iter()), p_value([0.3, -0.3, 1.0, 2.0].into_iter()));
    }
}
