//! Names and numbers made fit to show: demangled, printable and short enough.

use std::borrow::Cow;

use unicode_width::UnicodeWidthStr;

/// The source name of a Rust or C++ symbol; any other as it is.
pub fn demangle(symbol: &str) -> Cow<'_, str> {
    // Rust's legacy symbols are also valid C++ ones, and end in a hash that the alternate form hides.
    let rust = rustc_demangle::try_demangle(symbol).ok().filter(|_| symbol.starts_with('_'));
    let cpp = || {
        // Without its prefix a name can parse as a type: `f` would be `float`.
        let mangled = Some(symbol).filter(|symbol| symbol.starts_with("_Z") || symbol.starts_with("__Z"))?;
        cpp_demangle::Symbol::new(mangled).ok()?.demangle().ok()
    };
    rust.map(|name| format!("{name:#}")).or_else(cpp).map_or(symbol.into(), Cow::Owned)
}

/// `text` with control characters spelled out, since they break terminals, tables and XML.
pub(super) fn printable(text: &str) -> Cow<'_, str> {
    let hidden = |letter: char| letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}');
    if !text.contains(hidden) {
        return text.into();
    }
    text.chars()
        .map(|letter| if hidden(letter) { letter.escape_default().to_string() } else { letter.into() })
        .collect()
}

/// `text` with as little cut from its middle as makes it fit. The end stays: it tells sweep points apart.
pub(super) fn shorten(text: &str, fits: impl Fn(&str) -> bool) -> String {
    if fits(text) {
        return text.into();
    }
    let letters: Vec<char> = text.chars().collect();
    let keeping = |count: usize| -> String {
        let (head, tail) = (&letters[..count / 2], &letters[letters.len() - count.div_ceil(2)..]);
        head.iter().chain(&['…']).chain(tail).collect()
    };
    let counts: Vec<_> = (1..letters.len()).collect();
    keeping(counts.partition_point(|&count| fits(&keeping(count))))
}

/// Names of sweep points in the fullest style in which all fit: `a[eviction.bias=4]`, `a[bias=4]` or `a[4]`.
/// Cutting letters would lose the values that tell them apart.
pub(super) fn abbreviated(names: &[impl AsRef<str>], fits: impl Fn(&str) -> bool) -> Vec<String> {
    let styles: [fn(&str) -> String; 3] =
        [|key| format!("{key}="), |key| format!("{}=", key.rsplit('.').next().unwrap_or(key)), |_| String::new()];
    let restyle = |name: &str, style: fn(&str) -> String| {
        let Some((group, point)) = name.strip_suffix(']').and_then(|it| it.split_once('[')) else { return name.into() };
        let setting = |it: &str| it.split_once('=').map_or(it.into(), |(key, value)| style(key) + value);
        format!("{group}[{}]", point.split(',').map(setting).collect::<Vec<_>>().join(","))
    };
    let in_style = |style| names.iter().map(|name| restyle(name.as_ref(), style)).collect::<Vec<String>>();
    let fitting = styles.into_iter().map(in_style).find(|names| names.iter().all(|it| !it.ends_with(']') || fits(it)));
    fitting.unwrap_or_else(|| in_style(styles[2]))
}

/// `text` in at most `columns` of a terminal.
pub(super) fn clip(text: &str, columns: usize) -> String {
    shorten(text, |text| text.width() <= columns)
}

/// `text` broken at spaces into lines that fit.
pub(super) fn wrap(text: &str, fits: impl Fn(&str) -> bool) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ').filter(|word| !word.is_empty()) {
        match lines.last_mut() {
            Some(line) if fits(&format!("{line} {word}")) => *line += &format!(" {word}"),
            _ => lines.push(shorten(word, &fits)),
        }
    }
    lines
}

