//! Statistics, charts and pages, made from stored results.
//!
//! ```text
//! CSV -> measurements -> comparison -> verdict, tables -> text, Markdown, report.html
//!                                   -> summary.csv
//!                                   -> figures -> chart -> SVG, PNG
//! ```

pub mod chart;
mod comparison;
mod document;
pub(crate) mod explain;
mod figures;
mod measurements;
mod page;
mod ranking;
mod show;
pub mod statistics;
mod study;
mod summary;
mod tables;
mod verdict;

use std::path::{Path, PathBuf};

use rayon::prelude::*;

pub use document::Format;
pub(crate) use show::{counted, percent};
pub use study::{Options, Study};

pub use crate::experiment::results::CHARTS;
use crate::experiment::results::StoreError;
use chart::Chart;
use document::Document;

/// Writes `summary.csv`, `charts/` and `report.html` into the folder of a run, and returns the comparison to print.
pub fn publish(run: &Path) -> Result<String, StoreError> {
    let study = Study::open(run, &Options::default())?;
    let comparisons = study.comparisons();
    write(&run.join("summary.csv"), summary::csv(&comparisons))?;
    let charts = figures::all(&study, &comparisons)?;
    save(&charts, &run.join(CHARTS))?;
    write(&run.join("report.html"), page::report(&study, &comparisons, &charts))?;
    Ok(tables::printed(&study, &comparisons).text())
}

/// A comparison to print.
pub struct Compared {
    /// The tables, in the format that was asked for.
    pub text: String,
    /// A sentence for each variant that is past the threshold.
    pub regressions: Vec<String>,
}

impl Study {
    /// Compares each variant with its baseline. With a `threshold`, a variant has regressed if its
    /// geometric mean is above it, or if it lacks a result that its baseline has.
    pub fn compare(&self, format: Format, threshold: Option<f64>) -> Compared {
        let comparisons = self.comparisons();
        let regressions = threshold.map(|limit| verdict::regressions(self, &comparisons[0], limit));
        let text = match format {
            Format::Csv => summary::csv(&comparisons),
            _ => tables::printed(self, &comparisons).show(format),
        };
        Compared { text, regressions: regressions.unwrap_or_default() }
    }

    /// Ranks functions by how far each variant is from the best variant for that function.
    pub fn rank(&self, format: Format) -> String {
        let mut document = Document::default();
        ranking::write(self, &mut document);
        document.show(format)
    }

    /// Draws every chart that applies into `folder`, and returns the files' paths.
    pub fn plot(&self, folder: &Path) -> Result<Vec<PathBuf>, StoreError> {
        save(&figures::all(self, &self.comparisons())?, folder)
    }
}

fn save(charts: &[(String, Chart)], folder: &Path) -> Result<Vec<PathBuf>, StoreError> {
    std::fs::create_dir_all(folder).map_err(StoreError::io(folder))?;
    let saved: Result<Vec<_>, _> = charts.par_iter().map(|(name, chart)| chart.save(folder, name)).collect();
    Ok(saved?.concat())
}

/// Writes all of a file or none: a run that has its report is taken to be finished.
pub(crate) fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<(), StoreError> {
    crate::files::replace(path, &[content]).map_err(StoreError::io(path))
}
