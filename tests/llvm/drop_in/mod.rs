//! `overspill cc`, `c++` and `cargo`: the result differs from the stock tool's only in register allocation.

mod builds;
mod code;
mod debug;
mod failures;

use std::fs;

use serde_json::Value;

use crate::sandbox::{Printed, Sandbox};

const VERIFY: &str = "-mllvm -verify-machineinstrs";

/// Few registers, so that even small programs need every kind of edit.
const STARVED: &str = "OVERSPILL_SET=registers.limit=8";

impl Sandbox {
    /// Runs `overspill ARGUMENTS` under `settings`, and gives what it printed and the rows that it logged.
    fn logged(&self, settings: &str, arguments: &str) -> (Printed, Vec<Value>) {
        let (log, binary) = (self.path("log"), env!("CARGO_BIN_EXE_overspill"));
        fs::write(&log, "").unwrap();
        let printed = self.run(&format!("env 'OVERSPILL_LOG={}' {settings} '{binary}' {arguments}", log.display()));
        (printed, self.read("log").lines().map(|line| serde_json::from_str(line).unwrap()).collect())
    }

    /// The same, for a command that must allocate something, leave nothing to LLVM, and print no warning.
    fn all_ours(&self, settings: &str, arguments: &str) -> Vec<Value> {
        let (printed, rows) = self.logged(settings, arguments);
        let left: Vec<_> = rows.iter().filter(|row| row["status"] != "ok").collect();
        assert!(!rows.is_empty() && left.is_empty() && printed.err.is_empty(), "{arguments}: {left:?} {}", printed.err);
        rows
    }

    fn are_equal(&self, one: &str, other: &str) -> bool {
        fs::read(self.path(one)).unwrap() == fs::read(self.path(other)).unwrap()
    }
}
