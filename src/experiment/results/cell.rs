//! The cells of stored tables. Text is guarded, so that a spreadsheet cannot take it for a formula.

use std::borrow::Cow;
use std::fmt::Write;

fn looks_like_formula(text: &str) -> bool {
    text.trim_start_matches('\'').starts_with(['=', '+', '-', '@', '\t', '\r'])
}

/// `text` as a CSV cell, with an apostrophe in front if a spreadsheet would evaluate it.
pub(crate) fn guard(text: &str) -> Cow<'_, str> {
    if looks_like_formula(text) { format!("'{text}").into() } else { text.into() }
}

/// The text that [`guard`] was given.
pub(crate) fn unguard(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| looks_like_formula(rest)).unwrap_or(cell)
}

/// CSV rows being written to memory.
pub(crate) struct Lines {
    csv: csv::Writer<Vec<u8>>,
    digits: String,
}

impl Default for Lines {
    fn default() -> Self {
        Self { csv: csv::WriterBuilder::new().flexible(true).from_writer(Vec::new()), digits: String::new() }
    }
}

const IN_MEMORY: &str = "writing to memory cannot fail";

impl Lines {
    /// Adds a cell as it is.
    pub(crate) fn verbatim(&mut self, cell: &str) {
        self.csv.write_field(cell).expect(IN_MEMORY);
    }

    /// Adds a text cell.
    pub(crate) fn text(&mut self, text: &str) {
        self.verbatim(&guard(text));
    }

    /// Adds a number, to twelve significant digits, which hides the rounding of sums. NaN is an empty cell.
    pub(crate) fn number(&mut self, number: f64) {
        self.digits.clear();
        if number == (number as i64) as f64 {
            write!(self.digits, "{}", number as i64).expect(IN_MEMORY);
        } else if number.is_finite() {
            let scale = 10_f64.powi((11 - number.abs().log10().floor() as i32).clamp(0, 22));
            write!(self.digits, "{}", (number * scale).round() / scale + 0.0).expect(IN_MEMORY);
        }
        self.csv.write_field(&self.digits).expect(IN_MEMORY);
    }

    pub(crate) fn end_row(&mut self) {
        self.csv.write_record(None::<&[u8]>).expect(IN_MEMORY);
    }

    /// The rows since the last call.
    pub(crate) fn take(&mut self) -> Vec<u8> {
        std::mem::take(self).csv.into_inner().expect(IN_MEMORY)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_quote_text_and_round_numbers() {
        let mut lines = Lines::default();
        lines.text("a,\"b\"");
        [3.0, -0.0, 0.1 + 0.2, -1234.5, 1.25e-9, f64::NAN].into_iter().for_each(|number| lines.number(number));
        lines.end_row();
        assert_eq!(lines.take(), b"\"a,\"\"b\"\"\",3,0,0.3,-1234.5,0.00000000125,\n");
    }

    #[test]
    fn guarding_is_reversible() {
        assert_eq!(guard("=1+1"), "'=1+1");
        for text in ["main", "", "-[View draw]", "'quoted'", "'=x", "''@x"] {
            assert_eq!(unguard(&guard(text)), text);
        }
    }
}
