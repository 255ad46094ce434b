//! The set of needs at one point of the program, searchable by value and by place.

use super::bits::Piece;
use crate::ir::InstId;
use crate::target::Units;

/// The side of a need that says which bits of the input's state are needed.
pub(super) const NAME: usize = 0;
/// The side of a need that says where in the allocated state they must be.
pub(super) const PLACE: usize = 1;

/// The spaces below this number are registers, on both sides.
pub(super) const REGISTERS: u32 = Units::LIMIT as u32;

const END: u32 = u32::MAX;

/// A claim that some bits of an input value, or of a fixed register of the input, are in a place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Need {
    /// The space on each side.
    pub space: [u32; 2],
    /// The first bit on each side.
    pub at: [u16; 2],
    /// The length. Zero marks a removed entry.
    pub bits: u16,
    /// The operand of `reader` that has the need.
    pub operand: u16,
    /// The allocated instruction that has the need.
    pub reader: InstId,
    /// For a lost need, the allocated instruction that overwrote its place.
    pub culprit: InstId,
}

impl Need {
    /// `bits` of it, from its bit `skip`.
    #[inline]
    pub fn part(self, skip: u16, bits: u16) -> Self {
        Self { at: [self.at[NAME] + skip, self.at[PLACE] + skip], bits, ..self }
    }

    /// The same with one side changed.
    #[inline]
    pub fn with(mut self, side: usize, space: u32, at: u16) -> Self {
        (self.space[side], self.at[side]) = (space, at);
        self
    }

    /// Whether a fixed register is needed in itself.
    #[inline]
    pub fn is_home(&self) -> bool {
        self.space[NAME] == self.space[PLACE] && self.at[NAME] == self.at[PLACE]
    }

    /// Whether it implies `other`, which is in the same space of names.
    #[inline]
    fn covers(&self, other: &Self) -> bool {
        let skip = other.at[NAME].wrapping_sub(self.at[NAME]);
        self.space[PLACE] == other.space[PLACE]
            && skip == other.at[PLACE].wrapping_sub(self.at[PLACE])
            && u32::from(skip) + u32::from(other.bits) <= u32::from(self.bits)
    }
}

/// The part of a need that lay in an operand.
#[derive(Clone, Copy)]
pub(super) struct Cut {
    pub need: Need,
    /// Where in the operand it started.
    pub offset: u16,
}

struct ListedNeed {
    need: Need,
    next: [u32; 2],
}

/// Each need is on two lists: that of its name's space and that of its place's. A removed one is
/// unlinked by the next search that meets it.
pub(super) struct Needs {
    entries: Vec<ListedNeed>,
    heads: [Vec<u32>; 2],
    /// Per side, the spaces of registers that have had a need since the last [`Self::drain`].
    busy: [[u64; 2]; 2],
    /// A stack of what has been taken out and not yet dealt with.
    cuts: Vec<Cut>,
}

impl Needs {
    pub fn new(names: u32, places: u32) -> Self {
        let heads = [vec![END; names as usize], vec![END; places as usize]];
        Self { entries: Vec::with_capacity(64), heads, busy: [[0; 2]; 2], cuts: Vec::new() }
    }

    /// Adds `need`, unless it is implied already.
    #[inline]
    pub fn add(&mut self, need: Need) {
        let (mut previous, mut index) = (END, self.heads[NAME][need.space[NAME] as usize]);
        while let Some(&ListedNeed { need: known, next }) = self.entries.get(index as usize) {
            if known.bits == 0 {
                *self.link(NAME, need.space[NAME], previous) = next[NAME];
            } else if known.covers(&need) {
                return;
            } else {
                previous = index;
            }
            index = next[NAME];
        }
        self.push(need);
    }

    /// Adds `need` without looking whether it is new.
    #[inline(always)]
    pub fn push(&mut self, need: Need) {
        let index = self.entries.len() as u32;
        for (busy, space) in self.busy.iter_mut().zip(need.space) {
            if let Some(word) = busy.get_mut(space as usize / 64) {
                *word |= 1 << (space % 64);
            }
        }
        let [names, places] = &mut self.heads;
        let by_name = std::mem::replace(&mut names[need.space[NAME] as usize], index);
        let by_place = std::mem::replace(&mut places[need.space[PLACE] as usize], index);
        self.entries.push(ListedNeed { need, next: [by_name, by_place] });
    }

