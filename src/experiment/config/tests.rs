//! What configs expand to, and what their mistakes are called.

use super::*;
use crate::allocator::Params;
use crate::experiment::corpus::CorpusSource;

const CORPUS: &str = "[[corpus]]\nname = \"g\"\ngenerate = { functions = 3 }\n";
const VARIANT: &str = "[[variant]]\nname = \"v\"\n";

fn expand(text: &str, flags: &[&str]) -> Result<Experiment, ConfigError> {
    flags.iter().map(|flag| flag.parse().unwrap()).fold(Config::parse("test.toml", text)?, Config::set).expand()
}

fn mistake(text: &str) -> String {
    let error = expand(text, &[]).err().unwrap_or_else(|| panic!("no error in {text}"));
    error.to_string()
}

fn variant_names(experiment: &Experiment) -> Vec<&str> {
    experiment.variants.iter().map(|variant| variant.name.as_str()).collect()
}

fn corpus_names(experiment: &Experiment) -> Vec<&str> {
    experiment.corpora.iter().map(|corpus| corpus.name.as_str()).collect()
}

#[test]
fn dotted_quoted_inline_and_nested_keys_are_the_same() {
    let spellings =
        ["eviction.bias = 3", "\"eviction.bias\" = 3", "eviction = { bias = 3.0 }", "[variant.eviction]\nbias = 3"];
    for spelling in spellings {
        let text = format!("\u{feff}{CORPUS}{VARIANT}{spelling}\n").replace('\n', " \r\n");
        assert_eq!(expand(&text, &[]).unwrap().variants[0].params.eviction.bias, 3.0, "{spelling}");
    }
    for spelling in [
        "sweep = { \"eviction.bias\" = [1, 2] }",
        "sweep.eviction.bias = [1.0, 2]",
        "[variant.sweep]\neviction.bias = [1, 2]",
    ] {
        let experiment = expand(&format!("{CORPUS}{VARIANT}{spelling}"), &[]).unwrap();
        assert_eq!(variant_names(&experiment), ["v[eviction.bias=1]", "v[eviction.bias=2]"]);
    }
}

#[test]
fn the_later_layer_wins_and_the_preset_comes_first() {
    let text = format!(
        "eviction.bias = 2\n{CORPUS}{VARIANT}[[variant]]\nname = \"w\"\neviction.bias = 3\npreset = \"greedy\""
    );
    let biases =
        |flags| expand(&text, flags).unwrap().variants.iter().map(|it| it.params.eviction.bias).collect::<Vec<_>>();
    assert_eq!(biases(&[]), [2.0, 3.0]);
    assert_eq!(biases(&["eviction.bias=4"]), [4.0, 4.0]);
    assert_eq!(biases(&["eviction.bias=[5,6]"]), [5.0, 6.0, 5.0, 6.0]);
    assert_eq!(
        expand(&format!("{CORPUS}{VARIANT}"), &[]).unwrap().variants[0].params,
        Params::preset("default").unwrap()
    );
}

#[test]
fn a_flag_pins_a_swept_key() {
    let text = format!("{CORPUS}{VARIANT}sweep = {{ preset = [\"greedy\", \"size\"], eviction.bias = [1, 2] }}");
    assert_eq!(variant_names(&expand(&text, &[]).unwrap())[1], "v[preset=greedy eviction.bias=2]");
    assert_eq!(variant_names(&expand(&text, &["eviction.bias=9"]).unwrap()), ["v[preset=greedy]", "v[preset=size]"]);
}

#[test]
fn sweeps_of_the_generator_make_corpora_wherever_they_are_written() {
    let sweep = "sweep = { seed = [4, 5], generate.pressure = [9] }\n";
    for text in [[sweep, CORPUS, VARIANT], [CORPUS, sweep, VARIANT], [CORPUS, VARIANT, sweep]] {
        let experiment = expand(&text.concat(), &[]).unwrap();
        assert_eq!(corpus_names(&experiment), ["g[seed=4 generate.pressure=9]", "g[seed=5 generate.pressure=9]"]);
        assert_eq!(variant_names(&experiment), ["v"]);
        let CorpusSource::Generated { recipe, seed, .. } = &experiment.corpora[1].source else {
            panic!("it is generated")
        };
        assert_eq!((recipe.pressure, recipe.functions, *seed), (9, 3, 5));
    }
}

