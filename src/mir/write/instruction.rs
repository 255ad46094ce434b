//! One allocated instruction: the input's text with physical registers put in.
//!
//! ```text
//! undef %5.low:wide = OP %3      renamable $e1 = OP killed renamable $e2, implicit-def $r1
//! ```

use super::{Job, debug, folded, spill};
use crate::ir::{Inst, InstFlags, InstId, Operand, OperandFlags, Origin};
use crate::mir::error::Read;
use crate::mir::lex::Marks;
use crate::mir::liveness::named;
use crate::mir::parsed::OperandText;
use crate::target::{Reg, SubIndex, Units};

/// An instruction of the allocation, and what is live around it.
pub(super) struct Site<'a> {
    pub job: &'a Job<'a>,
    pub id: InstId,
    pub inst: &'a Inst,
    pub live_after: Units,
    /// What is live after it with the content that it had before.
    pub surviving: Units,
}

/// Writes the instruction without indentation or line break. It may write nothing.
pub(super) fn write(site: &Site, origin: Origin, out: &mut String) -> Read<()> {
    let is_copy = site.inst.is(InstFlags::COPY);
    match origin {
        Origin::Deleted(_) => Ok(()),
        Origin::Inserted => spill::write(site, None, out),
        Origin::Folded(input) if is_copy => spill::write(site, Some(input), out),
        Origin::Folded(input) => folded::write(site, input, out),
        Origin::Rematerialised(input) => site.repeat(input, out),
        Origin::Alternative(input) => site.alternative(input, out),
        Origin::Kept(input) if is_copy => site.copy(input, out),
        Origin::Kept(input) if site.job.target.opcode(site.inst.opcode).name == "BUNDLE" => site.bundle(input, out),
        Origin::Kept(input) => site.splice(input, site.operands(), out),
    }
}

impl<'a> Site<'a> {
    pub fn operands(&self) -> &'a [Operand] {
        self.job.allocation.code.operands_of(self.inst)
    }

    /// How the input wrote the operands of `input`.
    pub fn texts(&self, input: InstId) -> &'a [OperandText] {
        let parsed = self.job.parsed;
        &parsed.text.operands[parsed.function.code.insts[input].operands.range()]
    }

    /// The register that the machine instruction names for `operand`.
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
        for (operand, written) in operands.iter().zip(self.texts(input)) {
            out.push_str(&document[copied..written.span.start as usize]);
            let reg = self.named(operand, Some(input))?;
            let mut marks = self.marks(operand, reg, written.marks);
            // Only the first of two reads kills: passes that split an instruction in two count on that.
            if marks.contains(Marks::KILLED) {
                let units = self.job.target.units(reg);
                marks.set(Marks::KILLED, !units.overlaps(killed));
                killed |= units;
            }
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
    pub fn marks(&self, operand: &Operand, reg: Reg, mut marks: Marks) -> Marks {
        let is_reserved = self.job.machine.is_reserved(reg);
        if is_reserved && operand.class.is_none() {
            return marks;
        }
        marks -= Marks::KILLED | Marks::DEAD;
        marks.set(Marks::UNDEF, !operand.writes() && !operand.reads());
        marks.set(Marks::EARLY, operand.flags.contains(OperandFlags::EARLY));
        if is_reserved {
            return marks;
        }
        let units = self.job.target.units(reg);
        if operand.writes() {
            let is_omitted = || operand.class.is_some() && self.job.target.dialect().omits_dead_values;
            marks.set(Marks::DEAD, !units.overlaps(self.live_after) && !is_omitted());
        } else {
            marks.set(Marks::KILLED, operand.reads() && !units.overlaps(self.surviving));
        }
        if operand.class.is_some() { marks | Marks::RENAMABLE } else { marks }
    }

    /// Adds the implicit operands which say that defining part of a value touches all of its register.
    #[inline]
    pub fn whole_registers(&self, operands: &[Operand], mut has_arguments: bool, out: &mut String) {
        let is_partial = |operand: &Operand| operand.writes() && operand.sub != SubIndex::WHOLE;
        for (index, operand) in operands.iter().enumerate().filter(|(_, operand)| is_partial(operand)) {
            let is_repeated =
                operands[..index].iter().any(|earlier| is_partial(earlier) && earlier.place == operand.place);
            let Some(whole) = operand.reg().filter(|_| !is_repeated) else { continue };
            let used = operand.reads().then_some((OperandFlags::empty(), Marks::IMPLICIT));
            for (flags, marks) in used.into_iter().chain([(OperandFlags::DEF, Marks::IMPLICIT | Marks::DEF)]) {
                out.push_str(if std::mem::replace(&mut has_arguments, true) { ", " } else { " " });
                self.operand(&Operand { flags, sub: SubIndex::WHOLE, class: None, ..*operand }, whole, marks, out);
            }
        }
    }

    fn copy(&self, input: InstId, out: &mut String) -> Read<()> {
        let operands = self.operands();
        let [to, from, implicit @ ..] = operands else { return self.splice(input, operands, out) };
        let is_identity = self.named(to, Some(input))? == self.named(from, Some(input))?;
        let is_widening = self.inst.opcode != self.job.target.copy_opcode();
        let whole = Operand { sub: SubIndex::WHOLE, ..*to };
        if !is_identity || !implicit.is_empty() {
            return if is_widening {
                self.splice(input, &[whole, *from], out)
            } else {
                self.splice(input, operands, out)
            };
        }
        // Nothing moves, but a register that was not live may start to be.
        if to.sub != SubIndex::WHOLE && !to.reads() || !from.reads() {
            self.operand(&whole, self.named(&whole, Some(input))?, Marks::DEF | Marks::RESULT, out);
            out.push_str(" = KILL ");
            self.operand(from, self.named(from, Some(input))?, Marks::empty(), out);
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
