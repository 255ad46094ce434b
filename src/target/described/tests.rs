//! Described machines load, and faulty descriptions are refused at the right line.

use crate::target::{MachineSpec, Target};

const PAIRED: &str = r#"name = "paired"
main-class = "word"
saved = ["r2", "r3"]
[[registers]]
names = ["r0..r3"]
bits = 16
[[registers]]
names = ["w0..w1"]
bits = 32
parts = [{ name = "lo", offset = 0, registers = ["r0", "r2"] }, { name = "hi", offset = 16, registers = ["r1", "r3"] }]
[classes]
low = ["r0..r2"]
high = ["r3", "r2", "r1"]
word = ["low", "high"]
pair = ["w0..w1"]
[masks]
csr = ["r2", "r3"]
[opcodes]
ADD = { operands = ["def low", "tied 0", "low"], flags = ["commutable"], alternatives = ["ADDH"] }
ADDH = { operands = ["def high", "tied 0", "high"], flags = ["commutable"] }
"#;

fn paired() -> &'static Target {
    Box::leak(Box::new(Target::described("paired.toml", PAIRED).unwrap()))
}

#[test]
fn parts_overlap_and_masks_cover_them() {
    let target = paired();
    let [r2, w0, w1] = ["r2", "w0", "w1"].map(|name| target.known_reg(name));
    assert_eq!(target.sub_reg(w1, target.sub_index_by_name("lo").unwrap()), Some(r2));
    assert!(target.units(w1).contains(target.units(r2)) && !target.units(w0).overlaps(target.units(r2)));
    assert_eq!(target.mask_by_name("csr"), Some(target.units(w0)));
}

#[test]
fn intersections_become_classes_and_saved_registers_go_last() {
    let target = paired();
    let machine = target.machine(&MachineSpec::default()).unwrap();
    let [low, high] = ["low", "high"].map(|name| target.known_class(name));
    assert_eq!(target.class(target.common_subclass(low, high).unwrap()).name, "low_and_high");
    assert_eq!(machine.widest(high), target.main_class());
    assert_eq!(machine.order(high), ["r1", "r3", "r2"].map(|name| target.known_reg(name)));
}

#[test]
fn alternatives_are_mutual() {
    let target = Target::builtin("blackfin").unwrap();
    let [data, pointer] = ["ADD", "ADDpp"].map(|name| target.known_opcode(name));
    assert_eq!(
        (&target.opcode(data).alternatives[..], &target.opcode(pointer).alternatives[..]),
        (&[pointer][..], &[data][..])
    );
    assert_eq!(target.common_subclass(target.known_class("d"), target.known_class("p")), None);
}

#[test]
fn faults_name_their_line_and_cause() {
    for (from, to, line, cause) in [
        ("saved =", "save =", 3, "unknown field `save`"),
        ("main-class = \"word\"", "main-class = \"wrod\"", 2, "there is no class `wrod`; did you mean `word`?"),
        ("r0..r3", "r3..r0", 5, "is not a run"),
        ("r0..r3", "r0..r999", 5, "128 of them without parts"),
        ("r0..r3", "R0..R3", 5, "`R0` cannot name a register"),
        ("bits = 16", "bits = 0", 6, "1 to 4096 bits"),
        ("names = [\"w0..w1\"]", "names = [\"r0\"]", 8, "defined twice"),
        ("offset = 16", "offset = 24", 10, "does not fit in `w0`"),
        ("[\"r0\", \"r2\"]", "[\"r0\"]", 10, "must list 2 registers"),
        ("[\"low\", \"high\"]", "[\"low\", \"w0\"]", 14, "all of one width"),
        ("csr = [\"r2\"", "csr = [\"q9\"", 17, "no register or earlier class `q9`"),
        ("\"tied 0\", \"low\"", "\"tied 2\", \"low\"", 19, "not the position"),
        ("\"tied 0\", \"low\"", "\"low\", \"def low\"", 19, "definitions come before"),
        ("\"tied 0\", \"high\"", "\"high\", \"high\"", 19, "may differ from `ADD` only"),
        ("commutable", "comutable", 19, "did you mean `commutable`?"),
        ("ADDH", "COPY", 20, "standard opcode"),
    ] {
        let error = Target::described("paired.toml", &PAIRED.replace(from, to)).unwrap_err();
        assert!(error.line == Some(line) && error.cause.contains(cause), "{to}: {error}");
    }
}

#[test]
fn a_file_loads_once_however_it_was_saved() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("my machine.toml");
    assert_eq!(Target::load(&path).unwrap_err().line, None);
    std::fs::write(&path, format!("\u{feff}{}", PAIRED.replace('\n', " \r\n"))).unwrap();
    let target = Target::load(&path).unwrap();
    assert_eq!((target.name(), target.reg_count()), ("paired", 6));
    assert!(std::ptr::eq(target, Target::load(&path).unwrap()));
}
