//! What a run writes, and where.

use overspill::allocator::Params;
use overspill::experiment::results::Run;
use overspill::experiment::{Config, RunOptions};

use super::{CONFIG, Desk, column};

#[test]
fn the_quickstart_runs_anywhere_into_an_ignored_folder() {
    let desk = Desk::new();
    let printed = desk.expect(0, "run --set generate.functions=2");
    let folder = printed.split([' ', ';']).find(|word| word.starts_with("results/runs/quickstart-")).unwrap();
    for name in ["summary.csv", "manifest.json", "report.html", "charts/ratios.svg"] {
        assert!(!desk.read(&format!("{folder}/{name}")).is_empty());
    }
    assert_eq!(desk.read("results/runs/.gitignore"), "*\n");
    let (rows, timings) = (desk.rows(&format!("{folder}/functions.csv")), desk.rows(&format!("{folder}/timings.csv")));
    assert!(rows.len() > 400 && rows.iter().all(|row| row["status"] == "ok"));
    assert_eq!(column(&rows, "variant"), column(&timings, "variant"));
    assert!(timings.iter().all(|row| row["alloc_ns"].parse::<u64>().unwrap() > 0));
}

#[test]
fn rows_are_complete_and_the_same_for_any_jobs() {
    let desk = Desk::new();
    desk.expect(0, "run small.toml --out one --jobs 1");
    desk.expect(0, "run small.toml --out five --jobs 5");
    for name in ["functions.csv", "summary.csv", "manifest.json"] {
        assert_eq!(desk.read(&format!("one/{name}")), desk.read(&format!("five/{name}")), "{name}");
    }
    let columns = "corpus,file,function,target,variant,status,instructions,cost,spills,reloads,copies,remats,";
    assert!(desk.read("one/functions.csv").starts_with(columns));
    assert!(desk.read("one/timings.csv").starts_with("corpus,file,function,variant,alloc_ns\n"));
    let rows = desk.rows("one/functions.csv");
    assert_eq!(column(&rows, "eviction.bias"), ["", "0.25", "4"].repeat(45));
    for row in &rows {
        let parts: f64 =
            row.iter().filter(|(name, _)| name.starts_with("cost_")).map(|(_, it)| it.parse::<f64>().unwrap()).sum();
        assert!((parts - row["cost"].parse::<f64>().unwrap()).abs() <= 1e-9 * parts.abs().max(1.0), "{row:?}");
    }
}

#[test]
fn a_point_of_a_sweep_has_the_rows_that_it_has_alone_and_its_own_times() {
    let desk = Desk::new();
    desk.expect(0, "run small.toml --set weight.hinted=[1,1.01,2,4,8] --shard 1/3 --out swept");
    desk.expect(0, "run small.toml --set weight.hinted=[4] --shard 1/3 --out alone");
    let mut swept = desk.rows("swept/functions.csv");
    assert_eq!(desk.rows("swept/timings.csv").len(), swept.len());
    swept.retain(|row| row["weight.hinted"].starts_with('4'));
    assert_eq!(swept, desk.rows("alone/functions.csv"));
}

#[test]
fn every_variant_is_scored_with_the_runs_weights() {
    let desk = Desk::new();
    // With one block and these weights, the cost of reloads is their number.
    let other =
        "[[variant]]\nname = \"other\"\npreset = \"greedy\"\nfrequency.source = \"loop-depth\"\nprice.load = 100";
    desk.write(
        "scored.toml",
        &format!("cost = {{ instruction = 0, load = 1, store = 0, callee_save = 0 }}\n{CONFIG}{other}"),
    );
    desk.expect(
        0,
        "run scored.toml --set generate.shape=straight --set generate.constants=0 --set generate.pressure=30 --out out",
    );
    let rows = desk.rows("out/functions.csv");
    assert_eq!(column(&rows, "cost_reloads"), column(&rows, "reloads"));
    assert!(rows.iter().any(|row| row["variant"] == "other" && row["reloads"] != "0"));
}

