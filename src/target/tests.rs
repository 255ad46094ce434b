//! The embedded data decodes in full, and agrees with facts known from the targets' ABIs.

use std::sync::Arc;

use super::*;

fn target(name: &str) -> &'static Target {
    Target::builtin(name).unwrap()
}

fn machine(name: &str, spec: MachineSpec) -> Arc<Machine> {
    target(name).machine(&spec).unwrap()
}

fn plain(name: &str) -> Arc<Machine> {
    machine(name, MachineSpec::default())
}

fn with_features(name: &str, features: &str) -> Arc<Machine> {
    machine(name, MachineSpec { features, ..Default::default() })
}

fn order(machine: &Machine, class: &str) -> String {
    let target = machine.target();
    let names: Vec<_> = machine.order(target.known_class(class)).iter().map(|&reg| target.reg(reg).name).collect();
    names.join(" ")
}

fn units(target: &Target, reg: &str) -> Units {
    target.units(target.known_reg(reg))
}

fn spill(machine: &Machine, class: &str, reg: &str) -> String {
    let (target, mut text) = (machine.target(), String::new());
    machine.spill_code(target.known_class(class)).unwrap().write_store(&mut text, target.known_reg(reg), 3);
    text
}

#[test]
fn every_line_of_the_data_decodes() {
    for target in Target::builtin_names().map(target) {
        for opcode in (0..target.opcode_count()).map(Opcode::new) {
            assert_eq!(target.opcode_by_name(target.opcode(opcode).name), Some(opcode));
            let encoding = target.encoding(opcode);
            assert!(encoding.narrowings.iter().all(|form| form.saves <= encoding.bytes));
            for fold in target.folds(opcode) {
                assert!(fold.layout.contains(&FoldOperand::Address), "{}", target.opcode(opcode).name);
            }
        }
        for name in target.masks.keys() {
            assert!(!target.mask_by_name(name).unwrap().overlaps(target.settings.fixed));
        }
        for &(keyword, name) in target.named.keys().filter(|key| matches!(key.0, "amend" | "quiet" | "size")) {
            assert!(target.opcode_by_name(name).is_some() || name.starts_with("COPY."), "{keyword} {name}");
        }
        for machine in machine::one_for_each_rule(target) {
            for class in target.allocatable_classes() {
                assert!(machine.order(class).iter().all(|&reg| target.class_contains(class, reg)));
                if let (Some(code), Some(&reg)) = (machine.spill_code(class), machine.order(class).first()) {
                    code.write_load(&mut String::new(), reg, 0);
                    code.write_store(&mut String::new(), reg, 0);
                    assert!(target.opcode(code.load).is(OpcodeFlags::SPILL_CODE));
                }
            }
        }
    }
}

#[test]
fn a_class_lies_in_one_bank_and_a_register_covers_its_parts() {
    for target in Target::builtin_names().map(target) {
        for class in target.allocatable_classes() {
            let all = target.units_of(target.class_members(class).iter().copied());
            let bank = target.bank_of(all.iter().next().unwrap());
            assert!(bank.is_some() && all.iter().all(|unit| target.bank_of(unit) == bank));
        }
        for reg in (0..target.reg_count()).map(Reg::new) {
            assert!(target.sub_regs(reg).iter().all(|part| target.units(reg).contains(target.units(part.1))));
        }
    }
}

#[test]
fn overlap_is_exact() {
    let (x86, arm) = (target("x86-64"), target("thumb2"));
    assert!(!units(x86, "al").overlaps(units(x86, "ah")));
    assert_eq!(units(x86, "rax"), units(x86, "al") | units(x86, "ah"));
    assert_eq!(units(x86, "sil"), units(x86, "rsi"));
    assert_eq!(units(arm, "q1"), units(arm, "s4") | units(arm, "s5") | units(arm, "d3"));
}

#[test]
fn parts_that_start_at_the_same_bit_overlap() {
    for target in Target::builtin_names().map(target) {
        for &reg in target.allocatable_classes().flat_map(|class| target.class_members(class)) {
            let lowest = target.sub_regs(reg).iter().filter(|part| target.sub_index(part.0).offset_bits == 0);
            let shared = lowest.map(|part| target.units(part.1)).filter(|units| !units.is_empty()).reduce(|a, b| a & b);
            assert_ne!(shared, Some(Units::NONE), "{}", target.reg(reg).name);
        }
    }
}

