//! `overspill explain` with LLVM as one side.

use crate::sandbox::Sandbox;

const CONFIG: &str = r#"
corpus = [{ name = "real", path = "mir" }]
variant = [{ name = "ours", preset = "greedy" }, { name = "theirs", llvm = "basic" }]
"#;

#[test]
fn llvm_s_code_is_shown_at_the_cost_that_the_run_stored() {
    let sandbox = Sandbox::new();
    sandbox.run("overspill import pressure.c -o mir");
    sandbox.write("config.toml", CONFIG);
    sandbox.run("overspill run config.toml --out run");
    let rows = sandbox.rows("run/functions.csv");
    let function = &rows.iter().find(|row| row["variant"] == "theirs" && row["reloads"] != "0").unwrap()["function"];
    for sides in ["run --variant ours --against theirs", "mir/pressure.mir --preset greedy --against llvm-basic"] {
        sandbox.run(&format!("overspill explain {sides} --function {function} -o page.html"));
        let page = sandbox.read("page.html");
        assert!(
            page.contains("%stack.") && page.contains("LLVM does not record") && !page.contains("class=\"problem\"")
        );
    }
}
