//! Comparisons and charts of runs whose right answers are known.

use std::fs::read_to_string;

use tempfile::{TempDir, tempdir};

use super::expect;
use super::stored::{self, Row};

/// Ratios of (cost + 1): 1, 1/2, 1/4 and 2; a failure on each side; a function that `new` has no row for.
const FUNCTIONS: &str = "\
corpus,file,function,target,variant,status,cost,bare,uses_slots,credit
a,x.mir,free,t,old,ok,0,0,0,0
a,x.mir,free,t,new,ok,0,0,0,0
a,x.mir,_ZN2ns4halfEi,t,old,ok,9,3,1,-2
a,x.mir,_ZN2ns4halfEi,t,new,ok,4,1,0,3
a,y.mir,'=hot,t,old,ok,79,15,1,0
a,y.mir,'=hot,t,new,ok,19,7,1,0
b,x.mir,worse,t,old,ok,2,2,0,0
b,x.mir,worse,t,new,ok,5,5,1,0
b,x.mir,broken,t,old,ok,1000,1000,1,0
b,x.mir,broken,t,new,out of registers,,,,
b,x.mir,mended,t,old,panic,,,,
b,x.mir,mended,t,new,ok,1000,1000,1,0
b,x.mir,skipped,t,old,ok,1000,1000,1,0
";

const PROGRAMS: &str = "\
corpus,program,target,variant,status,memory_accesses
a,lua,t,old,ok,100
a,lua,t,new,ok,50
b,zip,t,old,ok,8
b,zip,t,new,ok,9
b,alone,t,old,ok,8
b,alone,t,new,compiled by LLVM alone,
";

const TIMINGS: &str = "corpus,file,function,variant,alloc_ns\na,x.mir,free,old,99\na,x.mir,free,new,299\n";

fn small() -> TempDir {
    let folder = tempdir().unwrap();
    let tables = [("functions.csv", FUNCTIONS), ("programs.csv", PROGRAMS), ("timings.csv", TIMINGS)];
    stored::write(folder.path(), &["old", "new"], &tables);
    folder
}

fn figures(folder: &TempDir, flags: &str, key: [&str; 3]) -> Row {
    Row::find(&expect(0, folder.path(), format!("compare --format csv {flags}").trim()), key)
}

#[test]
fn the_summary_has_the_figures_worked_out_on_paper() {
    let run = small();
    overspill::report::publish(run.path()).unwrap();
    let summary = read_to_string(run.path().join("summary.csv")).unwrap();
    let all = Row::find(&summary, ["cost", "", "new"]);
    all.assert_near("geomean", 0.25f64.powf(0.25));
    all.assert_near("total_ratio", 28.0 / 90.0);
    all.assert_near("largest_share", 79.0 / 90.0);
    all.assert_near("spilling", 0.25);
    all.assert_near("bare", 0.5);
    assert_eq!(all.texts(["wins", "ties", "losses", "both_zero"]), ["2", "1", "1", "1"]);
    assert_eq!(all.texts(["failed", "baseline_failed", "unmeasured"]), ["1", "1", "1"]);
    assert_eq!(all.texts(["verdict", "largest", "worst"]), ["unclear", "'=hot", "worse"]);
    Row::find(&summary, ["cost", "a", "new"]).assert_near("geomean", 0.5);
    let programs = Row::find(&summary, ["memory_accesses", "", "new"]);
    programs.assert_near("geomean", 0.75);
    assert_eq!(programs.texts(["worst", "failed", "unmeasured"]), ["zip", "0", "1"]);
}

#[test]
fn metric_baseline_and_unit_can_be_chosen() {
    let run = small();
    figures(&run, ". --metric alloc_ns", ["alloc_ns", "", "new"]).assert_near("geomean", 3.0);
    figures(&run, ". --baseline new", ["cost", "", "old"]).assert_near("total_ratio", 90.0 / 28.0);
    assert_eq!(figures(&run, ". --metric credit", ["credit", "", "new"]).texts(["below_zero", "total"]), ["1", "3"]);
    for (unit, units) in [("function", "4"), ("file", "3"), ("corpus", "2")] {
        let row = figures(&run, &format!(". --unit {unit}"), ["cost", "", "new"]);
        assert_eq!(row.texts(["unit", "units"]), [unit, units]);
        row.assert_near("geomean", 0.25f64.powf(0.25));
    }
}