#[test]
fn results_are_overwritten_only_by_themselves_or_by_force() {
    let desk = Desk::new();
    desk.expect(0, "run small.toml --out out");
    let first = desk.read("out/functions.csv");
    assert!(desk.expect(2, "run small.toml --out out --set seed=2").contains("--force"));
    assert_eq!(desk.read("out/functions.csv"), first);
    desk.expect(0, "run small.toml --out out");
    desk.expect(0, "run small.toml --out out --set seed=2 --force");
    assert_ne!(desk.read("out/functions.csv"), first);
}

#[test]
fn paths_are_relative_to_the_config_and_the_flag_replaces_them() {
    let desk = Desk::new();
    desk.expect(0, "generate --functions 2 --set size=20 -o study/mir/deep/a.mir");
    desk.expect(0, "generate --functions 3 --set size=20 -o =other.mir");
    desk.write("study/test.toml", "[[corpus]]\npath = \"mir\"\n[[variant]]\nname = \"v\"");
    desk.expect(0, "run study/test.toml --out own");
    assert!(desk.rows("own/functions.csv").iter().all(|row| row["corpus"] == "mir" && row["file"] == "deep/a.mir"));
    desk.expect(0, "run study/test.toml --corpus =other.mir --out given");
    assert_eq!(column(&desk.rows("given/functions.csv"), "file"), ["'=other.mir"; 3]);
}

#[test]
fn a_variant_built_in_rust_runs_and_is_found_again() {
    let desk = Desk::new();
    let mut params = Params::default();
    params.registers.limit = 6;
    let mut experiment = Config::read(desk.path("small.toml")).unwrap().expand().unwrap();
    experiment.add_variant("mine", params.clone()).unwrap();
    assert!(experiment.add_variant("biased", params.clone()).is_err());
    let finished = experiment.run(&RunOptions { out: Some(desk.path("out")), ..RunOptions::default() }).unwrap();
    assert_eq!((finished.run.manifest.tally.rows, finished.run.manifest.tally.failed), (180, 0));

    let (run, last) = (Run::open(desk.path("out")).unwrap(), desk.rows("out/functions.csv").pop().unwrap());
    assert_eq!((run.params("mine").unwrap(), &run.settings().unwrap()), (params, experiment.settings()));
    let module = run.module(&last["corpus"], &last["file"]).unwrap();
    let function = module.function(module.len() - 1).unwrap().function;
    assert_eq!((&function.name, &function.code.insts.len().to_string()), (&last["function"], &last["instructions"]));
}

#[test]
fn a_config_chooses_the_unit_and_only_scoring_sets_runs_apart() {
    let desk = Desk::new();
    desk.write("by-file.toml", &format!("unit = \"file\"\n{}", super::CONFIG.replace("small", "other")));
    let printed = desk.expect(0, "run by-file.toml --out files");
    assert!(printed.split_whitespace().collect::<Vec<_>>().join(" ").contains("over 3 files"), "{printed}");
    assert!(column(&desk.rows("files/summary.csv"), "unit").iter().all(|unit| *unit == "file"));
    assert!(desk.expect(0, "compare files --format csv").contains(",file,3,"));
    assert!(desk.expect(0, "compare files --format csv --unit function").contains(",function,45,"));

    desk.expect(0, "run small.toml --set generate.functions=2 --out plain");
    desk.expect(0, "run small.toml --set generate.functions=2 --set cost.load=9 --out dear");
    assert!(!desk.expect(0, "compare files plain").contains("different scales"));
    assert!(desk.expect(0, "compare plain dear").contains("different scales"));
}

#[test]
fn every_variant_of_a_function_gets_the_same_bound_below_its_cost() {
    let desk = Desk::new();
    desk.expect(0, "run small.toml --set measure.bound=true -o out");
    let rows = desk.rows("out/functions.csv");
    let number = |row: &super::Row, name: &str| row[name].parse::<f64>().unwrap();
    assert!(rows.iter().all(|row| number(row, "bound") <= number(row, "cost")));
    assert!(rows.iter().any(|row| number(row, "bound_reloads") > 0.0));
    assert!(rows.chunks(3).all(|variants| variants.iter().all(|row| row["bound"] == variants[0]["bound"])));
}
