//! From source files to a corpus of MIR, or all the way to an object.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Component, Path, PathBuf};

use rayon::prelude::*;

use super::cache::scratch;
use super::llc::{COALESCER_PASS, Llc};
use super::mir_file::IR_EXTENSION;
use super::settings::Settings;
use super::source::Ir;
use super::{Cache, Engine, Error, LeftToLlvm, MirFile, Source, files};
use crate::allocator::Params;
use crate::mir::Module;

/// Where llc stops.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// Just before its register allocator.
    BeforeAllocator,
    /// Before its coalescer and scheduler, with every copy still there.
    BeforeCoalescer,
}

/// What became of one source file.
#[derive(Clone, Debug)]
pub struct Imported {
    /// The file that was written.
    pub path: PathBuf,
    /// How many functions it has.
    pub functions: usize,
    /// Those whose code comes from LLVM alone.
    pub left: Vec<LeftToLlvm>,
    /// What clang printed.
    pub warnings: String,
}

/// Writes a MIR file in `folder` for each source, on all cores. One that fails does not stop the others.
pub fn import(sources: &[Source], folder: &Path, stop: Stop) -> Result<Vec<Result<Imported, Error>>, Error> {
    super::tools::llvm_tool("llc")?;
    fs::create_dir_all(folder).map_err(Error::io(folder))?;
    let base = folder.canonicalize().map_err(Error::io(folder))?;
    let origins: Vec<_> = sources.iter().map(|source| relative(&source.path(), &base)).collect();
    let names = file_names(&origins, |name| origin_of(&folder.join(name)));
    let import_one = |((source, origin), name): ((&Source, PathBuf), String)| {
        let (file, warnings) = write_mir(source, &origin, &folder.join(name), stop)?;
        let left = file.map_resumable(|_, _| Ok(()))?.left;
        Ok(Imported { functions: file.module.len(), path: file.path, left, warnings })
    };
    Ok(sources.par_iter().zip(origins).zip(names).with_max_len(1).map(import_one).collect())
}

/// Compiles `source` to the object `output`, allocating with `params`.
pub fn compile(source: &Source, params: &Params, stop: Stop, output: &Path) -> Result<Imported, Error> {
    let (folder, cache) = (scratch()?, Cache::temporary()?);
    let (file, warnings) = write_mir(source, &source.file, &folder.path().join("input.mir"), stop)?;
    let built = file.build(Engine::Ours(params), &cache)?;
    let object = built.object.ok_or_else(|| Error::in_file(&source.path(), "its IR went missing"))?;
    files::write(output, &[files::read(&object)?])?;
    Ok(Imported { path: output.into(), functions: file.module.len(), left: built.left, warnings })
}

fn write_mir(source: &Source, origin: &Path, path: &Path, stop: Stop) -> Result<(MirFile, String), Error> {
    let mut ir = source.to_ir()?;
    ir.settings.source = origin.to_string_lossy().into();
    ir.settings.uncoalesced = stop == Stop::BeforeCoalescer;
    let text = ir.settings.header() + &stopped(&ir).map_err(|error| Error::blaming(&source.path(), error))?;
    let module = Module::parse(path.to_string_lossy(), text)?;
    // A machine that is refused as a whole must not pass for a file that is merely left to LLVM.
    let mut parsed = (0..module.len()).map(|index| module.function(index));
    if let Some(Err(first)) = parsed.next()
        && parsed.all(|function| function.is_err())
    {
        return Err(Error::in_file(&source.path(), format_args!("function {}: {}", first.function, first.detail)));
    }
    files::write(&files::companion(path, IR_EXTENSION), &[&ir.bytes])?;
    files::write(path, &[module.text()])?;
    Ok((MirFile::new(path, module)?, ir.warnings))
}

fn stopped(ir: &Ir) -> Result<String, Error> {
    let llc = Llc::new(&ir.settings)?;
    let last = if ir.settings.uncoalesced { COALESCER_PASS } else { ir.facts.allocator_pass };
    if let Some(skipped) = ir.facts.skipped_pass {
        let early = llc.clone().stop_before(skipped, &ir.bytes)?;
        // If llc cannot read this back, the pass runs after all, and the functions it touches are left to LLVM.
        if let Ok(text) = llc.clone().starting_after(skipped).stop_before(last, early.as_bytes()) {
            return Ok(text);
        }
    }
    llc.stop_before(last, &ir.bytes)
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
