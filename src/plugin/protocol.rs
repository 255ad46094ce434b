//! The words that the shim and this process exchange. `shim/Protocol.h` has the same numbers.
//!
//! A word has 32 bits. A list is its length and its words; a text is its length in bytes, padded to whole words.
//! The shim sends messages, each of which is a kind, a length and that many words.
//!
//! | Message | Holds | Reply |
//! |---|---|---|
//! | `MODULE` | The file, the triple, and the names of the registers, classes and sub-registers | |
//! | `OPCODE`, `MASK`, `MACHINE` | A definition that later messages name by number | |
//! | `FUNCTION` | Its values, blocks, instructions and debug values | Edits, or nothing to leave it to LLVM |
//! | `REFUSED` | The instructions of the last reply that LLVM will not fold | The same |

use std::borrow::Cow;

pub(super) mod message {
    pub const MODULE: u32 = 0;
    pub const OPCODE: u32 = 1;
    pub const MASK: u32 = 2;
    pub const MACHINE: u32 = 3;
    pub const FUNCTION: u32 = 4;
    pub const REFUSED: u32 = 5;
}

pub(super) mod function_trait {
    pub const OPTIMISE_SIZE: u32 = 1;
    pub const MINIMISE_SIZE: u32 = 2;
    pub const COLD: u32 = 4;
    pub const PROFILED: u32 = 8;
    pub const BUNDLES: u32 = 16;
    pub const UNOPTIMISED: u32 = 32;
    pub const FUNCLETS: u32 = 64;
}

/// The lower bits are those of [`InstTraits`](crate::ir::InstTraits).
pub(super) mod inst_trait {
    pub const STEADY_LOAD: u32 = 1 << 14;
    pub const RETURNS_TWICE: u32 = 1 << 15;
}

pub(super) mod operand_kind {
    pub const REGISTER: u32 = 1;
    pub const VALUE: u32 = 2;
    pub const IMMEDIATE: u32 = 3;
    pub const WIDE_IMMEDIATE: u32 = 4;
    pub const BLOCK: u32 = 5;
    pub const MASK: u32 = 6;
    pub const SYMBOL: u32 = 7;
}

/// The lower bits are those of [`OperandFlags`](crate::ir::OperandFlags).
pub(super) mod operand_flag {
    pub const DEF: u32 = 1;
    pub const UNDEF: u32 = 2;
    pub const IMPLICIT: u32 = 8;
    pub const DEAD: u32 = 16;
    pub const KILL: u32 = 32;
    pub const RENAMABLE: u32 = 64;
    pub const UNCHANGED: u32 = 128;
}

/// The ways to make a new instruction from one of the input's, before anything is changed.
#[derive(Clone, Copy)]
pub(super) enum Preparation {
    /// A copy, with other registers.
    Repeat,
    /// Another opcode that sets the result to a number.
    Constant,
    /// With a slot in place of some operands.
    FoldSlot,
    /// With the memory that another instruction loads in their place.
    FoldLoad,
}

/// The steps through a block. `Keep`, `Alter`, `Delete` and `Replace` each pass the next input instruction.
#[derive(Clone, Copy)]
pub(super) enum Action {
    EndBlock,
    /// Gives it registers.
    Keep,
    /// Gives it another opcode too.
    Alter,
    Delete,
    /// Inserts the next prepared instruction.
    Insert,
    /// Puts the next prepared instruction in its place.
    Replace,
    Copy,
    Kill,
    /// Inserts an `IMPLICIT_DEF`.
    Undefined,
    Load,
    Store,
    /// Inserts a debug value.
    Describe,
}

/// Where a debug value finds one of its operands.
#[derive(Clone, Copy)]
pub(super) enum LocationKind {
    None,
    Register,
    Slot,
    Unchanged,
}

/// The part of a message that has not been read. The shim is built from this very version, so a message that
/// ends early is a bug, and panics.
#[derive(Clone, Copy)]
pub(super) struct Words<'a>(pub &'a [u8]);

impl<'a> Words<'a> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn word(&mut self) -> u32 {
        let (word, rest) = self.0.split_first_chunk().expect("a message from the plugin ends early");
        self.0 = rest;
        u32::from_ne_bytes(*word)
    }

    #[inline]
    pub fn number(&mut self) -> usize {
        self.word() as usize
    }

    pub fn list(&mut self) -> impl ExactSizeIterator<Item = u32> + Clone + use<'a> {
        let bytes = 4 * self.number();
        self.take(bytes).as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word))
    }

    #[inline]
    pub fn text(&mut self) -> Cow<'a, str> {
        let bytes = self.number();
        String::from_utf8_lossy(&self.take(bytes.next_multiple_of(4))[..bytes])
    }

    #[inline]
    fn take(&mut self, bytes: usize) -> &'a [u8] {
        self.0.split_off(..bytes).expect("a message from the plugin ends early")
    }
}

/// A reply, or a part of one, that is being written.
#[derive(Default)]
pub(super) struct Reply(pub Vec<u8>);

impl Reply {
    #[inline]
    pub fn word(&mut self, word: u32) {
        self.0.extend_from_slice(&word.to_ne_bytes());
    }

    #[inline]
    pub fn words(&mut self, words: impl IntoIterator<Item = u32>) {
        words.into_iter().for_each(|word| self.word(word));
    }

    #[inline]
    pub fn list(&mut self, words: impl IntoIterator<Item = u32>) {
        let start = self.open_list();
        self.words(words);
        self.close_list(start);
    }

    /// Leaves room for the length of all that is added until [`Self::close_list`].
    #[inline]
    pub fn open_list(&mut self) -> usize {
        self.word(0);
        self.0.len()
    }

    #[inline]
    pub fn close_list(&mut self, start: usize) {
        let length = (self.0.len() - start) as u32 / 4;
        self.0[start - 4..start].copy_from_slice(&length.to_ne_bytes());
    }

    pub fn text(&mut self, text: &str) {
        self.word(text.len() as u32);
        self.0.extend_from_slice(text.as_bytes());
        self.0.resize(self.0.len().next_multiple_of(4), 0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_written_is_read_back() {
        let mut reply = Reply::default();
        reply.text("seven b");
        reply.list([3, u32::MAX]);
        reply.text("");
        let mut words = Words(&reply.0);
        assert_eq!(words.text(), "seven b");
        assert!(words.list().eq([3, u32::MAX]));
        assert!(words.text().is_empty() && words.is_empty());
    }
}
