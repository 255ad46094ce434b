//! The parameters that hold for a whole run.

use toml::Value;

use super::measured;
use crate::analysis::FrequencySource;
use crate::cost::Weights;
use crate::ir::Function;
use crate::parameter::{Setting, choice, parameters};
use crate::pipeline::Pipeline;

parameters! {
    /// The top-level keys of a config.
    pub struct RunSettings {
        /// The experiment's name; empty means the name of the config file.
        name: String = String::new();
        /// Seeds the generator.
        seed: u64 = 1;
        /// The variant that the others are compared with; empty means the first.
        baseline: String = String::new();
        /// What the comparison's intervals and tests take to be independent.
        unit: Unit = Unit::Function;
        /// The column that reports open with, such as `bytes`; empty means the most real one that was measured.
        lead: String = String::new();
        /// Has no effect, since every allocation is timed.
        timing: bool = false;
        /// The weights that every variant is scored with.
        cost: Weights = Weights::default();
        /// Scoring.
        score: Scoring = Scoring::default();
        /// Real measurements.
        measure: measured::Options = measured::Options::default();
    }
}

impl RunSettings {
    /// A pipeline that scores `function` as the run does.
    pub fn pipeline<'a>(&self, function: &'a Function) -> Pipeline<'a> {
        Pipeline::scoring_with(function, &self.cost, self.score.frequency)
    }
}

parameters! {
    /// How variants are scored, besides the weights.
    pub struct Scoring {
        /// The block frequencies that every variant is scored with, whichever it allocated with.
        frequency: FrequencySource = FrequencySource::Probabilities;
    }
}

choice! {
    /// What intervals and tests take to be independent.
    #[derive(clap::ValueEnum)]
    pub enum Unit {
        /// Each function.
        Function = "function",
        /// Each file, with all its functions.
        File = "file",
        /// Each program, with all its files.
        Program = "program",
        /// Each corpus, with all its files.
        Corpus = "corpus",
    }
}

impl Setting for u64 {
    fn read(value: &Value) -> Result<Self, String> {
        let number = value.as_integer().and_then(|number| number.try_into().ok());
        number.ok_or_else(|| format!("expected a whole number from 0 to {}, found {value}", i64::MAX))
    }

    fn show(&self) -> Value {
        Value::Integer((*self).try_into().unwrap_or(i64::MAX))
    }
}
