//! Estimates what the bound is made of. The search finds prices and no allocation, but the mean of its last
//! solutions comes close to the best one.

use super::problem::{Problem, Work};
use crate::cost::Parts;

/// Divides `total` as the `mean` of the last solutions divides its own cost.
pub(super) fn divide(problem: &Problem, total: f64, callee_saves: f64, mean: &[f64]) -> Parts {
    let mut parts = Parts { callee_saves, ..Parts::default() };
    let mut built: Vec<f64> = problem.credit.iter().map(|credit| -credit).collect();
    for term in &problem.terms {
        let part = match term.work {
            Work::Reload => &mut parts.reloads,
            Work::Spill => &mut parts.spills,
            Work::Build(block) => &mut built[block.index()],
            Work::Forbidden => continue,
        };
        *part += term.price * (mean[term.high as usize] - mean[term.low as usize]).max(0.0);
    }
    built.into_iter().for_each(|net| *if net < 0.0 { &mut parts.credit } else { &mut parts.remats } += net);
    // As in the cost, credit cancels no more than the other parts.
    let (work, rest) = (parts.reloads + parts.spills + parts.remats, total - callee_saves);
    parts.credit = if total > 0.0 { parts.credit.min(rest) } else { parts.credit.max(-work - callee_saves).min(rest) };
    if work > 0.0 {
        let scale = (rest - parts.credit) / work;
        [&mut parts.reloads, &mut parts.spills, &mut parts.remats].into_iter().for_each(|part| *part *= scale);
    } else {
        parts.reloads = rest - parts.credit;
    }
    parts
}
