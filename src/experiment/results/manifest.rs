//! The manifest: everything that reproduces a run. It holds no clock time, so equal runs have equal manifests.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{KeyEffect, StoreError, Table};
use crate::experiment::assignment::suggestion;
use crate::experiment::{RunSettings, Unit};
use crate::parameter::Setting;

/// Parameter values by dotted name.
pub type Settings = BTreeMap<String, toml::Value>;

/// What a run ran.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Manifest {
    /// The layout of the folder: [`Manifest::FORMAT`].
    pub format: u32,
    /// A hash of everything that decides the rows. The shards of a run share it.
    pub id: String,
    /// overspill's version.
    pub version: String,
    /// A hash of the program that ran.
    pub build: String,
    /// The [definition](crate::cost::DEFINITION) by which the costs were worked out.
    #[serde(default = "first_definition")]
    pub cost_definition: u32,
    /// The experiment's name.
    pub name: String,
    /// Seeds the generator.
    pub seed: u64,
    /// The variant, or the group of variants, that the others are compared with.
    pub baseline: String,
    /// The config's text.
    pub config: String,
    /// The `--set` arguments.
    pub overrides: Vec<String>,
    /// The parameters that hold for the whole run, such as the scoring weights.
    pub settings: Settings,
    /// The swept parameters. Each has a column in `functions.csv`.
    pub swept: Vec<String>,
    /// The corpora, after sweeps are expanded.
    pub corpora: Vec<CorpusRecord>,
    /// The variants, after sweeps are expanded.
    pub variants: Vec<VariantRecord>,
    /// The keys that the variants set or sweep, whose effects the tally counts.
    pub keys: Vec<KeyEffect>,
    /// What a reader should know: optional parts that were left out, and keys that had no effect.
    pub notices: Vec<String>,
    /// The part of the run that this folder holds, if not all of it.
    pub shard: Option<Shard>,
    /// How the rows came out.
    pub tally: Tally,
    /// How many rows each table has, by its file's name.
    pub table_rows: BTreeMap<String, u64>,
}

/// Of the manifests that do not name one.
fn first_definition() -> u32 {
    1
}

/// A corpus, or one point of a swept one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CorpusRecord {
    /// Its name in the `corpus` column, such as `loops[seed=2]`.
    pub name: String,
    /// Its name in the config, such as `loops`.
    pub group: String,
    /// Its point of the sweep.
    pub swept: Settings,
    /// The folder that `files` are in, if it was loaded from one.
    pub root: Option<PathBuf>,
    /// Its files, unless it was generated.
    pub files: Vec<FileRecord>,
    /// The generator's parameters, if it was generated.
    pub generate: Option<Settings>,
    /// The generator's seed, if it was generated.
    pub seed: Option<u64>,
    /// The positions of the files that were used, if not all were.
    pub subset: Option<Vec<usize>>,
}

/// A file of a corpus.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileRecord {
    /// Its name in the `file` column: its path from the corpus's root.
    pub name: String,
    /// The SHA-256 of its bytes.
    pub sha256: String,
}

/// A variant, or one point of a swept one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct VariantRecord {
    /// Its name in the `variant` column, such as `biased[eviction.bias=4]`.
    pub name: String,
    /// Its name in the config, such as `biased`.
    pub group: String,
    /// Its point of the sweep.
    pub swept: Settings,
    /// The LLVM allocator and the llc that ran it, if it is LLVM's. It then has rows for loaded corpora only.
    pub llvm: Option<String>,
    /// Every parameter's value.
    pub parameters: Settings,
}

impl VariantRecord {
    /// Whether it is LLVM's greedy allocator, with no flag or policy that changes it.
    pub(crate) fn is_stock_llvm(&self) -> bool {
        let steers = |(key, value): (&String, &toml::Value)| {
            let is_empty = value.as_array().is_some_and(Vec::is_empty) || value.as_str() == Some("");
            !is_empty && (key == "llc_flags" || [".formula", ".guard", ".command"].iter().any(|it| key.ends_with(it)))
        };
        self.llvm.as_ref().is_some_and(|it| it.starts_with("greedy")) && !self.parameters.iter().any(steers)
    }
}

