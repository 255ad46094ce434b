//! How another compiler brings its functions to overspill: a toy IR, printed as the MIR subset of
//! docs/mir.md for the machine in exporter.toml.
//!
//! ```sh
//! cargo run --example exporter > examples/toy.mir
//! overspill run --corpus examples/toy.mir
//! ```

/// The toy compiler's instructions. It has already replaced its phis by copies.
enum Op {
    Argument { to: u32 },
    Constant { to: u32, number: i32 },
    Binary { name: &'static str, to: u32, left: u32, right: u32 },
    Call { name: &'static str, to: u32, argument: u32 },
    BranchIfNonZero { tested: u32, block: usize },
    Return { result: u32 },
}

struct Block {
    frequency: f64,
    ops: Vec<Op>,
}

/// The calling convention is spelled out as copies to and from fixed registers.
fn instructions(op: &Op) -> Vec<String> {
    match *op {
        Op::Argument { to } => vec![format!("%{to}:int = COPY $r0")],
        Op::Constant { to, number } => vec![format!("%{to}:int = CONST {number}")],
        Op::Binary { name, to, left, right } => vec![format!("%{to}:int = {name} %{left}, %{right}")],
        Op::Call { name, to, argument } => vec![
            format!("$r0 = COPY %{argument}"),
            format!("CALL &{name}, across_call, implicit $r0, implicit-def $r0"),
            format!("%{to}:int = COPY $r0"),
        ],
        Op::BranchIfNonZero { tested, block } => vec![format!("BRANCH %{tested}, %bb.{block}")],
        Op::Return { result } => vec![format!("$r0 = COPY %{result}"), "RETURN implicit $r0".to_owned()],
    }
}

/// Successors and live-in registers are left for the reader to infer.
fn export(name: &str, blocks: &[Block]) -> String {
    let mut text = format!("---\nname: {name}\nbody: |\n");
    for (number, block) in blocks.iter().enumerate() {
        text += &format!("  bb.{number}: ; frequency: {}\n", block.frequency);
        text.extend(block.ops.iter().flat_map(instructions).map(|line| format!("    {line}\n")));
    }
    text + "...\n"
}

/// A file with one function: a loop around a call, with more values to keep than the call preserves.
pub fn toy_module() -> String {
    let entry = vec![
        Op::Argument { to: 0 },
        Op::Constant { to: 1, number: 1 },
        Op::Binary { name: "MUL", to: 2, left: 0, right: 0 },
        Op::Binary { name: "ADD", to: 3, left: 0, right: 1 },
    ];
    let repeated = vec![
        Op::Call { name: "work", to: 4, argument: 0 },
        Op::Binary { name: "ADD", to: 2, left: 2, right: 4 },
        Op::Binary { name: "SUB", to: 0, left: 0, right: 1 },
        Op::BranchIfNonZero { tested: 0, block: 1 },
    ];
    let exit = vec![Op::Binary { name: "XOR", to: 5, left: 2, right: 3 }, Op::Return { result: 5 }];
    let blocks = [(1.0, entry), (100.0, repeated), (1.0, exit)].map(|(frequency, ops)| Block { frequency, ops });
    format!("# target: exporter.toml\n{}", export("mix", &blocks))
}

fn main() {
    print!("{}", toy_module());
}
