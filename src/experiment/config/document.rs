//! A config's syntax. Nested tables, dotted keys and quoted keys all become flat lists of dotted names.

use std::collections::BTreeSet;

use serde::Deserialize;
use toml::de::{DeTable, DeValue, ValueDeserializer};
use toml::{Spanned, Value};

use super::error::{ConfigPlace, Mistake};
use crate::experiment::Assignment;
use crate::experiment::assignment::{plain, suggestion};
use crate::parameter::{Parameters, SetError, Setting};

/// One key with one value.
#[derive(Clone, Debug)]
pub(super) struct ConfigItem {
    pub(super) key: String,
    pub(super) value: Value,
    pub(super) key_place: ConfigPlace,
    pub(super) value_place: ConfigPlace,
}

impl ConfigItem {
    /// Whether the key is `group` or lies inside it.
    pub(super) fn is_in(&self, group: &str) -> bool {
        self.key.split('.').next() == Some(group)
    }

    pub(super) fn read<T: Setting>(&self) -> Result<T, Mistake> {
        T::read(&self.value).map_err(|cause| self.bad_value(cause))
    }

    pub(super) fn bad_value(&self, cause: impl std::fmt::Display) -> Mistake {
        self.value_place.error(format_args!("`{}`: {cause}", self.key))
    }

    pub(super) fn unknown(&self, known: &[String]) -> Mistake {
        self.key_place.error(format_args!("unknown key `{}`; {}", self.key, suggestion(&self.key, known)))
    }

    /// Sets the parameter in `group`, whose keys follow `prefix`. False if it is not one of them.
    pub(super) fn offer(&self, prefix: &str, group: &mut impl Parameters) -> Result<bool, Mistake> {
        match self.key.strip_prefix(prefix).map(|key| group.set(key, &self.value)) {
            Some(Ok(())) => Ok(true),
            None | Some(Err(SetError::UnknownKey)) => Ok(false),
            Some(Err(SetError::BadValue(cause))) => Err(self.bad_value(cause)),
        }
    }
}

/// One swept key: an item for each of its values. Never empty.
#[derive(Clone, Debug)]
pub(super) struct SweepAxis(pub(super) Vec<ConfigItem>);

impl SweepAxis {
    pub(super) fn first(&self) -> &ConfigItem {
        &self.0[0]
    }

    pub(super) fn key(&self) -> &str {
        &self.first().key
    }

    fn new(list: &ConfigItem, values: Vec<(Value, ConfigPlace)>) -> Result<Self, Mistake> {
        if values.is_empty() {
            return Err(list.bad_value("a sweep needs at least one value"));
        }
        let mut seen = BTreeSet::new();
        let item = |(value, value_place): (Value, ConfigPlace)| match seen.insert(plain(&value)) {
            true => Ok(ConfigItem { key: list.key.clone(), key_place: list.key_place.clone(), value, value_place }),
            false => Err(value_place.error(format_args!("the sweep of `{}` has {value} twice", list.key))),
        };
        values.into_iter().map(item).collect::<Result<_, _>>().map(Self)
    }
}

/// The top of a config, one `[[corpus]]`, one `[[variant]]`, or the `--set` flags.
#[derive(Clone, Debug)]
pub(super) struct ConfigSection {
    pub(super) place: ConfigPlace,
    pub(super) items: Vec<ConfigItem>,
    pub(super) axes: Vec<SweepAxis>,
}

impl ConfigSection {
    pub(super) fn new(place: ConfigPlace) -> Self {
        Self { place, items: Vec::new(), axes: Vec::new() }
    }

    pub(super) fn get(&self, key: &str) -> Option<&ConfigItem> {
        self.items.iter().find(|item| item.key == key)
    }

    /// The value of a key that is true or false, and false by default.
    pub(super) fn flag(&self, key: &str) -> Result<bool, Mistake> {
        self.get(key).map_or(Ok(false), ConfigItem::read)
    }

    /// Every item, and the first of every axis.
    pub(super) fn mentions(&self) -> impl Iterator<Item = &ConfigItem> {
        self.items.iter().chain(self.axes.iter().map(SweepAxis::first))
    }

