//! The columns of a stored table that a comparison needs, in memory, paired by function.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::experiment::results::{Column, OK, Row, Rows, Run, StoreError, Table};
use crate::pipeline::Status;

/// How a variant fared on a subject.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Outcome {
    /// It had no part in it, as LLVM has none in generated code.
    #[default]
    Absent,
    Failed,
    InRegisters,
    UsesSlots,
}

impl Outcome {
    pub fn is_allocated(self) -> bool {
        matches!(self, Self::InRegisters | Self::UsesSlots)
    }
}

/// What a row is about: a function, an object file or a program.
#[derive(Debug)]
pub(super) struct Subject {
    /// Its entry of [`Measurements::files`].
    pub file: u32,
    pub name: Box<str>,
}

#[derive(Debug)]
pub(super) struct File {
    /// Its entry of [`Measurements::corpora`].
    pub corpus: usize,
    pub name: String,
}

#[derive(Debug)]
pub(super) struct Corpus {
    pub name: String,
    pub subjects: Range<usize>,
}

/// One variant's results.
#[derive(Clone, Debug, Default)]
pub(super) struct Series {
    pub name: String,
    /// By subject.
    pub outcomes: Vec<Outcome>,
    /// By kept column, then by subject. NaN marks a missing value.
    values: Vec<Vec<f64>>,
    /// How many rows failed for each reason.
    pub failures: BTreeMap<String, usize>,
    /// By summed column: the baseline's total and this variant's, over the subjects that both allocated.
    pub totals: Vec<(f64, f64)>,
}

/// Which columns to read. Those that the table lacks are passed over.
#[derive(Default)]
pub(super) struct Selection<'a> {
    /// Columns to keep for every subject.
    pub kept: Vec<&'a str>,
    /// Columns of which only the totals are needed.
    pub summed: Vec<&'a str>,
    /// Each variant's baseline, for those totals.
    pub baselines: &'a [usize],
}

#[derive(Debug)]
pub(super) struct Measurements {
    pub table: Table,
    pub corpora: Vec<Corpus>,
    pub files: Vec<File>,
    pub subjects: Vec<Subject>,
    /// In the manifest's order.
    pub variants: Vec<Series>,
    pub kept: Vec<String>,
    pub summed: Vec<String>,
}

/// The columns of `table` that hold measurements.
pub(super) fn metrics(run: &Run, table: Table) -> Result<Vec<String>, StoreError> {
    if !run.has(table) {
        return Ok(Vec::new());
    }
    let measured = |name: &&str| !table.key_columns().contains(name) && !run.manifest.swept.iter().any(|it| it == name);
    Ok(run.rows(table)?.columns().filter(measured).map(String::from).collect())
}

impl Measurements {
    pub fn read(run: &Run, table: Table, selection: &Selection) -> Result<Self, StoreError> {
        let mut rows = run.rows(table)?;
        let present = |names: &[&str]| -> Vec<String> {
            let wanted = |column: &&str| names.contains(column);
            rows.columns().filter(wanted).map(String::from).collect()
        };
        let (kept, summed) = (present(&selection.kept), present(&selection.summed));
        let blank = Series {
            values: vec![Vec::new(); kept.len()],
            totals: vec![(0.0, 0.0); summed.len()],
            ..Series::default()
        };
        let variants =
            run.manifest.variants.iter().map(|it| Series { name: it.name.clone(), ..blank.clone() }).collect();
        let read = Self { table, corpora: Vec::new(), files: Vec::new(), subjects: Vec::new(), variants, kept, summed };
        let mut reader = Reader::new(read, &rows, selection.baselines)?;
        while let Some(row) = rows.next_row()? {
            reader.add(row)?;
        }
        reader.close_subject();
        Ok(reader.read)
    }

    /// A kept column for one variant, by subject. NaN marks a missing value.
    pub fn values(&self, variant: usize, column: &str) -> Option<&[f64]> {
        Some(&self.variants[variant].values[self.kept.iter().position(|name| name == column)?])
    }

    /// Whether any row has a value in a kept column.
    pub fn has_values(&self, column: &str) -> bool {
        (0..self.variants.len()).filter_map(|variant| self.values(variant, column)).flatten().any(|it| !it.is_nan())
    }

    pub fn file_of(&self, subject: usize) -> &File {
        &self.files[self.subjects[subject].file as usize]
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
            Table::Programs => "program",
        }
    }

    /// Appends the variants of another run, matching subjects by corpus, file and name.
    /// Returns how many of the other's subjects found no match.
    pub fn adopt(&mut self, other: &Self) -> usize {
        let theirs: FxHashMap<_, _> = (0..other.subjects.len()).map(|subject| (other.key(subject), subject)).collect();
        let matches: Vec<_> = (0..self.subjects.len()).map(|subject| theirs.get(&self.key(subject)).copied()).collect();
        for (variant, series) in other.variants.iter().enumerate() {
            let align = |column: &String| {
                let values = other.values(variant, column);
                matches.iter().map(|&found| values.zip(found).map_or(f64::NAN, |(values, it)| values[it])).collect()
            };
            self.variants.push(Series {
                name: series.name.clone(),
                outcomes: matches.iter().map(|found| found.map_or(Outcome::Absent, |it| series.outcomes[it])).collect(),
                values: self.kept.iter().map(align).collect(),
                failures: series.failures.clone(),
                totals: Vec::new(),
            });
        }
        other.subjects.len().saturating_sub(matches.iter().flatten().count())
    }
}

