//! Charts in one theme, as SVG, PNG and PDF.
//!
//! A chart is a description: panels of marks on axes. It is thinned as it is built, so its size
//! follows the picture and not the data.
//!
//! ```
//! use overspill::report::chart::{Chart, Curve, Scale};
//!
//! let curve = Curve::new("best so far", [(1.0, 1.0), (10.0, 0.97), (100.0, 0.96)]);
//! let chart = Chart::lines("Progress", Scale::log("trials"), Scale::ratio("cost ratio"), &[curve]);
//! assert!(chart.svg().contains("best so far"));
//! ```

mod axis;
mod curves;
mod draw;
mod paper;
mod pdf;
mod sheet;
mod theme;

use std::path::{Path, PathBuf};

use plotters::prelude::{BitMapBackend, SVGBackend};

pub(super) use axis::ChartAxis;
pub use axis::Scale;
pub use curves::Curve;
pub(super) use curves::{curve_panel, legend_of};
pub use paper::{Paper, PaperSize};
use pdf::PdfPage;
use sheet::Sheet;
pub(super) use theme::Pen;

use crate::experiment::results::StoreError;

/// Pixels of a PNG for each of an SVG.
const PNG_ZOOM: f64 = 2.0;

/// plotters draws at whole pixels, so a PDF gets a finer grid.
const PDF_ZOOM: f64 = 8.0;
const POINTS_PER_PIXEL: f64 = 0.75;

const IN_MEMORY: &str = "drawing into memory cannot fail";

/// A kind of image file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum ImageFormat {
    /// For pages.
    Svg,
    /// With twice the pixels of the SVG.
    Png,
    /// For papers, with its font embedded.
    Pdf,
}

/// A point, in the data's coordinates.
pub(super) type Xy = (f64, f64);

/// Something drawn in a panel, in the data's coordinates.
#[derive(Clone, Debug)]
pub(super) enum ChartMark {
    Line(Vec<Xy>, Pen),
    /// A thin line, such as an interval or the line of no change.
    Rule([Xy; 2], Pen),
    Marker(Xy, Pen),
    /// A small marker, with its opacity.
    Dot(Xy, Pen, f64),
    Bar([Xy; 2], Pen),
}

/// A pair of axes and what is drawn on them.
#[derive(Clone, Debug)]
pub(super) struct Panel {
    pub title: String,
    pub x: ChartAxis,
    pub y: ChartAxis,
    pub marks: Vec<ChartMark>,
    /// Text to the right of the panel, by height.
    pub asides: Vec<(f64, String)>,
    /// Text beside points, shown where there is room.
    pub tags: Vec<(Xy, String)>,
    /// How many marks a row of the y axis must have room for, one above the other.
    pub stacked: usize,
}

impl Panel {
    /// An empty panel, but for the line at 1 on an axis of ratios.
    pub fn new(title: impl Into<String>, x: ChartAxis, y: ChartAxis) -> Self {
        let mut marks = Vec::new();
        let ((left, right), (bottom, top)) = (x.ends(), y.ends());
        marks.extend(x.is_ratio().then_some(ChartMark::Rule([(1.0, bottom), (1.0, top)], Pen::BASELINE)));
        marks.extend(y.is_ratio().then_some(ChartMark::Rule([(left, 1.0), (right, 1.0)], Pen::BASELINE)));
        Self { title: title.into(), x, y, marks, asides: Vec::new(), tags: Vec::new(), stacked: 1 }
    }

    /// Adds a line, keeping the ends and the extremes of each run of points that share a pixel's column.
    pub fn line(&mut self, points: &[Xy], pen: Pen) {
        let column = |point: &Xy| (self.x.fraction(point.0) * PaperSize::default().width) as i32;
        let mut kept = Vec::new();
        for run in points.chunk_by(|a, b| column(a) == column(b)) {
            let by_height = |a: &usize, b: &usize| run[*a].1.total_cmp(&run[*b].1);
            let (lowest, highest) = ((0..run.len()).min_by(by_height), (0..run.len()).max_by(by_height));
            let mut picks = [0, lowest.unwrap_or(0), highest.unwrap_or(0), run.len() - 1];
            picks.sort_unstable();
            kept.extend(picks.map(|pick| run[pick]));
        }
        kept.dedup();
        self.marks.push(ChartMark::Line(kept, pen));
    }

