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
