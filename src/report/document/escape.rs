//! Keeps users' names from being read as markup.

/// `text` with Markdown's punctuation made plain.
pub(super) fn markdown(text: &str) -> String {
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
pub(super) fn latex(text: &str) -> String {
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
