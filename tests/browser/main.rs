//! Opens `report.html` and an `explain` page in headless Chromium, and uses them as a reader would.
//!
//! Run with `cargo test --test browser`. It needs `chromium` on PATH, or another browser named in `CHROMIUM`.
//! The test of LLVM's column needs LLVM 22.

mod explain;
mod report;

use std::fs::{create_dir, read_to_string, write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

const FUNCTION: &str = r#"<b>"größe" it's</script> $(x)"#;
const VARIANT: &str = r#"-<img src=x> "naïve" it's"#;

const CONFIG: &str = r#"
name = "</title><i>Ünï & co"

[[corpus]]
name = "<c> é"
path = "mir"

[[corpus]]
name = "twin"
path = "mir"

[[variant]]
name = "control"
preset = "greedy"

[[variant]]
name = """-<img src=x> "naïve" it's"""
preset = "greedy"
registers.limit = 4

[[variant]]
name = "middle"
preset = "greedy"
registers.limit = 5

[[variant]]
name = "middle again"
preset = "greedy"
registers.limit = 5
"#;

fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Runs a shell's command line in `folder`, with this build of overspill on PATH.
fn shell(folder: &Path, line: &str) -> String {
    let programs = Path::new(env!("CARGO_BIN_EXE_overspill")).parent().unwrap();
    let path = format!("{}:{}", programs.display(), std::env::var("PATH").unwrap());
    succeed(
        Command::new("/bin/sh")
            .args(["-c", line])
            .env("PATH", path)
            .env("OVERSPILL_CACHE", folder.join("cache"))
            .current_dir(folder),
    )
}

/// A finished run whose every name needs escaping, and its report.
fn run() -> (TempDir, PathBuf) {
    let folder = tempdir().unwrap();
    create_dir(folder.path().join("mir")).unwrap();
    write(folder.path().join("mir/a 'b' ü.mir"), include_str!("../fixtures/odd-names.mir")).unwrap();
    write(folder.path().join("config.toml"), CONFIG).unwrap();
    shell(folder.path(), r#"overspill run config.toml --out "it's a rün""#);
    let report = folder.path().join("it's a rün/report.html");
    (folder, report)
}

/// What the function body `script` returns in `page`, in a window `width` pixels wide.
/// The page must load nothing else and raise no error.
fn probe(page: &Path, width: u32, script: &str) -> Value {
    let watch =
        "<head><script>const errors = []; addEventListener('error', (it) => errors.push(it.message), true)</script>";
    let ask = format!("<script>{}\nanswer(async () => {{ {script} }})</script></body>", include_str!("probe.js"));
    let (copy, profile) = (page.with_file_name("probed.html"), tempdir().unwrap());
    write(&copy, read_to_string(page).unwrap().replacen("<head>", watch, 1).replacen("</body>", &ask, 1)).unwrap();
    let mut browser = Command::new(std::env::var_os("CHROMIUM").unwrap_or("chromium".into()));
    browser.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]);
    browser.args(["--disable-background-networking", "--disable-component-update", "--virtual-time-budget=5000"]);
    browser.arg(format!("--window-size={width},900"));
    // Chromium refuses to start its sandbox as root.
    browser.args((profile.path().metadata().unwrap().uid() == 0).then_some("--no-sandbox"));
    browser.arg(format!("--user-data-dir={}", profile.path().display())).arg("--dump-dom").arg(&copy);
    let dom = succeed(&mut browser);
    let answer = dom.split("ANSWER ").nth(1).and_then(|rest| rest.split(" END").next()).expect("the probe ran");
    let mut answer: Value = serde_json::from_str(answer).unwrap();
    assert_eq!((&answer["errors"], &answer["foreign"]), (&json!([]), &json!([])));
    answer["result"].take()
}
