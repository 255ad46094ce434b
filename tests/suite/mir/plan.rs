//! Small allocations spelled out by a test, and proved by the checker before they are written.

use overspill::check::check;
use overspill::index::Span;
use overspill::ir::{
    Allocation, EdgeId, Inst, InstFlags, InstId, Operand, OperandFlags, Origin, Place, Slot, SlotShape, Value,
};
use overspill::mir::{Parsed, write_function};
use overspill::target::{SubIndex, Target};

/// Builds an allocation in layout order. A place is a register's name, `slot`, or `source` for what
/// the first instruction loads.
pub struct Plan<'a> {
    parsed: &'a Parsed,
    target: &'static Target,
    allocation: Allocation,
    next: usize,
}

impl<'a> Plan<'a> {
    pub fn new(parsed: &'a Parsed) -> Self {
        Self { parsed, target: parsed.function.machine.target(), allocation: Allocation::default(), next: 0 }
    }

    /// Takes the next input instruction, with `places` for its virtual operands in order.
    pub fn take(mut self, places: &str) -> Self {
        let input = self.advance();
        let (mut inst, operands) = self.placed(input, places);
        let in_memory = || operands.iter().filter(|operand| operand.reg().is_none());
        if in_memory().count() == 0 {
            return self.push(inst, Origin::Kept(input), &operands);
        }
        inst.loads += u8::from(in_memory().any(|operand| !operand.writes()));
        inst.stores += u8::from(in_memory().any(Operand::writes));
        if !inst.is(InstFlags::COPY) {
            let positions = in_memory().map(|operand| 1 << operand.position).sum();
            inst.opcode = self.target.fold(inst.opcode, positions).unwrap().opcode;
        }
        self.push(inst, Origin::Folded(input), &operands)
    }

    pub fn delete(mut self) -> Self {
        let input = self.advance();
        let inst = Inst { flags: InstFlags::FREE, loads: 0, ..self.parsed.function.code.insts[input] };
        self.push(inst, Origin::Deleted(input), &[])
    }

    pub fn repeat(self, input: u32, places: &str) -> Self {
        let (inst, operands) = self.placed(InstId(input), places);
        self.push(inst, Origin::Rematerialised(InstId(input)), &operands)
    }

    pub fn repeat_quietly(self, input: u32, place: &str) -> Self {
        let (mut inst, operands) = self.placed(InstId(input), place);
        inst.opcode = self.target.opcode(inst.opcode).quiet.unwrap().opcode;
        self.push(inst, Origin::Rematerialised(InstId(input)), &operands[..1])
    }

    /// Inserts a copy of `value`.
    pub fn copy(self, value: u32, to: &str, from: &str) -> Self {
        let class = Some(self.parsed.function.values[Value(value)].class);
        let operand = |place, flags, position| Operand { place, sub: SubIndex::WHOLE, flags, position, class };
        let operands = [
            operand(self.place(to, Value(value)), OperandFlags::DEF, 0),
            operand(self.place(from, Value(value)), OperandFlags::empty(), 1),
        ];
        let inst = Inst {
            opcode: self.target.copy_opcode(),
            flags: InstFlags::COPY,
            operands: Span::default(),
            call: None,
            immediate: None,
            loads: u8::from(from == "slot"),
            stores: u8::from(to == "slot"),
        };
        self.push(inst, Origin::Inserted, &operands)
    }

    pub fn next_block(mut self) -> Self {
        let code = &mut self.allocation.code;
        code.blocks.push(Span::new(code.blocks.last().map_or(0, |last| last.end as usize), code.insts.len()));
        self
    }

    /// Starts the block on the input's edge number `edge`.
    pub fn on_edge(mut self, edge: u32) -> Self {
        self.allocation.split_edges.push(EdgeId(edge));
        self.next_block()
    }

    /// The written document.
    pub fn write(self) -> String {
        let Self { parsed, allocation, .. } = self.next_block();
        check(&parsed.function, &allocation).unwrap_or_else(|error| panic!("{error}"));
        let mut text = String::new();
        write_function(parsed, &allocation, &mut text).unwrap();
        text
    }

    fn advance(&mut self) -> InstId {
        self.next += 1;
        InstId::new(self.next - 1)
    }

    fn placed(&self, input: InstId, places: &str) -> (Inst, Vec<Operand>) {
        let code = &self.parsed.function.code;
        let (mut operands, mut places) = (code.operands_of(&code.insts[input]).to_vec(), places.split(' '));
        for operand in &mut operands {
            if let Some(value) = operand.value() {
                operand.place = self.place(places.next().unwrap(), value);
            }
        }
        (code.insts[input], operands)
    }

    fn place(&self, name: &str, value: Value) -> Place {
        match name {
            "slot" => Place::Slot(Slot(0)),
            "source" => Place::Source(InstId(0)),
            _ => Place::Reg(self.target.reg_by_name(name).unwrap_or_else(|| panic!("no {name} for {value:?}"))),
        }
    }

    fn push(mut self, inst: Inst, origin: Origin, operands: &[Operand]) -> Self {
        let Allocation { code, origins, slots, .. } = &mut self.allocation;
        if let Some(slot) = operands.iter().find(|operand| matches!(operand.place, Place::Slot(_))) {
            let spill = self.parsed.function.machine.spill_code(slot.class.unwrap()).unwrap();
            *slots = vec![SlotShape { bytes: spill.bytes, align: spill.align }];
        }
        let first = code.operands.len();
        code.operands.extend(operands);
        code.insts.push(Inst { operands: Span::new(first, code.operands.len()), ..inst });
        origins.push(origin);
        self
    }
}
