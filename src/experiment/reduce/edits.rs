//! The ways to make a draft smaller.

use std::ops::Range;
use std::rc::Rc;

use super::draft::{DraftBlock, DraftLine, HeaderEntry, LineEffect, MirDraft, mentions, renumber};
use crate::target::Units;

/// One kind of edit.
pub(super) struct Pass {
    /// How many items it could be applied to.
    pub count: fn(&MirDraft) -> usize,
    /// Applies it to a run of them.
    pub apply: fn(&mut MirDraft, Range<usize>),
}

pub(super) const PASSES: [Pass; 6] = [
    Pass { count: |draft| draft.header.len(), apply: drop_entries },
    Pass { count: |draft| draft.sections.iter().map(|section| section.successors.len()).sum(), apply: cut_edges },
    Pass { count: count_lines, apply: remove_lines },
    Pass { count: |draft| draft.sections.len(), apply: |draft, run| each_section(draft, run, absorb_successor) },
    Pass { count: |draft| draft.sections.len(), apply: |draft, run| each_section(draft, run, bypass) },
    Pass { count: |draft| draft.header.iter().map(|entry| entry.items.len()).sum(), apply: drop_items },
];

/// The header keys that declare what instructions refer to, and how they refer to it.
const DECLARING: [(&str, &str); 4] = [
    ("stack:", "%stack."),
    ("fixedStack:", "%fixed-stack."),
    ("constants:", "%const."),
    ("jumpTable:", "%jump-table."),
];

/// Removes the markers around calls, all at once because llc wants them in pairs.
pub(super) fn drop_call_frames(draft: &mut MirDraft) {
    let lines = draft.sections.iter_mut().flat_map(|section| &mut section.lines);
    lines.for_each(|line| line.removed |= line.text.starts_with("ADJCALLSTACK"));
}

fn count_lines(draft: &MirDraft) -> usize {
    draft.sections.iter().flat_map(|section| &section.lines).filter(|line| !line.removed).count()
}

fn remove_lines(draft: &mut MirDraft, run: Range<usize>) {
    let lines = draft.sections.iter_mut().flat_map(|section| &mut section.lines).filter(|line| !line.removed);
    lines.skip(run.start).take(run.len()).for_each(|line| line.removed = true);
}

/// Whether llc needs `item` of `entry` in order to read the instructions.
fn is_needed(sections: &[DraftBlock], entry: &HeaderEntry, item: &str) -> bool {
    let Some((_, prefix)) = DECLARING.iter().find(|(key, _)| entry.head.starts_with(key)) else { return false };
    let ids: Vec<u32> =
        item.split("id:").skip(1).filter_map(|rest| rest.split([',', '\n', '}']).next()?.trim().parse().ok()).collect();
    let lines = sections.iter().flat_map(|section| section.lines.iter().chain(&section.branches));
    let mut used = lines.filter(|line| !line.removed).flat_map(|line| mentions(&line.text, prefix));
    used.any(|id| ids.is_empty() || ids.contains(&id))
}

fn drop_entries(draft: &mut MirDraft, run: Range<usize>) {
    let mut numbers = 0..;
    draft.header.retain(|entry| {
        !numbers.next().is_some_and(|number| run.contains(&number))
            || entry.head.starts_with("tracksRegLiveness:")
            || entry.items.iter().any(|item| is_needed(&draft.sections, entry, item))
    });
}

fn drop_items(draft: &mut MirDraft, run: Range<usize>) {
    let mut numbers = 0..;
    draft.header.retain_mut(|entry| {
        let old = entry.clone();
        let mut spared = || !numbers.next().is_some_and(|number| run.contains(&number));
        entry.items.retain(|item| spared() || is_needed(&draft.sections, &old, item));
        old.items.is_empty() || !entry.items.is_empty()
    });
}

fn cut_edges(draft: &mut MirDraft, run: Range<usize>) {
    let mut numbers = 0..;
    for section in &mut draft.sections {
        let before = section.successors.len();
        section.successors.retain(|_| !numbers.next().is_some_and(|number| run.contains(&number)));
        if section.successors.len() < before {
            mend_branches(section);
        }
    }
    drop_unreachable(draft);
}

