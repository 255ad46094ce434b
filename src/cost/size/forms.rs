//! Decides which of an opcode's short encodings one instruction can use.

use fixedbitset::FixedBitSet;

use super::ShortForm;
use crate::ir::{Block, Code, Function, InstId, Operand, OperandFlags, Place};
use crate::target::{Encoding, Machine, Narrowing, OpcodeFlags, Prefix, Reg, Target, Units};

/// The mean size of an instruction, for guessing how far a branch goes.
const BYTES_PER_INSTRUCTION: i64 = 3;

/// The reach of a branch that also compares with zero.
const SHORT_BRANCH: std::ops::RangeInclusive<i32> = 0..=126;

/// One instruction, as far as its encoding cares.
#[derive(Clone, Copy)]
pub(super) struct Encoded<'a> {
    pub encoding: &'a Encoding,
    pub operands: &'a [Operand],
    pub immediate: Option<i32>,
    pub may_set_flags: bool,
    /// Whether the next instruction is a branch that goes only a little way forward.
    pub feeds_short_branch: bool,
}

impl Encoded<'_> {
    /// The index of the explicit operand at `position`.
    #[inline]
    pub fn at(&self, position: u8) -> Option<usize> {
        self.explicit().find(|&index| self.operands[index].position == position)
    }

    #[inline]
    fn explicit(&self) -> impl DoubleEndedIterator<Item = usize> {
        let is_explicit = |&index: &usize| !self.operands[index].flags.contains(OperandFlags::IMPLICIT);
        (0..self.operands.len().min(u16::BITS as usize)).filter(is_explicit)
    }
}

/// A function's code, before or after allocation.
pub(super) struct Encoder<'a> {
    pub function: &'a Function,
    pub code: &'a Code,
    pub machine: &'a Machine,
    pub target: &'static Target,
    /// The instructions that must leave the flags alone.
    keeps_flags: FixedBitSet,
}

impl<'a> Encoder<'a> {
    pub fn new(function: &'a Function, code: &'a Code) -> Self {
        let (machine, target) = (&*function.machine, function.machine.target());
        let keeps_flags = target.settings().flags.map(|flags| spanned_by(flags, function, code)).unwrap_or_default();
        Self { function, code, machine, target, keeps_flags }
    }

