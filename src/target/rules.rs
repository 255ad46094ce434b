//! Which of a target's conditional statements apply to a function.
//!
//! A function is boiled down to a set of *facts*: its features, attributes, convention and frame.
//! Only the facts that some rule tests are kept, so many functions share one machine.

use rustc_hash::FxHashMap;

use super::text::{Words, number};
use super::{Reg, Target};

/// The IR attribute `"frame-pointer"`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FramePointer {
    /// Only where the frame needs one.
    #[default]
    None,
    /// In functions that make calls; `non-leaf-no-reserve` in the IR.
    NonLeafNoReserve,
    /// In functions that make calls, and its register is reserved in the others.
    NonLeaf,
    /// Its register is reserved, whether or not it is set up.
    Reserved,
    /// Always.
    All,
}

impl FramePointer {
    /// The meaning of the attribute's value. Unknown values reserve the register, which is always safe.
    pub(crate) fn from_attribute(value: &str) -> Self {
        match value {
            "none" | "" => Self::None,
            "non-leaf-no-reserve" => Self::NonLeafNoReserve,
            "non-leaf" => Self::NonLeaf,
            "reserved" => Self::Reserved,
            _ => Self::All,
        }
    }
}

/// Everything about a function that decides which registers it may use. The default is a plain C function.
#[derive(Clone, Copy, Debug, Default)]
pub struct MachineSpec<'a> {
    /// The module's triple; empty for the target's usual one.
    pub triple: &'a str,
    /// `"target-cpu"`.
    pub cpu: &'a str,
    /// `"target-features"`, such as `+avx,-sse4a`.
    pub features: &'a str,
    /// The `minsize` attribute.
    pub minsize: bool,
    /// The calling convention as the IR spells it, such as `x86_regcallcc`; empty for C.
    pub convention: &'a str,
    /// Names of other things that hold: function attributes (`interrupt`, `stackrealign`), `swifterror`
    /// on a parameter, and true MIR header keys (`hasOpaqueSPAdjustment`). The module adds
    /// `abi=NAME` and `rwpi`. Irrelevant ones are ignored.
    pub attributes: &'a [&'a str],
    /// `"frame-pointer"`.
    pub frame_pointer: FramePointer,
    /// Whether a stack object is `variable-sized`.
    pub variable_sized: bool,
    /// The greatest alignment of a stack object, or `maxAlignment` if that is more.
    pub max_align: u64,
    /// The stack's alignment in bytes, where it is not the usual one for the triple and the ABI.
    pub stack_alignment: Option<u64>,
    /// `isFrameAddressTaken`.
    pub frame_address_taken: bool,
    /// `hasCalls`.
    pub has_calls: bool,
    /// The summed size of the stack objects.
    pub local_bytes: u64,
    /// `maxCallFrameSize`.
    pub call_frame_bytes: u64,
    /// `calleeSavedRegisters`, where the function has a list of its own.
    pub saved: Option<&'a [Reg]>,
}

/// A bit for each fact that the target's rules mention.
pub(super) type Facts = u128;

