//! Formulas and the placement audit, as a config uses them.

use super::{Desk, column};

const FORMULA: &str = r#"preset = "greedy"
corpus = [{ name = "few", generate = { functions = 24, size = 30 } }]

[[variant]]
name = "plain"

[[variant]]
name = "mine"
weight.formula = "weight * size ^ k"
constants.k = 1
"#;

#[test]
fn constants_are_swept_and_tuned() {
    let desk = Desk::new();
    desk.write("f.toml", &format!("{FORMULA}sweep.constants.k = [0, 2]\n"));
    desk.expect(0, "run f.toml --out run");
    let rows = desk.rows("run/functions.csv");
    assert_eq!(column(&rows[..3], "constants.k"), ["", "0", "2"]);
    let costs = column(&rows, "cost");
    assert!(costs.chunks(3).all(|it| it[0] == it[1]) && costs.chunks(3).any(|it| it[0] != it[2]));

    desk.write("f.toml", FORMULA);
    let found = desk.expect(0, "tune f.toml --variant mine -p constants.k=-1..2 --trials 4");
    assert!(found.contains("constants.k"), "{found}");
}

#[test]
fn mistakes_in_formulas_point_at_their_line() {
    let desk = Desk::new();
    for (from, to, place, advice) in [
        ("* size", "* sise", "f.toml:9", "did you mean `size`?"),
        ("* size", "* * size", "f.toml:9", "expected a number"),
        ("k = 1", "k = 1\nconstants.kk = 2", "f.toml:11", "did you mean `constants.k`?"),
    ] {
        desk.write("f.toml", &FORMULA.replace(from, to));
        let message = desk.expect(2, "run f.toml");
        assert!(message.contains(place) && message.contains(advice), "{message}");
    }
}

#[test]
fn an_audit_adds_its_columns_and_charts_only_where_it_is_on() {
    let desk = Desk::new();
    desk.write("f.toml", &format!("{FORMULA}placement.audit = true\n"));
    desk.expect(0, "run f.toml --out run");
    let rows = desk.rows("run/functions.csv");
    assert!(column(&rows, "audit_networks").chunks(2).all(|it| it[0].is_empty() && !it[1].is_empty()));
    for chart in ["misses", "gap", "energy"] {
        assert!(desk.read(&format!("run/charts/network-{chart}.svg")).contains("mine"));
    }
}

/// A policy for `sh`. It reads the header, and then runs `ANSWER` for each observation, whose tensors are in `seen`.
const POLICY: &str = r#"exec 3>"$1.in" 4<"$1.out"
read -r header <&4
while read -r line <&4; do
  case $line in *observation*) head -c 3437 <&4 >seen; ANSWER;; esac
done
"#;

/// Writes the number of the first column whose mask is 1.
const FIRST_LEGAL: &str = r#"n=$(od -An -v -td8 -w8 -N264 seen | grep -n 1 | head -n1 | cut -d: -f1)
  printf "\\$(printf %o $((n - 1)))\\0\\0\\0\\0\\0\\0\\0" >&3"#;

const COMMAND: &str = r#"preset = "greedy"
corpus = [{ name = "few", generate = { functions = 4, size = 16, pressure = 18 } }]
variant = [{ name = "mine", eviction = { command = "sh 'my policy.sh'", record = true } }]
"#;

fn desk_with_policy(answer: &str) -> Desk {
    let desk = Desk::new();
    desk.write("in/f.toml", COMMAND);
    desk.write("in/my policy.sh", &POLICY.replace("ANSWER", answer));
    desk
}

#[test]
fn a_program_in_the_configs_folder_makes_the_evictions_that_the_table_shows() {
    let desk = desk_with_policy(FIRST_LEGAL);
    desk.expect(0, "run in/f.toml --jobs 1 --out run");
    let (rows, functions) = (desk.rows("run/evictions.csv"), desk.rows("run/functions.csv"));
    let decisions: Vec<_> =
        rows.chunk_by(|a, b| (&a["function"], &a["decision"]) == (&b["function"], &b["decision"])).collect();
    assert!(decisions.len() > 10);
    for decision in decisions {
        assert!(decision[0]["chosen"] == "1" && decision[1..].iter().all(|row| row["chosen"] == "0"));
        assert!(decision.iter().any(|row| row["use_def_density"] == "1"));
        assert!(
            functions.iter().any(|it| it["function"] == decision[0]["function"] && it["cost"] == decision[0]["cost"])
        );
    }
    // An edited policy makes another run, whose results the folder does not hold.
    desk.write("in/my policy.sh", "exit 1");
    assert!(desk.expect(2, "run in/f.toml --jobs 1 --out run").contains("--force"));
}

#[test]
fn a_program_that_crashes_stalls_or_talks_nonsense_fails_its_rows() {
    for (answer, cause) in [
        ("echo 'KeyError: mask' >&2; exit 3", "it last printed: KeyError: mask"),
        ("true", "no answer in 0.3 s"),
        ("printf nonsense >&3", "not a column whose mask is 1"),
        ("echo far too many bytes >&3", "more than the 8 bytes"),
    ] {
        let desk = desk_with_policy(answer);
        let timeout = if answer == "true" { 0.3 } else { 60.0 };
        let message = desk.expect(1, &format!("run in/f.toml --jobs 1 --out run --set eviction.timeout={timeout}"));
        assert!(message.contains(cause), "{message}");
        assert!(
            column(&desk.rows("run/functions.csv"), "status").iter().any(|it| it.contains("eviction policy failed"))
        );
    }
}
