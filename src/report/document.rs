//! Headings, paragraphs and tables, written once and shown as terminal text, Markdown, CSV or HTML.

use maud::{Markup, html};
use unicode_width::UnicodeWidthStr;

use super::show::{abbreviated, clip, printable, wrap};
use crate::experiment::results::cell::guard;

/// The width of terminal text.
const COLUMNS: usize = 100;

/// Names are never cut below this width. A table that then does not fit is printed in parts.
const NARROWEST_NAME: usize = 28;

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

/// A table's cell: text, or a figure with the number that it sorts by.
#[derive(Clone, Debug)]
pub(super) struct Cell {
    text: String,
    number: Option<f64>,
    /// Where it leads in a page.
    link: Option<String>,
}

impl Cell {
    pub fn text(text: impl AsRef<str>) -> Self {
        Self { text: printable(text.as_ref()).into(), number: None, link: None }
    }

    pub fn figure(text: impl Into<String>, number: f64) -> Self {
        Self { text: text.into(), number: Some(number), link: None }
    }

    /// `number` as `show` writes it, or a dash.
    pub fn number(number: Option<f64>, show: impl Fn(f64) -> String) -> Self {
        number.map_or(Self::figure("-", f64::NAN), |number| Self::figure(show(number), number))
    }

    pub fn count(count: usize) -> Self {
        Self::figure(count.to_string(), count as f64)
    }

    pub fn linked(self, link: String) -> Self {
        Self { link: Some(link), ..self }
    }

    /// The number as a script can read it, unless it is missing.
    fn sort_key(&self) -> Option<String> {
        self.number.filter(|number| !number.is_nan()).map(|number| format!("{:e}", number.min(f64::MAX)))
    }
}

/// A table, built row by row from cells that each name their column.
#[derive(Clone, Debug, Default)]
pub(super) struct Grid {
    header: Vec<String>,
    rows: Vec<Vec<Cell>>,
}

impl<S: AsRef<str>> FromIterator<Vec<(S, Cell)>> for Grid {
    fn from_iter<I: IntoIterator<Item = Vec<(S, Cell)>>>(rows: I) -> Self {
        let mut grid = Self::default();
        for row in rows {
            if grid.rows.is_empty() {
                grid.header = row.iter().map(|(title, _)| printable(title.as_ref()).into()).collect();
            }
            grid.rows.push(row.into_iter().map(|(_, cell)| cell).collect());
        }
        grid
    }
}

impl Grid {
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    fn is_numeric(&self, column: usize) -> bool {
        self.rows.iter().any(|row| row[column].number.is_some())
    }

    fn lines(&self) -> impl Iterator<Item = Vec<&str>> {
        let body = self.rows.iter().map(|row| row.iter().map(|cell| cell.text.as_str()).collect());
        std::iter::once(self.header.iter().map(String::as_str).collect()).chain(body)
    }

    /// Natural widths, with the widest names cut until the table fits or they can lose no more.
    fn widths(&self) -> Vec<usize> {
        let mut widths: Vec<_> = self.header.iter().map(|title| title.width().min(NARROWEST_NAME)).collect();
        for row in &self.rows {
            widths.iter_mut().zip(row).for_each(|(width, cell)| *width = cell.text.width().clamp(*width, COLUMNS));
        }
        let names: Vec<_> = (0..widths.len()).filter(|&column| !self.is_numeric(column)).collect();
        let narrowest = if names.len() > 2 { NARROWEST_NAME / 2 } else { NARROWEST_NAME };
        while widths.iter().map(|width| width + 2).sum::<usize>() > COLUMNS + 2 {
            match names.iter().max_by_key(|&&column| widths[column]) {
                Some(&widest) if widths[widest] > narrowest => widths[widest] -= 1,
                _ => break,
            }
        }
        widths
    }

    fn text(&self) -> String {
        let mut short = self.clone();
        for (column, width) in self.widths().into_iter().enumerate() {
            let fits = |text: &str| text.width() <= width;
            short.header[column] = abbreviated(&self.header[column..=column], fits).remove(0);
            let texts: Vec<_> = self.rows.iter().map(|row| &row[column].text).collect();
            short.rows.iter_mut().zip(abbreviated(&texts, fits)).for_each(|(row, text)| row[column].text = text);
        }
        short.aligned()
    }

