//! The state that `refine` and `rewrite` work on, rebuilt from an assignment.
#![allow(dead_code)]

pub(super) mod occupancy;
pub(super) mod ranges;
pub(super) mod setup;
pub(super) mod state;
