//! `run`, `explain` and `alloc` on files whose functions depend on each other.

use std::collections::HashMap;
use std::fs;

use crate::binary::expect;

const CONFIG: &str = r#"
preset = "greedy"
[[corpus]]
name = "graphs"
generate = { functions = 40, size = 40, pressure = 6, cases = 4, calls = 0.15, local_calls = 1, leaves = 0.5, regcall = 0.3 }
sweep = { "generate.target" = ["x86-64", "thumb2", "aarch64"] }
[[variant]]
name = "plain"
[[variant]]
name = "ideal"
calls = { ipra = true, late_clobbers = false }
[[variant]]
name = "both"
calls = { ipra = true, lists = "static" }
"#;

#[test]
fn rows_depend_on_neither_threads_nor_shards_and_explain_finds_them_again() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    fs::write(folder.join("c.toml"), CONFIG).unwrap();
    for flags in ["one --jobs 1", "many --jobs 4", "a --shard 1/2", "b --shard 2/2"] {
        expect(0, folder, &format!("run c.toml --out {flags}"));
    }
    expect(0, folder, "merge a b --out merged");
    let [one, many, merged] =
        ["one", "many", "merged"].map(|run| fs::read(folder.join(run).join("functions.csv")).unwrap());
    assert!(one == many && one == merged);

    let rows: Vec<HashMap<String, String>> =
        csv::Reader::from_reader(&one[..]).deserialize().map(Result::unwrap).collect();
    let gain = |rows: &[HashMap<String, String>]| {
        rows[0]["cost"].parse::<f64>().unwrap() - rows[1]["cost"].parse::<f64>().unwrap()
    };
    let best = rows.chunks(3).max_by(|a, b| gain(a).total_cmp(&gain(b))).unwrap();
    assert!(gain(best) > 1.0);
    let which = format!("--function {} --corpus {}", best[0]["function"], best[0]["corpus"]);
    expect(0, folder, &format!("explain one {which} --variant ideal --against both -o page.html"));
    assert!(!fs::read_to_string(folder.join("page.html")).unwrap().contains("class=\"problem\""));
}

#[test]
fn masks_without_the_late_clobbers_are_never_written() {
    let folder = tempfile::tempdir().unwrap();
    expect(0, folder.path(), "generate --set functions=1 -o in.mir");
    let refusal =
        expect(2, folder.path(), "alloc in.mir --set calls.ipra=true --set calls.late_clobbers=false -o out.mir");
    assert!(refusal.contains("calls.late_clobbers"));
    assert!(!folder.path().join("out.mir").exists());
}
