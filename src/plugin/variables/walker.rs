//! Walks through one block of the allocated code, keeping track of what each place holds.

use smallvec::SmallVec;

use super::holdings::{Holdings, Key, Snapshot};
use super::{Change, DebugInfo, Locations, Named};
use crate::ir::lowering::{Around, clobbers, defines};
use crate::ir::{Allocation, Block, Function, Inst, InstFlags, InstId, Operand, Origin, Place};
use crate::target::SubIndex;

type Places = SmallVec<[Place; 4]>;

/// The place in which LLVM takes a variable to be.
#[derive(Clone, Copy)]
pub(super) struct Choice {
    pub place: Place,
    /// The block of the debug value that said so, if that is known.
    pub said_in: Option<Block>,
}

/// What the last walk adds to a block's.
pub(super) struct Describer<'a, 'info> {
    pub block: Block,
    pub found: &'a mut Locations<'info>,
    /// Per meaning. It counts only while some place holds the meaning.
    pub chosen: &'a mut [Option<Choice>],
    pub around: &'a [Around],
    /// How many of the block's instructions have been walked.
    pub passed: usize,
    /// The places that come from earlier blocks and outlast the debug values which open this one.
    pub opening: Vec<(Key, Place)>,
}

pub(super) struct Walker<'a> {
    function: &'a Function,
    allocation: &'a Allocation,
    info: &'a DebugInfo,
    pub holdings: Holdings,
    /// Per value, whether a debug instruction names it or a copy of it.
    is_followed: Vec<bool>,
    pub first_meaning: Key,
    /// Per meaning, a debug value that has it.
    pub originals: Vec<u32>,
    /// Per variable, its meanings.
    meanings: Vec<SmallVec<[u32; 4]>>,
    lost: Vec<(Key, Place)>,
}

impl<'a> Walker<'a> {
    pub fn new(function: &'a Function, allocation: &'a Allocation, info: &'a DebugInfo) -> Self {
        let variables = info.values.iter().map(|value| value.variable as usize + 1).max().unwrap_or(0);
        let (mut originals, mut meanings) = (Vec::new(), vec![SmallVec::new(); variables]);
        // The shim numbers meanings as it meets them.
        for (value, index) in info.values.iter().zip(0..) {
            if let Some(meaning) = value.meaning.filter(|&meaning| meaning as usize == originals.len()) {
                originals.push(index);
                meanings[value.variable as usize].push(meaning);
            }
        }
        let mut is_followed = vec![false; function.values.len()];
        for named in info.operands.iter().chain(info.phis.iter().map(|(_, named)| named)) {
            if let Named::Place(Place::Value(value), _) = named {
                is_followed[value.index()] = true;
            }
        }
        for copy in function.code.insts.iter().rev().filter(|inst| inst.is(InstFlags::COPY)) {
            let operands = function.code.operands_of(copy);
            if let (Some(to), Some(from)) = (operands[0].value(), operands[1].value()) {
                is_followed[from.index()] |= is_followed[to.index()];
            }
        }
        let holdings = Holdings::new(function.machine.target(), function.values.len() + originals.len());
        let first_meaning = function.values.len() as Key;
        Self { function, allocation, info, holdings, is_followed, first_meaning, originals, meanings, lost: Vec::new() }
    }

    fn key(&self, operand: &Operand) -> Option<Key> {
        operand.value().filter(|value| self.is_followed[value.index()]).map(|value| value.0)
    }

    pub fn places_of(&self, named: Named) -> Places {
        match named {
            Named::Place(Place::Value(value), _) => self.holdings.places(value.0).collect(),
            Named::Place(fixed, _) => Places::from_elem(fixed, 1),
            Named::Missing | Named::Unknown => Places::new(),
        }
    }

    pub fn change(&self, offset: usize, key: Key, place: Option<Place>) -> Change {
        let original = self.originals[(key - self.first_meaning) as usize];
        let named = self.info.operands[self.info.values[original as usize].operands.start as usize];
        Change { offset, original, place: named.moved_to(place) }
    }

