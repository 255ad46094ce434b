//! Formulas: their arithmetic, their errors, the built-in policies restated, and their safety.

use std::cell::RefCell;

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::allocator::policy::formula::{Constants, CostFormula, PriorityFormula, Role, Scope, functions, vocabulary};
use crate::allocator::policy::view::{Feature, UNSPILLABLE};
use crate::allocator::testing::{self, allocate, explain, generated, params, real};
use crate::allocator::trace::Event;
use crate::allocator::{Params, Plugin, Priority, RangeView};
use crate::parameter::Parameters;

/// `%0` lives across a call in a loop that runs four times, and `%1` is only the call's argument.
const LOOP: &str = "---
name: f
tracksRegLiveness: true
body: |
  bb.0:
    successors: %bb.1(0x80000000)
    liveins: $edi
    %0:gr32 = COPY $edi
  bb.1:
    successors: %bb.1(0x60000000), %bb.2(0x20000000)
    %1:gr32 = MOV32ri 7
    $edi = COPY %1
    CALL64pcrel32 &g, csr_64, implicit $rsp, implicit $ssp, implicit $edi
    %0:gr32 = DEC32r %0, implicit-def $eflags
    JCC_1 %bb.1, 5, implicit $eflags
  bb.2:
    $eax = COPY %0
    RET 0, $eax
...
";

thread_local! {
    static PROBED: RefCell<Vec<f64>> = RefCell::default();
}

struct Probe(PriorityFormula, Constants);

impl Priority for Probe {
    fn name(&self) -> &'static str {
        "probe"
    }

    fn key(&self, range: RangeView) -> u32 {
        PROBED.with_borrow_mut(|values| values.push(self.0.get().unwrap().value(&Scope::new(range, &self.1))));
        0
    }
}

/// The value of `text` for each range of [`LOOP`].
fn values(text: &str) -> Vec<f64> {
    let mut params = params(&[("constants.k", "2.5")]);
    params.queue.priority =
        Plugin(Box::leak(Box::new(Probe(PriorityFormula::parse(text).unwrap(), params.constants.clone()))));
    allocate(&testing::functions(LOOP)[0], &params);
    PROBED.take()[..2].to_vec()
}

#[test]
fn arithmetic_follows_the_usual_rules() {
    for (text, value) in [
        ("1 + 2 * 3 - 4 / 8", 6.5),
        ("10 - 4 - 3", 3.0),
        ("-2 ^ 2 + 2 ^ 3 ^ 2 + 2 ^ -1", 508.5),
        ("(1e3 + 25e-2) * k", 2500.625),
        ("max(1, min(5, 3), 2) + abs(-1) + sqrt(9) + log2(8) + floor(k) + ln(exp(0))", 12.0),
        ("1 < 2 && 2 <= 2 && !(1 == 2) && 3 != 4 || 0", 1.0),
        ("if(0 / 0, 1, 2) +\r\n\tif(stage < spill, 10, inf)", 12.0),
    ] {
        assert_eq!(values(text)[0], value, "{text}");
    }
}

#[test]
fn features_have_their_known_values() {
    for (name, expected) in [
        ("reads", [5.0, 4.0]),
        ("writes", [5.0, 4.0]),
        ("read_writes", [4.0, 0.0]),
        ("induction_writes", [4.0, 0.0]),
        ("accesses", [26.0, 8.0]),
        ("uses", [3.0, 2.0]),
        ("hints", [2.0, 4.0]),
        ("hottest", [4.0, 4.0]),
        ("start_frequency", [1.0, 4.0]),
        ("end_frequency", [1.0, 4.0]),
        ("calls", [1.0, 0.0]),
        ("call_frequency", [4.0, 0.0]),
        ("loop_depth", [1.0, 1.0]),
        ("rematerialisable", [0.0, 1.0]),
        ("local", [0.0, 1.0]),
    ] {
        let found = values(name);
        assert!(
            found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-3),
            "{name}: {found:?}"
        );
    }
}

