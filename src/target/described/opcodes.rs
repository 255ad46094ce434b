//! A described machine's opcodes.

use std::collections::{BTreeMap, BTreeSet};

use super::layout::Layout;
use super::schema::{Description, Name, Operation};
use super::{Checked, fault, spellable, undefined};

const MAX_OPCODES: usize = 4096;
const MAX_OPERANDS: usize = 16;

/// The opcodes that every machine has, with their shapes.
const STANDARD: [(&str, &str); 6] = [
    ("COPY", "CHEAP defs=1 operands=-,-"),
    ("IMPLICIT_DEF", "META REMAT CHEAP defs=1 operands=-"),
    ("JUMP", "TERMINATOR BRANCH BARRIER JUMP operands=-"),
    ("KILL", "META VARIADIC"),
    ("RELOAD", "LOAD SPILL_CODE defs=1 operands=-,-"),
    ("SPILL", "STORE SPILL_CODE operands=-,-"),
];

/// Opcodes that MIR gives a meaning of its own on every target.
const MEANINGFUL: [&str; 7] =
    ["PHI", "BUNDLE", "INLINEASM", "REG_SEQUENCE", "INSERT_SUBREG", "EXTRACT_SUBREG", "SUBREG_TO_REG"];

const FLAGS: [(&str, &str); 11] = [
    ("branch", "TERMINATOR BRANCH"),
    ("indirect-jump", "TERMINATOR BRANCH BARRIER INDIRECT"),
    ("return", "TERMINATOR BARRIER RETURN"),
    ("call", "CALL"),
    ("load", "LOAD"),
    ("store", "STORE"),
    ("side-effects", "SIDE_EFFECTS"),
    ("rematerialisable", "REMAT"),
    ("cheap", "CHEAP"),
    ("commutable", "COMMUTABLE"),
    ("variadic", "VARIADIC"),
];

/// What an alternative form must share with the opcode, at one position.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Def { early: bool, bits: u16 },
    Use { tied: Option<usize>, bits: u16 },
    Other,
}

struct Operands<'a> {
    roles: Vec<Role>,
    classes: Vec<&'a str>,
}

impl<'a> Operands<'a> {
    fn parse(texts: &'a [Name], layout: &Layout) -> Checked<Self> {
        let mut operands = Self { roles: Vec::new(), classes: Vec::new() };
        for text in texts {
            let bits = |class| layout.class_bits(text, class);
            let (role, class) = match text.get_ref().split_whitespace().collect::<Vec<_>>()[..] {
                ["imm" | "block" | "symbol"] => (Role::Other, "-"),
                [class] => (Role::Use { tied: None, bits: bits(class)? }, class),
                ["def", class] => (Role::Def { early: false, bits: bits(class)? }, class),
                ["early", "def", class] => (Role::Def { early: true, bits: bits(class)? }, class),
                ["tied", def] => operands.tied_use(text, def)?,
                _ => {
                    return fault(
                        text,
                        "an operand is CLASS, def CLASS, early def CLASS, tied N, imm, block or symbol".into(),
                    );
                }
            };
            if matches!(role, Role::Def { .. }) && operands.defs() < operands.roles.len() {
                return fault(text, "definitions come before the other operands".into());
            }
            if operands.roles.len() == MAX_OPERANDS {
                return fault(text, format!("an opcode has at most {MAX_OPERANDS} operands"));
            }
            operands.roles.push(role);
            operands.classes.push(class);
        }
        Ok(operands)
    }

    fn tied_use(&self, text: &Name, def: &str) -> Checked<(Role, &'a str)> {
        let tied = def.parse::<usize>().ok();
        match tied.and_then(|def| Some((*self.roles.get(def)?, self.classes[def]))) {
            Some((Role::Def { bits, .. }, class)) if !self.roles.contains(&Role::Use { tied, bits }) => {
                Ok((Role::Use { tied, bits }, class))
            }
            _ => fault(text, format!("`{def}` is not the position, from 0, of a definition that has no tied use yet")),
        }
    }

    fn defs(&self) -> usize {
        self.roles.iter().take_while(|role| matches!(role, Role::Def { .. })).count()
    }