    /// Walks from the block's entry to its end. Gives what holds at its early exit, if it has one.
    pub fn block(&mut self, block: Block, describer: &mut Option<Describer>) -> Option<Snapshot> {
        let (code, values) = (&self.allocation.code, &self.info.values);
        let mut next = values.partition_point(|value| value.block < block);
        let mut pass_debug_values = |walker: &mut Self, describer: &mut Option<Describer>, before: InstId| {
            while values.get(next).is_some_and(|value| value.block == block && value.before <= before) {
                walker.debug_value(next, describer.as_mut());
                next += 1;
            }
        };
        let start = self.function.code.blocks.get(block.index()).map_or(0, |insts| insts.start);
        pass_debug_values(self, describer, InstId(start));
        if let Some(Describer { chosen, opening, .. }) = describer {
            let choice = |key: Key| chosen[key.checked_sub(self.first_meaning)? as usize];
            let is_inherited =
                |&(key, place): &_| choice(key).is_some_and(|it| (it.place, it.said_in) == (place, None));
            opening.extend(self.holdings.iter().filter(is_inherited));
        }
        let mut early = None;
        for id in code.ids(block) {
            let (inst, origin) = (&code.insts[id], self.allocation.origins[id.index()]);
            self.instruction(inst, origin, describer.as_mut());
            describer.iter_mut().for_each(|describer| describer.passed += 1);
            if let Origin::Kept(input) | Origin::Alternative(input) | Origin::Folded(input) | Origin::Deleted(input) =
                origin
            {
                pass_debug_values(self, describer, InstId(input.0 + 1));
            }
            if inst.is(InstFlags::EARLY_EXIT) {
                early = Some(self.holdings.snapshot());
            }
        }
        early
    }

    fn debug_value(&mut self, index: usize, describer: Option<&mut Describer>) {
        let (info, value) = (self.info, &self.info.values[index]);
        let key = value.meaning.map(|meaning| self.first_meaning + meaning);
        let places = key.map(|_| self.places_of(info.operands[value.operands.start as usize])).unwrap_or_default();
        if let Some(Describer { block, found, chosen, passed, .. }) = describer {
            // New debug values for this gap will follow the original ones, and must not undo them.
            let changes = &mut found.changes[block.index()];
            let is_undone = |change: &mut Change| value.overlaps(&info.values[change.original as usize]);
            let undone = changes.extract_if(changes.partition_point(|it| it.offset < *passed).., is_undone).count();
            for operand in value.operands.range() {
                let named = info.operands[operand];
                found.operands[operand] = named.moved_to(self.places_of(named).first().copied());
            }
            if let (Some(key), Some(&place)) = (key, places.first()) {
                let choice = &mut chosen[(key - self.first_meaning) as usize];
                // Saying it again would make LLVM think that a parameter has changed.
                let is_current = |old: &Choice| self.holdings.places(key).any(|held| held == old.place);
                let repeats = |old: &Choice| old.said_in == Some(*block) && places.contains(&old.place);
                found.is_needed[index] = undone > 0 || !choice.is_some_and(|old| repeats(&old) && is_current(&old));
                if found.is_needed[index] {
                    *choice = Some(Choice { place, said_in: Some(*block) });
                }
            }
        }
        for &meaning in &self.meanings[value.variable as usize] {
            if value.overlaps(&info.values[self.originals[meaning as usize] as usize]) {
                self.holdings.forget(self.first_meaning + meaning);
            }
        }
        key.into_iter().for_each(|key| places.iter().for_each(|&place| self.holdings.add(key, place)));
    }

