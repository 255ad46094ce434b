//! Reading files, and replacing them so that a reader sees the old content or the new.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use super::Error;

pub(crate) fn read(path: &Path) -> Result<Vec<u8>, Error> {
    fs::read(path).map_err(Error::io(path))
}

/// A text file of the user's, without its byte-order mark.
pub(crate) fn read_input(path: &Path) -> Result<String, Error> {
    let text = fs::read_to_string(path).map_err(|cause| Error::in_file(path, cause))?;
    Ok(text.strip_prefix('\u{feff}').map(String::from).unwrap_or(text))
}

/// Replaces `path` with `pieces`, one after another.
pub fn write(path: &Path, pieces: &[impl AsRef<[u8]>]) -> Result<(), Error> {
    crate::files::replace(path, pieces).map_err(Error::io(path))
}

/// A file kept beside a MIR file: `lvm.mir.counts` for `lvm.mir`.
pub(crate) fn companion(mir: &Path, extension: &str) -> PathBuf {
    let mut name = OsString::from(mir);
    name.push(format!(".{extension}"));
    name.into()
}

/// The MIR file at `mir` and the files of its corpus that belong with it, whether they exist or not.
pub(crate) fn corpus_files(mir: &Path) -> [PathBuf; 4] {
    [mir.into(), companion(mir, "ir"), companion(mir, "counts"), mir.with_file_name("program.toml")]
}

/// Every file below `folder` that `wanted` accepts, as sorted relative paths. Hidden ones are left out.
pub(crate) fn below(folder: &Path, wanted: &dyn Fn(&Path) -> bool) -> Result<Vec<PathBuf>, Error> {
    search(folder, false, wanted)
}

/// Every file below `folder`, hidden or not.
pub(crate) fn all_below(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    search(folder, true, &|_| true)
}

/// Makes `folder` exist and be empty.
pub(crate) fn empty_folder(folder: &Path) -> Result<(), Error> {
    let cleared = if folder.exists() { fs::remove_dir_all(folder) } else { Ok(()) };
    cleared.and_then(|()| fs::create_dir_all(folder)).map_err(Error::io(folder))
}

fn search(folder: &Path, hidden_too: bool, wanted: &dyn Fn(&Path) -> bool) -> Result<Vec<PathBuf>, Error> {
    let (mut files, mut folders) = (Vec::new(), vec![PathBuf::new()]);
    while let Some(relative) = folders.pop() {
        let current = folder.join(&relative);
        for entry in fs::read_dir(&current).map_err(Error::io(&current))? {
            let entry = entry.map_err(Error::io(&current))?;
            let path = relative.join(entry.file_name());
            if !hidden_too && entry.file_name().as_encoded_bytes().starts_with(b".") {
                continue;
            } else if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                folders.push(path);
            } else if entry.path().is_file() && wanted(&path) {
                files.push(path);
            }
        }
    }
    files.sort();
    Ok(files)
}