#[test]
fn the_printed_comparison_names_functions_and_failures() {
    let run = small();
    let text = expect(0, run.path(), "compare .");
    for expected in
        ["ns::half(int)", "out of registers", "not a measured speed-up", "memory accesses from old, -25.00%"]
    {
        assert!(text.replace('\n', " ").contains(expected), "{expected}: {text}");
    }
    assert!(expect(0, run.path(), "compare . --format markdown").contains("| new | 0.7071 |"));
    let ranked = expect(0, run.path(), "compare . --rank --variant old --top 1 --format csv");
    assert_eq!(ranked.lines().skip(1).collect::<Vec<_>>(), ["old,'=hot,a/y.mir,19,79,4,new"]);
}

#[test]
fn tests_are_corrected_for_every_variant_even_if_one_is_shown() {
    let (run, variants) = (tempdir().unwrap(), ["base", "better", "same", "worse"]);
    let table = stored::functions(10, &variants, |function, variant| function as f64 + [2.0, 1.0, 2.0, 3.0][variant]);
    stored::write(run.path(), &variants, &[("functions.csv", &table)]);
    for (variant, verdict) in [("better", "lower"), ("worse", "higher")] {
        let row = figures(&run, &format!(". --variant {variant}"), ["cost", "", variant]);
        assert_eq!(row.texts(["p_holm"]), figures(&run, ".", ["cost", "", variant]).texts(["p_holm"]));
        // Two variants differ, and `worse` has the lower p.
        let p: f64 = row.texts(["p"])[0].parse().unwrap();
        row.assert_near("p_holm", if variant == "worse" { 2.0 * p } else { p });
        assert_eq!(row.texts(["verdict"]), [verdict]);
    }
    assert_eq!(figures(&run, ". --unit file", ["cost", "", "worse"]).texts(["verdict"]), ["unclear"]);
    assert!(expect(1, run.path(), "compare . --fail-above 1.01").contains("regression: worse"));
    expect(0, run.path(), "compare . --fail-above 1.01 --variant better --variant same");
}

#[test]
fn two_runs_are_paired_by_function_and_gated() {
    let folder = tempdir().unwrap();
    for (name, variants, count, factor) in
        [("old", ["a", "b"], 20, 1.0), ("new", ["b", "c"], 20, 1.1), ("short", ["a", "b"], 18, 1.0)]
    {
        let table = stored::functions(count, &variants, |function, _| factor * (function + 1) as f64 - 1.0);
        stored::write(&folder.path().join(name), &variants, &[("functions.csv", &table)]);
    }
    figures(&folder, "old new", ["cost", "", "b"]).assert_near("geomean", 1.1);
    figures(&folder, "old new --baseline a", ["cost", "", "c"]).assert_near("geomean", 1.1);
    assert!(expect(0, folder.path(), "compare old new --fail-above 1.11").contains("c is only in the new run"));
    assert!(expect(1, folder.path(), "compare old new --fail-above 1.09").contains("1.1000, above 1.09"));
    assert!(expect(1, folder.path(), "compare old short --fail-above 2").contains("no result for 3 functions"));
    assert!(expect(1, small().path(), "compare . --fail-above 2").contains("no result for 1 function"));
}

#[test]
fn mistakes_are_named() {
    let run = small();
    for (line, expected) in [
        ("compare . --metric cots", "did you mean `cost`?"),
        ("compare . --metric status", "no metric is called `status`"),
        ("plot . --baseline olde", "did you mean `old`?"),
        ("compare . --variant x", "there are old, new"),
        ("compare . --fail-above NaN", "expected a ratio"),
        ("plot missing", "no such folder"),
    ] {
        assert!(expect(2, run.path(), line).contains(expected), "{line}");
    }
    for (from, to, expected) in [
        ("ok,4,", "ok,four,", "line 5: `cost` is \"four\""),
        ("free,t,new", "free,t,other", "line 3: the manifest has no variant `other`"),
        ("b,x.mir,skipped", "a,x.mir,free", "line 14: a second row for `free` of a under `old`"),
    ] {
        std::fs::write(run.path().join("functions.csv"), FUNCTIONS.replace(from, to)).unwrap();
        assert!(expect(2, run.path(), "compare .").contains(expected), "{expected}");
    }
}

