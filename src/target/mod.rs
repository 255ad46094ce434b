//! Machines as data: registers, units, classes, call masks and opcode facts.
//!
//! A [`Target`] holds what is true of every function; a [`Machine`] adds what follows from one
//! function's CPU, attributes and frame.

mod address;
mod builtin;
mod classes;
mod counters;
mod described;
mod dialect;
mod encoding;
mod folds;
mod ids;
mod in_order;
mod lazy;
mod llc;
mod machine;
mod opcodes;
mod registers;
mod rules;
mod settings;
mod spill;
pub(crate) mod templates;
#[cfg(test)]
mod tests;
mod text;

use std::fmt;
use std::ops::Range;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;

pub(crate) use address::Address;
pub use classes::ClassInfo;
pub use counters::CounterCode;
pub use described::TargetError;
pub(crate) use encoding::{Encoding, Narrowing, Prefix};
pub use folds::{Fold, FoldOperand};
pub use ids::{ClassId, Opcode, Reg, SubIndex, Units};
pub use in_order::InOrderCore;
pub(crate) use llc::LlcFacts;
pub use machine::{Machine, RegisterFacts};
pub use opcodes::{OpcodeFlags, OpcodeInfo, OperandInfo, QuietForm};
pub use registers::{RegInfo, SubInfo};
pub use rules::{FramePointer, MachineSpec};
pub(crate) use settings::{Extensions, MachineOptions, TargetSettings, TypicalBytes};
pub use spill::SpillCode;

pub(crate) use lazy::LazyTable;
use text::Words;

/// Why a triple, a function or a class cannot be handled. Short enough for a CSV cell.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{reason}")]
pub struct Refusal {
    /// The cause, such as `ARM mode is not supported`.
    pub reason: String,
}

impl Refusal {
    fn new(reason: impl Into<String>) -> Self {
        Self { reason: reason.into() }
    }
}

/// A target's data, as text.
struct TargetData<'a> {
    name: &'static str,
    statements: &'a [&'static str],
    opcodes: &'static str,
    shapes: &'static str,
    folds: &'static str,
}

/// An instruction set and its registers.
pub struct Target {
    name: &'static str,
    description: Option<&'static str>,
    regs: Vec<RegInfo>,
    /// A dense copy of the registers' units, which the allocator reads all the time.
    units: Vec<Units>,
    all_units: Units,
    settings: TargetSettings,
    banks: Vec<Range<usize>>,
    reg_names: FxHashMap<&'static str, Reg>,
    subs: Vec<SubInfo>,
    sub_names: FxHashMap<&'static str, SubIndex>,
    classes: Vec<ClassInfo>,
    class_names: FxHashMap<&'static str, ClassId>,
    narrowed: LazyTable<LazyTable<Option<ClassId>>>,
    smallest_class: LazyTable<Option<ClassId>>,
    masks: FxHashMap<&'static str, (Words, OnceLock<Units>)>,
    opcodes: opcodes::OpcodeTable,
    copy: Opcode,
    copy_encodings: LazyTable<Encoding>,
    fold_text: &'static str,
    /// The statements that are looked up by keyword and first word.
    named: FxHashMap<(&'static str, &'static str), Words>,
    rules: rules::Rules,
    interned: machine::Interned,
}

fn name_map<T, Id>(items: &[T], name: fn(&T) -> &'static str, id: fn(usize) -> Id) -> FxHashMap<&'static str, Id> {
    items.iter().enumerate().map(|(index, item)| (name(item), id(index))).collect()
}

impl Target {
    fn decode(source: &TargetData) -> Self {
        let (mut regs, mut subs, mut classes) = (Vec::new(), vec![SubInfo::WHOLE], Vec::new());
        let (mut masks, mut named) = (FxHashMap::default(), FxHashMap::default());
        let (mut banks, mut settings, mut rules) = (Vec::new(), Vec::new(), rules::Rules::default());
        let unconditional = ("when", Words::default());
        let files = source.statements.iter().map(|text| std::iter::once(unconditional).chain(text::statements(text)));
        for (keyword, mut words) in files.flatten() {
            match keyword {
                "reg" => regs.push(RegInfo::decode(words)),
                "sub" => subs.push(SubInfo::decode(words)),
                "class" => classes.push(ClassInfo::decode(words)),
                "bank" => banks.push(words.number()..words.number()),
                "size" => named.extend(words.word().split(',').map(|opcode| ((keyword, opcode), words))),
                "mask" => drop(masks.insert(words.word(), (words, OnceLock::new()))),
                "set" => settings.push(words),
                "unaligned" | "arch" | "cpu" | "implies" | "implied-by" | "spill" | "amend" | "quiet" | "limit-as" => {
                    named.insert((keyword, words.word()), words);
                }
                _ => rules.add(keyword, words),
            }
        }
        let opcodes = opcodes::OpcodeTable::new(source.opcodes, source.shapes);
        let mut target = Self {
            name: source.name,
            description: None,
            units: regs.iter().map(|reg| reg.units).collect(),
            all_units: regs.iter().fold(Units::NONE, |all, reg| all | reg.units),
            settings: TargetSettings::default(),
            banks,
            reg_names: name_map(&regs, |reg| reg.name, Reg::new),
            sub_names: name_map(&subs, |sub| sub.name, SubIndex::new),
            class_names: name_map(&classes, |class| class.name, ClassId::new),
            narrowed: LazyTable::new(subs.len() * classes.len()),
            smallest_class: LazyTable::new(regs.len()),
            copy: text::known(opcodes.find("COPY"), "COPY"),
            copy_encodings: LazyTable::new(regs.len()),
            fold_text: source.folds,
            interned: machine::Interned::default(),
            regs,
            subs,
            classes,
            masks,
            opcodes,
            named,
            rules,
        };
        target.sub_names.remove(SubInfo::WHOLE.name);
        target.settings = TargetSettings::decode(&target, &settings);
        target
    }

    /// The name, such as `x86-64`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// What holds for all its functions.
    #[inline]
    pub(crate) fn settings(&self) -> &TargetSettings {
        &self.settings
    }

    fn named(&self, keyword: &str, name: &str) -> Option<Words> {
        let named: &FxHashMap<(&str, &str), Words> = &self.named;
        named.get(&(keyword, name)).copied()
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "Target({})", self.name)
    }
}
