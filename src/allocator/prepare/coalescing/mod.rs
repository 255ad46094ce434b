//! Removes copies by giving their two values one name before the engine runs.
//!
//! ```text
//! input                  the engine's function       restored
//! %1 = LOAD %0           %1 = LOAD %0                $r1 = LOAD $r0
//! %2 = COPY %1           (nothing)                   (deleted)
//! %2 = ADD %2, 4         %1 = ADD %1, 4              $r1 = ADD $r1, 4
//! ```
//!
//! Instructions keep their numbers throughout, so program points and all that follows from the
//! control flow are shared with the input. A coalescer only chooses among the legal joins.

mod alternatives;
mod classes;
mod constants;
mod draft;
mod join;
mod links;
mod parts;
mod restore;
mod rounds;

pub(in crate::allocator) use rounds::{Allocate, allocate};
