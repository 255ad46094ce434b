//! The columns of a stored table that a comparison needs, in memory.
//!
//! Rows are paired by their keys and then put in one fixed order, so the order of a table's rows changes no figure.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::experiment::results::{Column, Manifest, OK, Row, Run, StoreError, Table};
use crate::pipeline::Status;

/// The column that says whether a function's code uses a spill slot.
pub(super) const USES_SLOTS: &str = "uses_slots";

/// Whether a variant has a result for a subject.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Presence {
    /// It has no row, as LLVM has none for generated code.
    #[default]
    Absent,
    /// LLVM compiled all of it, so the variant had no part.
    LeftToLlvm,
    Failed,
    Measured,
}

/// What a row is about: a function, an object file or a program.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct RowSubject {
    /// Its entry of [`PairedTable::files`].
    pub file: usize,
    pub name: Box<str>,
}

/// The file that holds a subject. A program is its own file.
#[derive(Debug)]
pub(super) struct SubjectFile {
    /// Its entry of [`PairedTable::corpora`].
    pub corpus: usize,
    pub name: String,
}

/// A corpus and its subjects.
#[derive(Debug)]
pub(super) struct CorpusSpan {
    pub name: String,
    pub subjects: Range<usize>,
}

/// One variant's results.
#[derive(Clone, Debug, Default)]
pub(super) struct Series {
    pub name: String,
    /// By subject.
    pub presence: Vec<Presence>,
    /// By column, then by subject. NaN marks a missing value.
    values: Vec<Vec<f64>>,
    /// How many rows failed for each reason.
    pub failures: BTreeMap<String, usize>,
}

impl Series {
    /// Gives each subject the results of the subject that `sources` names for it.
    fn rearrange(&mut self, sources: &[Option<usize>]) {
        self.presence = sources.iter().map(|it| it.map_or(Presence::Absent, |it| self.presence[it])).collect();
        for values in &mut self.values {
            *values = sources.iter().map(|it| it.map_or(f64::NAN, |it| values[it])).collect();
        }
    }
}

#[derive(Debug)]
pub(super) struct PairedTable {
    pub table: Table,
    pub corpora: Vec<CorpusSpan>,
    pub files: Vec<SubjectFile>,
    pub subjects: Vec<RowSubject>,
    /// In the manifest's order.
    pub variants: Vec<Series>,
    pub columns: Vec<String>,
}

/// The columns of `table` that hold measurements.
pub(super) fn metrics(run: &Run, table: Table) -> Result<Vec<String>, StoreError> {
    if !run.has(table) {
        return Ok(Vec::new());
    }
    let measured = |name: &&str| !table.key_columns().contains(name) && !run.manifest.swept.iter().any(|it| it == name);
    Ok(run.rows(table)?.columns().filter(measured).map(String::from).collect())
}

impl PairedTable {
    /// Reads the columns of `table` that are `wanted`.
    pub fn read(run: &Run, table: Table, wanted: impl Fn(&str) -> bool) -> Result<Self, StoreError> {
        let mut rows = run.rows(table)?;
        let columns: Vec<_> = metrics(run, table)?.into_iter().filter(|name| wanted(name)).collect();
        let (file, name) = match table {
            Table::Functions | Table::Timings => ("file", "function"),
            Table::Objects => ("file", "file"),
            _ => ("program", "program"),
        };
        let blank = Series { values: vec![Vec::new(); columns.len()], ..Series::default() };
        let names = || run.manifest.variants.iter().map(|it| it.name.as_str());
        let mut pairer = RowPairer {
            key: [rows.column("corpus")?, rows.column(file)?, rows.column(name)?],
            variant: rows.column("variant")?,
            status: (table != Table::Timings).then(|| rows.column("status")).transpose()?,
            columns: columns.iter().filter_map(|name| rows.find(name)).collect(),
            variant_named: names().zip(0..).collect(),
            files: FxHashMap::default(),
            subjects: FxHashMap::default(),
            last: (Default::default(), None),
            variants: names().map(|name| Series { name: name.into(), ..blank.clone() }).collect(),
        };
        while let Some(row) = rows.next_row()? {
            pairer.add(row)?;
        }
        Ok(pairer.in_order(&run.manifest, table, columns))
    }

    /// A column for one variant, by subject: empty if it was not read. NaN marks a missing value.
    pub fn values(&self, variant: usize, column: &str) -> &[f64] {
        let position = self.columns.iter().position(|name| name == column);
        position.map_or(&[], |position| &self.variants[variant].values[position])
    }

    /// Whether any row has a value in a column.
    pub fn has_values(&self, column: &str) -> bool {
        (0..self.variants.len()).flat_map(|variant| self.values(variant, column)).any(|it| !it.is_nan())
    }

    pub fn all(&self) -> Range<usize> {
        0..self.subjects.len()
    }

    pub fn file_of(&self, subject: usize) -> &SubjectFile {
        &self.files[self.subjects[subject].file]
    }

    /// The corpus, file and name of a subject.
    pub fn key(&self, subject: usize) -> [&str; 3] {
        let file = self.file_of(subject);
        [&self.corpora[file.corpus].name, &file.name, &self.subjects[subject].name]
    }

    /// A subject's name, after its corpus's if another subject has the same. For small tables.
    pub fn label(&self, subject: usize) -> String {
        let [corpus, _, name] = self.key(subject);
        let shared = self.subjects.iter().filter(|other| &*other.name == name).count() > 1;
        if shared { format!("{corpus}/{name}") } else { name.into() }
    }

