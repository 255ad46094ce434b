//! Breaks good allocations in the ways that allocators do. Whenever the interpreter sees a mutant read
//! a wrong byte, the checker must reject it.

use overspill::allocator::{Allocator, Params};
use overspill::check::{Fault, check};
use overspill::generate::{Recipe, Shape};
use overspill::ir::{Allocation, Function, InstFlags, InstId, Operand, OperandFlags, Origin, Place, Slot, SlotShape};
use overspill::target::{ClassId, Reg, SubIndex, Target};
use rand::seq::{IndexedRandom, IteratorRandom};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::interpreter::misbehaves;
use super::notation::{Line, pack, unpack};
use super::{allocate, generated};

/// An allocation being edited.
struct Mutant<'a> {
    function: &'a Function,
    good: &'a Allocation,
    blocks: Vec<Vec<Line>>,
    rng: &'a mut ChaCha8Rng,
}

impl Mutant<'_> {
    /// The block and position of a random line that passes `test`.
    fn pick(&mut self, test: impl Fn(&Line) -> bool) -> Option<(usize, usize)> {
        let lines = self.blocks.iter().enumerate().flat_map(|(block, lines)| {
            lines.iter().enumerate().filter(|(_, line)| test(line)).map(move |(at, _)| (block, at))
        });
        lines.choose(self.rng)
    }

    /// A random operand that passes `test`.
    fn operand(&mut self, test: impl Fn(&Operand) -> bool) -> Option<&mut Operand> {
        self.blocks.iter_mut().flatten().flat_map(|line| &mut line.operands).filter(|each| test(each)).choose(self.rng)
    }

    fn remove(&mut self, test: impl Fn(&Line) -> bool) -> Option<()> {
        let (block, at) = self.pick(test)?;
        self.blocks[block].remove(at);
        Some(())
    }

    /// Inserts `line` before a random one that passes `test` and does not follow a terminator.
    fn insert(&mut self, line: Line, test: impl Fn(&Line) -> bool) -> Option<()> {
        let (block, at) = self.pick(test)?;
        let open = !self.blocks[block][..at].iter().any(|line| line.inst.is(InstFlags::TERMINATOR));
        open.then(|| self.blocks[block].insert(at, line))
    }

    fn register(&mut self, class: ClassId) -> Place {
        Place::Reg(*self.function.machine.order(class).choose(self.rng).unwrap())
    }

    fn slot(&mut self) -> Option<Place> {
        (0..self.good.slots.len()).choose(self.rng).map(|slot| Place::Slot(Slot::new(slot)))
    }

    fn replace(&mut self, old: Place, new: Place) {
        let operands = self.blocks.iter_mut().flatten().flat_map(|line| &mut line.operands);
        operands.filter(|operand| operand.place == old).for_each(|operand| operand.place = new);
    }

    /// A random pure instruction that passes `test`, rematerialised with random registers.
    fn rematerialisation(&mut self, test: impl Fn(&[Operand]) -> bool) -> Option<Line> {
        let code = &self.function.code;
        let pure = code.insts.iter().enumerate().filter(|(_, inst)| inst.is(InstFlags::PURE));
        let (input, inst) = pure.filter(|(_, inst)| test(code.operands_of(inst))).choose(self.rng)?;
        let places: Vec<_> =
            code.operands_of(inst).iter().filter_map(|each| Some(self.register(each.class?))).collect();
        let input = InstId::new(input);
        Some(Line::placed(self.function, input, &places, Origin::Rematerialised(input)))
    }

    fn wrong_register(&mut self, writes: bool) -> Option<()> {
        let (machine, choice) = (&self.function.machine, self.rng.random_range(0..64));
        let free =
            |each: &Operand| each.class.is_some() && each.reg().is_some() && !each.flags.contains(OperandFlags::TIED);
        let operand = self.operand(|each| free(each) && each.writes() == writes)?;
        let order = machine.order(operand.class?);
        operand.place = Place::Reg(order[choice % order.len()]);
        Some(())
    }
}

fn is_inserted(line: &Line, loads: u8, stores: u8) -> bool {
    line.origin == Origin::Inserted && (line.inst.loads, line.inst.stores) == (loads, stores)
}

