//! The values that a search may give to one parameter.

use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use toml::Value;

use crate::allocator::Params;
use crate::experiment::assignment::{loose_value, suggestion};
use crate::parameter::Parameters;

/// A number given without a range is searched from this many times smaller to this many times larger.
const DEFAULT_FACTOR: f64 = 16.0;

/// A positive range whose ends differ by this factor or more is searched on a logarithmic scale.
const LOGARITHMIC_FACTOR: f64 = 10.0;

/// One searched parameter.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Dimension {
    pub(super) key: String,
    /// Its value in the variant that the search starts from.
    pub(super) start: Value,
    values: ValueSet,
}

#[derive(Clone, Debug, PartialEq)]
enum ValueSet {
    Listed(Vec<Value>),
    Range { low: f64, high: f64 },
}

impl Dimension {
    /// Reads `KEY`, `KEY=LOW..HIGH` or `KEY=[A,B]`.
    pub(super) fn new(text: &str, start: &Params) -> Result<Self, String> {
        let (key, given) =
            text.split_once('=').map_or((text.trim(), None), |(key, rest)| (key.trim(), Some(rest.trim())));
        let entries = start.entries();
        let entry = entries.iter().find(|entry| entry.key == key).ok_or_else(|| {
            let known: Vec<_> = entries.iter().map(|entry| entry.key.clone()).collect();
            format!("the allocator has no parameter `{key}`; {}", suggestion(key, &known))
        })?;
        let mut dimension = Self { key: key.into(), start: entry.value.clone(), values: ValueSet::Listed(Vec::new()) };
        dimension.values = match (given, number(&entry.value)) {
            (Some(given), _) => dimension.given_values(given)?,
            (None, Some(middle)) if middle > 0.0 => dimension.range_around(middle, start),
            (None, _) if entry.value.is_bool() => ValueSet::Listed(vec![false.into(), true.into()]),
            (None, _) if !entry.choices.is_empty() => {
                ValueSet::Listed(entry.choices.iter().map(|&name| name.into()).collect())
            }
            (None, _) => return Err(format!("say which values to try: {key}=LOW..HIGH or {key}=[A,B]")),
        };
        let tried = match &dimension.values {
            ValueSet::Listed(values) => values.clone(),
            ValueSet::Range { low, high } => vec![dimension.value(*low), dimension.value(*high)],
        };
        tried.iter().try_for_each(|value| start.clone().set(key, value)).map_err(|error| error.to_string())?;
        Ok(dimension)
    }

    fn given_values(&self, text: &str) -> Result<ValueSet, String> {
        let ends = text.split_once("..").and_then(|(low, high)| low.trim().parse().ok().zip(high.trim().parse().ok()));
        match (ends, loose_value(text)) {
            (Some((low, high)), _) if low < high && number(&self.start).is_some() => Ok(ValueSet::Range { low, high }),
            (_, Value::Array(values)) if !values.is_empty() => Ok(ValueSet::Listed(values)),
            _ => Err("expected a list such as [1,2,4] or, for a number, a rising range such as 0.1..10".into()),
        }
    }

    /// As much of the default range as the parameter's bounds allow.
    fn range_around(&self, middle: f64, start: &Params) -> ValueSet {
        let allows = |end: &f64| start.clone().set(&self.key, &self.value(*end)).is_ok();
        let towards_middle = |factor: f64| (0..64).map(move |step| middle * factor.powf(1.0 - f64::from(step) / 64.0));
        let end = |factor| towards_middle(factor).find(allows).unwrap_or(middle);
        let (low, high) = (end(DEFAULT_FACTOR.recip()), end(DEFAULT_FACTOR));
        if low < high { ValueSet::Range { low, high } } else { ValueSet::Listed(vec![self.start.clone()]) }
    }

    /// `number` in the parameter's type.
    fn value(&self, number: f64) -> Value {
        if self.start.is_integer() { Value::Integer(number.round() as i64) } else { Value::Float(number) }
    }

    /// The value that lies `share` of the way through the list or range.
    pub(super) fn at(&self, share: f64) -> Value {
        match self.values {
            ValueSet::Listed(ref values) => {
                values[((share * values.len() as f64) as usize).min(values.len() - 1)].clone()
            }
            ValueSet::Range { low, high } => {
                let exact =
                    if is_logarithmic(low, high) { low * (high / low).powf(share) } else { low + (high - low) * share };
                // Three digits are pleasant to paste, and more would only fit noise.
                let rounded = format!("{exact:.2e}").parse().unwrap_or(exact);
                self.value(f64::clamp(rounded, low, high))
            }
        }
    }

    /// A value within `reach` of `from`, as a share of the range. A list has no order, so any of its values will do.
    pub(super) fn near(&self, from: &Value, reach: f64, rng: &mut ChaCha8Rng) -> Value {
        let (&ValueSet::Range { low, high }, Some(from)) = (&self.values, number(from)) else {
            return self.at(rng.random());
        };
        let from = from.clamp(low, high);
        let share = if is_logarithmic(low, high) { (from / low).log(high / low) } else { (from - low) / (high - low) };
        self.at(share + reach * (rng.random::<f64>() - rng.random::<f64>()))
    }
}

fn is_logarithmic(low: f64, high: f64) -> bool {
    low > 0.0 && high >= low * LOGARITHMIC_FACTOR
}

fn number(value: &Value) -> Option<f64> {
    value.as_float().or(value.as_integer().map(|number| number as f64))
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    fn dimension(text: &str) -> Result<Dimension, String> {
        Dimension::new(text, &Params::default())
    }

    #[test]
    fn every_draw_is_a_value_that_the_parameter_takes() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        for entry in Params::default().entries() {
            let Ok(dimension) = dimension(&entry.key) else { continue };
            for step in 0..40 {
                let value = dimension.near(&dimension.at(f64::from(step) / 39.0), 0.5, &mut rng);
                assert_eq!(Params::default().set(&entry.key, &value), Ok(()), "{} = {value}", entry.key);
            }
        }
    }

    #[test]
    fn ranges_and_lists_are_read_and_checked() {
        assert_eq!(dimension("eviction.bias=0.5..8").unwrap().values, ValueSet::Range { low: 0.5, high: 8.0 });
        assert_eq!(dimension("eviction.bias=[1,2]").unwrap().values, ValueSet::Listed(vec![1.into(), 2.into()]));
        assert!(dimension("eviction.bais").unwrap_err().contains("`eviction.bias`"));
        for bad in [
            "eviction.bias=8..1",
            "eviction.bias=-1..1",
            "eviction.bias=0..inf",
            "eviction.policy=1..2",
            "registers.limit",
        ] {
            assert!(dimension(bad).is_err(), "{bad}");
        }
    }
}
