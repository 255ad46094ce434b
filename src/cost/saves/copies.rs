//! What llc does to copies between allocation and shrink-wrapping.
//!
//! ```text
//! entry: rbx = COPY rdi        entry: TEST rdi
//!        TEST rbx                     JE done
//!        JE done               work:  rbx = COPY rdi
//! work:  ...                          ...
//! ```
//!
//! Copy propagation makes a block's readers use a copy's source. Then a copy whose result only one
//! successor needs sinks into it. Together they take saved registers out of the entry block. A copy from
//! a saved register sinks too, and takes the need for a frame with it.

use smallvec::SmallVec;

use super::uses::{FrameRules, FrameUse};
use crate::ir::{Block, Cfg, Code, Function, Inst, InstFlags, Operand, OperandFlags};
use crate::target::{OpcodeFlags, Reg, Target, Units};

/// The registers that one instruction touches, and what else it needs.
#[derive(Clone, Copy, Default)]
struct InstEffect {
    reads: Units,
    writes: Units,
    is_copy: bool,
    frame: FrameUse,
}

/// What each block of `code` needs of the frame once llc has moved its copies.
pub(super) fn frame_uses_after_sinking(function: &Function, code: &Code, cfg: &Cfg) -> Vec<FrameUse> {
    let rules = FrameRules::new(function);
    let mut live_ins = live_in_units(function, code, cfg);
    let mut uses = vec![FrameUse::empty(); cfg.block_count()];
    let mut sunk: Vec<Vec<InstEffect>> = vec![Vec::new(); cfg.block_count()];
    for block in cfg.blocks() {
        // Nothing sinks past a call.
        let is_call = |inst: &Inst| {
            function.machine.target().opcode(inst.opcode).is(OpcodeFlags::CALL) && !inst.is(InstFlags::TERMINATOR)
        };
        let insts = code.block(block);
        let (fixed, insts) = insts.split_at(insts.iter().rposition(is_call).map_or(0, |call| call + 1));
        uses[block.index()] = fixed.iter().map(|inst| rules.use_of(inst, code.operands_of(inst))).collect();
        let arrived = if fixed.is_empty() { std::mem::take(&mut sunk[block.index()]) } else { Vec::new() };
        let mut propagation = CopyPropagation { function, rules: &rules, available: SmallVec::new() };
        let own: Vec<InstEffect> =
            insts.iter().filter_map(|inst| propagation.step(inst, code.operands_of(inst))).collect();
        let mut live = cfg.successors(block).fold(Units::NONE, |all, to| all | live_ins[to.index()]);
        let (mut read_later, mut written_later) = (Units::NONE, Units::NONE);
        for effect in own.into_iter().rev().chain(arrived) {
            if effect.is_copy && !effect.writes.overlaps(live) {
                continue;
            }
            live = live & !effect.writes | effect.reads;
            let is_free = !effect.writes.overlaps(read_later | written_later) && !effect.reads.overlaps(written_later);
            match (effect.is_copy && is_free).then(|| only_taker(cfg, block, &live_ins, effect.writes)).flatten() {
                Some(to) => {
                    live_ins[to.index()] = live_ins[to.index()] & !effect.writes | effect.reads;
                    sunk[to.index()].push(effect);
                }
                None => {
                    (read_later, written_later) = (read_later | effect.reads, written_later | effect.writes);
                    uses[block.index()] |= effect.frame;
                }
            }
        }
    }
    // Blocks are visited once, in layout order, so a copy that sank backwards stays there.
    for (found, copies) in uses.iter_mut().zip(sunk) {
        copies.iter().for_each(|copy| *found |= copy.frame);
    }
    uses
}

/// The one successor in which `units` are live, if no other block leads to it.
fn only_taker(cfg: &Cfg, block: Block, live_ins: &[Units], units: Units) -> Option<Block> {
    let mut takers = cfg.successors(block).filter(|to| live_ins[to.index()].overlaps(units));
    takers.next().filter(|&to| takers.next().is_none() && cfg.incoming(to).len() == 1)
}