    /// Removes the needs that `known` implies.
    pub fn remove(&mut self, known: &Need) {
        let mut index = self.heads[NAME][known.space[NAME] as usize];
        while let Some(entry) = self.entries.get_mut(index as usize) {
            if known.covers(&entry.need) {
                entry.need.bits = 0;
            }
            index = entry.next[NAME];
        }
    }

    /// Removes every need of the name `space` for which `is_met` holds, up to the first for which it does not.
    #[inline]
    pub fn meet(&mut self, space: u32, is_met: impl Fn(&Need) -> bool) -> Result<(), Need> {
        let mut index = std::mem::replace(&mut self.heads[NAME][space as usize], END);
        while let Some(entry) = self.entries.get_mut(index as usize) {
            if entry.need.bits != 0 && !is_met(&entry.need) {
                return Err(entry.need);
            }
            (entry.need.bits, index) = (0, entry.next[NAME]);
        }
        Ok(())
    }

    /// Takes out whatever lies in `region` on `side`, for [`Self::pop`] to hand over. Returns its mark.
    #[inline(always)]
    pub fn take(&mut self, side: usize, region: &[Piece]) -> usize {
        let mark = self.cuts.len();
        for piece in region {
            if self.heads[side][piece.space as usize] != END {
                self.take_piece(side, *piece);
            }
        }
        mark
    }

    #[inline(never)]
    fn take_piece(&mut self, side: usize, piece: Piece) {
        let mut index = std::mem::replace(&mut self.heads[side][piece.space as usize], END);
        while let Some(entry) = self.entries.get_mut(index as usize) {
            let (need, next) = (entry.need, entry.next[side]);
            let (first, last) = (need.at[side], need.at[side] + need.bits);
            let (start, end) = (first.max(piece.at), last.min(piece.at + piece.bits));
            if start < end {
                entry.need.bits = 0;
                let offset = piece.offset + (start - piece.at);
                self.cuts.push(Cut { need: need.part(start - first, end - start), offset });
                if first < start {
                    self.push(need.part(0, start - first));
                }
                if end < last {
                    self.push(need.part(end - first, last - end));
                }
            } else if need.bits != 0 {
                entry.next[side] = std::mem::replace(&mut self.heads[side][piece.space as usize], index);
            }
            index = next;
        }
    }

    /// The next of the cuts made since `mark`.
    #[inline]
    pub fn pop(&mut self, mark: usize) -> Option<Cut> {
        if self.cuts.len() > mark { self.cuts.pop() } else { None }
    }

    /// Forgets the cuts made since `mark`.
    #[inline]
    pub fn discard(&mut self, mark: usize) {
        self.cuts.truncate(mark);
    }

    /// The units that needs may involve on `side`. A space has at most two units.
    #[inline]
    pub fn busy_units(&self, side: usize) -> Units {
        let spaces = u128::from(self.busy[side][0]) | u128::from(self.busy[side][1]) << 64;
        Units(spaces | spaces << 1)
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Every need.
    pub fn iter(&self) -> impl Iterator<Item = Need> {
        self.entries.iter().map(|entry| entry.need).filter(|need| need.bits != 0)
    }

    /// Moves every need to `out`.
    pub fn drain(&mut self, out: &mut Vec<Need>) {
        self.busy = [[0; 2]; 2];
        let [names, places] = self.heads.each_mut().map(Vec::as_mut_slice);
        for ListedNeed { need, .. } in &self.entries {
            names[need.space[NAME] as usize] = END;
            places[need.space[PLACE] as usize] = END;
            if need.bits != 0 {
                out.push(*need);
            }
        }
        self.entries.clear();
    }

    /// The link that follows entry `previous`, or that starts the list.
    #[inline]
    fn link(&mut self, side: usize, space: u32, previous: u32) -> &mut u32 {
        match self.entries.get_mut(previous as usize) {
            Some(entry) => &mut entry.next[side],
            None => &mut self.heads[side][space as usize],
        }
    }
}
