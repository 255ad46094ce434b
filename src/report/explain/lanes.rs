//! What each register and spill slot holds along the allocated code.
//!
//! This is worked out from the finished code and not from the allocator's trace, so it shows what
//! really runs, and serves LLVM's output too. A column is a register unit or a slot, and a bar is a
//! stretch of one block in which a column is live. A bar takes its value from the input's operands,
//! or else from the nearest bar that it is joined to by an edge or an inserted copy.

use std::collections::VecDeque;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::experiment::explain::Product;
use crate::ir::{Block, Code, Function, Inst, InstFlags, InstId, Operand, OperandFlags, Origin, Place, Slot, Value};
use crate::target::{Reg, SubIndex, Target, Units};

/// The most spill slots that get a lane.
const SLOTS: usize = 24;

/// A set of columns. It has the type of a set of units, which has the operations needed.
type ColumnSet = Units;

/// A register or a slot.
pub(super) struct Lane {
    pub name: String,
    pub columns: Range<usize>,
    pub is_slot: bool,
}

pub(super) struct RangeBar {
    pub column: usize,
    /// In half rows from the top of its block: an instruction reads and writes at the middle of its row.
    pub halves: Range<usize>,
    pub value: Option<Value>,
}

pub(super) struct LaneChart {
    pub lanes: Vec<Lane>,
    /// How many slots have no lane.
    pub hidden_slots: usize,
    bars: Vec<RangeBar>,
    /// By block of the allocated code, its entries of `bars`.
    by_block: Vec<Range<usize>>,
    /// By instruction, the bars that an inserted copy writes and reads.
    copied: FxHashMap<InstId, Vec<usize>>,
}

/// Which columns stand for which units and slots.
struct ColumnMap<'a> {
    function: &'a Function,
    of_unit: [Option<usize>; Units::LIMIT],
    of_slot: FxHashMap<Slot, usize>,
}

fn part_units(target: &Target, reg: Reg, sub: SubIndex) -> Units {
    target.units(target.sub_reg(reg, sub).unwrap_or(reg))
}

impl<'a> ColumnMap<'a> {
    /// Gives a lane to each widest register in use that values can have, then to the busiest slots.
    fn new(function: &'a Function, code: &Code, lanes: &mut Vec<Lane>) -> (Self, usize) {
        let (machine, target) = (&function.machine, function.machine.target());
        let mut classes: Vec<_> = function.values.iter().map(|value| machine.widest(value.class)).collect();
        classes.sort_unstable();
        classes.dedup();
        let usable =
            classes.iter().flat_map(|&it| machine.order(it)).fold(Units::NONE, |all, &it| all | target.units(it));
        let mut used: Vec<_> = code.operands.iter().filter_map(Operand::reg).collect();
        used.sort_unstable();
        used.dedup();
        used.sort_by_key(|&reg| std::cmp::Reverse((target.units(reg).0.count_ones(), target.reg(reg).bits)));
        let (mut shown, mut taken) = (Vec::new(), !usable);
        for reg in used {
            shown.extend((!taken.contains(target.units(reg))).then_some((target.units(reg) & !taken, reg)));
            taken |= target.units(reg);
        }
        shown.sort_by_key(|(units, _)| units.0.trailing_zeros());
        let (mut map, mut next) = (Self { function, of_unit: [None; Units::LIMIT], of_slot: FxHashMap::default() }, 0);
        for (units, reg) in shown {
            let columns = next..next + units.iter().count();
            units.iter().zip(columns.clone()).for_each(|(unit, column)| map.of_unit[unit] = Some(column));
            next = columns.end;
            lanes.push(Lane { name: target.reg(reg).name.into(), columns, is_slot: false });
        }
        let mut slots: Vec<_> = code
            .operands
            .iter()
            .filter_map(|it| if let Place::Slot(slot) = it.place { Some(slot) } else { None })
            .collect();
        slots.sort_unstable();
        let mut slots: Vec<_> =
            slots.chunk_by(|a, b| a == b).map(|uses| (std::cmp::Reverse(uses.len()), uses[0])).collect();
        slots.sort_unstable();
        let hidden = slots.split_off(slots.len().min(SLOTS).min(Units::LIMIT - next)).len();
        slots.sort_unstable_by_key(|&(_, slot)| slot);
        for ((_, slot), column) in slots.into_iter().zip(next..) {
            map.of_slot.insert(slot, column);
            lanes.push(Lane { name: format!("slot{}", slot.0), columns: column..column + 1, is_slot: true });
        }
        (map, hidden)
    }

    fn units(&self, units: Units) -> ColumnSet {
        units
            .iter()
            .filter_map(|unit| self.of_unit[unit])
            .fold(ColumnSet::NONE, |all, column| all | ColumnSet::single(column))
    }

