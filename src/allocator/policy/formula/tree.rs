//! A parsed formula, and its value.

use super::scope::{Bid, BlockFacts, Scope};
use crate::allocator::policy::view::Feature;

pub(super) type BidFlag = fn(&Bid) -> bool;
pub(super) type BlockFeature = fn(&BlockFacts) -> f64;
pub(super) type OfOne = fn(f64) -> f64;

/// The functions of one argument. libm gives the same bits on every machine.
pub(super) const OF_ONE: &[(&str, OfOne)] = &[
    ("abs", f64::abs),
    ("sqrt", f64::sqrt),
    ("exp", libm::exp),
    ("ln", libm::log),
    ("log2", libm::log2),
    ("floor", f64::floor),
];

/// The functions that combine their arguments or, given one, its values for all victims.
pub(super) const OF_TWO: &[(&str, Operator)] = &[("min", Operator::Min), ("max", Operator::Max)];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operator {
    Or,
    And,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Equal,
    Unequal,
    Add,
    Subtract,
    Multiply,
    Divide,
    Power,
    Min,
    Max,
}

pub(super) enum Expression {
    Number(f64),
    Constant(Box<str>),
    Range(Feature),
    Evictor(Feature),
    Bid(BidFlag),
    Block(BlockFeature),
    Apply(OfOne, Box<Expression>),
    Binary(Operator, Box<[Expression; 2]>),
    If(Box<[Expression; 3]>),
    OverVictims(Operator, Box<Expression>),
}

/// Zero and NaN are false.
#[inline]
pub(super) fn is_true(value: f64) -> bool {
    value.abs() > 0.0
}

impl Expression {
    /// If `NARROW`, every step is rounded to a 32-bit float.
    #[inline(always)]
    pub fn value<const NARROW: bool>(&self, scope: &Scope) -> f64 {
        // Half of all nodes are these leaves, which are not worth a call.
        let value = match self {
            Self::Number(number) => *number,
            Self::Range(feature) => scope.range.get(*feature),
            _ => self.unrounded::<NARROW>(scope),
        };
        if NARROW { f64::from(value as f32) } else { value }
    }

    fn unrounded<const NARROW: bool>(&self, scope: &Scope) -> f64 {
        match self {
            Self::Number(_) | Self::Range(_) => self.value::<NARROW>(scope),
            Self::Constant(name) => scope.constants.0.get(&**name).copied().unwrap_or(f64::NAN),
            Self::Evictor(feature) => scope.bid.map_or(f64::NAN, |bid| bid.evictor.get(*feature)),
            Self::Bid(flag) => scope.bid.as_ref().map_or(f64::NAN, |bid| flag(bid).into()),
            Self::Block(feature) => scope.block.as_ref().map_or(f64::NAN, feature),
            Self::Apply(function, argument) => function(argument.value::<NARROW>(scope)),
            Self::Binary(operator, operands) => match (operator, operands[0].value::<NARROW>(scope)) {
                (Operator::Or, left) if is_true(left) => 1.0,
                (Operator::And, left) if !is_true(left) => 0.0,
                (_, left) => operator.apply(left, operands[1].value::<NARROW>(scope)),
            },
            Self::If(parts) => {
                parts[if is_true(parts[0].value::<NARROW>(scope)) { 1 } else { 2 }].value::<NARROW>(scope)
            }
            Self::OverVictims(operator, term) => {
                let victims = scope.bid.iter().flat_map(|bid| bid.victims);
                let terms = victims.map(|&range| term.value::<NARROW>(&Scope { range, ..*scope }));
                terms.reduce(|all, next| operator.apply(all, next)).unwrap_or(0.0)
            }
        }
    }
}

impl Operator {
    #[inline(always)]
    fn apply(self, left: f64, right: f64) -> f64 {
        match self {
            Self::Or => (is_true(left) || is_true(right)).into(),
            Self::And => (is_true(left) && is_true(right)).into(),
            Self::Less => (left < right).into(),
            Self::AtMost => (left <= right).into(),
            Self::Greater => (left > right).into(),
            Self::AtLeast => (left >= right).into(),
            Self::Equal => (left == right).into(),
            Self::Unequal => (left != right).into(),
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Divide => left / right,
            Self::Power => libm::pow(left, right),
            Self::Min => left.min(right),
            Self::Max => left.max(right),
        }
    }

    /// The node for this operator, worked out at once where that cannot change its rounding.
    pub fn of(self, left: Expression, right: Expression) -> Expression {
        if let (&Expression::Number(left), &Expression::Number(right)) = (&left, &right)
            && [left, right].iter().all(|&number| f64::from(number as f32) == number)
        {
            return Expression::Number(self.apply(left, right));
        }
        Expression::Binary(self, Box::new([left, right]))
    }
}
