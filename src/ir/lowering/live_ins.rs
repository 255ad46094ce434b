//! Which physical registers are live into each block, by name.
//!
//! Units are too coarse for `liveins:`, since later passes widen or narrow instructions by what is
//! listed. So each register that a block reads before writing is followed back until it is written.

use smallvec::SmallVec;

use crate::ir::{Block, Cfg, Code, EdgeKind, Function, Inst, InstFlags, Operand};
use crate::target::{Machine, Reg, SubIndex, Target, Units};

/// Per block, the unreserved registers that are read before they are written.
pub(crate) struct LiveIns {
    registers: Vec<SmallVec<[Reg; 16]>>,
    units: Vec<Units>,
    /// Every register that some instruction reads, and its elements if lanes are tracked.
    read: Vec<Reg>,
}

/// The units that a block writes.
#[derive(Clone, Copy, Default)]
struct Written {
    in_all: Units,
    before_early_exit: Units,
}

/// The register that the machine instruction names for `operand`.
#[inline]
pub(crate) fn named(machine: &Machine, operand: &Operand) -> Option<Reg> {
    let whole = operand.reg()?;
    if operand.sub == SubIndex::WHOLE { Some(whole) } else { machine.target().sub_reg(whole, operand.sub) }
}

/// The register that `operand` counts as defining.
#[inline]
pub(crate) fn defined(machine: &Machine, operand: &Operand) -> Option<Reg> {
    Some(machine.defined_by_write(operand.reg()?, operand.sub))
}

/// Visits the unreserved registers that `operands` read, and returns the units that they define. A partial definition
/// reads what it defines without writing it.
#[inline(always)]
pub(super) fn accesses(machine: &Machine, operands: &[Operand], mut visit: impl FnMut(Reg, Units)) -> Units {
    let (target, reserved, mut written) = (machine.target(), machine.reserved(), Units::NONE);
    for operand in operands {
        let Some(whole) = operand.reg() else { continue };
        let (reg, reads) = match operand.sub {
            SubIndex::WHOLE => (whole, operand.reads()),
            _ => match accessed_part(machine, operand) {
                Some(access) => access,
                None => continue,
            },
        };
        let units = target.units(reg);
        if operand.writes() {
            written |= units;
        }
        if reads && !units.is_empty() && !units.overlaps(reserved) {
            visit(reg, units);
        }
    }
    written
}

/// The register that an operand with a sub-register index defines or else names, and whether it reads that.
fn accessed_part(machine: &Machine, operand: &Operand) -> Option<(Reg, bool)> {
    let part = named(machine, operand);
    let reg = if operand.writes() { defined(machine, operand) } else { part }?;
    Some((reg, operand.reads() && !(operand.writes() && Some(reg) == part)))
}

/// The units that the operands of `inst` define.
#[inline]
pub(crate) fn defines(function: &Function, code: &Code, inst: &Inst) -> Units {
    accesses(&function.machine, code.operands_of(inst), |_, _| {})
}

/// The units that the call mask of `inst` destroys.
#[inline]
pub(crate) fn clobbers(function: &Function, inst: &Inst) -> Units {
    inst.call.map_or(Units::NONE, |call| function.calls[call].clobbers)
}

/// The parts of a tuple that can be written without touching the rest.
fn elements(target: &Target, reg: Reg) -> impl Iterator<Item = Reg> {
    target
        .sub_regs(reg)
        .iter()
        .filter(move |&&(sub, part)| target.elements_around(reg, sub) == part)
        .map(|&(_, part)| part)
}

/// Visits what a read of `reg` needs from before the writes to `written`.
#[inline(always)]
fn for_each_unwritten(machine: &Machine, reg: Reg, written: Units, mut visit: impl FnMut(Reg)) {
    let target = machine.target();
    let can_split = |reg| written.overlaps(target.units(reg)) && elements(target, reg).next().is_some();
    if written.contains(target.units(reg)) {
        return;
    }
    if machine.tracks_lanes() && can_split(reg) {
        elements(target, reg).filter(|&part| !written.contains(target.units(part)) && !can_split(part)).for_each(visit);
    } else {
        visit(reg);
    }
}

impl LiveIns {
    /// Analyses `code`, which is `function`'s or its allocation's, over `cfg`.
    pub fn of(function: &Function, cfg: &Cfg, code: &Code) -> Self {
        let (machine, target) = (&*function.machine, function.machine.target());
        let count = cfg.block_count();
        let mut written = vec![Written::default(); count];
        let mut exposed = Vec::with_capacity(4 * count);
        let mut is_read = vec![false; target.reg_count()];
        let mut read = Vec::with_capacity(64);
        for (block, written) in cfg.blocks().zip(&mut written) {
            let first = exposed.len();
            for inst in code.block(block) {
                let defined = accesses(machine, code.operands_of(inst), |reg, _| {
                    if !std::mem::replace(&mut is_read[reg.index()], true) {
                        read.push(reg);
                    }
                    for_each_unwritten(machine, reg, written.in_all, |part| {
                        if !exposed[first..].contains(&(part, block)) {
                            exposed.push((part, block));
                        }
                    });
                });
                written.in_all |= defined | clobbers(function, inst);
                if inst.is(InstFlags::EARLY_EXIT) {
                    written.before_early_exit = written.in_all;
                }
            }
        }
        read.sort_unstable();
        let mut live = Self { registers: vec![SmallVec::new(); count], units: vec![Units::NONE; count], read };
        exposed.sort_unstable_by_key(|&(reg, _)| std::cmp::Reverse(reg));
        while let Some((reg, block)) = exposed.pop() {
            // Registers are taken one at a time, so the last in the list is the likeliest.
            let is_listed = || live.registers[block.index()].iter().rev().any(|&listed| listed == reg);
            if live.units[block.index()].contains(target.units(reg)) && is_listed() {
                continue;
            }
            live.registers[block.index()].push(reg);
            live.units[block.index()] |= target.units(reg);
            for edge in cfg.incoming(block).iter().map(|&edge| cfg.edge(edge)) {
                let Written { in_all, before_early_exit } = written[edge.from.index()];
                let written = if edge.kind == EdgeKind::Early { before_early_exit } else { in_all };
                for_each_unwritten(machine, reg, written, |part| exposed.push((part, edge.from)));
            }
        }
        if machine.tracks_lanes() {
            let elements: Vec<Reg> = live.read.iter().flat_map(|&reg| elements(target, reg)).collect();
            live.read.extend(elements.into_iter().filter(|part| !std::mem::replace(&mut is_read[part.index()], true)));
        }
        live
    }

    pub fn registers(&self, block: Block) -> &[Reg] {
        &self.registers[block.index()]
    }

    pub fn units(&self, block: Block) -> Units {
        self.units[block.index()]
    }

    /// Every register that some instruction reads, and its elements if lanes are tracked.
    pub fn all_read(&self) -> &[Reg] {
        &self.read
    }
}
