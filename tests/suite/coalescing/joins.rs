//! Small functions whose joins are known.

use super::{Done, allocate, module, params};

const AGGRESSIVE: &str = "coalescing.coalescer = 'aggressive'";

fn on_x86(body: &str, settings: &str) -> Done {
    allocate(&module("x86-64", &format!("liveins: $rdi, $rsi\n{body}")), 0, &params(settings))
}

#[test]
fn overlapping_copies_of_one_value_share_a_register() {
    let body = "%0:gr64 = MOV64rm $rdi, 1, $noreg, 0, $noreg :: (load (s64))
        %1:gr64 = COPY %0
        %2:gr64 = COPY %0
        MOV64mr %1, 1, $noreg, 0, $noreg, %2 :: (store (s64))
        MOV64mr %0, 1, $noreg, 8, $noreg, %2 :: (store (s64))
        RET 0";
    assert_eq!(on_x86(body, "").cost.copies, 2);
    for coalescer in ["aggressive", "briggs", "george", "conservative", "optimistic"] {
        let done = on_x86(body, &format!("coalescing.coalescer = '{coalescer}'"));
        assert_eq!((done.cost.copies, done.outcome.stats.joins), (0, 2), "{coalescer}");
    }
}

#[test]
fn a_copy_that_saves_a_value_from_being_overwritten_stays() {
    let body = "%0:gr64 = MOV64rm $rdi, 1, $noreg, 0, $noreg :: (load (s64))
        %1:gr64 = COPY %0
        %1 = ADD64ri32 %1, 1, implicit-def dead $eflags
        MOV64mr %0, 1, $noreg, 0, $noreg, %1 :: (store (s64))
        RET 0";
    let done = on_x86(body, AGGRESSIVE);
    assert_eq!((done.cost.copies, done.outcome.stats.joins), (1, 0));
}

#[test]
fn a_value_is_joined_with_the_low_part_of_a_wider_one() {
    let body = "%0:gr32 = MOV32rm $rdi, 1, $noreg, 0, $noreg :: (load (s32))
        %1:gr64 = SUBREG_TO_REG 0, %0, %subreg.sub_32bit
        %2:gr8 = COPY %0.sub_8bit
        MOV8mr %1, 1, $noreg, 0, $noreg, %2 :: (store (s8))
        MOV32mr %1, 1, $noreg, 4, $noreg, %0 :: (store (s32))
        RET 0";
    assert_eq!(on_x86(body, &format!("{AGGRESSIVE}; coalescing.parts = false")).outcome.stats.joins, 0);
    let done = on_x86(body, AGGRESSIVE);
    assert_eq!((done.cost.copies, done.outcome.stats.joins), (0, 2));
    assert!(done.text.contains("MOV8mr renamable $rax, 1, $noreg, 0, $noreg, renamable $al"), "{}", done.text);
}

#[test]
fn a_high_byte_is_not_joined() {
    let body = "%0:gr32_abcd = MOV32rm $rdi, 1, $noreg, 0, $noreg :: (load (s32))
        %1:gr8_norex = COPY %0.sub_8bit_hi
        $eax = MOVZX32rr8_NOREX %1
        RET 0, $eax";
    assert_eq!(on_x86(body, AGGRESSIVE).outcome.stats.joins, 0);
}

const CALL: &str = "CALL64pcrel32 &g, csr_64, implicit $rsp, implicit $ssp";

#[test]
fn a_copied_constant_is_rebuilt_and_needs_no_saved_register() {
    let body = format!("%0:gr32 = MOV32ri 7\n{CALL}\n$eax = COPY %0\nRET 0, $eax");
    assert_eq!(on_x86(&body, &format!("{AGGRESSIVE}; coalescing.rebuild = false")).cost.callee_saved, 1);
    assert_eq!(on_x86(&body, AGGRESSIVE).cost.total, 0.0);
}

#[test]
fn a_constant_that_clobbers_live_flags_is_not_rebuilt() {
    let body = "%0:gr32 = MOV32r0 implicit-def dead $eflags
        CMP64rr $rdi, $rsi, implicit-def $eflags
        $edx = COPY %0
        $al = SETCCr 4, implicit $eflags
        RET 0, $al, $edx";
    let text = on_x86(body, AGGRESSIVE).text;
    assert!(text.find("MOV32r0").unwrap() < text.find("CMP64rr").unwrap(), "{text}");
}

#[test]
fn a_value_that_setjmp_revives_is_not_joined() {
    let body = "%0:gr64 = MOV64rm $rdi, 1, $noreg, 0, $noreg :: (load (s64))
        CALL64pcrel32 &g, csr_64, implicit $rsp, implicit $ssp
        %1:gr64 = COPY %0
        %1 = ADD64ri32 %1, 1, implicit-def dead $eflags
        $rax = COPY %1
        RET 0, $rax";
    let mut function = module("x86-64", body).function(0).unwrap().function;
    for (returns_twice, joins) in [(false, 1), (true, 0)] {
        function.calls[0].returns_twice = returns_twice;
        let params = params(AGGRESSIVE);
        let analyses = overspill::analysis::Analyses::new(&function, params.frequency.source);
        let outcome = overspill::allocator::Allocator::default().allocate(&function, &analyses, &params).unwrap();
        assert_eq!(outcome.stats.joins, joins);
    }
}

#[test]
fn a_pairing_that_cannot_work_names_the_cure() {
    for coalescer in ["briggs", "george", "conservative"] {
        let settings = format!("coalescing.coalescer = '{coalescer}'");
        assert_eq!(params(&settings).validate(), Ok(()));
        let error = params(&format!("{settings}; coalescing.interference = 'intervals'")).validate().unwrap_err();
        assert!(error.contains(coalescer) && error.contains("coalescing.interference"), "{error}");
    }
    let error = params("coalescing.coalescer = 'optimistic'; coalescing.retries = 0").validate().unwrap_err();
    assert!(error.contains("coalescing.retries"), "{error}");
}
