//! Where everything in a chart goes. Text is measured, so no label runs into another or off the edge.

use plotters::style::text_anchor::HPos;

use super::theme::{Ink, Role, WIDTH};
use super::{Chart, Panel, Point, lettering};
use crate::report::show::{abbreviated, printable, shorten, wrap};

const MARGIN: i32 = 14;
/// Between a label and what it labels.
const GAP: i32 = 7;
const BETWEEN_PANELS: i32 = 20;
const WIDEST_NAME: i32 = 250;
const LEGEND_KEY: i32 = 16;

pub(super) struct Text {
    pub text: String,
    /// Where it is anchored, half way up.
    pub at: (i32, i32),
    pub align: HPos,
    pub role: Role,
    /// Whether it reads upwards.
    pub turned: bool,
}

/// A panel's place, and the values at which it has grid lines.
pub(super) struct Frame {
    pub corner: (i32, i32),
    pub size: (i32, i32),
    pub grid: (Vec<f64>, Vec<f64>),
}

#[derive(Default)]
pub(super) struct Layout {
    pub size: (u32, u32),
    pub texts: Vec<Text>,
    pub keys: Vec<((i32, i32), Ink)>,
    /// By panel.
    pub frames: Vec<Frame>,
    /// The top of the room that is still free.
    top: i32,
}

fn fitted(text: &str, role: Role, width: i32) -> String {
    let fits = |text: &str| lettering::width(text, role) <= width;
    shorten(&abbreviated(&[printable(text)], fits)[0], fits)
}

/// `names` in one style, each no wider than a name can be.
fn short_names<'a>(names: impl Iterator<Item = &'a String>) -> Vec<String> {
    abbreviated(&names.collect::<Vec<_>>(), |name| lettering::width(name, Role::Label) <= WIDEST_NAME)
}

fn widest<'a>(texts: impl Iterator<Item = &'a String>) -> i32 {
    texts.map(|text| lettering::width(&printable(text), Role::Label)).max().unwrap_or(0).min(WIDEST_NAME)
}

impl Layout {
    pub fn new(chart: &Chart) -> Self {
        let mut layout = Self { top: MARGIN, ..Self::default() };
        layout.paragraph(&chart.title, Role::Title);
        layout.paragraph(&chart.note, Role::Note);
        layout.legend(&chart.legend);
        for row in chart.panels.chunks(chart.columns) {
            layout.row(row, chart.columns as i32);
        }
        layout.size = (WIDTH as u32, (layout.top + MARGIN / 2) as u32);
        layout
    }

    fn put(&mut self, text: &str, role: Role, width: i32, at: (i32, i32), align: HPos) {
        self.texts.push(Text { text: fitted(text, role, width), at, align, role, turned: false });
    }

    fn paragraph(&mut self, text: &str, role: Role) {
        for line in wrap(&printable(text), |line| lettering::width(line, role) <= WIDTH - 2 * MARGIN) {
            self.put(&line, role, WIDTH, (MARGIN, self.top + role.height() / 2), HPos::Left);
            self.top += role.height();
        }
        self.top += 3;
    }

    fn legend(&mut self, legend: &[(String, Ink)]) {
        let mut left = WIDTH;
        for (name, (_, ink)) in short_names(legend.iter().map(|(name, _)| name)).iter().zip(legend) {
            let width = widest([name].into_iter());
            if left + LEGEND_KEY + width > WIDTH - MARGIN {
                left = MARGIN;
                self.top += Role::Label.height() + 3;
            }
            let middle = self.top - GAP;
            self.keys.push(((left + LEGEND_KEY / 3, middle), *ink));
            self.put(name, Role::Label, width, (left + LEGEND_KEY, middle), HPos::Left);
            left += 2 * LEGEND_KEY + width;
        }
    }

