//! `overspill import`: its inputs, the names it gives, and its refusals.

use crate::sandbox::Sandbox;

const PART: &str = "int NAME(int x) { return x * 3; }\n";

#[test]
fn sources_with_one_name_are_all_kept() {
    let sandbox = Sandbox::new();
    for folder in ["net", "disk", "late"] {
        sandbox.write(&format!("{folder}/util.c"), &PART.replace("NAME", folder));
    }
    sandbox.run("overspill import net/util.c disk/util.c -o corpus");
    sandbox.run("overspill import late/util.c -o corpus");
    sandbox.run("overspill import net/util.c -o corpus");
    let files = std::fs::read_dir(sandbox.path("corpus")).unwrap();
    assert_eq!(files.filter(|file| file.as_ref().unwrap().path().extension().unwrap() == "mir").count(), 3);
    for (file, function) in [("net-util", "@net("), ("disk-util", "@disk("), ("util", "@late(")] {
        assert!(sandbox.read(&format!("corpus/{file}.mir")).contains(function), "{file}");
    }
}

#[test]
fn a_compilation_database_gives_each_file_its_flags() {
    let sandbox = Sandbox::new();
    sandbox.write("build/my src/a.c", PART);
    sandbox.write("build/b.cpp", PART);
    sandbox.write("build/flags", "-ffunction-sections -MD -MF a.d -ftime-trace");
    let database = serde_json::json!([
        {"directory": sandbox.path("build"), "file": "my src/a.c",
         "command": "cc -DNAME=first -fPIC @flags -save-temps -c 'my src/a.c' -o a.o"},
        {"directory": ".", "file": "b.cpp", "arguments": ["c++", "-DNAME=second", "-fno-pic", "-c", "b.cpp"]},
        {"directory": ".", "file": "start.S", "command": "cc -c start.S"},
    ]);
    sandbox.write("build/compile_commands.json", &format!("\u{feff}{database:#}").replace('\n', "\r\n"));
    assert!(sandbox.run("overspill import build/compile_commands.json -o corpus").err.contains("start.S"));
    let [a, b] = ["corpus/a.mir", "corpus/b.mir"].map(|file| sandbox.read(file));
    assert!(a.contains("@first(") && a.contains("-relocation-model=pic") && a.contains("-function-sections"));
    assert!(b.contains("@_Z6secondi(") && b.contains("-relocation-model=static"));
    assert_eq!(std::fs::read_dir(sandbox.path("build")).unwrap().count(), 4);
}

#[test]
fn another_machines_compiler_is_not_taken_for_the_hosts() {
    let sandbox = Sandbox::new();
    for (compiler, named) in [("ccache avr-gcc", "avr"), ("sdcc", "sdcc")] {
        let database =
            serde_json::json!([{"directory": ".", "file": "regcall.c", "command": format!("{compiler} -c regcall.c")}]);
        sandbox.write("compile_commands.json", &database.to_string());
        assert!(sandbox.refusal("overspill import compile_commands.json -o corpus", 2).contains(named));
        assert_eq!(std::fs::read_dir(sandbox.path("corpus")).unwrap().count(), 0);
    }
}

#[test]
fn compile_writes_the_side_files_that_clang_would() {
    let sandbox = Sandbox::new();
    sandbox.run("overspill compile regcall.c -o out.o -- -MMD -fstack-usage -g -gsplit-dwarf");
    assert!(sandbox.read("out.d").starts_with("out.o: regcall.c"));
    assert!(sandbox.path("out.su").exists() && sandbox.path("out.dwo").exists());
}

#[test]
fn stopping_before_the_coalescer_keeps_the_copies() {
    let sandbox = Sandbox::new();
    let copies = |options: &str| {
        sandbox.run(&format!("overspill import wide-switch.c {options} -o corpus"));
        sandbox.read("corpus/wide-switch.mir").matches(" = COPY ").count()
    };
    assert!(copies("--before-coalescer") > 10 * copies(""));
}

#[test]
fn bad_input_is_named_and_the_rest_is_imported() {
    let sandbox = Sandbox::new();
    sandbox.write("broken.c", "int f( {\n");
    sandbox.write("broken.ll", "define nonsense\n");
    sandbox.write("notes.txt", "");
    let message = sandbox.refusal("overspill import broken.c broken.ll notes.txt absent.c regcall.c -o corpus", 2);
    for expected in ["broken.c:1:", "broken.ll", "notes.txt", "absent.c"] {
        assert!(message.contains(expected), "{message}");
    }
    assert!(sandbox.path("corpus/regcall.mir").exists() && !sandbox.path("corpus/broken.mir").exists());
}

#[test]
fn other_machines_and_harmful_flags_are_refused() {
    let sandbox = Sandbox::new();
    for (arguments, expected) in [
        ("-- --target=armv7a-none-eabi", "ARM mode"),
        ("-- --target=armv7a-none-eabi", "ARM mode"),
        ("-- --target=powerpc64le-linux-gnu", "powerpc64le"),
        ("-- -mllvm -enable-ipra", "-enable-ipra"),
        ("-- -flto=thin", "overspill cc"),
        ("--llc-flag=-no-such-flag", "-no-such-flag"),
    ] {
        let message = sandbox.refusal(&format!("overspill compile ipra-chain.c -o out.o {arguments}"), 2);
        assert!(message.contains(expected) && !sandbox.path("out.o").exists(), "{message}");
    }
}

#[test]
fn a_missing_llvm_is_named_with_what_to_install() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command("overspill import regcall.c -o corpus");
    let output = command.env("PATH", sandbox.path("empty")).env_remove("OVERSPILL_LLVM").output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("apt install clang-22 llvm-22"));
}