#[test]
fn scoring_weights_never_change_what_a_variant_allocates_for() {
    let config = format!("{CORPUS}{VARIANT}preset = \"size\"");
    for (weight, notices) in [(RunSettings::default().cost.load, 0), (9.5, 1)] {
        let experiment = expand(&config, &[&format!("cost.load={weight}")]).unwrap();
        assert_eq!(experiment.settings.cost.load, weight);
        assert_eq!(Some(&experiment.variants[0].params), crate::allocator::Params::preset("size").as_ref());
        assert_eq!(experiment.notices.iter().filter(|notice| notice.contains("`price.load`")).count(), notices);
    }
}

#[test]
fn optional_parts_are_left_out_with_a_notice() {
    let absent = "[[corpus]]\npath = \"no/such\"\noptional = true\n";
    let llvm = "[[variant]]\nname = \"llvm\"\nllvm = \"greedy\"\nllc = \"no/such/llc\"\noptional = true\n";
    let experiment = expand(&format!("baseline = \"llvm\"\n{absent}{CORPUS}{llvm}{VARIANT}"), &[]).unwrap();
    assert_eq!((corpus_names(&experiment), variant_names(&experiment)), (vec!["g"], vec!["v"]));
    assert_eq!((experiment.notices.len(), experiment.settings.baseline.as_str()), (3, "v"));
    assert!(mistake(&format!("{absent}{VARIANT}")).contains("no corpus is left"));
    assert!(mistake(&format!("{CORPUS}{VARIANT}{}", llvm.replace("true", "false"))).contains("not found"));
}

#[test]
fn mistakes_name_their_line_and_the_cure() {
    let in_variant = [
        ("eviction.bais = 1", "did you mean `eviction.bias`?"),
        ("evicton.policy = \"spill-weight\"", "did you mean `eviction.policy`?"),
        ("eviction.policy = \"spill-wieght\"", "did you mean \"spill-weight\"?"),
        ("preset = \"gredy\"", "did you mean \"greedy\"?"),
        ("presett = \"greedy\"", "did you mean `preset`?"),
        ("sweep = { \"eviction.bais\" = [1] }", "did you mean `eviction.bias`?"),
        ("swep = { \"eviction.bias\" = [1] }", "did you mean `sweep.eviction.bias`?"),
        ("sweep = { \"eviction.bias\" = [] }", "at least one value"),
        ("sweep = { \"eviction.bias\" = 1 }", "a list of values"),
        ("sweep = { \"eviction.bias\" = [1, 1.0] }", "twice"),
        ("sweep = { name = [\"a\"] }", "cannot be swept"),
        ("eviction.bias = [1, 2]", "to sweep it"),
        ("eviction.bias = nan", "finite"),
        ("eviction.bias = -1", "expected a value from 0"),
        ("eviction.bias = ", "string"),
        ("cost.load = 1", "`price.load`"),
        ("generate.size = 5", "[[corpus]]"),
        ("baseline = \"v\"", "above the first"),
        ("llc_flags = [\"-x\"]", "needs `llvm`"),
        ("optional = \"yes\"", "true or false"),
    ];
    for (line, cure) in in_variant {
        let message = mistake(&format!("{CORPUS}{VARIANT}{line}\n"));
        assert!(message.starts_with("test.toml:6: ") && message.contains(cure), "{line}: {message}");
    }
    let whole = [
        (format!("baseline = \"contrl\"\n{CORPUS}[[variant]]\nname = \"control\""), ":1: ", "did you mean `control`?"),
        (format!("{CORPUS}{VARIANT}{VARIANT}"), ":7: ", "duplicate name"),
        (format!("{CORPUS}[[variants]]\nname = \"v\""), ":4: ", "did you mean `variant`?"),
        (format!("{CORPUS}[variant]\nname = \"v\""), ":4: ", "double brackets"),
        (format!("{CORPUS}[[variant]]\npreset = \"size\""), ":4: ", "needs a `name`"),
        (format!("{CORPUS}path = \"x\"\n{VARIANT}"), ":1: ", "exactly one"),
        (format!("{CORPUS}sweep = {{ pressure = [1] }}\n{VARIANT}"), ":4: ", "`generate.pressure`"),
        (format!("[[corpus]]\nname = \"g\"\ngenerate.target = \"thumb3\"\n{VARIANT}"), ":3: ", "thumb2"),
        (format!("[[corpus]]\npath = \"no/such\"\n{VARIANT}"), ":2: ", "does not exist"),
        (String::new(), ":1: ", "no corpus"),
    ];
    for (text, line, cure) in whole {
        let message = mistake(&text);
        assert!(message.contains(line) && message.contains(cure), "{text}: {message}");
    }
}

