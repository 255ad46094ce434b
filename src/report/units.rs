//! Which subjects count as independent.
//!
//! A run often holds one program several times: for two targets, or with and without a profile. Those builds rise and
//! fall together, so they are one unit, and so are their files and functions of the same name.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::measurements::PairedTable;
use crate::experiment::Unit;
use crate::experiment::results::{CorpusRecord, Manifest, Table};
use crate::union_find::UnionFind;

/// Two builds must share this many function names to be taken for one program. Any two share `main`.
const FEWEST_SHARED: usize = 3;

/// A name that more builds define is a library's, and says nothing about which program they are.
const MOST_DEFINERS: usize = 64;

/// The corpus and the folder of one build of a program.
pub(super) fn build_of(data: &PairedTable, subject: usize) -> (&str, &str) {
    let [corpus, file, _] = data.key(subject);
    match data.table {
        // A corpus that is a single program gives it its own name.
        Table::Programs => (corpus, if file == corpus { "" } else { file }),
        _ => (corpus, file.rsplit_once('/').map_or("", |(folder, _)| folder)),
    }
}

/// Numbers equal keys alike, from zero.
fn number<K: Hash + Eq>(known: &mut FxHashMap<K, usize>, key: K) -> usize {
    let next = known.len();
    *known.entry(key).or_insert(next)
}

/// For each of `tables`, the unit of each subject. One of them should be the table of functions.
pub(super) fn assign(manifest: &Manifest, tables: &[PairedTable], unit: Unit) -> Vec<Vec<usize>> {
    let mut builds = FxHashMap::default();
    let by_subject: Vec<Vec<_>> =
        tables.iter().map(|data| data.all().map(|it| number(&mut builds, build_of(data, it))).collect()).collect();
    let mut same = UnionFind::default();
    same.reset(builds.len());
    let records: FxHashMap<_, _> = manifest.corpora.iter().map(|it| (it.name.as_str(), it)).collect();
    let (mut firsts, mut is_source) = (FxHashMap::default(), vec![false; builds.len()]);
    for (&(corpus, folder), &build) in &builds {
        let record = records.get(corpus);
        is_source[build] = record.is_some_and(|it| it.generate.is_none());
        let folder = (!folder.is_empty()).then(|| ("folder", folder.to_owned()));
        let generated = record.and_then(|it| Some(("generated", draws(it)?)));
        let corpus = (unit == Unit::Corpus).then(|| ("corpus", corpus.to_owned()));
        for sign in [folder, generated, corpus].into_iter().flatten() {
            same.unite(*firsts.entry(sign).or_insert(build) as u32, build as u32);
        }
    }
    for (data, builds) in tables.iter().zip(&by_subject).filter(|(data, _)| data.table == Table::Functions) {
        let symbols = data.subjects.iter().zip(builds).map(|(function, &build)| (&*function.name, build));
        unite_by_symbols(symbols.filter(|&(_, build)| is_source[build]).collect(), &mut same);
    }
    let units = |(data, builds): (&PairedTable, Vec<usize>)| {
        let mut known = FxHashMap::default();
        let unit_of = |(subject, build): (usize, usize)| {
            let [_, file, name] = data.key(subject);
            let file = file.rsplit('/').next().unwrap_or(file);
            let within = match (unit, data.table) {
                (Unit::Program | Unit::Corpus, _) | (_, Table::Programs) => ("", ""),
                (Unit::File, _) | (_, Table::Objects) => (file, ""),
                (Unit::Function, _) if is_source[build] => ("", name),
                (Unit::Function, _) => (file, name),
            };
            number(&mut known, (same.find(build as u32), within))
        };
        builds.into_iter().enumerate().map(unit_of).collect()
    };
    tables.iter().zip(by_subject).map(units).collect()
}

/// What decides a generated corpus's random draws. With the same draws, two targets get much the same functions.
fn draws(corpus: &CorpusRecord) -> Option<String> {
    Some(format!("{:?}", (corpus.seed, corpus.generate.as_ref()?.get("shape"))))
}

/// Unites two builds if most function names of the smaller are the other's too, whatever their folders are called.
fn unite_by_symbols(mut symbols: Vec<(&str, usize)>, same: &mut UnionFind) {
    symbols.sort_unstable();
    symbols.dedup();
    let (mut sizes, mut shared) = (FxHashMap::<_, usize>::default(), FxHashMap::<_, usize>::default());
    for definers in symbols.chunk_by(|a, b| a.0 == b.0).filter(|definers| definers.len() <= MOST_DEFINERS) {
        for (position, &(_, build)) in definers.iter().enumerate() {
            *sizes.entry(build).or_default() += 1;
            definers[..position].iter().for_each(|&(_, other)| *shared.entry((other, build)).or_default() += 1);
        }
    }
    for ((a, b), count) in shared {
        if count >= FEWEST_SHARED && 2 * count > sizes[&a].min(sizes[&b]) {
            same.unite(a as u32, b as u32);
        }
    }
}
