//! A position in text, with the byte-level steps that every part of the reader shares.

use crate::index::Span;

/// Bytes that can be part of a keyword or an opcode.
const WORD: u8 = 1;
/// Bytes that can be part of a register, class or sub-register name.
const NAME: u8 = 2;

const KINDS: [u8; 256] = {
    let mut kinds = [0; 256];
    let mut byte = 0;
    while byte < 128 {
        if (byte as u8).is_ascii_alphanumeric() || byte == b'_' as usize || byte == b'-' as usize {
            kinds[byte] = WORD | NAME;
        }
        byte += 1;
    }
    kinds[b'.' as usize] = WORD;
    kinds
};

/// Reads `text` from left to right. It stops only at ASCII bytes, so every slice is valid.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cursor<'a> {
    pub text: &'a str,
    pub at: usize,
}

impl<'a> Cursor<'a> {
    /// Reads `span` of `text`, keeping offsets relative to `text`.
    pub fn over(text: &'a str, span: Span) -> Self {
        Self { text: &text[..span.end as usize], at: span.start as usize }
    }

    /// The next byte. The end of the text reads as a line break.
    #[inline]
    pub fn peek(&self) -> u8 {
        self.ahead(0)
    }

    /// The byte `distance` past the next one.
    #[inline]
    pub fn ahead(&self, distance: usize) -> u8 {
        self.text.as_bytes().get(self.at + distance).copied().unwrap_or(b'\n')
    }

    #[inline]
    pub fn is_done(&self) -> bool {
        self.at >= self.text.len()
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        self.text.as_bytes().get(self.at..).unwrap_or_default()
    }

    /// The text from `start` to here.
    #[inline]
    pub fn since(&self, start: usize) -> &'a str {
        self.text.get(start..self.at).unwrap_or_default()
    }

    /// Steps over `byte`, if it is next.
    #[inline]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        self.at += usize::from(found);
        found
    }

    /// Steps over `prefix`, if it is next.
    #[inline]
    pub fn eat_str(&mut self, prefix: &str) -> bool {
        let found = self.rest().starts_with(prefix.as_bytes());
        if found {
            self.at += prefix.len();
        }
        found
    }

    #[inline]
    pub fn skip_while(&mut self, wanted: impl Fn(u8) -> bool) {
        let bytes = self.text.as_bytes();
        let mut at = self.at;
        while at < bytes.len() && wanted(bytes[at]) {
            at += 1;
        }
        self.at = at;
    }

    #[inline]
    pub fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a str {
        let start = self.at;
        self.skip_while(wanted);
        self.since(start)
    }

    #[inline]
    pub fn skip_blanks(&mut self) {
        self.skip_while(|byte| byte == b' ' || byte == b'\t');
    }

    /// A keyword or an opcode; empty if none is next.
    #[inline]
    pub fn word(&mut self) -> &'a str {
        self.take_while(|byte| KINDS[usize::from(byte)] & WORD != 0)
    }

    /// Like a word, but it ends at a dot.
    #[inline]
    pub fn name(&mut self) -> &'a str {
        self.take_while(|byte| KINDS[usize::from(byte)] & NAME != 0)
    }

    /// A decimal number, if one is next and fits.
    #[inline]
    pub fn number(&mut self) -> Option<u32> {
        let start = self.at;
        let mut number = 0_u64;
        while let digit @ b'0'..=b'9' = self.peek() {
            number = number.wrapping_mul(10).wrapping_add(u64::from(digit - b'0'));
            self.at += 1;
        }
        u32::try_from(number).ok().filter(|_| (1..=10).contains(&(self.at - start)))
    }

    /// Moves to the line break that ends this line.
    #[inline]
    pub fn skip_to_line_end(&mut self) {
        if self.peek() != b'\n' {
            self.at = memchr::memchr(b'\n', self.rest()).map_or(self.text.len(), |length| self.at + length);
        }
    }

    /// Moves to the start of the next line.
    #[inline]
    pub fn next_line(&mut self) {
        self.skip_to_line_end();
        self.at = (self.at + 1).min(self.text.len());
    }

    /// The rest of this line, moving to its end.
    pub fn line(&mut self) -> &'a str {
        let start = self.at;
        self.skip_to_line_end();
        self.since(start)
    }

    /// Steps over the string that the next byte opens, or to the end of the line if it is not closed.
    pub fn skip_quoted(&mut self) {
        let quote = self.peek();
        self.at += 1;
        self.skip_while(|byte| byte != quote && byte != b'\n');
        self.eat(quote);
    }

    /// The start of the rest of the line, to quote in a message.
    pub fn excerpt(mut self) -> String {
        match self.line().trim_end() {
            "" => "the end of the line".to_owned(),
            rest => format!("`{}`", rest.chars().take(40).collect::<String>().escape_debug()),
        }
    }
}

/// The offset of `part`, a slice of `text`.
#[inline]
pub(super) fn offset_in(text: &str, part: &str) -> usize {
    part.as_ptr().addr().saturating_sub(text.as_ptr().addr()).min(text.len())
}

/// The offset at which the line around `at` starts.
pub(super) fn line_start(text: &str, at: usize) -> usize {
    memchr::memrchr(b'\n', &text.as_bytes()[..at]).map_or(0, |end| end + 1)
}