/// Counts of rows by how they ended.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tally {
    /// Functions read.
    pub functions: u64,
    /// Rows of `functions.csv`.
    pub rows: u64,
    /// Rows of any table whose status is not `ok`.
    pub failed: u64,
    /// Failed rows whose allocation the checker rejected.
    pub rejected: u64,
    /// For each of the manifest's `keys`, by position, the functions that it changed, up to [`KeyEffect::ENOUGH`].
    pub changed: BTreeMap<usize, u64>,
}

impl Tally {
    pub(crate) fn add_changes(&mut self, key: usize, functions: u64) {
        let count = self.changed.entry(key).or_default();
        *count = KeyEffect::ENOUGH.min(*count + functions);
    }
}

impl std::ops::AddAssign<&Tally> for Tally {
    fn add_assign(&mut self, other: &Tally) {
        self.functions += other.functions;
        self.rows += other.rows;
        self.failed += other.failed;
        self.rejected += other.rejected;
        other.changed.iter().for_each(|(&key, &functions)| self.add_changes(key, functions));
    }
}

/// Part `index` of `count`, counting from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    /// Which part.
    pub index: u32,
    /// How many parts there are.
    pub count: u32,
}

impl Shard {
    /// The most parts. A merge keeps a file of each open, and systems commonly allow 1024.
    pub const MOST: u32 = 1000;
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text.split_once('/').and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
        match numbers {
            Some((index, count)) if (1..=count).contains(&index) && count <= Self::MOST => Ok(Self { index, count }),
            _ => Err(format!("expected I/N, such as 2/8, with I from 1 to N and N at most {}", Self::MOST)),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}", self.index, self.count)
    }
}

impl Manifest {
    /// The layout that this version reads and writes.
    pub const FORMAT: u32 = 1;

    /// The unit that the config chose for intervals and tests.
    pub(crate) fn unit(&self) -> Unit {
        let stored = self.settings.get("unit").and_then(|value| Unit::read(value).ok());
        stored.unwrap_or_else(|| RunSettings::default().unit)
    }

    /// The settings that decide what an allocation costs.
    pub(crate) fn scoring(&self) -> impl Iterator<Item = (&String, &toml::Value)> {
        self.settings.iter().filter(|(key, _)| key.starts_with("cost.") || key.starts_with("score."))
    }

    /// Fails if the two runs' values of the column `metric` mean different things.
    pub(crate) fn check_comparable(&self, other: &Self, metric: &str) -> Result<(), String> {
        let (ours, theirs) = (self.cost_definition, other.cost_definition);
        let column = metric.strip_prefix("functions.").unwrap_or(metric);
        if ours == theirs || !["cost", "bound"].iter().any(|start| column.starts_with(start)) {
            return Ok(());
        }
        Err(format!(
            "the runs were scored by different definitions of the cost ({ours} and {theirs}), so their `{metric}` \
             cannot be compared; repeat the older run, or compare a count such as --metric reloads"
        ))
    }

    /// How many rows the run wrote to `table`, if that is recorded.
    pub(super) fn rows_of(&self, table: Table) -> Option<u64> {
        let tallied = Some(self.tally.rows).filter(|&rows| table == Table::Functions && rows > 0);
        tallied.or(self.table_rows.get(table.file_name()).copied())
    }

    /// A notice for each key that changed few functions or none.
    pub(super) fn idle_keys(&self) -> Vec<String> {
        let changed = |position| self.tally.changed.get(&position).copied().unwrap_or(0);
        let keys = self.keys.iter().enumerate();
        keys.filter_map(|(position, key)| key.notice(changed(position), self.tally.functions)).collect()
    }

    /// Whether the file at `path` is a manifest of ours, of whatever format.
    pub(super) fn is_at(path: &Path) -> bool {
        let fields = read_text(path).ok().and_then(|text| serde_json::from_str::<serde_json::Value>(&text).ok());
        fields.is_some_and(|fields| ["format", "id", "variants"].iter().all(|name| fields.get(name).is_some()))
    }

