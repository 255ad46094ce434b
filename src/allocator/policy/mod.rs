//! The replaceable decisions: their traits, the read-only views that they are shown, the built-in choices, and
//! formulas. Nothing here knows the engine, so the same code can advise LLVM's allocator.

pub(crate) mod coalescing;
pub(crate) mod eviction;
pub(crate) mod formula;
pub(crate) mod mlgo;
pub(crate) mod placement;
pub(crate) mod plugin;
pub(crate) mod priority;
pub(crate) mod view;
