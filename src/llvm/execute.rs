//! Runs a linked program: directly, under an emulator or under valgrind.

use std::fs::{self, File};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::cache::Key;
use super::supervise::supervise;
use super::tools::other_tool;
use super::{Error, Program, files};
use crate::target::LlcFacts;

/// Hangup, interrupt, kill and terminate: these come from outside, and say nothing of the program's code.
const OUTSIDE_SIGNALS: [i32; 4] = [1, 2, 9, 15];

const PROFILES: &str = "profiles";
const CACHEGRIND: [&str; 2] = ["--tool=cachegrind", "--cachegrind-out-file"];

/// Cachegrind lets a forked child inherit its parent's counts, so the sum would hold them twice.
/// Callgrind is slower, but can write the counts out and clear them before each fork.
const CALLGRIND: [&str; 5] =
    ["--tool=callgrind", "--dump-before=fork", "--dump-before=fork@*", "--dump-before=_Fork", "--callgrind-out-file"];

/// What a program and its child processes did. The C library and code left to LLVM count too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Executed {
    /// Instructions.
    pub instructions: u64,
    /// Memory reads. An instruction that updates memory in place is one access.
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
    /// Present if it ran under valgrind.
    pub executed: Option<Executed>,
}

/// What starts the program.
pub(super) enum Runner {
    Direct,
    Emulator(PathBuf),
    Valgrind(PathBuf),
}

impl Runner {
    /// The same name every time, since its length moves the stack.
    pub const EXECUTABLE: &str = "program";

    /// Only native programs can be counted.
    pub fn new(facts: &LlcFacts, count: bool) -> Result<Self, Error> {
        Ok(match (facts.is_native(), count) {
            (true, false) => Self::Direct,
            (true, true) => Self::Valgrind(other_tool("valgrind", "valgrind")?),
            (false, _) => Self::Emulator(other_tool(facts.emulator, "qemu-user")?),
        })
    }

    pub fn key(&self) -> Result<Key, Error> {
        match self {
            Self::Direct => Ok(Key::new("execution")),
            Self::Emulator(tool) | Self::Valgrind(tool) => Key::new("execution").with_tool(tool),
        }
    }

    /// Runs the executable in `folder`, on a copy of the workload's files and with no environment.
    pub fn run(&self, program: &Program, folder: &Path) -> Result<Execution, Error> {
        let executable = format!("../{}", Self::EXECUTABLE);
        let under = |tool: &Path, flags: Vec<String>| {
            let mut command = Command::new(tool);
            command.args(flags).arg(&executable);
            Ok::<_, Error>(launch(command, program, folder)?.0)
        };
        let valgrind = match self {
            Self::Direct => return Ok(Self::timed(program, folder)?.0),
            Self::Emulator(tool) => return under(tool, Vec::new()),
            Self::Valgrind(tool) => tool,
        };
        let profiles = folder.join(PROFILES);
        let profile = |tool: &[&str]| {
            files::empty_folder(&profiles)?;
            let common = ["--cache-sim=yes", "--vgdb=no", "--trace-children=yes"];
            let mut flags: Vec<_> = tool[..1].iter().chain(&common).chain(&tool[1..]).map(|&it| it.into()).collect();
            // valgrind expands %p to the process id, and %% to a percent sign.
            let pattern = format!("={}/%p", profiles.to_string_lossy().replace('%', "%%"));
            flags.last_mut().into_iter().for_each(|last: &mut String| last.push_str(&pattern));
            Ok::<_, Error>((under(valgrind, flags)?, files::below(&profiles, &|_| true)?))
        };
        let (execution, found) = match profile(&CACHEGRIND)? {
            (_, found) if found.len() > 1 => profile(&CALLGRIND)?,
            alone => alone,
        };
        let executed = execution.failure.is_none().then(|| sum(&profiles, &found)).transpose()?;
        Ok(Execution { executed, ..execution })
    }

    /// Runs the executable in `folder` directly, and says how long that took.
    pub fn timed(program: &Program, folder: &Path) -> Result<(Execution, Duration), Error> {
        launch(Command::new(format!("../{}", Self::EXECUTABLE)), program, folder)
    }
}

fn launch(mut command: Command, program: &Program, folder: &Path) -> Result<(Execution, Duration), Error> {
    let (work, workload) = (folder.join("work"), &program.workload);
    program.copy_data(&work)?;
    let stdin = match workload.stdin.as_ref().map(|file| program.folder.join(file)) {
        Some(path) => File::open(&path).map_err(|cause| Error::in_file(&path, cause))?.into(),
        None => Stdio::null(),
    };
    command.args(&workload.run).current_dir(&work).env_clear().stdin(stdin);
    let stopped = |log: String| Error::Tool { tool: "workload".into(), log };
    let ended = supervise(command, Duration::from_secs(workload.timeout_seconds)).map_err(Error::io(folder))?;
    let ended = ended.ok_or_else(|| stopped("it did not end in time".into()))?;
    if ended.status.signal().is_some_and(|signal| OUTSIDE_SIGNALS.contains(&signal)) {
        return Err(stopped(format!("it was stopped from outside ({})", ended.status)));
    }
    // On a full disk a right program writes wrong files, and may not notice.
    let probe = folder.join("room");
    fs::write(&probe, [0; 1 << 13]).and_then(|()| fs::remove_file(&probe)).map_err(Error::io(folder))?;

    let written = files::below(&work, &|_| true)?.into_iter().map(|file| work.join(file));
    let output = Key::new("output").with(ended.printed).with_files(written)?.text();
    let failure = (!ended.status.success()).then(|| ended.status.to_string());
    Ok((Execution { failure, output, executed: None }, ended.elapsed))
}

/// The totals of all the `profiles` in `folder`.
fn sum(folder: &Path, profiles: &[PathBuf]) -> Result<Executed, Error> {
    let unreadable = || Error::Tool { tool: "valgrind".into(), log: "it left no whole profile".into() };
    let mut all = (!profiles.is_empty()).then(Executed::default).ok_or_else(unreadable)?;
    for profile in profiles {
        let one = totals(&String::from_utf8_lossy(&files::read(&folder.join(profile))?)).ok_or_else(unreadable)?;
        all.instructions += one.instructions;
        all.reads += one.reads;
        all.writes += one.writes;
    }
    Ok(all)
}

fn totals(profile: &str) -> Option<Executed> {
    let words = |key| Some(profile.lines().find_map(|line| line.strip_prefix(key))?.split_whitespace());
    let total = |event| {
        let position = words("events:")?.position(|name| name == event)?;
        // Callgrind leaves out zeros at the end of the line.
        words("totals:").or_else(|| words("summary:"))?.nth(position).map_or(Some(0), |count| count.parse().ok())
    };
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
