//! The line format of target data, which `data/README.md` describes.
//!
//! The text is either embedded, and decoded in full by the tests, or made from a validated TOML
//! machine. A malformed line is therefore a bug, and panics.

use std::str::FromStr;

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
    text.lines().filter(|line| !line.starts_with('#')).filter_map(|line| {
        let mut words = Words(line);
        Some((words.next()?, words))
    })
}

/// Lines that can be fetched by number and, if they are sorted, by their first word.
pub(super) struct Lines {
    text: &'static str,
    starts: Vec<u32>,
}

impl Lines {
    pub fn new(text: &'static str) -> Self {
        let mut starts = vec![0];
        starts.extend(memchr::memchr_iter(b'\n', text.as_bytes()).map(|end| end as u32 + 1));
        Self { text, starts }
    }

    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn get(&self, index: usize) -> Words {
        Words(self.text[self.starts[index] as usize..self.starts[index + 1] as usize].trim_ascii_end())
    }

    /// Whether line `index` opens with the word `key`.
    #[inline]
    pub fn opens_with(&self, index: usize, key: &str) -> bool {
        let line = &self.text.as_bytes()[self.starts[index] as usize..];
        line.starts_with(key.as_bytes()) && line.get(key.len()) == Some(&b' ')
    }

    /// The numbers of the lines that open with the word `key`.
    pub fn find(&self, key: &str) -> impl Iterator<Item = usize> {
        let starts = &self.starts[..self.len()];
        let first = starts.partition_point(|&start| &self.text.as_bytes()[start as usize..] < key.as_bytes());
        (first..self.len()).take_while(move |&index| self.opens_with(index, key))
    }
}
