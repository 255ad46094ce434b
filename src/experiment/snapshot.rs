//! The corpus files as they were when a run began, so that no row is stored under the hash of another file.

use std::collections::{BTreeSet, HashMap};
use std::io::Read;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use sha2::{Digest, Sha256};

use super::{Corpus, RunError};
use crate::llvm::corpus_files;

/// The state of every file that the rows depend on.
pub(super) struct CorpusSnapshot(HashMap<PathBuf, (Option<Stamp>, String)>);

/// Changes whenever a file is written or replaced, and is much quicker to take than a hash.
#[derive(PartialEq)]
struct Stamp {
    bytes: u64,
    modified: Option<std::time::SystemTime>,
    /// Unlike `modified`, a copy cannot keep these.
    #[cfg(unix)]
    inode_and_change: (u64, i64, i64),
}

impl Stamp {
    fn of(path: &Path) -> Option<Self> {
        let metadata = path.metadata().ok()?;
        Some(Self {
            bytes: metadata.len(),
            modified: metadata.modified().ok(),
            #[cfg(unix)]
            inode_and_change: {
                use std::os::unix::fs::MetadataExt;
                (metadata.ino(), metadata.ctime(), metadata.ctime_nsec())
            },
        })
    }
}

impl CorpusSnapshot {
    pub(super) fn new(corpora: &[Corpus]) -> Self {
        let paths: BTreeSet<_> = corpora.iter().flat_map(Corpus::paths).flat_map(|mir| corpus_files(&mir)).collect();
        let state = |path: PathBuf| {
            let stamp = Stamp::of(&path);
            let hash = file_hash(&path);
            (path, (stamp, hash))
        };
        Self(paths.into_par_iter().map(state).collect())
    }

    /// The SHA-256 of a file of the corpora.
    pub(super) fn hash(&self, path: &Path) -> &str {
        &self.0[path].1
    }

    /// Fails if the MIR file at `mir`, or one that belongs to it, is no longer what it was.
    pub(super) fn verify(&self, mir: &Path) -> Result<(), RunError> {
        let has_changed = |path: &PathBuf| Stamp::of(path) != self.0[path].0 && file_hash(path) != self.hash(path);
        corpus_files(mir).into_iter().find(has_changed).map_or(Ok(()), |path| Err(RunError::Changed(path)))
    }
}

/// The SHA-256 of a file; empty if it cannot be read, which its rows will say.
pub(super) fn file_hash(path: &Path) -> String {
    let mut hasher = Sha256::new();
    read_blocks(path, |block| hasher.update(block)).map(|()| format!("{:x}", hasher.finalize())).unwrap_or_default()
}

pub(super) fn read_blocks(path: &Path, mut visit: impl FnMut(&[u8])) -> std::io::Result<()> {
    const BLOCK: usize = 1 << 16;
    let (file, mut block) = (std::fs::File::open(path)?, Vec::with_capacity(BLOCK));
    while (&file).take(BLOCK as u64).read_to_end(&mut block)? > 0 {
        visit(&block);
        block.clear();
    }
    Ok(())
}
