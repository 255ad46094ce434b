//! Streams a stored table, one row in memory at a time.

use std::fs::File;
use std::path::{Path, PathBuf};

use csv::StringRecord;

use super::{StoreError, Table, cell};

/// A column's position, looked up once by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Column(usize);

/// An open table.
pub struct Rows {
    path: PathBuf,
    reader: csv::Reader<File>,
    header: StringRecord,
    record: StringRecord,
    rows_read: u64,
    /// By the manifest.
    rows_expected: Option<u64>,
}

impl Rows {
    pub(super) fn open(path: &Path, table: Table, rows_expected: Option<u64>) -> Result<Self, StoreError> {
        let file = File::open(path).map_err(StoreError::io(path))?;
        let mut reader = csv::ReaderBuilder::new()
            .buffer_capacity(1 << 16)
            .flexible(true)
            .trim(csv::Trim::Headers)
            .from_reader(file);
        let header = reader.headers().map_err(|error| StoreError::invalid(path, error))?.clone();
        check_header(&header, table).map_err(|cause| StoreError::invalid(path, format_args!("line 1: {cause}")))?;
        Ok(Self { path: path.into(), reader, header, record: StringRecord::new(), rows_read: 0, rows_expected })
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

    /// The next row, or `None` at the end. It is an error if the table has more or fewer rows than the run wrote.
    pub fn next_row(&mut self) -> Result<Option<Row<'_>>, StoreError> {
        while self.reader.read_record(&mut self.record).map_err(|error| StoreError::invalid(&self.path, error))? {
            // Spreadsheets save empty rows as a line of commas.
            if self.record.iter().all(|cell| cell.trim().is_empty()) {
                continue;
            }
            self.rows_read += 1;
            let (cells, columns) = (self.record.len(), self.header.len());
            if cells != columns {
                return Err(Row(self).error(format_args!("it has {cells} cells, and the first line names {columns}")));
            }
            return Ok(Some(Row(self)));
        }
        let Some(expected) = self.rows_expected.filter(|&expected| expected != self.rows_read) else { return Ok(None) };
        let (found, what) = (self.rows_read, if self.rows_read < expected { "missing" } else { "added" });
        let cause = format!(
            "it has {found} rows, and the manifest expects {expected}: rows are {what}; restore the file or repeat the run"
        );
        Err(StoreError::invalid(&self.path, cause))
    }
}

/// Names the likely cause if `header` is not that of `table`.
fn check_header(header: &StringRecord, table: Table) -> Result<(), String> {
    let keys = table.key_columns();
    let Some(absent) = keys.iter().find(|&&key| !header.iter().any(|name| name == key)) else {
        let repeated = header.iter().enumerate().find(|&(at, name)| header.iter().take(at).any(|it| it == name));
        let repeated = repeated.filter(|(_, name)| !name.is_empty());
        return repeated.map_or(Ok(()), |(_, name)| Err(format!("two columns are called `{name}`")));
    };
    let separators = [(';', "semicolons"), ('\t', "tabs"), ('|', "vertical bars")];
    Err(match separators.iter().find(|(separator, _)| header.as_slice().contains(*separator)) {
        Some((_, name)) => {
            format!("the cells are separated by {name}; save the table with commas between cells and points in numbers")
        }
        None => format!("no column `{absent}`; the first line must name the columns, such as {}", keys.join(",")),
    })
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