    fn encoded(&self) -> String {
        let encode = |(role, class): (&Role, &&str)| match role {
            Role::Def { early: true, .. } => format!("{class}:e"),
            Role::Use { tied: Some(def), .. } => format!("{class}:{def}"),
            _ => class.to_string(),
        };
        self.roles.iter().zip(&self.classes).map(encode).collect::<Vec<_>>().join(",")
    }
}

/// The groups of opcodes that list each other as alternatives, directly or not.
fn alternatives<'a>(description: &'a Description, layout: &Layout) -> Checked<Vec<BTreeSet<&'a str>>> {
    let signature = |operation: &Operation| -> Checked<_> {
        let flags: BTreeSet<_> = operation.flags.iter().map(|flag| flag.get_ref().clone()).collect();
        let fixed = (layout.names(&operation.writes, " ")?, layout.names(&operation.reads, " ")?);
        Ok((Operands::parse(&operation.operands, layout)?.roles, flags, fixed))
    };
    let mut groups: Vec<BTreeSet<&str>> = Vec::new();
    for (name, operation) in &description.opcodes {
        for other in &operation.alternatives {
            let Some(form) = description.opcodes.get(other) else {
                return undefined(
                    other,
                    other.get_ref(),
                    "opcode",
                    description.opcodes.keys().map(|name| name.get_ref().as_str()),
                );
            };
            if signature(form)? != signature(operation)? {
                return fault(
                    other,
                    format!("`{other}` may differ from `{name}` only in its size and in classes of the same width"),
                );
            }
            let pair = BTreeSet::from([name.get_ref().as_str(), other.get_ref().as_str()]);
            let joined =
                groups.extract_if(.., |group| !group.is_disjoint(&pair)).flatten().chain(pair.clone()).collect();
            groups.push(joined);
        }
    }
    Ok(groups)
}

fn shape(operation: &Operation, alternatives: &[&str], layout: &Layout) -> Checked<String> {
    let operands = Operands::parse(&operation.operands, layout)?;
    let mut words = Vec::new();
    for flag in &operation.flags {
        match FLAGS.iter().find(|known| known.0 == flag.get_ref()) {
            Some(known) => words.push(known.1.to_owned()),
            None => return undefined(flag, flag.get_ref(), "flag", FLAGS.map(|known| known.0)),
        }
    }
    let fields = [
        ("defs", operands.defs().to_string()),
        ("bytes", operation.bytes.to_string()),
        ("operands", operands.encoded()),
        ("writes", layout.names(&operation.writes, ",")?),
        ("reads", layout.names(&operation.reads, ",")?),
        ("alternatives", alternatives.join(",")),
    ];
    words.extend(fields.iter().filter(|field| !field.1.is_empty()).map(|(key, value)| format!("{key}={value}")));
    Ok(words.join(" "))
}

/// The sorted list of opcodes and the list of their shapes, in the line format.
pub(super) fn tables(description: &Description, layout: &Layout) -> Checked<(String, String)> {
    if let Some(extra) = description.opcodes.keys().nth(MAX_OPCODES) {
        return fault(extra, format!("a machine has at most {MAX_OPCODES} opcodes"));
    }
    let standard_bytes = description.standard_bytes;
    let mut shapes: BTreeMap<_, _> =
        STANDARD.map(|(name, shape)| (name, format!("{shape} bytes={standard_bytes}"))).into();
    let groups = alternatives(description, layout)?;
    for (text, operation) in &description.opcodes {
        let name = spellable(text, text.get_ref(), "opcode")?;
        let group = groups.iter().filter(|group| group.contains(name)).flatten();
        let others: Vec<_> = group.copied().filter(|&other| other != name).collect();
        if shapes.insert(name, shape(operation, &others, layout)?).is_some() || MEANINGFUL.contains(&name) {
            return fault(text, format!("`{name}` is a standard opcode, and cannot be redefined"));
        }
    }
    let names = shapes.keys().enumerate().map(|(index, name)| format!("{name} {index}\n")).collect();
    Ok((names, shapes.values().map(|shape| format!("{shape}\n")).collect()))
}
