//! Gives out spill slots. Values that are never live together share one, even if their sizes differ.

use crate::allocator::job::Job;
use crate::analysis::Interval;
use crate::analysis::interference::timeline::Timeline;
use crate::ir::{Slot, SlotShape};

/// Up to 64 slots, and where each is in use.
#[derive(Debug, Default)]
struct Group {
    timeline: Timeline,
    slots: Vec<Slot>,
}

/// The pass and its buffers.
#[derive(Debug, Default)]
pub(super) struct SlotColouring {
    shapes: Vec<SlotShape>,
    groups: Vec<Group>,
    groups_in_use: usize,
    shared: bool,
}

/// Only this many groups are searched, which keeps the time linear when thousands of values are in memory at once.
const GROUPS: usize = 8;

impl SlotColouring {
    pub fn start(&mut self, job: &Job) {
        self.shapes.clear();
        self.groups_in_use = 0;
        // A second return revives values that look dead.
        self.shared = job.params.spilling.share_slots && !job.function.calls.iter().any(|call| call.returns_twice);
    }

    /// A slot that nothing else ever uses.
    pub fn private(&mut self, shape: SlotShape) -> Slot {
        self.shapes.push(shape);
        Slot::new(self.shapes.len() - 1)
    }

    pub fn shapes(&self) -> &[SlotShape] {
        &self.shapes
    }

    /// A slot with room for `shape` that is free throughout `live`. Frames are smallest if the largest ask first.
    pub fn take(&mut self, job: &Job, shape: SlotShape, live: &[Interval]) -> Slot {
        if !self.shared {
            return self.private(shape);
        }
        let has_room = |slot: Slot| self.shapes[slot].bytes >= shape.bytes && self.shapes[slot].align >= shape.align;
        let found = self.groups[..self.groups_in_use].iter().enumerate().find_map(|(number, group)| {
            let busy = live.iter().fold(0, |busy, &interval| busy | group.timeline.any(interval));
            let fits = |&bit: &usize| busy >> bit & 1 == 0 && has_room(group.slots[bit]);
            (0..group.slots.len()).find(fits).map(|bit| (number, bit))
        });
        let Some((number, bit)) = found.or_else(|| self.open(job, shape)) else { return self.private(shape) };
        live.iter().for_each(|&interval| self.groups[number].timeline.take(interval, 1 << bit));
        self.groups[number].slots[bit]
    }

    fn open(&mut self, job: &Job, shape: SlotShape) -> Option<(usize, usize)> {
        if self.groups[..self.groups_in_use].last().is_none_or(|last| last.slots.len() == 64) {
            if self.groups_in_use == GROUPS {
                return None;
            }
            self.groups.resize_with(self.groups.len().max(self.groups_in_use + 1), Group::default);
            let group = &mut self.groups[self.groups_in_use];
            group.slots.clear();
            group.timeline.fill(std::iter::repeat_n(0, job.points.end() as usize));
            self.groups_in_use += 1;
        }
        let slot = self.private(shape);
        let slots = &mut self.groups[self.groups_in_use - 1].slots;
        slots.push(slot);
        Some((self.groups_in_use - 1, slots.len() - 1))
    }
}
