//! Headings, paragraphs and tables, written once and shown as terminal text, Markdown, LaTeX, CSV or HTML.

mod escape;
mod grid;

use maud::{Markup, html};
use unicode_width::UnicodeWidthStr;

use super::show::{clip, printable, wrap};
pub(super) use grid::{Grid, GridCell};

/// The width of terminal text.
const COLUMNS: usize = 100;

/// How a comparison is printed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Aligned text for a terminal of 100 columns.
    #[default]
    Text,
    /// Markdown, with names in full.
    Markdown,
    /// Every figure, at full precision.
    Csv,
    /// LaTeX, for a paper. It needs no package, and uses the rules of `booktabs` if that is loaded.
    Latex,
}

#[derive(Clone, Debug)]
enum TextPart {
    Heading(String),
    Paragraph(String),
    /// Small print.
    Note(String),
    Grid(Grid),
}

#[derive(Clone, Debug, Default)]
pub(super) struct ReportText(Vec<TextPart>);

impl ReportText {
    pub fn heading(&mut self, text: impl AsRef<str>) {
        self.0.push(TextPart::Heading(printable(text.as_ref()).into()));
    }

    pub fn paragraph(&mut self, text: impl AsRef<str>) {
        self.0.push(TextPart::Paragraph(printable(text.as_ref()).into()));
    }

    pub fn note(&mut self, text: impl AsRef<str>) {
        self.0.push(TextPart::Note(printable(text.as_ref()).into()));
    }

    /// Adds a table, unless it has no rows.
    pub fn grid(&mut self, grid: Grid) {
        self.0.extend((!grid.is_empty()).then_some(TextPart::Grid(grid)));
    }

    /// Adds a table under a heading, unless it has no rows.
    pub fn table(&mut self, heading: impl AsRef<str>, grid: Grid) {
        if !grid.is_empty() {
            self.heading(heading);
            self.grid(grid);
        }
    }

    /// The document in `format`. As CSV it is its last table, which is the most detailed.
    pub fn show(&self, format: Format) -> String {
        let mut grids =
            self.0.iter().filter_map(|part| if let TextPart::Grid(grid) = part { Some(grid) } else { None });
        match format {
            Format::Text => self.text(),
            Format::Markdown => self.markdown(),
            Format::Latex => self.latex(),
            Format::Csv => grids.next_back().map(Grid::csv).unwrap_or_default(),
        }
    }

    pub fn text(&self) -> String {
        let show = |part: &TextPart| match part {
            TextPart::Heading(text) => {
                let text = clip(text, COLUMNS);
                format!("{text}\n{}\n", "-".repeat(text.width()))
            }
            TextPart::Paragraph(text) | TextPart::Note(text) => {
                wrap(text, |line| line.width() <= COLUMNS).join("\n") + "\n\n"
            }
            TextPart::Grid(grid) => grid.text() + "\n",
        };
        self.0.iter().map(show).collect::<String>().trim_end().to_owned() + "\n"
    }

    fn markdown(&self) -> String {
        let show = |part: &TextPart| match part {
            TextPart::Heading(text) => format!("## {}\n", escape::markdown(text)),
            TextPart::Paragraph(text) | TextPart::Note(text) => escape::markdown(text) + "\n",
            TextPart::Grid(grid) => grid.markdown(),
        };
        self.0.iter().map(show).collect::<Vec<_>>().join("\n")
    }

    fn latex(&self) -> String {
        let show = |part: &TextPart| match part {
            TextPart::Heading(text) => format!("\\subsection*{{{}}}\n", escape::latex(text)),
            TextPart::Paragraph(text) | TextPart::Note(text) => escape::latex(text) + "\n",
            TextPart::Grid(grid) => grid.latex(),
        };
        let rules = ["top", "mid", "bottom"].map(|it| format!("\\providecommand{{\\{it}rule}}{{\\hline}}\n")).concat();
        std::iter::once(rules).chain(self.0.iter().map(show)).collect::<Vec<_>>().join("\n")
    }

    pub fn html(&self) -> Markup {
        html! {
            @for part in &self.0 {
                @match part {
                    TextPart::Heading(text) => h2 { (text) },
                    TextPart::Paragraph(text) => p { (text) },
                    TextPart::Note(text) => p.note { (text) },
                    TextPart::Grid(grid) => (grid.html()),
                }
            }
        }
    }
}
