//! Shares a chart's paper between its title, its legend and its panels. plotters lays out each panel.

use super::theme::{Pen, TextRole};
use super::{Chart, Panel, Paper};
use crate::report::show::{abbreviated, printable, shorten, wrap};

pub(super) const MARGIN: u32 = 8;
/// The room for a legend's marker, and between its entries.
pub(super) const KEY: u32 = 16;
/// The room for a panel's title, and for its lower axis with that axis's title.
pub(super) const ABOVE_PANEL: u32 = 24;
pub(super) const BELOW_PANEL: u32 = 38;
const NARROWEST_PANEL: u32 = 230;

/// `text` in at most `width`.
pub(super) fn fitted(text: &str, role: TextRole, width: u32) -> String {
    let fits = |text: &str| role.width(text) <= width;
    shorten(&abbreviated(&[printable(text)], fits)[0], fits)
}

/// `names` in one style, each in at most `width`.
pub(super) fn fitted_alike<'a>(names: impl Iterator<Item = &'a String>, width: u32) -> Vec<String> {
    let names = abbreviated(&names.collect::<Vec<_>>(), |name| TextRole::Label.width(name) <= width);
    names.iter().map(|name| fitted(name, TextRole::Label, width)).collect()
}

/// A line of text above the panels, or an entry of the legend.
pub(super) struct Caption {
    pub text: String,
    pub role: TextRole,
    /// Its left end, half way up.
    pub at: (u32, u32),
    pub key: Option<Pen>,
}

/// All lengths are in the pixels of an SVG whose text has its usual size.
pub(super) struct Sheet {
    pub size: (u32, u32),
    /// What the sheet is multiplied by to fit the paper. Below 1, its text is smaller than usual.
    pub scale: f64,
    /// The paper's exact size.
    pub paper: (f64, f64),
    pub captions: Vec<Caption>,
    /// Where the panels start.
    pub top: u32,
    pub columns: usize,
}

impl Sheet {
    /// A chart that the paper is too small for is drawn smaller, so that no row or label is lost.
    pub fn new(chart: &Chart, paper: Paper) -> Self {
        let wanted = paper.size.unwrap_or_default();
        let mut scale = (wanted.width / 300.0).min(1.0);
        loop {
            let mut sheet = Self::with_width(chart, paper, (wanted.width / scale).round() as u32);
            let rows = chart.panels.len().div_ceil(sheet.columns) as u32;
            let [least, usual] =
                heights(&chart.panels[0], sheet.size.0 / sheet.columns as u32).map(|it| sheet.top + rows * it);
            let height = wanted.height.unwrap_or(f64::from(usual) * scale);
            if height / scale >= f64::from(least) {
                sheet.size.1 = (height / scale).round() as u32;
                return Self { scale, paper: (wanted.width, height), ..sheet };
            }
            scale *= 0.95;
        }
    }

    fn with_width(chart: &Chart, paper: Paper, width: u32) -> Self {
        let (mut captions, mut top, room) = (Vec::new(), MARGIN, width - 2 * MARGIN);
        for (text, role) in [(&chart.title, TextRole::Title), (&chart.note, TextRole::Note)] {
            for text in wrap(&printable(text), |line| role.width(line) <= room).into_iter().filter(|_| !paper.no_titles)
            {
                captions.push(Caption { text, role, at: (MARGIN, top + role.height() / 2), key: None });
                top += role.height();
            }
        }
        let (mut left, role) = (width, TextRole::Label);
        for (text, (_, pen)) in fitted_alike(chart.legend.iter().map(|it| &it.0), 250).into_iter().zip(&chart.legend) {
            let length = KEY + role.width(&text);
            if left + length > width - MARGIN {
                (left, top) = (MARGIN, top + role.height() + 2);
            }
            captions.push(Caption { text, role, at: (left + KEY, top - 6), key: Some(*pen) });
            left += length + KEY / 2;
        }
        let columns = chart.columns.min((width / NARROWEST_PANEL).max(1) as usize);
        Self { size: (width, 0), scale: 1.0, paper: (0.0, 0.0), captions, top, columns }
    }
}

/// The least and the usual height of a panel, with its title and its axis.
fn heights(panel: &Panel, width: u32) -> [u32; 2] {
    let (rows, stacked) = (panel.y.names() as u32, panel.stacked as u32);
    let plot = match rows {
        0 => [70, (width * 2 / 3).min(340)],
        _ if stacked > 2 => [rows * (4 * stacked + 4), rows * (8 * stacked + 12)],
        1..=12 => [rows * 12, rows * 24 + 6],
        _ => [rows * 12, rows * 15 + 6],
    };
    plot.map(|plot| plot + BELOW_PANEL + if panel.title.is_empty() { MARGIN } else { ABOVE_PANEL })
}
