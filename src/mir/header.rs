//! The keys of a function's document that precede its body: registers, frame and tables.

use rustc_hash::FxHashMap;

use super::cursor::{Cursor, offset_in};
use super::error::{Read, fail, malformed, still_ssa};
use super::values::Values;
use super::yaml::{self, Section, bare, records};
use crate::index::Span;
use crate::target::{Reg, Target};

/// What the header states. Spans are relative to the document.
#[derive(Debug, Default)]
pub(super) struct Header {
    /// Every top-level key with its value, the body included.
    pub sections: Vec<Span>,
    pub body: Span,
    /// Blocks list their live-in registers.
    pub tracks_liveness: bool,
    pub calls_returns_twice: bool,
    pub lists_registers: bool,
    /// An LLVM older than the target's data printed it, so it may have opcodes that the data lacks.
    pub is_from_older_llvm: bool,
    /// The keys that are true and may bear on the reserved registers.
    pub frame_facts: Vec<&'static str>,
    pub saved_registers: Option<Vec<Reg>>,
    pub frame: Frame,
    /// Each table's block numbers.
    pub jump_tables: FxHashMap<u32, Vec<u32>>,
    /// The constant pool has an entry that only its target can read.
    pub has_opaque_constant: bool,
}

/// The stack frame before allocation.
#[derive(Debug, Default)]
pub(super) struct Frame {
    pub is_address_taken: bool,
    pub has_calls: bool,
    pub has_tail_call: bool,
    pub call_frame_bytes: u32,
    pub has_variable_sized_object: bool,
    pub max_align: u32,
    pub local_bytes: u32,
    /// The size of each object that LLVM has already placed in one block.
    pub placed_objects: FxHashMap<u32, u32>,
    /// The alignment of the first of them.
    pub first_placed_align: u32,
    pub has_protector: bool,
    /// An incoming object lies below the incoming stack pointer.
    pub reaches_below_entry: bool,
    /// The incoming objects that never change, sorted.
    pub immutable_objects: Vec<u32>,
    pub spill_slots: Vec<SpillSlot>,
    /// The least stack object number above all those in use.
    pub free_object: u32,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct SpillSlot {
    pub id: u32,
    pub bytes: u32,
    pub align: u32,
}

impl Header {
    /// Reads the header, and declares the registers that it lists in `values`.
    pub fn read<'a>(document: &'a str, target: &Target, values: &mut Values<'a>) -> Read<Self> {
        let mut header = Self::default();
        let (mut body, mut claims_ssa, mut may_have_phis) = (None, None, false);
        for section in yaml::sections(document) {
            let Section { key, span, mut value } = section?;
            header.sections.push(span);
            match key {
                "body" => {
                    value.next_line();
                    body = Some(Span::new(value.at, span.end as usize));
                }
                "registers" => header.lists_registers = declare_registers(value, target, values)?,
                "tracksRegLiveness" => header.tracks_liveness = is_true(value),
                "exposesReturnsTwice" => header.calls_returns_twice = is_true(value),
                "isSSA" => claims_ssa = is_true(value).then_some(value.at),
                "noPhis" => may_have_phis = !is_true(value),
                "calleeSavedRegisters" => {
                    header.saved_registers = Some(registers_in(document, &document[span.range()], target)?)
                }
                "frameInfo" => header.frame.read_info(value, &mut header.frame_facts),
                "stack" => header.frame.read_objects(value)?,
                "fixedStack" => header.frame.read_fixed_objects(value)?,
                "constants" => {
                    header.has_opaque_constant = records(value, ["isTargetSpecific"]).any(|[is]| is == "true")
                }
                "jumpTable" => header.read_jump_tables(value)?,
                "hasEHCatchret" => header.is_from_older_llvm = true,
                "callsEHReturn" | "callsUnwindInit" | "hasEHFunclets" if is_true(value) => {
                    note_fact(key, &mut header.frame_facts);
                }
                _ => {}
            }
        }
        if let Some(at) = claims_ssa.filter(|_| may_have_phis) {
            return still_ssa(at, "its header says so");
        }
        let Some(body) = body else { return malformed(0, "the function has no `body:`") };
        Ok(Self { body, ..header })
    }

    fn read_jump_tables(&mut self, value: Cursor) -> Read<()> {
        for [id, blocks] in records(value, ["id", "blocks"]) {
            let numbers = yaml::names_after(blocks, "%bb.").filter_map(|number| number.parse().ok());
            self.jump_tables.insert(identifier(value, id)?, numbers.collect());
        }
        Ok(())
    }
}

