//! The written-out target rules agree with LLVM: on which registers are reserved, and on spill code.

use std::collections::BTreeSet;
use std::fmt::Write;

use overspill::mir::{self, Module};
use overspill::target::{MachineSpec, Target};

use crate::sandbox::{SOFT_FLOAT_ARM, Sandbox};

/// Triples, each with a module flag if it needs one.
const PLATFORMS: [(&str, &str); 13] = [
    ("x86_64-linux-gnu", ""),
    ("x86_64-linux-gnu", r#"!"override-stack-alignment", i32 8"#),
    ("x86_64-linux-gnu", r#"!"override-stack-alignment", i32 64"#),
    ("i386-unknown-linux-gnu", ""),
    ("i686-unknown-elf", ""),
    ("thumbv7a-linux-gnueabihf", ""),
    ("thumbv7-apple-ios", ""),
    ("thumbv6m-none-eabi", ""),
    ("riscv32-linux-gnu", ""),
    ("riscv32-unknown-elf", r#"!"target-abi", !"ilp32e""#),
    ("riscv64-linux-gnu", ""),
    ("aarch64-linux-gnu", ""),
    ("arm64-apple-macos", ""),
];

const CALL: &str = "call void @use(ptr null)";
const VARIABLE: &str = "%v = alloca i8, i32 %n\ncall void @use(ptr %v)";
const ALIGNED: &str = "%a = alloca i8, align 64\ncall void @use(ptr %a)";
const LARGE: &str = "%l = alloca [400 x i8]\ncall void @use(ptr %l)";

/// Attributes and bodies of functions with every kind of frame.
fn frames() -> Vec<(&'static str, String)> {
    vec![
        ("", String::new()),
        ("", CALL.into()),
        (r#""frame-pointer"="all""#, String::new()),
        (r#""frame-pointer"="non-leaf""#, CALL.into()),
        (r#""frame-pointer"="non-leaf-no-reserve""#, String::new()),
        (r#""frame-pointer"="non-leaf-no-reserve""#, CALL.into()),
        (r#""stackrealign""#, CALL.into()),
        ("", VARIABLE.into()),
        ("", ALIGNED.into()),
        ("", LARGE.into()),
        ("", ALIGNED.replace("64", "8")),
        ("", ALIGNED.replace("64", "16")),
        ("", "call void @use(ptr byval([600 x i8]) @data)".into()),
        ("", format!("{ALIGNED}\n{VARIABLE}")),
        ("", format!("{LARGE}\n{VARIABLE}")),
        ("", "%f = call ptr @llvm.frameaddress(i32 0)\ncall void @use(ptr %f)".into()),
        ("", "call void @use(ptr byval([3000 x i8]) @data)".into()),
        ("", format!("{ALIGNED}\ncall void @use(ptr byval([3000 x i8]) @data)")),
    ]
}

/// The verifier objects to `renamable` on exactly the reserved registers.
fn reserved_by_llvm(sandbox: &Sandbox, mir: &str, regs: &[&str], llc_flags: &str) -> BTreeSet<String> {
    let probes: String = regs.iter().map(|reg| format!("    dead renamable ${reg} = IMPLICIT_DEF\n")).collect();
    let last_line = mir.trim_end_matches(['.', '\n']).rfind('\n').unwrap() + 1;
    sandbox.write("probe.mir", &[&mir[..last_line], &probes, &mir[last_line..]].concat());
    let output = sandbox
        .command(&format!("llc-22 {llc_flags} --disable-symbolication -run-pass=none probe.mir -o probe.out"))
        .output()
        .unwrap();
    let complaints = String::from_utf8_lossy(&output.stderr).into_owned();
    let objections = complaints.split("*** Bad machine code: ").filter(|text| text.starts_with("isRenamable"));
    objections.map(|text| text.split(['$', '=']).nth(1).unwrap().trim().to_owned()).collect()
}

/// How our reserved registers differ from LLVM's for the one function of `module`, if they do.
fn difference(sandbox: &Sandbox, triple: &str, module: &str, llc_flags: &str) -> Option<String> {
    let target = Target::for_triple(triple).unwrap();
    let members = target.class_members(target.main_class());
    let names: Vec<_> = members.iter().map(|&reg| target.reg(reg).name).collect();
    sandbox.write("f.ll", &format!("target triple = \"{triple}\"\n{module}\n"));
    let mir = sandbox.run(&format!("llc-22 -O2 {llc_flags} -no-x86-call-frame-opt -stop-before=greedy f.ll -o -")).out;
    let mir = mir::repair(&mir).into_owned();
    let machine = Module::parse("f.mir", mir.clone()).unwrap().function(0).unwrap().function.machine;
    let ours = members.iter().filter(|&&reg| machine.is_reserved(reg)).map(|&reg| target.reg(reg).name.into());
    let (ours, llvms): (BTreeSet<String>, _) = (ours.collect(), reserved_by_llvm(sandbox, &mir, &names, llc_flags));
    (ours != llvms)
        .then(|| format!("{triple}: we reserve {:?}, LLVM {:?}, in {module}", &ours - &llvms, &llvms - &ours))
}

#[test]
fn the_frame_reserves_what_llvm_reserves() {
    let sandbox = Sandbox::new();
    let mut differences = Vec::new();
    for (triple, flag) in PLATFORMS {
        for (attributes, body) in frames() {
            let declarations = "declare void @use(ptr)\n@data = external global [3000 x i8]";
            let function = format!("define void @f(i32 %n) {attributes} {{\n{body}\nret void\n}}");
            let flags = if flag.is_empty() {
                String::new()
            } else {
                format!("!llvm.module.flags = !{{!0}}\n!0 = !{{i32 1, {flag}}}")
            };
            differences.extend(difference(&sandbox, triple, &format!("{declarations}\n{function}\n{flags}"), ""));
        }
    }
    let handler = "define x86_intrcc void @f(ptr byval(i32) %frame) {\nret void\n}";
    differences.extend(
        ["i386-linux-gnu", "x86_64-linux-gnu"].iter().filter_map(|triple| difference(&sandbox, triple, handler, "")),
    );
    let global = "@data = global i32 0\ndefine ptr @f() {\nret ptr @data\n}";
    differences.extend(difference(&sandbox, "thumbv7m-none-eabi", global, "-relocation-model=rwpi"));
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
fn llc_compiles_the_spill_code_of_every_class() {
    let sandbox = Sandbox::new();
    for (triple, features) in [
        ("x86_64-linux-gnu", "+avx512vl,+avx512bw,+avx512dq,+avx512fp16,+mmx"),
        ("x86_64-linux-gnu", "+avx512f,+avx512bw,+mmx"),
        ("i386-linux-gnu", "+avx512f,+avx512bw,+mmx"),
        ("thumbv8.1m.main-none-eabi", "+mve.fp,+fp64"),
        ("thumbv8a-linux-gnueabihf", "+neon,+fullfp16"),
        ("i686-unknown-elf", "+avx512f,+avx512bw,+mmx"),
        ("thumbv6m-none-eabi", "+strict-align"),
        ("riscv64-linux-gnu", "+d,+zfh"),
        ("aarch64-linux-gnu", "+neon"),
    ] {
        let target = Target::for_triple(triple).unwrap();
        let machine = target.machine(&MachineSpec { triple, features, ..Default::default() }).unwrap();
        let mut mir = String::new();
        for class in target.allocatable_classes().filter(|&class| machine.supports(class).is_ok()) {
            let (code, reg) = (machine.spill_code(class).unwrap(), *machine.order(class).last().unwrap());
            let slot = format!("{{ id: 0, type: spill-slot, size: {}, alignment: {} }}", code.bytes, code.align);
            let name = target.class(class).name;
            write!(mir, "---\nname: {name}\ntracksRegLiveness: true\nstack:\n  - {slot}\nbody: |\n  bb.0:\n    ")
                .unwrap();
            code.write_load(&mut mir, reg, 0);
            mir.push_str("\n    ");
            code.write_store(&mut mir, reg, 0);
            mir.push_str("\n...\n");
        }
        sandbox.write("spills.mir", &mir);
        let llc = format!("llc-22 -mtriple={triple} -mattr={features} -verify-machineinstrs");
        sandbox.run(&format!("{llc} -start-after=virtregrewriter spills.mir -filetype=obj -o spills.o"));
    }
}

#[test]
fn cortex_m_code_computes_what_clangs_does() {
    let sandbox = Sandbox::new();
    // Unless ARM code comes first, lld writes stubs in Thumb, which the C library cannot call.
    sandbox.write("arm.c", "void in_arm_mode(void) {}");
    for processor in
        ["thumbv6m-linux-gnueabi -mcpu=cortex-m0", "thumbv7em-linux-gnueabi -mcpu=cortex-m4 -mfloat-abi=softfp"]
    {
        let flags = format!("--target={processor} -Os -fno-pic");
        sandbox.run(&format!("clang-22 {flags} -c pressure.c -o theirs.o"));
        let expected = sandbox.link_and_run(SOFT_FLOAT_ARM, "arm.c theirs.o");
        for options in ["--preset greedy", "--preset default", "--preset size"] {
            assert_eq!(sandbox.compile("pressure.c", options, &flags, "ours.o"), "", "{flags} {options}");
            assert_eq!(sandbox.link_and_run(SOFT_FLOAT_ARM, "arm.c ours.o"), expected, "{flags} {options}");
        }
    }
}

#[test]
fn big_endian_code_is_refused_by_name() {
    let sandbox = Sandbox::new();
    let flags = sandbox.flags_of("big-endian-slot.c");
    sandbox.run(&format!("clang-22 {flags} -emit-llvm -c big-endian-slot.c -o big.bc"));
    sandbox.run("llc-22 -O2 -stop-before=greedy big.bc -o big.mir");
    let import = format!("import big-endian-slot.c -o corpus -- {flags}");
    for command in ["alloc big.mir -o out.mir", "run --corpus big.mir --out run", &import] {
        let message = sandbox.refusal(&format!("overspill {command}"), 2);
        assert!(message.contains("big-endian targets are not supported"), "{command}: {message}");
    }
}
