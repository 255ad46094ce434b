//! The names that a formula may use. docs/policies.md gives their meanings, and a test keeps it complete.

use super::tree::{Node, OF_ONE, OF_TWO};
use crate::allocator::assign::ranges::{RangeId, Stage};
use crate::allocator::policy::eviction::{Reason, Request};
use crate::allocator::policy::view::RangeView;

/// What a formula decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Weight,
    Priority,
    Guard,
    Cost,
}

impl Role {
    pub const ALL: [Self; 4] = [Self::Weight, Self::Priority, Self::Guard, Self::Cost];

    pub fn evicts(self) -> bool {
        matches!(self, Self::Guard | Self::Cost)
    }
}

/// The eviction that a formula is asked about.
#[derive(Clone, Copy)]
pub(in crate::allocator) struct Bid<'a> {
    pub request: &'a Request<'a>,
    /// All who hold the register. A guard sees one at a time, and has none here.
    pub victims: &'a [RangeId],
}

/// What a formula's names refer to.
#[derive(Clone, Copy)]
pub(in crate::allocator) struct Scope<'a> {
    /// The range in question; in an eviction, a victim.
    pub range: RangeView<'a>,
    pub bid: Option<Bid<'a>>,
}

pub(super) type OfRange = fn(RangeView) -> f64;
pub(super) type OfRequest = fn(&Request) -> f64;

/// What puts a feature of the evictor in place of the victim's.
const EVICTOR: &str = "evictor.";

pub(super) const OF_RANGE: &[(&str, OfRange)] = &[
    ("weight", |range| range.weight().into()),
    ("reads", |range| range.reads().into()),
    ("writes", |range| range.writes().into()),
    ("read_writes", |range| range.read_writes().into()),
    ("induction_writes", |range| range.induction_writes().into()),
    ("accesses", |range| range.accesses().into()),
    ("uses", |range| range.uses().into()),
    ("size", |range| range.size().into()),
    ("hints", |range| range.hints().into()),
    ("hinted", |range| range.is_hinted().into()),
    ("known_hint", |range| range.has_known_hint().into()),
    ("in_hint", |range| range.is_in_hint().into()),
    ("stage", |range| (range.stage() as u8).into()),
    ("hottest", |range| range.hottest().into()),
    ("start_frequency", |range| range.end_frequencies()[0].into()),
    ("end_frequency", |range| range.end_frequencies()[1].into()),
    ("rematerialisable", |range| range.is_rematerialisable().into()),
    ("bytes", |range| range.bytes().into()),
    ("calls", |range| range.calls().0.into()),
    ("call_frequency", |range| range.calls().1.into()),
    ("local", |range| range.is_local().into()),
    ("registers", |range| range.registers().into()),
    ("can_move", |range| range.can_move().into()),
    ("class_priority", |range| range.class_priority().into()),
    ("distance_to_end", |range| range.distance_to_end().into()),
    ("jitter", |range| range.jitter().into()),
];

pub(super) const OF_REQUEST: &[(&str, OfRequest)] = &[
    ("for_hint", |request| (request.reason == Reason::Hint).into()),
    ("for_cheaper", |request| (request.reason == Reason::Cheaper).into()),
    ("has_alternative", |request| request.has_alternative.into()),
];

pub(super) const NUMBERS: &[(&str, f64)] = &[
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
pub(super) fn leaf(name: &str) -> Option<Node> {
    if let Some(feature) = name.strip_prefix(EVICTOR) {
        return find(OF_RANGE, feature).map(Node::Evictor);
    }
    let feature = find(OF_RANGE, name).map(Node::Range).or(find(OF_REQUEST, name).map(Node::Request));
    feature.or(find(NUMBERS, name).map(Node::Number))
}

/// The name of every leaf that `role` has.
pub(super) fn vocabulary(role: Role) -> impl Iterator<Item = String> {
    let of_evictions = names(OF_REQUEST).map(String::from).chain(names(OF_RANGE).map(|it| format!("{EVICTOR}{it}")));
    names(OF_RANGE).chain(names(NUMBERS)).map(String::from).chain(of_evictions.filter(move |_| role.evicts()))
}

/// The name of every function.
pub(super) fn functions() -> impl Iterator<Item = &'static str> {
    ["if", "sum"].into_iter().chain(names(OF_ONE)).chain(names(OF_TWO))
}

pub(super) fn is_reserved(name: &str) -> bool {
    leaf(name).is_some() || functions().any(|function| function == name)
}
