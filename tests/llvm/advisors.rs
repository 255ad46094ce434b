//! Formulas and programs inside LLVM's own greedy allocator.

use crate::sandbox::{Row, Sandbox, THUMB2, X86_64};

const POLICY: &str = include_str!("../../examples/learn/policy.py");

const VARIANTS: &str = r#"
[[variant]]
name = "stock"
llvm = "greedy"

[[variant]]
name = "restated"
llvm = "greedy"
queue.formula = """
if(stage == split, 16 * size, 2^31 + 2^30 * known_hint
   + if(stage == assign && local && floor(size) <= 2 * registers, distance_to_end, 2^29 + 16 * size))"""
eviction.guard = "evictor.weight > k * weight || for_hint && stage < spill"
eviction.formula = "weight"
constants.k = 1

[[variant]]
name = "perverse"
llvm = "greedy"
eviction.guard = "1"
eviction.formula = """-(weight + reads + writes + read_writes + induction_writes + accesses + uses + hints + hottest
    + start_frequency + end_frequency + loop_depth + rematerialisable + calls + call_frequency + class_priority)"""

[[variant]]
name = "program"
llvm = "greedy"
eviction.command = "python3 policy.py weights.json"
queue.formula = "weight"
"#;

fn sandbox_with(input: &str, variants: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("overspill import -o corpus eviction-chain.c {input} -O2"));
    sandbox.write("policy.py", POLICY);
    sandbox.write("weights.json", r#"{ "log_weight": 1, "log_size": 3 }"#);
    sandbox.write("f.toml", &format!("corpus = [{{ name = 'c', path = 'corpus' }}]\n{variants}"));
    sandbox
}

fn of_variant<'a>(rows: &'a [Row], name: &str, column: &str) -> Vec<&'a str> {
    rows.iter().filter(|row| row["variant"] == name).map(|row| row[column].as_str()).collect()
}

#[test]
fn formulas_that_restate_llvm_change_nothing_and_other_policies_steer_it() {
    for clang in [format!("wide-multiply.c -- {}", X86_64.clang), format!("-- {}", THUMB2.clang)] {
        let sandbox = sandbox_with(&clang, VARIANTS);
        sandbox.run("overspill run f.toml --out run");
        let rows = sandbox.rows("run/functions.csv");
        assert!(rows.iter().all(|row| row["status"] == "ok"));
        let costs = |name| of_variant(&rows, name, "cost");
        assert_eq!(costs("restated"), costs("stock"), "{clang}");
        assert!(costs("perverse") != costs("stock") && costs("program") != costs("stock"), "{clang}");
    }
}

#[test]
fn a_wrong_answer_never_reaches_llvm() {
    let sandbox = sandbox_with(
        "wide-multiply.c --",
        "[[variant]]\nname = 'a'\nllvm = 'greedy'\neviction.command = 'python3 policy.py weights.json'",
    );
    sandbox.write("policy.py", &POLICY.replace("= choose(weights, seen)", "= 31"));
    assert!(sandbox.refusal("overspill run f.toml --out run", 1).contains("answered 31"));
}

#[test]
fn what_cannot_carry_over_is_a_config_error() {
    for (keys, cause) in [
        ("llvm = 'greedy'\neviction.formula = 'sum(bytes)'", "`bytes` cannot carry over"),
        ("llvm = 'greedy'\nweight.formula = 'size'", "does not apply to LLVM"),
        ("llvm = 'basic'\nqueue.formula = 'size'", "only `greedy`"),
    ] {
        let sandbox = Sandbox::new();
        sandbox
            .write("f.toml", &format!("corpus = [{{ name = 'c', embedded = true }}]\n[[variant]]\nname = 'a'\n{keys}"));
        assert!(sandbox.refusal("overspill run f.toml", 2).contains(cause), "{keys}");
    }
}
