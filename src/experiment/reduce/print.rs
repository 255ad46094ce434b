//! Writes a draft as MIR, so that nothing is read that is not defined.

use std::fmt::{self, Write};

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::draft::{DraftBlock, DraftLine, MirDraft, renumber};

impl fmt::Display for MirDraft {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let positions = self.positions();
        let mut function = String::new();
        for entry in &self.header {
            function.extend([&entry.head].into_iter().chain(&entry.items).map(|text| &**text));
        }
        // A jump table may name a block that is gone.
        let last = self.sections.last().map_or(0, |section| section.number);
        let mut function = renumber(&function, |number| if positions.contains_key(&number) { number } else { last });
        function.push_str("body: |\n");
        let live_ins = self.live_ins(&positions);
        for (position, section) in self.sections.iter().enumerate() {
            self.write_section(&mut function, position, self.live_out(section, &positions, &live_ins))?;
        }
        out.write_str(&self.preamble)?;
        if let Some(declarations) = &self.declarations {
            let is_word = |next: char| next.is_alphanumeric() || "_.$".contains(next);
            let used = |symbol: &str| function.split(symbol).skip(1).any(|rest| !rest.starts_with(is_word));
            declarations
                .iter()
                .filter(|(symbol, _)| used(symbol))
                .try_for_each(|(_, line)| writeln!(out, "  {line}"))?;
            out.write_str("...\n")?;
        }
        write!(out, "---\n{function}...\n")
    }
}

impl MirDraft {
    /// Where each block number is in the layout.
    pub fn positions(&self) -> FxHashMap<u32, usize> {
        self.sections.iter().enumerate().map(|(position, section)| (section.number, position)).collect()
    }

    fn live_ins(&self, positions: &FxHashMap<u32, usize>) -> Vec<FixedBitSet> {
        let mut live_ins = vec![FixedBitSet::with_capacity(self.names); self.sections.len()];
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (position, section) in self.sections.iter().enumerate().rev() {
                let mut live = self.live_out(section, positions, &live_ins);
                section.lines.iter().chain(&section.branches).rev().for_each(|line| cross(line, &mut live, |_| {}));
                changed |= live != live_ins[position];
                live_ins[position] = live;
            }
        }
        live_ins
    }

    fn live_out(
        &self,
        section: &DraftBlock,
        positions: &FxHashMap<u32, usize>,
        live_ins: &[FixedBitSet],
    ) -> FixedBitSet {
        let mut live = FixedBitSet::with_capacity(self.names);
        section.successors.iter().for_each(|(number, _)| live.union_with(&live_ins[positions[number]]));
        live
    }

    fn write_section(&self, out: &mut String, position: usize, mut live: FixedBitSet) -> fmt::Result {
        let section = &self.sections[position];
        let mut texts = Vec::new();
        for line in section.lines.iter().chain(&section.branches).rev() {
            texts.extend((!line.removed).then_some((&*line.text, "")));
            cross(line, &mut live, |result| texts.push((result, " = IMPLICIT_DEF")));
        }
        writeln!(out, "  bb.{}{}", section.number, section.label)?;
        let successors = section.successors.iter().map(|(number, weight)| match section.successors.len() {
            1 => format!("%bb.{number}"),
            _ => format!("%bb.{number}({weight:#010x})"),
        });
        let falls_off = section.successors.is_empty() && section.branches.is_empty();
        write_list(out, "successors", successors.collect(), falls_off)?;
        let live_ins = section.live_ins.iter().filter(|(_, units)| units.iter().any(|unit| live.contains(unit)));
        write_list(out, "liveins", live_ins.map(|(name, _)| name.clone()).collect(), false)?;
        texts.iter().rev().try_for_each(|(text, rest)| writeln!(out, "    {text}{rest}"))?;
        let below = self.sections.get(position + 1).map(|below| below.number);
        if let Some(next) = section.next.filter(|&next| Some(next) != below) {
            out.push_str("    ");
            self.target.write_jump(out, next);
            out.push('\n');
        }
        Ok(())
    }
}

fn write_list(out: &mut String, key: &str, items: Vec<String>, even_if_empty: bool) -> fmt::Result {
    match items.is_empty() {
        true if even_if_empty => writeln!(out, "    {key}:"),
        true => Ok(()),
        false => writeln!(out, "    {key}: {}", items.join(", ")),
    }
}

/// Steps `live` back over `line`. If that is removed, `missed` gets each of its results that is still read.
fn cross<'a>(line: &'a DraftLine, live: &mut FixedBitSet, mut missed: impl FnMut(&'a str)) {
    for (spelling, names) in &line.effect.results {
        if line.removed && names.iter().any(|&name| live.contains(name)) {
            missed(spelling);
        }
        names.iter().for_each(|&name| live.remove(name));
    }
    if !line.removed {
        live.extend(line.effect.reads.iter().copied());
    }
}
