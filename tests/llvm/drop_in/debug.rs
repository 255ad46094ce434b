//! Debug information stays as complete as clang's, stays true, and changes no allocation.

use serde_json::Value;

use super::{STARVED, VERIFY};
use crate::sandbox::{MACHINES, Sandbox};

/// Over all `objects`: the percentage of the variables' scopes in which they have a location, and the call sites.
fn coverage(sandbox: &Sandbox, objects: &[String]) -> (f64, f64) {
    let statistics = |object| sandbox.run(&format!("llvm-dwarfdump-22 --statistics {object}")).out;
    let all: Vec<Value> = objects.iter().map(|object| serde_json::from_str(&statistics(object)).unwrap()).collect();
    let total = |key: &str| all.iter().map(|object| object[key].as_f64().unwrap()).sum::<f64>();
    let bytes = |what| total(&format!("sum_all_variables(#bytes in parent scope{what})"));
    (100.0 * bytes(" covered by DW_AT_location") / bytes(""), total("#call site DIEs"))
}

/// The files count together: in a function of twelve instructions, one other choice of register is worth points.
#[test]
fn variables_are_covered_within_two_points_of_clang() {
    let sandbox = Sandbox::new();
    let sources = ["debug-locations.c -O2", "kept-alive.c -Og", "watched.c -O2"];
    let [ours, theirs] = ["ours", "theirs"].map(|side| [0, 1, 2].map(|number| format!("{side}{number}.o")));
    for machine in MACHINES {
        for (number, source) in sources.iter().enumerate() {
            let flags = format!("{} -g -c {source}", machine.clang);
            sandbox.run(&format!("clang-22 {flags} -o {}", theirs[number]));
            sandbox.all_ours("", &format!("cc {flags} -o {} {VERIFY}", ours[number]));
        }
        let (ours, theirs) = (coverage(&sandbox, &ours), coverage(&sandbox, &theirs));
        println!("{}: {ours:.1?} against {theirs:.1?}", machine.clang);
        assert!(ours.0 >= theirs.0 - 2.0 && ours.1 == theirs.1);
    }
}

#[test]
fn debug_information_changes_no_code() {
    let sandbox = Sandbox::new();
    for machine in MACHINES {
        let [without, with] = ["", "-g"].map(|debug| {
            sandbox.all_ours(STARVED, &format!("cc {} -O2 {debug} -c watched.c", machine.clang));
            sandbox.run("llvm-readelf-22 -x .text watched.o").out
        });
        assert!(without == with, "{}", machine.clang);
    }
}

/// x86-64 normally refers to instructions, and LLVM then follows the values. The other targets do not, and the
/// second run makes x86-64 do as they do. It needs a frame pointer, as LLVM then loses slots at each pushed argument.
#[test]
fn gdb_shows_the_true_values_under_pressure() {
    let sandbox = Sandbox::new();
    let names = ["a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l"];
    let show = format!("printf \"{}\\n\", {}", ["%lu"; 12].join(" "), names.join(", "));
    sandbox
        .write("script", &format!("break stop\ncommands\nsilent\nup-silently\n{show}\ncontinue\nend\nrun > printed\n"));
    for mode in ["", "-fno-omit-frame-pointer -mllvm -experimental-debug-variable-locations=false"] {
        sandbox.all_ours(STARVED, &format!("cc -O2 -g {mode} watched.c -o watched"));
        let seen = sandbox.run("gdb -nx -batch -x script ./watched").out;
        let seen: Vec<_> = seen.lines().filter(|line| line.starts_with(|first: char| first.is_ascii_digit())).collect();
        assert_eq!(seen.len(), 6, "{mode}");
        assert_eq!(seen, sandbox.read("printed").lines().collect::<Vec<_>>(), "{mode}");
    }
}
