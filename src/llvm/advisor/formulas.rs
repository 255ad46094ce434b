//! Answers the questions of `Advisor.cpp`.
//!
//! A message is its length and then that many doubles, and a *range* is the values of [`feature_names`].
//!
//! | Question | Followed by | Answer |
//! |---|---|---|
//! | 0, a new function | All its ranges | Anything |
//! | 1, a priority | The range | A 32-bit key |
//! | 2, an eviction | The reason and the evictor; then for each legal register whether it is a hint, its broken hints, its number of victims, and those | The index of a register, or -1 |

use std::cell::Cell;
use std::collections::BTreeMap;
use std::io::{Read, Write};

use super::{Channel, Fault};
use crate::allocator::policy::eviction::Appraisal;
use crate::allocator::policy::formula::{Parsed, Scope};
use crate::allocator::policy::priority::formula_key;
use crate::allocator::policy::view::{Feature, StoredRange, Summary};
use crate::allocator::{Params, Price, Reason, Request, Stage};
use crate::analysis::Interval;

/// What the rules around the formulas read.
const ALWAYS: [Feature; 6] =
    [Feature::Weight, Feature::Stage, Feature::Local, Feature::Hinted, Feature::InHint, Feature::CanMove];

/// Says why `formula` cannot be worked out inside LLVM, if it cannot.
pub(super) fn check(formula: &Parsed) -> Result<(), String> {
    formula.features.iter().try_for_each(|feature| match feature {
        Feature::Bytes => Err("`bytes` cannot carry over to LLVM, which has no model of instruction sizes".into()),
        Feature::Jitter => Err("`jitter` cannot carry over to LLVM, which numbers its values differently".into()),
        _ => Ok(()),
    })
}

fn wanted(params: &Params) -> impl Iterator<Item = &'static (&'static str, Feature)> {
    let is_read = |feature| ALWAYS.contains(feature) || params.formulas().any(|(_, it)| it.features.contains(feature));
    Feature::ALL.iter().filter(move |(_, feature)| is_read(feature))
}

/// The features that describe each range.
pub(super) fn feature_names(params: &Params) -> Vec<&'static str> {
    wanted(params).map(|entry| entry.0).collect()
}

/// Answers until the compiler ends.
pub(super) fn serve(params: &Params, Channel { mut questions, mut answers }: Channel) -> Result<(), Fault> {
    let mut advisor =
        Advisor { params, features: wanted(params).map(|entry| entry.1).collect(), keys: Keys::default() };
    let mut word = || {
        let mut bytes = [0; 8];
        questions.read_exact(&mut bytes).ok().map(|()| f64::from_ne_bytes(bytes))
    };
    while let Some(message) = word().and_then(|length| (0..length as usize).map(|_| word()).collect::<Option<Vec<_>>>())
    {
        let answer = advisor.answer(&message).ok_or("LLVM's advisor sent a message that makes no sense")?;
        answers.write_all(&answer.to_ne_bytes()).map_err(|error| error.to_string())?;
    }
    Ok(())
}

struct Advisor<'a> {
    params: &'a Params,
    features: Vec<Feature>,
    keys: Keys,
}

