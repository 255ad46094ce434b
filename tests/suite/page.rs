//! Follows the tutorial as a reader would. The tests that need LLVM share this file.

use std::path::Path;
use std::process::Command;

const TUTORIAL: &str = include_str!("../../docs/tutorial.md");

/// The heading of the part that needs LLVM.
const WITH_LLVM: &str = "\n## On real code\n";

/// Saves the tutorial's files in an empty folder, and runs the commands of its part with or without LLVM.
/// Every file that the part names must then exist, and every table that it shows must have been printed.
pub fn follow_tutorial(with_llvm: bool) {
    let (first, second) = TUTORIAL.split_once(WITH_LLVM).unwrap();
    let (part, folder) = (if with_llvm { second } else { first }, tempfile::tempdir().unwrap());
    for text in blocks(TUTORIAL, "toml").chain(blocks(TUTORIAL, "c")) {
        let name = text.split_whitespace().nth(1).expect("a comment on the first line names the file");
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let printed: String = blocks(part, "sh").map(|script| run(script, folder.path())).collect();
    for shown in blocks(part, "text") {
        let first_word = shown.split_whitespace().next().unwrap();
        assert!(printed.lines().any(|line| line.starts_with(first_word)), "{shown}\nis not like\n{printed}");
    }
    let is_file = |code: &&str| [".html", ".svg", ".csv", ".toml"].iter().any(|ending| code.ends_with(ending));
    let named: Vec<_> = part.split('`').filter(is_file).collect();
    assert!(!named.is_empty());
    named.iter().for_each(|name| assert!(folder.path().join(name).is_file(), "there is no {name}"));
}

fn blocks<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    page.split("```").skip(1).step_by(2).filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

fn run(script: &str, folder: &Path) -> String {
    let mut shell = Command::new("sh");
    shell.arg("-ec").arg(format!("overspill() {{ \"$0\" \"$@\"; }}\n{script}")).arg(env!("CARGO_BIN_EXE_overspill"));
    let output = shell.current_dir(folder).env("OVERSPILL_CACHE", folder.join("cache")).output().unwrap();
    assert!(output.status.success(), "{script}{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
