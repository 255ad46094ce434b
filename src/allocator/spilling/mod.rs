//! Routes, stores and slots.

mod route;
mod slots;
mod stores;

pub(super) use route::{Link, Route, Router, Run};
pub(super) use slots::SlotColouring;
pub(super) use stores::{StorePlacer, StoreSite};

pub(super) use super::prepare::{MemoryForm, RematKind, clobbers};