impl Frame {
    fn read_info(&mut self, mut value: Cursor, facts: &mut Vec<&'static str>) {
        while !value.is_done() {
            value.skip_while(|byte| !byte.is_ascii_alphabetic() && byte != b'#');
            let key = value.name();
            if !value.eat(b':') {
                value.skip_to_line_end();
                continue;
            }
            let scalar = yaml::scalar(&mut value);
            match key {
                "isFrameAddressTaken" => self.is_address_taken = scalar == "true",
                "hasCalls" => self.has_calls = scalar == "true",
                "stackProtector" => self.has_protector = !bare(scalar).is_empty(),
                "hasTailCall" => self.has_tail_call = scalar == "true",
                "maxCallFrameSize" if amount(scalar) != u32::MAX => self.call_frame_bytes = amount(scalar),
                "maxAlignment" => self.max_align = self.max_align.max(amount(scalar)),
                _ if scalar == "true" => note_fact(key, facts),
                _ => {}
            }
        }
    }

    fn read_objects(&mut self, value: Cursor) -> Read<()> {
        for [id, kind, size, align, placed] in records(value, ["id", "type", "size", "alignment", "local-offset"]) {
            let (id, bytes, align) = (identifier(value, id)?, amount(size), amount(align).max(1));
            self.free_object = self.free_object.max(id + 1);
            self.max_align = self.max_align.max(align);
            if !placed.is_empty() {
                self.first_placed_align = if self.placed_objects.is_empty() { align } else { self.first_placed_align };
                self.placed_objects.insert(id, bytes);
            }
            self.has_variable_sized_object |= kind == "variable-sized";
            if kind == "spill-slot" {
                self.spill_slots.push(SpillSlot { id, bytes, align });
            } else {
                let end = self.local_bytes.saturating_add(bytes);
                self.local_bytes = end.checked_next_multiple_of(align).unwrap_or(u32::MAX);
            }
        }
        Ok(())
    }

    fn read_fixed_objects(&mut self, value: Cursor) -> Read<()> {
        for [id, offset, is_immutable] in records(value, ["id", "offset", "isImmutable"]) {
            self.reaches_below_entry |= offset.starts_with('-');
            if is_immutable == "true" {
                self.immutable_objects.push(identifier(value, id)?);
            }
        }
        self.immutable_objects.sort_unstable();
        Ok(())
    }
}

fn note_fact(key: &str, facts: &mut Vec<&'static str>) {
    const FACTS: [&str; 7] = [
        "callsEHReturn",
        "callsUnwindInit",
        "hasEHFunclets",
        "hasOpaqueSPAdjustment",
        "hasPatchPoint",
        "hasStackMap",
        "isReturnAddressTaken",
    ];
    facts.extend(FACTS.iter().find(|&&fact| fact == key));
}

fn is_true(mut value: Cursor) -> bool {
    yaml::scalar(&mut value) == "true"
}

/// A size or an alignment: zero if absent, and saturated if huge.
fn amount(scalar: &str) -> u32 {
    bare(scalar).parse::<u64>().map_or(0, |amount| amount.try_into().unwrap_or(u32::MAX))
}

fn identifier(section: Cursor, id: &str) -> Read<u32> {
    match bare(id).parse::<u32>() {
        Ok(id) if id <= i32::MAX as u32 => Ok(id),
        _ if id.is_empty() => malformed(section.at, "an entry of this list has no `id`"),
        _ => malformed(offset_in(section.text, id), format_args!("`{id}` is not a valid id")),
    }
}

/// Tells whether there are any.
fn declare_registers<'a>(mut value: Cursor<'a>, target: &Target, values: &mut Values<'a>) -> Read<bool> {
    let mut any = false;
    while let Some((id, class)) = printed_register(&mut value) {
        any = true;
        let entry = values.entry(id);
        values.declare(entry, class, target, offset_in(value.text, class))?;
    }
    for [id, class] in records(value, ["id", "class"]) {
        any = true;
        identifier(value, id)?;
        let entry = values.entry(bare(id));
        if !class.is_empty() {
            values.declare(entry, bare(class), target, offset_in(value.text, class))?;
        }
    }
    Ok(any)
}

/// Steps over the next entry if it is a line as llc prints it. They are too many for the general reader.
#[inline]
fn printed_register<'a>(cursor: &mut Cursor<'a>) -> Option<(&'a str, &'a str)> {
    let mut line = *cursor;
    let start = line.eat_str("\n  - { id: ").then_some(line.at)?;
    line.number().filter(|&number| number <= i32::MAX as u32)?;
    let id = line.since(start);
    let class = line.eat_str(", class: ").then(|| line.name()).filter(|class| !class.is_empty())?;
    line.eat_str(", preferred-register: '', flags: [  ] }").then(|| *cursor = line)?;
    Some((id, class))
}

/// The physical register called `name`, a slice of `document`.
#[inline]
pub(super) fn register(document: &str, name: &str, target: &Target) -> Read<Reg> {
    match target.reg_by_name(name) {
        Some(reg) => Ok(reg),
        None => fail(
            offset_in(document, name),
            "unknown register",
            format_args!("{} has no register ${name}", target.name()),
        ),
    }
}

/// Every physical register in `list`, a slice of `document`.
pub(super) fn registers_in(document: &str, list: &str, target: &Target) -> Read<Vec<Reg>> {
    yaml::names_after(list, "$").map(|name| register(document, name, target)).collect()
}
