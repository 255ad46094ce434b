//! `overspill reduce` with LLVM as the loser.

use crate::sandbox::Sandbox;

#[test]
fn a_weak_spot_of_llvm_becomes_a_test_that_stock_llc_passes() {
    let sandbox = Sandbox::new();
    sandbox.run(
        "overspill generate --shape straight --functions 1 --set size=12 --set pressure=4 --set calls=0 -o in.mir",
    );
    let line = "overspill reduce in.mir --while costs-more --preset llvm-fast --metric reloads+spills+copies --gap 1";
    let printed = sandbox.run(&format!("{line} -o small.mir")).err;
    assert!(printed.contains("for LLVM and"), "{printed}");
    let text = sandbox.read("small.mir");
    assert!(text.contains("# CHECK: "), "{text}");
    let command = text.lines().find_map(|line| line.strip_prefix("# RUN: ")).unwrap();
    let command = command.replace("%s", "small.mir").replace("llc ", "llc-22 ").replace("FileCheck", "FileCheck-22");
    sandbox.run(&format!("sh -c {}", shlex::try_quote(&command).unwrap()));
    sandbox.run("overspill explain small.mir --preset llvm-fast --against default --format text");
}
