//! The names of the files that sources become in a corpus.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Component, Path, PathBuf};

use super::settings::Settings;
use super::{Error, Source, files};

/// A file name that is held for one source until this is dropped, so that other processes can import beside us.
pub(super) struct Claim {
    /// The MIR file to write.
    pub path: PathBuf,
    /// The source, as seen from that file's folder.
    pub origin: PathBuf,
}

impl Drop for Claim {
    fn drop(&mut self) {
        let _ = fs::remove_file(marker(&self.path));
    }
}

/// The hidden file that says whose `mir` is going to be.
fn marker(mir: &Path) -> PathBuf {
    mir.with_file_name(format!(".{}.claim", mir.file_name().unwrap_or_default().display()))
}

/// Claims a name in `folder` for each source.
pub(super) fn claim(sources: &[Source], folder: &Path) -> Result<Vec<Claim>, Error> {
    let base = fs::create_dir_all(folder).and_then(|()| folder.canonicalize()).map_err(Error::io(folder))?;
    let lock = File::open(&base).map_err(Error::io(folder))?;
    // Some network file systems have no locks, and a lone import needs none.
    let _ = lock.lock();
    let origins: Vec<_> = sources.iter().map(|source| relative(&source.path(), &base)).collect();
    let owner = |name: &str| {
        let path = folder.join(name);
        origin_of(&path).or_else(|| fs::read_to_string(marker(&path)).ok().map(PathBuf::from))
    };
    let names = file_names(&origins, owner);
    let claim = |(origin, name): (PathBuf, String)| {
        let path = folder.join(name);
        files::write(&marker(&path), &[&*origin.to_string_lossy()]).map(|()| Claim { path, origin })
    };
    origins.into_iter().zip(names).map(claim).collect()
}

/// `path` as seen from the canonical folder `base`.
fn relative(path: &Path, base: &Path) -> PathBuf {
    let path = path.canonicalize().unwrap_or_else(|_| path.into());
    let shared = path.components().zip(base.components()).take_while(|(a, b)| a == b).count();
    base.components().skip(shared).map(|_| Component::ParentDir).chain(path.components().skip(shared)).collect()
}

/// `None` if there is no file at `path`; an empty path if `import` did not write it.
fn origin_of(path: &Path) -> Option<PathBuf> {
    let first_line = BufReader::new(File::open(path).ok()?).lines().next().and_then(Result::ok);
    let settings = first_line.and_then(|line| Settings::stored(&line)?.ok());
    Some(settings.unwrap_or_default().source.into())
}

/// A distinct file name for each source: `util.mir`, or else `net-util.mir`, or else `net-util-2.mir`.
///
/// `owner` tells whose an existing file is. A source replaces only its own earlier import.
fn file_names(origins: &[PathBuf], owner: impl Fn(&str) -> Option<PathBuf>) -> Vec<String> {
    let text = |part: Option<&std::ffi::OsStr>| part.unwrap_or_default().to_string_lossy().into_owned();
    let mut uses = HashMap::<_, usize>::new();
    origins.iter().for_each(|origin| *uses.entry(text(origin.file_stem()).to_lowercase()).or_default() += 1);
    let mut taken = HashSet::new();
    let name_of = |origin: &PathBuf| {
        let stem = text(origin.file_stem());
        let folder = origin.parent().and_then(Path::file_name);
        let long = folder.map_or(stem.clone(), |folder| format!("{}-{stem}", folder.to_string_lossy()));
        // A leading dot would hide the file from a search for corpora.
        let file = |name: &str| format!("{}.mir", name.trim_start_matches('.'));
        let short = file(&stem);
        let is_own = |name: &str| owner(name).is_some_and(|owner| owner == *origin);
        let short = (uses[&stem.to_lowercase()] == 1 || is_own(&short)).then_some(short);
        let earlier = Some(file(&long)).filter(|name| is_own(name));
        let numbered = (2..).map(|number| file(&format!("{long}-{number}")));
        let mut candidates = earlier.into_iter().chain(short).chain([file(&long)]).chain(numbered);
        let name = candidates.find(|name| (owner(name).is_none() || is_own(name)) && taken.insert(name.to_lowercase()));
        name.unwrap_or_default()
    };
    origins.iter().map(name_of).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(origins: &[&str], existing: &[(&str, &str)]) -> Vec<String> {
        let origins: Vec<_> = origins.iter().map(PathBuf::from).collect();
        file_names(&origins, |name| existing.iter().find(|(file, _)| *file == name).map(|(_, owner)| owner.into()))
    }

    #[test]
    fn sources_with_one_name_get_distinct_files() {
        let found = names(&["../a/util.c", "../b/util.c", "../b/util.cpp", "main.c"], &[]);
        assert_eq!(found, ["a-util.mir", "b-util.mir", "b-util-2.mir", "main.mir"]);
    }

    #[test]
    fn a_source_replaces_only_its_own_import() {
        assert_eq!(names(&["b/util.c"], &[("util.mir", "a/util.c")]), ["b-util.mir"]);
        assert_eq!(names(&["b/util.c"], &[("b-util.mir", "b/util.c")]), ["b-util.mir"]);
        assert_eq!(names(&["a/util.c", "b/util.c"], &[("util.mir", "a/util.c")]), ["util.mir", "b-util.mir"]);
    }
}
