//! Reads one function: its header, its machine, its body and its edges.

use std::sync::Arc;

use smallvec::SmallVec;

use super::body::Body;
use super::context::Context;
use super::cursor::offset_in;
use super::edges;
use super::error::{Read, fail};
use super::header::Header;
use super::lex::Marks;
use super::module::Module;
use super::parsed::Parsed;
use super::platform::Platform;
use super::symbols::Definition;
use super::values::Values;
use crate::index::Span;
use crate::ir::lowering::LiveIns;
use crate::ir::{Function, Goal};
use crate::target::{FramePointer, Machine, MachineSpec};

/// Reads function number `index`, allocated or not.
pub(super) fn read(module: &Module, index: usize) -> Read<Parsed> {
    let (document, target) = (module.document(index), module.target());
    let mut values = Values::new(document);
    let header = Header::read(document, target, &mut values)?;
    let definition = module.definition(index);
    // No linker sees the code of a described machine.
    let is_exact = definition.as_ref().map_or(target.description().is_some(), |definition| definition.is_exact);
    let definition = definition.unwrap_or_default();
    // A refused mode must be named before its opcodes are found to be unknown.
    let with_calls = |has_calls| {
        let inferred = machine_for(module.platform(), &definition, &header, has_calls);
        inferred.map(|machine| module.recorded().apply(module.name(index), machine))
    };
    let mut machine = with_calls(header.frame.has_calls)?;

    let context = Context::new(document, &machine, &header, module.symbols(), definition.text);
    let mut body = Body::read(&context, values)?;
    edges::connect(&context, &mut body, module.is_open(index))?;
    let (values, names) = body.values.number(document)?;
    let stated_frequencies = body.stated_frequencies()?;
    let Body { mut builder, mut text, values: mut entries, mentions, makes_calls, .. } = body;
    if !header.frame.has_calls && makes_calls {
        machine = with_calls(true)?;
        builder.set_machine(machine.clone());
    }
    builder.renumber_values(|entry| entries.value(entry.0));
    text.values = names.iter().map(|name| span_in(document, name)).collect();
    let built = builder.finish(module.name(index).to_owned(), values);
    let has = |attribute| definition.attributes.has(attribute);
    let mut function = Function {
        stated_frequencies,
        goal: Goal::of(has("optsize"), has("minsize"), has("cold")),
        profiled: definition.text.lines().next().is_some_and(|line| line.contains(" !prof ")),
        local_bytes: header.frame.local_bytes,
        ..built.or_else(|error| text.fault(document, &mentions, *error))?
    };
    // The attribute may stand on a call alone, which cannot be matched with its instruction.
    if header.calls_returns_twice && !function.calls.iter().any(|call| call.returns_twice) {
        function.calls.iter_mut().for_each(|call| call.returns_twice = true);
    }
    if !header.tracks_liveness {
        infer_live_ins(&mut function);
    }
    if header.saved_registers.is_none() && machine.options().dynamic_list {
        let arguments = function.live_ins.first().copied().unwrap_or_default();
        function.machine = machine.with_dynamic_list(arguments | function.unrestorable());
    }
    Ok(Parsed { machine, function, module: module.clone(), index, header, text, is_exact })
}

/// Refuses a function that some allocator has already finished.
pub(super) fn expect_unallocated(parsed: Parsed) -> Read<Parsed> {
    let Parsed { function, header, text, .. } = &parsed;
    let was_assigned = || text.operands.iter().any(|operand| operand.marks.contains(Marks::RENAMABLE));
    if function.values.is_empty() && !header.lists_registers && (!header.frame.spill_slots.is_empty() || was_assigned())
    {
        return fail(0, "already allocated", "its registers are already allocated; stop llc with -stop-before=greedy");
    }
    Ok(parsed)
}

fn machine_for(platform: &Platform, definition: &Definition, header: &Header, has_calls: bool) -> Read<Arc<Machine>> {
    let (attributes, frame) = (&definition.attributes, &header.frame);
    let names = attributes.names.iter().map(|name| &**name).chain(header.frame_facts.iter().copied());
    let names: SmallVec<[&str; 32]> = names.chain(platform.facts.iter().map(String::as_str)).collect();
    let spec = MachineSpec {
        triple: &platform.triple,
        cpu: if attributes.cpu.is_empty() { &platform.cpu } else { &attributes.cpu },
        features: if attributes.features.is_empty() { &platform.features } else { &attributes.features },
        minsize: attributes.has("minsize"),
        convention: definition.convention,
        attributes: &names,
        frame_pointer: FramePointer::from_attribute(&attributes.frame_pointer),
        variable_sized: frame.has_variable_sized_object,
        max_align: frame.max_align.into(),
        stack_alignment: platform.stack_alignment,
        frame_address_taken: frame.is_address_taken,
        has_calls,
        local_bytes: frame.local_bytes.into(),
        call_frame_bytes: frame.call_frame_bytes.into(),
        saved: header.saved_registers.as_deref(),
    };
    platform.target.machine(&spec).or_else(|refusal| super::error::other_machine(&refusal.reason))
}

/// Without `tracksRegLiveness`, a block need not declare the fixed registers that reach it.
fn infer_live_ins(function: &mut Function) {
    let found = LiveIns::of(function, &function.cfg, &function.code);
    for block in function.cfg.blocks() {
        function.live_ins[block.index()] |= found.units(block);
    }
}

fn span_in(document: &str, part: &str) -> Span {
    let start = offset_in(document, part);
    Span::new(start, start + part.len())
}