    fn aligned(&self) -> String {
        let widths = self.widths();
        let mut parts: Vec<Vec<usize>> = vec![vec![0]];
        for column in 1..widths.len() {
            let fits =
                |part: &[usize]| part.iter().map(|&it| widths[it] + 2).sum::<usize>() + widths[column] <= COLUMNS;
            match parts.last_mut() {
                Some(part) if fits(part) => part.push(column),
                _ => parts.push(vec![0, column]),
            }
        }
        let numeric: Vec<_> = (0..widths.len()).map(|column| self.is_numeric(column)).collect();
        let pad = |text: &str, column: usize| {
            let text = clip(text, widths[column]);
            let space = " ".repeat(widths[column].saturating_sub(text.width()));
            if numeric[column] { space + &text } else { text + &space }
        };
        let show = |part: &Vec<usize>| {
            let line = |cells: Vec<&str>| part.iter().map(|&it| pad(cells[it], it)).collect::<Vec<_>>().join("  ");
            self.lines().map(|cells| line(cells).trim_end().to_owned() + "\n").collect::<String>()
        };
        parts.iter().map(show).collect::<Vec<_>>().join("\n")
    }

    fn markdown(&self) -> String {
        let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
        let mut lines: Vec<_> = self.lines().map(|cells| line(cells.into_iter().map(escape).collect())).collect();
        let rule = (0..self.header.len()).map(|column| if self.is_numeric(column) { "--:" } else { "---" }.into());
        lines.insert(1, line(rule.collect()));
        lines.concat()
    }

    fn latex(&self) -> String {
        let line = |cells: Vec<&str>| cells.into_iter().map(latex).collect::<Vec<_>>().join(" & ") + " \\\\\n";
        let mut lines: Vec<_> = self.lines().map(line).collect();
        lines.insert(1, "\\midrule\n".into());
        let sides: String = (0..self.header.len()).map(|it| if self.is_numeric(it) { 'r' } else { 'l' }).collect();
        format!("\\begin{{tabular}}{{{sides}}}\n\\toprule\n{}\\bottomrule\n\\end{{tabular}}\n", lines.concat())
    }

    /// Numbers are written in full, and text is kept from being taken for a formula.
    pub fn csv(&self) -> String {
        let field = |cell: &Cell| match cell.number {
            Some(number) if number.is_nan() => String::new(),
            Some(number) if number != 0.0 && number.abs() < 1e-6 => format!("{number:e}"),
            Some(number) => number.to_string(),
            None => guard(&cell.text).into(),
        };
        let mut writer = csv::Writer::from_writer(Vec::new());
        let body = self.rows.iter().map(|row| row.iter().map(field).collect());
        let written = std::iter::once(self.header.clone()).chain(body).try_for_each(|row| writer.write_record(row));
        let bytes = written.ok().and_then(|()| writer.into_inner().ok());
        bytes.and_then(|bytes| String::from_utf8(bytes).ok()).expect("rows of equal length, written to memory")
    }

    pub fn html(&self) -> Markup {
        html! {
            div.scroll { table.sortable {
                thead { tr {
                    @for (column, title) in self.header.iter().enumerate() {
                        th.number[self.is_numeric(column)] scope="col" { button type="button" { (title) } }
                    }
                } }
                tbody { @for row in &self.rows { tr { @for cell in row {
                    td.number[cell.number.is_some()] data-value=[cell.sort_key()] {
                        @match &cell.link { Some(link) => a href=(link) { (cell.text) }, None => (cell.text) }
                    }
                } } } }
            } }
        }
    }
}

/// `text` with Markdown's punctuation made plain.
fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for (at, letter) in text.char_indices() {
        let inside_word =
            || text[..at].ends_with(char::is_alphanumeric) && text[at + 1..].starts_with(char::is_alphanumeric);
        if "\\`*[]<>|&~#$".contains(letter) || letter == '_' && !inside_word() {
            escaped.push('\\');
        }
        escaped.push(letter);
    }
    escaped
}

/// `text` with LaTeX's punctuation made plain.
fn latex(text: &str) -> String {
    let plain = |(at, letter): (usize, char)| match letter {
        '#' | '$' | '%' | '&' | '_' | '{' | '}' => format!("\\{letter}"),
        '\\' => "\\textbackslash{}".into(),
        '~' => "\\textasciitilde{}".into(),
        '^' => "\\textasciicircum{}".into(),
        '<' => "\\textless{}".into(),
        '>' => "\\textgreater{}".into(),
        '|' => "\\textbar{}".into(),
        '`' => "\\textasciigrave{}".into(),
        // The end of the row before would take these for its own argument.
        '[' | '*' if at == 0 => format!("{{{letter}}}"),
        // Two of these would join into another sign.
        '-' | '\'' | ',' if text[at + 1..].starts_with(letter) => format!("{letter}{{}}"),
        _ => letter.into(),
    };
    text.char_indices().map(plain).collect()
}

#[derive(Clone, Debug)]
enum DocumentPart {
    Heading(String),
    Paragraph(String),
    /// Small print.
    Note(String),
    Grid(Grid),
}

