//! A corpus as a numbered list of MIR files, whether they are on disk, in the binary or generated.

use std::collections::HashSet;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::results::Settings;
use crate::generate::{Generator, Recipe, embedded};
use crate::mir::{MirError, Module};

/// Generated functions come in files of this many, which bounds the memory that one takes.
const FUNCTIONS_PER_FILE: u32 = crate::generate::GROUP;

/// Roughly the length of an instruction's text.
const BYTES_PER_INSTRUCTION: u64 = 100;

/// A corpus, or one point of a swept one.
#[derive(Clone)]
pub(super) struct Corpus {
    pub(super) name: String,
    /// Its name in the config.
    pub(super) group: String,
    pub(super) swept: Settings,
    pub(super) source: CorpusSource,
    /// The files to use, in order, if not all.
    pub(super) subset: Option<Vec<usize>>,
}

/// Where functions come from. Files are numbered in the order of their names.
#[derive(Clone)]
pub(super) enum CorpusSource {
    Loaded { root: PathBuf, files: Vec<CorpusFile> },
    Embedded(Vec<(&'static str, &'static str)>),
    Generated { recipe: Recipe, seed: u64, generator: Arc<Generator> },
}

/// A file on disk.
#[derive(Clone)]
pub(super) struct CorpusFile {
    /// Its path from the root, with forward slashes.
    name: String,
    bytes: u64,
}

/// Why a path gives no corpus.
#[derive(Debug, thiserror::Error)]
pub(super) enum PathError {
    #[error("{0} does not exist")]
    Missing(PathBuf),
    #[error("{0} holds no .mir files, so the corpus is empty; `overspill import` makes them from source files")]
    Empty(PathBuf),
    #[error("cannot read {0}: {1}")]
    Unreadable(PathBuf, String),
}

impl CorpusSource {
    /// The file at `path`, or every `.mir` file under it.
    pub(super) fn load(path: &Path) -> Result<Self, PathError> {
        let metadata = path.metadata().map_err(|error| match error.kind() {
            std::io::ErrorKind::NotFound => PathError::Missing(path.into()),
            _ => unreadable(path, error),
        })?;
        if !metadata.is_dir() && !metadata.is_file() {
            return Err(unreadable(path, "it is neither a file nor a folder"));
        }
        let mut root = std::path::absolute(path).map_err(|error| unreadable(path, error))?;
        text_of(&root)?;
        let mut files = Vec::new();
        if metadata.is_dir() {
            find_files(&root, "", &mut HashSet::new(), &mut files)?;
        } else {
            files.push(CorpusFile {
                name: text_of(root.file_name().unwrap_or_default().as_ref())?.into(),
                bytes: metadata.len(),
            });
            root.pop();
        }
        files.sort_by(|a, b| a.name.cmp(&b.name));
        if files.is_empty() { Err(PathError::Empty(path.into())) } else { Ok(Self::Loaded { root, files }) }
    }

    pub(super) fn embedded() -> Self {
        let mut files = embedded::files().to_vec();
        files.sort_unstable_by_key(|(name, _)| *name);
        Self::Embedded(files)
    }
}

fn unreadable(path: &Path, cause: impl ToString) -> PathError {
    PathError::Unreadable(path.into(), cause.to_string())
}

fn text_of(path: &Path) -> Result<&str, PathError> {
    path.to_str().ok_or_else(|| unreadable(path, "its name is not UTF-8"))
}

/// Follows links, but enters each folder once. Hidden entries are left out.
fn find_files(
    folder: &Path,
    prefix: &str,
    seen: &mut HashSet<PathBuf>,
    files: &mut Vec<CorpusFile>,
) -> Result<(), PathError> {
    if !seen.insert(folder.canonicalize().map_err(|error| unreadable(folder, error))?) {
        return Ok(());
    }
    let entries = folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect());
    let mut names: Vec<_> = entries.map_err(|error| unreadable(folder, error))?;
    names.sort();
    for name in names.iter().filter(|name| !name.as_encoded_bytes().starts_with(b".")) {
        let path = folder.join(name);
        let relative = || text_of(&path).map(|_| format!("{prefix}{}", name.display()));
        if path.is_dir() {
            find_files(&path, &(relative()? + "/"), seen, files)?;
        } else if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("mir")) {
            files.push(CorpusFile {
                name: relative()?,
                bytes: path.metadata().map_err(|error| unreadable(&path, error))?.len(),
            });
        }
    }
    Ok(())
}

/// Part `index` of `count` nearly equal, consecutive parts of a file's functions.
#[derive(Clone, Copy, Debug)]
pub(super) struct FilePart {
    pub(super) index: u64,
    pub(super) count: u64,
    /// Moves the rounding, so that files with few functions do not all fall to one part.
    pub(super) turn: u64,
}

impl FilePart {
    pub(super) const WHOLE: Self = Self { index: 0, count: 1, turn: 0 };

