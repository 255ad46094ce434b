//! Stored results: a run's folder, its manifest and its tables.
//!
//! As a run writes them, the rows of one function or program are consecutive and follow the manifest's
//! order of variants. A spreadsheet may have sorted them since, so readers pair rows by their keys.

pub(crate) mod cell;
mod effect;
mod folder;
mod manifest;
mod merge;
mod reader;
mod writer;

use std::path::{Path, PathBuf};

pub use effect::KeyEffect;
pub(crate) use folder::CHART_LIST;
pub use folder::CHARTS;
pub(crate) use folder::belongs_to_a_run;
pub use manifest::{CorpusRecord, FileRecord, Manifest, Settings, Shard, Tally, VariantRecord};
pub use merge::{MergeError, merge};
pub use reader::{Column, Row, Rows};
pub use writer::Finished;
pub(crate) use writer::{Claim, Writer, lock};

/// The `status` of a row that did not fail.
pub const OK: &str = "ok";

/// The manifest's file name. It is written last, so a folder that has one is complete.
pub const MANIFEST: &str = "manifest.json";

/// One of a run's CSV files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Table {
    /// A row per function and variant. A failed row's measurements are empty.
    Functions,
    /// A row per allocation that was timed.
    Timings,
    /// A row per file and variant, if code was built.
    Objects,
    /// A row per program and variant, if programs were run.
    Programs,
    /// A row per program, variant and link order, if programs were timed.
    Times,
    /// A row per candidate of each eviction, if a variant has `eviction.record`.
    Evictions,
}

impl Table {
    /// Every table.
    pub const ALL: [Self; 6] =
        [Self::Functions, Self::Timings, Self::Objects, Self::Programs, Self::Times, Self::Evictions];

    /// Its name in the run's folder.
    pub const fn file_name(self) -> &'static str {
        match self {
            Self::Functions => "functions.csv",
            Self::Timings => "timings.csv",
            Self::Objects => "objects.csv",
            Self::Programs => "programs.csv",
            Self::Times => "times.csv",
            Self::Evictions => "evictions.csv",
        }
    }

    /// The columns that say what a row is about. Measurements follow them, then swept parameters.
    pub(crate) const fn key_columns(self) -> &'static [&'static str] {
        match self {
            Self::Functions => &["corpus", "file", "function", "target", "variant", "status"],
            Self::Timings => &["corpus", "file", "function", "variant"],
            Self::Objects => &["corpus", "file", "target", "variant", "status"],
            Self::Programs => &["corpus", "program", "target", "variant", "status"],
            Self::Times => &["corpus", "program", "target", "variant", "role", "layout"],
            Self::Evictions => &["corpus", "file", "function", "variant", "decision", "column"],
        }
    }
}

/// Why results could not be read or written.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// The system refused.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        cause: std::io::Error,
    },
    /// The folder or file is not what the command needs.
    #[error("{}: {cause}", path.display())]
    Invalid {
        /// The file or folder.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
}

impl StoreError {
    /// For `map_err`: names the path that an I/O error is about.
    pub fn io(path: &Path) -> impl FnOnce(std::io::Error) -> Self {
        move |cause| Self::Io { path: path.into(), cause }
    }

    /// A folder that holds `what`, which must not be lost by accident.
    pub(crate) fn occupied(folder: &Path, what: &str) -> Self {
        Self::invalid(folder, format_args!("the folder holds {what}; choose another --out, or overwrite with --force"))
    }

    /// A folder or file with the wrong content.
    pub(crate) fn invalid(path: &Path, cause: impl ToString) -> Self {
        Self::Invalid { path: path.into(), cause: cause.to_string() }
    }
}

/// A finished run.
#[derive(Clone, Debug)]
pub struct Run {
    /// Its folder.
    pub path: PathBuf,
    /// What it ran.
    pub manifest: Manifest,
}

impl Run {
    /// Reads the manifest in the folder `path`.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, StoreError> {
        let path = path.as_ref();
        if !path.join(MANIFEST).is_file() {
            let cause = match path.exists() {
                true => "not the folder of a finished run: it has no manifest.json",
                false => "no such folder",
            };
            return Err(StoreError::invalid(path, cause));
        }
        Ok(Self { path: path.into(), manifest: Manifest::read(&path.join(MANIFEST))? })
    }

    /// Whether the run wrote `table`.
    pub fn has(&self, table: Table) -> bool {
        self.path.join(table.file_name()).is_file()
    }

    /// Starts reading `table`.
    pub fn rows(&self, table: Table) -> Result<Rows, StoreError> {
        if !self.has(table) {
            return Err(StoreError::invalid(&self.path, format_args!("the run has no {}", table.file_name())));
        }
        Rows::open(&self.path.join(table.file_name()), table, self.manifest.rows_of(table))
    }
}
