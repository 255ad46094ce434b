//! Finding LLVM's programs and running them.

use std::collections::HashMap;
use std::env;
use std::fmt::Write as _;
use std::io::{BufWriter, Seek, Write};
use std::path::{self, Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{LazyLock, Mutex, PoisonError};

use super::Error;

/// The LLVM release whose MIR can be written back.
const VERSION: u32 = 22;

/// The environment variable that names the folder of LLVM's programs.
const FOLDER_SETTING: &str = "OVERSPILL_LLVM";

/// How much of a failed program's messages is shown.
const LOG_LINES: usize = 20;

/// One of LLVM's programs, such as `llc`.
pub(crate) fn llvm_tool(name: &str) -> Result<PathBuf, Error> {
    let versioned = format!("{name}-{VERSION}");
    let (found, cure) = match env::var_os(FOLDER_SETTING).filter(|folder| !folder.is_empty()).map(PathBuf::from) {
        Some(folder) => (
            first_file([folder.join(name), folder.join(&versioned), folder.join("bin").join(name)]),
            format!("{FOLDER_SETTING} is {}; set it to the folder of LLVM {VERSION}'s programs", folder.display()),
        ),
        None => (
            on_path(&versioned).or_else(|| on_path(name).filter(|plain| has_our_version(plain))),
            format!(
                "install LLVM {VERSION} (on Debian: apt install clang-{VERSION} llvm-{VERSION} lld-{VERSION}), \
                 or set {FOLDER_SETTING} to the folder of its programs"
            ),
        ),
    };
    found.ok_or(Error::Missing { tool: name.into(), cure })
}

/// A program from outside LLVM, which the Debian package `package` provides.
pub(crate) fn other_tool(name: &str, package: &str) -> Result<PathBuf, Error> {
    on_path(name).ok_or_else(|| Error::Missing { tool: name.into(), cure: format!("install the package {package}") })
}

/// Where a shell would find `name`.
pub(crate) fn on_path(name: &str) -> Option<PathBuf> {
    first_file(env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(name)))
}

fn first_file(candidates: impl IntoIterator<Item = PathBuf>) -> Option<PathBuf> {
    // Links stay as they are, since ld.lld and clang act on the name that they are called by.
    candidates.into_iter().find(|path| path.is_file()).and_then(|path| path::absolute(path).ok())
}

fn has_our_version(tool: &Path) -> bool {
    identity(tool).is_ok_and(|identity| identity.version.contains(&format!(" {VERSION}.")))
}

/// What tells one build of a program from another.
#[derive(Clone, Debug)]
pub(crate) struct Identity {
    /// What `--version` prints.
    pub version: String,
    /// The size and time of the program and of each library that it loads.
    pub files: String,
}

/// Identifies `tool`, asking it only once.
pub(crate) fn identity(tool: &Path) -> Result<Identity, Error> {
    static KNOWN: LazyLock<Mutex<HashMap<PathBuf, Identity>>> = LazyLock::new(Mutex::default);
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    if !known.contains_key(tool) {
        let version = run(Command::new(tool).arg("--version"))?.text();
        known.insert(tool.into(), Identity { version, files: stamps(tool) });
    }
    Ok(known[tool].clone())
}

/// What tells this build of overspill from others; `None` if its file has been replaced since it started.
pub(crate) fn own_identity() -> Option<&'static str> {
    static IDENTITY: LazyLock<Option<String>> = LazyLock::new(|| {
        let file = env::current_exe().ok()?.metadata().ok()?;
        Some(format!("{} {:?}", file.len(), file.modified().ok()?))
    });
    IDENTITY.as_deref()
}

/// A patch to the allocator often changes only a shared library, so those count too.
fn stamps(tool: &Path) -> String {
    let libraries = run(Command::new("ldd").arg(tool)).map(|output| output.text()).unwrap_or_default();
    let libraries =
        libraries.lines().filter_map(|line| Some(Path::new(line.split_once("=> ")?.1.rsplit_once(" (")?.0)));
    let mut stamps = String::new();
    for file in libraries.chain([tool]).filter_map(|path| path.metadata().ok()) {
        let _ = writeln!(stamps, "{} {:?}", file.len(), file.modified().ok());
    }
    stamps
}

/// What a program that succeeded printed.
pub(crate) struct Output {
    pub stdout: Vec<u8>,
    pub log: String,
}

impl Output {
    pub fn text(self) -> String {
        String::from_utf8(self.stdout).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
    }
}

/// Runs a command that must succeed.
pub(crate) fn run(command: &mut Command) -> Result<Output, Error> {
    let program = PathBuf::from(command.get_program());
    let output = command.output().map_err(Error::io(&program))?;
    let log = String::from_utf8_lossy(&output.stderr).into_owned();
    if output.status.success() {
        return Ok(Output { stdout: output.stdout, log });
    }
    let name = program.file_name().unwrap_or_default().to_string_lossy();
    let log = cause(&log).unwrap_or_else(|| output.status.to_string());
    Err(Error::Tool { tool: name.trim_end_matches(&format!("-{VERSION}")).into(), log })
}

/// What a failed program said from its first error on, without LLVM's backtrace.
fn cause(log: &str) -> Option<String> {
    let lines = log.lines().filter(|line| !line.starts_with("remark: "));
    let lines: Vec<_> = lines.take_while(|line| !line.starts_with("PLEASE submit")).collect();
    let first_error = lines.iter().position(|line| line.contains("error: ") || line.starts_with("*** "));
    let shown = &lines[first_error.unwrap_or(0)..];
    (!shown.is_empty()).then(|| shown[..shown.len().min(LOG_LINES)].join("\n"))
}

/// Runs a command that reads `pieces`, one after another, from its standard input.
pub(crate) fn run_on(command: &mut Command, pieces: &[impl AsRef<[u8]>]) -> Result<Output, Error> {
    let spool = || {
        let mut file = BufWriter::new(tempfile::tempfile()?);
        pieces.iter().try_for_each(|piece| file.write_all(piece.as_ref()))?;
        file.rewind()?;
        Ok(file.into_inner()?)
    };
    run(command.stdin(Stdio::from(spool().map_err(Error::io(&env::temp_dir()))?)))
}
