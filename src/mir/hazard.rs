//! Signs that llc would miscompile or reject a function when restarted from MIR, whoever allocated it.

use std::fmt;

use fixedbitset::FixedBitSet;

use super::frame_base;
use super::parsed::Parsed;
use crate::ir::EdgeKind;

const COMPILE_INSTEAD: &str = "use `overspill cc` or `overspill compile`, which allocate inside the compiler";

/// Why a function must not be handed back to llc. It can still be allocated and scored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hazard {
    /// A few words for a table.
    pub name: &'static str,
    /// What would go wrong.
    pub cause: &'static str,
    /// How to avoid it.
    pub cure: &'static str,
}

impl fmt::Display for Hazard {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}: {}; {}", self.name, self.cause, self.cure)
    }
}

/// Whether a function shows a hazard.
/// It is given the names of the function's opcodes, each once.
type Sign = fn(&Parsed, &[&str]) -> bool;

const HAZARDS: [(Sign, Hazard); 13] = [
    (
        |parsed, opcodes| {
            parsed.text.blocks.iter().any(|block| block.is_landing_pad) || has_opcode(opcodes, &["EH_LABEL"])
        },
        Hazard {
            name: "landing pad",
            cause: "MIR does not keep exception labels",
            cure: "compile with -fno-exceptions, or use `overspill c++` or `overspill compile`, which allocate inside the compiler",
        },
    ),
    (
        |parsed, opcodes| {
            parsed.function.cfg.edges().iter().any(|edge| edge.kind == EdgeKind::Early)
                || has_opcode(opcodes, &["INLINEASM_BR"])
        },
        Hazard { name: "asm goto", cause: "llc emits a bad label for it after a restart", cure: COMPILE_INSTEAD },
    ),
    (
        |parsed, opcodes| has_opcode(opcodes, parsed.module.target().dialect().pushes),
        Hazard {
            name: "pushed arguments",
            cause: "after a restart llc lays out the frame as if nothing were pushed",
            cure: "make the MIR with `overspill import --for-alloc`, or pass -no-x86-call-frame-opt to llc",
        },
    ),
    (
        |parsed, _| parsed.module.target().dialect().omits_save_area && parsed.header.frame.reaches_below_entry,
        Hazard {
            name: "argument save area",
            cause: "MIR omits the room that a variadic function or a by-value argument needs for its registers",
            cure: COMPILE_INSTEAD,
        },
    ),
    (
        |parsed, _| parsed.header.has_opaque_constant,
        Hazard {
            name: "target-specific constant pool entry",
            cause: "llc cannot parse the entries that thread-local and some position-independent code need",
            cure: COMPILE_INSTEAD,
        },
    ),
    (
        |parsed, _| frame_base::reaches_other_object(parsed),
        Hazard {
            name: "local stack block",
            cause: "several locals are addressed from one base register, and a restart lays them out differently",
            cure: "make the MIR with `overspill import --for-alloc`, or skip the pass: stop llc with \
                   -stop-before=localstackalloc and go on with -start-after=localstackalloc",
        },
    ),
    (
        |parsed, _| {
            parsed.module.definition(parsed.index).is_some_and(|function| function.convention.ends_with("tailcc"))
        },
        Hazard {
            name: "guaranteed tail calls",
            cause: "MIR omits how much of the stack a tailcc function takes back",
            cure: COMPILE_INSTEAD,
        },
    ),
    (
        has_frame_note,
        Hazard {
            name: "special frame",
            cause: "MIR omits that the frame needs special care, as when the flags are read, the base pointer is \
                    clobbered, or scalable vectors are passed",
            cure: COMPILE_INSTEAD,
        },
    ),
    (
        |parsed, _| has_probed_allocation(parsed),
        Hazard {
            name: "stack probes",
            cause: "MIR omits that a variable-sized object is probed, so llc would not probe the rest of the frame",
            cure: COMPILE_INSTEAD,
        },
    ),
    (
        |parsed, _| has_protected_buffer(parsed),
        Hazard {
            name: "stack protector",
            cause: "MIR omits which objects must lie next to the guard, so an overrun could miss it",
            cure: COMPILE_INSTEAD,
        },
    ),
    (
        |parsed, opcodes| {
            parsed.module.target().dialect().omits_table_entry_size
                && !parsed.header.jump_tables.is_empty()
                && has_opcode(opcodes, &["INLINEASM"])
        },
        Hazard {
            name: "jump table beside assembly",
            cause: "MIR omits the size of a table's entries, and llc works it out again only without assembly",
            cure: COMPILE_INSTEAD,
        },
    ),
    (
        |parsed, _| has_early_class(parsed),
        Hazard {
            name: "vector or tile registers",
            cause: "LLVM allocates them in an earlier run, whose passes a restart would skip",
            cure: "make the MIR with `overspill import --for-alloc`, or pass -stop-before=greedy,1 to llc",
        },
    ),
    (
        |parsed, _| memchr::memmem::find(parsed.slice(parsed.header.body).as_bytes(), b"<mcsymbol >").is_some(),
        Hazard { name: "nameless label", cause: "MIR does not keep temporary symbols", cure: COMPILE_INSTEAD },
    ),
];

