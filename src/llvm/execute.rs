//! Runs a linked program: directly, under an emulator or under cachegrind.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{io, thread};

use serde::{Deserialize, Serialize};

use super::cache::Key;
use super::tools::other_tool;
use super::{Error, Program, files};
use crate::target::LlcFacts;

/// A program that prints more than this is taken to be stuck in a loop.
const MAX_OUTPUT_BYTES: u64 = 1 << 30;
const POLL: Duration = Duration::from_millis(5);

/// What a program did, whole: the C library and code left to LLVM count too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Executed {
    /// Instructions.
    pub instructions: u64,
    /// Memory reads. An instruction that updates memory in place is one read.
    pub reads: u64,
    /// Memory writes.
    pub writes: u64,
}

/// One run of a workload.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Execution {
    /// How it ended, unless with status 0.
    pub failure: Option<String>,
    /// A hash of its standard output and of the files that it left in its folder.
    pub output: String,
    /// Present if it ran under cachegrind.
    pub executed: Option<Executed>,
}

/// What starts the program.
pub(super) enum Runner {
    Direct,
    Emulator(PathBuf),
    Cachegrind(PathBuf),
}

impl Runner {
    /// The same name every time, since its length moves the stack.
    pub const EXECUTABLE: &str = "program";

    /// Only native programs can be counted.
    pub fn new(facts: &LlcFacts, count: bool) -> Result<Self, Error> {
        Ok(match (facts.is_native(), count) {
            (true, false) => Self::Direct,
            (true, true) => Self::Cachegrind(other_tool("valgrind", "valgrind")?),
            (false, _) => Self::Emulator(other_tool(facts.emulator, "qemu-user")?),
        })
    }

    pub fn key(&self) -> Result<Key, Error> {
        match self {
            Self::Direct => Ok(Key::new("run")),
            Self::Emulator(tool) | Self::Cachegrind(tool) => Key::new("run").with_tool(tool),
        }
    }

    /// Runs the executable in `folder`, on a copy of the workload's files and with no environment.
    pub fn run(&self, program: &Program, folder: &Path) -> Result<Execution, Error> {
        let [work, stdout, profile] = ["work", "stdout", "profile"].map(|name| folder.join(name));
        program.copy_data(&work)?;
        let stdin = match program.workload.stdin.as_ref().map(|file| program.folder.join(file)) {
            Some(path) => File::open(&path).map_err(|cause| Error::in_file(&path, cause))?.into(),
            None => Stdio::null(),
        };
        let mut command = self.command();
        command.args(&program.workload.run).current_dir(&work).env_clear();
        command.stdin(stdin).stdout(File::create(&stdout).map_err(Error::io(&stdout))?).stderr(Stdio::null());
        let timeout = Duration::from_secs(program.workload.timeout_seconds);
        let status = command.spawn().and_then(|child| wait(child, timeout, &stdout)).map_err(Error::io(folder))?;
        let status =
            status.ok_or_else(|| Error::Tool { tool: "workload".into(), log: "it did not end in time".into() })?;

        let written = files::below(&work, &|_| true)?.into_iter().map(|file| work.join(file));
        let executed = match self {
            Self::Cachegrind(_) if status.success() => totals(&String::from_utf8_lossy(&files::read(&profile)?)),
            _ => None,
        };
        Ok(Execution {
            failure: (!status.success()).then(|| status.to_string()),
            output: Key::new("output").with_files(written.chain([stdout]))?.text(),
            executed,
        })
    }

    fn command(&self) -> Command {
        let executable = format!("../{}", Self::EXECUTABLE);
        let (tool, flags): (_, &[_]) = match self {
            Self::Direct => return Command::new(executable),
            Self::Emulator(tool) => (tool, &[]),
            Self::Cachegrind(tool) => {
                (tool, &["--tool=cachegrind", "--cache-sim=yes", "--vgdb=no", "--cachegrind-out-file=../profile"])
            }
        };
        let mut command = Command::new(tool);
        command.args(flags).arg(executable);
        command
    }
}

/// `None` if the child had to be stopped.
fn wait(mut child: Child, timeout: Duration, stdout: &Path) -> io::Result<Option<ExitStatus>> {
    let start = Instant::now();
    while start.elapsed() < timeout && stdout.metadata().is_ok_and(|file| file.len() < MAX_OUTPUT_BYTES) {
        if let Some(status) = child.try_wait()? {
            return Ok(Some(status));
        }
        thread::sleep(POLL);
    }
    child.kill()?;
    child.wait().map(|_| None)
}

fn totals(profile: &str) -> Option<Executed> {
    let words = |key| Some(profile.lines().find_map(|line| line.strip_prefix(key))?.split_whitespace());
    let total = |event| words("events:")?.zip(words("summary:")?).find(|(name, _)| *name == event)?.1.parse().ok();
    Some(Executed { instructions: total("Ir")?, reads: total("Dr")?, writes: total("Dw")? })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn totals_are_found_by_event_name() {
        let profile = "events: Ir I1mr Dr D1mr Dw \nfn=main\n0 1 2 3 4 5\nsummary: 100 2 30 4 20\n";
        assert_eq!(totals(profile), Some(Executed { instructions: 100, reads: 30, writes: 20 }));
        assert_eq!(totals("events: Ir\nsummary: 100\n"), None);
    }
}
