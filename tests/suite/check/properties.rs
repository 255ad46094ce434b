//! Generator, allocator and checker together: any function, under any parameters, on any target.

use std::collections::BTreeMap;

use overspill::allocator::{Allocator, Params, Stats};
use overspill::check::check;
use overspill::generate::{Recipe, Shape};
use overspill::ir::{Allocation, Function};
use overspill::parameter::Parameters;
use overspill::pipeline::Pipeline;
use overspill::target::Target;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use toml::Value;

use super::interpreter::misbehaves;
use super::{allocate, generated};

/// The fewest registers that every generated instruction fits in.
const FEWEST_REGISTERS: u32 = 4;

/// One changed parameter.
type Setting = (String, Value);

/// Every value of each choice and switch, and a small and a large value of each number.
/// They come from the parameters' own list, so a new one is covered as soon as it is declared.
fn settings() -> Vec<Setting> {
    let mut settings = Vec::new();
    for entry in Params::default().entries() {
        let values = match entry.value {
            // These make a problem unsolvable or give up on it, as they are meant to.
            _ if entry.key.starts_with("registers.")
                || ["queue.budget", "coalescing.edge_limit"].contains(&entry.key.as_str()) =>
            {
                vec![]
            }
            Value::Boolean(_) => [false, true].map(Value::Boolean).into(),
            Value::Integer(_) => [0, 1, 8].map(Value::Integer).into(),
            Value::Float(_) => [0.0, 1000.0].map(Value::Float).into(),
            _ => entry.choices.iter().map(|&choice| choice.into()).collect(),
        };
        let allowed = values.into_iter().filter(|value| Params::default().set(&entry.key, value).is_ok());
        settings.extend(allowed.map(|value| (entry.key.clone(), value)));
    }
    settings
}

fn recipe(target: &str, rng: &mut ChaCha8Rng) -> Recipe {
    Recipe {
        target: target.into(),
        shape: *Shape::ALL.choose(rng).unwrap(),
        size: rng.random_range(10..150),
        pressure: rng.random_range(2..36),
        calls: rng.random_range(0.0..0.2),
        copies: rng.random_range(0.0..0.6),
        floats: rng.random_range(0.0..0.4),
        constants: rng.random_range(0.0..0.5),
        skew: rng.random_range(0.0..1.0),
        cases: rng.random_range(2..12),
        class_copies: rng.random_bool(0.3),
        tuples: *[0.0, 0.2, 0.6].choose(rng).unwrap(),
        ..Recipe::default()
    }
}

/// Allocates one random function. A failure prints all that is needed to repeat it.
fn trial(allocator: &mut Allocator, target: &str, preset: &str, settings: &[&Setting], seed: u64) {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let recipe = recipe(target, &mut rng);
    let mut params = Params::preset(preset).unwrap();
    params.registers.limit = *[0, FEWEST_REGISTERS, FEWEST_REGISTERS + 1, 7].choose(&mut rng).unwrap();
    for (key, value) in settings {
        let mut changed = params.clone();
        changed.set(key, value).unwrap();
        // Some pairings are refused by design.
        if changed.validate().is_ok() {
            params = changed;
        }
    }
    let context = || format!("{preset}, limit {}, {settings:?}, seed {seed}, {recipe:?}", params.registers.limit);
    let function = generated(&recipe, seed, 0);
    let allocation = allocate(allocator, &function, &params).unwrap_or_else(|error| panic!("{error}\n{}", context()));
    check(&function, &allocation).unwrap_or_else(|error| panic!("{error}\n{}", context()));
    assert!(
        !seed.is_multiple_of(8) || !misbehaves(&function, &allocation),
        "accepted, yet runs wrongly\n{}",
        context()
    );
}

/// The seeds of a test: `usual` of them, times `OVERSPILL_ROUNDS` for a longer search.
fn seeds(usual: usize) -> impl Iterator<Item = (usize, u64)> {
    let rounds = std::env::var("OVERSPILL_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap());
    (0..usual).cycle().take(usual * rounds).zip(0..)
}

fn targets() -> Vec<&'static str> {
    Target::builtin_names().collect()
}

#[test]
fn every_preset_is_right_on_every_target() {
    let mut allocator = Allocator::default();
    for target in targets() {
        for (number, seed) in seeds(6 * Params::PRESETS.len()) {
            trial(&mut allocator, target, Params::PRESETS[number % Params::PRESETS.len()], &[], seed);
        }
    }
}

