//! Tells the builder each block's successors, and which blocks its instructions name.

use rustc_hash::FxHashMap;

use super::body::{Body, Mention, Successor};
use super::context::Context;
use super::error::{Read, fail, malformed};
use crate::ir::Block;
use crate::target::OpcodeFlags;

/// Leaves only the mentions of blocks in `body`. `is_open` says that the text may have been cut short.
pub(super) fn connect(context: &Context, body: &mut Body, is_open: bool) -> Read<()> {
    let (count, blocks) = (body.text.blocks.len(), Numbered::of(body)?);
    let mut all_mentions = std::mem::take(&mut body.mentions);
    let mut rest = &all_mentions[..];
    for block in (0..count).map(Block::new) {
        let insts = body.builder.code().blocks[block.index()];
        let mentions;
        (mentions, rest) = rest.split_at(rest.iter().take_while(|mention| mention.inst.0 < insts.end).count());
        if is_open && block.index() + 1 == count && insts.is_empty() {
            return fail(context.document.len(), "truncated", "the file is truncated: its last block is empty");
        }
        body.text.blocks[block.index()].falls_through = body.builder.runs_on(block) && block.index() + 1 < count;
        add_edges(context, &blocks, body, block, mentions)?;
        for mention in mentions.iter().filter(|mention| !mention.is_table) {
            body.builder.name_block(mention.inst, blocks.get(mention.number, mention.at)?);
        }
    }
    all_mentions.retain(|mention| !mention.is_table);
    body.mentions = all_mentions;
    Ok(())
}

/// The blocks, by the numbers in their labels.
struct Numbered(FxHashMap<u32, Block>);

impl Numbered {
    fn of(body: &Body) -> Read<Self> {
        let mut by_number = FxHashMap::with_capacity_and_hasher(body.text.blocks.len(), Default::default());
        for (index, block) in body.text.blocks.iter().enumerate() {
            if by_number.insert(block.number, Block::new(index)).is_some() {
                return malformed(block.label.start as usize, format_args!("bb.{} is defined twice", block.number));
            }
        }
        Ok(Self(by_number))
    }

    fn get(&self, number: u32, at: u32) -> Read<Block> {
        match self.0.get(&number) {
            Some(&block) => Ok(block),
            None => malformed(at as usize, format_args!("%bb.{number} is not defined")),
        }
    }
}

/// Adds the listed successors, or else those that the instructions and the layout imply.
fn add_edges(context: &Context, blocks: &Numbered, body: &mut Body, block: Block, mentions: &[Mention]) -> Read<()> {
    if let Some(list) = body.successor_lists[block.index()] {
        for &Successor { number, weight, at } in &body.successors[list.range()] {
            body.builder.edge(block, blocks.get(number, at)?, weight);
        }
        return Ok(());
    }
    let last = body.builder.code().block(block).last();
    let is_indirect = last.is_some_and(|last| context.target.opcode(last.opcode).is(OpcodeFlags::INDIRECT));
    for mention in mentions.iter().filter(|mention| is_indirect || !mention.is_table) {
        let table = context.header.jump_tables.get(&mention.number).map_or(&[][..], Vec::as_slice);
        for &number in if mention.is_table { table } else { std::slice::from_ref(&mention.number) } {
            body.builder.edge(block, blocks.get(number, mention.at)?, 0);
        }
    }
    if body.text.blocks[block.index()].falls_through {
        body.builder.edge(block, Block(block.0 + 1), 0);
    }
    Ok(())
}
