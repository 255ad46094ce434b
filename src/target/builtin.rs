//! The targets embedded in the binary.

use std::sync::OnceLock;

use super::{Refusal, Target, TargetData};

struct Builtin {
    name: &'static str,
    /// How the triples that it serves begin. The longest match wins.
    arches: &'static [&'static str],
    decode: fn() -> Target,
}

macro_rules! from_llvm {
    ($name:literal, $family:literal, rules [$($rules:literal),+], sizes $sizes:literal, arches $arches:expr) => {
        Builtin {
            name: $name,
            arches: &$arches,
            decode: || {
                Target::decode(&TargetData {
                    name: $name,
                    statements: &[
                        include_str!(concat!("data/llvm/", $family, "/", $name, ".registers.txt")),
                        include_str!("data/common.rules"),
                        $(include_str!(concat!("data/", $rules, ".rules")),)+
                        include_str!(concat!("data/", $sizes, ".sizes")),
                    ],
                    opcodes: include_str!(concat!("data/llvm/", $family, "/opcodes.txt")),
                    shapes: include_str!(concat!("data/llvm/", $family, "/", $name, ".shapes.txt")),
                    folds: include_str!(concat!("data/llvm/", $family, "/folds.txt")),
                })
            },
        }
    };
}

const THUMB1_ARCHES: [&str; 8] =
    ["thumbv4", "thumbv5", "thumbv6", "thumbv8m.base", "armv4", "armv5", "armv6", "armv8m.base"];

const BUILTINS: &[Builtin] = &[
    from_llvm!("x86-64", "x86", rules ["x86", "x86-64"], sizes "x86", arches ["x86_64", "amd64"]),
    from_llvm!("i386", "x86", rules ["x86", "i386"], sizes "x86", arches ["i386", "i486", "i586", "i686"]),
    from_llvm!("thumb2", "arm", rules ["arm", "thumb2"], sizes "thumb2", arches ["thumb", "arm", "thumbv6t2", "armv6t2"]),
    from_llvm!("thumb1", "arm", rules ["arm", "thumb1"], sizes "thumb1", arches THUMB1_ARCHES),
    from_llvm!("riscv32", "riscv", rules ["riscv", "riscv32"], sizes "riscv", arches ["riscv32"]),
    from_llvm!("riscv64", "riscv", rules ["riscv", "riscv64"], sizes "riscv", arches ["riscv64"]),
    from_llvm!("aarch64", "aarch64", rules ["aarch64"], sizes "aarch64", arches ["aarch64", "arm64"]),
    Builtin {
        name: "blackfin",
        arches: &["bfin"],
        decode: || Target::described("blackfin.toml", include_str!("data/blackfin.toml")).expect("the tests load it"),
    },
];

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
        let prefixes = BUILTINS.iter().flat_map(|builtin| builtin.arches.iter().map(|prefix| (prefix, builtin.name)));
        let best = prefixes.filter(|(prefix, _)| arch.starts_with(**prefix)).max_by_key(|(prefix, _)| prefix.len());
        let target = best.and_then(|(_, name)| Self::builtin(name));
        // Folds and partial reloads take a value's low bits to lie at the start of its slot.
        if target.is_some() && (arch.ends_with("be") || arch.contains("eb")) {
            return Err(Refusal::new(format!("big-endian targets are not supported, and {triple} is one")));
        }
        target.ok_or_else(|| Refusal::new(format!("unsupported target {triple}")))
    }
}
