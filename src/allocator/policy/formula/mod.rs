//! Policies as formulas: arithmetic in a config, over the features of live ranges.
//!
//! A formula is parsed once into a tree whose leaves are the features themselves, so only those
//! on the branches taken are ever computed. Its result is only advice: the callers bound it.

mod features;
mod parse;
mod scope;
mod tree;

use std::fmt;
use std::sync::Arc;

pub(crate) use features::Role;
#[cfg(test)]
pub(crate) use features::{functions, vocabulary};
pub(crate) use parse::Parsed;
pub use scope::Constants;
pub(crate) use scope::{Bid, BlockFacts, Scope};
use toml::Value;

use crate::parameter::{Entry, Parameters, SetError, Setting};

/// A formula, or none. `ROLE` says which features it may use; the aliases name the cases.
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
/// `splitting.guard`.
pub type SplitGuardFormula = Formula<{ Role::SplitGuard as u8 }>;
/// `splitting.formula`.
pub type SplitCostFormula = Formula<{ Role::SplitCost as u8 }>;

impl<const ROLE: u8> Formula<ROLE> {
    /// Parses `text`; blank text gives no formula. `Params::validate` checks that its constants are set.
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
    pub(crate) fn get(&self) -> Option<&Parsed> {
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
