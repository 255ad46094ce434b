//! The MIR text of the function in hand.

use std::fmt::Write;

use crate::target::{ClassId, Target};

/// Certainty, as MIR writes a branch probability.
const CERTAIN: f64 = (1u32 << 31) as f64;

/// A virtual register.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Value {
    pub number: u32,
    pub class: ClassId,
}

pub(super) struct Listing {
    target: &'static Target,
    /// The finished blocks, and the label of the open one.
    blocks: String,
    /// The open block's instructions, which its successors must precede.
    open: String,
    jump_tables: Vec<Vec<u32>>,
    block_count: u32,
    value_count: u32,
    pub instructions: u32,
    pub has_calls: bool,
    /// More lines for the header.
    pub header: String,
}

impl Listing {
    /// Opens the entry block.
    pub fn new(target: &'static Target, size: u32, arguments: &[String]) -> Self {
        let mut blocks = String::with_capacity(80 * size as usize);
        blocks.push_str("  bb.0:\n");
        let mut open = String::with_capacity(4096);
        if !arguments.is_empty() {
            open.extend(["    liveins: ", &arguments.join(", "), "\n"]);
        }
        let (block_count, value_count, instructions) = (1, 0, 0);
        Self {
            target,
            blocks,
            open,
            jump_tables: Vec::new(),
            block_count,
            value_count,
            instructions,
            has_calls: false,
            header: String::new(),
        }
    }

    pub fn new_value(&mut self, class: ClassId) -> Value {
        self.value_count += 1;
        Value { number: self.value_count - 1, class }
    }

    pub fn new_block(&mut self) -> u32 {
        self.block_count += 1;
        self.block_count - 1
    }

    pub fn new_jump_table(&mut self, blocks: Vec<u32>) -> u32 {
        self.jump_tables.push(blocks);
        self.jump_tables.len() as u32 - 1
    }

    #[inline]
    pub fn text(&mut self, text: &str) {
        self.open.push_str(text);
    }

    #[inline]
    pub fn number(&mut self, prefix: &str, number: impl Into<i64>) {
        push_number(&mut self.open, prefix, number.into());
    }

    pub fn class(&mut self, value: Value) {
        self.open.push(':');
        self.open.push_str(self.target.class(value.class).name);
    }

    pub fn copy(&mut self, to: Value, from: Value) {
        self.start_copy(to);
        self.number("%", from.number);
        self.text("\n");
    }

    pub fn copy_register(&mut self, to: Value, register: &str) {
        self.start_copy(to);
        self.open.extend([register, "\n"]);
    }

    pub fn copy_to_register(&mut self, name: &str, from: Value) {
        self.instructions += 1;
        self.open.extend(["    $", name]);
        self.number(" = COPY %", from.number);
        self.text("\n");
    }

    fn start_copy(&mut self, to: Value) {
        self.instructions += 1;
        self.number("    %", to.number);
        self.class(to);
        self.text(" = COPY ");
    }

    pub fn open_block(&mut self, block: u32) {
        push_number(&mut self.blocks, "\n  bb.", block.into());
        self.blocks.push_str(":\n");
    }

    /// Ends the open block. Each successor comes with its probability.
    pub fn close_block(&mut self, successors: &[(u32, f64)]) {
        let mut separator = "    successors: %bb.";
        for &(block, probability) in successors {
            push_number(&mut self.blocks, std::mem::replace(&mut separator, ", %bb."), block.into());
            write!(self.blocks, "({:#010x})", (probability * CERTAIN).round() as u32).expect("strings grow");
        }
        if !successors.is_empty() {
            self.blocks.push('\n');
        }
        self.blocks.push_str(&self.open);
        self.open.clear();
    }

    /// Appends the function's document, once its last block is closed.
    pub fn finish(self, name: &str, jump_table_kind: &str, out: &mut String) {
        out.extend(["---\nname: ", name, "\ntracksRegLiveness: true\nnoPhis: true\nisSSA: false\n", &self.header]);
        if self.has_calls {
            out.push_str("frameInfo:\n  adjustsStack: true\n  hasCalls: true\n  maxCallFrameSize: 0\n");
        }
        if !self.jump_tables.is_empty() {
            out.extend(["jumpTable:\n  kind: ", jump_table_kind, "\n  entries:\n"]);
        }
        for (id, table) in (0..).zip(&self.jump_tables) {
            push_number(out, "    - id: ", id);
            let mut separator = "\n      blocks: [ '%bb.";
            for &block in table {
                push_number(out, std::mem::replace(&mut separator, "', '%bb."), block.into());
            }
            out.push_str("' ]\n");
        }
        out.extend(["body: |\n", &self.blocks, "...\n"]);
    }
}

#[inline]
fn push_number(out: &mut String, prefix: &str, number: i64) {
    out.push_str(prefix);
    out.push_str(itoa::Buffer::new().format(number));
}
