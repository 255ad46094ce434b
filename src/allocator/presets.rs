//! Named sets of parameters.

use super::params::{Params, RefineParams, Remat};
use crate::cost::Weights;

impl Params {
    /// The names that [`Params::preset`] knows.
    pub const PRESETS: &[&str] = &["greedy", "default", "size", "thorough"];

    /// The preset called `name`.
    pub fn preset(name: &str) -> Option<Self> {
        match name {
            "greedy" => Some(Self::default()),
            "default" => Some(Self::for_run_time()),
            "size" => Some(Self::for_size()),
            "thorough" => Some(Self::thorough()),
            _ => None,
        }
    }

    /// Rejects combinations that cannot work.
    pub fn validate(&self) -> Result<(), String> {
        self.check_formulas().map_err(|(key, cause)| format!("`{key}`: {cause}"))?;
        if self.registers.limit == 0 && !self.registers.class.is_empty() {
            return Err("registers.class needs a registers.limit".into());
        }
        self.check_eviction()?;
        self.coalescing.validate()
    }

    fn for_run_time() -> Self {
        let mut params = Self::default();
        params.coalesce_if_needed();
        params.weight.size_offset = 100.0;
        params.spilling.remat = Remat::Pure;
        params.recolouring.hints = false;
        params.refine.rounds = 1;
        params.goal.follow = true;
        params.price = Weights { instruction: 1.0, load: 2.0, store: 1.0, callee_save: 5.0, own_convention: true };
        // The improving phase places spill code better than splitting does.
        params.splitting.region = false;
        params.splitting.local = false;
        params.splitting.least_frequency = 1e18;
        params.splitting.hint_share = 0.0;
        (params.frequency.contrast, params.frequency.floor) = (1.0, 0.01);
        params.frequency.predict = true;
        params
    }

    fn for_size() -> Self {
        let mut params = Self::for_run_time();
        (params.frequency.contrast, params.frequency.floor) = (0.0, 0.0);
        params.refine.byte = params.goal.smallest;
        params.refine.patience = 2;
        params.refine.threshold = 0.004;
        params
    }

    fn thorough() -> Self {
        let mut params = Self::for_run_time();
        params.spilling.split_edges = true;
        params.refine = RefineParams {
            rounds: 2,
            effort: 8.0,
            first_effort: 8.0,
            threshold: 0.002,
            contests: 6,
            patience: 2,
            ..params.refine
        };
        params
    }
}