    /// Adds points. Those in one of `cells` by `cells` squares share a dot, darker the more they are.
    pub fn cloud(&mut self, points: impl Iterator<Item = Xy>, cells: usize, pen: Pen) {
        let cell = |fraction: f64| ((fraction * cells as f64) as usize).min(cells - 1);
        let mut squares = vec![((0.0, 0.0), 0u32); cells * cells];
        for point in points {
            let square = &mut squares[cell(self.x.fraction(point.0)) * cells + cell(self.y.fraction(point.1))];
            *square = (point, square.1 + 1);
        }
        let opacity = |count: u32| f64::from((12 + 2 * count.ilog2()).min(20)) / 20.0;
        let filled = squares.into_iter().filter(|&(_, count)| count > 0);
        self.marks.extend(filled.map(|(point, count)| ChartMark::Dot(point, pen, opacity(count))));
    }
}

/// A figure: a title, a legend, and panels in a grid.
#[derive(Clone, Debug)]
pub struct Chart {
    title: String,
    note: String,
    legend: Vec<(String, Pen)>,
    panels: Vec<Panel>,
    columns: usize,
    paper: Paper,
}

impl Chart {
    pub(super) fn new(title: impl Into<String>, panels: Vec<Panel>, columns: usize) -> Self {
        let columns = columns.min(panels.len()).max(1);
        Self { title: title.into(), note: String::new(), legend: Vec::new(), panels, columns, paper: Paper::default() }
    }

    /// Adds small print under the title.
    pub fn with_note(self, note: impl Into<String>) -> Self {
        Self { note: note.into(), ..self }
    }

    pub(super) fn with_legend(self, legend: Vec<(String, Pen)>) -> Self {
        Self { legend, ..self }
    }

    pub(super) fn title(&self) -> &str {
        &self.title
    }

    /// Sets the chart's size, and whether it has its title.
    pub fn on(self, paper: Paper) -> Self {
        Self { paper, ..self }
    }

    /// The chart as an SVG element.
    pub fn svg(&self) -> String {
        let (sheet, mut svg) = (Sheet::new(self, self.paper), String::new());
        let backend = SVGBackend::with_string(&mut svg, pixels(&sheet, 1.0));
        draw::chart(backend, self, &sheet, sheet.scale).expect(IN_MEMORY);
        svg
    }

    /// The chart as the bytes of a PNG file.
    pub fn png(&self) -> Vec<u8> {
        let sheet = Sheet::new(self, self.paper);
        let (width, height) = pixels(&sheet, PNG_ZOOM);
        let (mut pixels, mut file) = (vec![0; 3 * (width * height) as usize], Vec::new());
        let backend = BitMapBackend::with_buffer(&mut pixels, (width, height));
        draw::chart(backend, self, &sheet, sheet.scale * PNG_ZOOM).expect(IN_MEMORY);
        let mut encoder = png::Encoder::new(&mut file, width, height);
        encoder.set_color(png::ColorType::Rgb);
        encoder.write_header().and_then(|mut writer| writer.write_image_data(&pixels)).expect(IN_MEMORY);
        file
    }

    /// The chart as the bytes of a PDF file of one page.
    pub fn pdf(&self) -> Vec<u8> {
        let sheet = Sheet::new(self, self.paper);
        let points = |pixels: f64| (pixels * POINTS_PER_PIXEL) as f32;
        let mut page = PdfPage::new(pixels(&sheet, PDF_ZOOM), (points(sheet.paper.0), points(sheet.paper.1)));
        draw::chart(&mut page, self, &sheet, sheet.scale * PDF_ZOOM).expect(IN_MEMORY);
        page.finish()
    }

    /// Writes `name.svg` and `name.png` into `folder`, and returns their paths.
    pub fn save(&self, folder: &Path, name: &str) -> Result<[PathBuf; 2], StoreError> {
        Ok([self.save_as(ImageFormat::Svg, folder, name)?, self.save_as(ImageFormat::Png, folder, name)?])
    }

    /// Writes one file into `folder`, and returns its path.
    pub fn save_as(&self, format: ImageFormat, folder: &Path, name: &str) -> Result<PathBuf, StoreError> {
        let (extension, content) = match format {
            ImageFormat::Svg => ("svg", self.svg().into()),
            ImageFormat::Png => ("png", self.png()),
            ImageFormat::Pdf => ("pdf", self.pdf()),
        };
        let path = folder.join(format!("{name}.{extension}"));
        super::write(&path, content).map(|()| path)
    }
}

/// The paper's size, with `zoom` pixels for each of an SVG.
fn pixels(sheet: &Sheet, zoom: f64) -> (u32, u32) {
    ((sheet.paper.0 * zoom).round() as u32, (sheet.paper.1 * zoom).round() as u32)
}
