//! A search's folder, and the record of finished trials from which an interrupted search resumes.
//!
//! The search is a function of its seed and of its trials' ratios. So a resumed one simply starts again, and
//! takes from the journal every ratio that is there.

use std::collections::HashMap;
use std::fs::{self, File, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::experiment::results::{Run, StoreError, lock};

/// The file that holds the winner.
pub const VARIANT: &str = "tuned.toml";
pub(super) const TRIALS: &str = "trials.csv";
pub(super) const PLOT: &str = "progress";
pub(super) const HELD_OUT: &str = "held-out";
const JOURNAL: &str = "unfinished-trials.jsonl";
/// The run of the round that is under way.
const ROUND: &str = "unfinished-round";

/// A candidate's ratio by each objective; `None` if it failed where the start did not.
pub(super) type Ratios = Option<Vec<f64>>;

/// A line of the file: a candidate's label, and the bits of its ratios, which must come back exactly.
type JournalLine = (String, Option<Vec<u64>>);

/// The trials so far. Their folder is locked while this lives.
pub(super) struct Journal {
    pub(super) folder: PathBuf,
    file: File,
    tried: HashMap<String, Ratios>,
    _lock: File,
}

impl Journal {
    /// Claims `folder` for the search whose ratios depend on just what `id` hashes.
    pub(super) fn open(folder: &Path, id: &str, force: bool) -> Result<Self, StoreError> {
        let path = folder.join(JOURNAL);
        let names = [VARIANT, TRIALS, &format!("{PLOT}.svg"), &format!("{PLOT}.png")].map(String::from);
        let taken = names.iter().find(|name| folder.join(name).exists());
        if let Some(name) = taken.filter(|_| !path.exists() && Run::open(folder.join(HELD_OUT)).is_err()) {
            let cause =
                format!("it is not the folder of a search, which would replace its {name}; choose another --out");
            return Err(StoreError::invalid(folder, cause));
        }
        let lock = lock(folder)?;
        let text = if path.exists() { fs::read(&path).map_err(StoreError::io(&path))? } else { Vec::new() };
        let mut lines = text.split(|&byte| byte == b'\n');
        let resumes = lines.next() == Some(id.as_bytes());
        // An interruption can leave half a line.
        let mut tried: Vec<JournalLine> = lines.filter_map(|line| serde_json::from_slice(line).ok()).collect();
        if !resumes {
            match (force, taken) {
                (false, _) if !tried.is_empty() => {
                    return Err(StoreError::occupied(folder, "another search that is unfinished"));
                }
                (false, Some(_)) => return Err(StoreError::occupied(folder, "the results of a search")),
                _ => tried.clear(),
            }
            crate::files::replace(&path, &[id]).map_err(StoreError::io(&path))?;
        }
        let file = OpenOptions::new().append(true).open(&path).map_err(StoreError::io(&path))?;
        let read =
            |(label, bits): JournalLine| (label, bits.map(|bits| bits.into_iter().map(f64::from_bits).collect()));
        Ok(Self { folder: folder.into(), file, tried: tried.into_iter().map(read).collect(), _lock: lock })
    }

    /// How many trials it holds.
    pub(super) fn len(&self) -> usize {
        self.tried.len()
    }

    pub(super) fn get(&self, label: &str) -> Option<&Ratios> {
        self.tried.get(label)
    }

    pub(super) fn add(&mut self, label: String, ratios: Ratios) -> Result<(), StoreError> {
        let bits: Option<Vec<_>> = ratios.as_ref().map(|ratios| ratios.iter().map(|ratio| ratio.to_bits()).collect());
        let line = format!("\n{}", serde_json::json!((&label, bits)));
        self.file.write_all(line.as_bytes()).map_err(StoreError::io(&self.folder.join(JOURNAL)))?;
        self.tried.insert(label, ratios);
        Ok(())
    }

    /// Where each round is run, in place of the one before.
    pub(super) fn round_folder(&self) -> PathBuf {
        self.folder.join(ROUND)
    }

    /// Removes all that only an unfinished search needs.
    pub(super) fn close(self) -> Result<PathBuf, StoreError> {
        let (round, path) = (self.round_folder(), self.folder.join(JOURNAL));
        if round.exists() {
            fs::remove_dir_all(&round).map_err(StoreError::io(&round))?;
        }
        fs::remove_file(&path).map_err(StoreError::io(&path))?;
        Ok(self.folder)
    }
}
