//! Proves that a call to an allocated function destroys no more than its callers are told.

use super::{CheckError, Fault, Subject};
use crate::ir::{Allocation, Function, InstId};
use crate::target::{OpcodeFlags, Reg, Units};

/// Checks that every unit outside `clobbers` survives a call to `function`: either nothing writes it,
/// or it is on the saved list and the epilogue can restore it. `allocation` has passed [`check`](super::check).
pub fn check_clobbers(function: &Function, allocation: &Allocation, clobbers: Units) -> Result<(), CheckError> {
    let target = function.machine.target();
    let subject = Subject { function, allocation, target };
    let saved = target.units_of(function.machine.callee_saved().iter().copied());
    for (id, inst) in (0..).map(InstId).zip(&allocation.code.insts) {
        let info = target.opcode(inst.opcode);
        let unknown = if info.is(OpcodeFlags::CALL) { !Units::NONE } else { Units::NONE };
        let mut lost = inst.call.map_or(unknown, |call| function.calls[call].clobbers);
        let mut read = Units::NONE;
        for operand in subject.placed(id) {
            *if operand.writes() { &mut lost } else { &mut read } |= target.units_of(operand.reg());
        }
        // The epilogue runs first: it would destroy a result or an argument, and cannot undo a tail call.
        let is_exit = info.is(OpcodeFlags::RETURN);
        let broken = !clobbers & if is_exit { lost | read & function.machine.imposed() } else { lost & !saved };
        if broken.is_empty() {
            continue;
        }
        if let Some(reg) = (0..target.reg_count()).map(Reg::new).find(|&reg| target.units(reg).overlaps(broken)) {
            let problem = format!("callers are told that ${} survives, and it does not", target.reg(reg).name);
            return Err(subject.inst_error(Fault::Mask, id, &problem));
        }
    }
    Ok(())
}
