//! A column, or a weighted sum of columns, as `tune` and `reduce` take it.

use std::fmt;
use std::str::FromStr;

use crate::parameter::hint;

/// Such as `cost`, or `reloads + 0.5 * spills`.
#[derive(Clone, Debug, PartialEq)]
pub struct WeightedSum {
    /// Each column with its weight, which is above zero. Never empty.
    terms: Vec<(String, f64)>,
}

impl WeightedSum {
    /// The names of its columns.
    pub fn columns(&self) -> impl Iterator<Item = &str> {
        self.terms.iter().map(|(column, _)| column.as_str())
    }

    /// The sum, given the value of each of [`Self::columns`]; `None` if one has none.
    pub fn of(&self, values: impl IntoIterator<Item = Option<f64>>) -> Option<f64> {
        self.terms.iter().zip(values).map(|((_, weight), value)| Some(weight * value?)).sum()
    }

    /// The same with `prefix` taken from each column that has it.
    pub(crate) fn without_prefix(&self, prefix: &str) -> Self {
        let bare = |(column, weight): &(String, f64)| (column.strip_prefix(prefix).unwrap_or(column).into(), *weight);
        Self { terms: self.terms.iter().map(bare).collect() }
    }

    /// The position of each of its columns among `known`, or a message about the first that is not there.
    pub(crate) fn positions(&self, known: &[&str]) -> Result<Vec<usize>, String> {
        let unknown = |column| {
            format!("`{column}` is not one of the metrics {}{}", known.join(", "), hint(column, known.iter().copied()))
        };
        self.columns()
            .map(|column| known.iter().position(|name| *name == column).ok_or_else(|| unknown(column)))
            .collect()
    }
}

impl FromStr for WeightedSum {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let terms = text.split('+').map(term).collect::<Option<_>>();
        terms.map(|terms| Self { terms }).ok_or_else(|| {
            "expected a column, or a sum of columns with weights above zero, such as 'reloads + 0.5 * spills'".into()
        })
    }
}

fn term(text: &str) -> Option<(String, f64)> {
    let (first, second) = text.split_once('*').unwrap_or(("1", text));
    let read = |weight: &str, column: &str| {
        let weight = weight.trim().parse().ok().filter(|weight: &f64| weight.is_finite() && *weight > 0.0)?;
        let column = column.trim();
        let is_name = column.starts_with(char::is_alphabetic)
            && column.chars().all(|letter| letter.is_alphanumeric() || "_.".contains(letter));
        is_name.then(|| (column.into(), weight))
    };
    read(first, second).or_else(|| read(second, first))
}

impl fmt::Display for WeightedSum {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let show = |(column, weight): &(String, f64)| match weight {
            1.0 => column.clone(),
            _ => format!("{weight} * {column}"),
        };
        out.write_str(&self.terms.iter().map(show).collect::<Vec<_>>().join(" + "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn weights_go_on_either_side_and_nothing_is_subtracted() {
        let sum: WeightedSum = "reloads+0.5*spills + copies * 2".parse().unwrap();
        assert_eq!(sum.to_string(), "reloads + 0.5 * spills + 2 * copies");
        assert_eq!((sum.of([1.0, 4.0, 10.0].map(Some)), sum.of([Some(1.0), None, None])), (Some(23.0), None));
        for bad in ["", "a +", "a - b", "-1 * a", "0 * a", "a * b", "2", "inf * a", "2 a"] {
            assert!(bad.parse::<WeightedSum>().is_err(), "{bad}");
        }
    }
}
