//! Text cells that a spreadsheet must not take for formulas.

use std::borrow::Cow;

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn guarding_is_reversible() {
        assert_eq!(guard("=1+1"), "'=1+1");
        for text in ["main", "", "-[View draw]", "'quoted'", "'=x", "''@x"] {
            assert_eq!(unguard(&guard(text)), text);
        }
    }
}
