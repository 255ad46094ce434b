//! Which keys may be written where.

use super::document::{ConfigItem, ConfigSection};
use super::error::Mistake;
use crate::allocator::Params;
use crate::experiment::RunSettings;
use crate::generate::Recipe;
use crate::llvm::LlvmAllocator;
use crate::parameter::{Parameters, choose};

/// The keys that only an LLVM variant has.
pub(super) const LLVM_KEYS: [&str; 3] = ["llvm", "llc", "llc_flags"];

/// A kind of section.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SectionKind {
    /// The top of the file, or `--set`.
    Top,
    Corpus,
    Variant,
}

/// Whether `item` decides which functions are generated.
pub(super) fn shapes_corpus(item: &ConfigItem) -> bool {
    item.key == "seed" || item.is_in("generate")
}

/// Whether `item` is a parameter of our allocator.
pub(super) fn shapes_variant(item: &ConfigItem) -> bool {
    item.key == "preset" || item.offer("", &mut Params::default()).unwrap_or(true)
}

impl SectionKind {
    /// Checks every key and value, even those that a later layer overrides.
    pub(super) fn check(self, section: &ConfigSection) -> Result<(), Mistake> {
        for item in &section.items {
            self.check_item(item, false).map_err(|mistake| self.as_sweep(item).unwrap_or(mistake))?;
        }
        section.axes.iter().flat_map(|axis| &axis.0).try_for_each(|item| self.check_item(item, true))
    }

    /// A better message for a list that was probably meant as a sweep.
    fn as_sweep(self, item: &ConfigItem) -> Option<Mistake> {
        let with_first = |key: &str| {
            Some(ConfigItem { key: key.into(), value: item.value.as_array()?.first()?.clone(), ..item.clone() })
        };
        let can_sweep = |key: &str| with_first(key).is_some_and(|first| self.check_item(&first, true).is_ok());
        if can_sweep(&item.key) {
            return Some(item.bad_value(format_args!(
                "expected one value; to sweep it, write sweep.{} = {}",
                item.key, item.value
            )));
        }
        let (_, key) = item.key.split_once('.').filter(|(_, key)| can_sweep(key))?;
        Some(item.key_place.error(format_args!("unknown key `{}`; did you mean `sweep.{key}`?", item.key)))
    }

    fn check_item(self, item: &ConfigItem, swept: bool) -> Result<(), Mistake> {
        let is_input = item.key == "seed" && item.read::<u64>().map(|_| true)?
            || item.offer("generate.", &mut Recipe::default())?;
        let misplaced = |cure: &str| Err(item.key_place.error(format_args!("`{}` {cure}", item.key)));
        match (self, item.key.as_str()) {
            (Self::Variant, _) if is_input && !swept => {
                misplaced("cannot differ between variants, which all get the same functions; set it in a [[corpus]]")
            }
            _ if is_input => Ok(()),
            (Self::Top | Self::Variant, "preset") => {
                choose(&item.value, Params::PRESETS).map(drop).map_err(|cause| item.bad_value(cause))
            }
            (Self::Variant, "llvm") => item.read::<LlvmAllocator>().map(drop),
            (Self::Variant, "llc") => item.read::<String>().map(drop),
            (Self::Variant, "llc_flags") => flags_of(item).map(drop),
            (Self::Corpus, "generate") if item.value.is_table() && !swept => Ok(()),
            (_, key) if self.own_keys().contains(&key) => {
                if swept {
                    misplaced("cannot be swept")
                } else {
                    Ok(())
                }
            }
            (Self::Top | Self::Variant, _) if item.offer("", &mut Params::default())? => Ok(()),
            _ if item.offer("", &mut RunSettings::default())? => match (self, swept) {
                (Self::Top, false) => Ok(()),
                _ if item.is_in("cost") => misplaced(&format!(
                    "scores every variant alike, so it has one value, at the top of the file; \
                     `{}` is what a variant allocates with",
                    item.key.replacen("cost", "price", 1)
                )),
                _ => {
                    misplaced("holds for the whole run, so it has one value, above the first [[corpus]] or [[variant]]")
                }
            },
            (Self::Corpus, _) if shapes_variant(item) => misplaced("belongs in a [[variant]], not in a [[corpus]]"),
            // An empty table, such as `[measure]`, sets nothing.
            (_, key)
                if item.value.is_table() && self.known_keys().iter().any(|it| it.starts_with(&format!("{key}."))) =>
            {
                Ok(())
            }
            _ => Err(item.unknown(&self.known_keys())),
        }
    }

    /// The keys that describe the section itself.
    fn own_keys(self) -> &'static [&'static str] {
        match self {
            Self::Top => &[],
            Self::Corpus => &["name", "path", "embedded", "optional"],
            Self::Variant => &["name", "optional"],
        }
    }

    fn known_keys(self) -> Vec<String> {
        let (words, mut entries): (&[&str], _) = match self {
            Self::Top => (&["corpus", "variant", "preset"], RunSettings::default().entries()),
            Self::Corpus => (&["seed"], Vec::new()),
            Self::Variant => (&["preset", "seed", "llvm", "llc", "llc_flags"], Vec::new()),
        };
        Recipe::default().list("generate", "", &mut entries);
        if self != Self::Corpus {
            entries.extend(Params::default().entries());
        }
        let words = words.iter().chain(self.own_keys()).chain(&["sweep"]).map(|word| word.to_string());
        words.chain(entries.into_iter().map(|entry| entry.key)).collect()
    }
}

/// The value of `llc_flags`: a list of strings, or one string of words.
pub(super) fn flags_of(item: &ConfigItem) -> Result<Vec<String>, Mistake> {
    let words = item.value.as_str().map(|text| text.split_whitespace().map(String::from).collect());
    words.or_else(|| item.value.clone().try_into().ok()).ok_or_else(|| item.bad_value("expected a list of strings"))
}
