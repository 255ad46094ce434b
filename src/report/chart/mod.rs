//! Charts in one theme, as SVG and PNG.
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
mod layout;
mod lettering;
mod theme;

use std::path::{Path, PathBuf};

use plotters::prelude::{BitMapBackend, IntoDrawingArea, SVGBackend};

pub(super) use axis::Axis;
pub use axis::Scale;
pub use curves::Curve;
pub(super) use curves::{curve_panel, legend_of};
use layout::Layout;
pub(super) use theme::{DISTINCT, Ink};

use crate::experiment::results::StoreError;

/// Pixels of a PNG for each of an SVG.
const PNG_ZOOM: u32 = 2;

const IN_MEMORY: &str = "drawing into memory cannot fail";

pub(super) type Point = (f64, f64);

/// Something drawn in a panel, in the data's coordinates.
#[derive(Clone, Debug)]
pub(super) enum Mark {
    Line(Vec<Point>, Ink),
    /// A thin line, such as an interval or the line of no change.
    Rule([Point; 2], Ink),
    Marker(Point, Ink),
    /// A small marker, with its opacity.
    Dot(Point, Ink, f64),
    Bar([Point; 2], Ink),
}

/// A pair of axes and what is drawn on them.
#[derive(Clone, Debug)]
pub(super) struct Panel {
    pub title: String,
    pub x: Axis,
    pub y: Axis,
    pub marks: Vec<Mark>,
    /// Text to the right of the panel, by height.
    pub asides: Vec<(f64, String)>,
    /// Text beside points, shown where there is room.
    pub tags: Vec<(Point, String)>,
    /// How many marks a row of the y axis must have room for, one above the other.
    pub stacked: usize,
}

impl Panel {
    /// An empty panel, but for the line at 1 on an axis of ratios.
    pub fn new(title: impl Into<String>, x: Axis, y: Axis) -> Self {
        let mut marks = Vec::new();
        let ((left, right), (bottom, top)) = (x.ends(), y.ends());
        marks.extend(x.is_ratio().then_some(Mark::Rule([(1.0, bottom), (1.0, top)], Ink::BASELINE)));
        marks.extend(y.is_ratio().then_some(Mark::Rule([(left, 1.0), (right, 1.0)], Ink::BASELINE)));
        Self { title: title.into(), x, y, marks, asides: Vec::new(), tags: Vec::new(), stacked: 1 }
    }

    /// Adds a line, keeping the ends and the extremes of each run of points that share a pixel's column.
    pub fn line(&mut self, points: &[Point], ink: Ink) {
        let column = |point: &Point| (self.x.fraction(point.0) * f64::from(theme::WIDTH)) as i32;
        let mut kept = Vec::new();
        for run in points.chunk_by(|a, b| column(a) == column(b)) {
            let by_height = |a: &usize, b: &usize| run[*a].1.total_cmp(&run[*b].1);
            let (lowest, highest) = ((0..run.len()).min_by(by_height), (0..run.len()).max_by(by_height));
            let mut picks = [0, lowest.unwrap_or(0), highest.unwrap_or(0), run.len() - 1];
            picks.sort_unstable();
            kept.extend(picks.map(|pick| run[pick]));
        }
        kept.dedup();
        self.marks.push(Mark::Line(kept, ink));
    }

    /// Adds points. Those in one of `cells` by `cells` squares share a dot, darker the more they are.
    pub fn cloud(&mut self, points: impl Iterator<Item = Point>, cells: usize, ink: Ink) {
        let cell = |fraction: f64| ((fraction * cells as f64) as usize).min(cells - 1);
        let mut squares = vec![((0.0, 0.0), 0u32); cells * cells];
        for point in points {
            let square = &mut squares[cell(self.x.fraction(point.0)) * cells + cell(self.y.fraction(point.1))];
            *square = (point, square.1 + 1);
        }
        let opacity = |count: u32| f64::from((12 + 2 * count.ilog2()).min(20)) / 20.0;
        let filled = squares.into_iter().filter(|&(_, count)| count > 0);
        self.marks.extend(filled.map(|(point, count)| Mark::Dot(point, ink, opacity(count))));
    }
}

/// A figure: a title, a legend, and panels in a grid.
#[derive(Clone, Debug)]
pub struct Chart {
    title: String,
    note: String,
    legend: Vec<(String, Ink)>,
    panels: Vec<Panel>,
    columns: usize,
}

impl Chart {
    pub(super) fn new(title: impl Into<String>, panels: Vec<Panel>, columns: usize) -> Self {
        let columns = columns.min(panels.len()).max(1);
        Self { title: title.into(), note: String::new(), legend: Vec::new(), panels, columns }
    }

    /// Adds small print under the title.
    pub fn with_note(self, note: impl Into<String>) -> Self {
        Self { note: note.into(), ..self }
    }

    pub(super) fn with_legend(self, legend: Vec<(String, Ink)>) -> Self {
        Self { legend, ..self }
    }

    /// Names points of the first panel.
    pub(super) fn with_tags(mut self, tags: Vec<(Point, String)>) -> Self {
        self.panels[0].tags = tags;
        self
    }

    pub(super) fn title(&self) -> &str {
        &self.title
    }

    /// The chart as an SVG element.
    pub fn svg(&self) -> String {
        let (layout, mut svg) = (Layout::new(self), String::new());
        let root = SVGBackend::with_string(&mut svg, layout.size).into_drawing_area();
        let shapes = draw::shapes(&root, self, &layout, 1);
        shapes.and_then(|()| layout.texts.iter().try_for_each(|text| draw::text(&root, text))).expect(IN_MEMORY);
        drop(root);
        svg
    }

    /// The chart as the bytes of a PNG file.
    pub fn png(&self) -> Vec<u8> {
        let layout = Layout::new(self);
        let (width, height) = (layout.size.0 * PNG_ZOOM, layout.size.1 * PNG_ZOOM);
        let (mut pixels, mut file) = (vec![0; 3 * (width * height) as usize], Vec::new());
        let root = BitMapBackend::with_buffer(&mut pixels, (width, height)).into_drawing_area();
        draw::shapes(&root, self, &layout, PNG_ZOOM).expect(IN_MEMORY);
        drop(root);
        lettering::paint(&layout.texts, PNG_ZOOM, &mut pixels, width as i32);
        let mut encoder = png::Encoder::new(&mut file, width, height);
        encoder.set_color(png::ColorType::Rgb);
        encoder.write_header().and_then(|mut writer| writer.write_image_data(&pixels)).expect(IN_MEMORY);
        file
    }

    /// Writes `name.svg` and `name.png` into `folder`, and returns their paths.
    pub fn save(&self, folder: &Path, name: &str) -> Result<[PathBuf; 2], StoreError> {
        let [svg, png] = ["svg", "png"].map(|extension| folder.join(format!("{name}.{extension}")));
        super::write(&svg, self.svg())?;
        super::write(&png, self.png())?;
        Ok([svg, png])
    }
}
