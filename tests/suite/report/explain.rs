//! Explanations of a file's functions, and of a stored run's.

use std::fs::{read_to_string, write};

use serde_json::Value;
use tempfile::{TempDir, tempdir};

use super::{expect, overspill};

const MIR: &str = include_str!("../../fixtures/odd-names.mir");

const CONFIG: &str = r#"
[[corpus]]
name = "files"
path = "mir"

[[corpus]]
name = "made"
generate = { target = "thumb2", shape = "mix", functions = 2 }
sweep = { seed = [1, 2] }

[[variant]]
name = "roomy"
preset = "greedy"

[[variant]]
name = "tight"
preset = "greedy"
sweep = { "registers.limit" = [7] }
"#;

/// A folder with `mir/f.mir`, whose first function is `main`.
fn folder() -> TempDir {
    let folder = tempdir().unwrap();
    std::fs::create_dir(folder.path().join("mir")).unwrap();
    let name = MIR.lines().find(|line| line.starts_with("name:")).unwrap();
    write(folder.path().join("mir/f.mir"), MIR.replace(name, "name: main")).unwrap();
    folder
}

const TIGHT: &str = "explain mir/f.mir --function main --preset greedy --set registers.limit=4";

#[test]
fn json_lines_hold_the_decisions_of_the_text() {
    let folder = folder();
    let text = expect(0, folder.path(), &format!("{TIGHT} --format text"));
    let lines = expect(0, folder.path(), &format!("{TIGHT} --format jsonl"));
    let decisions: Vec<Value> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    for (decision, step) in decisions.iter().zip(1..) {
        assert_eq!(decision["step"], step);
        assert!(text.contains(&format!("{step}  {}", decision["text"].as_str().unwrap())));
    }
    let eviction = decisions.iter().find(|it| it["event"] == "eviction" && it["chosen"].is_string()).unwrap();
    let chosen = eviction["candidates"].as_array().unwrap().iter().find(|it| it["reg"] == eviction["chosen"]).unwrap();
    assert!(chosen["verdict"]["cost"].is_number() && chosen["victims"][0].as_str().unwrap().starts_with('%'));
    let network = decisions.iter().find(|it| it["event"] == "network").unwrap();
    assert!(network["nodes"][0]["register_sum"].is_number() && text.contains("register bias"));

    let about_d = expect(0, folder.path(), &format!("{TIGHT} --format jsonl --value d"));
    let mentions = lines.lines().zip(&decisions).filter(|(_, it)| it["text"].as_str().unwrap().contains("%d"));
    assert_eq!(about_d.lines().collect::<Vec<_>>(), mentions.map(|(line, _)| line).collect::<Vec<_>>());
}

#[test]
fn two_sides_part_only_where_their_effects_do() {
    let folder = folder();
    let against = |flags| expect(0, folder.path(), &format!("{TIGHT} --format text --against greedy{flags}"));
    assert!(against("").contains("The first decision that differs"));
    let same = against(" --against-set registers.limit=4 --against-set weight.hinted=1.001");
    assert!(same.contains("Both made the same decisions."), "{same}");
}

#[test]
fn the_blocks_add_up_to_the_difference() {
    let text = expect(0, folder().path(), &format!("{TIGHT} --format text --against greedy"));
    let last_figures = |is_wanted: fn(&str) -> bool| {
        let rows = text.lines().filter(|line| is_wanted(line));
        rows.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum::<f64>()
    };
    let whole = last_figures(|line| line.starts_with("cost  "));
    let parts = last_figures(|line| ["bb.", "other blocks", "callee saves"].iter().any(|it| line.starts_with(it)));
    assert!(whole != 0.0 && (whole - parts).abs() < 0.05, "{text}");
}

#[test]
fn a_stored_run_is_explained_as_it_was_stored() {
    let folder = folder();
    write(folder.path().join("config.toml"), CONFIG).unwrap();
    expect(0, folder.path(), "run config.toml --out run");
    let table = read_to_string(folder.path().join("run/functions.csv")).unwrap();
    for row in table.lines().filter(|row| row.contains(",tight[")) {
        let [corpus, file, function, _, variant] = row.split(',').collect::<Vec<_>>()[..5] else { unreachable!() };
        let line = format!("explain run --function {function} --file {file} --corpus {corpus} --variant {variant}");
        assert_eq!(expect(0, folder.path(), &format!("{line} --against roomy -o page.html")), "page.html\n");
    }
    let generated = table.lines().last().unwrap().split(',').nth(2).unwrap();
    assert!(
        expect(2, folder.path(), &format!("explain run --function {generated}")).contains("--corpus 'made[seed=2]'")
    );
    assert!(expect(2, folder.path(), "explain run --function main --variant tight").contains("choose a point"));
    assert_eq!(expect(0, folder.path(), "explain run --function main"), "explain-main.html\n");

    let manifest = folder.path().join("run/manifest.json");
    let dearer = read_to_string(&manifest).unwrap().replace("\"cost.callee_save\": 5.0", "\"cost.callee_save\": 6.0");
    write(manifest, dearer).unwrap();
    assert!(expect(0, folder.path(), "explain run --function main").contains("not what the run stored"));
    write(folder.path().join("mir/f.mir"), MIR).unwrap();
    assert!(expect(2, folder.path(), "explain run --function main").contains("changed since the run"));
}

#[test]
fn a_function_can_be_named_as_in_its_source() {
    let folder = folder();
    for name in ["int geo::area<int>(int)", "int geo::area<int>", "_ZN3geo4areaIiEET_S1_"] {
        let (status, text) = overspill(folder.path(), &["explain", "mir/f.mir", "--format=text", "--function", name]);
        assert!(status == 0 && text.starts_with("int geo::area<int>(int) under default"), "{text}");
    }
}

#[test]
fn a_side_that_fails_leaves_the_other() {
    let text =
        expect(1, folder().path(), &format!("{TIGHT} --format text --against greedy --against-set registers.limit=1"));
    assert!(
        text.contains("greedy[registers.limit=1] failed") && text.contains("Decisions of greedy[registers.limit=4]")
    );
}

#[test]
fn mistakes_are_named() {
    let folder = folder();
    for (flags, expected) in [
        ("--function mian", "did you mean `main`?"),
        ("--format text", "2 functions could be meant"),
        ("--function main --against gredy", "is not one of greedy"),
        ("--function main --value %zz", "has no value `%zz`"),
        ("--function main --set eviction.bais=1", "eviction.bias"),
        ("--function main -o mir/f.mir", "overwrite the input"),
    ] {
        assert!(expect(2, folder.path(), &format!("explain mir/f.mir {flags}")).contains(expected), "{flags}");
    }
}
