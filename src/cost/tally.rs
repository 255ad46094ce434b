//! Counts what allocation changed, block by block.

use super::Weights;
use crate::ir::{Block, Code, EdgeId, Function, Inst, InstFlags, Operand, Place};
use crate::target::{OpcodeFlags, Target, Units};

/// Instructions and their memory accesses. A difference of two can be negative.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Work {
    pub instructions: i32,
    pub loads: i32,
    pub stores: i32,
}

impl Work {
    pub fn price(self, weights: &Weights) -> f64 {
        weights.instruction * f64::from(self.instructions)
            + weights.load * f64::from(self.loads)
            + weights.store * f64::from(self.stores)
    }

    fn add(&mut self, inst: &Inst, sign: i32) {
        self.instructions += sign;
        self.loads += sign * i32::from(inst.loads);
        self.stores += sign * i32::from(inst.stores);
    }
}

/// The change in one block.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Tally {
    /// Reads of spill slots, and the instructions that do nothing else.
    pub reloads: Work,
    /// Writes of spill slots, and the instructions that do nothing else.
    pub spills: Work,
    /// Instructions that use a spill slot while doing something else.
    pub folds: u32,
    pub copies: u32,
    /// The jump that ends a block on a split edge.
    pub jumps: u32,
    /// Everything else, less what the input had.
    pub rest: Work,
}

impl Tally {
    /// All the work added. Counts cancel before they are priced, so a very hot block leaves no rounding error.
    pub fn net(&self) -> Work {
        let Self { reloads, spills, rest, .. } = self;
        Work {
            instructions: reloads.instructions
                + spills.instructions
                + rest.instructions
                + (self.copies + self.jumps) as i32,
            loads: reloads.loads + rest.loads,
            stores: spills.stores + rest.stores,
        }
    }
}

/// Where a block of the allocated code lies in the input's graph.
#[derive(Clone, Copy)]
pub(super) enum BlockOrEdge {
    Block(Block),
    Edge(EdgeId),
}

/// The units that a function writes, before and after allocation.
#[derive(Clone, Copy, Default)]
pub(super) struct Written {
    pub before: Units,
    pub after: Units,
}

/// Calls `visit` with the change in each block of `after`, in order.
pub(super) fn walk(
    before: &Function,
    after: &Code,
    split_edges: &[EdgeId],
    mut visit: impl FnMut(BlockOrEdge, Tally),
) -> Written {
    let (target, blocks) = (before.machine.target(), before.cfg.block_count());
    assert_eq!(after.blocks.len(), blocks + split_edges.len(), "the code must have the input's blocks");
    let mut written = Written::default();
    let sites = before.cfg.blocks().map(BlockOrEdge::Block).chain(split_edges.iter().copied().map(BlockOrEdge::Edge));
    for (index, site) in sites.enumerate() {
        let mut tally = Tally::default();
        match site {
            BlockOrEdge::Block(block) => tally.discount(target, &before.code, block, &mut written.before),
            BlockOrEdge::Edge(_) => tally.jumps = 1,
        }
        tally.count(target, after, Block::new(index), &mut written.after);
        visit(site, tally);
    }
    written
}

fn counted(code: &Code, block: Block) -> impl Iterator<Item = (&Inst, &[Operand])> {
    code.block(block).iter().filter(|inst| !inst.is(InstFlags::FREE)).map(|inst| (inst, code.operands_of(inst)))
}

/// Adds the registers among `operands` that are written, and says whether any operand is a slot.
#[inline]
fn scan(target: &Target, operands: &[Operand], written: &mut Units) -> bool {
    let mut has_slot = false;
    for operand in operands {
        match operand.place {
            Place::Reg(reg) if operand.writes() => *written |= target.units(reg),
            Place::Slot(_) => has_slot = true,
            _ => {}
        }
    }
    has_slot
}

impl Tally {
    /// Takes off the input's work. Its copies are left out, so that every copy that survives is charged.
    fn discount(&mut self, target: &Target, code: &Code, block: Block, written: &mut Units) {
        for (inst, operands) in counted(code, block) {
            scan(target, operands, written);
            if inst.opcode != target.copy_opcode() {
                self.rest.add(inst, -1);
            }
        }
    }

    fn count(&mut self, target: &Target, code: &Code, block: Block, written: &mut Units) {
        for (inst, operands) in counted(code, block) {
            let has_slot = scan(target, operands, written);
            match operands {
                [to, from, ..] if inst.is(InstFlags::COPY) => self.count_copy(target, inst, to, from),
                _ if has_slot => self.count_slot_user(target, inst, operands),
                _ => self.rest.add(inst, 1),
            }
        }
    }

    fn count_copy(&mut self, target: &Target, inst: &Inst, to: &Operand, from: &Operand) {
        match (to.place, from.place) {
            (Place::Reg(a), Place::Reg(b)) if target.sub_reg(a, to.sub) == target.sub_reg(b, from.sub) => {}
            (Place::Slot(_), Place::Slot(_)) => {}
            (Place::Slot(_), _) => self.add_plain(0, 1),
            (_, Place::Slot(_)) => self.add_plain(1, 0),
            (_, Place::Source(_)) => {
                self.rest.instructions += 1;
                self.rest.loads += 1;
            }
            _ if inst.opcode == target.copy_opcode() => self.copies += 1,
            // A copy under another name was discounted like any instruction.
            _ => self.rest.instructions += 1,
        }
    }

    fn add_plain(&mut self, loads: i32, stores: i32) {
        self.reloads.instructions += loads;
        self.reloads.loads += loads;
        self.spills.instructions += stores;
        self.spills.stores += stores;
    }

    fn count_slot_user(&mut self, target: &Target, inst: &Inst, operands: &[Operand]) {
        let touches = |writes, accesses: u8| {
            let slots = operands.iter().filter(|each| matches!(each.place, Place::Slot(_)) && each.writes() == writes);
            slots.count().min(accesses.into()) as i32
        };
        let (loads, stores) = (touches(false, inst.loads), touches(true, inst.stores));
        self.rest.add(inst, 1);
        self.rest.loads -= loads;
        self.rest.stores -= stores;
        if target.opcode(inst.opcode).is(OpcodeFlags::SPILL_CODE) {
            self.rest.instructions -= loads + stores;
            self.add_plain(loads, stores);
        } else {
            self.folds += 1;
            self.reloads.loads += loads;
            self.spills.stores += stores;
        }
    }
}
