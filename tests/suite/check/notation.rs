//! A function and its allocation, written side by side.
//!
//! ```text
//! %0:gr32 = MOV32ri 7     | delete
//!                         | remat 0 eax          input instruction 0 again; `quiet` for its quiet form
//!                         | copy s0/4 eax gr32   an inserted copy, into slot 0, which has 4 bytes
//! CMP32ri %0, 1, ...      | s0/4                 the places of the value operands; `@0` is a source
//!                         | split 0 1            what follows is on the edge from block 0 to block 1
//! ```

use overspill::index::Span;
use overspill::ir::{
    Allocation, Block, Function, Inst, InstFlags, InstId, Operand, OperandFlags, Origin, Place, Slot, SlotShape,
};
use overspill::mir::Module;
use overspill::target::{ClassId, SubIndex};

/// An allocated instruction with its operands and origin.
#[derive(Clone)]
pub struct Line {
    pub inst: Inst,
    pub operands: Vec<Operand>,
    pub origin: Origin,
}

impl Line {
    /// An inserted copy.
    pub fn copy(function: &Function, to: Place, from: Place, class: ClassId) -> Self {
        let operand =
            |place, flags, position| Operand { place, sub: SubIndex::WHOLE, flags, position, class: Some(class) };
        let inst = Inst {
            opcode: function.machine.target().copy_opcode(),
            flags: InstFlags::COPY,
            operands: Span::default(),
            call: None,
            immediate: None,
            loads: is_memory(from).into(),
            stores: is_memory(to).into(),
        };
        let operands = vec![operand(to, OperandFlags::DEF, 0), operand(from, OperandFlags::empty(), 1)];
        Self { inst, operands, origin: Origin::Inserted }
    }

    /// The marker of a deleted instruction.
    pub fn deleted(function: &Function, input: InstId) -> Self {
        let inst = Inst { flags: InstFlags::FREE, loads: 0, stores: 0, call: None, ..function.code.insts[input] };
        Self { inst, operands: Vec::new(), origin: Origin::Deleted(input) }
    }

    /// An input instruction with `places` for its value operands.
    pub fn placed(function: &Function, input: InstId, places: &[Place], origin: Origin) -> Self {
        let inst = function.code.insts[input];
        let mut operands = function.code.operands_of(&inst).to_vec();
        let values: Vec<_> = operands.iter_mut().filter(|operand| operand.value().is_some()).collect();
        assert_eq!(values.len(), places.len(), "places for input instruction {}", input.0);
        values.into_iter().zip(places).for_each(|(operand, place)| operand.place = *place);
        Self { inst, operands, origin }
    }
}

fn is_memory(place: Place) -> bool {
    matches!(place, Place::Slot(_) | Place::Source(_))
}

/// The instructions of each block, in a form that is easy to edit.
pub fn unpack(allocation: &Allocation) -> Vec<Vec<Line>> {
    let code = &allocation.code;
    let line = |id: InstId| {
        let inst = code.insts[id];
        Line { inst, operands: code.operands_of(&inst).to_vec(), origin: allocation.origins[id.index()] }
    };
    (0..code.blocks.len()).map(|block| code.ids(Block::new(block)).map(line).collect()).collect()
}

/// `blocks`, with the slots and split edges of `frame`.
pub fn pack(blocks: &[Vec<Line>], frame: &Allocation) -> Allocation {
    let mut packed =
        Allocation { slots: frame.slots.clone(), split_edges: frame.split_edges.clone(), ..Allocation::default() };
    let code = &mut packed.code;
    for block in blocks {
        code.blocks.push(Span::new(code.insts.len(), code.insts.len() + block.len()));
        for line in block {
            let operands = Span::new(code.operands.len(), code.operands.len() + line.operands.len());
            code.insts.push(Inst { operands, ..line.inst });
            code.operands.extend(&line.operands);
            packed.origins.push(line.origin);
        }
    }
    packed
}

