//! Overlapping classes on the Blackfin-like machine.

use overspill::check::{Fault, check};
use overspill::ir::Origin;

use super::{Done, allocate, module, params};

const JOIN: &str = "coalescing.coalescer = 'aggressive'";

fn on_blackfin(body: &str, settings: &str) -> Done {
    allocate(&module("blackfin", body), 0, &params(settings))
}

/// `i1_s = i1_l & 1`, from the LLVMdev thread "Overlapping register classes".
const I1_LS: &str = "%0:d = LOADaddr &i1_l
    %1:p = COPY %0
    %2:d = LOADaddr &i1_s
    %3:d = LOAD8 %1, 0 :: (load (s8))
    %4:d = LOADimm 1
    %5:p = COPY %2
    %6:d = AND %3, %4
    STORE8 %6, %5, 0 :: (store (s8))
    RTS";

#[test]
fn propagation_removes_the_moves_from_d_to_p() {
    let before = on_blackfin(I1_LS, JOIN);
    assert_eq!(before.cost.copies, 2);
    assert!(before.text.contains("$p0 = COPY killed renamable $r0"), "{}", before.text);
    for coalescer in ["", JOIN] {
        let after = on_blackfin(I1_LS, &format!("classes.propagate = true; {coalescer}"));
        assert_eq!(after.cost.copies, 0, "{}", after.text);
        assert!(after.text.contains("$p0 = LOADaddr &i1_l"), "{}", after.text);
    }
}

#[test]
fn each_rule_joins_more_than_the_one_before() {
    let body = "liveins: $p0
        %0:d = LOAD8 $p0, 0 :: (load (s8))
        %1:d = COPY %0
        %2:dp = COPY %1
        STORE32 %2, $p0, 0 :: (store (s32))
        %3:dp = LOAD32 $p0, 4 :: (load (s32))
        %4:p = COPY %3
        STORE8 %1, %4, 0 :: (store (s8))
        %5:all = IMPLICIT_DEF
        %6:m = COPY %5
        %7:p = COPY %0
        STORE8 %1, %7, 0 :: (store (s8))
        RTS";
    for (rule, joins) in [("always-copy", 1), ("subclass", 2), ("narrow", 3), ("copy-disjoint", 4)] {
        let done = on_blackfin(body, &format!("{JOIN}; classes.smallest = 5; classes.rule = '{rule}'"));
        assert_eq!(done.outcome.stats.joins, joins, "{rule}");
    }
}

#[test]
fn a_value_used_in_a_disjoint_class_is_copied_there() {
    let body = "liveins: $r0, $r1
        %0:d = SUB $r0, $r1
        $r0 = LOAD8 %0, 0 :: (load (s8))
        RTS implicit $r0";
    for settings in ["", JOIN] {
        let done = on_blackfin(body, settings);
        assert_eq!((done.cost.copies, done.cost.spills), (1, 0), "{}", done.text);
        assert!(done.text.contains("LOAD8 killed renamable $p0"), "{}", done.text);
    }
}

const POINTER_SUM: &str = "liveins: $p0, $p1
    %0:p = COPY $p0
    %1:p = COPY $p1
    %2:d = COPY %0
    %3:d = COPY %1
    %4:d = ADD %2, %3
    %5:p = COPY %4
    $r0 = LOAD8 %5, 0 :: (load (s8))
    RTS implicit $r0";

#[test]
fn pointers_are_added_in_p_registers() {
    assert_eq!(on_blackfin(POINTER_SUM, JOIN).cost.copies, 3);
    let done = on_blackfin(POINTER_SUM, &format!("{JOIN}; classes.alternatives = true"));
    assert_eq!(done.cost.copies, 0);
    assert!(done.text.contains("renamable $p0 = ADDpp killed renamable $p0, killed renamable $p1"), "{}", done.text);
}

#[test]
fn a_form_that_would_add_copies_is_not_chosen() {
    let done = on_blackfin(
        &POINTER_SUM.replace("$p", "$r").replace(":p = COPY $", ":d = COPY $"),
        &format!("{JOIN}; classes.alternatives = true"),
    );
    assert!(done.cost.copies == 1 && !done.text.contains("ADDpp"), "{}", done.text);
}

#[test]
fn accesses_use_i_and_m_registers_when_p_registers_run_out() {
    let mut body = String::new();
    let streams = [(0, 1), (2, 3), (4, 5)];
    for (base, step) in streams {
        body += &format!("%{base}:p = LOADaddr &table\n%{step}:p = LOADimm 4\n");
    }
    for (base, step) in streams.repeat(2) {
        body += &format!("%{base} = STOREpost $r0, %{base}, %{step} :: (store (s32))\n");
    }
    let body = format!("liveins: $r0\n{body}RTS");
    let limit = "registers.class = 'p'; registers.limit = 3";
    assert!(on_blackfin(&body, limit).cost.total > 0.0);
    let done = on_blackfin(&body, &format!("{limit}; classes.alternatives = true"));
    assert!(done.cost.total == 0.0 && done.text.contains("STOREpostim"), "{}", done.text);
}

#[test]
fn the_checker_holds_an_alternative_to_its_list_and_its_classes() {
    let module = module("blackfin", POINTER_SUM);
    let function = module.function(0).unwrap().function;
    let good = allocate(&module, 0, &params(&format!("{JOIN}; classes.alternatives = true"))).outcome.allocation;
    let at = good.origins.iter().position(|origin| matches!(origin, Origin::Alternative(_))).unwrap();
    let target = function.machine.target();

    let mut unlisted = good.clone();
    unlisted.code.insts[at].opcode = target.opcode_by_name("SUB").unwrap();
    assert_eq!(check(&function, &unlisted).unwrap_err().fault, Fault::Altered);

    let mut mixed = good.clone();
    let result = good.code.insts[at].operands.start as usize;
    mixed.code.operands[result].place = overspill::ir::Place::Reg(target.reg_by_name("r2").unwrap());
    assert_eq!(check(&function, &mixed).unwrap_err().fault, Fault::Class);
}
