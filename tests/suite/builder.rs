//! The builder refuses what would break an invariant of `Function`, and derives what a front end need not say.

use overspill::ir::{
    Block, BuildErrorKind, Culprit, EdgeKind, Function, FunctionBuilder, InstFlags, InstSpec, OperandFlags,
    OperandSpec, Place, Slot, Value, ValueInfo,
};
use overspill::target::{MachineSpec, RegisterFacts, Target};

type Refused = (BuildErrorKind, Culprit);

fn x86() -> &'static Target {
    Target::builtin("x86-64").unwrap()
}

fn one_block() -> FunctionBuilder {
    let mut builder = FunctionBuilder::new(x86().machine(&MachineSpec::default()).unwrap());
    builder.block(false);
    builder
}

/// The first place is the result.
fn add(builder: &mut FunctionBuilder, opcode: &str, places: &[Place]) -> Result<(), Refused> {
    for (position, &place) in places.iter().enumerate() {
        let flags = if position == 0 { OperandFlags::DEF } else { OperandFlags::empty() };
        builder.operand(OperandSpec::new(position, place, flags));
    }
    let added = builder.instruction(InstSpec::new(x86().opcode_by_name(opcode).unwrap()));
    added.map(drop).map_err(|error| (error.kind, error.culprit))
}

/// The function has one value.
fn finish(builder: FunctionBuilder) -> Result<Function, Refused> {
    let values = vec![ValueInfo { class: x86().class_by_name("gr32").unwrap() }];
    builder.finish("f".into(), values).map_err(|error| (error.kind, error.culprit))
}

const FIRST: Place = Place::Value(Value(0));
const SECOND: Place = Place::Value(Value(1));

#[test]
fn ties_purity_and_edges_are_derived() {
    let mut builder = one_block();
    add(&mut builder, "MOV32ri", &[FIRST]).unwrap();
    add(&mut builder, "NOT32r", &[FIRST, FIRST]).unwrap();
    let next = builder.block(false);
    builder.edge(Block::ENTRY, next, 2);
    builder.edge(Block::ENTRY, next, 3);
    let Function { code, cfg, .. } = finish(builder).unwrap();
    assert!(code.insts[0].is(InstFlags::REMAT) && !code.insts[1].is(InstFlags::PURE));
    assert!(code.operands[1..].iter().all(|operand| operand.flags.contains(OperandFlags::TIED)));
    assert_eq!((cfg.edges().len(), cfg.edges()[0].weight, cfg.edges()[0].kind), (1, 5, EdgeKind::Splittable));
}

#[test]
fn broken_invariants_are_refused() {
    let untied = add(&mut one_block(), "NOT32r", &[FIRST, SECOND]);
    assert_eq!(untied, Err((BuildErrorKind::UntiedOperands, Culprit::Operand(1))));
    let slot = add(&mut one_block(), "COPY", &[FIRST, Place::Slot(Slot(0))]);
    assert_eq!(slot, Err((BuildErrorKind::Malformed, Culprit::Operand(1))));

    let mut undeclared = one_block();
    add(&mut undeclared, "MOV32ri", &[SECOND]).unwrap();
    assert_eq!(finish(undeclared).err(), Some((BuildErrorKind::Malformed, Culprit::Operand(0))));

    let mut dangling = one_block();
    dangling.edge(Block::ENTRY, Block(1), 1);
    assert_eq!(finish(dangling).err(), Some((BuildErrorKind::Malformed, Culprit::Function)));
}

#[test]
fn a_machine_takes_a_compilers_facts() {
    let regs = |names: &str| names.split(' ').map(|name| x86().reg_by_name(name).unwrap()).collect::<Vec<_>>();
    let [wide, narrow] = ["gr64_abcd", "gr32_abcd"].map(|name| x86().class_by_name(name).unwrap());
    let machine = x86().machine(&MachineSpec::default()).unwrap().with_facts(RegisterFacts {
        reserved: regs("rcx ecx cx cl ch"),
        saved: regs("rax"),
        orders: vec![(narrow, regs("edx eax"))],
        tracks_lanes: false,
    });
    assert!(machine.is_reserved(regs("ecx")[0]));
    assert_eq!(machine.order(wide), regs("rdx rbx rax"));
    assert_eq!(machine.order(narrow), regs("edx eax"));
}