/// Makes a block's branches agree with its remaining successors.
fn mend_branches(section: &mut DraftBlock) {
    let successors = section.successors.iter().map(|successor| successor.0);
    let normal: Vec<u32> = successors.filter(|number| !section.early.contains(number)).collect();
    if normal.len() <= 1 {
        section.branches.clear();
        section.next = normal.first().copied();
    } else {
        section.branches.retain(|branch| mentions(&branch.text, "%bb.").all(|number| normal.contains(&number)));
        section.next = section.next.filter(|next| normal.contains(next));
    }
}

fn drop_unreachable(draft: &mut MirDraft) {
    let positions = draft.positions();
    let (mut reached, mut pending) = (vec![false; draft.sections.len()], vec![0]);
    while let Some(position) = pending.pop() {
        if !std::mem::replace(&mut reached[position], true) {
            pending.extend(draft.sections[position].successors.iter().map(|(number, _)| positions[number]));
        }
    }
    draft.sections.retain(|section| reached[positions[&section.number]]);
}

/// Applies `edit` to each block of `run` that only continues to another, given the position of both.
fn each_section(draft: &mut MirDraft, run: Range<usize>, edit: fn(&mut MirDraft, usize, usize)) {
    let positions = draft.positions();
    for position in run.rev() {
        let section = &draft.sections[position];
        if let ([(next, _)], [], Some(_)) = (&section.successors[..], &section.branches[..], section.next)
            && *next != section.number
        {
            edit(draft, position, positions[next]);
        }
    }
    drop_unreachable(draft);
}

fn leads_to(section: &DraftBlock, number: u32) -> bool {
    section.successors.iter().any(|successor| successor.0 == number)
}

/// Joins a block and the one that only it leads to.
fn absorb_successor(draft: &mut MirDraft, position: usize, next: usize) {
    let number = draft.sections[next].number;
    if next != 0 && draft.sections.iter().filter(|section| leads_to(section, number)).count() == 1 {
        let absorbed = draft.sections[next].clone();
        draft.sections[next].successors.clear();
        let DraftBlock { number, label, live_ins, mut lines, .. } = draft.sections[position].clone();
        lines.extend(absorbed.lines);
        draft.sections[position] = DraftBlock { number, label, live_ins, lines, ..absorbed };
    }
}

/// Sends the predecessors of an empty block straight to its successor.
fn bypass(draft: &mut MirDraft, position: usize, next: usize) {
    let (empty, to) = (draft.sections[position].clone(), draft.sections[next].number);
    let from = empty.number;
    let blocked =
        |section: &DraftBlock| leads_to(section, from) && (leads_to(section, to) || section.early.contains(&from));
    if position == 0 || empty.lines.iter().any(|line| !line.removed) || draft.sections.iter().any(blocked) {
        return;
    }
    let redirect = |number| if number == from { to } else { number };
    for section in draft.sections.iter_mut().filter(|section| leads_to(section, from)) {
        section.successors.iter_mut().for_each(|successor| successor.0 = redirect(successor.0));
        section.branches.iter_mut().for_each(|branch| branch.text = renumber(&branch.text, redirect).into());
        section.next = section.next.map(redirect);
        section.lines.extend(empty.lines.iter().map(values_only));
    }
    let items = draft.header.iter_mut().flat_map(|entry| &mut entry.items);
    items.filter(|item| item.contains("%bb.")).for_each(|item| *item = renumber(item, redirect).into());
}

/// A removed line that still defines its values, but not the registers that a branch may read.
fn values_only(line: &DraftLine) -> DraftLine {
    let results = line.effect.results.iter().filter(|(_, names)| names.iter().all(|&name| name >= Units::LIMIT));
    DraftLine { effect: Rc::new(LineEffect { reads: Vec::new(), results: results.cloned().collect() }), ..line.clone() }
}
