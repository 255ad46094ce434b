//! Which measure leads, what counts as independent, and what is said beside the ratios.

use std::fmt::Write;
use std::fs::read_to_string;
use std::path::Path;

use overspill::experiment::results::{CorpusRecord, Manifest};
use tempfile::{TempDir, tempdir};

use super::expect;
use super::stored::{self, Row};

const VARIANTS: [&str; 2] = ["old", "new"];

fn run(variants: &[&str], tables: &[(&str, &str)], change: impl FnOnce(&mut Manifest)) -> TempDir {
    let folder = tempdir().unwrap();
    stored::write(folder.path(), variants, tables);
    let mut manifest = Manifest::read(&folder.path().join("manifest.json")).unwrap();
    change(&mut manifest);
    manifest.write(&folder.path().join("manifest.json")).unwrap();
    folder
}

/// What `compare` prints, with single spaces between all words.
fn words(run: &Path, flags: &str) -> String {
    expect(0, run, format!("compare . {flags}").trim()).split_whitespace().collect::<Vec<_>>().join(" ")
}

fn summary(run: &TempDir, flags: &str, metric: &str, variant: &str) -> Row {
    Row::find(&expect(0, run.path(), format!("compare . --format csv {flags}").trim()), [metric, "", variant])
}

#[track_caller]
fn assert_has(text: &str, expected: &str) {
    assert!(text.contains(expected), "{expected}: {text}");
}

#[test]
fn one_program_built_twice_is_one_unit() {
    let mut functions = "corpus,file,function,target,variant,status,cost\n".to_owned();
    let mut programs = "corpus,program,target,variant,status,memory_accesses\n".to_owned();
    // The second build of lua is known by its functions alone. Every program has a `main`.
    for (corpus, folder, source) in
        [("x86", "lua", "l"), ("x86", "zip", "z"), ("arm", "zip", "z"), ("pgo", "lua-5", "l")]
    {
        for (variant, value) in VARIANTS.into_iter().zip([10, if source == "l" { 8 } else { 9 }]) {
            writeln!(programs, "{corpus},{folder},t,{variant},ok,{value}").unwrap();
            for function in (1..=4).map(|number| format!("{source}{number}")).chain(["main".into()]) {
                writeln!(functions, "{corpus},{folder}/a.mir,{function},t,{variant},ok,{value}").unwrap();
            }
        }
    }
    let run = run(&VARIANTS, &[("functions.csv", &functions), ("programs.csv", &programs)], |manifest| {
        manifest.corpora =
            ["x86", "arm", "pgo"].map(|name| CorpusRecord { name: name.into(), ..Default::default() }).into();
    });
    assert_eq!(summary(&run, "", "memory_accesses", "new").texts(["pairs", "units"]), ["4", "2"]);
    for (unit, units) in [("function", "10"), ("file", "2"), ("program", "2"), ("corpus", "1")] {
        assert_eq!(summary(&run, &format!("--unit {unit}"), "cost", "new").texts(["pairs", "units"]), ["20", units]);
    }
    assert_has(&words(run.path(), ""), "over 2 programs, since builds of one program count once");
    let tables = expect(0, run.path(), "compare . --by-corpus --format markdown");
    assert_has(
        &tables,
        "geometric mean over programs\n\n| corpus | new |\n| --- | --: |\n| x86 | 0.8485  |\n| arm | 0.9000  |",
    );
    assert_has(&tables, "the worst program\n\n| corpus | new |\n| --- | --: |\n| x86 | 0.9000 |");
    assert_has(&tables, "| x86 | 2 | 2 | 1.00 | 1.11 |");
}

#[test]
fn no_variant_under_test_chooses_the_functions_that_spill() {
    // `eager` spills in both functions, and gains only in the one where nothing else does.
    let table = "corpus,file,function,target,variant,status,cost,uses_slots
c,f,light,t,eager,ok,0,1\nc,f,light,t,plain,ok,7,0\nc,f,light,t,llvm,ok,7,0
c,f,heavy,t,eager,ok,9,1\nc,f,heavy,t,plain,ok,19,1\nc,f,heavy,t,llvm,ok,19,1
c,f,third,t,eager,ok,1,0\nc,f,third,t,plain,ok,1,0\nc,f,third,t,llvm,ok,3,1\n";
    for (llvm, pairs, ratio) in [(None, "1", 2.0), (Some("greedy, llc 22"), "2", 2f64.sqrt())] {
        let run = run(&["eager", "plain", "llvm"], &[("functions.csv", table)], |it| {
            it.variants[2].llvm = llvm.map(Into::into)
        });
        let row = summary(&run, "", "cost", "plain");
        assert_eq!(row.texts(["spilling_pairs", "baseline_with_slots", "with_slots"]), [pairs, "2", "1"]);
        row.assert_near("spilling", ratio);
        summary(&run, "--baseline plain", "cost", "eager").assert_near("spilling", 1.0 / ratio);
    }
}

/// Two programs in eight layouts. `new` and the control take these multiples of the baseline's time, give or take `noise`.
fn timed(new: f64, control: f64, noise: f64) -> TempDir {
    let mut times = "corpus,program,target,variant,role,layout,seconds,cycles\n".to_owned();
    let mut programs = "corpus,program,target,variant,status,seconds,memory_accesses\n".to_owned();
    for program in ["lua", "zip"] {
        writeln!(programs, "c,{program},t,old,ok,1,100\nc,{program},t,new,ok,{new},90").unwrap();
        for layout in 0..8 {
            let (base, error) = (1.0 + f64::from(layout) / 10.0, if layout % 2 == 0 { noise } else { -noise }.exp());
            for (side, factor) in [("old,variant", 1.0), ("new,variant", new * error), ("old,control", control / error)]
            {
                writeln!(times, "c,{program},t,{side},{layout},{},", base * factor).unwrap();
            }
        }
    }
    let functions = stored::functions(20, &VARIANTS, |_, variant| [3.0, 1.0][variant]);
    run(&VARIANTS, &[("functions.csv", &functions), ("programs.csv", &programs), ("times.csv", &times)], |_| {})
}

