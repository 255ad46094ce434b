//! Policies as formulas: arithmetic in a config, over the features of live ranges.
//!
//! A formula is parsed once into a tree whose leaves are the features themselves, so only those
//! on the branches taken are ever computed. Its result is only advice: the callers bound it.

mod features;
mod parse;
#[cfg(test)]
mod tests;
mod tree;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

pub(in crate::allocator) use features::{Bid, Scope};
use features::{Role, vocabulary};
use toml::Value;
use tree::Node;

use crate::allocator::Params;
use crate::parameter::{Entry, Parameters, SetError, Setting, closest};

/// A formula, or none. `ROLE` says which features it may use; the four aliases name the cases.
#[derive(Clone, Default)]
pub struct Formula<const ROLE: u8>(Option<Arc<Parsed>>);

/// `weight.formula`.
pub type WeightFormula = Formula<{ Role::Weight as u8 }>;
/// `queue.formula`.
pub type PriorityFormula = Formula<{ Role::Priority as u8 }>;
/// `eviction.guard`.
pub type GuardFormula = Formula<{ Role::Guard as u8 }>;
/// `eviction.formula`.
pub type CostFormula = Formula<{ Role::Cost as u8 }>;

/// A formula that is there.
pub(in crate::allocator) struct Parsed {
    text: String,
    role: Role,
    root: Node,
    /// The names that are no features, and so must be constants.
    constants: Vec<String>,
    /// Whether it reads a victim's feature outside `sum`, `min` and `max`.
    pub per_victim: bool,
}

impl Parsed {
    #[inline]
    pub fn value(&self, scope: &Scope) -> f64 {
        // Weights and prices are 32-bit floats. Rounding as they do lets a formula repeat their ties.
        if self.role == Role::Priority { self.root.value::<false>(scope) } else { self.root.value::<true>(scope) }
    }

    pub fn holds(&self, scope: &Scope) -> bool {
        tree::is_true(self.value(scope))
    }

    fn check(&self, constants: &Constants) -> Result<(), String> {
        let Some(name) = self.constants.iter().find(|&name| !constants.0.contains_key(name)) else { return Ok(()) };
        let known: Vec<_> = vocabulary(self.role).chain(constants.0.keys().cloned()).collect();
        let advice = match closest(name, known.iter().map(String::as_str)) {
            Some(likely) => format!("did you mean `{likely}`? Otherwise set `constants.{name}`"),
            None => format!("set `constants.{name}`, or use one of {}", known.join(", ")),
        };
        Err(format!("unknown name `{name}`; {advice}"))
    }
}

impl<const ROLE: u8> Formula<ROLE> {
    /// Parses `text`; blank text gives no formula. [`Params::validate`] checks that its constants are set.
    pub fn parse(text: &str) -> Result<Self, String> {
        if text.trim().is_empty() {
            return Ok(Self(None));
        }
        parse::formula(text, Role::ALL[usize::from(ROLE)]).map(|parsed| Self(Some(Arc::new(parsed))))
    }

    /// The text that was parsed.
    pub fn text(&self) -> &str {
        self.get().map_or("", |parsed| &parsed.text)
    }

    #[inline]
    pub(in crate::allocator) fn get(&self) -> Option<&Parsed> {
        self.0.as_deref()
    }
}

impl<const ROLE: u8> PartialEq for Formula<ROLE> {
    fn eq(&self, other: &Self) -> bool {
        self.text() == other.text()
    }
}

impl<const ROLE: u8> fmt::Debug for Formula<ROLE> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.text().fmt(out)
    }
}

impl<const ROLE: u8> Setting for Formula<ROLE> {
    fn read(value: &Value) -> Result<Self, String> {
        match value {
            Value::String(text) => Self::parse(text),
            // `--set weight.formula=1` arrives as a number.
            Value::Integer(_) | Value::Float(_) => Self::parse(&value.to_string()),
            _ => Err(format!("expected a formula in quotes, found {value}")),
        }
    }

    fn show(&self) -> Value {
        self.text().into()
    }
}

/// The named numbers that formulas may use. Setting `constants.NAME` declares one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Constants(BTreeMap<String, f64>);

impl Parameters for Constants {
    fn set(&mut self, key: &str, value: &Value) -> Result<(), SetError> {
        let refuse = |cause: &str| Err(SetError::BadValue(cause.into()));
        match key {
            "" if value.as_table().is_some_and(toml::Table::is_empty) => Ok(()),
            "" => refuse("a constant needs a name, as in `constants.k = 2`"),
            _ if key.contains('.') || !parse::is_name(key) => {
                refuse("a constant's name is a letter followed by letters, digits and underscores")
            }
            _ if features::is_reserved(key) => refuse("formulas already use that name; choose another"),
            _ => {
                self.0.insert(key.into(), f64::read(value).map_err(SetError::BadValue)?);
                Ok(())
            }
        }
    }

    fn list(&self, key: &str, meaning: &str, entries: &mut Vec<Entry>) {
        self.0.iter().for_each(|(name, value)| value.list(&format!("{key}.{name}"), meaning, entries));
    }
}

impl Params {
    /// The key of the first formula that uses an unknown name, and what is wrong with it.
    pub(crate) fn check_formulas(&self) -> Result<(), (&'static str, String)> {
        self.formulas().try_for_each(|(key, formula)| formula.check(&self.constants).map_err(|cause| (key, cause)))
    }

    /// The keys of the constants that its formulas use.
    pub(crate) fn constants_in_use(&self) -> impl Iterator<Item = String> {
        self.formulas().flat_map(|(_, formula)| &formula.constants).map(|name| format!("constants.{name}"))
    }

    fn formulas(&self) -> impl Iterator<Item = (&'static str, &Parsed)> {
        let all = [
            ("weight.formula", self.weight.formula.get()),
            ("queue.formula", self.queue.formula.get()),
            ("eviction.guard", self.eviction.guard.get()),
            ("eviction.formula", self.eviction.formula.get()),
        ];
        all.into_iter().filter_map(|(key, formula)| Some((key, formula?)))
    }
}