    fn columns(&self, place: Place, sub: SubIndex) -> ColumnSet {
        match place {
            Place::Reg(reg) => self.units(part_units(self.function.machine.target(), reg, sub)),
            Place::Slot(slot) => self.of_slot.get(&slot).map_or(ColumnSet::NONE, |&column| ColumnSet::single(column)),
            Place::Value(_) | Place::Source(_) => ColumnSet::NONE,
        }
    }

    /// The columns that `operand` reads, and those that it writes.
    fn touches(&self, operand: &Operand) -> (ColumnSet, ColumnSet) {
        let (part, whole) = (self.columns(operand.place, operand.sub), self.columns(operand.place, SubIndex::WHOLE));
        match (operand.reads(), operand.writes()) {
            (true, false) => (part, ColumnSet::NONE),
            (false, false) => (ColumnSet::NONE, ColumnSet::NONE),
            (false, true) => (ColumnSet::NONE, whole),
            // The rest of a partly written column lives on.
            (true, true) => (if part == whole { whole } else { ColumnSet::NONE }, part),
        }
    }

    /// The columns that `inst` reads, and those that it writes.
    fn effect(&self, code: &Code, inst: &Inst) -> (ColumnSet, ColumnSet) {
        let touched = code.operands_of(inst).iter().map(|operand| self.touches(operand));
        touched.fold((ColumnSet::NONE, ColumnSet::NONE), |all, one| (all.0 | one.0, all.1 | one.1))
    }
}

/// The successors of each block of the allocated code, where split edges pass through their new blocks.
fn successors(function: &Function, product: &Product) -> Vec<Vec<usize>> {
    let cfg = &function.cfg;
    let mut targets: Vec<_> = cfg.edges().iter().map(|edge| edge.to.index()).collect();
    let split = (cfg.block_count()..).zip(product.split_edges());
    let new: Vec<_> = split.map(|(block, edge)| vec![std::mem::replace(&mut targets[edge.index()], block)]).collect();
    cfg.blocks().map(|block| cfg.outgoing(block).map(|edge| targets[edge.index()]).collect()).chain(new).collect()
}

/// The columns that are live at the end of each block.
fn live_out(map: &ColumnMap, code: &Code, successors: &[Vec<usize>]) -> Vec<ColumnSet> {
    let summary = |block| {
        let effects = code.block(Block::new(block)).iter().map(|inst| map.effect(code, inst));
        effects
            .fold((ColumnSet::NONE, ColumnSet::NONE), |(read, written), it| (read | (it.0 & !written), written | it.1))
    };
    let summaries: Vec<_> = (0..successors.len()).map(summary).collect();
    let mut predecessors = vec![Vec::new(); successors.len()];
    successors.iter().enumerate().for_each(|(from, all)| all.iter().for_each(|&to| predecessors[to].push(from)));
    let (mut live, mut pending) = (vec![ColumnSet::NONE; successors.len()], Vec::from_iter(0..successors.len()));
    while let Some(block) = pending.pop() {
        let entering = summaries[block].0 | (live[block] & !summaries[block].1);
        for &from in &predecessors[block] {
            pending.extend((!live[from].contains(entering)).then_some(from));
            live[from] |= entering;
        }
    }
    live
}

impl LaneChart {
    pub fn new(function: &Function, product: &Product) -> Self {
        let (code, mut lanes) = (product.code(), Vec::new());
        let (map, hidden_slots) = ColumnMap::new(function, code, &mut lanes);
        let mut this =
            Self { lanes, hidden_slots, bars: Vec::new(), by_block: Vec::new(), copied: FxHashMap::default() };
        let successors = successors(function, product);
        let live = live_out(&map, code, &successors);
        let entering: Vec<_> =
            live.iter().enumerate().map(|(it, &live)| this.scan(&map, product, Block::new(it), live)).collect();
        let mut joined = Vec::new();
        for (block, successors) in successors.iter().enumerate() {
            // A block's first bars are those that leave it, in the order of their columns.
            let leaving = |column: usize| {
                this.by_block[block].start + (live[block].0 & ((1 << column) - 1)).count_ones() as usize
            };
            joined.extend(
                successors.iter().flat_map(|&it| &entering[it]).map(|&bar| (leaving(this.bars[bar].column), bar)),
            );
        }
        joined.extend(this.copied.values().flat_map(|bars| bars.windows(2).map(|pair| (pair[0], pair[1]))));
        this.spread_values(joined);
        this
    }