fn named_reg(target: &Target, operand: &Operand) -> Option<Reg> {
    target.sub_reg(operand.reg()?, operand.sub)
}

fn live_in_units(function: &Function, code: &Code, cfg: &Cfg) -> Vec<Units> {
    let target = function.machine.target();
    let mut live_ins = vec![Units::NONE; cfg.block_count()];
    let mut written = live_ins.clone();
    for block in cfg.blocks() {
        let (live, written) = (&mut live_ins[block.index()], &mut written[block.index()]);
        for inst in code.block(block) {
            let mut writes =
                inst.call.and_then(|call| function.calls.get(call.index())).map_or(Units::NONE, |call| call.clobbers);
            for operand in code.operands_of(inst) {
                let units = target.units_of(named_reg(target, operand));
                if operand.writes() {
                    writes |= units;
                } else if operand.reads() {
                    *live |= units & !*written;
                }
            }
            *written |= writes;
        }
    }
    let mut pending: Vec<Block> = cfg.blocks().collect();
    while let Some(block) = pending.pop() {
        for from in cfg.predecessors(block) {
            let passing = live_ins[block.index()] & !written[from.index()];
            if !live_ins[from.index()].contains(passing) {
                live_ins[from.index()] |= passing;
                pending.push(from);
            }
        }
    }
    live_ins
}

/// Copy propagation through one block without calls.
struct CopyPropagation<'a> {
    function: &'a Function,
    rules: &'a FrameRules<'a>,
    /// Destinations and sources that still hold the same.
    available: SmallVec<[(Reg, Reg); 8]>,
}

impl CopyPropagation<'_> {
    /// The effect of `inst` once it reads from the sources of copies; `None` if it becomes needless.
    fn step(&mut self, inst: &Inst, operands: &[Operand]) -> Option<InstEffect> {
        let target = self.function.machine.target();
        let is_copy = inst.is(InstFlags::COPY) && operands.iter().all(|operand| operand.reg().is_some());
        let (mut effect, mut source) = (InstEffect { is_copy, ..InstEffect::default() }, None);
        for operand in operands {
            let Some(reg) = named_reg(target, operand) else { continue };
            if operand.writes() {
                effect.writes |= target.units(reg);
            } else if operand.reads() {
                let reg = self.forwarded(inst, operand, reg).unwrap_or(reg);
                source = source.or(Some(reg));
                effect.reads |= target.units(reg);
            }
        }
        let copy = operands.first().and_then(|to| named_reg(target, to)).zip(source).filter(|_| is_copy);
        if copy.is_some_and(|(to, from)| to == from || self.available.contains(&(to, from))) {
            return None;
        }
        self.available.retain(|&mut (to, from)| !target.units_of([to, from]).overlaps(effect.writes));
        self.available.extend(copy.filter(|_| !effect.reads.overlaps(effect.writes)));
        effect.frame = self.rules.use_with(inst, operands, (effect.reads | effect.writes) & self.rules.saved());
        Some(effect)
    }

    /// The register that `operand` can read in place of `reg`.
    fn forwarded(&self, inst: &Inst, operand: &Operand, reg: Reg) -> Option<Reg> {
        let (machine, target) = (&self.function.machine, self.function.machine.target());
        let info = target.opcode(inst.opcode);
        if operand.flags.intersects(OperandFlags::TIED | OperandFlags::IMPLICIT)
            || info.is(OpcodeFlags::EXTRA_CONSTRAINTS)
        {
            return None;
        }
        let part = |&(to, from): &(Reg, Reg)| match target.sub_regs(to).iter().find(|&&(_, part)| part == reg) {
            Some(&(sub, _)) => target.sub_reg(from, sub),
            None => (to == reg).then_some(from),
        };
        let source = self.available.iter().find_map(part)?;
        let fits = match info.operand(operand.position.into()).class {
            Some(class) => target.class_contains(class, source),
            None => inst.is(InstFlags::COPY),
        };
        (fits && (!machine.is_reserved(source) || machine.is_constant(source))).then_some(source)
    }
}
