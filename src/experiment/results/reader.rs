//! Streams a stored table, one row in memory at a time.

use std::fs::File;
use std::path::{Path, PathBuf};

use csv::StringRecord;

use super::{StoreError, cell};

/// A column's position, looked up once by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Column(usize);

/// An open table.
pub struct Rows {
    path: PathBuf,
    reader: csv::Reader<File>,
    header: StringRecord,
    record: StringRecord,
}

impl Rows {
    pub(super) fn open(path: &Path) -> Result<Self, StoreError> {
        let file = File::open(path).map_err(StoreError::io(path))?;
        let mut reader = csv::ReaderBuilder::new().buffer_capacity(1 << 16).from_reader(file);
        let header = reader.headers().map_err(|error| StoreError::invalid(path, error))?.clone();
        Ok(Self { path: path.into(), reader, header, record: StringRecord::new() })
    }

    /// The names of the columns, in order.
    pub fn columns(&self) -> impl Iterator<Item = &str> {
        self.header.iter()
    }

    /// The cells of the row that was read last, as they are stored.
    pub(super) fn cells(&self) -> impl Iterator<Item = &str> {
        self.record.iter()
    }

    /// The column called `name`, if there is one.
    pub fn find(&self, name: &str) -> Option<Column> {
        self.columns().position(|column| column == name).map(Column)
    }

    /// The column called `name`, which must exist.
    pub fn column(&self, name: &str) -> Result<Column, StoreError> {
        self.find(name).ok_or_else(|| StoreError::invalid(&self.path, format_args!("no column `{name}`")))
    }

    /// The next row, or `None` at the end.
    pub fn next_row(&mut self) -> Result<Option<Row<'_>>, StoreError> {
        let found =
            self.reader.read_record(&mut self.record).map_err(|error| StoreError::invalid(&self.path, error))?;
        Ok(found.then_some(Row(self)))
    }
}

/// The row that was read last.
#[derive(Clone, Copy)]
pub struct Row<'a>(&'a Rows);

impl<'a> Row<'a> {
    /// A cell's text.
    pub fn text(self, column: Column) -> &'a str {
        cell::unguard(&self.0.record[column.0])
    }

    /// A cell's number, or `None` if the cell is empty.
    pub fn number(self, column: Column) -> Result<Option<f64>, StoreError> {
        let text = self.0.record[column.0].trim();
        match text.parse::<f64>() {
            Ok(number) if number.is_finite() => Ok(Some(number)),
            _ if text.is_empty() => Ok(None),
            _ => Err(self.error(format_args!("`{}` is \"{text}\", not a number", &self.0.header[column.0]))),
        }
    }

    /// An error that names this row's file and line.
    pub fn error(self, cause: impl std::fmt::Display) -> StoreError {
        let line = self.0.record.position().map_or(0, csv::Position::line);
        StoreError::invalid(&self.0.path, format_args!("line {line}: {cause}"))
    }
}
