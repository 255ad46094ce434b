//! What a run says about a key that changed few allocations, or none.

use serde::{Deserialize, Serialize};

/// A key is rare if it changes at most one function in this many.
const RARE: u64 = 100;

/// A key that one variant sets or sweeps. The run counts the functions that it changes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct KeyEffect {
    /// The variant's name in the config.
    pub variant: String,
    /// The parameter's dotted name.
    pub key: String,
    /// Whether its values are compared with one another, and not with the preset's.
    pub swept: bool,
    /// The setting that leaves it without work, if one is known.
    pub cause: Option<String>,
    /// Whether that setting takes most of its work away, whatever the count.
    pub is_hampered: bool,
}

impl KeyEffect {
    /// The count stops here.
    pub const ENOUGH: u64 = 10;

    /// A warning, if one is due when the key has `changed` so many of the run's `functions`.
    pub(super) fn notice(&self, changed: u64, functions: u64) -> Option<String> {
        let Self { variant, key, .. } = self;
        let subject = format!("{} `{key}` in the variant `{variant}`", if self.swept { "sweeping" } else { "setting" });
        let finding = match changed {
            0 => "had no effect: it was never consulted, or changed no function's allocation".into(),
            _ if changed < Self::ENOUGH && changed * RARE <= functions => {
                format!("changed only {changed} of {functions} functions")
            }
            _ if self.is_hampered => "has little to act on".into(),
            _ => return None,
        };
        Some(format!("{subject} {finding}{}", self.cause.as_ref().map_or(String::new(), |it| format!(" ({it})"))))
    }
}
