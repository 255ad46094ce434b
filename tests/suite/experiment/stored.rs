//! Runs that version 0.1.0 wrote, in `tests/stored`, and tables that a spreadsheet has saved.

use overspill::experiment::results::Run;

use super::Desk;

/// The released version's ratio of `ours` to `control`.
const STORED_RATIO: &str = "0.8224";

fn desk() -> Desk {
    let desk = Desk::new();
    for folder in ["run", "shard-1", "shard-2"] {
        for entry in std::fs::read_dir(format!("{}/tests/stored/{folder}", env!("CARGO_MANIFEST_DIR"))).unwrap() {
            let entry = entry.unwrap();
            let name = format!("{folder}/{}", entry.file_name().display());
            desk.write(&name, &std::fs::read_to_string(entry.path()).unwrap());
        }
    }
    desk
}

#[test]
fn an_old_run_opens_with_its_stored_costs() {
    let desk = desk();
    let table = desk.read("run/functions.csv");
    assert!(desk.expect(0, "compare run").contains(STORED_RATIO));
    desk.expect(0, "plot run");
    assert!(desk.expect(0, "explain run --function f1 --variant ours --format text").contains("by definition 1"));
    assert_eq!(Run::open(desk.path("run")).unwrap().settings().unwrap().cost.load, 4.8);
    assert!(desk.expect(0, "merge shard-2 shard-1 --out merged").contains(STORED_RATIO));
    assert_eq!([desk.read("merged/functions.csv"), desk.read("run/functions.csv")], [table.clone(), table]);
    assert_eq!(Run::open(desk.path("merged")).unwrap().manifest.cost_definition, 1);
}

#[test]
fn runs_of_different_cost_definitions_are_never_taken_as_alike() {
    let desk = desk();
    desk.write("old.toml", &Run::open(desk.path("run")).unwrap().manifest.config);
    desk.expect(0, "run old.toml --out new");
    assert!(desk.expect(2, "compare run new").contains("different definitions of the cost"));
    desk.expect(0, "compare run new --metric reloads");
    desk.expect(0, "run old.toml --shard 2/2 --out new-2");
    assert!(desk.expect(2, "merge shard-1 new-2 --out merged").contains("definition of the cost"));
    assert!(desk.expect(2, "run old.toml --out run").contains("--force"));
}

#[test]
fn a_table_saved_by_a_spreadsheet_gives_the_same_answer_or_names_the_cause() {
    let desk = desk();
    let table = desk.read("run/functions.csv");
    let (header, rows) = table.split_once('\n').unwrap();
    let mut sorted: Vec<_> = rows.lines().collect();
    sorted.sort_by_key(|row| std::cmp::Reverse(row.split(',').nth(4)));
    let empty_row = ",".repeat(header.matches(',').count());
    desk.write("run/functions.csv", &format!("\u{feff}{header}\r\n{}\r\n{empty_row}\r\n  \r\n", sorted.join("\r\n")));
    assert!(desk.expect(0, "compare run").contains(STORED_RATIO));
    desk.expect(0, "explain run --function f1 --format text");
    for (text, cause) in [
        (table.replace(',', ";"), "semicolons"),
        (table.replace(',', ";").replace('.', ","), "semicolons"),
        (table.replace(',', "\t"), "tabs"),
        (table.split_inclusive('\n').take(7).collect(), "it has 6 rows, and the manifest expects 8"),
        (format!("{table}loops,0.mir\n"), "line 10: it has 2 cells"),
        (format!("{rows}{header}\n"), "the first line must name the columns"),
    ] {
        desk.write("run/functions.csv", &text);
        let message = desk.expect(2, "compare run");
        assert!(message.contains(cause) && message.contains("functions.csv"), "{message}");
    }
}

#[test]
fn rows_missing_from_any_table_are_noticed() {
    let desk = Desk::new();
    desk.expect(0, "run small.toml --set generate.functions=2 --out out");
    desk.write("out/timings.csv", &desk.read("out/timings.csv").split_inclusive('\n').take(4).collect::<String>());
    assert!(desk.expect(2, "compare out --metric alloc_ns").contains("it has 3 rows, and the manifest expects 6"));
}