    /// What a subject is called in prose.
    pub fn noun(&self) -> &'static str {
        match self.table {
            Table::Functions | Table::Timings => "function",
            Table::Objects => "object",
            _ => "program",
        }
    }

    /// Appends the variants of another run, matching subjects by corpus, file and name.
    /// Returns how many of the other's subjects found no match.
    pub fn adopt(&mut self, other: &Self) -> usize {
        let theirs: FxHashMap<_, _> = other.all().map(|subject| (other.key(subject), subject)).collect();
        let matches: Vec<_> = self.all().map(|subject| theirs.get(&self.key(subject)).copied()).collect();
        for (variant, series) in other.variants.iter().enumerate() {
            let column = |name: &String| {
                let mut values = other.values(variant, name).to_vec();
                values.resize(other.subjects.len(), f64::NAN);
                values
            };
            let mut series = Series { values: self.columns.iter().map(column).collect(), ..series.clone() };
            series.rearrange(&matches);
            self.variants.push(series);
        }
        other.subjects.len() - matches.iter().flatten().count()
    }
}

/// Gathers the rows of each subject, wherever they stand in the table.
struct RowPairer<'a> {
    /// The columns that hold the corpus, the file and the subject's name.
    key: [Column; 3],
    variant: Column,
    status: Option<Column>,
    columns: Vec<Column>,
    variant_named: FxHashMap<&'a str, usize>,
    /// Files by corpus and name, and subjects, each numbered as it is first seen.
    files: FxHashMap<(String, String), usize>,
    subjects: FxHashMap<RowSubject, usize>,
    /// The key and the subject of the row before, which most rows repeat.
    last: ([String; 3], Option<usize>),
    variants: Vec<Series>,
}

impl RowPairer<'_> {
    fn add(&mut self, row: Row) -> Result<(), StoreError> {
        let name = row.text(self.variant);
        let unknown = || row.error(format_args!("the manifest has no variant `{name}`"));
        let variant = *self.variant_named.get(name).ok_or_else(unknown)?;
        let key = self.key.map(|column| row.text(column));
        let subject = self.subject(key);
        let (series, status) = (&mut self.variants[variant], self.status.map_or(OK, |column| row.text(column)));
        let presence = match Status::from_cell(status) {
            Status::Ok => Presence::Measured,
            Status::LlvmAlone => Presence::LeftToLlvm,
            _ => Presence::Failed,
        };
        // Functions that could not be read have no name, so only their rows can share a key.
        match (std::mem::replace(&mut series.presence[subject], presence), presence) {
            (Presence::Absent, _) | (Presence::Failed, Presence::Failed) => {}
            _ => return Err(row.error(format_args!("a second row for `{}` of {} under `{name}`", key[2], key[0]))),
        }
        if presence == Presence::Failed {
            *series.failures.entry(status.into()).or_default() += 1;
            return Ok(());
        }
        for (values, &column) in series.values.iter_mut().zip(&self.columns) {
            values[subject] = row.number(column)?.unwrap_or(f64::NAN);
        }
        Ok(())
    }

    fn subject(&mut self, key: [&str; 3]) -> usize {
        if let Some(subject) = self.last.1.filter(|_| self.last.0 == key) {
            return subject;
        }
        let (files, subjects) = (self.files.len(), self.subjects.len());
        let file = *self.files.entry((key[0].into(), key[1].into())).or_insert(files);
        let subject = *self.subjects.entry(RowSubject { file, name: key[2].into() }).or_insert(subjects);
        for series in self.variants.iter_mut().filter(|_| subject == subjects) {
            series.presence.push(Presence::Absent);
            series.values.iter_mut().for_each(|values| values.push(f64::NAN));
        }
        self.last = (key.map(String::from), Some(subject));
        subject
    }

    /// Orders corpora as the manifest does, and files and subjects by name.
    fn in_order(mut self, manifest: &Manifest, table: Table, columns: Vec<String>) -> PairedTable {
        let rank: FxHashMap<_, _> = manifest.corpora.iter().map(|it| it.name.as_str()).zip(0..).collect();
        let mut found: Vec<_> = self.files.into_iter().collect();
        found.sort_by_cached_key(|(key, _)| (rank.get(key.0.as_str()).copied().unwrap_or(usize::MAX), key.clone()));
        let (mut corpora, mut files, mut renumbered) = (Vec::<CorpusSpan>::new(), Vec::new(), vec![0; found.len()]);
        for ((corpus, name), number) in found {
            if corpora.last().is_none_or(|last| last.name != corpus) {
                corpora.push(CorpusSpan { name: corpus, subjects: 0..0 });
            }
            renumbered[number] = files.len();
            files.push(SubjectFile { corpus: corpora.len() - 1, name });
        }
        let mut found: Vec<_> = self.subjects.into_iter().map(|(it, at)| (renumbered[it.file], it.name, at)).collect();
        found.sort_unstable();
        let sources: Vec<_> = found.iter().map(|it| Some(it.2)).collect();
        self.variants.iter_mut().for_each(|series| series.rearrange(&sources));
        let subjects: Vec<_> = found.into_iter().map(|(file, name, _)| RowSubject { file, name }).collect();
        let start = |corpus: usize| subjects.partition_point(|it| files[it.file].corpus < corpus);
        corpora.iter_mut().enumerate().for_each(|(at, corpus)| corpus.subjects = start(at)..start(at + 1));
        PairedTable { table, corpora, files, subjects, variants: self.variants, columns }
    }
}