    fn instruction(&mut self, inst: &Inst, origin: Origin, describer: Option<&mut Describer>) {
        let (function, code) = (self.function, &self.allocation.code);
        let operands = code.operands_of(inst);
        let input = match origin {
            Origin::Deleted(input) => return self.deleted(&function.code.insts[input]),
            Origin::Kept(input)
            | Origin::Alternative(input)
            | Origin::Folded(input)
            | Origin::Rematerialised(input) => function.code.operands_of(&function.code.insts[input]),
            Origin::Inserted => &[],
        };
        let pairs = || input.iter().zip(operands);
        for (before, after) in pairs().filter(|(before, _)| before.reads()) {
            self.key(before).into_iter().for_each(|key| self.holdings.add(key, after.place));
        }
        let copied = match operands {
            [to, from, ..] if inst.is(InstFlags::COPY) && (to.sub, from.sub) == (SubIndex::WHOLE, SubIndex::WHOLE) => {
                Some((to.place, from.place))
            }
            _ => None,
        };
        let mut carried: SmallVec<[Key; 8]> = match copied {
            Some((_, Place::Source(load))) => {
                self.key(&function.code.operands_of(&function.code.insts[load])[0]).into_iter().collect()
            }
            Some((_, from)) => self.holdings.keys(from).collect(),
            None => SmallVec::new(),
        };
        if copied.is_none_or(|(to, from)| to != from) {
            let written = operands.iter().filter(|operand| operand.writes());
            let slot = written.filter_map(|it| if let Place::Slot(slot) = it.place { Some(slot) } else { None }).next();
            self.lost.clear();
            self.holdings.overwrite(defines(function, code, inst) | clobbers(function, inst), slot, &mut self.lost);
            if let Some(describer) = describer {
                self.relocate(describer, copied, &carried);
            }
        }
        if !matches!(origin, Origin::Rematerialised(_)) {
            for key in input
                .iter()
                .filter(|before| before.writes())
                .filter_map(|before| self.key(before))
                .collect::<SmallVec<[Key; 4]>>()
            {
                self.holdings.forget(key);
                carried.retain(|other| *other != key);
            }
        }
        for (before, after) in pairs().filter(|(before, _)| before.writes()) {
            let places = [after.place].into_iter().chain(copied.map(|(_, from)| from));
            self.key(before).into_iter().for_each(|key| places.clone().for_each(|place| self.holdings.add(key, place)));
        }
        if let Some((to, _)) = copied {
            carried.into_iter().for_each(|key| self.holdings.add(key, to));
        }
    }

    /// Moves the variables whose places the next instruction overwrites, or leaves for good.
    fn relocate(&self, describer: &mut Describer, copied: Option<(Place, Place)>, carried: &[Key]) {
        let (offset, Describer { block, found, chosen, around, .. }) = (describer.passed, describer);
        let insts = self.allocation.code.block(*block);
        let mut say = |offset: usize, key: Key, old: Place, new: Option<Place>| {
            let Some(choice) = key.checked_sub(self.first_meaning).map(|meaning| &mut chosen[meaning as usize]) else {
                return;
            };
            if choice.is_some_and(|choice| choice.place == old) {
                let has_room = offset == 0 || !insts[offset - 1].is(InstFlags::TERMINATOR);
                *choice = new.filter(|_| has_room).map(|place| Choice { place, said_in: Some(*block) });
                // LLVM sees for itself that a register is lost, and may then know the value from the caller.
                if has_room && (new.is_some() || matches!(old, Place::Slot(_))) {
                    found.changes[block.index()].push(self.change(offset, key, new));
                }
            }
        };
        for &(key, place) in self.lost.iter().filter(|(key, _)| *key >= self.first_meaning) {
            say(offset, key, place, self.holdings.places(key).next());
        }
        // LLVM would follow some of these copies by itself, and then disagree with what is noted here.
        if let Some((to, from @ Place::Reg(reg))) = copied
            && !self.function.machine.target().units(reg).overlaps(around[offset].surviving)
        {
            carried.iter().for_each(|&key| say(offset + 1, key, from, Some(to)));
        }
    }

    /// A deleted copy's result is wherever its source is; any other deleted result is nowhere.
    fn deleted(&mut self, inst: &Inst) {
        let (operands, target) = (self.function.code.operands_of(inst), self.function.machine.target());
        let Some(key) = operands.first().and_then(|result| self.key(result)) else { return };
        let part = |place, sub| match place {
            Place::Reg(reg) => target.sub_reg(reg, sub).map(Place::Reg),
            _ => (target.sub_index(sub).offset_bits == 0).then_some(place),
        };
        let places: Places = match operands {
            [to, from, ..] if inst.is(InstFlags::COPY) && to.sub == SubIndex::WHOLE => {
                let sources = self.places_of(Named::Place(from.place, from.sub));
                sources.into_iter().filter_map(|place| part(place, from.sub)).collect()
            }
            _ => Places::new(),
        };
        self.holdings.forget(key);
        places.into_iter().for_each(|place| self.holdings.add(key, place));
    }
}