impl Advisor<'_> {
    fn answer(&mut self, message: &[f64]) -> Option<f64> {
        let (&question, mut rest) = message.split_first()?;
        match question as u8 {
            0 => {
                // A range may be queued again later, to be split or with its hint known, so those keys get room too.
                let mut expected = Vec::new();
                while let Some(mut range) = self.range(&mut rest) {
                    for (stage, known_hint) in
                        [Stage::Assign, Stage::Split].into_iter().flat_map(|it| [(it, 0.0), (it, 1.0)])
                    {
                        (range.summary.stage, range.features[Feature::KnownHint as usize]) = (stage, known_hint);
                        expected.push(self.priority(&range)?);
                    }
                }
                self.keys = Keys::spread(expected);
                Some(0.0)
            }
            1 => Some(self.keys.narrow(self.priority(&self.range(&mut rest)?)?).into()),
            _ => self.evict(rest),
        }
    }

    fn priority(&self, range: &StoredRange) -> Option<u64> {
        Some(formula_key(self.params.queue.formula.get()?, &Scope::new(range.view(), &self.params.constants)))
    }

    fn evict(&self, mut rest: &[f64]) -> Option<f64> {
        let reason = *[Reason::Needed, Reason::Hint, Reason::Cheaper].get(*rest.split_off_first()? as usize)?;
        let evictor = self.range(&mut rest)?;
        let (evictor, params, constants) = (evictor.view(), &self.params.eviction, &self.params.constants);
        let mut best: Option<(u32, Price)> = None;
        for index in 0.. {
            let Some(&[is_hint, broken_hints, count]) = rest.split_off(..3) else { break };
            let victims = (0..count as usize).map(|_| self.range(&mut rest)).collect::<Option<Vec<_>>>()?;
            let victims: Vec<_> = victims.iter().map(StoredRange::view).collect();
            let has_alternative = reason != Reason::Needed || best.is_some();
            let request = Request { evictor, reason, has_alternative, params, constants };
            let mut appraisal = Appraisal::new(&request, best.map(|best| best.1));
            // What LLVM counts beyond the victims' own hints is its penalty for overriding a cascade.
            let mut penalty =
                (broken_hints as u32).saturating_sub(victims.iter().filter(|it| it.is_in_hint()).count() as u32);
            let added = victims.iter().try_for_each(|&victim| match evictor.is_spillable() {
                true => appraisal.add(victim),
                false => appraisal.add_urgent(victim, std::mem::take(&mut penalty)),
            });
            if let Ok(price) = added.and_then(|()| appraisal.finish(&victims)) {
                best = Some((index, price));
                if is_hint != 0.0 || victims.is_empty() {
                    break;
                }
            }
        }
        Some(best.map_or(-1.0, |best| best.0.into()))
    }

    /// Takes one range off the front of `words`.
    fn range(&self, words: &mut &[f64]) -> Option<StoredRange> {
        let mut features = [0.0; Feature::ALL.len()];
        for (&feature, &value) in self.features.iter().zip(words.split_off(..self.features.len())?) {
            features[feature as usize] = value;
        }
        let of = |feature: Feature| features[feature as usize];
        let stages = [Stage::Assign, Stage::Split, Stage::Split2, Stage::Spill, Stage::Done];
        let summary = Summary {
            weight: Cell::new(of(Feature::Weight) as f32),
            hull: Interval::default(),
            points: 2.0 * of(Feature::Size) as f32,
            distance_to_end: of(Feature::DistanceToEnd) as u32,
            stage: *stages.get(of(Feature::Stage) as usize)?,
            is_local: of(Feature::Local) != 0.0,
            is_hinted: of(Feature::Hinted) + of(Feature::KnownHint) + of(Feature::InHint) != 0.0,
            registers: of(Feature::Registers) as u8,
            class_priority: of(Feature::ClassPriority) as u8,
        };
        Some(StoredRange { summary, features })
    }
}

/// Gives 64-bit priorities 32-bit keys in the same order, since that is all that LLVM's queue holds.
#[derive(Default)]
struct Keys(BTreeMap<u64, u32>);

impl Keys {
    /// Spaces the keys of `expected` evenly, which leaves the most room for others between them.
    fn spread(mut expected: Vec<u64>) -> Self {
        expected.sort_unstable();
        expected.dedup();
        let step = u32::MAX / (expected.len() as u32 + 1);
        Self(expected.into_iter().zip(1..).map(|(priority, number)| (priority, number * step)).collect())
    }

    /// A new priority gets the key halfway between its neighbours', and ties with one if they have no room left.
    fn narrow(&mut self, priority: u64) -> u32 {
        let below = self.0.range(..priority).next_back().map_or(0, |entry| *entry.1);
        let above = self.0.range(priority..).next().map_or(u32::MAX, |entry| *entry.1);
        *self.0.entry(priority).or_insert(below.midpoint(above))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_keep_the_order_of_priorities_that_differ_in_their_last_bit() {
        let base = 1 << 60;
        let mut keys = Keys::spread(vec![base, 7, base + 4, base]);
        let found = [base + 2, base + 1, u64::MAX, 0, base + 3].map(|priority| keys.narrow(priority));
        let sorted =
            [0, 7, base, base + 1, base + 2, base + 3, base + 4, u64::MAX].map(|priority| keys.narrow(priority));
        assert!(sorted.is_sorted_by(|a, b| a < b));
        assert_eq!(found, [4, 3, 7, 0, 5].map(|at| sorted[at]));
    }
}
