//! Named sets of parameters.

use super::params::{Params, Remat};

impl Params {
    /// The names that [`Params::preset`] knows.
    pub const PRESETS: &[&str] = &["greedy", "default", "size", "thorough"];

    /// The preset called `name`.
    pub fn preset(name: &str) -> Option<Self> {
        match name {
            "greedy" => Some(Self::default()),
            "default" | "size" | "thorough" => Some(Self::for_run_time()),
            _ => None,
        }
    }

    /// Rejects combinations that cannot work.
    pub fn validate(&self) -> Result<(), String> {
        if self.registers.limit == 0 && !self.registers.class.is_empty() {
            return Err("registers.class needs a registers.limit".into());
        }
        Ok(())
    }

    fn for_run_time() -> Self {
        let mut params = Self::default();
        params.spilling.remat = Remat::Pure;
        params.spilling.split_edges = true;
        params.refine.rounds = 1;
        params.splitting.region = false;
        params.splitting.block = false;
        params.splitting.hint_share = 0.0;
        params.frequency.floor = 0.02;
        params.refine.effort = 5.0;
        params
    }
}
