//! Adds up the bytes of an allocated function.

use super::forms::{Context, Site};
use crate::ir::{Block, Code, Function, Inst, InstFlags, InstId, Operand, OperandFlags, Place, SlotShape};
use crate::target::{OpcodeFlags, Units};

// The parts of an x86 address that follow the opcode.
const INDEX_BYTE: u32 = 1;
const NEAR_DISPLACEMENT: u32 = 1;
const FAR_DISPLACEMENT: u32 = 4;

/// The estimated size of `function` once allocation has turned it into `code`, with its prologue and epilogue.
/// `code` has the function's blocks, then any that split its edges.
pub fn code_bytes(function: &Function, code: &Code, slots: &[SlotShape]) -> u32 {
    let ends = slots.iter().scan(0i32, |end, slot| Some(std::mem::replace(end, end.saturating_add(slot.bytes.into()))));
    let sizer = Sizer { context: Context::new(function, code), slot_offsets: ends.collect() };
    let split_edges = code.blocks.len() - function.cfg.block_count();
    let blocks = (0..code.blocks.len()).map(Block::new);
    let body: u32 = blocks
        .flat_map(|block| code.ids(block).map(move |id| (id, block)))
        .map(|(id, block)| sizer.inst(id, block))
        .sum();
    body + sizer.frame() + split_edges as u32 * sizer.context.target.settings().bytes.jump
}

struct Sizer<'a> {
    context: Context<'a>,
    /// Where each slot would be if the slots lay in order, nearest to the stack pointer.
    slot_offsets: Vec<i32>,
}

impl Sizer<'_> {
    fn inst(&self, id: InstId, block: Block) -> u32 {
        let Context { code, function, target, .. } = self.context;
        let inst = &code.insts[id];
        if inst.is(InstFlags::COPY) {
            return self.copy(inst);
        }
        let is_jump = target.opcode(inst.opcode).is(OpcodeFlags::JUMP);
        if inst.is(InstFlags::FREE) && (!is_jump || self.falls_through(block)) {
            return 0;
        }
        let site = self.context.site(id, block);
        let table = match site.encoding.per_successor {
            0 => 0,
            each => u32::from(each) * function.cfg.outgoing(block).len() as u32,
        };
        self.context.bytes(site) + self.address(site) + table
    }

    /// Whether block placement is likely to make the block's closing jump needless.
    fn falls_through(&self, block: Block) -> bool {
        let cfg = &self.context.function.cfg;
        cfg.outgoing(block).len() != 1 || cfg.successors(block).any(|to| to.index() == block.index() + 1)
    }

    fn copy(&self, inst: &Inst) -> u32 {
        let Context { code, target, .. } = self.context;
        let [to, from, ..] = code.operands_of(inst) else { return 0 };
        match (self.context.named_reg(to), self.context.named_reg(from)) {
            (Some(written), Some(read)) if written != read && from.reads() => {
                let operands = [*to, Operand { position: 1, ..*from }];
                let encoding = target.copy_encoding(written);
                self.context.bytes(Site { encoding, operands: &operands, immediate: None, may_set_flags: false })
            }
            (Some(_), None) => self.transfer(to, from, false),
            (None, Some(_)) => self.transfer(from, to, true),
            _ => 0,
        }
    }

    /// A spill or a reload.
    fn transfer(&self, register: &Operand, memory: &Operand, is_store: bool) -> u32 {
        let Context { machine, target, .. } = self.context;
        let class = register.class.or_else(|| target.class_of(register.reg()?));
        let Some(spill) = class.and_then(|class| machine.spill_code(class)) else { return 0 };
        let encoding = target.encoding(if is_store { spill.store } else { spill.load });
        let explicit = |operand: &Operand, position| Operand { position, flags: OperandFlags::empty(), ..*operand };
        let operands = [explicit(register, 0), explicit(memory, 1)];
        let site = Site { encoding, operands: &operands, immediate: self.offset(memory), may_set_flags: false };
        self.context.bytes(site) + self.address(site)
    }

    fn offset(&self, operand: &Operand) -> Option<i32> {
        let Place::Slot(slot) = operand.place else { return None };
        self.slot_offsets.get(slot.index()).copied()
    }

    /// The index byte and displacement of an x86 address.
    fn address(&self, site: Site) -> u32 {
        let Some(first) = site.encoding.address else { return 0 };
        let displacement = |offset: Option<i32>| match offset.map(i8::try_from) {
            Some(Ok(_)) => NEAR_DISPLACEMENT,
            _ => FAR_DISPLACEMENT,
        };
        let in_memory = |operand: &&Operand| matches!(operand.place, Place::Slot(_) | Place::Source(_));
        if let Some(memory) = site.operands.iter().find(in_memory) {
            return INDEX_BYTE + displacement(self.offset(memory));
        }
        let index = if site.at(first + 2).is_some() { INDEX_BYTE } else { 0 };
        match site.at(first) {
            None => INDEX_BYTE + displacement(site.immediate.filter(|_| index == 0)),
            Some(_) if site.immediate == Some(0) && !site.encoding.has_immediate => index,
            Some(_) if site.encoding.has_immediate => index + NEAR_DISPLACEMENT,
            Some(_) => index + displacement(site.immediate),
        }
    }

    /// The prologue and one epilogue.
    fn frame(&self) -> u32 {
        let Context { code, machine, target, .. } = self.context;
        let defs = code.operands.iter().filter(|operand| operand.writes());
        let written = defs.filter_map(Operand::reg).fold(Units::NONE, |all, reg| all | target.units(reg));
        let saved = || machine.callee_saved().iter().filter(|&&reg| target.units(reg).overlaps(written));
        let is_link = |reg| target.settings().link == Some(reg);
        let (count, costly) =
            (saved().count(), saved().filter(|&&reg| !machine.is_cheap(reg) && !is_link(reg)).count());
        let calls = code.insts.iter().any(|inst| inst.call.is_some() && !inst.is(InstFlags::TERMINATOR));
        let bytes = &target.settings().bytes;
        let terms = [
            (bytes.frame, usize::from(calls || count > 0 || !self.slot_offsets.is_empty())),
            (bytes.save, count),
            (bytes.costly_save, costly),
            (bytes.first_costly_save, costly.min(1)),
        ];
        terms.iter().map(|&(each, times)| each * times as u32).sum()
    }
}