    /// Finds the bars of `block`, from its end upwards. Returns those that enter it.
    fn scan(&mut self, map: &ColumnMap, product: &Product, block: Block, live: ColumnSet) -> Vec<usize> {
        let (code, first) = (product.code(), self.bars.len());
        let mut open = [None; Units::LIMIT];
        let bottom = 2 * code.block(block).len().max(1);
        live.iter().for_each(|column| open[column] = Some(self.start(column, bottom)));
        for (row, id) in code.ids(block).enumerate().rev() {
            let (inst, middle) = (&code.insts[id], 2 * row + 1);
            let (values, is_inserted) = input_values(map.function, product, id);
            let operands = code.operands_of(inst);
            let kept = |it: &&Operand| it.writes() && (it.flags.contains(OperandFlags::TIED) || it.reads());
            let updated = operands.iter().filter(kept).fold(ColumnSet::NONE, |all, it| all | map.touches(it).1);
            let (read, written) = map.effect(code, inst);
            for writing in [true, false] {
                for (position, operand) in operands.iter().enumerate() {
                    let (reads, writes) = map.touches(operand);
                    for column in if writing { writes } else { reads }.iter() {
                        // What a call writes and nobody reads is a clobber, not a range.
                        if writing && open[column].is_none() && operand.flags.contains(OperandFlags::IMPLICIT) {
                            continue;
                        }
                        let bar =
                            *open[column].get_or_insert_with(|| self.start(column, middle + usize::from(writing)));
                        self.bars[bar].value = values.get(position).and_then(Operand::value).or(self.bars[bar].value);
                        if is_inserted {
                            self.copied.entry(id).or_default().push(bar);
                        }
                    }
                }
                let ended = if writing { written & !(updated & read) } else { ColumnSet::NONE };
                ended
                    .iter()
                    .filter_map(|column| open[column].take())
                    .for_each(|bar| self.bars[bar].halves.start = middle);
            }
        }
        self.by_block.push(first..self.bars.len());
        open.into_iter().flatten().collect()
    }

    fn start(&mut self, column: usize, bottom: usize) -> usize {
        self.bars.push(RangeBar { column, halves: 0..bottom, value: None });
        self.bars.len() - 1
    }

    /// Gives each bar that has no value that of the nearest bar that has one.
    fn spread_values(&mut self, mut joined: Vec<(usize, usize)>) {
        joined.extend(joined.clone().into_iter().map(|(first, second)| (second, first)));
        joined.sort_unstable();
        let mut named: VecDeque<_> = (0..self.bars.len()).filter(|&bar| self.bars[bar].value.is_some()).collect();
        while let Some(bar) = named.pop_front() {
            let first = joined.partition_point(|&(from, _)| from < bar);
            for &(_, other) in joined[first..].iter().take_while(|&&(from, _)| from == bar) {
                if self.bars[other].value.is_none() {
                    self.bars[other].value = self.bars[bar].value;
                    named.push_back(other);
                }
            }
        }
    }

    pub fn bars(&self, block: Block) -> &[RangeBar] {
        &self.bars[self.by_block[block.index()].clone()]
    }

    /// The value that an inserted copy moves.
    pub fn moved_by(&self, inst: InstId) -> Option<Value> {
        self.copied.get(&inst)?.iter().find_map(|&bar| self.bars[bar].value)
    }
}

/// The input's operands behind those of `inst`, and whether it is a copy that the allocator added.
fn input_values<'a>(function: &'a Function, product: &Product, inst: InstId) -> (&'a [Operand], bool) {
    let Product::Ours { allocation, .. } = product else { return (&[], false) };
    match allocation.origins[inst.index()] {
        Origin::Inserted => (&[], allocation.code.insts[inst].is(InstFlags::COPY)),
        Origin::Kept(input)
        | Origin::Alternative(input)
        | Origin::Folded(input)
        | Origin::Rematerialised(input)
        | Origin::Deleted(input) => (function.code.operands_of(&function.code.insts[input]), false),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::allocator::{Allocator, Params};
    use crate::analysis::Analyses;
    use crate::mir::Module;

    #[test]
    fn the_bars_that_enter_a_block_are_its_live_values() {
        let module = Module::parse("test", include_str!("../../../tests/fixtures/odd-names.mir").into()).unwrap();
        let (function, mut params) = (module.function(0).unwrap().function, Params::default());
        let analyses = Analyses::new(&function, params.frequency.source);
        for limit in [0, 3, 4, 5] {
            params.registers.limit = limit;
            let (outcome, trace) = Allocator::default().explain(&function, &analyses, &params).unwrap();
            let lanes = LaneChart::new(&function, &Product::Ours { allocation: outcome.allocation, trace });
            for block in function.cfg.blocks().skip(1) {
                let mut drawn: Vec<_> =
                    lanes.bars(block).iter().filter(|bar| bar.halves.start == 0).map(|bar| bar.value).collect();
                drawn.sort_unstable();
                drawn.dedup();
                let is_live = |&value: &Value| analyses.liveness.is_live(value, analyses.points.block(block).start);
                assert_eq!(
                    drawn,
                    (0..function.values.len()).map(Value::new).filter(is_live).map(Some).collect::<Vec<_>>()
                );
            }
        }
    }
}
