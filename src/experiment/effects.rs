//! Finds the keys that the user set or swept, and that changed nothing.
//!
//! Such a key makes a run read "no difference" though the idea was never tried. Nothing here depends on
//! what the allocator reads. A function is allocated once more with the key put back, to its preset's value or
//! to its sweep's first, and the two results are compared. That stops once the key has changed
//! [`KeyEffect::ENOUGH`] functions, so a key that works costs next to nothing.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};

use toml::Value;

use super::assignment::plain;
use super::results::{KeyEffect, Settings};
use super::{Variant, record};
use crate::allocator::Params;
use crate::parameter::Parameters;

/// A parameter that, at one value, leaves other keys without work. This only words the advice.
struct Switch {
    /// What the keys start with.
    governs: &'static str,
    key: &'static str,
    off: &'static str,
    /// Whether they keep a little work, so that the advice is due even if they changed some functions.
    is_partial: bool,
}

const SWITCHES: &[Switch] = &[
    Switch { governs: "placement.", key: "splitting.region", off: "false", is_partial: true },
    Switch { governs: "refine.", key: "refine.rounds", off: "0", is_partial: false },
    Switch { governs: "search.", key: "search.attempts", off: "0", is_partial: false },
    Switch { governs: "eviction.bias", key: "eviction.policy", off: "llvm", is_partial: false },
];

/// One way to see whether a key matters to one variant.
pub(super) struct Probe {
    /// The key's position in [`Effects::keys`].
    pub(super) key: usize,
    /// The variant's parameters with the key put back. `None` for a key that acts by changing the function's
    /// call masks, before the allocator starts.
    pub(super) twin: Option<Params>,
}

/// The keys that a run watches.
#[derive(Default)]
pub(super) struct Effects {
    /// One for each key of each `[[variant]]`.
    pub(super) keys: Vec<KeyEffect>,
    /// For each, the functions that it has changed in this process.
    changed: Vec<AtomicU64>,
    /// By the variant's name.
    probes: HashMap<String, Vec<Probe>>,
}

impl Effects {
    pub(super) fn new(variants: &[Variant]) -> Self {
        let mut effects = Self::default();
        for points in variants.chunk_by(|a, b| a.group == b.group) {
            let first_key = effects.keys.len();
            for variant in points.iter().filter(|variant| variant.llvm.is_none() && !variant.keys.is_empty()) {
                let preset = variant.preset.as_deref().and_then(Params::preset).unwrap_or_default();
                let (preset, own) = (record::values(&preset), record::values(&variant.params));
                for key in &variant.keys {
                    let first = points[0].swept.get(key);
                    let is_swept = points.iter().any(|point| point.swept.get(key) != first);
                    let other = if is_swept { first } else { preset.get(key) };
                    let acts_on_masks = key.starts_with("calls.");
                    let twin = other.and_then(|value| twin(&variant.params, key, value));
                    if twin.is_none() && !(acts_on_masks && is_swept) {
                        continue;
                    }
                    let known = effects.keys[first_key..].iter().position(|known| known.key == *key);
                    let position = known.map_or(effects.keys.len(), |known| first_key + known);
                    if known.is_none() {
                        effects.keys.push(effect(variant, key, is_swept, &own));
                        effects.changed.push(AtomicU64::new(0));
                    }
                    let probe = Probe { key: position, twin: twin.filter(|_| !acts_on_masks) };
                    effects.probes.entry(variant.name.clone()).or_default().push(probe);
                }
            }
        }
        effects
    }

    /// The probes of `variant` whose keys are still in doubt.
    pub(super) fn open_probes(&self, variant: &Variant) -> impl Iterator<Item = &Probe> {
        let is_open = |probe: &&Probe| self.changed[probe.key].load(Ordering::Relaxed) < KeyEffect::ENOUGH;
        self.probes.get(&variant.name).into_iter().flatten().filter(is_open)
    }

    /// Notes that a key has changed one more function.
    pub(super) fn count(&self, key: usize) {
        self.changed[key].fetch_add(1, Ordering::Relaxed);
    }
}

/// `params` with another value of `key`, if that is different and valid.
fn twin(params: &Params, key: &str, value: &Value) -> Option<Params> {
    // A program would be asked twice about one function, and recording is not meant to change code.
    if params.eviction.command.is_set() || key == "eviction.record" {
        return None;
    }
    let mut twin = params.clone();
    (twin.set(key, value).is_ok() && twin != *params && twin.validate().is_ok()).then_some(twin)
}

fn effect(variant: &Variant, key: &str, swept: bool, values: &Settings) -> KeyEffect {
    let is_off = |switch: &&Switch| {
        let is_fixed = switch.key != key && !variant.swept.contains_key(switch.key);
        key.starts_with(switch.governs) && is_fixed && values.get(switch.key).is_some_and(|it| plain(it) == switch.off)
    };
    let switch = SWITCHES.iter().find(is_off);
    let cause = switch.map(|Switch { key, off, .. }| match &variant.preset {
        Some(preset) if !variant.keys.iter().any(|own| own == key) => {
            format!("the preset `{preset}` has `{key} = {off}`; change that too, or choose another preset")
        }
        _ => format!("the variant has `{key} = {off}`"),
    });
    let is_hampered = switch.is_some_and(|switch| switch.is_partial);
    KeyEffect { variant: variant.group.clone(), key: key.into(), swept, cause, is_hampered }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::experiment::assignment::loose_value;

    #[test]
    fn every_switch_names_parameters_that_exist() {
        let entries = Params::default().entries();
        for Switch { governs, key, off, .. } in SWITCHES {
            assert_eq!(Params::default().set(key, &loose_value(off)), Ok(()), "{key}");
            assert!(entries.iter().any(|entry| entry.key.starts_with(governs)), "{governs}");
        }
    }
}