/// Statements that hold under a condition.
#[derive(Default)]
pub(super) struct Rule {
    required: Facts,
    forbidden: Facts,
    implied: Facts,
    pub statements: Vec<(&'static str, Words)>,
}

impl Rule {
    fn holds(&self, facts: Facts) -> bool {
        facts & self.required == self.required && facts & self.forbidden == 0
    }
}

/// A target's rules, in order; a later one overrides an earlier.
#[derive(Default)]
pub(super) struct Rules {
    pub list: Vec<Rule>,
    facts: FxHashMap<&'static str, Facts>,
    /// Facts such as `locals>255`: the quantity, the bound and the fact.
    thresholds: Vec<(&'static str, u64, Facts)>,
    /// The `stack-alignment` lines, each with the number of its rule.
    alignments: Vec<(usize, u16)>,
    /// Facts that hold if a part of the triple starts with the prefix.
    systems: Vec<(&'static str, Facts)>,
}

impl Rules {
    /// Takes a `when` line, or one of those that it governs.
    pub fn add(&mut self, keyword: &'static str, mut words: Words) {
        if keyword == "when" {
            self.list.push(Rule::default());
        }
        let last = self.list.len() - 1;
        match keyword {
            "when" => words.for_each(|word| match word.strip_prefix('!') {
                Some(name) => self.list[last].forbidden |= self.intern(name),
                None => self.list[last].required |= self.intern(word),
            }),
            "fact" => self.list[last].implied |= self.intern(words.word()),
            "stack-alignment" => self.alignments.push((last, words.number())),
            "system" => {
                let fact = self.intern(words.word());
                self.systems.extend(words.map(|prefix| (prefix, fact)));
            }
            _ => self.list[last].statements.push((keyword, words)),
        }
    }

    fn intern(&mut self, name: &'static str) -> Facts {
        let next = self.facts.len() as u32;
        *self.facts.entry(name).or_insert_with(|| {
            let fact = Facts::checked_shl(1, next).expect("a target's rules test at most 128 facts");
            if let Some((quantity, bound)) = name.split_once('>') {
                self.thresholds.push((quantity, number(bound), fact));
            }
            fact
        })
    }

    fn fact(&self, name: &str) -> Facts {
        self.facts.get(name).copied().unwrap_or(0)
    }

    /// The facts of `spec` that do not come from its triple, CPU or features.
    fn function_facts(&self, spec: &MachineSpec) -> Facts {
        let keeps_frame_pointer = match spec.frame_pointer {
            FramePointer::None => false,
            FramePointer::NonLeafNoReserve => spec.has_calls,
            FramePointer::NonLeaf | FramePointer::Reserved | FramePointer::All => true,
        };
        let switches = [
            (spec.minsize, "minsize"),
            (keeps_frame_pointer || spec.variable_sized || spec.frame_address_taken, "frame-pointer-needed"),
            (spec.variable_sized, "variable-sized"),
            (true, spec.convention),
        ];
        let names = switches.iter().filter(|switch| switch.0).map(|switch| switch.1);
        let named = names.chain(spec.attributes.iter().copied()).map(|name| self.fact(name));
        let exceeded = self.thresholds.iter().filter(|&&(quantity, bound, _)| match quantity {
            "locals" => spec.local_bytes > bound,
            _ => spec.call_frame_bytes > bound,
        });
        named.chain(exceeded.map(|threshold| threshold.2)).fold(0, |all, fact| all | fact)
    }

    /// The numbers of the rules that apply to `spec` on a processor with `facts`, and the stack's alignment.
    pub fn applying(&self, mut facts: Facts, spec: &MachineSpec) -> (Vec<u16>, u16) {
        facts |= self.function_facts(spec);
        let usual = self.alignments.iter().rfind(|(rule, _)| self.list[*rule].holds(facts)).map_or(0, |line| line.1);
        let alignment = spec.stack_alignment.map_or(usual, |bytes| bytes.try_into().unwrap_or(u16::MAX));
        if spec.max_align > alignment.into() {
            facts |= self.fact("overaligned");
        }
        let mut applying = Vec::new();
        for (index, rule) in self.list.iter().enumerate() {
            if rule.holds(facts) {
                facts |= rule.implied;
                applying.extend((!rule.statements.is_empty()).then_some(index as u16));
            }
        }
        (applying, alignment)
    }
}

impl Target {
    /// The facts that follow from the CPU, or without one from the triple, and then from each feature.
    pub(super) fn processor_facts(&self, spec: &MachineSpec) -> Facts {
        let rules = &self.rules;
        let all_of = |names: Words| names.fold(0, |all, name| all | rules.fact(name));
        let triple = if spec.triple.is_empty() { self.settings.triple } else { spec.triple };
        let arch = triple.split('-').next().unwrap_or_default();
        let longest_prefix = (1..=arch.len()).rev().find_map(|len| self.named("arch", arch.get(..len)?));
        let mut facts = self.named("cpu", spec.cpu).or(longest_prefix).map_or(0, all_of);
        for part in triple.split('-') {
            facts = rules.systems.iter().filter(|system| part.starts_with(system.0)).fold(facts, |all, os| all | os.1);
        }
        for feature in spec.features.split(',').map(str::trim) {
            if let Some(name) = feature.strip_prefix('-') {
                facts &= !(rules.fact(name) | self.named("implied-by", name).map_or(0, all_of));
            } else {
                let name = feature.trim_start_matches('+');
                facts |= rules.fact(name) | self.named("implies", name).map_or(0, all_of);
            }
        }
        facts
    }
}
