//! The written-out target rules agree with LLVM: on which registers are reserved, and on spill code.

use std::collections::BTreeSet;
use std::fmt::Write;

use overspill::mir::Module;
use overspill::target::{MachineSpec, Target};

use crate::sandbox::Sandbox;

const TRIPLES: [&str; 7] = [
    "x86_64-linux-gnu",
    "i386-linux-gnu",
    "thumbv7a-linux-gnueabihf",
    "riscv32-linux-gnu",
    "riscv64-linux-gnu",
    "aarch64-linux-gnu",
    "arm64-apple-macos",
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
        ("", format!("{ALIGNED}\n{VARIABLE}")),
        ("", format!("{LARGE}\n{VARIABLE}")),
        ("", "%f = call ptr @llvm.frameaddress(i32 0)\ncall void @use(ptr %f)".into()),
        ("", "call void @use(ptr byval([3000 x i8]) @data)".into()),
        ("", format!("{ALIGNED}\ncall void @use(ptr byval([3000 x i8]) @data)")),
    ]
}

/// The verifier objects to `renamable` on exactly the reserved registers.
fn reserved_by_llvm(sandbox: &Sandbox, mir: &str, regs: &[&str]) -> BTreeSet<String> {
    let probes: String = regs.iter().map(|reg| format!("    dead renamable ${reg} = IMPLICIT_DEF\n")).collect();
    let last_line = mir.trim_end_matches(['.', '\n']).rfind('\n').unwrap() + 1;
    sandbox.write("probe.mir", &[&mir[..last_line], &probes, &mir[last_line..]].concat());
    let output =
        sandbox.command("llc-22 --disable-symbolication -run-pass=none probe.mir -o probe.out").output().unwrap();
    let complaints = String::from_utf8_lossy(&output.stderr).into_owned();
    let objections = complaints.split("*** Bad machine code: ").filter(|text| text.starts_with("isRenamable"));
    objections.map(|text| text.split(['$', '=']).nth(1).unwrap().trim().to_owned()).collect()
}

#[test]
fn the_frame_reserves_what_llvm_reserves() {
    let sandbox = Sandbox::new();
    let mut differences = Vec::new();
    for triple in TRIPLES {
        let target = Target::for_triple(triple).unwrap();
        let members = target.class_members(target.main_class());
        let names: Vec<_> = members.iter().map(|&reg| target.reg(reg).name).collect();
        for (attributes, body) in frames() {
            let declarations = "declare void @use(ptr)\n@data = external global [3000 x i8]";
            let function = format!("define void @f(i32 %n) {attributes} {{\n{body}\nret void\n}}");
            sandbox.write("f.ll", &format!("target triple = \"{triple}\"\n{declarations}\n{function}\n"));
            let mir = sandbox.run("llc-22 -O2 -no-x86-call-frame-opt -stop-before=greedy f.ll -o -").out;
            let machine = Module::parse("f.mir", mir.clone()).unwrap().function(0).unwrap().function.machine;
            let ours = members.iter().filter(|&&reg| machine.is_reserved(reg)).map(|&reg| target.reg(reg).name.into());
            let (ours, llvms): (BTreeSet<String>, _) = (ours.collect(), reserved_by_llvm(&sandbox, &mir, &names));
            if ours != llvms {
                differences.push(format!(
                    "{triple}: we reserve {:?}, LLVM {:?}, in {function}",
                    &ours - &llvms,
                    &llvms - &ours
                ));
            }
        }
    }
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
