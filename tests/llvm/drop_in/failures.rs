//! What goes wrong is said clearly, and nothing hangs.

use std::io::Write;
use std::process::Stdio;
use std::sync::Arc;

use overspill::allocator::Params;
use overspill::ir::Function;
use overspill::pipeline::Status;
use overspill::plugin::{Options, Server};

use crate::sandbox::Sandbox;

#[test]
fn bad_settings_are_named_and_clangs_status_is_passed_on() {
    let sandbox = Sandbox::new();
    let refusal = |name, value, line: &str| {
        let output = sandbox.command(line).env(name, value).output().unwrap();
        (output.status.code().unwrap(), String::from_utf8_lossy(&output.stderr).into_owned())
    };
    for (name, value, status, advice) in [
        ("OVERSPILL_PRESET", "fastest", 2, "the presets are"),
        ("OVERSPILL_SET", "eviction.bais=2", 2, "eviction.bias"),
        ("OVERSPILL_SET", "bias", 2, "KEY=VALUE"),
        ("OVERSPILL_LOG", "no/folder/log", 1, "no/folder/log"),
    ] {
        let (code, message) = refusal(name, value, "overspill cc -c pressure.c");
        assert!(code == status && message.contains(name) && message.contains(advice), "{message}");
    }
    assert!(sandbox.refusal("overspill cc -c absent.c", 1).contains("no such file"));
    let unoptimised = sandbox.refusal("overspill cc -O2 -c pressure.c -mllvm -optimize-regalloc=0", 1);
    assert!(unoptimised.contains("overspill cannot allocate"), "{unoptimised}");

    sandbox.write("llvm/llvm-config", "#!/bin/sh\necho /absent\n");
    sandbox.run("chmod +x llvm/llvm-config");
    let (code, message) = refusal("OVERSPILL_LLVM", "llvm", "overspill cc -c pressure.c");
    assert!(code == 2 && message.contains("apt install llvm-22-dev"), "{message}");
}

#[test]
fn a_compiler_whose_allocator_is_gone_fails_and_writes_nothing() {
    let sandbox = Sandbox::new();
    let server = Server::start(Options::new(Params::default())).unwrap();
    let mut clang = sandbox.command("clang-22 -O2 -x c -c - -o late.o");
    let mut clang = server.load_into_clang(&mut clang).stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(server);
    clang.stdin.take().unwrap().write_all(b"int f(int x) { return x + 1; }").unwrap();
    let output = clang.wait_with_output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("that allocates registers for this compiler has ended"));
    assert!(!output.status.success() && !sandbox.path("late.o").exists());
}

#[test]
fn a_panic_leaves_the_function_to_llvm() {
    let sandbox = Sandbox::new();
    let adjust = Arc::new(|_: &mut Function| panic!("a bug in a policy"));
    let server = Server::start(Options { adjust: Some(adjust), ..Options::new(Params::default()) }).unwrap();
    let mut clang = sandbox.command("clang-22 -O2 -c debug-locations.c -o ours.o");
    assert!(server.load_into_clang(&mut clang).status().unwrap().success());
    assert_eq!(server.finish()[0].status, Status::Panicked);
    sandbox.run("clang-22 -O2 -c debug-locations.c -o theirs.o");
    assert!(sandbox.are_equal("ours.o", "theirs.o"));
}