#[test]
fn mistakes_are_named() {
    for (key, text, message) in [
        ("weight.formula", "raeds / size", "unknown name `raeds`; did you mean `reads`?"),
        ("weight.formula", "q * size", "set `constants.q`"),
        ("weight.formula", "constants.k", "did you mean `k`?"),
        ("weight.formula", "evictor.size", "exists only in"),
        ("weight.formula", "sum(size)", "only `eviction.formula`"),
        ("queue.formula", "size +", "at the end"),
        ("queue.formula", "size size", "an operator at `size`"),
        ("queue.formula", "(size", "`)`"),
        ("queue.formula", "2size", "`2size` is not a number"),
        ("queue.formula", "size × 2", "an operator at `× 2`"),
        ("queue.formula", "1 < size < 9", "do not chain"),
        ("queue.formula", "sqr(size)", "did you mean `sqrt`?"),
        ("queue.formula", "if(local, 1)", "if(condition, then, otherwise)"),
        ("queue.formula", &"(".repeat(100_000), "nested 64 deep"),
        ("queue.formula", &"size + ".repeat(100_000), "500 terms"),
        ("eviction.guard", "evictor.wieght", "did you mean `evictor.weight`?"),
        ("eviction.formula", "victim.weight", "did you mean `weight`?"),
        ("eviction.formula", "sum(max(size))", "cannot hold another"),
        ("queue.formula", "block.size", "exists only in `splitting.formula`"),
        ("constants.size", "1", "already use that name"),
    ] {
        let mut params = Params::default();
        let error = params.set(key, &text.into()).map_err(|it| it.to_string()).and_then(|()| params.validate());
        assert!(error.as_ref().is_err_and(|error| error.contains(message)), "{message}: {error:?}");
    }
}

#[test]
fn any_text_parses_or_is_refused() {
    let words = ["(", ")", ",", "-", "+", "^", "<", "!", "=", "1e", ".", "2", "size", "max", "sum(", "if(", "é", " "];
    let rng = &mut ChaCha8Rng::seed_from_u64(1);
    let mut text = || (0..rng.random_range(1..9)).map(|_| *words.choose(rng).unwrap()).collect::<String>();
    let parsed = (0..20_000).filter(|_| CostFormula::parse(&text()).is_ok()).count();
    assert!((100..19_000).contains(&parsed), "{parsed}");
}

#[test]
fn the_manual_has_every_name() {
    let manual = include_str!("../../../docs/policies.md");
    for name in [Role::Cost, Role::SplitCost]
        .into_iter()
        .flat_map(vocabulary)
        .filter(|name| !name.starts_with("evictor."))
        .chain(functions().map(String::from))
    {
        assert!(manual.contains(&format!("`{name}`")) || manual.contains(&format!("`{name}(")), "{name}");
    }
}

/// The parameters of each variant of the example that restates the built-in policies.
fn restated() -> Vec<(String, Params)> {
    fn set(params: &mut Params, key: &str, value: &toml::Value) {
        match value.as_table() {
            Some(table) => table.iter().for_each(|(name, value)| set(params, &format!("{key}.{name}"), value)),
            None => params.set(key, value).unwrap(),
        }
    }
    let config: toml::Table = include_str!("../../../examples/formulas.toml").parse().unwrap();
    let variant = |variant: &toml::Value| {
        let mut params = Params::default();
        let settings = variant.as_table().unwrap().iter().filter(|(key, _)| *key != "name");
        settings.for_each(|(key, value)| set(&mut params, key, value));
        (variant["name"].as_str().unwrap().to_string(), params)
    };
    config["variant"].as_array().unwrap().iter().map(variant).collect()
}

#[test]
fn formulas_that_restate_the_built_in_policies_make_the_same_code() {
    let variants = restated();
    assert_eq!(variants.len(), 8);
    for function in [real("x86-64"), real("thumb2"), generated("riscv64", 6)].iter().flatten() {
        for [(name, built_in), (_, formulas)] in variants.as_chunks().0 {
            let [theirs, ours] = [built_in, formulas].map(|params| allocate(function, params));
            assert!(theirs.allocation == ours.allocation && theirs.stats == ours.stats, "{name}: {}", function.name);
        }
    }
}

#[test]
fn the_scale_of_weights_does_not_matter() {
    let scaled = params(&[("weight.formula", "1024 * weight")]);
    for function in real("thumb2") {
        assert!(allocate(&function, &Params::default()).allocation == allocate(&function, &scaled).allocation);
    }
}

