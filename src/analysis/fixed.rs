//! Which registers the input itself occupies at each point: arguments, results, flags and call clobbers.

use super::{Interval, Liveness, Points};
use crate::ir::{Block, Function, Inst, InstFlags, InstId, OperandFlags, Value};
use crate::target::{Reg, SubIndex, Target, Units};

/// A fixed register that holds a copy of a value, so that value alone may overlap it:
///
/// ```text
/// $rdi = COPY %1
/// $rsi = LEA %1, 8     %1 can be in $rdi here
/// ```
#[derive(Clone, Copy, Debug)]
pub struct FixedCopy {
    /// The copied value.
    pub value: Value,
    /// Where both hold the same content.
    pub interval: Interval,
    /// The fixed register.
    pub reg: Reg,
    /// The part of the value that it holds.
    pub sub: SubIndex,
}

/// How many instructions a fixed copy may span. Fixed registers are set just before they are used.
const LONGEST_COPY: usize = 24;

/// The occupation of fixed registers.
#[derive(Clone, Debug)]
pub struct FixedLiveness {
    busy: Vec<Units>,
    copies: Vec<FixedCopy>,
    written: Units,
}

/// What one instruction does to fixed registers.
#[derive(Clone, Copy, Default)]
struct Effect {
    read: Units,
    written: Units,
    early: Units,
    clobbered: Units,
}

impl Effect {
    #[inline(always)]
    fn of(function: &Function, target: &Target, inst: &Inst) -> Self {
        let mut effect = Self::default();
        for operand in function.code.operands_of(inst) {
            let Some(reg) = operand.reg() else { continue };
            let units = target.units(reg);
            if operand.writes() {
                effect.written |= units;
                if operand.flags.contains(OperandFlags::EARLY) {
                    effect.early |= units;
                }
            } else if operand.reads() {
                effect.read |= units;
            }
        }
        if let Some(call) = inst.call {
            effect.clobbered = function.calls[call].clobbers;
        }
        effect
    }
}

impl FixedLiveness {
    pub(super) fn new(function: &Function, points: &Points, liveness: &Liveness) -> Self {
        let mut fixed =
            Self { busy: vec![Units::NONE; points.end() as usize], copies: Vec::new(), written: Units::NONE };
        let tracked = !function.machine.reserved();
        let mut live_in = vec![Units::NONE; function.cfg.block_count()];
        let mut copies = Vec::with_capacity(function.code.insts.len() / 4);
        // Few fixed registers cross an edge, so one sweep nearly always settles it.
        let mut stale = Vec::new();
        for block in function.cfg.blocks().rev() {
            fixed.sweep(function, points, block, &mut live_in, tracked, &mut copies);
            if !live_in[block.index()].is_empty() {
                stale.extend(function.cfg.predecessors(block).filter(|&before| before >= block));
            }
        }
        while let Some(block) = stale.pop() {
            if fixed.sweep(function, points, block, &mut live_in, tracked, &mut Vec::new()) {
                stale.extend(function.cfg.predecessors(block));
            }
        }
        fixed.copies.extend(
            copies.iter().rev().filter_map(|&(block, copy)| fixed_copy(function, liveness, &fixed.busy, block, copy)),
        );
        fixed.copies.sort_by_key(|copy| copy.value);
        fixed
    }

    /// The occupied units, by point.
    #[inline]
    pub fn busy(&self) -> &[Units] {
        &self.busy
    }

    /// Every fixed copy, ordered by value and then by point.
    #[inline]
    pub fn copies(&self) -> &[FixedCopy] {
        &self.copies
    }

    /// The units that the input's own instructions write.
    #[inline]
    pub fn written(&self) -> Units {
        self.written
    }

    /// Recomputes one block and notes its copies into fixed registers; true if its live-in set grew.
    fn sweep(
        &mut self,
        function: &Function,
        points: &Points,
        block: Block,
        live_in: &mut [Units],
        tracked: Units,
        copies: &mut Vec<(Block, InstId)>,
    ) -> bool {
        let mut live = function.cfg.successors(block).fold(Units::NONE, |live, next| live | live_in[next.index()]);
        let span = points.block(block);
        let (target, code, mut written) = (function.machine.target(), &function.code, self.written);
        let [entry, inside @ .., exit] = &mut self.busy[span.start as usize..span.end as usize] else { return false };
        *exit = live;
        for ((id, inst), [at_read, at_write]) in
            code.ids(block).zip(code.block(block)).zip(inside.as_chunks_mut().0).rev()
        {
            let effect = Effect::of(function, target, inst);
            let lost = effect.written | effect.clobbered;
            *at_write = live | lost;
            live = (live & !lost | effect.read) & tracked;
            *at_read = live | effect.early;
            if inst.is(InstFlags::COPY) && !effect.written.is_empty() {
                copies.push((block, id));
            }
            if !inst.is(InstFlags::FREE) {
                written |= effect.written;
            }
        }
        (*entry, self.written) = (live, written);
        std::mem::replace(&mut live_in[block.index()], live) != live
    }
}

/// The fixed copy that `copy` opens, if its source is read again while the fixed register is live.
fn fixed_copy(
    function: &Function,
    liveness: &Liveness,
    busy: &[Units],
    block: Block,
    copy: InstId,
) -> Option<FixedCopy> {
    let code = &function.code;
    let [to, from] = code.operands_of(&code.insts[copy]) else { return None };
    let start = Points::of(block, copy) + 1;
    let (value, reg) = (from.value().filter(|&value| from.reads() && liveness.is_live(value, start))?, to.reg()?);
    let units = function.machine.target().units(reg);
    let (mut end, mut meets_call) = (start + 1, false);
    let later = &code.insts[copy.index() + 1..code.blocks[block.index()].end as usize];
    for inst in later.iter().take(LONGEST_COPY) {
        let effect = Effect::of(function, function.machine.target(), inst);
        let rewrites = code.operands_of(inst).iter().any(|operand| operand.writes() && operand.value() == Some(value));
        if rewrites || !busy[end as usize].overlaps(units) || effect.early.overlaps(units) {
            break;
        }
        if (effect.written | effect.clobbered).overlaps(units) {
            (end, meets_call) = (end + 1, inst.call.is_some());
            break;
        }
        end += 2;
    }
    // Past its last read the register is free for anybody, and must not look free when taken.
    while end > start && !busy[end as usize - 1].contains(units) {
        end -= 1;
    }
    // A value that is next read after the call gains nothing from staying in the argument's register.
    let uses = liveness.uses(value);
    let is_read = uses.get(uses.partition_point(|used| used.point < start)).is_some_and(|next| next.point < end);
    (is_read || !meets_call).then_some(FixedCopy { value, interval: Interval::new(start, end), reg, sub: from.sub })
}
