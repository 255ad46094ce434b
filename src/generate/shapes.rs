//! Control flow. Each construct is given the instruction count at which it should end.

use std::ops::RangeInclusive;

use super::Shape;
use super::builder::Builder;

/// The size of an outermost construct, in instructions.
const CONSTRUCT_SIZE: RangeInclusive<u32> = 30..=160;
/// No construct starts in less room than this, except a function's first.
const LEAST_ROOM: u32 = 14;
/// The statements between two constructs, and those of a switch case.
const RUN: RangeInclusive<u32> = 1..=3;
const CASE: RangeInclusive<u32> = 1..=2;
/// The variables of a loop body or an arm.
const LOCALS: RangeInclusive<u32> = 0..=2;
/// A cold path is taken once in this many times.
const COLD_ODDS: RangeInclusive<u32> = 100..=2000;
/// The share of loops that have a second exit, and of branches that have an else.
const SECOND_EXITS: f64 = 0.3;
const ELSES: f64 = 0.6;
/// The scopes on an irreducible cycle.
const CYCLE_LENGTH: RangeInclusive<u32> = 2..=4;
/// In a mix, the share of functions with a wide switch, and the cases of other switches.
const WIDE_SWITCHES: f64 = 0.03;
const NARROW_SWITCH: RangeInclusive<u32> = 3..=8;
/// At a skew of 1, the likeliest case is about this many times as likely as the least.
const CASE_ODDS: f64 = 100.0;

#[derive(Clone, Copy)]
enum Construct {
    Loop,
    Diamond,
    ColdPath,
    LoopWithColdPaths,
    NarrowSwitch,
    Interpreter,
    Irreducible,
}

const MIX: &[Construct] = {
    use Construct::*;
    &[
        Loop,
        Loop,
        Loop,
        Loop,
        Diamond,
        Diamond,
        Diamond,
        Diamond,
        ColdPath,
        LoopWithColdPaths,
        NarrowSwitch,
        Irreducible,
    ]
};

