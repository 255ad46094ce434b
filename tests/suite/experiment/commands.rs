//! `tune`, `generate`, `list` and `completions`.

use std::process::Stdio;

use super::{CONFIG, Desk, column};

#[test]
fn tune_finds_a_plain_gain_and_its_variant_can_be_pasted() {
    let desk = Desk::new();
    let command =
        "tune small.toml --set registers.limit=5 --param registers.limit=[4,5,12] --param eviction.bias --trials 9";
    let printed = desk.expect(0, &format!("{command} --out one --jobs 1"));
    assert!(printed.contains("Training, 2 files: -") && printed.contains("The gain holds"), "{printed}");
    assert!(desk.read("one/tuned.toml").contains("registers.limit = 12\n"));
    assert!(desk.read("one/progress.svg").contains("best so far"));
    assert_eq!(desk.rows("one/trials.csv").len(), 10);
    let held = desk.rows("one/held-out/functions.csv");
    assert!(column(&held, "file").iter().all(|file| *file == held[0]["file"]));

    assert!(desk.expect(2, &format!("{command} --out one")).contains("--force"));
    desk.expect(0, &format!("{command} --out two --jobs 3"));
    assert_eq!(desk.read("one/trials.csv"), desk.read("two/trials.csv"));

    desk.write("pasted.toml", &format!("{CONFIG}{}", desk.read("one/tuned.toml")));
    desk.expect(0, "run pasted.toml --out pasted");
    let pasted = desk.rows("pasted/functions.csv");
    let tuned_costs = |rows: &[super::Row]| -> Vec<String> {
        rows.iter()
            .filter(|row| row["variant"] == "tuned" && row["file"] == held[0]["file"])
            .map(|row| row["cost"].clone())
            .collect()
    };
    assert_eq!(tuned_costs(&pasted), tuned_costs(&held));
}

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
