//! Which physical registers are live into each block, by name.
//!
//! Units are too coarse for `liveins:`, since later passes widen or narrow instructions by what is
//! listed. So each register that a block reads before writing is followed back until it is written.

use crate::ir::{Block, Cfg, Code, EdgeKind, Function, Inst, InstFlags, Operand};
use crate::target::{Machine, Reg, SubIndex, Units};

/// Per block, the unreserved registers that are read before they are written.
pub(crate) struct LiveIns {
    registers: Vec<Vec<Reg>>,
    units: Vec<Units>,
    /// Every register that some instruction reads.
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

/// The unreserved registers that `inst` reads. A partial definition reads the whole.
#[inline]
pub(crate) fn reads<'a>(machine: &'a Machine, code: &'a Code, inst: &Inst) -> impl Iterator<Item = Reg> + use<'a> {
    let read = |operand: &Operand| if operand.writes() { operand.reg() } else { named(machine, operand) };
    code.operands_of(inst)
        .iter()
        .filter(|operand| operand.reads())
        .filter_map(read)
        .filter(|&reg| !machine.is_reserved(reg))
}

/// The units that the operands of `inst` define. A partial definition defines the whole.
#[inline]
pub(crate) fn defines(function: &Function, code: &Code, inst: &Inst) -> Units {
    let written = code.operands_of(inst).iter().filter(|operand| operand.writes()).filter_map(Operand::reg);
    function.machine.target().units_of(written)
}

/// The units that the call mask of `inst` destroys.
#[inline]
pub(crate) fn clobbers(function: &Function, inst: &Inst) -> Units {
    inst.call.map_or(Units::NONE, |call| function.calls[call].clobbers)
}

impl LiveIns {
    /// Analyses `code`, which is `function`'s or its allocation's, over `cfg`.
    pub fn of(function: &Function, cfg: &Cfg, code: &Code) -> Self {
        let (machine, target) = (&*function.machine, function.machine.target());
        let count = cfg.block_count();
        let mut written = vec![Written::default(); count];
        let mut exposed = Vec::new();
        let mut is_read = vec![false; target.reg_count()];
        for (block, written) in cfg.blocks().zip(&mut written) {
            for inst in code.block(block) {
                for reg in reads(machine, code, inst) {
                    is_read[reg.index()] = true;
                    if !written.in_all.contains(target.units(reg)) {
                        exposed.push((reg, block));
                    }
                }
                written.in_all |= defines(function, code, inst) | clobbers(function, inst);
                if inst.is(InstFlags::EARLY_EXIT) {
                    written.before_early_exit = written.in_all;
                }
            }
        }
        let read = (0..is_read.len()).filter(|&reg| is_read[reg]).map(Reg::new).collect();
        let mut live = Self { registers: vec![Vec::new(); count], units: vec![Units::NONE; count], read };
        // Taking one register at a time, a block has been visited if that register is the last in its list.
        exposed.sort_unstable_by_key(|&(reg, _)| std::cmp::Reverse(reg));
        while let Some((reg, block)) = exposed.pop() {
            if live.registers[block.index()].last() == Some(&reg) {
                continue;
            }
            live.registers[block.index()].push(reg);
            live.units[block.index()] |= target.units(reg);
            for edge in cfg.incoming(block).iter().map(|&edge| cfg.edge(edge)) {
                let Written { in_all, before_early_exit } = written[edge.from.index()];
                let written = if edge.kind == EdgeKind::Early { before_early_exit } else { in_all };
                if !written.contains(target.units(reg)) {
                    exposed.push((reg, edge.from));
                }
            }
        }
        live
    }

    pub fn registers(&self, block: Block) -> &[Reg] {
        &self.registers[block.index()]
    }

    pub fn units(&self, block: Block) -> Units {
        self.units[block.index()]
    }

    /// Every register that some instruction reads.
    pub fn all_read(&self) -> &[Reg] {
        &self.read
    }
}
