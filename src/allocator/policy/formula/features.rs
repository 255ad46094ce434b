//! The names that a formula may use. docs/policies.md gives their meanings, and a test keeps it complete.

use super::tree::{BidFlag, BlockFeature, Expression, OF_ONE, OF_TWO};
use crate::allocator::policy::view::{Feature, Stage};

/// What a formula decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Weight,
    Priority,
    Guard,
    Cost,
    SplitGuard,
    SplitCost,
}

impl Role {
    pub const ALL: [Self; 6] =
        [Self::Weight, Self::Priority, Self::Guard, Self::Cost, Self::SplitGuard, Self::SplitCost];

    pub fn evicts(self) -> bool {
        matches!(self, Self::Guard | Self::Cost)
    }
}

/// What puts a feature of the evictor in place of the victim's.
const EVICTOR: &str = "evictor.";

const OF_BID: &[(&str, BidFlag)] = &[
    ("for_hint", |bid| bid.for_hint),
    ("for_cheaper", |bid| bid.for_cheaper),
    ("has_alternative", |bid| bid.has_alternative),
];

const OF_BLOCK: &[(&str, BlockFeature)] = &[
    ("block.frequency", |block| block.frequency.into()),
    ("block.loop_depth", |block| block.loop_depth.into()),
    ("block.size", |block| block.size.into()),
    ("block.uses", |block| block.uses.into()),
];

const NUMBERS: &[(&str, f64)] = &[
    ("inf", f64::INFINITY),
    ("assign", Stage::Assign as u8 as f64),
    ("split", Stage::Split as u8 as f64),
    ("split2", Stage::Split2 as u8 as f64),
    ("spill", Stage::Spill as u8 as f64),
    ("done", Stage::Done as u8 as f64),
];

pub(super) fn find<T: Copy>(table: &[(&str, T)], name: &str) -> Option<T> {
    table.iter().find(|entry| entry.0 == name).map(|entry| entry.1)
}

fn names<T>(table: &'static [(&str, T)]) -> impl Iterator<Item = &'static str> {
    table.iter().map(|entry| entry.0)
}

/// The leaf that `name` stands for, unless it is a user's constant.
pub(super) fn leaf(name: &str) -> Option<Expression> {
    if let Some(feature) = name.strip_prefix(EVICTOR) {
        return find(Feature::ALL, feature).map(Expression::Evictor);
    }
    let feature = find(Feature::ALL, name).map(Expression::Range).or(find(OF_BID, name).map(Expression::Bid));
    feature.or(find(OF_BLOCK, name).map(Expression::Block)).or(find(NUMBERS, name).map(Expression::Number))
}

/// The name of every leaf that `role` has.
pub(crate) fn vocabulary(role: Role) -> impl Iterator<Item = String> {
    let of_evictions = names(OF_BID).map(String::from).chain(names(Feature::ALL).map(|it| format!("{EVICTOR}{it}")));
    let of_blocks = names(OF_BLOCK).filter(move |_| role == Role::SplitCost);
    let common = names(Feature::ALL).chain(names(NUMBERS)).chain(of_blocks);
    common.map(String::from).chain(of_evictions.filter(move |_| role.evicts()))
}

/// The name of every function.
pub(crate) fn functions() -> impl Iterator<Item = &'static str> {
    ["if", "sum"].into_iter().chain(names(OF_ONE)).chain(names(OF_TWO))
}

pub(super) fn is_reserved(name: &str) -> bool {
    leaf(name).is_some() || functions().any(|function| function == name)
}
