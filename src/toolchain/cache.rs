//! Results of llc and of workloads, kept by a hash of everything that they depend on.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{env, fs};

use rustix::fs::{Access, access};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use super::{Error, files, tools};

/// The file in each entry that lists the others.
const CONTENTS: &str = ".contents";

/// A hash of the inputs to some work.
#[derive(Clone)]
pub(crate) struct Key(Sha256);

impl Key {
    /// `kind` keeps different work on the same inputs apart.
    pub fn new(kind: &str) -> Self {
        Self(Sha256::new()).with(kind)
    }

    /// A key that this process never makes again.
    pub fn unique() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self::new("unique").with(NEXT.fetch_add(1, Ordering::Relaxed).to_le_bytes())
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
    private: OnceLock<Box<Cache>>,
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
        Ok(Self { root: folder.path().into(), _temporary: Some(folder), private: OnceLock::new() })
    }

    /// A cache that ends with this value, for results that may depend on more than their keys hold.
    pub(crate) fn private(&self) -> Result<&Self, Error> {
        if let Some(made) = self.private.get() {
            return Ok(made);
        }
        let made = Self::temporary()?;
        Ok(self.private.get_or_init(|| Box::new(made)))
    }

    pub(crate) fn at(root: &Path) -> Result<Self, Error> {
        let writable = fs::create_dir_all(root).and_then(|()| Ok(access(root, Access::WRITE_OK)?));
        Ok(Self {
            root: writable.and_then(|()| root.canonicalize()).map_err(Error::io(root))?,
            _temporary: None,
            private: OnceLock::new(),
        })
    }

    /// The folder for `key`, which `fill` writes if no one has yet. Failures are not kept, and a folder
    /// that has lost any of its files is filled again.
    pub(crate) fn entry(&self, key: Key, fill: impl FnOnce(&Path) -> Result<(), Error>) -> Result<PathBuf, Error> {
        let entry = self.root.join(key.text());
        if is_whole(&entry) {
            return Ok(entry);
        }
        let draft = fs::create_dir_all(&self.root).and_then(|()| TempDir::new_in(&self.root));
        let draft = draft.map_err(Error::io(&self.root))?;
        fill(draft.path())?;
        files::write(&draft.path().join(CONTENTS), &[contents(draft.path())?])?;
        // Losing the race to another writer is as good as winning it.
        if fs::rename(draft.path(), &entry).is_err() && !is_whole(&entry) {
            // Files are replaced one by one, since another process may be mending the folder too.
            fs::create_dir_all(&entry).map_err(Error::io(&entry))?;
            for file in files::below(draft.path(), &|_| true)?.into_iter().chain([CONTENTS.into()]) {
                fs::rename(draft.path().join(&file), entry.join(&file)).map_err(Error::io(&entry))?;
            }
        }
        Ok(entry)
    }

    /// The same, for work that the processes of a parallel build all want at once. One does it, and the others wait.
    pub(crate) fn costly_entry(
        &self,
        key: Key,
        fill: impl FnOnce(&Path) -> Result<(), Error>,
    ) -> Result<PathBuf, Error> {
        let entry = self.root.join(key.clone().text());
        if is_whole(&entry) {
            return Ok(entry);
        }
        // Where files cannot be locked, each process does the work.
        let _lock = fs::File::create(entry.with_extension("lock")).inspect(|file| drop(file.lock()));
        self.entry(key, fill)
    }

    /// What was last remembered for `key`, unless it is gone or damaged.
    pub(crate) fn recall<T: DeserializeOwned>(&self, key: Key) -> Option<T> {
        serde_json::from_slice(&fs::read(self.root.join(key.text() + ".json")).ok()?).ok()
    }

    /// Keeps a small value, in place of any earlier one.
    pub(crate) fn remember(&self, key: Key, value: &impl Serialize) -> Result<(), Error> {
        fs::create_dir_all(&self.root).map_err(Error::io(&self.root))?;
        files::write(&self.root.join(key.text() + ".json"), &[serde_json::json!(value).to_string()])
    }
}

/// The name and length of each file in `folder`.
fn contents(folder: &Path) -> Result<String, Error> {
    let line = |file: PathBuf| {
        let length = folder.join(&file).metadata().map_err(Error::io(folder))?.len();
        Ok(format!("{length} {}\n", file.display()))
    };
    files::below(folder, &|_| true)?.into_iter().map(line).collect()
}

fn is_whole(entry: &Path) -> bool {
    let is_there = |line: &str| {
        let (length, name) = line.split_once(' ').unwrap_or_default();
        entry.join(name).metadata().is_ok_and(|file| length.parse() == Ok(file.len()))
    };
    fs::read_to_string(entry.join(CONTENTS)).is_ok_and(|list| !list.is_empty() && list.lines().all(is_there))
}

/// An empty folder that is deleted when dropped.
pub(crate) fn scratch() -> Result<TempDir, Error> {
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

    #[test]
    fn an_entry_that_lost_anything_is_filled_again() {
        let cache = Cache::temporary().unwrap();
        let fetch = || cache.entry(Key::new("k"), |folder| files::write(&folder.join("x"), &["12"])).unwrap();
        type Damage<'a> = &'a dyn Fn(&Path) -> std::io::Result<()>;
        let damages: [Damage; 4] = [
            &|entry| fs::remove_file(entry.join("x")),
            &|entry| fs::write(entry.join("x"), "1"),
            &|entry| fs::remove_dir_all(entry).and_then(|()| fs::create_dir(entry)),
            &|_| fs::remove_dir_all(&cache.root),
        ];
        for damage in damages {
            damage(&fetch()).unwrap();
            assert_eq!(fs::read_to_string(fetch().join("x")).unwrap(), "12");
        }
    }
}
