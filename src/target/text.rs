//! The line format of target data, which `data/README.md` describes.
//!
//! The text is either embedded, and decoded in full by the tests, or made from a validated TOML
//! machine. A malformed line is therefore a bug, and panics.

use std::str::FromStr;

use memchr::{memchr, memchr_iter};

/// The part of a line that has not been read yet.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Words(pub &'static str);

impl Iterator for Words {
    type Item = &'static str;

    fn next(&mut self) -> Option<&'static str> {
        let end = self.0.bytes().position(|byte| byte == b' ').unwrap_or(self.0.len());
        let (word, rest) = self.0.split_at(end);
        self.0 = rest.trim_ascii_start();
        (!word.is_empty()).then_some(word)
    }
}

impl Words {
    /// The next word, which must exist.
    pub fn word(&mut self) -> &'static str {
        self.next().expect("a line of target data ends early")
    }

    /// The next word, which must be a number.
    pub fn number<T: FromStr>(&mut self) -> T {
        number(self.word())
    }
}

pub(super) fn number<T: FromStr>(word: &str) -> T {
    word.parse().unwrap_or_else(|_| panic!("`{word}` in target data is not a number"))
}

/// What a lookup found, for a name that the data itself uses.
pub(super) fn known<T>(found: Option<T>, name: &str) -> T {
    found.unwrap_or_else(|| panic!("target data uses the undefined name `{name}`"))
}

/// Each line's keyword and the rest of it, without comments and blank lines.
pub(super) fn statements(text: &'static str) -> impl Iterator<Item = (&'static str, Words)> {
    let mut start = 0;
    memchr_iter(b'\n', text.as_bytes()).chain([text.len()]).filter_map(move |end| {
        let mut words = Words(text[std::mem::replace(&mut start, end + 1)..end].trim_ascii_end());
        Some((words.next().filter(|keyword| !keyword.starts_with('#'))?, words))
    })
}

/// The line that starts at byte `start`.
fn line_at(text: &'static str, start: usize) -> Words {
    let rest = &text[start..];
    Words(rest[..memchr(b'\n', rest.as_bytes()).unwrap_or(rest.len())].trim_ascii_end())
}

/// Where the first line that is not less than `key` starts, in a text of sorted lines.
fn lower_bound(text: &str, key: &str) -> usize {
    let (text, key) = (text.as_bytes(), key.as_bytes());
    let (mut low, mut high) = (0, text.len());
    while low < high {
        let middle = low.midpoint(high);
        let start = text[..middle].iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
        if &text[start..] < key {
            low = text[middle..].iter().position(|&byte| byte == b'\n').map_or(high, |end| middle + end + 1);
        } else {
            high = start;
        }
    }
    low
}

/// The rest of each line that opens with the word `key`, in a text of sorted lines.
pub(super) fn lines_with_key(text: &'static str, key: &str) -> impl Iterator<Item = Words> {
    let lines = text[lower_bound(text, key)..].lines();
    lines.map_while(move |line| line.strip_prefix(key)?.strip_prefix(' ').map(Words))
}

const PAGE_BYTES: usize = 1024;

/// Numbered lines. Counting line ends page by page is far quicker than finding each one, and a
/// run looks at only a few hundred of the 22,000 lines that x86 has.
pub(super) struct Lines {
    text: &'static str,
    /// How many lines have ended by the end of each page.
    ended: Vec<u32>,
}

fn line_ends(bytes: &[u8]) -> u32 {
    memchr_iter(b'\n', bytes).count() as u32
}

impl Lines {
    pub fn new(text: &'static str) -> Self {
        let running_total = |total: &mut u32, page| {
            *total += line_ends(page);
            Some(*total)
        };
        Self { text, ended: text.as_bytes().chunks(PAGE_BYTES).scan(0, running_total).collect() }
    }

    pub fn len(&self) -> usize {
        self.ended_before(self.ended.len())
    }

    fn ended_before(&self, page: usize) -> usize {
        page.checked_sub(1).map_or(0, |previous| self.ended[previous] as usize)
    }

    pub fn get(&self, index: usize) -> Words {
        let page = self.ended.partition_point(|&ended| (ended as usize) < index);
        let ends = memchr_iter(b'\n', &self.text.as_bytes()[page * PAGE_BYTES..]);
        let previous_end = ends.take(index - self.ended_before(page)).last();
        line_at(self.text, previous_end.map_or(0, |end| page * PAGE_BYTES + end + 1))
    }

    /// The number of the line that opens with the word `key`, if the lines are sorted.
    pub fn find(&self, key: &str) -> Option<usize> {
        let start = lower_bound(self.text, key);
        let page = start / PAGE_BYTES;
        let number = || self.ended_before(page) + line_ends(&self.text.as_bytes()[page * PAGE_BYTES..start]) as usize;
        (line_at(self.text, start).next() == Some(key)).then(number)
    }
}