    #[inline]
    pub fn encoded(&self, id: InstId, block: Block) -> Encoded<'a> {
        let inst = &self.code.insts[id];
        let encoding = self.target.encoding(inst.opcode);
        let is_branch = self.target.opcode(inst.opcode).is(OpcodeFlags::BRANCH);
        Encoded {
            encoding,
            operands: self.code.operands_of(inst),
            immediate: if is_branch { self.distance(id, block) } else { inst.immediate },
            may_set_flags: !self.keeps_flags.contains(id.index()),
            feeds_short_branch: encoding.narrowings.iter().any(|form| form.joins_branch)
                && self.feeds_short_branch(id, block),
        }
    }

    fn feeds_short_branch(&self, id: InstId, block: Block) -> bool {
        let next = self.code.insts[id.index() + 1..self.code.blocks[block.index()].end as usize].first();
        next.is_some_and(|next| self.target.opcode(next.opcode).is(OpcodeFlags::BRANCH))
            && self.distance(id, block).is_some_and(|bytes| SHORT_BRANCH.contains(&bytes))
    }

    /// Roughly how many bytes away the block's farthest successor is.
    fn distance(&self, id: InstId, block: Block) -> Option<i32> {
        let starts = self.function.cfg.successors(block).map(|to| self.code.blocks[to.index()].start);
        let farthest = starts.map(|start| i64::from(start) - i64::from(id.0)).max_by_key(|away| away.abs())?;
        i32::try_from(farthest * BYTES_PER_INSTRUCTION).ok()
    }

    /// Appends the forms that the choice of registers can win or lose.
    #[inline]
    pub fn open_forms(&self, inst: Encoded, forms: &mut Vec<ShortForm>) {
        let candidates = inst.encoding.narrowings.iter().filter_map(|form| self.narrowed(inst, form));
        let is_open = |form: &ShortForm| form.cheap != 0 || form.same.is_some();
        let (first, mut certain) = (forms.len(), 0);
        for form in candidates {
            if is_open(&form) { forms.push(form) } else { certain = certain.max(form.saves) }
        }
        if certain > 0 {
            forms.extract_if(first.., |form| form.saves <= certain).for_each(drop);
            forms[first..].iter_mut().for_each(|form| form.saves -= certain);
        }
        forms.extend(self.without_prefix(inst).filter(is_open));
    }

    /// The size of an instruction whose registers are all chosen, without its address.
    #[inline]
    pub fn bytes(&self, inst: Encoded) -> u32 {
        let forms = inst.encoding.narrowings.iter().filter_map(|form| self.narrowed(inst, form));
        let saved = forms.map(|form| form.saves).max().unwrap_or(0);
        let has_prefix = inst.encoding.prefix != Prefix::None && self.without_prefix(inst).is_none();
        u32::from(inst.encoding.bytes - saved) + u32::from(has_prefix)
    }

    /// What `form` still asks of the values, or `None` if nothing can make it apply.
    #[inline]
    fn narrowed(&self, inst: Encoded, form: &Narrowing) -> Option<ShortForm> {
        let reg = |position| inst.at(position).map(|index| inst.operands[index].place);
        let is_zero = |position| matches!(reg(position), Some(Place::Reg(reg)) if self.machine.is_constant(reg));
        let is_frame = |position| match reg(position) {
            Some(Place::Reg(reg)) => self.machine.is_reserved(reg) && !self.machine.is_constant(reg),
            Some(Place::Value(_)) => false,
            _ => true,
        };
        let possible = self.machine.options().extensions.contains(form.needs)
            && form.immediates.is_none_or(|allowed| inst.immediate.is_some_and(|value| allowed.contains(value)))
            && (inst.may_set_flags || !form.sets_flags)
            && (inst.feeds_short_branch || !form.joins_branch)
            && form.zero.is_none_or(is_zero)
            && form.frame.is_none_or(is_frame);
        if !possible {
            return None;
        }
        let mut cheap = 0;
        for position in Units(form.cheap.into()).iter() {
            cheap |= self.cheapness(inst, inst.at(position as u8)?)?;
        }
        let same = match form.same {
            Some((a, b)) => self.sameness(inst, inst.at(a)?, inst.at(b)?)?,
            None => None,
        };
        Some(ShortForm { saves: form.saves, cheap, same })
    }

    #[inline]
    fn without_prefix(&self, inst: Encoded) -> Option<ShortForm> {
        let mut named =
            inst.explicit().filter(|&index| matches!(inst.operands[index].place, Place::Reg(_) | Place::Value(_)));
        let cheap = match inst.encoding.prefix {
            Prefix::None => return None,
            Prefix::Any => named.try_fold(0, |all, index| Some(all | self.cheapness(inst, index)?))?,
            Prefix::Last => named.next_back().map_or(Some(0), |index| self.cheapness(inst, index))?,
        };
        Some(ShortForm { saves: 1, cheap, same: None })
    }

    /// The operand's bit if it is a value, no bit if it is a cheap register, and `None` otherwise.
    #[inline]
    fn cheapness(&self, inst: Encoded, index: usize) -> Option<u16> {
        let operand = &inst.operands[index];
        match operand.place {
            Place::Value(_) => Some(1 << index),
            _ => self.named_reg(operand).filter(|&reg| self.machine.is_cheap(reg)).map(|_| 0),
        }
    }

    /// The pair if it is still open, `Some(None)` if they are the same already, and `None` if they cannot be.
    #[inline]
    fn sameness(&self, inst: Encoded, a: usize, b: usize) -> Option<Option<(u8, u8)>> {
        let (first, second) = (&inst.operands[a], &inst.operands[b]);
        let is_free =
            |operand: &Operand| operand.reg().map_or(operand.value().is_some(), |reg| !self.machine.is_reserved(reg));
        if (first.place, first.sub) == (second.place, second.sub) {
            return Some(None);
        }
        let is_open = first.value().or(second.value()).is_some() && is_free(first) && is_free(second);
        is_open.then_some(Some((a as u8, b as u8)))
    }

    /// The register that the encoding names.
    #[inline]
    pub fn named_reg(&self, operand: &Operand) -> Option<Reg> {
        self.target.sub_reg(operand.reg()?, operand.sub)
    }
}

/// The instructions across which `flags` is live, and which do not touch it themselves.
fn spanned_by(flags: Reg, function: &Function, code: &Code) -> FixedBitSet {
    let units = function.machine.target().units(flags);
    let mut spanned = FixedBitSet::with_capacity(code.insts.len());
    for block in function.cfg.blocks() {
        let mut live = function.cfg.successors(block).any(|to| function.live_ins[to.index()].overlaps(units));
        for id in code.ids(block).rev() {
            let mut touching =
                code.operands_of(&code.insts[id]).iter().filter(|operand| operand.reg() == Some(flags)).peekable();
            if touching.peek().is_some() {
                live = touching.any(Operand::reads);
            } else if live {
                spanned.insert(id.index());
            }
        }
    }
    spanned
}