#[test]
fn a_billion_variants_are_refused_without_being_made() {
    let values = (1..=1000).map(|value| value.to_string()).collect::<Vec<_>>().join(",");
    let sweep: String = ["eviction.bias", "weight.hinted", "weight.induction"]
        .map(|key| format!("sweep.{key} = [{values}]\n"))
        .concat();
    assert!(mistake(&format!("{CORPUS}{VARIANT}{sweep}")).contains("1000000000, and the limit is 10000"));
}

/// `PROPTEST_CASES=1000000 cargo test --lib damaged_configs` makes a long fuzzing run of this.
mod fuzz {
    use proptest::prelude::*;
    use proptest::sample::{Index, select};

    use super::*;
    use crate::parameter::Parameters;

    fn fragments() -> Vec<String> {
        let syntax = "[[corpus]]|[[variant]]|[variant.sweep]|[cost]|sweep|generate|seed|path|name|optional|embedded|baseline|\
            preset|\n|\r|\r\n|\t|\0| = |.|,|[|]|{|}|\"|'''|#|\\|é|\u{feff}|\u{2028}|𝄞|-1|0|1e400|nan|0x7f|true|\"\"|[]|{}|[[1]]|\
            1979-05-27T07:32:00Z|9223372036854775807|99999999999999999999|\"\\u0000\"|sweep.seed = [1, 2]\n|sweep.\"\" = [1]\n";
        let settings = Params::default().entries().into_iter().chain(RunSettings::default().entries());
        let settings = settings.flat_map(|it| {
            [format!("\n{} = {}\n", it.key, it.value), format!("\nsweep.{} = [{}]\n", it.key, it.value)]
        });
        let syntax = syntax.split('|').map(String::from);
        syntax.clone().chain(syntax).chain(settings.step_by(3)).collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn damaged_configs_expand_or_name_a_line(edits in prop::collection::vec((any::<Index>(), 0..12_usize, select(fragments())), 1..5)) {
            let mut text = Config::quickstart().text.lines().filter(|line| !line.starts_with('#')).collect::<Vec<_>>().join("\n");
            for (place, length, fragment) in edits {
                let start = text.floor_char_boundary(place.index(text.len() + 1));
                text.replace_range(start..text.floor_char_boundary(start + length), &fragment);
            }
            if expand(&text, &[]).is_err() {
                prop_assert!(mistake(&text).starts_with("test.toml:"));
            }
        }
    }
}

#[test]
fn a_mistake_is_underlined_in_its_line() {
    let error = expand(&format!("{CORPUS}{VARIANT}weight.hintd = 1\r\n"), &[]).err().unwrap();
    let excerpt = error.excerpt().unwrap();
    let column = |part: &str| excerpt.lines().find_map(|line| line.find(part));
    assert!(column("hintd").is_some() && column("hintd") == column("^^^^^"), "{excerpt}");
}