#[test]
fn a_table_saved_by_a_spreadsheet_reads_the_same() {
    let run = small();
    let clean = expect(0, run.path(), "compare .");
    std::fs::write(run.path().join("functions.csv"), format!("\u{feff}{}", FUNCTIONS.replace('\n', "\r\n"))).unwrap();
    assert_eq!(expect(0, run.path(), "compare ."), clean);
    for column in 0..8 {
        let mut lines: Vec<_> = FUNCTIONS.lines().collect();
        lines[1..].sort_by_key(|line| std::cmp::Reverse(line.split(',').nth(column)));
        std::fs::write(run.path().join("functions.csv"), lines.join("\n")).unwrap();
        assert_eq!(expect(0, run.path(), "compare ."), clean, "sorted by column {column}");
    }
}

#[test]
fn a_wide_sweep_fits_the_terminal_and_gets_every_chart() {
    let points: Vec<_> = (0..20).map(|point| format!("a-variant-with-quite-a-long-name[k={point}]")).collect();
    let variants: Vec<_> = ["base"].into_iter().chain(points.iter().map(String::as_str)).collect();
    let run = tempdir().unwrap();
    let table = stored::functions(40, &variants, |function, variant| (function * (20 + variant) % 97) as f64);
    stored::write(run.path(), &variants, &[("functions.csv", &table)]);
    let printed = overspill::report::publish(run.path()).unwrap();
    assert!(printed.lines().all(|line| line.chars().count() <= 100), "{printed}");
    for name in ["ratios", "corpora", "sweep-k", "cost-against-bytes", "breakdown", "scatter", "profile"] {
        let chart = |extension| std::fs::read(run.path().join(format!("charts/{name}.{extension}"))).unwrap();
        assert!(chart("svg").starts_with(b"<svg") && chart("png").starts_with(b"\x89PNG"), "{name}");
    }
    let drawn = expect(0, run.path(), "plot . --metric reloads --unit file --variant base --out more");
    assert!(drawn.contains("ratios-reloads-base-by-file.svg"), "{drawn}");
}

#[test]
fn runs_with_nothing_to_show_are_published_without_nonsense() {
    let failed = "corpus,file,function,target,variant,status,cost\nc,f,,t,a,bad,\nc,f,,t,b,bad,\n".to_owned();
    let free = |count, variants| stored::functions(count, variants, |_, _| 0.0);
    let cases = [
        (&["a", "b"][..], free(1, &["a", "b"])),
        (&["a", "b"], free(0, &[])),
        (&["a"], free(3, &["a"])),
        (&["a", "b"], failed),
    ];
    for (variants, table) in cases {
        let run = tempdir().unwrap();
        stored::write(run.path(), variants, &[("functions.csv", &table)]);
        let printed = overspill::report::publish(run.path()).unwrap();
        let page = read_to_string(run.path().join("report.html")).unwrap();
        let all = printed + page.split("<script>").next().unwrap() + &expect(0, run.path(), "compare . --rank");
        assert!(!all.contains("NaN") && !all.contains("inf"), "{all}");
    }
}

#[test]
fn the_verdict_sets_a_clear_change_in_size_beside_the_cost() {
    let (run, variants) = (tempdir().unwrap(), ["old", "new"]);
    let table = stored::functions(20, &variants, |_, variant| [1.0, 3.0][variant]);
    stored::write(run.path(), &variants, &[("functions.csv", &table)]);
    let printed = expect(0, run.path(), "compare .").replace('\n', " ");
    assert!(
        printed.contains("new: higher modelled cost") && printed.contains("Also: estimated bytes -1.01%."),
        "{printed}"
    );
}
