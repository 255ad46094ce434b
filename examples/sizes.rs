//! Prints the size model's estimate for each function of MIR files that llc has allocated.
//!
//! `scripts/size_accuracy.py` compares these with the real sizes.

use overspill::cost::code_bytes;
use overspill::mir::Module;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    for path in std::env::args_os().skip(1) {
        let module = Module::read(&path)?;
        for index in 0..module.len() {
            let allocated = module.allocated(index)?;
            let bytes = code_bytes(&allocated.function, &allocated.function.code, &allocated.slots);
            println!("{} {bytes}", module.name(index));
        }
    }
    Ok(())
}
