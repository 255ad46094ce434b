//! What a formula's names refer to.

use std::collections::BTreeMap;

use crate::allocator::policy::view::RangeView;

/// The named numbers that formulas may use. Setting `constants.NAME` declares one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Constants(pub(super) BTreeMap<String, f64>);

/// The eviction that a formula is asked about.
#[derive(Clone, Copy)]
pub(crate) struct Bid<'a> {
    pub evictor: RangeView<'a>,
    /// All who hold the register. A guard sees one at a time, and has none here.
    pub victims: &'a [RangeView<'a>],
    pub for_hint: bool,
    pub for_cheaper: bool,
    pub has_alternative: bool,
}

/// The block that `splitting.formula` is asked about.
#[derive(Clone, Copy)]
pub(crate) struct BlockFacts {
    pub frequency: f32,
    pub loop_depth: u32,
    pub size: u32,
    pub uses: u32,
}

/// Everything that a formula can read.
#[derive(Clone, Copy)]
pub(crate) struct Scope<'a> {
    /// The range in question; in an eviction, a victim.
    pub range: RangeView<'a>,
    pub constants: &'a Constants,
    pub bid: Option<Bid<'a>>,
    pub block: Option<BlockFacts>,
}

impl<'a> Scope<'a> {
    #[inline]
    pub fn new(range: RangeView<'a>, constants: &'a Constants) -> Self {
        Self { range, constants, bid: None, block: None }
    }
}