impl Builder<'_> {
    /// Statements and constructs in turn, until the function has `end` instructions.
    pub fn sequence(&mut self, end: u32) {
        let mut is_first = self.depth == 0;
        loop {
            self.statements(RUN);
            let room = end.saturating_sub(self.listing.instructions);
            let fits = is_first || room >= LEAST_ROOM && self.depth < self.recipe.depth;
            if let Some(construct) = fits.then(|| self.choose_construct(is_first)).flatten() {
                let size = self.dice.between(if self.depth == 0 { CONSTRUCT_SIZE } else { room / 2..=room });
                let end = self.listing.instructions + size.min(room);
                self.nested(|this| this.build(construct, end));
            }
            is_first = false;
            if self.listing.instructions >= end {
                return;
            }
        }
    }

    fn choose_construct(&mut self, is_first: bool) -> Option<Construct> {
        Some(match self.recipe.shape {
            Shape::Straight => return None,
            Shape::Loops => Construct::Loop,
            Shape::Diamonds => Construct::Diamond,
            Shape::ColdCalls => Construct::LoopWithColdPaths,
            Shape::Switch => Construct::Interpreter,
            Shape::Irreducible => Construct::Irreducible,
            Shape::Mix if is_first && self.dice.chance(WIDE_SWITCHES) => Construct::Interpreter,
            Shape::Mix => *self.dice.pick(MIX),
        })
    }

    fn build(&mut self, construct: Construct, end: u32) {
        match construct {
            Construct::Loop if self.dice.chance(SECOND_EXITS) => self.loop_with_second_exit(end),
            Construct::Loop => self.repeat(|this| this.scope(end)),
            Construct::Diamond if self.dice.chance(ELSES) => self.diamond(end),
            Construct::Diamond => {
                let probability = self.skewed();
                self.maybe(probability, |this| this.scope(end));
            }
            Construct::ColdPath => self.cold_path(),
            Construct::LoopWithColdPaths => self.repeat(|this| this.cold_paths(end)),
            Construct::NarrowSwitch => {
                let cases = self.dice.between(NARROW_SWITCH);
                self.switch(cases);
            }
            Construct::Interpreter => self.repeat(|this| this.switch(this.recipe.cases)),
            Construct::Irreducible => self.irreducible(end),
        }
    }

    fn statements(&mut self, count: RangeInclusive<u32>) {
        (0..self.dice.between(count)).for_each(|_| self.statement());
    }

    fn scope(&mut self, end: u32) {
        let locals = self.dice.between(LOCALS);
        self.with_locals(locals, |this| this.sequence(end));
    }

    /// A scope that takes one of `parts` equal parts of the room before `end`.
    fn part(&mut self, parts: u32, end: u32) {
        self.scope(self.listing.instructions + end.saturating_sub(self.listing.instructions) / parts);
    }

    /// A branch probability, on either side of a half.
    fn skewed(&mut self) -> f64 {
        let lean = self.recipe.skew * (1.0 + self.dice.fraction()) / 4.0;
        if self.dice.chance(0.5) { 0.5 + lean } else { 0.5 - lean }
    }

    /// The probability of leaving a loop at the end of a turn.
    fn leaving(&mut self) -> f64 {
        1.0 / f64::from(self.dice.between(2..=2 * self.recipe.trips - 2))
    }

    fn repeat(&mut self, body: impl FnOnce(&mut Self)) {
        let mut header = self.join();
        self.fall_into(&mut header);
        body(self);
        let (mut after, leaving) = (self.label(), self.leaving());
        self.branch(&mut header, 1.0 - leaving, &mut after);
    }

    fn loop_with_second_exit(&mut self, end: u32) {
        let (mut header, mut rest, mut after) = (self.join(), self.label(), self.join());
        let leaving = self.leaving() / 2.0;
        self.fall_into(&mut header);
        self.statements(RUN);
        self.branch(&mut after, leaving, &mut rest);
        self.scope(end);
        self.branch(&mut header, 1.0 - leaving, &mut after);
    }

    fn diamond(&mut self, end: u32) {
        let (mut first, mut second, mut after) = (self.label(), self.label(), self.join());
        let probability = self.skewed();
        self.branch(&mut second, probability, &mut first);
        self.part(2, end);
        self.jump(&mut after);
        self.enter(&second);
        self.scope(end);
        self.fall_into(&mut after);
    }

    /// A branch without an else, which makes a critical edge.
    fn maybe(&mut self, probability: f64, body: impl FnOnce(&mut Self)) {
        let (mut arm, mut after) = (self.label(), self.join());
        self.branch(&mut after, 1.0 - probability, &mut arm);
        body(self);
        self.fall_into(&mut after);
    }

    fn cold_path(&mut self) {
        let probability = 1.0 / f64::from(self.dice.between(COLD_ODDS));
        self.maybe(probability, |this| {
            this.call();
            this.statements(CASE);
        });
    }

    fn cold_paths(&mut self, end: u32) {
        loop {
            self.statements(RUN);
            self.nested(Self::cold_path);
            self.statements(RUN);
            if self.listing.instructions >= end {
                return;
            }
        }
    }

    fn switch(&mut self, cases: u32) {
        let weight = |_| 1.0 / (1.0 + self.recipe.skew * CASE_ODDS * self.dice.fraction());
        let weights: Vec<f64> = (0..cases).map(weight).collect();
        let labels = self.dispatch(&weights);
        let mut after = self.join();
        for label in &labels {
            self.enter(label);
            self.statements(CASE);
            self.jump(&mut after);
        }
        self.enter(&after);
    }

    /// A cycle that is entered at its first block or at another, so that no block dominates the rest.
    fn irreducible(&mut self, end: u32) {
        let length = self.dice.between(CYCLE_LENGTH);
        let side_entry = self.dice.between(1..=length - 1);
        let (mut first, mut side, probability) = (self.join(), self.join(), self.skewed());
        self.branch(&mut side, probability, &mut first);
        for position in 0..length {
            if position == side_entry {
                self.fall_into(&mut side);
            }
            self.part(length - position, end);
        }
        let (mut after, leaving) = (self.label(), self.leaving());
        self.branch(&mut first, 1.0 - leaving, &mut after);
    }
}
