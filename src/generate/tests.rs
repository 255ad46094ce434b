//! Generated functions, read back and inspected. tests/llvm gives them to llc.

use sha2::{Digest, Sha256};

use super::*;
use crate::analysis::{FlowAnalysis, FrequencySource};
use crate::ir::{Block, Function, Inst, InstFlags, OperandFlags};
use crate::mir::Module;
use crate::parameter::Parameters;
use crate::target::SubIndex;

/// The default recipe, changed by TOML settings that semicolons separate.
fn recipe(settings: &str) -> Recipe {
    let mut recipe = Recipe { functions: 12, ..Recipe::default() };
    for (key, value) in settings.replace(';', "\n").parse::<toml::Table>().unwrap() {
        recipe.set(&key, &value).unwrap();
    }
    recipe
}

fn read(text: String) -> Vec<Function> {
    let module = Module::parse("generated.mir", text).unwrap();
    (0..module.len()).map(|index| module.function(index).unwrap().function).collect()
}

fn generate(settings: &str) -> Vec<Function> {
    let recipe = recipe(settings);
    read(Generator::new(&recipe).unwrap().file(1, 0..recipe.functions))
}

fn count(settings: &str, wanted: impl Fn(&Function, &Inst) -> bool) -> usize {
    generate(settings).iter().map(|each| each.code.insts.iter().filter(|inst| wanted(each, inst)).count()).sum()
}

fn flow(function: &Function) -> FlowAnalysis {
    FlowAnalysis::new(function, FrequencySource::Probabilities)
}

/// The classes that a copy between two values moves to and from.
fn copied_classes(function: &Function, inst: &Inst) -> Option<[crate::target::ClassId; 2]> {
    let [to, from] = function.code.operands_of(inst) else { return None };
    inst.is(InstFlags::COPY).then_some([function.values[to.value()?].class, function.values[from.value()?].class])
}

/// Whether some path from the entry reads a value before defining it.
fn reads_undefined(function: &Function) -> bool {
    let mut defined = vec![vec![true; function.values.len()]; function.cfg.block_count()];
    defined[0].fill(false);
    let mut pending = vec![Block::ENTRY];
    while let Some(block) = pending.pop() {
        let mut now = defined[block.index()].clone();
        for inst in function.code.block(block) {
            let values =
                || function.code.operands_of(inst).iter().filter_map(|each| Some((each, each.value()?.index())));
            if values().any(|(operand, value)| operand.reads() && !now[value]) {
                return true;
            }
            values().for_each(|(operand, value)| now[value] |= operand.writes());
        }
        for next in function.cfg.successors(block) {
            let met: Vec<bool> = now.iter().zip(&defined[next.index()]).map(|(a, b)| a & b).collect();
            if std::mem::replace(&mut defined[next.index()], met) != defined[next.index()] {
                pending.push(next);
            }
        }
    }
    false
}

#[test]
fn every_shape_on_every_target_is_well_formed() {
    let extremes = ["", "copies = 1; floats = 0.6; calls = 0.5", "copies = 0; pressure = 1; size = 1; constants = 1"];
    for target in Target::builtin_names() {
        for (shape, settings) in Shape::ALL.iter().flat_map(|shape| extremes.map(|settings| (shape.name(), settings))) {
            let settings = format!("target = '{target}'; shape = '{shape}'; functions = 3; cases = 9; {settings}");
            for function in generate(&settings) {
                assert!(!reads_undefined(&function), "{settings}");
                assert_eq!(flow(&function).order.len(), function.cfg.block_count(), "{settings}");
            }
        }
    }
}

#[test]
fn each_shape_has_its_control_flow() {
    let deepest = |each: &Function| each.cfg.blocks().map(|block| flow(each).loops.depth(block)).max().unwrap();
    assert!(generate("shape = 'straight'").iter().all(|each| each.cfg.block_count() == 1));
    assert!(generate("shape = 'diamonds'").iter().all(|each| each.cfg.block_count() > 2 && deepest(each) == 0));
    assert_eq!(generate("shape = 'loops'; depth = 2").iter().map(deepest).max(), Some(2));
    for each in generate("shape = 'switch'; functions = 2") {
        assert!(each.cfg.blocks().any(|block| each.cfg.successors(block).len() == 120));
    }
    for each in generate("shape = 'irreducible'") {
        let flow = flow(&each);
        assert!(flow.loops.ids().len() == 0 && flow.frequencies.relative().iter().any(|&frequency| frequency > 1.01));
    }
    for each in generate("shape = 'cold-calls'; calls = 0; trips = 2") {
        let calling = each.cfg.blocks().filter(|&block| each.code.block(block).iter().any(|inst| inst.call.is_some()));
        let frequencies: Vec<f64> = calling.map(|block| flow(&each).frequencies.relative()[block.index()]).collect();
        assert!(!frequencies.is_empty() && frequencies.iter().all(|&frequency| frequency <= 0.021));
    }
}