    /// Adds a `--set`, in place of an earlier one of its key. A list of values is a sweep.
    pub(super) fn assign(&mut self, Assignment { key, value }: &Assignment) -> Result<(), Mistake> {
        self.items.retain(|item| item.key != *key);
        self.axes.retain(|axis| axis.key() != key);
        let place = self.place.clone();
        let item =
            ConfigItem { key: key.clone(), value: value.clone(), key_place: place.clone(), value_place: place.clone() };
        match value.as_array() {
            Some(values) => {
                self.axes.push(SweepAxis::new(&item, values.iter().map(|it| (it.clone(), place.clone())).collect())?)
            }
            None => self.items.push(item),
        }
        Ok(())
    }

    fn read(place: ConfigPlace, leaves: Vec<Leaf>) -> Result<Self, Mistake> {
        let mut section = Self::new(place);
        let mut seen = BTreeSet::new();
        for leaf in leaves {
            let mut item = leaf.item()?;
            if !seen.insert(item.key.clone()) {
                return Err(item.key_place.error(format_args!("`{}` is set twice", item.key)));
            }
            if let Some(key) = leaf.key.strip_prefix("sweep.") {
                item.key = key.into();
                let values =
                    leaf.value.get_ref().as_array().ok_or_else(|| item.bad_value("a sweep needs a list of values"))?;
                let values = values.iter().map(|it| Ok((value_of(it)?, ConfigPlace::Text(it.span()))));
                section.axes.push(SweepAxis::new(&item, values.collect::<Result<_, Mistake>>()?)?);
            } else if item.key != "sweep" {
                section.items.push(item);
            } else if !item.value.is_table() {
                return Err(item.bad_value("expected a table, such as { \"eviction.bias\" = [1, 4] }"));
            }
        }
        Ok(section)
    }
}

/// A whole config.
#[derive(Clone, Debug)]
pub(super) struct ConfigDocument {
    pub(super) top: ConfigSection,
    pub(super) corpora: Vec<ConfigSection>,
    pub(super) variants: Vec<ConfigSection>,
}

impl ConfigDocument {
    pub(super) fn parse(text: &str) -> Result<Self, Mistake> {
        let mut table = DeTable::parse(text).map_err(syntax)?.into_inner();
        let mut sections = |name| table.remove(name).map_or(Ok(Vec::new()), |list| sections(name, &list));
        let (corpora, variants) = (sections("corpus")?, sections("variant")?);
        Ok(Self { top: ConfigSection::read(ConfigPlace::Text(0..0), leaves(&table))?, corpora, variants })
    }
}

fn syntax(error: toml::de::Error) -> Mistake {
    ConfigPlace::Text(error.span().unwrap_or_default()).error(error.message())
}

fn sections(name: &str, list: &Spanned<DeValue>) -> Result<Vec<ConfigSection>, Mistake> {
    let wrong =
        |span| ConfigPlace::Text(span).error(format_args!("each {name} starts with `[[{name}]]`, in double brackets"));
    let section = |entry: &Spanned<DeValue>| {
        let table = entry.get_ref().as_table().ok_or_else(|| wrong(entry.span()))?;
        ConfigSection::read(ConfigPlace::Text(entry.span()), leaves(table))
    };
    list.get_ref().as_array().ok_or_else(|| wrong(list.span()))?.iter().map(section).collect()
}

/// A value that is not a table, or is an empty one, under its dotted name.
struct Leaf<'a> {
    key: String,
    key_place: ConfigPlace,
    value: &'a Spanned<DeValue<'a>>,
}

impl Leaf<'_> {
    fn item(&self) -> Result<ConfigItem, Mistake> {
        let (key_place, value_place) = (self.key_place.clone(), ConfigPlace::Text(self.value.span()));
        Ok(ConfigItem { key: self.key.clone(), value: value_of(self.value)?, key_place, value_place })
    }
}

fn value_of(value: &Spanned<DeValue>) -> Result<Value, Mistake> {
    Value::deserialize(ValueDeserializer::from(value.clone())).map_err(syntax)
}

/// The leaves of `table`, in the order in which they were written.
fn leaves<'a>(table: &'a DeTable<'a>) -> Vec<Leaf<'a>> {
    let mut leaves = Vec::new();
    let mut pending = vec![(String::new(), table)];
    while let Some((prefix, table)) = pending.pop() {
        for (name, value) in table {
            let key = format!("{prefix}{}", name.get_ref());
            match value.get_ref().as_table().filter(|inner| !inner.is_empty()) {
                Some(inner) => pending.push((key + ".", inner)),
                None => leaves.push(Leaf { key, key_place: ConfigPlace::Text(name.span()), value }),
            }
        }
    }
    leaves.sort_by_key(|leaf| leaf.value.span().start);
    leaves
}
