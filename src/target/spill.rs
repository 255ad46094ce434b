//! The instructions that move a register to and from a spill slot, as MIR text.

use std::fmt::Write;

use super::text::{Words, known};
use super::{Opcode, Reg, Target};

/// How the values of one class are spilled.
#[derive(Clone, Debug)]
pub struct SpillCode {
    /// The reload's opcode.
    pub load: Opcode,
    /// The spill's opcode.
    pub store: Opcode,
    /// The slot's size.
    pub bytes: u16,
    /// The slot's alignment, never more than the stack's own.
    pub align: u16,
    /// The reload, without memory operand. `{reg}` is the register, `{dsub_0}` a part, `{slot}` the slot.
    pub load_text: &'static str,
    /// The spill, likewise.
    pub store_text: &'static str,
    target: &'static Target,
}

impl SpillCode {
    /// The code called `name`, if there is any, for slots that are aligned to at most `stack_alignment`.
    pub(super) fn named(target: &'static Target, name: &str, stack_alignment: u16) -> Option<Self> {
        let mut code = Self::decode(target, target.named("spill", name)?);
        if code.align > stack_alignment {
            if let Some(other) = target.named("unaligned", name) {
                code = Self::decode(target, known(target.named("spill", other.0), other.0));
            }
            code.align = stack_alignment;
        }
        Some(code)
    }

    fn decode(target: &'static Target, mut words: Words) -> Self {
        let (bytes, align) = (words.number(), words.number());
        let (load_text, store_text) = known(words.0.split_once(" | "), words.0);
        let opcode = |text: &'static str| target.known_opcode(Words(text.rsplit("= ").next().unwrap_or(text)).word());
        Self { load: opcode(load_text), store: opcode(store_text), bytes, align, load_text, store_text, target }
    }

    /// Appends the reload of `reg` from `%stack.{slot}`, with its memory operand and no line ending.
    pub fn write_load(&self, out: &mut String, reg: Reg, slot: u32) {
        self.fill(out, self.load_text, reg, slot);
        let _ = write!(out, " :: (load (s{}) from %stack.{slot}", self.bytes * 8);
        self.close(out);
    }

    /// Appends the spill of `reg` to `%stack.{slot}`, with its memory operand and no line ending.
    pub fn write_store(&self, out: &mut String, reg: Reg, slot: u32) {
        self.fill(out, self.store_text, reg, slot);
        let _ = write!(out, " :: (store (s{}) into %stack.{slot}", self.bytes * 8);
        self.close(out);
    }

    fn close(&self, out: &mut String) {
        if self.align != self.bytes {
            let _ = write!(out, ", align {}", self.align);
        }
        out.push(')');
    }

    fn fill(&self, out: &mut String, template: &str, reg: Reg, slot: u32) {
        let target = self.target;
        let mut pieces = template.split(['{', '}']);
        while let Some(literal) = pieces.next() {
            out.push_str(literal);
            let named = match pieces.next() {
                None => return,
                Some("slot") => {
                    let _ = write!(out, "%stack.{slot}");
                    continue;
                }
                Some("reg") => reg,
                Some(sub) => known(target.sub_index_by_name(sub).and_then(|sub| target.sub_reg(reg, sub)), sub),
            };
            out.push('$');
            out.push_str(target.reg(named).name);
        }
    }
}

impl Target {
    /// Appends the operands that address `%stack.{slot}` in a folded instruction.
    pub(crate) fn write_slot_address(&self, out: &mut String, slot: u32) {
        let _ = write!(out, "%stack.{slot}{}", self.settings.after_slot);
    }

    /// Appends an unconditional jump to `%bb.{block}`.
    pub(crate) fn write_jump(&self, out: &mut String, block: u32) {
        let (before, after) = self.settings.jump;
        let _ = write!(out, "{before}%bb.{block}{after}");
    }
}
