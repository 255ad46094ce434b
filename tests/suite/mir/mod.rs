//! Reading and writing MIR, through the public interface.

mod bad_input;
mod exporter;
mod hazards;
mod mutation;
mod plan;
mod read;
mod write;

use overspill::mir::{Module, Parsed};

/// A file with one function called `f`, as a person would type it.
fn file(target: &str, header: &str, body: &str) -> String {
    let body: String = body.trim_start_matches('\n').lines().map(|line| format!("  {line}\n")).collect();
    format!("# target: {target}\n---\nname: f\n{header}body: |\n{body}...\n")
}

fn open(text: &str) -> Module {
    Module::parse("test.mir", text.to_owned()).unwrap_or_else(|error| panic!("{error}"))
}

fn first_function(text: &str) -> Parsed {
    open(text).function(0).unwrap_or_else(|error| panic!("{error}"))
}

fn x86(body: &str) -> Parsed {
    first_function(&file("x86-64", "", body))
}
