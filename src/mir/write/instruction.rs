//! One allocated instruction: the input's text with physical registers put in.
//!
//! ```text
//! undef %5.low:wide = OP %3      renamable $e1 = OP killed renamable $e2, implicit-def $r1
//! ```

use super::{WriteJob, debug, folded, spill, spillable};
use crate::ir::lowering::{Around, IdentityCopy, defined, named, whole_registers};
use crate::ir::{Inst, InstFlags, InstId, Operand, OperandFlags, Origin, Place};
use crate::mir::error::Read;
use crate::mir::lex::Marks;
use crate::mir::parsed::OperandText;
use crate::target::{Reg, SubIndex, Units};

/// An instruction of the allocation, and what is live around it.
pub(super) struct LiveInst<'a> {
    pub job: &'a WriteJob<'a>,
    pub id: InstId,
    pub inst: &'a Inst,
    pub around: Around,
}

/// Writes the instruction without indentation or line break. It may write nothing.
pub(super) fn write(site: &LiveInst, origin: Origin, out: &mut String) -> Read<()> {
    let is_copy = site.inst.is(InstFlags::COPY);
    match origin {
        Origin::Deleted(_) => Ok(()),
        Origin::Inserted => spill::write(site, None, out),
        Origin::Folded(input) if is_copy => spill::write(site, Some(input), out),
        Origin::Folded(input) if site.operands().iter().any(Operand::is_spillable) => {
            spillable::write(site, input, out)
        }
        Origin::Folded(input) => folded::write(site, input, out),
        Origin::Rematerialised(input) => site.repeat(input, out),
        Origin::Alternative(input) => site.alternative(input, out),
        Origin::Kept(input) if is_copy => site.copy(input, out),
        Origin::Kept(input) if site.job.target.opcode(site.inst.opcode).name == "BUNDLE" => site.bundle(input, out),
        Origin::Kept(input) => site.splice(input, site.operands(), out),
    }
}