/// Mutates allocations on every target. The checker must catch each harmful mutant, of which there must be
/// many, and most by following values rather than by noticing a malformed instruction.
fn campaign(mutate: impl Fn(&mut Mutant) -> Option<()>) {
    let (mut rng, mut allocator) = (ChaCha8Rng::seed_from_u64(1), Allocator::default());
    let (mut harmful, mut by_value) = (0, 0);
    let targets = Target::builtin_names();
    let shapes = [Shape::Mix, Shape::ColdCalls, Shape::Irreducible, Shape::Straight];
    for (index, (target, shape)) in targets.flat_map(|name| shapes.map(|shape| (name, shape))).enumerate() {
        let recipe = Recipe { target: target.to_string(), shape, size: 80, calls: 0.1, cases: 4, ..Recipe::default() };
        let function = generated(&Recipe { pressure: 12, copies: 0.3, constants: 0.3, ..recipe }, 7, index);
        let mut params = Params::preset(["greedy", "default"][index % 2]).unwrap();
        params.registers.limit = [0, 0, 6][index % 3];
        let mut good = allocate(&mut allocator, &function, &params).unwrap();
        good.slots.push(SlotShape { bytes: 16, align: 16 }); // A spare, for mutations to use.
        assert_eq!(check(&function, &good), Ok(()));
        assert!(!misbehaves(&function, &good), "{target} function {index} is accepted, yet runs wrongly");
        for attempt in 0..6 {
            let mut mutant = Mutant { function: &function, good: &good, blocks: unpack(&good), rng: &mut rng };
            let Some(bad) = mutate(&mut mutant).map(|()| pack(&mutant.blocks, &good)) else { continue };
            if misbehaves(&function, &bad) {
                let verdict = check(&function, &bad).map_err(|error| error.fault);
                assert!(verdict.is_err(), "{target} function {index}: mutant {attempt} runs wrongly, yet is accepted");
                harmful += 1;
                by_value += u32::from(verdict == Err(Fault::Value));
            }
        }
    }
    assert!(harmful >= 10 && 2 * by_value > harmful, "{harmful} harmful mutants, {by_value} caught by their values");
}

#[test]
fn catches_a_read_of_the_wrong_register() {
    campaign(|mutant| mutant.wrong_register(false));
}

#[test]
fn catches_a_write_to_the_wrong_register() {
    campaign(|mutant| mutant.wrong_register(true));
}

#[test]
fn catches_a_lost_reload() {
    campaign(|mutant| mutant.remove(|line| is_inserted(line, 1, 0)));
}

#[test]
fn catches_a_lost_spill() {
    campaign(|mutant| mutant.remove(|line| is_inserted(line, 0, 1)));
}

#[test]
fn catches_a_lost_move_or_rematerialisation() {
    campaign(|mutant| {
        mutant.remove(|line| is_inserted(line, 0, 0) || matches!(line.origin, Origin::Rematerialised(_)))
    });
}

#[test]
fn catches_a_copy_or_constant_deleted_too_eagerly() {
    campaign(|mutant| {
        let (block, at) = mutant.pick(|line| line.inst.is(InstFlags::COPY | InstFlags::PURE))?;
        let Origin::Kept(input) = mutant.blocks[block][at].origin else { return None };
        mutant.blocks[block][at] = Line::deleted(mutant.function, input);
        Some(())
    });
}

#[test]
fn catches_a_slot_shared_too_early() {
    campaign(|mutant| {
        let (old, new) = (mutant.slot()?, mutant.slot()?);
        mutant.replace(old, new);
        Some(())
    });
}

#[test]
fn catches_an_access_to_the_wrong_slot() {
    campaign(|mutant| {
        let slot = mutant.slot()?;
        let free = |each: &Operand| matches!(each.place, Place::Slot(_)) && !each.flags.contains(OperandFlags::TIED);
        mutant.operand(free)?.place = slot;
        Some(())
    });
}