#[test]
fn parameters_have_their_effects() {
    let size = count("size = 1000; spread = 0; shape = 'loops'", |_, _| true) / 12;
    assert!((950..1100).contains(&size), "{size}");
    assert_eq!(count("shape = 'loops'; calls = 0", |_, inst| inst.call.is_some()), 0);
    let copies = |share| count(&format!("target = 'riscv64'; copies = {share}"), |f, i| copied_classes(f, i).is_some());
    assert!(copies(0) == 0 && copies(1) > 12 * 25, "{} {}", copies(0), copies(1));
    for each in generate("shape = 'diamonds'; skew = 0") {
        assert!(each.cfg.edges().iter().all(|edge| [1 << 30, 1 << 31].contains(&edge.weight)));
    }
}

#[test]
fn awkward_operands_occur() {
    let with = |target: &str, wanted: fn(&crate::ir::Operand) -> bool| {
        count(&format!("target = '{target}'"), |function, inst| function.code.operands_of(inst).iter().any(wanted))
    };
    assert!(with("x86-64", |operand| operand.sub != SubIndex::WHOLE && operand.writes() && operand.reads()) > 0);
    assert!(with("thumb2", |operand| operand.flags.contains(OperandFlags::EARLY)) > 0);
    let crosses = |function: &Function, inst: &Inst| {
        copied_classes(function, inst).is_some_and(|[a, b]| function.machine.target().common_subclass(a, b).is_none())
    };
    assert!(count("target = 'blackfin'", crosses) > 12 * 10);
}

#[test]
fn a_seed_gives_the_same_bytes_everywhere() {
    let generator = Generator::new(&Recipe::default()).unwrap();
    let file = generator.file(7, 0..20);
    assert_eq!(format!("{:x}", Sha256::digest(&file))[..16], *"62632ec936f772dd");
    assert!(file.ends_with(generator.file(7, 19..20).split_once("\n---\n").unwrap().1));
    assert_ne!(file, generator.file(8, 0..20));
}

#[test]
fn a_machine_file_brings_its_own_templates_and_faults_name_their_line() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("my machine.toml");
    let original = Target::builtin("blackfin").unwrap().description().unwrap();
    let generator = |text: &str| {
        std::fs::write(&path, text).unwrap();
        Generator::new(&Recipe { target: path.display().to_string(), ..Recipe::default() })
    };
    let file = |text: &str| generator(text).unwrap().file(1, 0..3);
    assert_eq!(read(file(original)).len(), 3);
    assert_eq!(file(&format!("\u{feff}{}", original.replace('\n', "\r\n"))), file(original));
    for (good, bad, cause) in [
        ("SUB {in:d}", "SUB {in:q}", "no register class \"q\""),
        ("SUB {in:d}", "SUB {left:d}", "{left} is not one of"),
        ("SUB {in:d}", "SUB {in}", "give the class of {in}"),
        ("{1..63}", "{63..1}", "is not a range"),
        ("JUMP {block}", "JUMP", "needs a {block}"),
        ("[\"d\", \"d\", \"d\", \"p\", \"p\"]", "[]", "needs an entry for integers"),
        ("arguments =", "argument =", "unknown field"),
    ] {
        let line = original[..original.find(good).unwrap()].matches('\n').count() + 1;
        let message = generator(&original.replace(good, bad)).err().unwrap().to_string();
        assert!(message.contains(&format!("my machine.toml:{line}: ")) && message.contains(cause), "{message}");
    }
    let without = generator(original.split_once("[generate]").unwrap().0).err().unwrap();
    assert!(without.to_string().contains("has no [generate] table"));
}

#[test]
fn a_misspelt_target_gets_a_suggestion() {
    let error = Generator::new(&recipe("target = 'tumb2'")).err().unwrap();
    assert!(error.to_string().contains("did you mean \"thumb2\"?"), "{error}");
}

#[test]
fn the_embedded_corpus_reads() {
    assert_eq!(embedded::files().iter().map(|(_, text)| read((*text).into()).len()).sum::<usize>(), 52);
}