impl<'a> LiveInst<'a> {
    pub fn operands(&self) -> &'a [Operand] {
        self.job.allocation.code.operands_of(self.inst)
    }

    /// How the input wrote the operands of `input`.
    pub fn texts(&self, input: InstId) -> &'a [OperandText] {
        let parsed = self.job.parsed;
        &parsed.text.operands[parsed.function.code.insts[input].operands.range()]
    }

    /// The register that the machine instruction names for `operand`.
    #[inline]
    pub fn named(&self, operand: &Operand, input: Option<InstId>) -> Read<Reg> {
        match named(self.job.machine, operand) {
            Some(reg) => Ok(reg),
            None => self.job.unwritable(input, format_args!("operand {} has no register", operand.position)),
        }
    }

    /// The input's text with `operands` in place of its own.
    pub fn splice(&self, input: InstId, operands: &[Operand], out: &mut String) -> Read<()> {
        let (document, text) = (self.job.document, self.job.parsed.text.insts[input.index()]);
        let (mut copied, mut killed) = (text.span.start as usize, Units::NONE);
        let code = &self.job.parsed.function.code;
        let given = code.operands_of(&code.insts[input]);
        for ((operand, given), written) in operands.iter().zip(given).zip(self.texts(input)) {
            let reg = self.named(operand, Some(input))?;
            let marks = self.marks_after(operand, reg, written.marks, &mut killed);
            // Most operands are fixed registers that stay as they were written.
            if operand.place == given.place && marks == written.marks {
                continue;
            }
            out.push_str(&document[copied..written.span.start as usize]);
            marks.print(out);
            self.job.write_register(reg, out);
            copied = written.span.end as usize;
        }
        out.push_str(&document[copied..text.operands_end as usize]);
        self.whole_registers(operands, text.has_arguments, out);
        out.push_str(&document[text.operands_end as usize..text.span.end as usize]);
        Ok(())
    }

    /// Writes `operand` as `reg`, with those of the input's `marks` that still hold.
    #[inline]
    pub fn operand(&self, operand: &Operand, reg: Reg, marks: Marks, out: &mut String) {
        self.marks(operand, reg, marks).print(out);
        self.job.write_register(reg, out);
    }

    #[inline]
    pub fn marks(&self, operand: &Operand, reg: Reg, marks: Marks) -> Marks {
        self.marks_after(operand, reg, marks, &mut { Units::NONE })
    }

    #[inline(always)]
    pub fn marks_after(&self, operand: &Operand, reg: Reg, mut marks: Marks, killed: &mut Units) -> Marks {
        if let Some(state) = self.around.state(self.job.machine, operand, reg, killed) {
            marks.set(Marks::UNDEF, state.is_undefined);
            marks.set(Marks::EARLY, operand.flags.contains(OperandFlags::EARLY));
            marks.set(Marks::DEAD, state.is_dead);
            marks.set(Marks::KILLED, state.is_killed);
            marks.set(Marks::RENAMABLE, state.is_renamable || marks.contains(Marks::RENAMABLE));
        }
        marks
    }

    /// Adds the implicit operands which say that defining part of a value touches all of its register.
    #[inline]
    pub fn whole_registers(&self, operands: &[Operand], mut has_arguments: bool, out: &mut String) {
        if operands.iter().all(|operand| operand.sub == SubIndex::WHOLE) {
            return;
        }
        for (operand, whole) in whole_registers(self.job.machine, operands) {
            out.push_str(if std::mem::replace(&mut has_arguments, true) { ", " } else { " " });
            let marks = if operand.writes() { Marks::IMPLICIT | Marks::DEF } else { Marks::IMPLICIT };
            self.operand(&operand, whole, marks, out);
        }
    }

    fn copy(&self, input: InstId, out: &mut String) -> Read<()> {
        let operands = self.operands();
        let [to, from, implicit @ ..] = operands else { return self.splice(input, operands, out) };
        let whole = Operand { sub: SubIndex::WHOLE, ..*to };
        match IdentityCopy::of(self.job.machine, operands) {
            None if self.inst.opcode != self.job.target.copy_opcode() && implicit.is_empty() => {
                return self.splice(input, &[whole, *from], out);
            }
            None => return self.splice(input, operands, out),
            Some(IdentityCopy::Needless) => {}
            Some(IdentityCopy::Defines) => {
                let started = Operand { place: defined(self.job.machine, to).map_or(to.place, Place::Reg), ..whole };
                self.operand(&started, self.named(&started, Some(input))?, Marks::DEF | Marks::RESULT, out);
                out.push_str(" = KILL ");
                self.operand(from, self.named(from, Some(input))?, Marks::empty(), out);
            }
        }
        Ok(())
    }

    fn alternative(&self, input: InstId, out: &mut String) -> Read<()> {
        let (job, start) = (self.job, out.len());
        self.splice(input, self.operands(), out)?;
        let given = job.target.opcode(job.parsed.function.code.insts[input].opcode).name;
        let is_word = |&at: &usize| at == start || out[..at].ends_with([' ', '\t', '=']);
        let Some(at) = out[start..].match_indices(given).map(|(at, _)| start + at).find(is_word) else {
            return job.unwritable(Some(input), "its opcode cannot be replaced");
        };
        out.replace_range(at..at + given.len(), job.target.opcode(self.inst.opcode).name);
        Ok(())
    }

    fn repeat(&self, input: InstId, out: &mut String) -> Read<()> {
        let (job, operands, start) = (self.job, self.operands(), out.len());
        if operands.len() == self.texts(input).len() {
            self.splice(input, operands, out)?;
            debug::drop_number(start, out);
            return Ok(());
        }
        let info = job.target.opcode(job.parsed.function.code.insts[input].opcode);
        let (Some(quiet), [result]) = (info.quiet, operands) else {
            return job.unwritable(Some(input), format_args!("{} has no form that spares the flags", info.name));
        };
        self.operand(result, self.named(result, Some(input))?, Marks::DEF | Marks::RESULT, out);
        out.extend([" = ", quiet.text]);
        self.whole_registers(operands, quiet.text.contains(' '), out);
        Ok(())
    }

    /// A bundle's header lists what its members define, and what they read from outside it.
    fn bundle(&self, input: InstId, out: &mut String) -> Read<()> {
        let (job, allocation) = (self.job, self.job.allocation);
        out.push_str("BUNDLE");
        let mut separator = " ";
        let after = allocation.code.insts.iter().zip(&allocation.origins).skip(self.id.index() + 1);
        for (inst, origin) in after.take_while(|(inst, _)| inst.is(InstFlags::GLUED)) {
            let Origin::Kept(member) = *origin else { return job.unwritable(Some(input), "a bundle was changed") };
            for (operand, text) in allocation.code.operands_of(inst).iter().zip(self.texts(member)) {
                if operand.writes() || operand.reads() && !text.marks.contains(Marks::INTERNAL) {
                    out.push_str(std::mem::replace(&mut separator, ", "));
                    (Marks::IMPLICIT | text.marks & Marks::DEF).print(out);
                    job.write_register(self.named(operand, Some(member))?, out);
                }
            }
        }
        Ok(())
    }
}
