//! `KEY=VALUE` settings from the command line, and suggestions for misspelt keys.

use std::fmt;
use std::str::FromStr;

use toml::Value;

use crate::parameter::{Parameters, SetError, closest};

/// One `--set KEY=VALUE`. The value is TOML, except that a string needs no quotes.
#[derive(Clone, Debug, PartialEq)]
pub struct Assignment {
    /// The parameter's dotted name.
    pub key: String,
    /// Its new value.
    pub value: Value,
}

impl Assignment {
    /// Sets the parameter in `group`; the error is a whole message.
    pub fn apply(&self, group: &mut impl Parameters) -> Result<(), String> {
        group.set(&self.key, &self.value).map_err(|error| match error {
            SetError::BadValue(cause) => format!("--set {}: {cause}", self.key),
            SetError::UnknownKey => {
                let known: Vec<_> = group.entries().into_iter().map(|entry| entry.key).collect();
                format!("--set: unknown parameter `{}`; {}", self.key, suggestion(&self.key, &known))
            }
        })
    }
}

impl FromStr for Assignment {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (key, value) = text.split_once('=').ok_or("expected KEY=VALUE, such as eviction.bias=2")?;
        Ok(Self { key: key.trim().into(), value: loose_value(value.trim()) })
    }
}

impl fmt::Display for Assignment {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}={}", self.key, plain(&self.value))
    }
}

/// Reads a TOML value, or a list of them, from which the shell may have taken the quotes.
pub(crate) fn loose_value(text: &str) -> Value {
    text.parse().unwrap_or_else(|_| match text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        Some(items) if !items.contains('[') => {
            items.split(',').map(|item| loose_value(item.trim())).collect::<Vec<_>>().into()
        }
        _ => text.into(),
    })
}

/// A value as names and CSV cells show it: strings have no quotes, and whole numbers no fraction.
pub(crate) fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Float(number) if number.abs() < 1e15 => number.to_string(),
        other => other.to_string(),
    }
}

/// Advice for someone who wrote the unknown key `given`.
pub(crate) fn suggestion(given: &str, known: &[String]) -> String {
    let quoted = |keys: Vec<&String>| keys.iter().map(|key| format!("`{key}`")).collect::<Vec<_>>();
    let (prefix, suffix) = (format!("{given}."), format!(".{given}"));
    let members = quoted(known.iter().filter(|key| key.starts_with(&prefix)).collect());
    if !members.is_empty() {
        return format!("it is a group: set one of {}", members.join(", "));
    }
    let mut likely = quoted(known.iter().filter(|key| key.ends_with(&suffix)).collect());
    if likely.is_empty() {
        let names = || known.iter().map(String::as_str);
        // Keys of one group share a long prefix, which similarity scores overrate; a near miss comes first.
        let near = names().map(|key| (strsim::osa_distance(given, key), key)).min().filter(|(edits, _)| *edits <= 2);
        likely.extend(near.map(|(_, key)| key).or_else(|| closest(given, names())).map(|key| format!("`{key}`")));
    }
    match likely.is_empty() {
        true => "`overspill list` shows every parameter".into(),
        false => format!("did you mean {}?", likely.join(" or ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_need_no_quotes() {
        let value = |text: &str| text.parse::<Assignment>().unwrap().value;
        assert_eq!(value("a=0.5"), Value::Float(0.5));
        assert_eq!(value("a = code-size-bias"), Value::from("code-size-bias"));
        assert_eq!(value("a=x == 1"), Value::from("x == 1"));
        assert_eq!(value("a=[loops, mix]"), Value::from(vec!["loops", "mix"]));
        assert!("a".parse::<Assignment>().is_err());
    }

    #[test]
    fn suggestions_cover_typos_missing_groups_and_bare_groups() {
        let known = ["eviction.bias", "eviction.policy", "seed"].map(String::from);
        assert_eq!(suggestion("eviction.bais", &known), "did you mean `eviction.bias`?");
        assert_eq!(suggestion("policy", &known), "did you mean `eviction.policy`?");
        assert!(suggestion("eviction", &known).contains("`eviction.bias`, `eviction.policy`"));
        assert!(suggestion("zzzzzz", &known).contains("overspill list"));
    }
}
