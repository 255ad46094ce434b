//! `generate`, `list` and `completions`.

use std::process::Stdio;

use super::{Desk, column};

#[test]
fn generated_files_hold_the_functions_of_a_generated_corpus() {
    let desk = Desk::new();
    desk.expect(0, "generate --target thumb2 --shape loops --functions 45 --set size=40 -o mir");
    assert!(desk.expect(2, "generate -o mir").contains("not empty"));
    desk.expect(0, "run small.toml --out made");
    desk.expect(0, "run small.toml --corpus mir --out loaded");
    assert_eq!(column(&desk.rows("made/functions.csv"), "cost"), column(&desk.rows("loaded/functions.csv"), "cost"));
}

#[test]
fn the_page_of_parameters_is_current() {
    let page = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/parameters.md")).unwrap();
    assert!(page == Desk::new().expect(0, "list --markdown"), "run: cargo run -- list --markdown > docs/parameters.md");
}

#[test]
fn list_shows_targets_policies_and_defaults() {
    let desk = Desk::new();
    let all = desk.expect(0, "list");
    assert!(
        ["thumb2", "thorough", "code-size-bias", "cost.load = 3.8", "generate.pressure"]
            .iter()
            .all(|word| all.contains(word))
    );
    let some = desk.expect(0, "list eviction");
    assert!(some.contains("eviction.bias") && !some.contains("cost.load"));
}

#[test]
fn a_closed_pipe_is_no_error() {
    let desk = Desk::new();
    assert!(desk.expect(0, "completions bash").contains("--shard"));
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = desk.command("generate").stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

#[test]
fn every_command_that_writes_takes_the_same_flag() {
    let desk = Desk::new();
    for command in ["run", "plot", "explain", "alloc", "import", "compile", "reduce", "tune", "merge", "generate"] {
        assert!(desk.expect(0, &format!("{command} -h")).contains("-o, --out <"), "{command}");
    }
}
