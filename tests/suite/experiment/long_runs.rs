//! Interruptions, failures of single functions, and shards.

use std::process::Stdio;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use overspill::allocator::{Params, Plugin, Priority, RangeView};
use overspill::experiment::{Config, RunOptions};

use super::{Desk, column};

fn assert_same_results(desk: &Desk, first: &str, second: &str) {
    for name in ["functions.csv", "summary.csv", "manifest.json", "report.html"] {
        assert!(desk.read(&format!("{first}/{name}")) == desk.read(&format!("{second}/{name}")), "{name} differs");
    }
    let timed = |folder| desk.rows(&format!("{folder}/timings.csv")).into_iter().map(|mut row| row.remove("function"));
    assert!(timed(first).eq(timed(second)));
}

#[test]
fn a_killed_run_resumes_and_keeps_others_out_meanwhile() {
    let desk = Desk::new();
    let command = "run small.toml --set generate.functions=1500 --jobs 1 --out";
    let mut child = desk.command(&format!("{command} broken")).stdout(Stdio::null()).spawn().unwrap();
    while !desk.path("broken/unfinished/checkpoint.json").exists() {
        assert!(child.try_wait().unwrap().is_none(), "the run ended before it could be killed");
        std::thread::sleep(Duration::from_millis(1));
    }
    child.kill().unwrap();
    child.wait().unwrap();

    let lock = std::fs::File::open(desk.path("broken/.lock")).unwrap();
    lock.lock().unwrap();
    assert!(desk.expect(2, &format!("{command} broken --force")).contains("another run is writing"));
    lock.unlock().unwrap();
    assert!(desk.expect(2, "run small.toml --out broken").contains("unfinished"));
    assert!(desk.expect(0, &format!("{command} broken")).contains("resuming"));
    desk.expect(0, &format!("{command} whole"));
    assert_same_results(&desk, "broken", "whole");
}

#[test]
#[cfg(unix)]
fn a_run_that_cannot_write_fails_and_then_resumes() {
    let desk = Desk::new();
    let script = "trap '' XFSZ; ulimit -f 24; exec \"$0\" run small.toml --out broken";
    let mut shell = std::process::Command::new("sh");
    let output =
        shell.args(["-c", script, env!("CARGO_BIN_EXE_overspill")]).current_dir(desk.path("")).output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{output:?}");
    desk.expect(0, "run small.toml --out broken");
    desk.expect(0, "run small.toml --out whole");
    assert_same_results(&desk, "broken", "whole");
}

/// Panics in some functions, in the middle of their allocation.
struct Fragile(AtomicU32);

impl Priority for Fragile {
    fn name(&self) -> &'static str {
        "fragile"
    }

    fn key(&self, _: RangeView) -> u32 {
        assert!(self.0.fetch_add(1, Ordering::Relaxed) % 300 < 299, "an unlucky range");
        0
    }
}

#[test]
fn a_panic_costs_one_row() {
    let desk = Desk::new();
    let mut experiment = Config::read(desk.path("small.toml")).unwrap().expand().unwrap();
    let mut fragile = Params::default();
    fragile.queue.priority = Plugin(Box::leak(Box::new(Fragile(AtomicU32::new(0)))));
    experiment.add_variant("fragile", fragile).unwrap();
    experiment.add_variant("after", Params::default()).unwrap();
    let run = experiment.run(&RunOptions { out: Some(desk.path("out")), ..RunOptions::default() }).unwrap().run;
    assert!((1..45).contains(&run.manifest.tally.failed), "{:?}", run.manifest.tally);

    let rows = desk.rows("out/functions.csv");
    assert!(rows.iter().all(|row| row["status"] == "ok" || (row["variant"] == "fragile" && row["status"] == "panic")));
    assert!(rows.len() == 45 * 5 && rows.chunks(5).all(|function| function[0]["cost"] == function[4]["cost"]));
}

#[test]
fn merged_shards_equal_the_whole_run() {
    let desk = Desk::new();
    desk.expect(0, "generate --functions 7 --set size=30 -o mir/a.mir");
    desk.expect(0, "generate --functions 1 --set size=30 -o mir/b.mir");
    desk.write("mir/c.mir", "not MIR");
    desk.write("small.toml", &format!("{}[[corpus]]\npath = \"mir\"", super::CONFIG));
    desk.expect(1, "run small.toml --out whole");
    for shard in 1..=3 {
        desk.command(&format!("run small.toml --shard {shard}/3 --out {shard}")).output().unwrap();
        assert!((45..65).contains(&desk.rows(&format!("{shard}/functions.csv")).len()));
    }
    desk.expect(1, "merge 3 1 2 --out merged");
    assert_same_results(&desk, "merged", "whole");
    assert_eq!(column(&desk.rows("merged/functions.csv"), "file").last(), Some(&"c.mir"));
}

#[test]
fn merge_names_missing_duplicate_foreign_and_damaged_shards() {
    let desk = Desk::new();
    for (out, flags) in [("a", "1/3"), ("b", "2/3"), ("b2", "2/3"), ("c", "3/3"), ("other", "3/3 --set seed=9")] {
        desk.expect(0, &format!("run small.toml --out {out} --shard {flags}"));
    }
    let message = desk.expect(2, "merge other a b b2 --out merged");
    for fault in [
        "missing: shard 3/3",
        "duplicate: shard 2/3 is both b and b2",
        "foreign: other (shard 3/3) differs from a in its seed",
    ] {
        assert!(message.contains(fault), "{message}");
    }
    assert!(desk.expect(2, "merge a b c --out a --force").contains("one of the shards"));
    desk.write("c/functions.csv", &desk.read("c/functions.csv").split_inclusive('\n').take(4).collect::<String>());
    assert!(desk.expect(2, "merge a b c --out merged").contains("it has 3 rows"));
    assert!(!desk.path("merged/functions.csv").exists());
    for shard in ["0/3", "4/3", "3", "1/1001"] {
        desk.expect(2, &format!("run small.toml --shard {shard}"));
    }
}
