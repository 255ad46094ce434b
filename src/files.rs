//! Replaces files whole, so that a reader sees the old content or the new, and a failure loses nothing.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

/// Replaces the file at `path` with `pieces`, one after another.
pub fn replace(path: &Path, pieces: &[impl AsRef<[u8]>]) -> io::Result<()> {
    replace_with(path, |file| fill(file, pieces))
}

/// The same, for content that must be on the disk before its name is, even if the power fails.
pub fn replace_durably(path: &Path, content: &[u8]) -> io::Result<()> {
    replace_with(path, |file| fill(file, &[content]).and_then(|()| file.sync_data()))
}

fn fill(file: &File, pieces: &[impl AsRef<[u8]>]) -> io::Result<()> {
    let mut out = BufWriter::new(file);
    pieces.iter().try_for_each(|piece| out.write_all(piece.as_ref()))?;
    out.flush()
}

fn replace_with(path: &Path, write: impl FnOnce(&File) -> io::Result<()>) -> io::Result<()> {
    let existing = path.metadata().ok();
    // A device or a pipe must not be renamed over.
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        return write(&File::create(path)?);
    }
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().unwrap_or(&path);
    let draft = tempfile::Builder::new().make_in(folder, |draft| File::create_new(draft))?;
    write(draft.as_file())?;
    if let Some(existing) = existing {
        draft.as_file().set_permissions(existing.permissions())?;
    }
    draft.persist(&path)?;
    Ok(())
}

/// Whether both paths lead to one existing file or folder.
pub fn is_same(one: &Path, other: &Path) -> bool {
    one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_leaves_the_old_file_and_no_other() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("kept");
        replace(&path, &["o", "ld"]).unwrap();
        let failing = |file: &File| fill(file, &["new"]).and(Err(io::ErrorKind::StorageFull.into()));
        assert!(replace_with(&path, failing).is_err());
        assert_eq!(std::fs::read_to_string(&path).unwrap(), "old");
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }
}
