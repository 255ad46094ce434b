//! Opens `report.html` and an `explain` page in headless Chromium, and uses them as a reader would.
//!
//! Run with `cargo test --test browser`. It needs `chromium` on PATH, or another browser named in `CHROMIUM`.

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
"#;

fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Runs a shell's command line in `folder`, with this build of overspill on PATH.
fn shell(folder: &Path, line: &str) -> String {
    let programs = Path::new(env!("CARGO_BIN_EXE_overspill")).parent().unwrap();
    succeed(Command::new("/bin/sh").args(["-c", line]).env("PATH", programs).current_dir(folder))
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

/// What the function body `script` returns in `page`. The page must load nothing else and raise no error.
fn probe(page: &Path, script: &str) -> Value {
    let watch =
        "<head><script>const errors = []; addEventListener('error', (it) => errors.push(it.message), true)</script>";
    let ask = format!("<script>{}\nanswer(() => {{ {script} }})</script></body>", include_str!("probe.js"));
    let (copy, profile) = (page.with_file_name("probed.html"), tempdir().unwrap());
    write(&copy, read_to_string(page).unwrap().replacen("<head>", watch, 1).replacen("</body>", &ask, 1)).unwrap();
    let mut browser = Command::new(std::env::var_os("CHROMIUM").unwrap_or("chromium".into()));
    browser.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]);
    browser.args(["--disable-background-networking", "--disable-component-update", "--window-size=1400,900"]);
    // Chromium refuses to start its sandbox as root.
    browser.args((profile.path().metadata().unwrap().uid() == 0).then_some("--no-sandbox"));
    browser.arg(format!("--user-data-dir={}", profile.path().display())).arg("--dump-dom").arg(&copy);
    let dom = succeed(&mut browser);
    let answer = dom.split("ANSWER ").nth(1).and_then(|rest| rest.split(" END").next()).expect("the probe ran");
    let mut answer: Value = serde_json::from_str(answer).unwrap();
    assert_eq!((&answer["errors"], &answer["foreign"]), (&json!([]), &json!([])));
    answer["result"].take()
}

#[test]
fn the_report_shows_names_as_text_and_sorts() {
    let (_folder, report) = run();
    let found = probe(
        &report,
        "const table = one('#tables table');
         const column = (index) => [...table.tBodies[0].rows].map((row) => row.cells[index].textContent);
         const sorted = (index) => (table.querySelectorAll('th button')[index].click(), column(index));
         return {
           title: document.title, first: one('main section').id, verdict: one('#verdict p').textContent,
           labels: texts('[data-chart=ratios] text'), drawn: all('figure svg').every((it) => it.getBBox().width > 0),
           worst: texts('#regressions strong'), up: sorted(1).map(Number), down: sorted(1).map(Number),
         };",
    );
    assert!(found["title"].as_str().unwrap().starts_with("</title><i>Ünï & co: "));
    assert_eq!(
        (&found["first"], &found["drawn"], &found["worst"][0]),
        (&json!("verdict"), &json!(true), &json!(FUNCTION))
    );
    assert!(found["verdict"].as_str().unwrap().starts_with(VARIANT));
    assert!(found["labels"].as_array().unwrap().contains(&json!(VARIANT)));
    assert!(found["up"][0].as_f64() < found["up"][1].as_f64());
    assert_eq!(found["down"], json!([found["up"][1], found["up"][0]]));
}

#[test]
fn a_regression_s_command_opens_a_page_that_follows_values() {
    let (_folder, report) = run();
    let (command, elsewhere) = (probe(&report, "return one('.command').textContent;"), tempdir().unwrap());
    let page = elsewhere.path().join(shell(elsewhere.path(), command.as_str().unwrap()).trim_end());
    let found = probe(
        &page,
        "const listed = () => all('ol.log > li').filter((it) => it.checkVisibility());
         const marked = (selector) => all(selector).filter(isMarked).map((it) => it.textContent.split('#')[0]);
         const before = listed().length;
         all('.lines var').find((it) => it.textContent === '%d').click();
         const following = {
           name: one('#following b').textContent, blocks: all('#cfg .holds').length,
           marks: ['.bars i', '.lines var', '.log var'].map((selector) => [...new Set(marked(selector))]),
           filtered: listed().length < before && listed().every((it) => it.textContent.includes('%d')),
         };
         one('#stop').click();
         const shade = (block) => one(`#n${block} rect`).getAttribute('fill').split(' ')[2];
         return {
           title: one('h1').textContent, following, restored: listed().length === before,
           loopIsDarker: parseInt(shade(1)) < parseInt(shade(0)),
           present: ['.spill', '.reload', '.network rect', '.log .chosen', '#parting var'].filter(one).length,
           broken: all('a[href]').map((it) => it.getAttribute('href')).filter((it) => !one(it)),
         };",
    );
    let expected = json!({
        "title": format!("{FUNCTION} under {VARIANT} against control"),
        "following": { "name": "%d", "blocks": 5, "marks": [["%d"], ["%d"], ["%d"]], "filtered": true },
        "restored": true, "loopIsDarker": true, "present": 5, "broken": [],
    });
    assert_eq!(found, expected);
}
