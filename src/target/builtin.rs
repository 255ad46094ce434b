//! The targets embedded in the binary.

use std::sync::OnceLock;

use super::{Refusal, Source, Target};

struct Builtin {
    name: &'static str,
    /// How the triples that it serves begin.
    arches: &'static [&'static str],
    decode: fn() -> Target,
}

macro_rules! from_llvm {
    ($name:literal, $arches:expr) => {
        Builtin {
            name: $name,
            arches: &$arches,
            decode: || {
                Target::decode(&Source {
                    name: $name,
                    statements: &[
                        include_str!(concat!("data/", $name, "/registers.txt")),
                        include_str!(concat!("data/", $name, ".rules")),
                    ],
                    opcodes: include_str!(concat!("data/", $name, "/opcodes.txt")),
                    shapes: include_str!(concat!("data/", $name, "/shapes.txt")),
                    folds: include_str!(concat!("data/", $name, "/folds.txt")),
                })
            },
        }
    };
}

const BUILTINS: &[Builtin] = &[];

static DECODED: [OnceLock<Target>; BUILTINS.len()] = [const { OnceLock::new() }; BUILTINS.len()];

impl Target {
    /// The embedded target called `name`, decoded on first use.
    pub fn builtin(name: &str) -> Option<&'static Target> {
        let index = BUILTINS.iter().position(|builtin| builtin.name == name)?;
        Some(DECODED[index].get_or_init(BUILTINS[index].decode))
    }

    /// The names of the embedded targets.
    pub fn builtin_names() -> impl Iterator<Item = &'static str> + Clone {
        BUILTINS.iter().map(|builtin| builtin.name)
    }

    /// The embedded target for an LLVM triple. Modes that it lacks are refused function by function,
    /// by [`Self::machine`].
    pub fn for_triple(triple: &str) -> Result<&'static Target, Refusal> {
        let arch = triple.split('-').next().unwrap_or_default();
        let serves = |builtin: &&Builtin| builtin.arches.iter().any(|prefix| arch.starts_with(prefix));
        let target = BUILTINS.iter().find(serves).and_then(|builtin| Self::builtin(builtin.name));
        target.ok_or_else(|| Refusal::new(format!("unsupported target {triple}")))
    }
}
