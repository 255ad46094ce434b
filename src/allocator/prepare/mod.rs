//! The first phase: all that is settled before any register is handed out.
//!
//! Coalescing may replace the function by a draft with fewer copies. [`Values`] then records, for each value, which
//! registers it can have and whether it can be computed again. [`MemoryForm`] says what an instruction becomes when
//! one of its values is in memory.

pub(super) mod coalescing;
mod fold;
mod remat;
mod values;

pub(super) use fold::MemoryForm;
pub(super) use remat::{RematKind, clobbers, inputs};
pub(super) use values::Values;
