//! Configs, sweeps, the runner and stored results.
//!
//! ```text
//! Config --expand--> Experiment --steps, on all cores--> rows --in order--> a run's folder
//! ```
//!
//! ```no_run
//! use overspill::allocator::Params;
//! use overspill::experiment::{Config, RunOptions};
//!
//! let mut params = Params::default();
//! params.weight.hinted = 2.0;
//! let mut experiment = Config::quickstart().expand()?;
//! experiment.add_variant("mine", params)?;
//! let finished = experiment.run(&RunOptions::default())?;
//! println!("results are in {}", finished.run.path.display());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub(crate) mod assignment;
mod columns;
mod config;
mod contender;
mod corpus;
mod counted;
mod effects;
mod evaluate;
mod evictions;
pub(crate) mod explain;
mod external;
pub(crate) mod measured;
mod programs;
mod record;
pub mod reduce;
mod replay;
pub mod results;
mod runner;
mod schedule;
mod session;
mod settings;
mod snapshot;
mod tables;
pub(crate) mod trials;
mod variant;
mod weighted_sum;

pub use assignment::Assignment;
pub(crate) use assignment::plain;
pub use config::{Config, ConfigError};
pub use contender::Contender;
pub use measured::Options as MeasureOptions;
pub(crate) use runner::folder_for;
pub use runner::{Observer, RunError, RunOptions};
pub use settings::{RunSettings, Scoring, Unit};
pub use weighted_sum::WeightedSum;

use corpus::Corpus;
use variant::Variant;

use crate::allocator::Params;

/// Corpora and variants, with every sweep expanded, ready to [`run`](Experiment::run).
#[derive(Clone)]
pub struct Experiment {
    settings: RunSettings,
    corpora: Vec<Corpus>,
    variants: Vec<Variant>,
    notices: Vec<String>,
    /// The config's text and the `--set` flags, for the manifest.
    config: String,
    overrides: Vec<String>,
}

impl Experiment {
    /// The parameters that hold for the whole run.
    pub fn settings(&self) -> &RunSettings {
        &self.settings
    }

    /// Adds a variant whose parameters were built in Rust.
    pub fn add_variant(&mut self, name: &str, params: Params) -> Result<(), ConfigError> {
        let refuse = |cause| ConfigError::plain(format_args!("variant `{name}`: {cause}"));
        if self.variants.iter().any(|variant| variant.name == name || variant.group == name) {
            return Err(refuse("the name is taken".into()));
        }
        params.validate().map_err(refuse)?;
        self.variants.push(Variant::new(name, params));
        Ok(())
    }

    /// The variants that have rows for `corpus`.
    fn variants_on(&self, corpus: &Corpus) -> Vec<&Variant> {
        self.variants.iter().filter(|variant| variant.llvm.is_none() || corpus.root().is_some()).collect()
    }
}
