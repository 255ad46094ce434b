//! LLVM's Machine IR, the one text format: read into a [`Function`](crate::ir::Function), and written
//! back from an [`Allocation`](crate::ir::Allocation).
//!
//! Opening a [`Module`] only finds its documents, so that its functions can be parsed in parallel.
//! A [`Parsed`] function keeps spans into the text, and whatever allocation does not touch is
//! written back from them unchanged.

mod allocated;
mod body;
mod context;
mod cursor;
mod edges;
mod error;
mod frame_base;
mod hazard;
mod header;
mod instruction;
mod late;
mod lex;
mod memory;
mod module;
mod parsed;
mod platform;
mod pointers;
mod reader;
mod registers;
mod repair;
mod spillable;
mod symbols;
mod values;
mod write;
mod yaml;

pub use allocated::Allocated;
pub use error::{MirError, Unsupported};
pub use hazard::Hazard;
pub use module::Module;
pub use parsed::Parsed;
pub(crate) use registers::StoredRegisters;
pub use repair::repair;
pub(crate) use repair::repair_function;
pub use write::write_function;
pub(crate) use write::{mask_operand, saved_list_line};
