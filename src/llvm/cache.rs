//! Results of llc and of workloads, kept by a hash of everything that they depend on.

use std::path::{Path, PathBuf};
use std::{env, fs};

use sha2::{Digest, Sha256};
use tempfile::TempDir;

use super::{Error, files, tools};

/// A hash of the inputs to some work.
#[derive(Clone)]
pub(super) struct Key(Sha256);

impl Key {
    /// `kind` keeps different work on the same inputs apart.
    pub fn new(kind: &str) -> Self {
        Self(Sha256::new()).with(kind)
    }

    pub fn with(mut self, input: impl AsRef<[u8]>) -> Self {
        self.0.update((input.as_ref().len() as u64).to_le_bytes());
        self.0.update(input);
        self
    }

    pub fn with_all(self, inputs: &[impl AsRef<[u8]>]) -> Self {
        inputs.iter().fold(self.with((inputs.len() as u64).to_le_bytes()), Self::with)
    }

    /// Adds the content of each of `paths` that is a file.
    pub fn with_files(self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self, Error> {
        let mut files = paths.into_iter().filter(|path| path.as_ref().is_file());
        files.try_fold(self, |key, path| Ok(key.with(files::read(path.as_ref())?)))
    }

    pub fn with_tool(self, tool: &Path) -> Result<Self, Error> {
        let identity = tools::identity(tool)?;
        Ok(self.with(identity.version).with(identity.files))
    }

    pub fn text(self) -> String {
        self.0.finalize()[..16].iter().map(|byte| format!("{byte:02x}")).collect()
    }
}

/// A folder of finished results, which processes can share and anyone may delete between runs.
pub struct Cache {
    root: PathBuf,
    _temporary: Option<TempDir>,
}

impl Cache {
    /// `OVERSPILL_CACHE`, or else the user's cache folder. Without a usable one, results last for this process.
    pub fn shared() -> Result<Self, Error> {
        let setting = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        if let Some(chosen) = setting("OVERSPILL_CACHE") {
            return Self::at(&chosen);
        }
        let caches = setting("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
        caches.and_then(|caches| Self::at(&caches.join("overspill")).ok()).map_or_else(Self::temporary, Ok)
    }

    /// A cache that is deleted when dropped.
    pub fn temporary() -> Result<Self, Error> {
        let folder = scratch()?;
        Ok(Self { root: folder.path().into(), _temporary: Some(folder) })
    }

    fn at(root: &Path) -> Result<Self, Error> {
        let writable = fs::create_dir_all(root).and_then(|()| TempDir::new_in(root));
        Ok(Self { root: writable.and_then(|_| root.canonicalize()).map_err(Error::io(root))?, _temporary: None })
    }

    /// The folder for `key`, which `fill` writes if no one has yet. Failures are not kept.
    pub(super) fn entry(&self, key: Key, fill: impl FnOnce(&Path) -> Result<(), Error>) -> Result<PathBuf, Error> {
        let entry = self.root.join(key.text());
        if !entry.is_dir() {
            let draft = TempDir::new_in(&self.root).map_err(Error::io(&self.root))?;
            fill(draft.path())?;
            // Losing the race to another writer is as good as winning it.
            fs::rename(draft.path(), &entry)
                .or_else(|cause| if entry.is_dir() { Ok(()) } else { Err(cause) })
                .map_err(Error::io(&entry))?;
        }
        Ok(entry)
    }
}

/// An empty folder that is deleted when dropped.
pub(super) fn scratch() -> Result<TempDir, Error> {
    TempDir::new().map_err(Error::io(&env::temp_dir()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_tell_where_one_input_ends() {
        assert_ne!(Key::new("k").with("ab").with("c").text(), Key::new("k").with("a").with("bc").text());
        assert_ne!(Key::new("k").with_all(&["a"]).with("b").text(), Key::new("k").with_all(&["a", "b"]).text());
    }

    #[test]
    fn work_is_done_once_and_failures_are_retried() {
        let cache = Cache::temporary().unwrap();
        assert!(cache.entry(Key::new("k"), |_| Err(Error::Input("no".into()))).is_err());
        cache.entry(Key::new("k"), |folder| files::write(&folder.join("x"), &["1"])).unwrap();
        let entry = cache.entry(Key::new("k"), |_| panic!("repeated")).unwrap();
        assert_eq!(fs::read_to_string(entry.join("x")).unwrap(), "1");
    }
}
