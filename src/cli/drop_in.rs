//! `cc`, `c++` and `cargo`: those tools, with overspill as their register allocator.
//!
//! Every argument is the tool's, so the settings come from the environment. These commands run once for each file of
//! a build, and are recognised before the other commands' options are even set up.

use std::env;
use std::ffi::OsString;
use std::fs::File;
use std::io::Write;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus};
use std::sync::Arc;

use super::{Exit, Failure, notice, print, record};
use crate::allocator::Params;
use crate::experiment::Assignment;
use crate::pipeline::Status;
use crate::plugin::{self, Options, Report, Server, Wrapped};

/// The commands and their lines in the help.
pub(super) const COMMANDS: [(&str, &str); 3] = [
    ("cc", "Run clang with overspill as its register allocator"),
    ("c++", "Run clang++ with overspill as its register allocator"),
    ("cargo", "Run cargo with overspill as rustc's register allocator"),
];

pub(super) const HELP: &str = "Every argument is the tool's. The settings are environment variables:\n  \
    OVERSPILL_PRESET  the allocator's starting parameters\n  \
    OVERSPILL_SET     KEY=VALUE pairs between spaces\n  \
    OVERSPILL_LOG     a file that gains a line of JSON for each function\n  \
    OVERSPILL_RECORD  a folder that gains what is compiled, as a corpus";

/// Runs the drop-in command that `arguments` name, if they name one. The first is the program's own name.
pub(super) fn run(arguments: &[OsString]) -> Option<Result<ExitCode, Failure>> {
    let [program, first, rest @ ..] = arguments else { return None };
    if Path::new(program).ends_with(plugin::RUSTC_WRAPPER) {
        return Some(rustc(first, rest));
    }
    COMMANDS.iter().find(|(name, _)| first == name).map(|(name, _)| tool(name, rest))
}

fn tool(name: &str, arguments: &[OsString]) -> Result<ExitCode, Failure> {
    let (preset, assignments) = (setting("OVERSPILL_PRESET")?, setting("OVERSPILL_SET")?);
    let log = env::var_os("OVERSPILL_LOG").filter(|path| !path.is_empty()).map(open_log).transpose()?;
    let observe = Arc::new(move |reports: &[Report]| publish(reports, log.as_ref()));
    let options = Options { observe: Some(observe), ..Options::new(params(&preset, &assignments)?) };
    let recording = record::start()?;
    let server = Server::bind(record::observing(options, recording.as_ref()))?;
    // cargo builds again when this changes, as it must for a new recording.
    let corpus = recording.as_ref().map(|recording| recording.corpus());
    let settings = format!("{preset}\n{assignments}\n{corpus:?}");
    let mut command = match name {
        "cc" => plugin::clang(&server, &settings, "clang", arguments)?,
        "c++" => plugin::clang(&server, &settings, "clang++", arguments)?,
        _ => plugin::cargo(&server, &settings, arguments)?,
    };
    recording.iter().for_each(|recording| recording.connect(&mut command));
    let in_turn = name != "cargo" && plugin::stops_before_linking(arguments);
    let status = command.spawn().and_then(|child| server.attend(child, in_turn));
    let status = status.map_err(|cause| cannot_start(&command, &cause))?;
    recording.map_or(Ok(()), |recording| record::finish(&recording, name, arguments))?;
    Ok(passed_on(status))
}

/// A signal is reported as a shell reports it.
fn passed_on(status: ExitStatus) -> ExitCode {
    ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
}

fn rustc(rustc: &OsString, arguments: &[OsString]) -> Result<ExitCode, Failure> {
    match plugin::wrapped_rustc(rustc, arguments)? {
        Wrapped::Version(version) => print(version).map(|()| ExitCode::SUCCESS),
        Wrapped::Compile(mut command, dependency) => {
            let status = command.status().map_err(|cause| cannot_start(&command, &cause))?;
            dependency.add()?;
            Ok(passed_on(status))
        }
        Wrapped::Run(mut command) => {
            let cause = command.exec();
            Err(cannot_start(&command, &cause))
        }
    }
}

fn cannot_start(command: &Command, cause: &std::io::Error) -> Failure {
    Failure::new(Exit::Failed, format_args!("cannot start {}: {cause}", command.get_program().display()))
}

fn setting(name: &str) -> Result<String, Failure> {
    env::var_os(name).unwrap_or_default().into_string().map_err(|_| Failure::input(format_args!("{name} is not UTF-8")))
}

fn params(preset: &str, assignments: &str) -> Result<Params, Failure> {
    let name = Some(preset.trim()).filter(|name| !name.is_empty()).unwrap_or("default");
    let mut params = Params::preset(name).ok_or_else(|| {
        let known = Params::PRESETS.join(", ");
        Failure::input(format_args!("OVERSPILL_PRESET: unknown preset `{name}`; the presets are {known}"))
    })?;
    let blame = |cause: &str| {
        Failure::input(format_args!(
            "OVERSPILL_SET: {}",
            cause.trim_start_matches("--set").trim_start_matches([':', ' '])
        ))
    };
    for word in shlex::split(assignments).ok_or_else(|| blame("a quote is not closed"))? {
        let assignment = word.parse::<Assignment>().map_err(|cause| blame(&format!("`{word}`: {cause}")))?;
        assignment.apply(&mut params).map_err(|cause| blame(&cause))?;
    }
    params.validate().map_err(|cause| blame(&cause.to_string()))?;
    Ok(params)
}

fn open_log(path: OsString) -> Result<File, Failure> {
    let opened = File::options().append(true).create(true).open(&path);
    opened.map_err(|cause| Failure::new(Exit::Failed, format_args!("OVERSPILL_LOG: {}: {cause}", path.display())))
}

/// Prints what points to a bug, and logs one module in one write, so that parallel builds do not mix their lines.
fn publish(reports: &[Report], log: Option<&File>) {
    for Report { file, function, status, detail, .. } in reports {
        if matches!(status, Status::Rejected | Status::Panicked) {
            notice(format_args!("overspill: warning: {file}: {function} is left to LLVM: {status}: {detail}"));
        }
    }
    if let Some(mut log) = log {
        let lines: String = reports.iter().flat_map(serde_json::to_string).map(|line| line + "\n").collect();
        if let Err(cause) = log.write_all(lines.as_bytes()) {
            notice(format_args!("overspill: warning: OVERSPILL_LOG: {cause}"));
        }
    }
}
