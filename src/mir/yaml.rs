//! The part of YAML that MIR uses: top-level keys, and lists of flat records in flow or block style.

use std::borrow::Cow;

use super::cursor::Cursor;
use super::error::{Read, malformed};
use crate::index::Span;

/// A top-level key and everything up to the next one.
#[derive(Clone, Copy, Debug)]
pub(super) struct Section<'a> {
    pub key: &'a str,
    /// From the key to the end of the section.
    pub span: Span,
    /// Just after the key's colon.
    pub value: Cursor<'a>,
}

impl<'a> Section<'a> {
    /// The section that fills `span` of `document`, if that starts with a key.
    pub fn at(document: &'a str, span: Span) -> Option<Self> {
        let mut value = Cursor::over(document, span);
        let key = value.name();
        value.skip_blanks();
        (!key.is_empty() && value.eat(b':')).then_some(Self { key, span, value })
    }
}

/// The sections of one document, up to its `...`.
pub(super) fn sections(document: &str) -> impl Iterator<Item = Read<Section<'_>>> {
    let starts_with_key = document.as_bytes().first().is_some_and(|&byte| opens_section(byte));
    let mut start = if starts_with_key { 0 } else { next_section(document.as_bytes(), 0) };
    std::iter::from_fn(move || {
        let first = Cursor { text: document, at: start };
        if first.is_done() || first.rest().starts_with(b"...") {
            return None;
        }
        let span = Span::new(start, next_section(document.as_bytes(), start));
        let section = Section::at(document, span);
        start = if section.is_some() { span.end as usize } else { document.len() };
        Some(section.map_or_else(
            || malformed(first.at, format_args!("expected a key or indentation, found {}", first.excerpt())),
            Ok,
        ))
    })
}

/// Whether a line that starts with `byte` is neither indented, a comment nor part of a list.
fn opens_section(byte: u8) -> bool {
    (byte > b'#') & (byte != b'-') & (byte != b']') & (byte != b';')
}

/// The start of the first line after `from` that opens a section.
fn next_section(bytes: &[u8], mut from: usize) -> usize {
    const STRIDE: usize = 32;
    let is_start = |before: u8, byte: u8| (before == b'\n') & opens_section(byte);
    // Without an early exit inside a stride, the test is vectorised.
    while let Some(stride) = bytes[from..].first_chunk::<{ STRIDE + 1 }>() {
        if (0..STRIDE).fold(false, |found, at| found | is_start(stride[at], stride[at + 1])) {
            break;
        }
        from += STRIDE;
    }
    bytes[from..].windows(2).position(|pair| is_start(pair[0], pair[1])).map_or(bytes.len(), |at| from + at + 1)
}

/// The scalar or bracketed list at `cursor`, as written.
pub(super) fn scalar<'a>(cursor: &mut Cursor<'a>) -> &'a str {
    cursor.skip_blanks();
    let start = cursor.at;
    match cursor.peek() {
        b'\'' => {
            while cursor.peek() == b'\'' {
                cursor.skip_quoted();
            }
        }
        b'"' => {
            cursor.at += 1;
            while cursor.peek() != b'\n' && !cursor.eat(b'"') {
                cursor.at += if cursor.peek() == b'\\' && cursor.ahead(1) != b'\n' { 2 } else { 1 };
            }
        }
        b'[' => {
            cursor.skip_while(|byte| byte != b']');
            cursor.eat(b']');
        }
        _ => cursor.skip_while(|byte| !matches!(byte, b',' | b'}' | b'\n' | b'#')),
    }
    cursor.since(start).trim_ascii_end()
}

/// A scalar without its quotes. Escapes are left alone.
pub(super) fn bare(scalar: &str) -> &str {
    scalar.trim_matches(['\'', '"'])
}

/// The string that a scalar stands for.
pub(super) fn unquote(scalar: &str) -> Cow<'_, str> {
    let inside = |quote| scalar.strip_prefix(quote).and_then(|rest: &str| rest.strip_suffix(quote));
    match (inside('\''), inside('"')) {
        (Some(text), _) => text.replace("''", "'").into(),
        (_, Some(text)) => unescape(text, "x").into(),
        _ => scalar.into(),
    }
}

/// Decodes backslash escapes, where `marker` and two hexadecimal digits stand for a byte.
pub(super) fn unescape(text: &str, marker: &str) -> String {
    let mut bytes = Vec::with_capacity(text.len());
    let mut cursor = Cursor { text, at: 0 };
    while !cursor.is_done() {
        let is_escape = cursor.eat(b'\\');
        let digits = text.get(cursor.at..).and_then(|rest| rest.strip_prefix(marker)?.get(..2));
        let coded = digits.filter(|_| is_escape).and_then(|digits| u8::from_str_radix(digits, 16).ok());
        bytes.push(coded.unwrap_or(cursor.peek()));
        cursor.at += if coded.is_some() { marker.len() + 2 } else { 1 };
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// The values of `keys` in each record of a list, or in a lone mapping. Missing ones are empty.
pub(super) fn records<'a, const N: usize>(
    mut cursor: Cursor<'a>,
    keys: [&'static str; N],
) -> impl Iterator<Item = [&'a str; N]> {
    std::iter::from_fn(move || {
        let (mut values, mut found, mut is_flow) = ([""; N], 0, false);
        while !cursor.is_done() {
            let byte = cursor.peek();
            if byte.is_ascii_alphabetic() {
                let key = cursor.name();
                cursor.skip_blanks();
                let value = if cursor.eat(b':') { scalar(&mut cursor) } else { "" };
                if let Some(index) = keys.iter().position(|&wanted| wanted == key) {
                    values[index] = value;
                    found += 1;
                }
                if is_flow && found == N {
                    cursor.at += memchr::memchr(b'}', cursor.rest()).unwrap_or(0);
                    break;
                }
            } else if byte == b'#' {
                cursor.skip_to_line_end();
            } else if found > 0 && matches!(byte, b'-' | b'{') {
                break;
            } else {
                is_flow |= byte == b'{';
                cursor.at += 1;
            }
        }
        (found > 0).then_some(values)
    })
}

/// The names that follow `sigil` in `list`, such as registers after `$`.
pub(super) fn names_after<'a>(list: &'a str, sigil: &'static str) -> impl Iterator<Item = &'a str> {
    list.match_indices(sigil).map(move |(at, _)| Cursor { text: list, at: at + sigil.len() }.name())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_read_alike_in_every_style() {
        let styles = [
            "\n  - { id: 0, name: 'a, b: }', class: x }\n  - { class: y, id: 1 }\n",
            "\n- id: 0 # class: z\n  class: x\n- id:    1\n  class: y\n",
            " [ { id: 0, class: x }, {id: 1,\n class: y} ]\n",
        ];
        for text in styles {
            let found: Vec<_> = records(Cursor { text, at: 0 }, ["id", "class"]).collect();
            assert_eq!(found, [["0", "x"], ["1", "y"]], "{text}");
        }
    }

    #[test]
    fn quoted_names_are_decoded() {
        assert_eq!(unquote("'it''s'"), "it's");
        assert_eq!(unquote(r#""\x01é\"""#), "\u{1}é\"");
        assert_eq!(unescape(r"\C3\A9\\", ""), "é\\");
    }
}
