//! What LLVM wants said about an allocation besides its registers: which are live into each block, which
//! operands are the last use of theirs, and which are live though nothing has defined them.
//!
//! The MIR writer and the plugin both take it from here.

mod live_ins;
mod operands;

use std::borrow::Cow;

pub(crate) use live_ins::{LiveIns, clobbers, defined, defines, named};
pub(crate) use operands::{Around, IdentityCopy, access_class, whole_registers};

use super::{Allocation, Block, Cfg, Code, EdgeKind, Function, InstFlags};
use crate::target::{Reg, Target, Units};

/// The liveness of an allocation's physical registers.
pub(crate) struct Lowering<'a> {
    function: &'a Function,
    code: &'a Code,
    /// The input's graph with the new blocks on their edges.
    pub cfg: Cow<'a, Cfg>,
    live_ins: LiveIns,
}

impl<'a> Lowering<'a> {
    pub fn new(function: &'a Function, allocation: &'a Allocation) -> Self {
        let (cfg, code) = (function.cfg.with_split_edges(&allocation.split_edges), &allocation.code);
        Self { function, code, live_ins: LiveIns::of(function, &cfg, code), cfg }
    }

    /// The input's block whose declarations hold for `block`: itself, or the successor of a new one.
    pub fn original(&self, block: Block) -> Block {
        let is_new = block.index() >= self.function.cfg.block_count();
        self.cfg.successors(block).next().filter(|_| is_new).unwrap_or(block)
    }

    /// In an entry block that nothing jumps to, only what is passed in is defined.
    fn defined_on_entry(&self, block: Block) -> Units {
        let is_start = block == Block::ENTRY && self.cfg.incoming(block).is_empty();
        if is_start { self.function.live_ins[0] } else { !Units::NONE }
    }

    /// What is live into `block` without having been defined.
    pub fn undefined_on_entry(&self, block: Block) -> Units {
        self.live_ins.units(block) & !self.defined_on_entry(block)
    }

    /// The registers to list as live into `block`, given those that the input `declared` for its original.
    pub fn live_in_list(&self, block: Block, declared: &[Reg], is_landing_pad: bool, list: &mut Vec<Reg>) {
        let (machine, target) = (&self.function.machine, self.function.machine.target());
        // The caller and the unwinder define what the input lists, whether or not it is read.
        let is_given = block == Block::ENTRY || is_landing_pad;
        list.clear();
        list.extend(declared.iter().filter(|&&reg| is_given || machine.is_reserved(reg)));
        let unlisted = self.defined_on_entry(block) & !target.units_of(list.iter().copied());
        list.extend(self.live_ins.registers(block).iter().filter(|&&reg| target.units(reg).overlaps(unlisted)));
        keep_outermost(target, list);
    }

    /// The registers that make up `undefined`. A value that is undefined on some path may be live where
    /// nothing has defined its register, and LLVM's verifier wants a definition all the same.
    pub fn registers_in(&self, undefined: Units, list: &mut Vec<Reg>) {
        let target = self.function.machine.target();
        list.clear();
        list.extend(self.live_ins.all_read().iter().filter(|&&reg| undefined.contains(target.units(reg))));
        keep_outermost(target, list);
    }

    /// Fills `around` with what is live at each instruction of `block`.
    pub fn walk(&self, block: Block, around: &mut Vec<Around>) {
        let Self { function, code, cfg, live_ins } = self;
        let (mut live, mut live_at_exit) = (Units::NONE, Units::NONE);
        for edge in cfg.outgoing(block).map(|edge| cfg.edge(edge)) {
            *if edge.kind == EdgeKind::Early { &mut live_at_exit } else { &mut live } |= live_ins.units(edge.to);
        }
        around.clear();
        around.reserve(code.block(block).len());
        let mut has_follower = false;
        for inst in code.block(block).iter().rev() {
            let (mut read, clobbered) = (Units::NONE, clobbers(function, inst));
            let defined = live_ins::accesses(&function.machine, code.operands_of(inst), |_, units| read |= units);
            if inst.is(InstFlags::EARLY_EXIT) {
                live |= live_at_exit & !clobbered;
            }
            let has_room_after = !inst.is(InstFlags::TERMINATOR) && !has_follower;
            let undefined = if has_room_after { live & clobbered & !defined } else { Units::NONE };
            let surviving = live & !(defined | clobbered);
            // LLVM takes a bundle as one instruction, so nothing dies inside it.
            around.push(match has_follower || inst.is(InstFlags::GLUED) {
                true => Around { live_after: !Units::NONE, surviving: !Units::NONE, undefined },
                false => Around { live_after: live, surviving, undefined },
            });
            has_follower = inst.is(InstFlags::GLUED);
            live = surviving | read;
        }
        around.reverse();
    }
}

/// Drops each register that is part of another.
fn keep_outermost(target: &Target, list: &mut Vec<Reg>) {
    let (mut seen, mut shared) = (Units::NONE, Units::NONE);
    for &reg in &*list {
        shared |= seen & target.units(reg);
        seen |= target.units(reg);
    }
    if shared.is_empty() {
        return;
    }
    for index in (0..list.len()).rev() {
        let reg = list[index];
        let holds_it = |&other: &Reg| {
            target.units(other).contains(target.units(reg))
                && target.sub_regs(other).iter().any(|&(_, part)| part == reg)
        };
        if target.units(reg).overlaps(shared) && list.iter().any(holds_it) {
            list.remove(index);
        }
    }
}
