//! The limit on the work of splitting.

use crate::allocator::testing::{allocate, functions, params};

/// `count` values that live through `count` blocks with a call each.
fn crowd(count: usize) -> String {
    let each = |line: &dyn Fn(usize) -> String| (0..count).map(line).collect::<String>();
    let loads = each(&|value| format!("    %{value}:gpr = LD $x2, 0\n"));
    let call = "PseudoCALL &g, csr_ilp32_lp64, implicit-def dead $x1";
    let calls = each(&|block| format!("  bb.{}:\n    {call}\n", block + 1));
    let stores = each(&|value| format!("    SD %{value}, $x2, 0\n"));
    format!("# target: riscv64\n---\nname: f\nbody: |\n  bb.0:\n{loads}{calls}{stores}    PseudoRET\n...\n")
}

#[test]
fn splitting_gives_up_on_many_values_in_many_blocks() {
    let networks = |count| allocate(&functions(crowd(count))[0], &params(&[])).stats.networks;
    let (few, many) = (networks(200), networks(2400));
    // Each value that is split solves as many networks as any other, and there are twelve times the values.
    assert!(few > 0 && many > few && many < 6 * few, "{few} {many}");
}