#[derive(Clone, Debug, Default)]
pub(super) struct Document(Vec<DocumentPart>);

impl Document {
    pub fn heading(&mut self, text: impl AsRef<str>) {
        self.0.push(DocumentPart::Heading(printable(text.as_ref()).into()));
    }

    pub fn paragraph(&mut self, text: impl AsRef<str>) {
        self.0.push(DocumentPart::Paragraph(printable(text.as_ref()).into()));
    }

    pub fn note(&mut self, text: impl AsRef<str>) {
        self.0.push(DocumentPart::Note(printable(text.as_ref()).into()));
    }

    /// Adds a table, unless it has no rows.
    pub fn grid(&mut self, grid: Grid) {
        self.0.extend((!grid.is_empty()).then_some(DocumentPart::Grid(grid)));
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
            self.0.iter().filter_map(|part| if let DocumentPart::Grid(grid) = part { Some(grid) } else { None });
        match format {
            Format::Text => self.text(),
            Format::Markdown => self.markdown(),
            Format::Latex => self.latex(),
            Format::Csv => grids.next_back().map(Grid::csv).unwrap_or_default(),
        }
    }

    pub fn text(&self) -> String {
        let show = |part: &DocumentPart| match part {
            DocumentPart::Heading(text) => {
                let text = clip(text, COLUMNS);
                format!("{text}\n{}\n", "-".repeat(text.width()))
            }
            DocumentPart::Paragraph(text) | DocumentPart::Note(text) => {
                wrap(text, |line| line.width() <= COLUMNS).join("\n") + "\n\n"
            }
            DocumentPart::Grid(grid) => grid.text() + "\n",
        };
        self.0.iter().map(show).collect::<String>().trim_end().to_owned() + "\n"
    }

    fn markdown(&self) -> String {
        let show = |part: &DocumentPart| match part {
            DocumentPart::Heading(text) => format!("## {}\n", escape(text)),
            DocumentPart::Paragraph(text) | DocumentPart::Note(text) => escape(text) + "\n",
            DocumentPart::Grid(grid) => grid.markdown(),
        };
        self.0.iter().map(show).collect::<Vec<_>>().join("\n")
    }

    fn latex(&self) -> String {
        let show = |part: &DocumentPart| match part {
            DocumentPart::Heading(text) => format!("\\subsection*{{{}}}\n", latex(text)),
            DocumentPart::Paragraph(text) | DocumentPart::Note(text) => latex(text) + "\n",
            DocumentPart::Grid(grid) => grid.latex(),
        };
        let rules = ["top", "mid", "bottom"].map(|it| format!("\\providecommand{{\\{it}rule}}{{\\hline}}\n")).concat();
        std::iter::once(rules).chain(self.0.iter().map(show)).collect::<Vec<_>>().join("\n")
    }

    pub fn html(&self) -> Markup {
        html! {
            @for part in &self.0 {
                @match part {
                    DocumentPart::Heading(text) => h2 { (text) },
                    DocumentPart::Paragraph(text) => p { (text) },
                    DocumentPart::Note(text) => p.note { (text) },
                    DocumentPart::Grid(grid) => (grid.html()),
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wide_table_is_cut_and_then_split() {
        let figures = (0..20).map(|column| (format!("corpus{column}"), Cell::count(column)));
        let row = std::iter::once(("variant".into(), Cell::text("名".repeat(80)))).chain(figures).collect::<Vec<_>>();
        let text = Grid::from_iter([row]).text();
        assert!(text.lines().all(|line| line.width() <= COLUMNS), "{text}");
        assert_eq!((text.matches("variant").count(), text.matches("corpus").count()), (3, 20));
    }

    #[test]
    fn names_stay_text_in_every_format() {
        let grid = Grid::from_iter([vec![("name", Cell::text("a|<b>*_c_d\n")), ("n", Cell::count(2))]]);
        assert_eq!(grid.markdown(), "| name | n |\n| --- | --: |\n| a\\|\\<b\\>\\*\\_c_d\\\\n | 2 |\n");
        assert_eq!(
            Grid::from_iter([vec![("a", Cell::text("=1")), ("b", Cell::figure("", -1.0))]]).csv(),
            "a,b\n'=1,-1\n"
        );
        assert!(grid.latex().contains(r"a\textbar{}\textless{}b\textgreater{}*\_c\_d\textbackslash{}n & 2 \\"));
        assert_eq!(latex("[a]--50% {x}"), r"{[}a]-{}-50\% \{x\}");
        assert!(grid.html().0.contains("a|&lt;b&gt;*_c_d\\n"));
    }
}