    pub(super) fn of(self, len: usize) -> Range<usize> {
        let bound = |index| ((len as u64 * index + self.turn % self.count) / self.count) as usize;
        bound(self.index)..bound(self.index + 1)
    }
}

impl Corpus {
    pub(super) fn new(name: &str, source: CorpusSource) -> Self {
        Self { name: name.into(), group: name.into(), swept: Settings::new(), source, subset: None }
    }

    /// The folder that its files are in, if they are on disk.
    pub(super) fn root(&self) -> Option<&Path> {
        if let CorpusSource::Loaded { root, .. } = &self.source { Some(root) } else { None }
    }

    /// The numbers of the files in use.
    pub(super) fn files(&self) -> impl Iterator<Item = usize> {
        let count = match (&self.subset, &self.source) {
            (Some(subset), _) => subset.len(),
            (None, CorpusSource::Loaded { files, .. }) => files.len(),
            (None, CorpusSource::Embedded(files)) => files.len(),
            (None, CorpusSource::Generated { recipe, .. }) => recipe.functions.div_ceil(FUNCTIONS_PER_FILE) as usize,
        };
        (0..count).map(|position| self.subset.as_ref().map_or(position, |subset| subset[position]))
    }

    /// The file's name in the `file` column.
    pub(super) fn file_name(&self, file: usize) -> String {
        match &self.source {
            CorpusSource::Loaded { files, .. } => files[file].name.clone(),
            CorpusSource::Embedded(files) => files[file].0.into(),
            CorpusSource::Generated { recipe, .. } => {
                let digits = (recipe.functions / FUNCTIONS_PER_FILE).to_string().len();
                format!("{file:0digits$}.mir")
            }
        }
    }

    pub(super) fn file_path(&self, file: usize) -> Option<PathBuf> {
        Some(self.root()?.join(self.file_name(file)))
    }

    /// The paths of the files in use; none if they are not on disk.
    pub(super) fn paths(&self) -> impl Iterator<Item = PathBuf> {
        self.files().map_while(|file| self.file_path(file))
    }

    /// The file's length, or an estimate of it.
    pub(super) fn file_bytes(&self, file: usize) -> u64 {
        match &self.source {
            CorpusSource::Loaded { files, .. } => files[file].bytes,
            CorpusSource::Embedded(files) => files[file].1.len() as u64,
            CorpusSource::Generated { recipe, .. } => {
                generated(recipe, file).len() as u64 * u64::from(recipe.size) * BYTES_PER_INSTRUCTION
            }
        }
    }

    /// Opens a file, and says which functions of the module make up `part`.
    pub(super) fn open(&self, file: usize, part: FilePart) -> Result<(Module, Range<usize>), MirError> {
        let (module, part) = match &self.source {
            CorpusSource::Loaded { root, files } => (Module::read(root.join(&files[file].name))?, part),
            CorpusSource::Embedded(files) => (Module::parse(files[file].0, files[file].1.into())?, part),
            CorpusSource::Generated { recipe, seed, generator } => {
                let all = generated(recipe, file);
                let Range { start, end } = part.of(all.len());
                let text = generator.file(*seed, all.start + start as u32..all.start + end as u32);
                (Module::parse(self.file_name(file), text)?, FilePart::WHOLE)
            }
        };
        let functions = part.of(module.len());
        Ok((module, functions))
    }
}

/// The numbers of the functions in a generated file.
fn generated(recipe: &Recipe, file: usize) -> Range<u32> {
    let start = file as u32 * FUNCTIONS_PER_FILE;
    start..recipe.functions.min(start + FUNCTIONS_PER_FILE)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_cover_each_function_once() {
        for (len, count, turn) in
            (0..12).flat_map(|len| (1..6).flat_map(move |count| (0..7).map(move |turn| (len, count, turn))))
        {
            let covered: Vec<_> = (0..count).flat_map(|index| FilePart { index, count, turn }.of(len)).collect();
            assert_eq!(covered, Vec::from_iter(0..len));
        }
    }

    #[test]
    #[cfg(unix)]
    fn a_folder_is_searched_once_in_the_order_of_names() {
        let root = tempfile::tempdir().unwrap();
        std::fs::create_dir(root.path().join("a b")).unwrap();
        for name in ["z.mir", "a b/c.MIR", "a.mir", "._a.mir", "notes.txt"] {
            std::fs::write(root.path().join(name), "").unwrap();
        }
        std::os::unix::fs::symlink(root.path(), root.path().join("a b/loop")).unwrap();
        let corpus = Corpus::new("test", CorpusSource::load(root.path()).unwrap());
        assert_eq!(
            corpus.files().map(|file| corpus.file_name(file)).collect::<Vec<_>>(),
            ["a b/c.MIR", "a.mir", "z.mir"]
        );
    }
}