#[test]
fn catches_a_value_kept_across_a_clobbering_call() {
    // Swaps a saved register and a clobbered one that the input never names, which is harmless without calls.
    campaign(|mutant| {
        let (function, target) = (mutant.function, mutant.function.machine.target());
        let named = target.units_of(function.code.operands.iter().filter_map(Operand::reg));
        let clobbers = function.calls.first()?.clobbers;
        let mut choose = |clobbered: bool| {
            let unnamed =
                function.machine.order(target.main_class()).iter().filter(|&&reg| !named.overlaps(target.units(reg)));
            unnamed.filter(|&&reg| clobbers.overlaps(target.units(reg)) == clobbered).choose(mutant.rng).copied()
        };
        let (saved, clobbered) = (choose(false)?, choose(true)?);
        let parts = |reg: Reg| target.sub_regs(reg).iter().copied().chain([(SubIndex::WHOLE, reg)]);
        let counterpart = |reg, a, b| parts(a).find(|part| part.1 == reg).and_then(|(sub, _)| target.sub_reg(b, sub));
        for operand in mutant.blocks.iter_mut().flatten().flat_map(|line| &mut line.operands) {
            let other = |reg| counterpart(reg, saved, clobbered).or(counterpart(reg, clobbered, saved));
            operand.place = operand.reg().and_then(other).map_or(operand.place, Place::Reg);
        }
        Some(())
    });
}

#[test]
fn catches_flags_clobbered_by_a_rematerialisation() {
    campaign(|mutant| {
        let mut line =
            mutant.rematerialisation(|operands| operands.iter().any(|each| each.writes() && each.class.is_none()))?;
        let flags = line.operands.iter().find(|each| each.writes() && each.class.is_none())?.place;
        // Its result is put back afterwards, so that only the flags suffer.
        let (function, result) = (mutant.function, &mut line.operands[0]);
        let (class, slot) =
            (function.machine.target().main_class(), Place::Slot(Slot::new(mutant.good.slots.len() - 1)));
        let units = function.machine.target().units(result.reg()?);
        let whole =
            *function.machine.order(class).iter().find(|&&reg| function.machine.target().units(reg).contains(units))?;
        let (block, at) = mutant.pick(|line| line.operands.iter().any(|each| each.place == flags && each.reads()))?;
        let (save, restore) = (
            Line::copy(function, slot, Place::Reg(whole), class),
            Line::copy(function, Place::Reg(whole), slot, class),
        );
        mutant.blocks[block].splice(at..at, [save, line, restore]);
        Some(())
    });
}

#[test]
fn catches_a_rematerialisation_of_the_wrong_instruction() {
    campaign(|mutant| {
        let (block, at) = mutant.pick(|line| matches!(line.origin, Origin::Rematerialised(_)))?;
        let result = mutant.blocks[block][at].operands[0];
        let mut line = mutant.rematerialisation(|operands| operands[0].class == result.class)?;
        line.operands[0].place = result.place;
        mutant.blocks[block][at] = line;
        Some(())
    });
}

#[test]
fn catches_a_move_into_a_register_in_use() {
    campaign(|mutant| {
        let class = mutant.function.machine.target().main_class();
        let line = Line::copy(mutant.function, mutant.register(class), mutant.register(class), class);
        mutant.insert(line, |_| true)
    });
}

#[test]
fn catches_spill_code_in_the_wrong_position() {
    campaign(|mutant| {
        let (block, at) = mutant.pick(|line| line.origin == Origin::Inserted)?;
        let line = mutant.blocks[block].remove(at);
        let length = mutant.blocks[block].len();
        match mutant.rng.random_range(0..3) {
            0 => mutant.blocks[block].insert(at.saturating_sub(1), line),
            1 => mutant.blocks[block].insert(length.min(at + 1), line),
            _ => mutant.insert(line, |_| true)?,
        }
        Some(())
    });
}

#[test]
fn catches_a_narrow_spill_of_a_wide_value() {
    campaign(|mutant| {
        let target = mutant.function.machine.target();
        let (block, at) = mutant.pick(|line| line.origin == Origin::Inserted)?;
        for operand in &mut mutant.blocks[block][at].operands {
            let Some(reg) = operand.reg() else { continue };
            let low = target.sub_regs(reg).iter().filter(|part| target.sub_index(part.0).offset_bits == 0);
            let half = low.map(|part| part.1).find(|&part| 2 * target.reg(part).bits == target.reg(reg).bits)?;
            (operand.place, operand.class) = (Place::Reg(half), target.class_of(half));
        }
        Some(())
    });
}