    /// Reads a manifest file.
    pub fn read(path: &Path) -> Result<Self, StoreError> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        let text = &read_text(path).map_err(StoreError::io(path))?;
        let malformed = |error| StoreError::invalid(path, format_args!("not an overspill manifest: {error}"));
        let Versioned { format } = serde_json::from_str(text).map_err(malformed)?;
        if format != Self::FORMAT {
            let cause = format!("the results have format {format}, and this overspill reads format {}", Self::FORMAT);
            return Err(StoreError::invalid(path, cause));
        }
        serde_json::from_str(text).map_err(malformed)
    }

    /// Writes a manifest file.
    pub fn write(&self, path: &Path) -> Result<(), StoreError> {
        super::writer::write_json(path, self)
    }

    /// For each variant, the position of the one it is compared with; a baseline gets its own.
    ///
    /// `baseline` names a variant or a swept group. Of a group, each variant takes the first point
    /// that agrees with it on the most swept parameters.
    pub(crate) fn baselines(&self, baseline: &str) -> Result<Vec<usize>, String> {
        let numbered = || self.variants.iter().enumerate();
        let points: Vec<_> =
            numbered().filter(|(_, point)| point.name == baseline || point.group == baseline).collect();
        if points.is_empty() {
            let names: Vec<_> = self.variants.iter().flat_map(|it| [it.group.clone(), it.name.clone()]).collect();
            let advice = suggestion(baseline, &names);
            let mut groups: Vec<_> = self.variants.iter().map(|variant| variant.group.as_str()).collect();
            groups.dedup();
            let advice = if advice.starts_with("did you") { format!("; {advice}") } else { String::new() };
            return Err(format!("no variant is called `{baseline}` (there are {}){advice}", groups.join(", ")));
        }
        // A sweep that is the baseline's alone is compared with its own first point.
        let others = || self.variants.iter().filter(|variant| variant.group != points[0].1.group);
        let shared: Vec<_> = self.swept.iter().filter(|key| others().any(|it| it.swept.contains_key(*key))).collect();
        let partner = |variant: &VariantRecord| {
            let differences = |point: &VariantRecord| {
                shared.iter().filter(|&&key| point.swept.get(key) != variant.swept.get(key)).count()
            };
            points.iter().min_by_key(|(_, point)| differences(point)).map_or(0, |(position, _)| *position)
        };
        Ok(self.variants.iter().map(partner).collect())
    }
}

fn read_text(path: &Path) -> std::io::Result<String> {
    Ok(std::fs::read_to_string(path)?.trim_start_matches('\u{feff}').into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn manifest(points: &[(&str, Option<i64>)]) -> Manifest {
        let variant = |&(group, limit): &(&str, Option<i64>)| VariantRecord {
            name: format!("{group}{}", limit.map(|limit| format!("[limit={limit}]")).unwrap_or_default()),
            group: group.into(),
            swept: limit.map(|limit| ("limit".into(), limit.into())).into_iter().collect(),
            ..VariantRecord::default()
        };
        Manifest { swept: vec!["limit".into()], variants: points.iter().map(variant).collect(), ..Manifest::default() }
    }

    #[test]
    fn a_shared_sweep_pairs_equal_points() {
        let manifest = manifest(&[("a", Some(4)), ("a", Some(8)), ("b", Some(4)), ("b", Some(8))]);
        assert_eq!(manifest.baselines("a").unwrap(), [0, 1, 0, 1]);
        assert_eq!(manifest.baselines("b[limit=8]").unwrap(), [3, 3, 3, 3]);
    }

    #[test]
    fn a_lone_sweep_pairs_with_its_first_point() {
        let manifest = manifest(&[("plain", None), ("swept", Some(4)), ("swept", Some(8))]);
        assert_eq!(manifest.baselines("swept").unwrap(), [1, 1, 1]);
        assert!(manifest.baselines("plian").unwrap_err().contains("did you mean `plain`?"));
    }
}
