//! Adds up the bytes of an allocated function.

use super::forms::{Encoded, Encoder};
use super::frame;
use crate::ir::{Block, Code, Function, Inst, InstFlags, InstId, Operand, OperandFlags, Place, SlotShape};
use crate::target::{Address, OpcodeFlags};

/// The estimated size of `function` once allocation has turned it into `code`, with its prologue and epilogue.
/// `code` has the function's blocks, then any that split its edges.
pub fn code_bytes(function: &Function, code: &Code, slots: &[SlotShape]) -> u32 {
    let ends = slots.iter().scan(0i32, |end, slot| Some(std::mem::replace(end, end.saturating_add(slot.bytes.into()))));
    let sizer = Sizer { encoder: Encoder::new(function, code), slot_offsets: ends.collect() };
    let split_edges = code.blocks.len() - function.cfg.block_count();
    let blocks = (0..code.blocks.len()).map(Block::new);
    let body: u32 = blocks
        .flat_map(|block| code.ids(block).map(move |id| (id, block)))
        .map(|(id, block)| sizer.inst(id, block))
        .sum();
    // A load that is repeated shares the input's constant.
    let target = function.machine.target();
    let constants: u32 = function.code.insts.iter().map(|inst| u32::from(target.encoding(inst.opcode).pooled)).sum();
    body + constants
        + frame::bytes(function, code, !slots.is_empty())
        + split_edges as u32 * target.settings().bytes.jump
}

struct Sizer<'a> {
    encoder: Encoder<'a>,
    /// Where each slot would be if the slots lay in order, nearest to the stack pointer.
    slot_offsets: Vec<i32>,
}

impl Sizer<'_> {
    fn inst(&self, id: InstId, block: Block) -> u32 {
        let Encoder { code, function, target, .. } = self.encoder;
        let inst = &code.insts[id];
        if inst.is(InstFlags::COPY) {
            return self.copy(inst);
        }
        let is_jump = target.opcode(inst.opcode).is(OpcodeFlags::JUMP);
        if inst.is(InstFlags::FREE) && (!is_jump || self.falls_through(block)) {
            return 0;
        }
        let encoded = self.encoder.encoded(id, block);
        let table = match encoded.encoding.per_successor {
            0 => 0,
            each => u32::from(each) * function.cfg.outgoing(block).len() as u32,
        };
        self.encoder.bytes(encoded) + self.address(encoded) + table
    }

    /// Whether block placement is likely to make the block's closing jump needless.
    fn falls_through(&self, block: Block) -> bool {
        let cfg = &self.encoder.function.cfg;
        cfg.outgoing(block).len() != 1 || cfg.successors(block).any(|to| to.index() == block.index() + 1)
    }

    fn copy(&self, inst: &Inst) -> u32 {
        let Encoder { code, target, .. } = self.encoder;
        let [to, from, ..] = code.operands_of(inst) else { return 0 };
        match (self.encoder.named_reg(to), self.encoder.named_reg(from)) {
            (Some(written), Some(read)) if written != read && from.reads() => {
                let operands = [*to, Operand { position: 1, ..*from }];
                let encoding = target.copy_encoding(written);
                self.encoder.bytes(Encoded {
                    encoding,
                    operands: &operands,
                    immediate: None,
                    may_set_flags: false,
                    feeds_short_branch: false,
                })
            }
            (Some(_), None) => self.transfer(to, from, false),
            (None, Some(_)) => self.transfer(from, to, true),
            _ => 0,
        }
    }

    /// A spill or a reload.
    fn transfer(&self, register: &Operand, memory: &Operand, is_store: bool) -> u32 {
        let Encoder { machine, target, .. } = self.encoder;
        let class = register.class.or_else(|| target.class_of(register.reg()?));
        let Some(spill) = class.and_then(|class| machine.spill_code(class)) else { return 0 };
        let encoding = target.encoding(if is_store { spill.store } else { spill.load });
        let explicit = |operand: &Operand, position| Operand { position, flags: OperandFlags::empty(), ..*operand };
        let operands = [explicit(register, 0), explicit(memory, 1)];
        let encoded = Encoded {
            encoding,
            operands: &operands,
            immediate: self.offset(memory),
            may_set_flags: false,
            feeds_short_branch: false,
        };
        self.encoder.bytes(encoded) + self.address(encoded)
    }

    fn offset(&self, operand: &Operand) -> Option<i32> {
        let Place::Slot(slot) = operand.place else { return None };
        self.slot_offsets.get(slot.index()).copied()
    }

    /// The bytes of an address that the encoding does not include.
    fn address(&self, encoded: Encoded) -> u32 {
        let Some(address) = encoded.encoding.address else { return 0 };
        match encoded.operands.iter().find(|operand| matches!(operand.place, Place::Slot(_) | Place::Source(_))) {
            Some(memory) => Address::object_bytes(self.offset(memory)),
            None => address.bytes(|position| encoded.at(position).is_some(), encoded.immediate),
        }
    }
}
