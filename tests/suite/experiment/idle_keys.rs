//! A setting does what it says, or the run says that it did not.

use overspill::experiment::results::Run;

use super::Desk;

const CONFIG: &str = r#"
preset = "greedy"

[[corpus]]
name = "crowded"
generate = { shape = "loops", functions = 30, size = 50, pressure = 24 }

[[variant]]
name = "live"
registers.limit = 8
sweep = { "weight.size_offset" = [0, 1000] }

[[variant]]
name = "no-networks"
splitting = { region = false, compact = false, hint_share = 0 }
placement.solver = "exact"

[[variant]]
name = "flat"
sweep = { "eviction.bias" = [1, 100] }

[[variant]]
name = "no-callees"
calls.ipra = true
"#;

fn notices(desk: &Desk, folder: &str) -> Vec<String> {
    Run::open(desk.path(folder)).unwrap().manifest.notices
}

#[test]
fn a_run_names_the_keys_that_changed_nothing_and_no_others() {
    let desk = Desk::new();
    desk.write("keys.toml", CONFIG);
    let printed = desk.expect(0, "run keys.toml --out whole");
    let found = notices(&desk, "whole");
    for (subject, cause) in [
        ("setting `placement.solver` in the variant `no-networks` had no effect", "`splitting.region = false`"),
        ("sweeping `eviction.bias` in the variant `flat` had no effect", "the preset `greedy` has `eviction.policy"),
        ("setting `calls.ipra` in the variant `no-callees` had no effect", ""),
    ] {
        assert!(found.iter().any(|notice| notice.starts_with(subject) && notice.contains(cause)), "{found:#?}");
    }
    assert!(!found.iter().any(|notice| notice.contains("`live`")), "{found:#?}");
    for text in [printed, desk.read("whole/report.html")] {
        assert!(text.contains("placement.solver"), "{text}");
    }

    for shard in 1..=2 {
        desk.expect(0, &format!("run keys.toml --shard {shard}/2 --out {shard}"));
    }
    desk.expect(0, "merge 1 2 --out merged");
    assert_eq!(notices(&desk, "merged"), found);
}

#[test]
fn measured_frequencies_without_counts_are_refused() {
    let desk = Desk::new();
    desk.expect(0, "generate --functions 1 --set size=20 -o a.mir");
    for command in [
        "run small.toml --set frequency.source=measured",
        "run small.toml --set score.frequency=measured",
        "run small.toml --corpus a.mir --set frequency.source=measured",
        "alloc a.mir --set frequency.source=measured",
        "explain a.mir --set frequency.source=measured",
    ] {
        assert!(desk.expect(2, &format!("{command} -o out")).contains("block counts"), "{command}");
    }
}

#[test]
fn a_measured_variant_that_may_be_left_out_has_no_rows_without_counts() {
    let desk = Desk::new();
    let variant = "[[variant]]\nname = \"by-counts\"\nfrequency.source = \"measured\"";
    desk.write("small.toml", &format!("measure = {{ counts = true, optional = true }}\n{}{variant}", super::CONFIG));
    assert!(desk.expect(0, "run small.toml --set generate.functions=2 --out out").contains("it has no rows for"));
    assert!(desk.rows("out/functions.csv").iter().all(|row| row["variant"] != "by-counts"));
}
