//! A table, in each format.

use maud::{Markup, html};
use unicode_width::UnicodeWidthStr;

use super::{COLUMNS, escape};
use crate::experiment::results::cell::guard;
use crate::report::show::{abbreviated, clip, printable};

/// Names are never cut below this width. A table that then does not fit is printed in parts.
const NARROWEST_NAME: usize = 28;

/// A table's cell: text, or a figure with the number that it sorts by.
#[derive(Clone, Debug)]
pub(in crate::report) struct GridCell {
    text: String,
    number: Option<f64>,
    /// Where it leads in a page.
    link: Option<String>,
}

impl GridCell {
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
pub(in crate::report) struct Grid {
    header: Vec<String>,
    rows: Vec<Vec<GridCell>>,
}

impl<S: AsRef<str>> FromIterator<Vec<(S, GridCell)>> for Grid {
    fn from_iter<I: IntoIterator<Item = Vec<(S, GridCell)>>>(rows: I) -> Self {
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

    pub(super) fn text(&self) -> String {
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

    pub(super) fn markdown(&self) -> String {
        let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
        let mut lines: Vec<_> =
            self.lines().map(|cells| line(cells.into_iter().map(escape::markdown).collect())).collect();
        let rule = (0..self.header.len()).map(|column| if self.is_numeric(column) { "--:" } else { "---" }.into());
        lines.insert(1, line(rule.collect()));
        lines.concat()
    }

    pub(super) fn latex(&self) -> String {
        let line = |cells: Vec<&str>| cells.into_iter().map(escape::latex).collect::<Vec<_>>().join(" & ") + " \\\\\n";
        let mut lines: Vec<_> = self.lines().map(line).collect();
        lines.insert(1, "\\midrule\n".into());
        let sides: String = (0..self.header.len()).map(|it| if self.is_numeric(it) { 'r' } else { 'l' }).collect();
        format!("\\begin{{tabular}}{{{sides}}}\n\\toprule\n{}\\bottomrule\n\\end{{tabular}}\n", lines.concat())
    }

    /// Numbers are written in full, and text is kept from being taken for a formula.
    pub fn csv(&self) -> String {
        let field = |cell: &GridCell| match cell.number {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wide_table_is_cut_and_then_split() {
        let figures = (0..20).map(|column| (format!("corpus{column}"), GridCell::count(column)));
        let row =
            std::iter::once(("variant".into(), GridCell::text("名".repeat(80)))).chain(figures).collect::<Vec<_>>();
        let text = Grid::from_iter([row]).text();
        assert!(text.lines().all(|line| line.width() <= COLUMNS), "{text}");
        assert_eq!((text.matches("variant").count(), text.matches("corpus").count()), (3, 20));
    }

    #[test]
    fn names_stay_text_in_every_format() {
        let grid = Grid::from_iter([vec![("name", GridCell::text("a|<b>*_c_d\n")), ("n", GridCell::count(2))]]);
        assert_eq!(grid.markdown(), "| name | n |\n| --- | --: |\n| a\\|\\<b\\>\\*\\_c_d\\\\n | 2 |\n");
        assert_eq!(
            Grid::from_iter([vec![("a", GridCell::text("=1")), ("b", GridCell::figure("", -1.0))]]).csv(),
            "a,b\n'=1,-1\n"
        );
        assert!(grid.latex().contains(r"a\textbar{}\textless{}b\textgreater{}*\_c\_d\textbackslash{}n & 2 \\"));
        assert_eq!(escape::latex("[a]--50% {x}"), r"{[}a]-{}-50\% \{x\}");
        assert!(grid.html().0.contains("a|&lt;b&gt;*_c_d\\n"));
    }
}
