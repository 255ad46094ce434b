//! What to generate.

use crate::parameter::{choice, parameters};

choice! {
    /// The control flow of a generated function.
    pub enum Shape {
        /// Loop nests, some with a second exit.
        Loops = "loops",
        /// Nested branches, with and without an else.
        Diamonds = "diamonds",
        /// Hot loops with rarely taken paths that make calls.
        ColdCalls = "cold-calls",
        /// A wide switch in a loop, as in an interpreter.
        Switch = "switch",
        /// Cycles with two entries.
        Irreducible = "irreducible",
        /// One block.
        Straight = "straight",
        /// All the others, one inside another.
        Mix = "mix",
    }
}

parameters! {
    /// The parameters of a generated corpus.
    pub struct Recipe {
        /// A built-in target, or the path of a machine file with a `[generate]` table.
        target: String = crate::target::templates::Templates::DEFAULT_TARGET.into();
        /// The control flow.
        shape: Shape = Shape::Mix;
        /// How many functions.
        functions: u32 = 100, 1..=100_000_000;
        /// Instructions per function, on average. High pressure or a wide switch can need more.
        size: u32 = 200, 1..=1_000_000;
        /// Values that are live throughout a function, on average. Temporaries add to them.
        pressure: u32 = 14, 1..=10_000;
        /// How far a function's size and pressure can lie from the average, as a fraction of it.
        spread: f64 = 0.5, 0.0..=1.0;
        /// The share of statements that are calls, besides those on cold paths.
        calls: f64 = 0.04, 0.0..=1.0;
        /// The share of calls that go to an earlier function of the same group of 20.
        local_calls: f64 = 0.0, 0.0..=1.0;
        /// The share of those that may go to any function of the group, and so close a cycle.
        recursion: f64 = 0.05, 0.0..=1.0;
        /// The share of functions that make no calls but those on cold paths.
        leaves: f64 = 0.0, 0.0..=1.0;
        /// The share of functions that take further arguments in callee-saved registers, as with regcall.
        regcall: f64 = 0.0, 0.0..=1.0;
        /// The share of values that keep the copies that a coalescer would remove.
        copies: f64 = 0.1, 0.0..=1.0;
        /// Also copy a value to the class of an operand that would accept its own, as the simplest selector does.
        class_copies: bool = false;
        /// How lopsided branches are: at 0 all ways are equally likely, at 1 one way takes 75% or more.
        skew: f64 = 0.6, 0.0..=1.0;
        /// The share of long-lived values that are floating-point.
        floats: f64 = 0.1, 0.0..=1.0;
        /// The share of long-lived values that are tuples of registers, which are read and written in parts.
        tuples: f64 = 0.0, 0.0..=1.0;
        /// The share of long-lived values that are constants, which can be rematerialised.
        constants: f64 = 0.15, 0.0..=1.0;
        /// The deepest nesting of loops and branches.
        depth: u32 = 3, 1..=16;
        /// Turns of a loop, on average.
        trips: u32 = 16, 2..=1_000_000;
        /// The cases of a wide switch.
        cases: u32 = 120, 2..=100_000;
    }
}
