//! How workloads are run, timed and cached.

use std::fs;

use crate::measure::{command, number};
use crate::sandbox::{Row, Sandbox};

const HEADERS: &str = "#include <signal.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <sys/wait.h>\n\
    #include <unistd.h>\nvolatile long sink;\n\
    __attribute__((noinline)) void spin(long turns) { while (turns--) sink++; }\n";

/// A sandbox with the program whose `main` has `body`. `OUTSIDE` in it is the path of the file `outside`.
fn program(body: &str, options: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let outside = format!("#define OUTSIDE {:?}\n", sandbox.path("outside"));
    sandbox.write("main.c", &format!("{outside}{HEADERS}int main(void) {{ {body} }}\n"));
    sandbox.run(&format!("overspill import main.c -o corpus --link=-static {options} -- -fno-unroll-loops"));
    sandbox
}

fn ours(sandbox: &Sandbox, head: &str) -> Row {
    sandbox.run(command(sandbox, head, ""));
    sandbox.rows("out/programs.csv").pop().unwrap()
}

#[test]
fn importing_again_changes_only_the_keys_that_are_given() {
    let sandbox = program("", "--run=old");
    let edited = format!("# mine\nstdin = 'main.mir'\n{}", sandbox.read("corpus/program.toml").replace("600", "7"));
    sandbox.write("corpus/program.toml", &edited);
    sandbox.run("overspill import main.c -o corpus --run=new");
    assert_eq!(sandbox.read("corpus/program.toml"), edited.replace("old", "new"));
}

#[test]
fn results_are_reused_only_while_the_declared_inputs_are_unchanged() {
    let body = r#"long n; FILE *file = fopen(OUTSIDE, "a+"); if (fscanf(file, "%ld", &n) != 1) return 1; spin(n);
        fclose(file); fputs("x", fopen(OUTSIDE ".runs", "a"));"#;
    for inputs in ["", "--inputs=../outside"] {
        let sandbox = program(body, inputs);
        let run_with = |turns: &str| {
            sandbox.write("outside", turns);
            (number(&ours(&sandbox, "measure.executed = true"), "executed_instructions"), sandbox.read("outside.runs"))
        };
        let [few, again, many] = ["1", "1", "1000000"].map(run_with);
        assert!(few.0 < 1e6 && many.0 > 3e6, "{inputs}: {few:?} {many:?}");
        assert_eq!(few.1 == again.1, !inputs.is_empty());
    }
}

#[test]
fn a_disturbed_run_is_not_held_against_later_ones() {
    // The first run is killed, and the second cuts its output short as on a full disk.
    let body = r#"FILE *file = fopen(OUTSIDE, "a"); long runs = ftell(file); fputs("x", file); fclose(file);
        if (runs == 0) raise(SIGKILL); puts(runs == 1 ? "4" : "42");"#;
    let sandbox = program(body, "--inputs=");
    let limited = "[[variant]]\nname = \"few\"\nregisters.limit = 3";
    for _ in 0..2 {
        sandbox.run(command(&sandbox, "measure.output = true", limited));
        assert!(sandbox.rows("out/programs.csv").iter().all(|row| row["status"] == "ok"));
        for entry in fs::read_dir(sandbox.path("cache")).unwrap().map(|entry| entry.unwrap().path()) {
            fs::read_dir(entry).into_iter().flatten().for_each(|file| drop(fs::remove_file(file.unwrap().path())));
        }
    }
}

#[test]
fn forked_children_are_counted_once() {
    let measured = |body| {
        let row = ours(&program(body, "--run="), "measure = { executed = true, counts = true }");
        ["executed_instructions", "counted_instructions"].map(|column| number(&row, column))
    };
    let alone = measured("spin(300000); spin(500000);");
    let forked = measured("spin(300000); if (!fork()) { spin(500000); _exit(0); } wait(0);");
    assert!(
        alone.iter().zip(forked).all(|(alone, forked)| (forked / alone - 1.0).abs() < 0.01),
        "{alone:?} {forked:?}"
    );
}

#[test]
fn a_timeout_stops_the_children_too() {
    let body = r#"if (!fork()) { FILE *file = fopen(OUTSIDE, "a"); fprintf(file, "%d ", getpid()); fclose(file); }
        sleep(60);"#;
    let sandbox = program(body, "--run=");
    sandbox.write("corpus/program.toml", "timeout_seconds = 1");
    assert!(sandbox.refusal(command(&sandbox, "measure.output = true", ""), 1).contains("did not end in time"));
    for child in sandbox.read("outside").split_whitespace() {
        let state = fs::read_to_string(format!("/proc/{child}/status")).unwrap_or_default();
        assert!(!state.contains("(sleeping)"), "{state}");
    }
}

#[test]
fn a_timed_run_has_a_sample_of_each_variant_and_of_the_control_in_each_layout() {
    let sandbox = program("spin(1000);", "--run=");
    let row = ours(&sandbox, "measure = { time = true, budget_seconds = 0, repeats = 1 }");
    let times = sandbox.rows("out/times.csv");
    let own = |variant: &'static str, role: &'static str| {
        times.iter().filter(move |row| row["variant"] == variant && row["role"] == role)
    };
    for (variant, role) in [("llvm", "variant"), ("ours", "variant"), ("llvm", "control")] {
        assert_eq!(own(variant, role).map(|row| &*row["layout"]).collect::<Vec<_>>(), ["0", "1", "2", "3"]);
    }
    let mean = (own("ours", "variant").map(|row| number(row, "seconds").ln()).sum::<f64>() / 4.0).exp();
    assert!((number(&row, "seconds") / mean - 1.0).abs() < 1e-6);
    assert!(!ours(&sandbox, "measure.output = true").contains_key("seconds"));
}
