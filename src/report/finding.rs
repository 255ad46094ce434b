//! A ratio with its interval and its verdict. The verdict is read off the interval, so the two cannot disagree.

use super::statistics::{ALPHA, LogRatio, holm};

/// What the evidence says of a variant's metric.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Conclusion {
    Lower,
    Higher,
    /// Every pair is a tie.
    Same,
    Unclear,
    /// Times vary too much to show a difference of the size that was asked about.
    TooNoisy,
    NoData,
}

impl Conclusion {
    pub const ALL: [Self; 6] = [Self::Lower, Self::Higher, Self::Same, Self::Unclear, Self::TooNoisy, Self::NoData];

    pub fn of(finding: Option<Finding>) -> Self {
        finding.map_or(Self::NoData, |it| it.conclusion)
    }

    pub fn is_difference(self) -> bool {
        matches!(self, Self::Lower | Self::Higher)
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Lower => "lower",
            Self::Higher => "higher",
            Self::Same => "same",
            Self::Unclear => "unclear",
            Self::TooNoisy => "too noisy",
            Self::NoData => "no data",
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Finding {
    pub estimate: LogRatio,
    pub ratio: f64,
    pub interval: Option<(f64, f64)>,
    /// The p-value after Holm's correction, if there was a test.
    pub corrected_p: Option<f64>,
    pub conclusion: Conclusion,
}

impl Finding {
    /// A finding that stands alone, until [`decide`] corrects it for its family.
    pub fn new(estimate: LogRatio, all_tie: bool) -> Self {
        let conclusion = if all_tie { Conclusion::Same } else { Conclusion::Unclear };
        Self { estimate, ratio: estimate.value.exp(), interval: None, corrected_p: None, conclusion }.at(ALPHA)
    }

    fn at(self, alpha: f64) -> Self {
        let interval = self.estimate.at(alpha).interval;
        let conclusion = match interval {
            _ if self.conclusion == Conclusion::Same => Conclusion::Same,
            Some((_, high)) if high < 1.0 => Conclusion::Lower,
            Some((low, _)) if low > 1.0 => Conclusion::Higher,
            _ => Conclusion::Unclear,
        };
        Self { interval, conclusion, ..self }
    }
}

/// Widens the intervals of a family of findings, so that the chance of any false one stays at 5%.
pub(super) fn decide<'a>(family: impl Iterator<Item = &'a mut Finding>) {
    let tested: Vec<_> = family.filter(|it| it.conclusion != Conclusion::Same && it.interval.is_some()).collect();
    let (corrected, alpha) = holm(&tested.iter().map(|it| it.estimate.p()).collect::<Vec<_>>());
    for (finding, p) in tested.into_iter().zip(corrected) {
        *finding = Finding { corrected_p: Some(p), ..finding.at(alpha) };
    }
}
