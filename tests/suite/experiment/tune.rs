//! `overspill tune`.

use std::process::Stdio;
use std::time::Duration;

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

/// The sum over the held-out rows of `variant`.
fn held_out_total(desk: &Desk, variant: &str, value: impl Fn(&dyn Fn(&str) -> f64) -> f64) -> f64 {
    let rows = desk.rows("out/held-out/functions.csv");
    rows.iter().filter(|row| row["variant"] == variant).map(|row| value(&|name| row[name].parse().unwrap())).sum()
}

#[test]
fn a_weighted_sum_is_what_is_minimised() {
    let desk = Desk::new();
    let command = "tune small.toml --set registers.limit=6 --param registers.limit=[4,12] --force --out out --metric";
    let printed = desk.expect(0, &format!("{command} reloads+100*callee_saved"));
    assert!(desk.read("out/tuned.toml").contains("registers.limit = 4\n"), "{printed}");
    desk.expect(0, &format!("{command} 100*reloads+callee_saved"));
    assert!(desk.read("out/tuned.toml").contains("registers.limit = 12\n"));

    let printed = desk.expect(0, &format!("{command} estimated_bytes+2*estimated_bytes"));
    let [start, tuned] = ["control", "tuned"].map(|name| held_out_total(&desk, name, |get| get("estimated_bytes")));
    assert!(printed.contains(&format!("functions: {:.2}%", 100.0 * (tuned / start - 1.0))), "{printed}");
    assert!(desk.expect(2, &format!("{command} cost+programs.bytes")).contains("adds columns of functions"));
    assert!(desk.expect(2, &format!("{command} programs.bytes")).contains("holds some programs out"));
}

#[test]
fn a_limit_rules_out_the_trials_that_break_it() {
    let desk = Desk::new();
    let command = "tune small.toml --set registers.limit=5 --param registers.limit=[4,6,12] --metric reloads";
    desk.expect(0, &format!("{command} --limit callee_saved<=100 --out loose"));
    assert!(desk.read("loose/tuned.toml").contains("registers.limit = 12\n"));
    let trials = desk.rows("loose/trials.csv");
    let middle = trials.iter().find(|trial| trial["registers.limit"] == "6").unwrap();
    let limit = middle["callee_saved ratio"].parse::<f64>().unwrap() + 0.001;
    desk.expect(0, &format!("{command} --limit callee_saved<={limit} --out tight"));
    assert!(desk.read("tight/tuned.toml").contains("registers.limit = 6\n"));
    assert!(desk.read("tight/progress.svg").contains("over a limit"));
    assert!(desk.expect(1, &format!("{command} --limit instructions<=0.5 --out none")).contains("No trial kept"));
}

#[test]
fn a_killed_search_resumes_to_the_same_result() {
    let desk = Desk::new();
    let command = "tune small.toml --param weight.size_offset --param weight.hinted --trials 40 --jobs 1 --out";
    let mut child = desk.command(&format!("{command} broken")).stdout(Stdio::null()).spawn().unwrap();
    let journal = desk.path("broken/unfinished-trials.jsonl");
    while std::fs::read_to_string(&journal).unwrap_or_default().lines().count() < 2 {
        assert!(child.try_wait().unwrap().is_none(), "the search ended before it could be killed");
        std::thread::sleep(Duration::from_millis(1));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(desk.expect(2, &format!("{command} broken --metric reloads")).contains("unfinished"));
    assert!(desk.expect(0, &format!("{command} broken")).contains("resuming the search"));
    desk.expect(0, &format!("{command} whole"));
    for name in ["trials.csv", "tuned.toml", "held-out/functions.csv"] {
        assert_eq!(desk.read(&format!("broken/{name}")), desk.read(&format!("whole/{name}")));
    }
    assert!(!journal.exists());
}

#[test]
fn a_search_replaces_no_file_that_is_not_a_searchs() {
    let desk = Desk::new();
    desk.write("mine/trials.csv", "mine");
    assert!(desk.expect(2, "tune small.toml -p weight.hinted --force --out mine").contains("replace its trials.csv"));
    desk.write("out/tuned.toml", CONFIG);
    assert!(desk.expect(2, "tune out/tuned.toml -p weight.hinted --force --out out").contains("overwrite the input"));
}
