//! Statistics, charts and pages, made from stored results.
//!
//! ```text
//! CSV -> measurements -> comparison -> verdict, tables -> text, Markdown, LaTeX, report.html
//!                                   -> summary.csv
//!                                   -> figures -> chart -> SVG, PNG, PDF
//! ```

mod bound;
pub mod chart;
mod columns;
mod comparison;
mod corpus_tables;
mod coverage;
mod document;
pub(crate) mod explain;
mod figures;
mod finding;
mod function_table;
mod lead;
mod measurements;
mod metric;
mod page;
mod ranking;
mod run_time;
mod show;
mod spilling;
pub mod statistics;
mod study;
mod summary;
mod tables;
mod units;
mod verdict;

use std::path::{Path, PathBuf};

use rayon::prelude::*;

pub use document::Format;
pub(crate) use show::{counted, percent};
pub use study::{Options, Study};

pub use crate::experiment::results::CHARTS;
use crate::experiment::results::{CHART_LIST, StoreError};
use chart::{Chart, ImageFormat, Paper};

/// Writes `summary.csv`, `charts/` and `report.html` into the folder of a run, and returns the comparison to print.
pub fn publish(run: &Path) -> Result<String, StoreError> {
    let study = Study::open(run, &Options::default())?;
    let comparisons = study.comparisons();
    write(&run.join("summary.csv"), summary::csv(&comparisons.all))?;
    let charts = figures::all(&study, &comparisons)?;
    let drawn = save(&charts, &run.join(CHARTS), &[ImageFormat::Svg, ImageFormat::Png])?;
    let names = drawn.iter().filter_map(|path| Some(format!("{}\n", path.file_name()?.to_str()?)));
    write(&run.join(CHARTS).join(CHART_LIST), names.collect::<String>())?;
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
        let regressions = threshold.map(|limit| verdict::regressions(self, comparisons.basic(), limit));
        let text = match format {
            Format::Csv => summary::csv(&comparisons.all),
            _ => tables::printed(self, &comparisons).show(format),
        };
        Compared { text, regressions: regressions.unwrap_or_default() }
    }

    /// Ranks functions by how far each variant is from the best variant for that function.
    pub fn rank(&self, format: Format) -> String {
        ranking::against_best(self).show(format)
    }

    /// Ranks functions by how far each variant's cost is above its lower bound.
    pub fn rank_against_bound(&self, format: Format) -> Result<String, StoreError> {
        Ok(ranking::against_bound(self)?.show(format))
    }

    /// Tables with a row for each corpus, a column for each variant, and one number in a cell.
    pub fn by_corpus(&self, format: Format) -> String {
        let comparisons = self.comparisons();
        match format {
            Format::Csv => summary::csv(&comparisons.all),
            _ => corpus_tables::document(self, &comparisons).show(format),
        }
    }

    /// Draws every chart that applies into `folder`, and returns the files' paths.
    pub fn plot(&self, folder: &Path) -> Result<Vec<PathBuf>, StoreError> {
        self.plot_on(Paper::default(), &[ImageFormat::Svg, ImageFormat::Png], folder)
    }

    /// The same in `formats`, at a chosen size and with or without titles.
    pub fn plot_on(&self, paper: Paper, formats: &[ImageFormat], folder: &Path) -> Result<Vec<PathBuf>, StoreError> {
        let charts = figures::all(self, &self.comparisons())?.into_iter();
        save(
            &charts.map(|(name, chart)| (name + &paper.suffix(), chart.on(paper))).collect::<Vec<_>>(),
            folder,
            formats,
        )
    }
}

fn save(charts: &[(String, Chart)], folder: &Path, formats: &[ImageFormat]) -> Result<Vec<PathBuf>, StoreError> {
    std::fs::create_dir_all(folder).map_err(StoreError::io(folder))?;
    let files =
        charts.par_iter().flat_map_iter(|(name, chart)| formats.iter().map(|&it| chart.save_as(it, folder, name)));
    files.collect()
}

/// Writes all of a file or none: a run that has its report is taken to be finished.
pub(crate) fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<(), StoreError> {
    crate::files::replace(path, &[content]).map_err(StoreError::io(path))
}