impl Parsed {
    /// Why llc cannot safely finish this function from MIR, if that shows in the MIR.
    pub fn resume_hazard(&self) -> Option<Hazard> {
        let (target, insts) = (self.module.target(), &self.function.code.insts);
        let mut seen = FixedBitSet::with_capacity(usize::from(u16::MAX) + 1);
        let firsts = insts.iter().filter(|inst| !seen.put(inst.opcode.index()));
        let opcodes: Vec<&str> = firsts.map(|inst| target.opcode(inst.opcode).name).collect();
        HAZARDS.iter().find(|(shows, _)| shows(self, &opcodes)).map(|&(_, hazard)| hazard)
    }
}

fn has_opcode(opcodes: &[&str], prefixes: &[&str]) -> bool {
    let starts = |name: &str, prefix: &str| name.bytes().next() == prefix.bytes().next() && name.starts_with(prefix);
    prefixes.iter().any(|prefix| opcodes.iter().any(|name| starts(name, prefix)))
}

fn has_frame_note(parsed: &Parsed, opcodes: &[&str]) -> bool {
    let (target, machine) = (parsed.module.target(), &parsed.function.machine);
    let dialect = target.dialect();
    let pointers = target.units_of(machine.standard_saved().iter().copied()) & machine.reserved();
    let is_noted = |name: &str| dialect.noted_attributes.iter().any(|prefix| name.starts_with(prefix));
    let definition = parsed.module.definition(parsed.index);
    has_opcode(opcodes, dialect.noted_opcodes)
        || definition.is_some_and(|function| function.attributes.names.iter().any(|name| is_noted(name)))
        || dialect.notes_clobbered_pointers && parsed.function.calls.iter().any(|call| call.clobbers.overlaps(pointers))
}

fn has_probed_allocation(parsed: &Parsed) -> bool {
    let is_probed = || parsed.module.definition(parsed.index).is_some_and(|it| it.attributes.has("probe-stack"));
    parsed.module.target().dialect().omits_dynamic_probes
        && parsed.header.frame.has_variable_sized_object
        && is_probed()
}

/// Whether a function with a guard has a local that is not plainly a single number or pointer.
fn has_protected_buffer(parsed: &Parsed) -> bool {
    let is_scalar = |local: &str| local.starts_with(['i', 'p', 'f', 'd', 'h']) && !local.contains(", i");
    let has_buffer = |text: &str| {
        let body = text.lines().take_while(|line| line.trim_start() != "}");
        !body.filter_map(|line| line.split_once(" = alloca ")).all(|(_, local)| is_scalar(local))
    };
    parsed.header.frame.has_protector && parsed.module.definition(parsed.index).is_none_or(|it| has_buffer(it.text))
}

fn has_early_class(parsed: &Parsed) -> bool {
    let target = parsed.module.target();
    let has =
        |prefix: &&str| parsed.function.values.iter().any(|value| target.class(value.class).name.starts_with(prefix));
    target.dialect().early_classes.iter().any(has)
}
