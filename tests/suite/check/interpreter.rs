//! Runs a function and its allocation on concrete bytes, as a judge that shares nothing with the checker.
//!
//! Opcodes are opaque, so each result is a hash of the instruction and what it read. Both programs take
//! the same random path, and every instruction of the input must read the same bytes in both.

use std::hash::BuildHasher;

use overspill::ir::{Allocation, Block, EdgeId, EdgeKind, Function, InstFlags, InstId, Operand, Origin, Place};
use overspill::target::{Reg, SubIndex, Target, Units};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rustc_hash::{FxBuildHasher, FxHashMap};

/// A byte, tagged so widely that two never agree by chance. `None` is undefined.
type Byte = Option<u64>;

/// Whether the allocation reads a wrong byte on any of a few paths, which between them favour untried edges.
pub fn misbehaves(function: &Function, allocation: &Allocation) -> bool {
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let mut taken = vec![0u32; function.cfg.edges().len()];
    (0..4).any(|_| {
        let (mut before, mut after) = (Machine::new(function, None), Machine::new(function, Some(allocation)));
        let mut block = Block::ENTRY;
        for _ in 0..4 * function.cfg.block_count() {
            let edge = function.cfg.outgoing(block).min_by_key(|edge| 2 * taken[edge.index()] + rng.random_range(0..3));
            before.run(block, edge);
            after.run(block, edge);
            let Some(edge) = edge else { break };
            if let Some(split) = allocation.split_edges.iter().position(|&split| split == edge) {
                after.run(Block::new(function.cfg.block_count() + split), None);
            }
            taken[edge.index()] += 1;
            block = function.cfg.edge(edge).to;
        }
        let wrong = |(read, seen): (&Byte, &Byte)| read.is_some() && read != seen;
        after.reads.iter().any(|(key, seen)| before.reads[key].iter().zip(seen).any(wrong))
    })
}

fn hash(value: impl std::hash::Hash) -> u64 {
    FxBuildHasher.hash_one(value)
}

struct Machine<'a> {
    function: &'a Function,
    allocation: Option<&'a Allocation>,
    target: &'static Target,
    /// Registers are stored under the smallest part that has the byte.
    memory: FxHashMap<(Place, usize), Byte>,
    /// When each unit was last overwritten as a whole, and when each byte of a register was set.
    wiped: [u64; Units::LIMIT],
    set: FxHashMap<(Place, usize), u64>,
    clock: u64,
    /// How many input instructions have run, and what each of them read.
    step: u64,
    reads: FxHashMap<u64, Vec<Byte>>,
}

impl<'a> Machine<'a> {
    fn new(function: &'a Function, allocation: Option<&'a Allocation>) -> Self {
        let (target, wiped) = (function.machine.target(), [0; Units::LIMIT]);
        let (memory, set, reads) = Default::default();
        Self { function, allocation, target, memory, wiped, set, clock: 0, step: 0, reads }
    }

    fn run(&mut self, block: Block, leaving: Option<EdgeId>) {
        let early = leaving.is_some_and(|edge| self.function.cfg.edge(edge).kind == EdgeKind::Early);
        let code = self.allocation.map_or(&self.function.code, |allocation| &allocation.code);
        for id in code.ids(block) {
            let operands = code.operands_of(&code.insts[id]);
            let origin = self.allocation.map_or(Origin::Kept(id), |allocation| allocation.origins[id.index()]);
            match origin {
                Origin::Inserted => self.copy(operands, self.class_bytes(operands)),
                Origin::Deleted(_) => self.step += 1,
                Origin::Rematerialised(input) => drop(self.execute(input, operands)),
                Origin::Kept(input) | Origin::Alternative(input) | Origin::Folded(input) => {
                    self.step += 1;
                    let read = self.execute(input, operands);
                    self.reads.insert(self.step, read);
                }
            }
            if early && code.insts[id].is(InstFlags::EARLY_EXIT) {
                return;
            }
        }
    }

    /// Returns the bytes that the instruction reads.
    fn execute(&mut self, input: InstId, operands: &[Operand]) -> Vec<Byte> {
        let inst = self.function.code.insts[input];
        let given = self.function.code.operands_of(&inst);
        let pairs = || given.iter().zip(operands);
        let uses = pairs().filter(|(given, _)| given.reads() && !given.writes());
        let uses = uses.filter(|(given, _)| given.reg().is_none_or(|reg| !self.function.machine.is_reserved(reg)));
        let read: Vec<Byte> = uses.flat_map(|(given, placed)| self.load(placed, self.bytes(given))).collect();
        if inst.is(InstFlags::COPY) && !read.is_empty() {
            self.copy(operands, self.bytes(&given[0]).min(read.len()));
            return read;
        }
        if let Some(call) = inst.call {
            self.wipe(self.function.calls[call].clobbers);
        }
        let pure = inst.is(InstFlags::PURE);
        let undefined = inst.is(InstFlags::IMPLICIT_DEF) || (pure && read.contains(&None));
        let seed = if pure { hash((input, &read)) } else { hash(self.step) };
        for (index, (given, placed)) in pairs().enumerate().filter(|(_, (given, _))| given.writes()) {
            let result = (0..self.bytes(given)).map(|byte| (!undefined).then(|| hash((seed, index, byte))));
            self.store(placed, &result.collect::<Vec<_>>());
        }
        read
    }