#[test]
fn orders_are_llvms() {
    assert_eq!(order(&plain("x86-64"), "gr64"), "rax rcx rdx rsi rdi r8 r9 r10 r11 rbx r14 r15 r12 r13 rbp");
    assert_eq!(order(&plain("i386"), "gr32"), "eax ecx edx esi edi ebx ebp");
    assert_eq!(order(&plain("i386"), "gr8"), "al cl dl ah ch dh bl bh");
    assert_eq!(order(&plain("thumb2"), "rgpr"), "r0 r1 r2 r3 r12 lr r4 r5 r6 r7 r8 r9 r10 r11");
    let minsize = machine("thumb2", MachineSpec { minsize: true, ..Default::default() });
    assert_eq!(order(&minsize, "rgpr"), "r0 r1 r2 r3 r4 r5 r6 r7 r12 lr r8 r9 r10 r11");
    assert_eq!(order(&plain("thumb1"), "gpr"), "r0 r1 r2 r3 r4 r5 r6 r7");
    assert!(order(&plain("aarch64"), "gpr64").starts_with("x8 x9 x10"));
    assert_eq!(order(&with_features("riscv32", "+e"), "gpr"), "x10 x11 x12 x13 x14 x15 x5 x6 x7 x8 x9 x1");
}

#[test]
fn registers_follow_the_cpu_and_features() {
    let count = |machine: &Machine, class| order(machine, class).split(' ').count();
    let cpu = |name, cpu, features| machine(name, MachineSpec { cpu, features, ..Default::default() });
    assert_eq!(count(&plain("x86-64"), "vr128x"), 16);
    assert_eq!(count(&cpu("x86-64", "skylake-avx512", ""), "vr128x"), 32);
    assert_eq!(count(&cpu("x86-64", "skylake-avx512", "-sse4.2"), "vr128x"), 16);
    assert_eq!(count(&with_features("x86-64", "+egpr"), "gr64"), 31);
    assert_eq!(count(&plain("thumb2"), "dpr"), 32);
    assert_eq!(count(&cpu("thumb2", "cortex-m4", ""), "dpr"), 16);
    assert!(!order(&with_features("thumb2", "+reserve-r9"), "gpr").contains("r9"));
    assert!(!order(&with_features("aarch64", "+reserve-x18"), "gpr64").contains("x18"));
}

#[test]
fn the_frame_reserves_its_pointers() {
    let reserves = |name, spec, reg| machine(name, spec).is_reserved(target(name).known_reg(reg));
    let aligned = MachineSpec { max_align: 32, ..Default::default() };
    let both = MachineSpec { variable_sized: true, ..aligned };
    for (name, frame, base) in [
        ("x86-64", "rbp", "rbx"),
        ("i386", "ebp", "esi"),
        ("thumb2", "r7", "r6"),
        ("riscv64", "x8", "x9"),
        ("aarch64", "fp", "x19"),
    ] {
        assert!(!reserves(name, MachineSpec::default(), frame));
        assert!(reserves(name, aligned, frame) && !reserves(name, aligned, base));
        assert!(reserves(name, both, base));
    }
}

#[test]
fn other_modes_and_byte_orders_are_refused_by_name() {
    let outcome = |triple, features| {
        let spec = MachineSpec { triple, features, ..Default::default() };
        Target::for_triple(triple).and_then(|target| target.machine(&spec)).err().map(|refusal| refusal.reason)
    };
    for (triple, name) in
        [("thumbv6m", "thumb1"), ("thumbv8m.base", "thumb1"), ("thumbv4t", "thumb1"), ("thumbv6t2", "thumb2")]
    {
        assert_eq!((Target::for_triple(triple).unwrap().name(), outcome(triple, "")), (name, None));
    }
    for triple in ["aarch64_be-linux-gnu", "thumbebv7m-none-eabi", "armv7eb-linux-gnueabi", "riscv32be-unknown-elf"] {
        assert!(outcome(triple, "").unwrap().starts_with("big-endian targets are not supported"), "{triple}");
    }
    assert_eq!(outcome("armv7-linux-gnueabihf", "").unwrap(), "ARM mode is not supported");
    assert_eq!(outcome("thumbv7-linux-gnueabihf", "-thumb-mode").unwrap(), "ARM mode is not supported");
    assert_eq!(outcome("armv7-linux-gnueabihf", "+thumb-mode"), None);
    assert_eq!(outcome("thumbv7em-none-eabi", ""), None);
    assert_eq!(outcome("mips-linux-gnu", "").unwrap(), "unsupported target mips-linux-gnu");
    assert_eq!(Target::for_triple("arm64-apple-macos").unwrap().name(), "aarch64");
}