/// Changes to a preset that wake the parameters which no preset consults.
const WAKING: &[(&str, &str)] = &[
    ("eviction.policy", "'code-size-bias'"),
    ("placement.solver", "'float'"),
    ("placement.big_bundle_limit", "1"),
    ("weight.jitter", "1.0"),
    ("coalescing.coalescer", "'conservative'"),
    ("coalescing.min_copies", "0.0"),
    ("splitting.local_uses", "8"),
];

/// A preset and changes to it, with what it makes of a few crowded functions.
struct Start {
    preset: &'static str,
    changes: Vec<Setting>,
    params: Params,
    results: Vec<Option<(Allocation, Stats)>>,
}

fn result(function: &Function, params: &Params) -> Option<(Allocation, Stats)> {
    Pipeline::new(function).allocate(params).ok().map(|checked| (checked.allocation().clone(), checked.stats))
}

impl Start {
    fn new(preset: &'static str, changes: &[(&str, &str)], functions: &[Function]) -> Self {
        let changes: Vec<Setting> = changes.iter().map(|&(key, value)| (key.into(), value.parse().unwrap())).collect();
        let mut params = Params::preset(preset).unwrap();
        changes.iter().for_each(|(key, value)| params.set(key, value).unwrap());
        let results = functions.iter().map(|function| result(function, &params)).collect();
        Self { preset, changes, params, results }
    }

    fn is_changed_by(&self, (key, value): &Setting, functions: &[Function]) -> bool {
        let mut params = self.params.clone();
        params.set(key, value).unwrap();
        let differs = |(function, before): (_, &Option<_>)| result(function, &params) != *before;
        params != self.params && params.validate().is_ok() && functions.iter().zip(&self.results).any(differs)
    }
}

/// Each value starts from a preset in which its key is seen to change an allocation.
#[test]
fn every_parameter_value_is_right_on_every_target() {
    let (mut allocator, settings, targets) = (Allocator::default(), settings(), targets());
    let crowded = |(target, shape, copies): (&str, _, _)| {
        let recipe = Recipe { target: target.into(), shape, size: 70, pressure: 18, copies, ..Recipe::default() };
        generated(&Recipe { calls: 0.08, constants: 0.3, cases: 6, class_copies: true, ..recipe }, 1, 0)
    };
    let functions = [("thumb2", Shape::Loops, 0.2), ("x86-64", Shape::Mix, 0.8)].map(crowded);
    let starts: [(_, &[_]); _] =
        [("default", &[]), ("greedy", &[]), ("size", &[]), ("greedy", WAKING), ("default", WAKING), ("thorough", &[])];
    let starts = starts.map(|(preset, changes)| Start::new(preset, changes, &functions));
    let mut live = BTreeMap::new();
    for values in settings.chunk_by(|a, b| a.0 == b.0) {
        // The search is slow, and has only its own keys to add.
        let is_worth_trying = |start: &&Start| start.preset != "thorough" || values[0].0.starts_with("search.");
        let wakes = |start: &&Start| values.iter().any(|value| start.is_changed_by(value, &functions));
        live.insert(&values[0].0, starts.iter().filter(is_worth_trying).find(wakes));
    }
    let idle: Vec<_> = live.iter().filter(|(_, start)| start.is_none()).map(|(key, _)| key).collect();
    println!("{idle:?} of {}", live.len());
    assert!(idle.len() * 3 <= live.len(), "no start wakes {idle:?}; add to WAKING");

    for (number, seed) in seeds(settings.len() * targets.len()) {
        let position = number / targets.len();
        // A key that these few functions do not notice takes each start in turn.
        let start = live[&settings[position].0].unwrap_or(&starts[seed as usize % starts.len()]);
        let changes: Vec<_> = start.changes.iter().chain([&settings[position]]).collect();
        trial(&mut allocator, targets[number % targets.len()], start.preset, &changes, seed);
    }
}

#[test]
fn random_combinations_of_parameters_are_right() {
    let (mut allocator, settings, targets) = (Allocator::default(), settings(), targets());
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    for (_, seed) in seeds(200) {
        let chosen: Vec<_> = settings.sample(&mut rng, 12).collect();
        let (target, preset) = (targets.choose(&mut rng).unwrap(), Params::PRESETS.choose(&mut rng).unwrap());
        trial(&mut allocator, target, preset, &chosen, seed);
    }
}
