//! Generator, allocator and checker together: any function, under any parameters, on any target.

use overspill::allocator::{Allocator, Params};
use overspill::check::check;
use overspill::generate::{Recipe, Shape};
use overspill::parameter::Parameters;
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

/// Keys that no preset consults, each with the setting that makes it do so.
const COMPANIONS: &[(&str, &str, &str)] = &[
    ("eviction.bias", "eviction.policy", "'code-size-bias'"),
    ("placement.link_order", "placement.solver", "'float'"),
    ("placement.big_bundle_", "placement.big_bundle_limit", "1"),
    ("weight.seed", "weight.jitter", "1.0"),
    ("spilling.jump", "spilling.split_edges", "true"),
    ("coalescing.neighbour_limit", "coalescing.coalescer", "'conservative'"),
    ("coalescing.", "coalescing.min_copies", "0.0"),
    ("classes.", "coalescing.min_copies", "0.0"),
];

/// The presets that run the phase which `key` steers.
fn presets_for(key: &str) -> &'static [&'static str] {
    match key.split_once('.').map_or(key, |(group, _)| group) {
        "search" => &["thorough"],
        "placement" | "splitting" | "recolouring" => &["greedy"],
        "refine" | "price" | "goal" | "coalescing" | "classes" => &["default", "size"],
        _ => &["greedy", "default"],
    }
}

#[test]
fn every_parameter_value_is_right_on_every_target() {
    let (mut allocator, settings, targets) = (Allocator::default(), settings(), targets());
    assert!(settings.iter().any(|(key, _)| key == "eviction.policy"));
    for (number, seed) in seeds(settings.len() * targets.len()) {
        let setting = &settings[number / targets.len()];
        let needed = COMPANIONS.iter().filter(|(start, ..)| setting.0.starts_with(start));
        let companions: Vec<Setting> = needed.map(|&(_, key, value)| (key.into(), value.parse().unwrap())).collect();
        let changes: Vec<_> = companions.iter().chain([setting]).collect();
        let presets = presets_for(&setting.0);
        trial(&mut allocator, targets[number % targets.len()], presets[seed as usize % presets.len()], &changes, seed);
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