/// Reads a table. `module` is the LLVM IR that goes before the function.
pub fn read(module: &str, table: &str) -> (Function, Allocation) {
    let rows: Vec<_> = table.lines().map(|row| row.split_once('|').unwrap_or((row, ""))).collect();
    let mut text = format!("--- |\n{module}\n...\n---\nname: f\ntracksRegLiveness: true\nbody: |\n");
    for mir in rows.iter().map(|row| row.0.trim()).filter(|mir| !mir.is_empty()) {
        text += &format!("{}{mir}\n", if mir.starts_with("bb.") { "  " } else { "    " });
    }
    let function = Module::parse("case.mir", text).unwrap().function(0).unwrap().function;
    let mut reader = Reader { function: &function, frame: Allocation::default(), blocks: Vec::new(), next: InstId(0) };
    for (mir, action) in rows {
        reader.row(mir.trim(), &action.split_whitespace().collect::<Vec<_>>());
    }
    let allocation = pack(&reader.blocks, &reader.frame);
    (function, allocation)
}

struct Reader<'a> {
    function: &'a Function,
    frame: Allocation,
    blocks: Vec<Vec<Line>>,
    next: InstId,
}

impl Reader<'_> {
    fn row(&mut self, mir: &str, action: &[&str]) {
        let (function, input) = (self.function, self.next);
        let target = function.machine.target();
        let line = match action {
            _ if mir.starts_with("bb.") => return self.blocks.push(Vec::new()),
            [] if mir.is_empty() || mir.starts_with("successors:") || mir.starts_with("liveins:") => return,
            ["split", from, to] => {
                let mut edges = function.cfg.outgoing(Block(from.parse().unwrap()));
                self.frame.split_edges.extend(edges.find(|&id| function.cfg.edge(id).to.0.to_string() == *to));
                return self.blocks.push(Vec::new());
            }
            ["copy", to, from, class] => {
                Line::copy(function, self.place(to), self.place(from), target.class_by_name(class).unwrap())
            }
            [form @ ("remat" | "quiet"), input, places @ ..] => {
                let input = InstId(input.parse().unwrap());
                let mut line = Line::placed(function, input, &self.places(places), Origin::Rematerialised(input));
                if *form == "quiet" {
                    line.inst.opcode = target.opcode(line.inst.opcode).quiet.unwrap().opcode;
                    line.operands.truncate(places.len());
                }
                line
            }
            ["delete"] => Line::deleted(function, input),
            places => self.kept(input, places),
        };
        self.next.0 += u32::from(!mir.is_empty());
        self.blocks.last_mut().unwrap().push(line);
    }

    fn kept(&mut self, input: InstId, places: &[&str]) -> Line {
        let mut line = Line::placed(self.function, input, &self.places(places), Origin::Kept(input));
        let memory: Vec<_> = line.operands.iter().filter(|operand| is_memory(operand.place)).collect();
        if !memory.is_empty() {
            let positions = memory.iter().map(|operand| 1 << operand.position).sum();
            let fold = self.function.machine.target().fold(line.inst.opcode, positions);
            line.inst.opcode = fold.map_or(line.inst.opcode, |fold| fold.opcode);
            line.inst.loads += u8::from(memory.iter().any(|operand| !operand.writes()));
            line.inst.stores += u8::from(memory.iter().any(|operand| operand.writes()));
            line.origin = Origin::Folded(input);
        }
        line
    }

    fn places(&mut self, words: &[&str]) -> Vec<Place> {
        words.iter().map(|word| self.place(word)).collect()
    }

    fn place(&mut self, word: &str) -> Place {
        if let Some(input) = word.strip_prefix('@') {
            return Place::Source(InstId(input.parse().unwrap()));
        }
        let Some((slot, bytes)) = word.split_once('/') else {
            return Place::Reg(self.function.machine.target().reg_by_name(word).unwrap());
        };
        let (slot, bytes): (Slot, u16) = (Slot(slot[1..].parse().unwrap()), bytes.parse().unwrap());
        let slots = &mut self.frame.slots;
        slots.resize(slots.len().max(slot.index() + 1), SlotShape { bytes: 0, align: 0 });
        slots[slot] = SlotShape { bytes, align: 1 << bytes.trailing_zeros() };
        Place::Slot(slot)
    }
}