#[test]
fn masks_can_preserve_half_a_register() {
    let survives = |name, mask, reg| !target(name).mask_by_name(mask).unwrap().overlaps(units(target(name), reg));
    for (name, mask, kept, lost) in [
        ("x86-64", "csr_64", "rbx", "eflags"),
        ("x86-64", "csr_win64", "xmm6", "ymm6"),
        ("i386", "csr_32", "esi", "ecx"),
        ("thumb2", "csr_aapcs", "q4", "d7_d8"),
        ("aarch64", "csr_aarch64_aapcs", "d8_d9", "q8"),
        ("aarch64", "csr_aarch64_aapcs", "x28_fp", "x18"),
        ("riscv64", "csr_ilp32d_lp64d", "f8_d", "f10_f"),
        ("riscv32", "csr_ilp32f_lp64f", "f8_f", "f8_d"),
        ("riscv32", "csr_ilp32_lp64", "x8_x9", "f8_f"),
    ] {
        assert!(survives(name, mask, kept) && !survives(name, mask, lost), "{mask}");
    }
}

#[test]
fn a_custom_mask_preserves_only_registers_listed_with_their_parts() {
    let x86 = target("x86-64");
    let clobbered = x86.custom_mask(&x86.reg_list(Words("r12 r13 r13d r13w r13b")));
    assert!(clobbered.overlaps(units(x86, "r12")) && !clobbered.overlaps(units(x86, "r13")));
    for target in Target::builtin_names().map(target) {
        for clobbered in target.masks.keys().map(|name| target.mask_by_name(name).unwrap()) {
            assert_eq!(target.custom_mask(&target.preserved_by(clobbered).collect::<Vec<_>>()), clobbered);
        }
    }
}

#[test]
fn operands_narrow_the_widest_class() {
    let narrowed = |name, declared, required: Option<&str>, sub| {
        let target = target(name);
        let required = required.map(|class| target.known_class(class));
        let sub = target.sub_index_by_name(sub).unwrap_or(SubIndex::WHOLE);
        target.class(plain(name).operand_class(target.known_class(declared), required, sub)).name
    };
    assert_eq!(narrowed("x86-64", "gr64_nosp", None, ""), "gr64");
    assert_eq!(narrowed("x86-64", "gr64_abcd", Some("gr64_nosp"), ""), "gr64_nosp");
    assert_eq!(narrowed("x86-64", "gr32_abcd", None, "sub_8bit_hi"), "gr32_abcd");
    assert_eq!(narrowed("x86-64", "vr128", Some("fr32"), ""), "vr128");
    assert_eq!(narrowed("i386", "gr32_abcd", Some("gr8"), "sub_8bit"), "gr32_abcd");
    assert_eq!(narrowed("thumb2", "tgpr", Some("rgpr"), ""), "rgpr");
    assert_eq!(narrowed("thumb2", "dpr_8", Some("spr"), "ssub_1"), "dpr_vfp2");
}

#[test]
fn spill_code_needs_no_more_alignment_than_the_stack_has() {
    let avx = with_features("x86-64", "+avx2");
    let expected = "VMOVUPSYmr %stack.3, 1, $noreg, 0, $noreg, $ymm2 :: (store (s256) into %stack.3, align 16)";
    assert_eq!(spill(&avx, "vr256", "ymm2"), expected);
    assert!(spill(&avx, "fr64", "xmm1").starts_with("VMOVSDmr "));
    assert!(spill(&plain("x86-64"), "rfp80", "fp1").contains("implicit-def $fpsw, implicit $fpcw"));
    assert!(spill(&plain("thumb2"), "gprpair", "r2_r3").starts_with("t2STRDi8 $r2, $r3, %stack.3, 0, 14, $noreg"));
    assert!(spill(&plain("riscv32"), "gpr", "x9").starts_with("SW $x9, %stack.3, 0"));
    let loose = machine("i386", MachineSpec { triple: "i686-unknown-elf", ..Default::default() });
    assert!(
        spill(&loose, "vr128", "xmm1").starts_with("MOVUPSmr ") && spill(&loose, "fr64", "xmm1").ends_with("align 4)")
    );
    let scalable = plain("aarch64").supports(target("aarch64").known_class("zpr"));
    assert_eq!(scalable.unwrap_err().reason, "unsupported register class zpr");
}

