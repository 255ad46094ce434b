//! Turns an allocation of the draft into one of the input, which is what gets checked and written.

use super::draft::{Draft, Edit, marker};
use crate::index::Span;
use crate::ir::{Allocation, Code, Function, Inst, InstFlags, InstId, Operand, Origin, Place};
use crate::target::SubIndex;

pub(super) fn restore(input: &Function, draft: &Draft, allocation: Allocation) -> Allocation {
    let Allocation { code: placed, origins, split_edges, slots } = allocation;
    let code = Code {
        blocks: Vec::with_capacity(placed.blocks.len()),
        insts: Vec::with_capacity(placed.insts.len()),
        operands: Vec::with_capacity(placed.operands.len()),
    };
    let out = Allocation { code, origins: Vec::with_capacity(origins.len()), split_edges, slots };
    let mut restorer = Restorer { input, draft, out };
    for block in &placed.blocks {
        let first = restorer.out.origins.len();
        for (inst, &origin) in placed.insts[block.range()].iter().zip(&origins[block.range()]) {
            restorer.instruction(*inst, placed.operands_of(inst), origin);
        }
        restorer.out.code.blocks.push(Span::new(first, restorer.out.origins.len()));
    }
    restorer.out
}

struct Restorer<'a> {
    input: &'a Function,
    draft: &'a Draft,
    out: Allocation,
}

impl Restorer<'_> {
    fn instruction(&mut self, inst: Inst, placed: &[Operand], origin: Origin) {
        let id = match origin {
            Origin::Inserted | Origin::Deleted(_) => return self.push(inst, placed.iter().copied(), origin),
            Origin::Kept(id) | Origin::Alternative(id) | Origin::Folded(id) | Origin::Rematerialised(id) => id,
        };
        let is_repeat = matches!(origin, Origin::Rematerialised(_));
        match self.draft.edits[id.index()] {
            Edit::None => self.original(inst, placed, id, origin),
            Edit::Removed => self.push(inst, [], Origin::Deleted(id)),
            Edit::Rebuilt(def) => {
                self.rebuilt(inst, placed, def);
                if !is_repeat {
                    self.push(marker(self.input.code.insts[id]), [], Origin::Deleted(id));
                }
            }
        }
    }

    fn original(&mut self, inst: Inst, placed: &[Operand], id: InstId, mut origin: Origin) {
        let (input, parts) = (self.input, &self.draft.parts);
        let given = &input.code.insts[id];
        if origin == Origin::Kept(id) && inst.opcode != given.opcode {
            origin = Origin::Alternative(id);
        }
        // A load or a store is chosen by its class, and an alternative has classes of its own.
        let keeps_class =
            origin == Origin::Alternative(id) || origin == Origin::Folded(id) && given.is(InstFlags::COPY);
        let is_quiet = placed.len() < given.operands.len();
        let counterparts =
            input.code.operands_of(given).iter().filter(|each| !(is_quiet && each.writes() && each.reg().is_some()));
        let operands = counterparts.zip(placed).map(|(given, placed)| {
            let part = given.value().map_or(SubIndex::WHOLE, |value| parts[value.index()]);
            let class = if keeps_class { placed.class } else { given.class };
            Operand { place: part_of(input, placed.place, part), class, ..*given }
        });
        self.push(Inst { flags: given.flags, ..inst }, operands, origin);
    }

    fn rebuilt(&mut self, inst: Inst, placed: &[Operand], def: InstId) {
        let given = &self.input.code.insts[def];
        let place = part_of(self.input, placed[0].place, placed[0].sub);
        let result = Operand { place, ..self.input.code.operands_of(given)[0] };
        let operands = std::iter::once(result).chain(placed[1..].iter().copied());
        self.push(Inst { flags: given.flags, ..inst }, operands, Origin::Rematerialised(def));
    }

    fn push(&mut self, inst: Inst, operands: impl IntoIterator<Item = Operand>, origin: Origin) {
        let code = &mut self.out.code;
        let first = code.operands.len();
        code.operands.extend(operands);
        code.insts.push(Inst { operands: Span::new(first, code.operands.len()), ..inst });
        self.out.origins.push(origin);
    }
}

/// The place of a low `part`. In memory, that starts where the whole does.
#[inline]
fn part_of(input: &Function, place: Place, part: SubIndex) -> Place {
    match place {
        Place::Reg(reg) if part != SubIndex::WHOLE => {
            input.machine.target().sub_reg(reg, part).map_or(place, Place::Reg)
        }
        _ => place,
    }
}
