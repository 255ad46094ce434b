//! Joins the shards of a run into the folder that one unbroken run would have written.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::{Claim, Column, Finished, Manifest, Rows, Run, StoreError, Table, Writer, cell};

/// The most missing shards that a message lists.
const MOST_NAMED: usize = 20;

/// Why shards could not be merged.
#[derive(Debug, thiserror::Error)]
pub enum MergeError {
    /// The folders are not each shard of one run, once. One line for each fault.
    #[error("cannot merge:\n{}", .0.join("\n"))]
    Shards(Vec<String>),
    /// A folder could not be read or written.
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// Merges the shards in `folders`, given in any order, into `out`.
pub fn merge(folders: &[PathBuf], out: &Path, force: bool) -> Result<Finished, MergeError> {
    let shards = complete_set(folders).map_err(MergeError::Shards)?;
    if folders.iter().any(|folder| crate::files::is_same(folder, out)) {
        return Err(StoreError::invalid(out, "--out is one of the shards; choose a folder of its own").into());
    }
    let manifest = Manifest { shard: None, ..shards[0].manifest.clone() };
    let mut writer = match Claim::new(out, &manifest, force)? {
        Claim::Finished(finished) => return Ok(*finished),
        Claim::Open(writer) => writer.restart()?,
    };
    for table in Table::ALL.into_iter().filter(|&table| shards.iter().any(|shard| shard.has(table))) {
        merge_table(&shards, table, &mut writer)?;
    }
    let mut tally = super::Tally::default();
    shards.iter().for_each(|shard| tally += &shard.manifest.tally);
    writer.end_step(&tally)?;
    Ok(writer.finish(manifest)?)
}

/// The shards in order, or everything that is wrong with the set.
fn complete_set(folders: &[PathBuf]) -> Result<Vec<Run>, Vec<String>> {
    let mut faults = Vec::new();
    let mut shards = Vec::new();
    for folder in folders {
        match Run::open(folder).map(|run| (run.manifest.shard, run)) {
            Ok((Some(shard), run)) => shards.push((shard, run)),
            Ok(_) => faults.push(format!("foreign: {} is a whole run, not a shard", folder.display())),
            Err(error) => faults.push(error.to_string()),
        }
    }
    // The run that most of the shards belong to is the one that was meant.
    let votes = |(shard, run): &&(super::Shard, Run)| {
        shards.iter().filter(|(other, peer)| other.count == shard.count && peer.manifest.id == run.manifest.id).count()
    };
    let Some((count, model)) = shards.iter().rev().max_by_key(votes).map(|(shard, run)| (shard.count, run.clone()))
    else {
        return Err(faults);
    };
    let mut found = BTreeMap::<u32, Run>::new();
    for (shard, run) in shards {
        let (path, model_path) = (run.path.display(), model.path.display());
        if let Some(what) = difference(&run.manifest, &model.manifest) {
            faults.push(format!("foreign: {path} (shard {shard}) differs from {model_path} in its {what}"));
        } else if let Some(first) = found.get(&shard.index) {
            faults.push(format!("duplicate: shard {shard} is both {} and {path}", first.path.display()));
        } else {
            found.insert(shard.index, run);
        }
    }
    let missing = (1..=count).filter(|index| !found.contains_key(index));
    faults.extend(missing.take(MOST_NAMED).map(|index| format!("missing: shard {index}/{count}")));
    if let Some(rest) = (count as usize).checked_sub(found.len() + MOST_NAMED).filter(|&rest| rest > 0) {
        faults.push(format!("missing: {rest} more"));
    }
    if faults.is_empty() { Ok(found.into_values().collect()) } else { Err(faults) }
}

/// What makes `ours` part of a different run from `theirs`, if anything does.
fn difference(ours: &Manifest, theirs: &Manifest) -> Option<&'static str> {
    let count = |manifest: &Manifest| manifest.shard.map(|shard| shard.count);
    let differences = [
        (count(ours) != count(theirs), "number of shards"),
        (ours.cost_definition != theirs.cost_definition, "definition of the cost"),
        (ours.build != theirs.build, "build of overspill"),
        (ours.seed != theirs.seed, "seed"),
        (ours.settings != theirs.settings, "settings"),
        (ours.variants != theirs.variants, "variants"),
        (ours.id != theirs.id, "corpora"),
    ];
    differences.into_iter().find(|(differs, _)| *differs).map(|(_, what)| what)
}

/// One shard's table, at its next row.
struct ShardCursor<'a> {
    rows: Rows,
    corpora: &'a BTreeMap<&'a str, usize>,
    corpus: Column,
    /// The column of the file or program.
    file: Column,
    /// The row's corpus and file, by which tables are sorted; `None` at the end.
    key: Option<(usize, String)>,
}

impl ShardCursor<'_> {
    fn advance(&mut self) -> Result<(), StoreError> {
        self.key = None;
        if let Some(row) = self.rows.next_row()? {
            let corpus =
                self.corpora.get(row.text(self.corpus)).ok_or_else(|| row.error("the manifest has no such corpus"))?;
            self.key = Some((*corpus, row.text(self.file).into()));
        }
        Ok(())
    }
}

/// Shards hold consecutive slices of each file, so within a file their rows follow one another.
fn merge_table(shards: &[Run], table: Table, writer: &mut Writer) -> Result<(), StoreError> {
    let corpora = shards[0].manifest.corpora.iter().map(|corpus| corpus.name.as_str()).zip(0..).collect();
    let mut cursors = Vec::<ShardCursor>::new();
    for shard in shards {
        let rows = shard.rows(table)?;
        if cursors.first().is_some_and(|first| !first.rows.columns().eq(rows.columns())) {
            return Err(StoreError::invalid(
                &shard.path.join(table.file_name()),
                "its columns differ from the first shard's",
            ));
        }
        let (corpus, file) = (rows.column("corpus")?, rows.column(table.key_columns()[1])?);
        let mut cursor = ShardCursor { rows, corpora: &corpora, corpus, file, key: None };
        cursor.advance()?;
        cursors.push(cursor);
    }
    let mut lines = cell::Lines::default();
    cursors[0].rows.columns().for_each(|name| lines.verbatim(name));
    lines.end_row();
    writer.append(table, &lines.take())?;
    while let Some(key) = cursors.iter().filter_map(|cursor| cursor.key.as_ref()).min().cloned() {
        for cursor in &mut cursors {
            while cursor.key.as_ref() == Some(&key) {
                cursor.rows.cells().for_each(|text| lines.verbatim(text));
                lines.end_row();
                cursor.advance()?;
            }
            writer.append(table, &lines.take())?;
        }
    }
    Ok(())
}
