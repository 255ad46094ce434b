//! No command loses a file that is not its own, and no row is stored under the hash of another file.

use std::sync::atomic::{AtomicBool, Ordering};

use overspill::experiment::{Config, Observer, RunError, RunOptions};

use super::Desk;

const SMALL: &str = "run small.toml --set generate.functions=2";

#[test]
fn a_rerun_deletes_its_own_stale_charts_and_no_others() {
    let desk = Desk::new();
    desk.expect(0, &format!("{SMALL} --out out"));
    let sweep = desk.path("out/charts/sweep-eviction-bias.svg");
    let mine = ["out/charts/mine.svg", "out/charts/photo.png", "out/notes.txt"];
    mine.iter().for_each(|name| desk.write(name, "mine"));
    desk.expect(0, &format!("{SMALL} --out out"));
    assert!(sweep.exists());
    desk.expect(0, &format!("{SMALL} --set eviction.bias=1 --out out --force"));
    assert!(!sweep.exists());
    assert!(mine.iter().all(|name| desk.read(name) == "mine"));
}

#[test]
fn force_replaces_nothing_in_a_folder_that_was_never_a_run() {
    let desk = Desk::new();
    desk.write("paper/charts/figure.svg", "mine");
    assert!(desk.expect(2, &format!("{SMALL} --out paper")).contains("--force"));
    desk.expect(0, &format!("{SMALL} --out paper --force"));
    assert_eq!(desk.read("paper/charts/figure.svg"), "mine");
    for name in ["manifest.json", "summary.csv", "report.html", "programs.csv"] {
        desk.write(&format!("has-{name}/{name}"), "{}");
        assert!(desk.expect(2, &format!("{SMALL} --out has-{name} --force")).contains(&format!("replace its {name}")));
        assert_eq!(desk.read(&format!("has-{name}/{name}")), "{}");
    }
}

#[test]
fn no_command_writes_over_its_input_or_a_stored_run() {
    let desk = Desk::new();
    desk.expect(0, "generate --functions 1 --set size=20 -o mir/a.mir");
    desk.write("mir/program.toml", "");
    desk.expect(0, "run small.toml --corpus mir --out out");
    for (command, kept) in [
        ("alloc mir/a.mir", "mir/../mir/a.mir"),
        ("alloc mir/a.mir", "mir/program.toml"),
        ("alloc mir/a.mir", "out/timings.csv"),
        ("explain mir/a.mir", "mir/a.mir"),
        ("explain out", "out/functions.csv"),
        ("explain out", "out/manifest.json"),
        ("explain out", "out/report.html"),
        ("explain out", "mir/a.mir"),
    ] {
        let before = desk.read(kept);
        assert!(desk.expect(2, &format!("{command} -o {kept}")).contains("would overwrite"), "{command} -o {kept}");
        assert_eq!(desk.read(kept), before);
    }
    for _ in 0..2 {
        desk.expect(0, "explain out -o out/why.html");
    }
}

#[test]
#[cfg(unix)]
fn a_failed_write_leaves_the_old_file() {
    let desk = Desk::new();
    desk.expect(0, "generate --functions 4 -o in.mir");
    desk.write("old.mir", "old");
    for command in ["generate -o old.mir", "alloc in.mir -o old.mir", "explain in.mir --function f0 -o old.mir"] {
        let mut shell = std::process::Command::new("sh");
        shell.args([
            "-c",
            &format!("trap '' XFSZ; ulimit -f 1; exec \"$0\" {command}"),
            env!("CARGO_BIN_EXE_overspill"),
        ]);
        assert_eq!(shell.current_dir(desk.path("")).output().unwrap().status.code(), Some(1), "{command}");
        assert_eq!(desk.read("old.mir"), "old");
    }
}

/// Writes a file once the run has taken its hashes.
struct Meddler<'a>(&'a Desk, String, AtomicBool);

impl Observer for Meddler<'_> {
    fn start(&self, _: u64, _: u64) {
        if !self.2.swap(true, Ordering::Relaxed) {
            self.0.write("mir/b.mir", &self.1);
        }
    }
}

#[test]
fn a_corpus_file_that_is_replaced_stops_the_run_and_one_that_is_only_touched_does_not() {
    let desk = Desk::new();
    desk.expect(0, "generate --functions 1 --set size=20 -o mir/a.mir");
    desk.expect(0, "generate --functions 1 --set size=20 --seed 2 -o mir/b.mir");
    let experiment = Config::read(desk.path("small.toml")).unwrap().corpus(desk.path("mir")).expand().unwrap();
    let run = |out, text| {
        let observer = &Meddler(&desk, desk.read(text), AtomicBool::new(false));
        experiment.run(&RunOptions { out: Some(desk.path(out)), observer, ..RunOptions::default() }).map(drop)
    };
    run("touched", "mir/b.mir").unwrap();
    assert!(matches!(run("out", "mir/a.mir"), Err(RunError::Changed(path)) if path.ends_with("b.mir")));
    assert!(!desk.path("out/manifest.json").exists());
    desk.expect(0, "run small.toml --corpus mir --out out");
}
