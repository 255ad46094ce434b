//! The replaceable decisions: their traits, what they are shown, the built-in choices, and formulas.

pub(super) mod eviction;
pub(super) mod formula;
pub(super) mod plugin;
pub(super) mod view;
