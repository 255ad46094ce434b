//! An eviction policy defined outside the crate, and a whole experiment with it.
//!
//! ```sh
//! cargo run --release --example policy
//! ```

use overspill::allocator::{EvictionPolicy, Params, Plugin, Price, RangeView, Request, by_weight};
use overspill::experiment::{Config, RunOptions};

/// LLVM prices a register by its heaviest victim, so nine victims cost the same as one. This adds them up.
struct SummedWeights;

impl EvictionPolicy for SummedWeights {
    fn name(&self) -> &'static str {
        "summed-weights"
    }

    fn add_victim(&self, request: &Request, price: Price, victim: RangeView) -> Option<Price> {
        let allowed = by_weight(request, price, victim)?;
        Some(Price { cost: price.cost + victim.weight(), ..allowed })
    }
}

const CONFIG: &str = r#"
name = "summed-weights"
corpus = [{ name = "embedded", embedded = true }, { name = "generated", generate.functions = 200 }]
variant = [{ name = "control", preset = "greedy", eviction.policy = "spill-weight" }]
"#;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut params = Params::preset("greedy").ok_or("no such preset")?;
    params.eviction.policy = Plugin(&SummedWeights);

    let mut experiment = Config::parse("policy.toml", CONFIG)?.expand()?;
    experiment.add_variant("summed", params)?;
    let run = experiment.run(&RunOptions::default())?.run;

    println!("{}", overspill::report::publish(&run.path)?);
    println!("The rows and charts are in {}", run.path.display());
    Ok(())
}