/// `name` in letters that are safe in a file's name on any system.
pub(super) fn file_stem(name: &str) -> String {
    let words = name.split(|letter: char| !letter.is_alphanumeric() && letter != '_').filter(|word| !word.is_empty());
    let stem = words.collect::<Vec<_>>().join("-").to_lowercase();
    stem[..stem.floor_char_boundary(160)].into()
}

/// A ratio as a change, with enough digits that a small one does not read as none.
pub(crate) fn percent(ratio: f64) -> String {
    let change = (ratio - 1.0) * 100.0;
    let decimals = if change.abs() < 0.1 && change != 0.0 { 3 } else { 2 };
    format!("{change:+.decimals$}%")
}

pub(super) fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// A fraction as a percentage, which reads as none or all only if it is.
pub(super) fn share(fraction: f64) -> String {
    let decimals =
        [0, 1, 2].into_iter().find(|&it| !(-0.5..0.5).contains(&(fraction.min(1.0 - fraction) * 10f64.powi(2 + it))));
    let decimals = if fraction == 0.0 || fraction == 1.0 { 0 } else { decimals.unwrap_or(3) as usize };
    format!("{:.decimals$}%", fraction * 100.0)
}

/// "1 file", "2 files".
pub(crate) fn counted(count: usize, noun: &str) -> String {
    match (count, noun) {
        (1, _) => format!("1 {noun}"),
        (_, "corpus") => format!("{count} corpora"),
        _ => format!("{count} {noun}s"),
    }
}

/// A measurement of any size, in a few characters.
pub(super) fn amount(number: f64) -> String {
    let decimals = match number.abs() {
        0.0 => return "0".into(),
        size if !(0.001..1e9).contains(&size) => return format!("{number:.2e}"),
        1000.0.. => return format!("{number:.0}"),
        1.0.. => 2,
        size => (2.0 - size.log10().floor()) as usize,
    };
    format!("{number:.decimals$}").trim_end_matches('0').trim_end_matches('.').into()
}

/// A ratio, fine enough to show a hundredth of a percent.
pub(super) fn ratio(ratio: f64) -> String {
    if ratio == 0.0 || (0.001..100.0).contains(&ratio) { format!("{ratio:.4}") } else { amount(ratio) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn demangles_only_what_is_mangled() {
        assert_eq!(demangle("_ZN3foo3barIiEEvT_"), "void foo::bar<int>(int)");
        assert_eq!(demangle("_ZN4core3fmt5write17h0123456789abcdefE"), "core::fmt::write");
        assert_eq!(demangle("_RNvCs1234_7mycrate3foo"), "mycrate::foo");
        for plain in ["f", "i", "main", "_Z", "ZN3fooE", "RNvC1a1b", "größe", ""] {
            assert_eq!(demangle(plain), plain);
        }
    }

    #[test]
    fn amounts_are_short_and_never_a_false_zero() {
        let shown = [0.0, 100.0, 4.2, -0.25, 0.001234, 0.00002, 12345.6, 3e12].map(amount);
        assert_eq!(shown, ["0", "100", "4.2", "-0.25", "0.00123", "2.00e-5", "12346", "3.00e12"]);
    }

    #[test]
    fn sweep_points_lose_their_keys_before_their_values() {
        let within = |limit| abbreviated(&["a[x.bias=0.25,y.zone=3]", "a long plain name"], |name| name.len() <= limit);
        assert_eq!(
            [23, 22, 9].map(|it| within(it).remove(0)),
            ["a[x.bias=0.25,y.zone=3]", "a[bias=0.25,zone=3]", "a[0.25,3]"]
        );
    }

    #[test]
    fn clipping_keeps_both_ends_and_counts_columns() {
        assert_eq!(clip("biased[eviction.bias=4]", 12), "biase…ias=4]");
        assert_eq!(clip("寄存器分配器", 7), "寄…配器");
        assert_eq!(clip("short", 5), "short");
        assert_eq!(printable("a\u{1b}[1m\n"), "a\\u{1b}[1m\\n");
    }
}
