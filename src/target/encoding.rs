//! How long each opcode's encodings are, for the size model. `data/README.md` gives the syntax.

use super::text::{Words, known, number};
use super::{Address, Extensions, Opcode, OpcodeInfo, Reg, Target};

/// Which registers make an instruction one byte longer, if they are not cheap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Prefix {
    #[default]
    None,
    /// Any explicit one, as with x86-64's REX.
    Any,
    /// The last explicit one, as with the two-byte VEX.
    Last,
}

/// The numbers `low`, `low + step` and so on, up to `high`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Immediates {
    low: i32,
    high: i32,
    step: i32,
}

impl Immediates {
    fn decode(text: &str) -> Self {
        let (range, step) = text.split_once('/').unwrap_or((text, "1"));
        let (low, high) = range.split_once("..").unwrap_or((range, range));
        Self { low: number(low), high: number(high), step: number(step) }
    }

    #[inline]
    pub fn contains(self, value: i32) -> bool {
        (self.low..=self.high).contains(&value) && (self.step == 1 || value % self.step == 0)
    }
}

/// A shorter encoding, and when it can be used. Operands are named by position.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Narrowing {
    pub saves: u8,
    /// A bit for each position that must hold a cheap register.
    pub cheap: u16,
    pub same: Option<(u8, u8)>,
    /// What the immediate must be; for a branch, the distance.
    pub immediates: Option<Immediates>,
    /// Whether the short form overwrites the flags.
    pub sets_flags: bool,
    /// Whether it becomes part of the branch that follows, which must be a short one.
    pub joins_branch: bool,
    /// A position that must hold a stack object or the stack pointer.
    pub frame: Option<u8>,
    /// A position that must hold the zero register.
    pub zero: Option<u8>,
    pub needs: Extensions,
}

/// An opcode's sizes.
#[derive(Clone, Debug, Default)]
pub(crate) struct Encoding {
    /// The long form, without prefix or address.
    pub bytes: u8,
    pub prefix: Prefix,
    pub address: Option<Address>,
    /// The bytes of the constant that it loads from a pool among the code.
    pub pooled: u8,
    /// Bytes of an inline table, for each block that the instruction can go to.
    pub per_successor: u8,
    pub narrowings: Vec<Narrowing>,
}

impl Target {
    /// The sizes of `opcode`.
    #[inline]
    pub(crate) fn encoding(&self, opcode: Opcode) -> &Encoding {
        let info = self.opcode(opcode);
        info.encoding.get_or_init(|| self.decode_encoding(info, self.named("size", info.name)))
    }

    /// The sizes of a copy into `reg`.
    pub(crate) fn copy_encoding(&self, reg: Reg) -> &Encoding {
        self.copy_encodings.get_or_init(reg.index(), || {
            let class = self.settings.copy_classes.iter().find(|&&class| self.class_contains(class, reg));
            let line = class.and_then(|&class| self.named("size", &format!("COPY.{}", self.class(class).name)));
            self.decode_encoding(self.opcode(self.copy), line.or(self.named("size", "COPY")))
        })
    }

    fn decode_encoding(&self, info: &OpcodeInfo, line: Option<Words>) -> Encoding {
        let unstated = if info.bytes == 0 && !info.is(super::OpcodeFlags::META) {
            self.settings.bytes.instruction as u8
        } else {
            info.bytes
        };
        let mut encoding = Encoding { bytes: unstated, ..Default::default() };
        let mut words = info.encoding_words.split(',').filter(|word| !word.is_empty()).chain(line.unwrap_or_default());
        while let Some(word) = words.next() {
            let (key, value) = word.split_once([':', '=']).unwrap_or((word, ""));
            match (key, encoding.narrowings.last_mut()) {
                ("|", _) => encoding
                    .narrowings
                    .push(Narrowing { saves: number(known(words.next(), word)), ..Default::default() }),
                ("long", _) => encoding.bytes = number(value),
                ("rex", _) => encoding.prefix = Prefix::Any,
                ("vex", _) => encoding.prefix = Prefix::Last,
                ("address", _) => encoding.address = Some(Address::at(number(value))),
                ("immediate", _) => known(encoding.address.as_mut(), word).has_immediate = true,
                ("pooled", _) => encoding.pooled = number(value),
                ("per-successor", _) => encoding.per_successor = number(value),
                (_, narrowing) => self.decode_condition(key, value, known(narrowing, word)),
            }
        }
        if let Some((a, b)) = info.commute {
            let tied = encoding.narrowings.iter().filter(|form| form.same == Some((0, a)));
            let swapped: Vec<_> = tied.map(|&form| Narrowing { same: Some((0, b)), ..form }).collect();
            encoding.narrowings.extend(swapped);
        }
        encoding
    }

    fn decode_condition(&self, key: &str, value: &str, form: &mut Narrowing) {
        match key {
            "cheap" => form.cheap = value.split(',').fold(0, |all, position| all | 1 << number::<u8>(position)),
            "same" => form.same = Some((0, number(value))),
            "imm" => form.immediates = Some(Immediates::decode(value)),
            "flags" => form.sets_flags = true,
            "branch" => form.joins_branch = true,
            "frame" => form.frame = Some(number(value)),
            "zero" => form.zero = Some(number(value)),
            _ => form.needs |= Extensions::known(key),
        }
    }
}
