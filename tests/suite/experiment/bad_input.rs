//! Mistakes get their exit status and a message that names the cause.

use super::{CONFIG, Desk, column};

#[test]
fn bad_usage_is_refused_before_anything_is_written() {
    let desk = Desk::new();
    desk.write("typo.toml", &CONFIG.replace("eviction.policy", "eviction.polcy"));
    desk.write("empty/notes.txt", "");
    desk.write("bare.toml", "[[corpus]]\nname = \"e\"\nembedded = true");
    let cases = [
        ("run typo.toml", "typo.toml:16: unknown key `eviction.polcy`; did you mean `eviction.policy`?"),
        ("run absent.toml", "cannot read the config absent.toml"),
        ("run bare.toml", "no variants"),
        ("run empty", "use --corpus empty"),
        ("run --corpus empty", "the corpus is empty"),
        ("run --corpus absent", "absent does not exist"),
        ("run --set eviction.bais=1", "--set: unknown key `eviction.bais`; did you mean `eviction.bias`?"),
        ("run --set eviction.bias=much", "expected a finite number"),
        ("run --set seed", "KEY=VALUE"),
        ("run --jobs 0", "--jobs"),
        ("run --jobs 100000", "the limit is 1024"),
        ("run --out small.toml", "this is a file"),
        ("tune --param eviction.bais", "did you mean `eviction.bias`?"),
        ("tune small.toml --param eviction.bias --metric cots", "did you mean `cost`?"),
        ("tune small.toml --param eviction.bias --set generate.functions=3", "at least two"),
        ("generate --shape lops", "did you mean \"loops\"?"),
        ("list evictoin", "did you mean `eviction`?"),
    ];
    for (command, cause) in cases {
        let message = desk.expect(2, command);
        assert!(message.contains(cause), "{command}: {message}");
    }
    assert!(!desk.path("results").exists());
}

#[test]
fn a_corpus_with_nothing_readable_is_bad_input() {
    let desk = Desk::new();
    desk.write("mir/a.mir", "int main(void) { return 0; }\n");
    assert!(desk.expect(2, "run --corpus mir --out out").contains("a.mir"));
    assert!(!desk.path("out/functions.csv").exists() && !desk.path("out/unfinished").exists());
}

#[test]
fn a_function_that_fails_keeps_its_rows_and_the_rest_go_on() {
    let desk = Desk::new();
    let text = desk.expect(0, "generate --functions 3 --set size=30");
    desk.write("mir/cut.mir", &text[..text.len() - 60]);
    assert!(desk.expect(1, "run small.toml --corpus mir --out out").contains("cut.mir:"));
    let rows = desk.rows("out/functions.csv");
    assert_eq!(column(&rows, "function"), [["f0"; 3], ["f1"; 3], ["f2"; 3]].concat());
    assert!(
        rows.iter().all(|row| (row["status"] == "ok") == (row["function"] != "f2")
            && row["cost"].is_empty() == (row["status"] != "ok"))
    );
}

#[test]
fn a_blown_budget_is_a_failed_row() {
    let desk = Desk::new();
    desk.expect(1, "run small.toml --set queue.budget=1 --set generate.pressure=60 --set registers.limit=4 --out out");
    let rows = desk.rows("out/functions.csv");
    assert!(rows.len() == 135 && column(&rows, "status").contains(&"work budget exceeded"));
}

#[test]
fn a_refused_mode_is_named_once_and_not_taken_for_its_relative() {
    let desk = Desk::new();
    desk.write("one.toml", "[[variant]]\nname = \"only\"");
    desk.write("m0.txt", "# target: armv7a-none-eabi\n---\nname: f\nbody: |\n  bb.0:\n    tBX_RET 14, $noreg\n...\n");
    let printed = desk.expect(1, "run one.toml --corpus m0.txt --out out");
    let note = printed.lines().find(|line| line.starts_with("note: ")).unwrap();
    assert_eq!((note.matches("m0.txt").count(), note.matches("ARM mode").count()), (1, 1), "{note}");
    assert!(printed.contains("error: 1 row failed"), "{printed}");
    let rows = desk.rows("out/functions.csv");
    assert_eq!((column(&rows, "target"), column(&rows, "status")), (vec![""], vec!["ARM mode is not supported"]));
}

#[test]
fn a_function_without_virtual_registers_is_left_as_it_is() {
    let desk = Desk::new();
    desk.write("f.mir", "---\nname: f\nbody: |\n  bb.0:\n    $eax = MOV32ri 7\n    RET64 implicit $eax\n...\n");
    desk.expect(0, "run small.toml --corpus f.mir --out out");
    assert_eq!(column(&desk.rows("out/functions.csv"), "cost"), ["0"; 3]);
    assert!(desk.expect(0, "alloc f.mir -o -").contains("$eax = MOV32ri 7\n"));
}