    /// Lays out panels side by side. If they have rows of names, they share the first one's.
    fn row(&mut self, panels: &[Panel], columns: i32) {
        let rows = panels[0].y.names() as i32;
        let height = match rows {
            0 => [340, 260, 200][columns.min(3) as usize - 1],
            _ if panels[0].stacked > 2 => rows * (8 * panels[0].stacked as i32 + 12),
            1..=12 => rows * 24 + 6,
            _ => rows * 15 + 6,
        };
        let ticks = |panel: &Panel| {
            let (values, labels): (Vec<_>, Vec<_>) = panel.y.ticks(height as usize / 36).into_iter().unzip();
            values.into_iter().zip(short_names(labels.iter())).collect::<Vec<_>>()
        };
        let ticks: Vec<_> = panels.iter().map(ticks).collect();
        let labels = widest(ticks.iter().flatten().map(|(_, label)| label));
        let gutter = labels + GAP + if panels[0].y.label().is_empty() { 0 } else { Role::Label.height() + GAP };
        let asides = widest(panels.iter().flat_map(|panel| &panel.asides).map(|(_, text)| text));
        let between = BETWEEN_PANELS + if rows > 0 { 0 } else { gutter };
        let width = (WIDTH - 2 * MARGIN - gutter - GAP - asides - between * (columns - 1)) / columns;
        let headed = panels.iter().any(|panel| !panel.title.is_empty());
        let top = self.top + 12 + if headed { Role::Heading.height() + 3 } else { 0 };
        for ((column, panel), ticks) in (0..).zip(panels).zip(ticks) {
            let left = MARGIN + gutter + column * (width + between);
            let level = |value: f64| top + height - (panel.y.fraction(value) * f64::from(height)).round() as i32;
            self.put(&panel.title, Role::Heading, width + GAP, (left, top - 11), HPos::Left);
            for (value, label) in ticks.iter().filter(|_| column == 0 || rows == 0) {
                self.put(label, Role::Label, labels, (left - GAP, level(*value)), HPos::Right);
            }
            for (value, text) in &panel.asides {
                self.put(text, Role::Note, asides, (left + width + GAP, level(*value)), HPos::Left);
            }
            let (text, at) =
                (fitted(panel.y.label(), Role::Label, height + 30), (left - gutter + GAP, top + height / 2));
            self.texts.push(Text { text, at, align: HPos::Center, role: Role::Label, turned: true });
            let across = self.below(panel, left, width, top + height);
            let grid = (across, ticks.iter().map(|(value, _)| *value).collect());
            let frame = Frame { corner: (left, top), size: (width, height), grid };
            self.tags(panel, &frame);
            self.frames.push(frame);
        }
        self.texts.retain(|text| !text.text.is_empty());
        self.top = top + height + 2 * Role::Label.height() + 10;
    }

    /// Puts each tag above its point, unless an earlier one is in the way.
    fn tags(&mut self, panel: &Panel, frame: &Frame) {
        let ((left, top), (width, height)) = (frame.corner, frame.size);
        let along = |fraction: f64, length: i32| (fraction * f64::from(length)) as i32;
        let place = |(x, y): Point| {
            (left + along(panel.x.fraction(x), width), top + height - along(panel.y.fraction(y), height))
        };
        let mut taken: Vec<(i32, i32, i32)> = Vec::new();
        for (point, text) in &panel.tags {
            let ((x, y), half) = (place(*point), widest([text].into_iter()) / 2 + 2);
            let (x, y) = (x.min(left + width - half).max(left + half), y - 12);
            if taken.iter().all(|other| (other.0 - x).abs() > other.2 + half || (other.1 - y).abs() > 11) {
                taken.push((x, y, half));
                self.put(text, Role::Note, WIDEST_NAME, (x, y), HPos::Center);
            }
        }
    }

    /// Labels a panel's x axis, leaving out labels that would touch. Returns where the ticks are.
    fn below(&mut self, panel: &Panel, left: i32, width: i32, bottom: i32) -> Vec<f64> {
        let ticks = panel.x.ticks(width as usize / 52);
        let room = (width / ticks.len().max(1) as i32 - GAP).max(64);
        let mut free = 0;
        for (value, label) in &ticks {
            let centre = left + (panel.x.fraction(*value) * f64::from(width)).round() as i32;
            let half = widest([label].into_iter()).min(room) / 2 + 1;
            let inside =
                centre - half >= left - BETWEEN_PANELS / 2 && centre + half < left + width + BETWEEN_PANELS / 2;
            if centre - half >= free && inside {
                self.put(label, Role::Label, room, (centre, bottom + 11), HPos::Center);
                free = centre + half + GAP;
            }
        }
        self.put(panel.x.label(), Role::Label, width + MARGIN, (left + width / 2, bottom + 29), HPos::Center);
        ticks.into_iter().map(|(value, _)| value).collect()
    }
}