#[test]
fn time_leads_with_intervals_over_layouts() {
    let run = timed(0.98, 1.0, 0.005);
    let printed = overspill::report::publish(run.path()).unwrap().replace('\n', " ");
    // The error of each program is 0.005 / sqrt(7), of their mean 0.005 / sqrt(14), and t is 2.1448.
    assert_has(&printed, "new: lower run time than old, -2.00% (95%: -2.28% to -1.72%). Also: memory accesses -10.00%");
    assert_has(&printed, "The baseline, timed against itself: ");
    assert!(printed.find("Run time against") < printed.find("Modelled cost against"));
    let page = read_to_string(run.path().join("report.html")).unwrap();
    assert!(page.split("data-chart=").nth(1).unwrap().starts_with("\"ratios-seconds\""));
    assert_eq!(summary(&run, "", "seconds", "new").texts(["unit", "units"]), ["layout", "8"]);
    assert_eq!(summary(&run, "--unit program", "seconds", "new").texts(["unit", "units"]), ["program", "2"]);
}

#[test]
fn a_noisy_machine_decides_only_large_effects() {
    for (new, control, noise, verdict) in [
        (0.98, 1.02, 0.005, "too noisy"),
        (1.1, 1.02, 0.005, "higher"),
        (0.99, 1.0, 0.05, "too noisy"),
        (1.001, 1.0, 0.005, "unclear"),
    ] {
        let run = timed(new, control, noise);
        assert_eq!(summary(&run, "", "seconds", "new").texts(["verdict"]), [verdict], "{new} {control} {noise}");
        assert_eq!(words(run.path(), "").contains("new: too noisy to decide"), verdict == "too noisy");
    }
}

const BUILT: &str = "corpus,file,function,target,variant,status,cost,memory_accesses,bytes,frame_bytes
c,a,hot,t,old,ok,9,1000,10,16\nc,a,hot,t,new,ok,4,1500,9,24\nc,a,cold,t,old,ok,9,1,30,16\nc,a,cold,t,new,ok,4,50,27,24
c,b,left,t,old,ok,0,,,\nc,b,left,t,new,ok,0,,,\n";

#[test]
fn counts_lead_the_model_and_a_run_about_bytes_opens_with_bytes() {
    for (key, value, opening) in [
        ("seed", toml::Value::from(1), "in memory accesses from old, +54.85%"),
        ("measure.bytes", true.into(), "new: lower bytes than old, -10.00%"),
        ("lead", "frame_bytes".into(), "new: higher stack frame bytes than old, +50.00%"),
    ] {
        let run =
            run(&VARIANTS, &[("functions.csv", BUILT)], |manifest| _ = manifest.settings.insert(key.into(), value));
        let printed = words(run.path(), "");
        assert_has(printed.split("Also:").next().unwrap(), opening);
        assert_has(&printed, "stack frame bytes");
    }
}

#[test]
fn executed_counts_rank_by_what_is_lost_and_not_by_ratio() {
    let run = run(&VARIANTS, &[("functions.csv", BUILT)], |_| {});
    let ranked = expect(0, run.path(), "compare . --rank --variant new --metric memory_accesses --top 1 --format csv");
    assert!(ranked.lines().nth(1).unwrap().starts_with("new,hot,a,1000,1500,"), "{ranked}");
}

#[test]
fn the_share_that_llvm_compiled_alone_is_told() {
    let objects = "corpus,file,target,variant,status,bytes,llvm_alone,llvm_alone_bytes
c,a,t,old,ok,40,0,0\nc,a,t,new,ok,36,0,0\nc,b,t,old,compiled by LLVM alone,10,1,10\nc,b,t,new,compiled by LLVM alone,10,1,10\n";
    let run = run(&VARIANTS, &[("functions.csv", BUILT), ("objects.csv", objects)], |_| {});
    let printed = overspill::report::publish(run.path()).unwrap().replace('\n', " ");
    for text in [printed, read_to_string(run.path().join("report.html")).unwrap()] {
        assert_has(&text, "LLVM compiled 33% of the built functions alone (1 of 3), which are 20% of the code");
    }
}

#[test]
fn the_gap_to_the_bound_is_divided_and_ranked() {
    let table = "corpus,file,function,target,variant,status,cost,cost_reloads,cost_copies,bound,bound_reloads,bound_copies
c,f,far,t,old,ok,7,4,3,1,1,0\nc,f,far,t,new,ok,3,1,2,1,1,0\nc,f,tight,t,old,ok,4,4,0,4,4,0\nc,f,tight,t,new,ok,4,4,0,4,4,0
c,f,unmodelled,t,old,ok,99,99,0,,,\nc,f,unmodelled,t,new,ok,99,99,0,,,\n";
    let bounded = run(&VARIANTS, &[("functions.csv", table)], |_| {});
    let printed = words(bounded.path(), "");
    assert_has(&printed, "old 2.0000 - 1 2 new 1.4142 - 1 2");
    assert_has(&printed, "variant reloads copies old 50% 50% new 0% 100%");
    let ranked = expect(0, bounded.path(), "compare . --rank --bound --format csv");
    assert_eq!(ranked.lines().skip(1).collect::<Vec<_>>(), ["old,far,f,1,7,4", "new,far,f,1,3,2"]);
    assert_has(
        &expect(2, run(&VARIANTS, &[("functions.csv", BUILT)], |_| {}).path(), "compare . --rank --bound"),
        "measure.bound",
    );
}