    fn copy(&mut self, operands: &[Operand], bytes: usize) {
        let register = |operand: &Operand| self.target.sub_reg(operand.reg()?, operand.sub);
        if register(&operands[0]).is_none() || register(&operands[0]) != register(&operands[1]) {
            let content = self.load(&operands[1], bytes);
            self.store(&operands[0], &content);
        }
    }

    fn class_bytes(&self, operands: &[Operand]) -> usize {
        let register = operands.iter().find(|operand| operand.reg().is_some() && operand.class.is_some());
        let class = register.map_or(operands[0].class.or(operands[1].class), |register| register.class);
        self.target.class(class.unwrap()).spill_bytes.into()
    }

    /// The size of an input operand.
    fn bytes(&self, given: &Operand) -> usize {
        match given.place {
            _ if given.sub != SubIndex::WHOLE => usize::from(self.target.reg(self.example(given).1).bits / 8),
            Place::Value(value) => self.target.class(self.function.values[value].class).spill_bytes.into(),
            _ => usize::from(self.target.reg(given.reg().unwrap()).bits / 8).max(1),
        }
    }

    fn load(&self, operand: &Operand, bytes: usize) -> Vec<Byte> {
        if let Place::Source(input) = operand.place {
            return (0..bytes).map(|byte| Some(hash((hash((input, &Vec::<Byte>::new())), 0usize, byte)))).collect();
        }
        let load = |byte| {
            let cell = self.cell(operand, byte);
            let Place::Reg(reg) = cell.0 else { return self.memory.get(&cell).copied().flatten() };
            let wiped = self.target.units(reg).iter().map(|unit| self.wiped[unit]).max().unwrap_or(0);
            match self.set.get(&cell) {
                Some(&set) if set >= wiped => self.memory[&cell],
                _ => (wiped == 0).then(|| hash(cell)),
            }
        };
        (0..bytes).map(load).collect()
    }

    fn store(&mut self, operand: &Operand, content: &[Byte]) {
        match operand.place {
            _ if operand.reads() => {}
            Place::Reg(reg) => self.wipe(self.target.units(self.function.machine.defined_by_write(reg, operand.sub))),
            place => self.memory.extend((0..64).map(|byte| ((place, byte), None))),
        }
        for (byte, &content) in content.iter().enumerate() {
            let cell = self.cell(operand, byte);
            self.memory.insert(cell, content);
            self.set.insert(cell, self.clock);
        }
    }

    fn wipe(&mut self, units: Units) {
        self.clock += 1;
        units.iter().for_each(|unit| self.wiped[unit] = self.clock);
    }

    /// A register that the value of `operand` could have, and the part that the operand would name.
    fn example(&self, operand: &Operand) -> (Reg, Reg) {
        let members = self.target.class_members(self.function.values[operand.value().unwrap()].class);
        members.iter().find_map(|&reg| Some((reg, self.target.sub_reg(reg, operand.sub)?))).unwrap()
    }

    /// Where a byte of an operand is stored.
    fn cell(&self, operand: &Operand, byte: usize) -> (Place, usize) {
        match operand.place {
            Place::Reg(reg) => self.register_cell(self.target.sub_reg(reg, operand.sub).unwrap_or(reg), byte),
            Place::Value(_) if operand.sub != SubIndex::WHOLE => {
                let (whole, part) = self.example(operand);
                let wanted = self.register_cell(part, byte);
                (operand.place, (0..64).find(|&at| self.register_cell(whole, at) == wanted).unwrap())
            }
            place => (place, byte + usize::from(self.target.sub_index(operand.sub).offset_bits / 8)),
        }
    }

    fn register_cell(&self, reg: Reg, byte: usize) -> (Place, usize) {
        // A tuple is named after its elements.
        let names = self.target.reg(reg).name.split('_');
        if let Some(elements) = names.map(|name| self.target.reg_by_name(name)).collect::<Option<Vec<_>>>()
            && elements.len() > 1
        {
            let each = usize::from(self.target.reg(elements[0]).bits / 8);
            return elements
                .get(byte / each)
                .map_or((Place::Reg(reg), byte), |&it| self.register_cell(it, byte % each));
        }
        let holding = |&(sub, part): &(SubIndex, Reg)| {
            let info = self.target.sub_index(sub);
            let within = byte.checked_sub((info.offset_bits / 8).into()).filter(|&at| at < (info.bits / 8).into())?;
            (!self.target.units(part).is_empty()).then_some((info.bits, part, within))
        };
        let (_, part, within) = self.target.sub_regs(reg).iter().filter_map(holding).min().unwrap_or((0, reg, byte));
        (Place::Reg(part), within)
    }
}
