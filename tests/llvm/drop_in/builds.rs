//! Whole builds: side files, link-time optimisation, CMake and cargo.

use std::fs;
use std::process::Stdio;

use crate::sandbox::{Sandbox, X86_64};

#[test]
fn side_files_and_recorded_flags_are_clangs() {
    let sandbox = Sandbox::new();
    let flags = "-O2 -g -gsplit-dwarf -fstack-usage -MMD -c pressure.c";
    sandbox.run(&format!("clang-22 {flags}"));
    let dependencies = sandbox.read("pressure.d");
    for file in ["pressure.d", "pressure.su", "pressure.dwo"] {
        fs::remove_file(sandbox.path(file)).unwrap();
    }
    let rows = sandbox.all_ours("", &format!("cc -Werror {flags}"));
    assert_eq!(sandbox.read("pressure.d"), dependencies);
    assert!(sandbox.read("pressure.su").contains("tangled") && sandbox.path("pressure.dwo").is_file());
    let row = rows.iter().find(|row| row["function"] == "tangled").unwrap();
    assert!(row["file"] == "pressure.c" && row["instructions"].as_u64() > Some(50), "{row}");
    // Steps that generate no code get no warning about an unused plugin.
    sandbox.write("empty.s", "");
    for step in ["pressure.o -lm", "-c empty.s", "-E pressure.c", "--version"] {
        assert_eq!(sandbox.logged("", &format!("cc -Werror {step}")).0.err, "", "{step}");
    }
}

#[test]
fn link_time_optimisation_is_ours_with_every_linker() {
    let sandbox = Sandbox::new();
    let expected = sandbox.link_and_run(X86_64, "-O2 exceptions.cpp -lstdc++");
    sandbox.write("flags", "-fuse-ld=lld");
    for (kind, links) in [("thin", ["-flto=thin", "-fuse-ld=lld"]), ("full", ["-flto -fuse-ld=gold", "@flags"])] {
        assert!(sandbox.logged("", &format!("c++ -O2 -g -flto={kind} -c exceptions.cpp")).1.is_empty());
        for link in links {
            sandbox.all_ours("", &format!("c++ -O2 {link} exceptions.o -o program"));
            assert_eq!(sandbox.run("./program").out, expected, "{kind} {link}");
        }
    }
}

#[test]
fn a_thin_lto_cache_gives_no_code_of_another_allocator() {
    let sandbox = Sandbox::new();
    let link = "-O2 -flto=thin -fuse-ld=lld -Wl,--thinlto-cache-dir=kept asm_goto.c";
    sandbox.run(&format!("clang-22 {link}"));
    sandbox.all_ours("", &format!("cc {link}"));
    assert!(sandbox.logged("", &format!("cc {link}")).1.is_empty(), "its own code is reused");
}

#[test]
fn cmake_builds_and_rebuilds_when_a_header_changes() {
    let sandbox = Sandbox::new();
    let project = "cmake_minimum_required(VERSION 3.20)\nproject(p C CXX)\nadd_library(p a.c b.cpp)\n";
    sandbox.write("project/CMakeLists.txt", project);
    sandbox.write("project/a.c", "#include \"a.h\"\nint NAME(int x) { return x * x; }\n");
    sandbox.write("project/b.cpp", "int other(int x) { return x + 1; }\n");
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_overspill"), sandbox.path("overspill")).unwrap();
    let path = format!("{}:{}", sandbox.path("").display(), std::env::var("PATH").unwrap());
    let cmake = |arguments: &str| {
        sandbox.write("log", "");
        let settings = format!("'PATH={path}' 'OVERSPILL_LOG={}'", sandbox.path("log").display());
        sandbox.run(&format!("env {settings} 'CC=overspill cc' 'CXX=overspill c++' cmake {arguments}"));
        sandbox.read("log")
    };
    let m4 = "--target=thumbv7em-none-eabihf -mcpu=cortex-m4";
    let cross = format!(
        "-DCMAKE_SYSTEM_NAME=Generic -DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY \
         '-DCMAKE_C_FLAGS={m4}' '-DCMAKE_CXX_FLAGS={m4}'"
    );
    for (folder, options, machine) in [("host", "", "X86-64"), ("m4", &cross, "ARM")] {
        sandbox.write("project/a.h", "#define NAME first\n");
        cmake(&format!("-S project -B {folder} -DCMAKE_BUILD_TYPE=Release {options}"));
        assert_eq!(cmake(&format!("--build {folder}")).matches(r#""status":"ok""#).count(), 2);
        assert!(sandbox.run(&format!("llvm-readelf-22 -h {folder}/libp.a")).out.contains(machine));
        sandbox.write("project/a.h", "#define NAME second\n");
        let log = cmake(&format!("--build {folder}"));
        assert!(log.lines().count() == 1 && log.contains("second"), "{log}");
    }
}

const CRATE: &str = r#"
fn main() {
    std::panic::set_hook(Box::new(|_| {}));
    let words: Vec<String> = (0..50).map(|number| (number * number).to_string()).collect();
    let caught = std::panic::catch_unwind(|| words[std::hint::black_box(50)].len()).is_err();
    println!("{caught} {}", words.concat().len());
}
"#;

#[test]
fn cargo_builds_again_what_another_allocator_built() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "Cargo.toml",
        "[package]\nname = \"p\"\nedition = \"2024\"\n[workspace]\n[profile.release]\ndebug = true\n",
    );
    sandbox.write("src/main.rs", CRATE);
    let (build, program) = ("build --quiet --offline --target-dir target", "./target/release/p");
    sandbox.run(&format!("cargo {build} --release"));
    let expected = sandbox.run(program).out;
    for settings in ["", "OVERSPILL_PRESET=greedy"] {
        sandbox.all_ours(settings, &format!("cargo {build} --release"));
        assert_eq!(sandbox.run(program).out, expected);
        assert!(sandbox.logged(settings, &format!("cargo {build} --release")).1.is_empty(), "nothing has changed");
    }
    sandbox.run(&format!("cargo {build}"));
    fs::copy(sandbox.path("target/debug/p"), sandbox.path("stock")).unwrap();
    fs::remove_dir_all(sandbox.path("target/debug")).unwrap();
    assert!(sandbox.logged("", &format!("cargo {build}")).1.is_empty());
    let code = |file| sandbox.run(&format!("llvm-readelf-22 -x .text {file}")).out;
    assert!(code("stock") == code("target/debug/p"));

    let mut hidden = sandbox.command(&format!("overspill cargo {build} --release"));
    let refused = hidden.env("RUSTFLAGS", "-Clinker-plugin-lto").stdout(Stdio::null()).output().unwrap();
    assert!(!refused.status.success() && String::from_utf8_lossy(&refused.stderr).contains("out of overspill's reach"));
}
