//! Saved lists and call masks that depend on a file's other functions.

mod commands;
mod masks;
mod properties;

use std::path::Path;

use overspill::allocator::{CallParams, Params, SavedLists};
use overspill::ir::Function;
use overspill::llvm::allocate_module;
use overspill::mir::Module;

fn params(preset: &str, lists: SavedLists, ipra: bool) -> Params {
    let mut params = Params::preset(preset).unwrap();
    params.calls = CallParams { lists, ipra, ..params.calls };
    params
}

/// The functions of `module`, allocated, printed and read again.
fn round_trip(module: &Module, params: &Params) -> Vec<Function> {
    let functions = allocate_module(Path::new("in.mir"), module, params).unwrap();
    let output = Module::parse("out.mir", module.preamble().to_owned() + &functions.concat()).unwrap();
    (0..output.len()).map(|index| output.allocated(index).unwrap().function).collect()
}
