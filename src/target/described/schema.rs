//! The shape of a machine file. docs/targets.md explains each key.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use toml::Spanned;

/// A string that knows its place in the file.
pub(super) type Name = Spanned<String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct Description {
    pub name: Name,
    pub main_class: Name,
    #[serde(default = "usual_bytes")]
    pub standard_bytes: u8,
    #[serde(default)]
    pub reserved: Vec<Name>,
    #[serde(default)]
    pub saved: Vec<Name>,
    #[serde(default)]
    pub costly: Vec<Name>,
    pub registers: Vec<Group>,
    pub classes: BTreeMap<Name, Vec<Name>>,
    #[serde(default)]
    pub masks: BTreeMap<Name, Vec<Name>>,
    #[serde(default)]
    pub opcodes: BTreeMap<Name, Operation>,
    /// The generator reads this table for itself.
    #[serde(default, rename = "generate")]
    _generate: IgnoredAny,
}

/// Registers of one width and structure.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Group {
    pub names: Vec<Name>,
    pub bits: Spanned<u16>,
    #[serde(default)]
    pub parts: Vec<Part>,
}

/// One sub-register index, with the register that it selects in each member of the group.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Part {
    pub name: Name,
    pub offset: u16,
    pub registers: Vec<Name>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Operation {
    #[serde(default)]
    pub operands: Vec<Name>,
    #[serde(default)]
    pub flags: Vec<Name>,
    #[serde(default)]
    pub writes: Vec<Name>,
    #[serde(default)]
    pub reads: Vec<Name>,
    #[serde(default)]
    pub alternatives: Vec<Name>,
    #[serde(default = "usual_bytes")]
    pub bytes: u8,
}

fn usual_bytes() -> u8 {
    4
}
