//! A temporary folder in which to run overspill, LLVM and the programs that they build.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use tempfile::TempDir;

/// A machine whose programs can run here.
#[derive(Clone, Copy)]
pub struct Machine {
    pub clang: &'static str,
    emulator: &'static str,
}

pub const X86_64: Machine = Machine { clang: "--target=x86_64-linux-gnu", emulator: "" };
pub const THUMB2: Machine = Machine { clang: "--target=thumbv7a-linux-gnueabihf -mthumb", emulator: "qemu-arm" };
/// Has the C library that Cortex-M code is linked with, and runs that code too.
pub const SOFT_FLOAT_ARM: Machine = Machine { clang: "--target=armv7a-linux-gnueabi", emulator: "qemu-arm" };
pub const RISCV64: Machine = Machine { clang: "--target=riscv64-linux-gnu -march=rv64gc", emulator: "qemu-riscv64" };
pub const AARCH64: Machine = Machine { clang: "--target=aarch64-linux-gnu", emulator: "qemu-aarch64" };
pub const I386: Machine = Machine { clang: "--target=i686-linux-gnu", emulator: "qemu-i386" };
pub const MACHINES: [Machine; 4] = [X86_64, THUMB2, RISCV64, AARCH64];

/// What a command that succeeded printed.
pub struct Printed {
    pub out: String,
    pub err: String,
}

pub type Row = HashMap<String, String>;

/// Starts with a copy of tests/cases and of tests/llvm/programs.
pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn new() -> Self {
        let sandbox = Self(tempfile::Builder::new().prefix("with space ").tempdir().unwrap());
        for folder in ["tests/cases", "tests/llvm/programs"] {
            for file in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap().map(Result::unwrap) {
                fs::copy(file.path(), sandbox.0.path().join(file.file_name())).unwrap();
            }
        }
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The flags that a case's second line gives.
    pub fn flags_of(&self, case: &str) -> String {
        self.read(case).lines().nth(1).and_then(|line| line.split_once(" flags: ")).unwrap().1.to_owned()
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    pub fn rows(&self, name: &str) -> Vec<Row> {
        csv::Reader::from_path(self.path(name)).unwrap().deserialize().map(Result::unwrap).collect()
    }

    /// `line` is split as a shell would split it.
    pub fn command(&self, line: &str) -> Command {
        let words = shlex::split(line).unwrap();
        let mut command = Command::new(match words[0].as_str() {
            "overspill" => env!("CARGO_BIN_EXE_overspill").into(),
            local if local.starts_with("./") => self.path(local),
            other => other.into(),
        });
        command.args(&words[1..]).current_dir(self.0.path()).env("OVERSPILL_CACHE", self.path("cache"));
        // The plugin takes seconds to build, so all tests share it.
        command.env("OVERSPILL_PLUGINS", Path::new(env!("CARGO_TARGET_TMPDIR")).join("plugins with space"));
        command
    }

    fn output(&self, line: &str) -> Output {
        self.command(line).output().unwrap_or_else(|error| panic!("{line}: {error}"))
    }

    pub fn run(&self, line: &str) -> Printed {
        let Output { status, stdout, stderr } = self.output(line);
        let [out, err] = [stdout, stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        assert!(status.success(), "{line}: {status}\n{}", err.split("PLEASE submit").next().unwrap());
        Printed { out, err }
    }

    /// The message of a command that must end with status `code`.
    pub fn refusal(&self, line: &str, code: i32) -> String {
        let output = self.output(line);
        let message = String::from_utf8_lossy(&output.stderr).into_owned();
        assert_eq!(output.status.code(), Some(code), "{line}\n{message}");
        message
    }

    /// Links `inputs` and returns what the program prints.
    pub fn link_and_run(&self, machine: Machine, inputs: &str) -> String {
        self.run(&format!("clang-22 {} -w -static -fuse-ld=lld {inputs} -lm -o program", machine.clang));
        let out = self.run(&format!("timeout 60 {} ./program", machine.emulator)).out;
        assert!(!out.is_empty(), "{inputs} printed nothing");
        out
    }

    /// Compiles `source` under the verifier, and returns overspill's notices.
    pub fn compile(&self, source: &str, options: &str, flags: &str, object: &str) -> String {
        self.run(&format!(
            "overspill compile {source} --llc-flag=-verify-machineinstrs {options} -o {object} -- {flags}"
        ))
        .err
    }

    /// Requires the same output from clang's build of `source` and from ours under each of `options`.
    /// Returns the last build's notices.
    pub fn same_as_clang(&self, machine: Machine, source: &str, flags: &str, options: &[&str]) -> String {
        let libraries = if source.ends_with(".cpp") { "-lstdc++" } else { "" };
        let expected = self.link_and_run(machine, &format!("{flags} {source} {libraries}"));
        let mut notices = String::new();
        for options in options {
            notices = self.compile(source, options, &format!("{} {flags}", machine.clang), "ours.o");
            let found = self.link_and_run(machine, &format!("ours.o {libraries}"));
            assert_eq!(found, expected, "{source} {options} -- {} {flags}", machine.clang);
        }
        notices
    }
}
