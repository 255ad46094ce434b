//! Programs under heavy register pressure print what clang's builds print.

use crate::sandbox::{AARCH64, I386, MACHINES, Machine, RISCV64, Sandbox, THUMB2, X86_64};

fn runs_right(machine: Machine) {
    let sandbox = Sandbox::new();
    let presets = ["--preset greedy", "--preset default", "--preset size", "--preset thorough"];
    let policies = ["spill-weight", "cost-per-use", "code-size-bias", "code-size-override"]
        .map(|policy| format!("--preset greedy --set eviction.policy={policy} --set registers.limit=6"));
    let mut starved: Vec<_> = policies.iter().map(String::as_str).collect();
    starved.extend(["--set registers.limit=5", "--before-coalescer"]);
    assert_eq!(sandbox.same_as_clang(machine, "pressure.c", "-O2 -fno-pic", &presets), "");
    assert_eq!(sandbox.same_as_clang(machine, "pressure.c", "-Os -fno-pic -g", &starved), "");
}

#[test]
fn x86_64() {
    runs_right(X86_64);
}

#[test]
fn thumb2() {
    runs_right(THUMB2);
}

#[test]
fn riscv64() {
    runs_right(RISCV64);
}

#[test]
fn aarch64() {
    runs_right(AARCH64);
}

#[test]
fn every_coalescer_gives_a_program_that_runs_right() {
    let options = ["none", "aggressive", "briggs", "george", "optimistic --set registers.limit=6"]
        .map(|coalescer| format!("--before-coalescer --preset greedy --set coalescing.coalescer={coalescer}"));
    let options: Vec<_> = options.iter().map(String::as_str).collect();
    assert_eq!(Sandbox::new().same_as_clang(X86_64, "pressure.c", "-O2 -fno-pic", &options), "");
}

#[test]
fn i386() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.same_as_clang(I386, "pressure.c", "-O2 -fPIC", &["--preset greedy", ""]), "");
    assert_eq!(sandbox.same_as_clang(I386, "frames.c", "-Os -fno-pic", &[""]), "");
}

#[test]
fn riscv32() {
    let (sandbox, flags) = (Sandbox::new(), "--target=riscv32-none-elf -march=rv32imafc -O2 -ffreestanding");
    sandbox.run(&format!("clang-22 {flags} -c riscv32.c -o theirs.o"));
    sandbox.compile("riscv32.c", "", flags, "ours.o");
    let [ours, theirs] = ["ours", "theirs"].map(|name| {
        sandbox.run(&format!("ld.lld-22 {name}.o -o {name}"));
        sandbox.run(&format!("qemu-riscv32 {name}")).out
    });
    assert_eq!((ours.len(), ours), (16, theirs));
}

#[test]
fn unusual_flags() {
    let sandbox = Sandbox::new();
    for machine in MACHINES {
        for flags in ["-O0", "-Oz -fPIC", "-O3 -fno-omit-frame-pointer -fstack-protector-all"] {
            sandbox.same_as_clang(machine, "pressure.c", flags, &[""]);
        }
    }
}

#[test]
fn position_independent_code_links_into_a_shared_library() {
    let sandbox = Sandbox::new();
    sandbox.run("clang-22 -O2 -fPIC -emit-llvm -c pressure.c -o pressure.bc");
    let expected = sandbox.link_and_run(X86_64, "pressure.bc");
    // From IR with no flags, the relocation model can come only from the module.
    for (source, flags) in [("pressure.c", "-fPIC"), ("pressure.bc", "")] {
        sandbox.compile(source, "", flags, "ours.o");
        sandbox.run("clang-22 -shared -fuse-ld=lld -Wl,-z,text ours.o -o libours.so");
        sandbox.run("clang-22 ./libours.so -o program");
        assert_eq!(sandbox.run("./program").out, expected);
    }
}

#[test]
fn cortex_m_at_minimum_size_keeps_its_sections_and_debug_information() {
    let sandbox = Sandbox::new();
    let flags = "--target=thumbv7em-none-eabihf -Oz -g -ffunction-sections -isystem /usr/arm-linux-gnueabihf/include";
    // The verifier rejects the outliner's own indirect tail calls, in stock clang too.
    assert_eq!(sandbox.compile("pressure.c", "--preset size", &format!("{flags} -mno-outline"), "ours.o"), "");
    assert_eq!(sandbox.run(&format!("overspill compile pressure.c --preset size -o ours.o -- {flags}")).err, "");
    assert_eq!(sandbox.link_and_run(THUMB2, "ours.o"), sandbox.link_and_run(THUMB2, "-O2 pressure.c"));
    let listing = sandbox.run("llvm-readelf-22 --sections --symbols --arch-specific ours.o").out;
    assert!(listing.contains(".text.tangled") && listing.contains("cortex-m4") && listing.contains("OUTLINED"));
    assert!(sandbox.run("llvm-dwarfdump-22 --verify ours.o").out.contains("No errors"));
    let variable = sandbox.run("llvm-dwarfdump-22 --name=rounds ours.o").out;
    assert!(variable.contains("DW_AT_location"), "{variable}");
}

#[test]
fn rustc_output_compiles_as_text_and_as_bitcode() {
    let sandbox = Sandbox::new();
    sandbox.run("rustc --edition 2024 --crate-type=lib -O -C panic=abort --emit=llvm-ir,llvm-bc,obj library.rs");
    let expected = sandbox.link_and_run(X86_64, "library.o");
    for source in ["library.ll", "library.bc"] {
        assert_eq!(sandbox.compile(source, "", "", "ours.o"), "");
        assert_eq!(sandbox.link_and_run(X86_64, "ours.o"), expected);
    }
}
