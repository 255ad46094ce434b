//! The instruction templates from which functions are generated for a target.

use serde::Deserialize;
use toml::Spanned;

use super::Target;

pub(crate) type Text = Spanned<String>;
pub(crate) type List = Spanned<Vec<Text>>;

macro_rules! embedded {
    ($($name:literal),+) => { [$(($name, include_str!(concat!("templates/", $name, ".toml")))),+] };
}

const EMBEDDED: [(&str, &str); 7] = embedded!("x86-64", "i386", "thumb2", "thumb1", "riscv32", "riscv64", "aarch64");

/// A machine file's `[generate]` table. Each template is MIR with placeholders, and knows its place in the file.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Templates {
    /// For a machine that LLVM knows: the module's triple and each function's attributes.
    pub triple: Option<String>,
    #[serde(default)]
    pub attributes: String,
    /// The classes of long-lived values. A class that is listed twice is twice as likely.
    pub integers: List,
    #[serde(default)]
    pub floats: Vec<Text>,
    #[serde(default)]
    pub tuples: Vec<Text>,
    /// The registers in which integer arguments arrive.
    #[serde(default)]
    pub arguments: Vec<String>,
    /// MIR's name for the kind of jump table.
    pub jump_table: Option<String>,
    pub constants: List,
    pub loads: List,
    pub stores: List,
    pub operations: List,
    #[serde(default)]
    pub rare: Vec<Text>,
    pub calls: List,
    pub branches: List,
    pub jump: Text,
    pub switch: Text,
    #[serde(rename = "return")]
    pub ret: Text,
}

impl Templates {
    /// The target that functions are generated for when none is named.
    pub const DEFAULT_TARGET: &str = EMBEDDED[0].0;

    /// The `[generate]` table of a machine file, if it has one.
    pub fn parse(file: &str) -> Result<Option<Self>, toml::de::Error> {
        #[derive(Deserialize)]
        struct File {
            generate: Option<Templates>,
        }
        toml::from_str(file).map(|File { generate }| generate)
    }

    /// The text of the file that holds the target's `[generate]` table, if any does.
    pub fn file(target: &Target) -> &'static str {
        let embedded = || EMBEDDED.iter().find(|(name, _)| *name == target.name()).map(|(_, file)| *file);
        target.description().or_else(embedded).unwrap_or_default()
    }
}
