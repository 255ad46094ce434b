//! Everything that starts clang, llc or a built program.
//!
//! ```text
//! Source --clang--> optimised IR --code generator, stopped--> MirFile, for scoring
//!                               \--code generator with the plugin--> object --> Program
//!
//! MirFile without its IR --Engine--> MIR --llc, restarted--> object --> Program
//! ```

mod advisor;
mod allocate;
mod backend;
mod build;
mod command_line;
mod compile;
mod counters;
mod counting;
mod counts;
mod database;
mod execute;
mod import;
mod ir_text;
mod mir_file;
mod names;
mod object;
mod program;
mod record;
mod restart;
mod settings;
mod source;
mod supervise;
mod timing;
mod variant;
mod workload;

pub use advisor::Advice;
pub(crate) use allocate::adapted;
pub use allocate::allocate_module;
pub use build::{Built, Engine};
pub use cache::Cache;
pub use compile::compile;
pub use counts::Counts;
pub use database::read_database;
pub use execute::{Executed, Execution};
pub(crate) use files::corpus_files;
pub use files::write;
pub use import::{Imported, import, import_for_restart};
pub use mir_file::{LeftToLlvm, MirFile};
pub use object::{FunctionSize, Sizes};
pub use program::{Mismatch, Program};
pub(crate) use record::Recording;
pub use source::Source;
pub use timing::{Sample, Schedule, Times};
pub use variant::{LlvmAllocator, LlvmOutput, LlvmVariant, RegisterLimit};
pub use workload::Workload;

pub use crate::plugin::Stop;
pub use crate::toolchain::Error;
use crate::toolchain::{cache, files, tools};
