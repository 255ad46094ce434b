//! Mutation fuzzing: whatever is done to a file, reading it gives a result or a message, never a panic.
//!
//! `OVERSPILL_MUTANTS=1000000 cargo test --test suite mir::mutation` runs a long campaign.

use std::panic::{AssertUnwindSafe, catch_unwind};

use overspill::allocator::{Allocator, Params};
use overspill::analysis::Analyses;
use overspill::check::check;
use overspill::mir::{Module, repair, write_function};
use overspill::target::Target;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

const USUAL_MUTANTS: u64 = 1500;

const MIR_SEEDS: [&str; 4] = [
    include_str!("../../fixtures/mir/printed-x86-64.mir"),
    include_str!("../../fixtures/mir/typed-x86-64.mir"),
    include_str!("../../fixtures/mir/typed-thumb2.mir"),
    include_str!("../../fixtures/mir/typed-aarch64.mir"),
];

const TARGET_SEEDS: [&str; 2] =
    [include_str!("../../../src/target/data/blackfin.toml"), include_str!("../../../examples/exporter.toml")];

#[rustfmt::skip]
const SPLINTERS: [&str; 40] = [
    "é", "\u{2028}", "\0", "\r", "\t", "\n", "\"", "'", "\\", "(", ")", "{", "}", "[", "]", ",", ":", "::", ";", "#", "=",
    "%", "$", "@", ".", "..", "-", "/*", "---\n", "...\n", "0", "255", "65536", "2147483647", "4294967295",
    "99999999999999999999", "undef ", "implicit-def ", "early-clobber ", "(tied-def 0)",
];

fn mutate(seed: &str, rng: &mut ChaCha8Rng) -> String {
    let mut text = seed.to_owned();
    for _ in 0..rng.random_range(1..=3) {
        // Whole words and lines make mutants that get past the lexer.
        let ends: &[char] = [&['\n'][..], &[','], &[' ', '\n'], &[' ', ',', '.', ':', '(', '"']].choose(rng).unwrap();
        let pieces: Vec<&str> = text.split_inclusive(ends).collect();
        let Some(&other) = pieces.choose(rng) else { break };
        let at = rng.random_range(0..pieces.len());
        let (piece, splinter) = (pieces[at], *SPLINTERS.choose(rng).unwrap());
        let (head, tail) = piece.split_at(piece.floor_char_boundary(rng.random_range(0..=piece.len())));
        let is_alike = |other: &&&str| other.chars().next() == piece.chars().next();
        let alike = pieces.iter().cycle().skip(rng.random_range(0..pieces.len())).find(is_alike).unwrap();
        let replacement = match rng.random_range(0..16) {
            0 => return [&pieces[..at].concat(), head].concat(),
            1..=2 => String::new(),
            3..=4 => [piece, other].concat(),
            5..=6 => [head, splinter, tail].concat(),
            7 => piece.replacen(|digit: char| digit.is_ascii_digit(), splinter, 1),
            8 => tail.to_owned(),
            _ => (*alike).to_owned(),
        };
        text = [pieces[..at].concat(), replacement, pieces[at + 1..].concat()].concat();
    }
    text
}

/// Gives `exercise` each mutant, and returns how many of them it accepted.
fn campaign(seeds: &[&str], exercise: impl Fn(&str) -> bool) -> usize {
    let count = std::env::var("OVERSPILL_MUTANTS").map_or(USUAL_MUTANTS, |count| count.parse().unwrap());
    let first = std::env::var("OVERSPILL_FIRST_MUTANT").map_or(0, |number| number.parse().unwrap());
    assert!(seeds.iter().all(|seed| exercise(seed)), "every seed is valid");
    let is_accepted = |&number: &u64| {
        let mut rng = ChaCha8Rng::seed_from_u64(number);
        let mutant = mutate(seeds.choose(&mut rng).unwrap(), &mut rng);
        catch_unwind(AssertUnwindSafe(|| exercise(&mutant))).unwrap_or_else(|_| panic!("mutant {number}:\n{mutant}"))
    };
    (first..first + count).filter(is_accepted).count()
}

/// Takes `text` as far as it goes, and tells whether that was all the way to allocated MIR.
fn read_and_rewrite(text: &str) -> bool {
    repair(text);
    let Ok(module) = Module::parse("mutant.mir", text.to_owned()) else { return false };
    let params = Params::preset("greedy").unwrap();
    let rewrite = |index| {
        drop(module.allocated(index));
        let parsed = module.function(index).ok()?;
        parsed.resume_hazard();
        let analyses = Analyses::new(&parsed.function, params.frequency.source);
        let allocation = Allocator::default().allocate(&parsed.function, &analyses, &params).ok()?.allocation;
        check(&parsed.function, &allocation).ok()?;
        write_function(&parsed, &allocation, &mut module.preamble().to_owned()).ok()
    };
    (0..module.len()).filter_map(rewrite).count() > 0
}

#[test]
fn mutated_mir_never_panics() {
    assert!(campaign(&MIR_SEEDS, read_and_rewrite) > 0);
}

#[test]
fn mutated_target_files_never_panic() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("mutant.toml");
    let load = |text: &str| {
        std::fs::write(&path, text).unwrap();
        let Ok(target) = Target::load(&path) else { return false };
        // A target decodes lazily, so every part is asked for.
        let machine = target.machine(&Default::default()).unwrap();
        for class in target.allocatable_classes().filter(|&class| machine.supports(class).is_ok()) {
            let spill = machine.spill_code(machine.widest(class)).unwrap();
            spill.write_store(&mut String::new(), machine.order(class)[0], 0);
        }
        (0..target.opcode_count()).all(|opcode| !target.opcode(overspill::target::Opcode::new(opcode)).name.is_empty())
            && target.class(target.main_class()).allocatable
    };
    assert!(campaign(&TARGET_SEEDS, load) > 0);
}
