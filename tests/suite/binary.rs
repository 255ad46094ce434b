//! Runs the binary.

use std::ffi::OsStr;
use std::path::Path;

/// Runs overspill in `folder`, and returns its exit status with all that it printed.
pub fn overspill(folder: &Path, arguments: &[impl AsRef<OsStr>]) -> (i32, String) {
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_overspill"));
    let output = command.current_dir(folder).args(arguments).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

/// What a command that must end with `status` prints.
#[track_caller]
pub fn expect(status: i32, folder: &Path, line: &str) -> String {
    let (found, printed) = overspill(folder, &line.split(' ').collect::<Vec<_>>());
    assert_eq!(found, status, "{line}: {printed}");
    printed
}