/// Gathers the consecutive rows of each subject.
struct Reader<'a> {
    read: Measurements,
    baselines: &'a [usize],
    variant_named: FxHashMap<String, usize>,
    /// The columns that hold the corpus, the file and the subject's name.
    key: [Column; 3],
    variant: Column,
    status: Option<Column>,
    uses_slots: Option<Column>,
    kept: Vec<Column>,
    summed: Vec<Column>,
    /// The open subject's summed columns, by variant.
    addends: Vec<Vec<f64>>,
}

impl<'a> Reader<'a> {
    fn new(read: Measurements, rows: &Rows, baselines: &'a [usize]) -> Result<Self, StoreError> {
        let (file, name) = match read.table {
            Table::Functions | Table::Timings => ("file", "function"),
            Table::Objects => ("file", "file"),
            Table::Programs => ("program", "program"),
        };
        let columns = |names: &[String]| names.iter().filter_map(|name| rows.find(name)).collect();
        Ok(Self {
            baselines,
            variant_named: read.variants.iter().map(|series| series.name.clone()).zip(0..).collect(),
            key: [rows.column("corpus")?, rows.column(file)?, rows.column(name)?],
            variant: rows.column("variant")?,
            status: (read.table != Table::Timings).then(|| rows.column("status")).transpose()?,
            uses_slots: rows.find("uses_slots"),
            kept: columns(&read.kept),
            summed: columns(&read.summed),
            addends: vec![vec![0.0; read.summed.len()]; read.variants.len()],
            read,
        })
    }

    fn add(&mut self, row: Row) -> Result<(), StoreError> {
        let name = row.text(self.variant);
        let unknown = || row.error(format_args!("the manifest has no variant `{name}`"));
        let variant = *self.variant_named.get(name).ok_or_else(unknown)?;
        let key = self.key.map(|column| row.text(column));
        let is_open =
            |&last: &usize| self.read.key(last) == key && self.read.variants[variant].outcomes[last] == Outcome::Absent;
        let subject = match self.read.subjects.len().checked_sub(1).filter(is_open) {
            Some(open) => open,
            None => self.open_subject(row, key)?,
        };
        let series = &mut self.read.variants[variant];
        if let Some(reason) = self.status.map(|column| row.text(column)).filter(|&status| status != OK) {
            if Status::from_cell(reason) != Status::LlvmAlone {
                series.outcomes[subject] = Outcome::Failed;
                *series.failures.entry(reason.into()).or_default() += 1;
            }
            return Ok(());
        }
        let spills = self.uses_slots.map(|column| row.number(column)).transpose()?.flatten() > Some(0.0);
        series.outcomes[subject] = if spills { Outcome::UsesSlots } else { Outcome::InRegisters };
        for (values, &column) in series.values.iter_mut().zip(&self.kept) {
            values[subject] = row.number(column)?.unwrap_or(f64::NAN);
        }
        for (addend, &column) in self.addends[variant].iter_mut().zip(&self.summed) {
            *addend = row.number(column)?.unwrap_or(0.0);
        }
        Ok(())
    }

    fn open_subject(&mut self, row: Row, [corpus, file, name]: [&str; 3]) -> Result<usize, StoreError> {
        self.close_subject();
        let read = &mut self.read;
        let subject = read.subjects.len();
        if read.corpora.last().is_none_or(|last| last.name != corpus) {
            if read.corpora.iter().any(|earlier| earlier.name == corpus) {
                return Err(row.error(format_args!("the rows of `{corpus}` are apart; the table must keep its order")));
            }
            read.corpora.push(Corpus { name: corpus.into(), subjects: subject..subject });
        }
        let corpus = read.corpora.len() - 1;
        read.corpora[corpus].subjects.end += 1;
        if read.files.last().is_none_or(|last| last.corpus != corpus || last.name != file) {
            read.files.push(File { corpus, name: file.into() });
        }
        read.subjects.push(Subject { file: read.files.len() as u32 - 1, name: name.into() });
        for series in &mut read.variants {
            series.outcomes.push(Outcome::Absent);
            series.values.iter_mut().for_each(|values| values.push(f64::NAN));
        }
        Ok(subject)
    }

    fn close_subject(&mut self) {
        let variants = &mut self.read.variants;
        for (variant, &baseline) in self.baselines.iter().enumerate() {
            let allocated = |it: usize| variants[it].outcomes.last().is_some_and(|last| last.is_allocated());
            if allocated(variant) && allocated(baseline) {
                for (column, total) in variants[variant].totals.iter_mut().enumerate() {
                    total.0 += self.addends[baseline][column];
                    total.1 += self.addends[variant][column];
                }
            }
        }
    }
}
