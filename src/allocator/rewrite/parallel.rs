//! Orders register moves that are meant to happen all at once.

use crate::target::Units;

/// A move, by the units that it reads and writes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Move<T> {
    pub from: Units,
    pub to: Units,
    pub payload: T,
}

/// One step of the sequence.
#[derive(Clone, Copy, Debug)]
pub(super) enum Step<T> {
    /// Carry out the move.
    Move(T),
    /// Put the move's source aside, to break a cycle. The caller finishes the move after all the steps.
    SetAside(T),
}

/// Empties `moves` into `step`, never overwriting a source that is still to be read.
pub(super) fn sequence<T: Copy>(moves: &mut Vec<Move<T>>, mut step: impl FnMut(Step<T>)) {
    while !moves.is_empty() {
        let is_safe = |&own: &usize| {
            moves.iter().enumerate().all(|(other, each)| other == own || !each.from.overlaps(moves[own].to))
        };
        match (0..moves.len()).find(is_safe) {
            Some(safe) => step(Step::Move(moves.remove(safe).payload)),
            None => {
                let blocking = moves.iter().position(|each| moves.iter().any(|other| other.to.overlaps(each.from)));
                step(Step::SetAside(moves.remove(blocking.unwrap_or(0)).payload));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every way to move some of five registers to distinct destinations.
    #[test]
    fn every_partial_permutation_arrives() {
        for code in 0..6usize.pow(5) {
            let pairs: Vec<(usize, usize)> =
                (0..5).map(|from| (from, code / 6usize.pow(from as u32) % 6)).filter(|pair| pair.1 < 5).collect();
            if pairs.iter().any(|a| a.0 == a.1 || pairs.iter().any(|b| a != b && a.1 == b.1)) {
                continue;
            }
            let mut moves = pairs
                .iter()
                .map(|&(from, to)| Move { from: Units::single(from), to: Units::single(to), payload: (from, to) })
                .collect();
            let (mut registers, mut aside) = ([0, 1, 2, 3, 4], Vec::new());
            sequence(&mut moves, |step| match step {
                Step::Move((from, to)) => registers[to] = registers[from],
                Step::SetAside((from, to)) => aside.push((registers[from], to)),
            });
            assert!(aside.len() <= pairs.len() / 2, "at most one per cycle");
            aside.into_iter().for_each(|(content, to)| registers[to] = content);
            assert!(pairs.iter().all(|&(from, to)| registers[to] == from), "{pairs:?}");
        }
    }
}
