//! `run`, `merge`, `tune`, `generate` and `list`, through the binary.

mod bad_input;
mod commands;
mod idle_keys;
mod kept_files;
mod long_runs;
mod policies;
mod runs;
mod stored;
mod tune;

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

/// 45 small functions in three files, under three variants.
const CONFIG: &str = r#"
name = "small"
baseline = "control"

[[corpus]]
name = "loops"
generate = { target = "thumb2", shape = "loops", functions = 45, size = 40 }

[[variant]]
name = "control"
preset = "greedy"

[[variant]]
name = "biased"
preset = "greedy"
eviction.policy = "code-size-bias"
sweep = { "eviction.bias" = [0.25, 4] }
"#;

type Row = HashMap<String, String>;

/// An empty folder to run in, but for `small.toml`.
struct Desk(TempDir);

impl Desk {
    fn new() -> Self {
        let desk = Self(tempfile::Builder::new().prefix("with space").tempdir().unwrap());
        desk.write("small.toml", CONFIG);
        desk
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    fn rows(&self, name: &str) -> Vec<Row> {
        csv::Reader::from_path(self.path(name)).unwrap().deserialize().map(Result::unwrap).collect()
    }

    fn command(&self, words: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_overspill"));
        command.current_dir(self.0.path()).args(words.split(' '));
        command
    }

    /// Runs overspill, which must end with `status`. Gives its standard output, then its standard error.
    fn expect(&self, status: i32, words: &str) -> String {
        crate::binary::expect(status, self.0.path(), words)
    }
}

fn column<'a>(rows: &'a [Row], name: &str) -> Vec<&'a str> {
    rows.iter().map(|row| row[name].as_str()).collect()
}