#[test]
fn folds_give_their_operand_layout() {
    use FoldOperand::{Address, Immediate, Kept};
    let x86 = target("x86-64");
    let fold = |name, positions| x86.fold(x86.known_opcode(name), positions);
    let summary = |name, positions| fold(name, positions).map(|fold| (x86.opcode(fold.opcode).name, &fold.layout[..]));
    assert_eq!(summary("ADD32rr", 0b100), Some(("ADD32rm", &[Kept(0), Kept(1), Address][..])));
    assert_eq!(summary("ADD32rr", 0b011), Some(("ADD32mr", &[Address, Kept(2)][..])));
    assert_eq!(summary("TEST32rr", 0b11), Some(("CMP32mi", &[Address, Immediate(0)][..])));
    assert_eq!(summary("VADDPSrr", 0b010), Some(("VADDPSrm", &[Kept(0), Kept(2), Address][..])));
    assert_eq!(fold("ADDPSrr", 0b100).unwrap().align, 16);
    assert!(fold("CVTSS2SDrr", 0b10).unwrap().only_for_size && !fold("ADDSDrr", 0b100).unwrap().only_for_size);
    assert_eq!((fold("BT32rr", 0b1), fold("TCRETURNri64", 0b1), fold("INSERTPSrri", 0b100)), (None, None, None));
}

#[test]
fn a_limit_keeps_the_first_registers_and_two_of_each_narrower_class() {
    let limited = plain("thumb2").limited(None, 4).unwrap();
    assert_eq!(order(&limited, "rgpr"), "r0 r1 r2 r3");
    assert_eq!(order(&limited, "hgpr"), "r12 r8");
    assert_eq!(order(&limited, "dpr"), order(&plain("thumb2"), "dpr"));
    assert_eq!(limited.llc_limit_flags(), None);
    assert_eq!(limited.id(), plain("thumb2").limited(Some("gpr"), 4).unwrap().id());
    assert_eq!(plain("riscv64").llc_limit_flags(), Some(Vec::new()));
    assert_eq!(
        plain("riscv64").limited(None, 26).unwrap().llc_limit_flags().unwrap(),
        ["-mattr=+reserve-x27,+reserve-x1"]
    );
    assert!(plain("x86-64").limited(Some("gpr"), 4).is_err() && plain("x86-64").limited(None, 1).is_err());
}

#[test]
fn a_partial_write_defines_only_the_elements_of_a_tuple_that_it_touches() {
    for (name, whole, sub, expected) in [
        ("aarch64", "q8_q9", "dsub1", "q9"),
        ("aarch64", "q8_q9", "dsub_dsub1", "q8_q9"),
        ("aarch64", "q8", "dsub", "q8"),
        ("aarch64", "x3", "sub_32", "x3"),
        ("riscv32", "x10_x11", "sub_gpr_odd", "x11"),
        ("thumb2", "q1", "dsub_1", "q1"),
    ] {
        let target = target(name);
        let defined = plain(name).defined_by_write(target.known_reg(whole), target.sub_index_by_name(sub).unwrap());
        assert_eq!(target.reg(defined).name, expected);
    }
}

#[test]
fn unknown_opcodes_are_interned_with_side_effects() {
    let x86 = target("x86-64");
    let opcode = x86.unknown_opcode("FROB32rr").unwrap();
    assert_eq!((x86.unknown_opcode("FROB32rr"), x86.opcode_by_name("FROB32rr")), (Some(opcode), None));
    assert!(x86.opcode(opcode).is(OpcodeFlags::SIDE_EFFECTS) && x86.folds(opcode).is_empty());
}

#[test]
fn a_fold_into_an_aligned_move_asks_for_its_alignment() {
    let target = Target::builtin("x86-64").unwrap();
    let folds = (0..target.opcode_count()).flat_map(|opcode| target.folds(Opcode::new(opcode)));
    let is_aligned =
        |fold: &&Fold| ["MOVAP", "MOVDQA"].iter().any(|word| target.opcode(fold.opcode).name.contains(word));
    let aligned: Vec<_> = folds.filter(is_aligned).collect();
    assert!(aligned.iter().any(|fold| fold.bytes == 64));
    for fold in aligned {
        assert_eq!(fold.align, fold.bytes, "{}", target.opcode(fold.opcode).name);
    }
}