#[test]
fn formulas_say_whether_and_where_to_split() {
    let mut moved = 0;
    for function in generated("x86-64", 8) {
        let with = |key, text| allocate(&function, &params(&[(key, text)]));
        let plain = allocate(&function, &Params::default());
        assert_eq!(with("splitting.guard", "0").stats.splits, 0);
        assert!(with("splitting.guard", "size > 0").allocation == plain.allocation);
        assert!(with("splitting.formula", "block.frequency").allocation == plain.allocation);
        moved += usize::from(with("splitting.formula", "uses / (1 + block.loop_depth)").allocation != plain.allocation);
        with("splitting.formula", "if(block.uses, 0 / 0, inf) * (block.size - 5)");
    }
    assert!(moved > 0);
}

#[test]
fn every_formula_and_its_constants_reach_the_allocation() {
    let settings = |key, text, k| params(&[(key, text), ("constants.k", k)]);
    for key in ["weight.formula", "queue.formula", "eviction.guard", "eviction.formula"] {
        let (used, mut changed) = (settings(key, "k * size > 20", "1"), 0);
        for other in [settings(key, "k * size > 20", "-1"), settings(key, "k * size < 20", "1")] {
            for function in generated("thumb2", 4) {
                let outcome = allocate(&function, &used);
                let same = outcome.allocation == allocate(&function, &other).allocation;
                changed += usize::from(!same);
            }
        }
        assert!(changed > 0, "{key}");
    }
}

const HOSTILE: [&str; 7] = ["0", "1", "(0 / 0)", "inf", "-inf", "-1", "1e36"];

fn random_formula(depth: u32, rng: &mut ChaCha8Rng) -> String {
    if depth == 0 {
        return if rng.random_bool(0.3) { *HOSTILE.choose(rng).unwrap() } else { Feature::ALL.choose(rng).unwrap().0 }
            .into();
    }
    let [left, right] = [(); 2].map(|()| random_formula(rng.random_range(0..depth), rng));
    format!("({left} {} {right})", ["+", "-", "*", "/", "^", "<", "||"].choose(rng).unwrap())
}

#[test]
fn no_formula_causes_wrong_code_a_failure_or_a_long_search() {
    let rng = &mut ChaCha8Rng::seed_from_u64(1);
    let mut cases: Vec<_> = HOSTILE.iter().map(|&text| [text; 4].map(String::from)).collect();
    cases.extend(HOSTILE.map(|text| [text, "-weight", "1", "-weight"].map(String::from)));
    cases.extend((0..120).map(|_| [(); 4].map(|()| random_formula(rng.random_range(0..4), rng))));
    let functions: Vec<_> = ["x86-64", "thumb2", "riscv64"].iter().flat_map(|target| generated(target, 8)).collect();
    for [weight, priority, guard, cost] in &cases {
        let mut params = params(&[
            ("weight.formula", &format!("({weight})")),
            ("queue.formula", &format!("({priority})")),
            ("eviction.guard", &format!("({guard})")),
            ("eviction.formula", &format!("({cost})")),
            ("eviction.policy", "cost-per-use"),
            ("registers.limit", ["0", "6"].choose(rng).unwrap()),
            // A tenth of the default, so that it is not the budget that ends the loop.
            ("queue.budget", "100"),
        ]);
        params.refine.rounds = rng.random_range(0..2);
        allocate(functions.choose(rng).unwrap(), &params);
    }
}

#[test]
fn a_formula_decides_no_range_s_spillability() {
    let function = &generated("x86-64", 1)[0];
    let unspillable = |text| {
        let (_, trace) = explain(function, &params(&[("weight.formula", text)]));
        let originals = trace.events.iter().filter_map(|event| match *event {
            Event::Dequeue { range, weight, .. } if trace.ranges[range as usize].parent.is_none() => {
                Some((range, weight))
            }
            _ => None,
        });
        let originals = originals.inspect(|it| assert!(it.1 >= 0.0));
        originals.filter(|it| it.1 >= UNSPILLABLE).map(|it| it.0).collect::<std::collections::BTreeSet<_>>()
    };
    let expected = unspillable("");
    assert!(!expected.is_empty() && HOSTILE.iter().all(|text| unspillable(text) == expected));
}
