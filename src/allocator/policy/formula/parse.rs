//! Reads a formula by precedence climbing.

use std::fmt::Display;

use super::features::{self, Role, find, vocabulary};
use super::scope::{Constants, Scope};
use super::tree::{Expression, OF_ONE, OF_TWO, Operator, is_true};
use crate::allocator::policy::view::Feature;
use crate::parameter::closest;

/// These bound the recursion, both here and in evaluation.
const MOST_TERMS: usize = 500;
const DEEPEST: usize = 64;

/// Each operator with its precedence. Of two that begin alike, the longer is first.
const OPERATORS: [(&str, Operator, u8); 13] = [
    ("||", Operator::Or, 1),
    ("&&", Operator::And, 2),
    ("<=", Operator::AtMost, COMPARISON),
    (">=", Operator::AtLeast, COMPARISON),
    ("==", Operator::Equal, COMPARISON),
    ("!=", Operator::Unequal, COMPARISON),
    ("<", Operator::Less, COMPARISON),
    (">", Operator::Greater, COMPARISON),
    ("+", Operator::Add, 4),
    ("-", Operator::Subtract, 4),
    ("*", Operator::Multiply, 5),
    ("/", Operator::Divide, 5),
    ("^", Operator::Power, POWER),
];
const COMPARISON: u8 = 3;
const POWER: u8 = 6;

/// A formula that is there.
pub(crate) struct Parsed {
    pub text: String,
    role: Role,
    root: Expression,
    /// The names that are no features, and so must be constants.
    pub constants: Vec<String>,
    /// The features of ranges that it reads.
    pub features: Vec<Feature>,
    /// Whether it reads a victim's feature outside `sum`, `min` and `max`.
    pub per_victim: bool,
}

impl Parsed {
    #[inline]
    pub fn value(&self, scope: &Scope) -> f64 {
        // Weights and prices are 32-bit floats. Rounding as they do lets a formula repeat their ties.
        if self.role == Role::Priority { self.root.value::<false>(scope) } else { self.root.value::<true>(scope) }
    }

    pub fn holds(&self, scope: &Scope) -> bool {
        is_true(self.value(scope))
    }

    /// Says what is wrong if it uses a name that is neither a feature nor one of `constants`.
    pub fn check(&self, constants: &Constants) -> Result<(), String> {
        let Some(name) = self.constants.iter().find(|&name| !constants.0.contains_key(name)) else { return Ok(()) };
        let known: Vec<_> = vocabulary(self.role).chain(constants.0.keys().cloned()).collect();
        let advice = match closest(name, known.iter().map(String::as_str)) {
            Some(likely) => format!("did you mean `{likely}`? Otherwise set `constants.{name}`"),
            None => format!("set `constants.{name}`, or use one of {}", known.join(", ")),
        };
        Err(format!("unknown name `{name}`; {advice}"))
    }
}

struct Parser<'a> {
    rest: &'a str,
    role: Role,
    terms: usize,
    depth: usize,
    constants: Vec<String>,
    features: Vec<Feature>,
    /// How many features of the range or victim have been met, outside those over all victims.
    own_features: usize,
    /// How many terms over all victims have been met.
    totals: usize,
}

pub(super) fn formula(text: &str, role: Role) -> Result<Parsed, String> {
    let mut parser = Parser {
        rest: text.trim(),
        role,
        terms: 0,
        depth: 0,
        constants: Vec::new(),
        features: Vec::new(),
        own_features: 0,
        totals: 0,
    };
    let root = parser.expression(0)?;
    if !parser.rest.is_empty() {
        return Err(parser.expected("an operator"));
    }
    Ok(Parsed {
        text: text.into(),
        role,
        root,
        constants: parser.constants,
        features: parser.features,
        per_victim: parser.own_features > 0,
    })
}

pub(super) fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic()) && text.chars().all(is_in_word)
}

fn is_in_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || matches!(letter, '_' | '.')
}

impl<'a> Parser<'a> {
    /// Terms joined by operators of precedence `least` or more.
    fn expression(&mut self, least: u8) -> Result<Expression, String> {
        (self.terms, self.depth) = (self.terms + 1, self.depth + 1);
        if self.terms > MOST_TERMS || self.depth > DEEPEST {
            return Err(format!("a formula may have {MOST_TERMS} terms, nested {DEEPEST} deep"));
        }
        let (mut left, mut last) = (self.term()?, 0);
        while let Some(&(sign, operator, precedence)) = OPERATORS.iter().find(|it| self.rest.starts_with(it.0))
            && precedence >= least
        {
            if (last, precedence) == (COMPARISON, COMPARISON) {
                return Err("comparisons do not chain; join them with `&&`".into());
            }
            self.take(sign);
            let right = self.expression(if precedence == POWER { POWER } else { precedence + 1 })?;
            (left, last) = (operator.of(left, right), precedence);
        }
        self.depth -= 1;
        Ok(left)
    }

    fn term(&mut self) -> Result<Expression, String> {
        if self.take("-") {
            return Ok(Expression::Apply(|value| -value, Box::new(self.expression(POWER)?)));
        } else if self.take("!") {
            return Ok(Expression::Apply(|value| (!is_true(value)).into(), Box::new(self.expression(POWER)?)));
        } else if self.take("(") {
            let inner = self.expression(0)?;
            return if self.take(")") { Ok(inner) } else { Err(self.expected("an operator or `)`")) };
        }
        match self.word() {
            "" => Err(self.expected("a number, a name or `(`")),
            name if is_name(name) && self.take("(") => self.call(name),
            name if is_name(name) => self.name(name),
            digits => digits.parse().map(Expression::Number).map_err(|_| format!("`{digits}` is not a number")),
        }
    }

    /// The name or number that comes next.
    fn word(&mut self) -> &'a str {
        let rest = self.rest;
        let end_from =
            |start: usize| rest[start..].find(|letter| !is_in_word(letter)).map_or(rest.len(), |at| start + at);
        let mut end = end_from(0);
        if !is_name(&rest[..end]) && rest[..end].ends_with(['e', 'E']) && rest[end..].starts_with(['+', '-']) {
            end = end_from(end + 1);
        }
        self.take(&rest[..end]);
        &rest[..end]
    }

    fn name(&mut self, name: &str) -> Result<Expression, String> {
        match features::leaf(name) {
            Some(Expression::Evictor(_) | Expression::Bid(_)) if !self.role.evicts() => {
                Err(format!("`{name}` exists only in `eviction.formula` and `eviction.guard`"))
            }
            Some(Expression::Block(_)) if self.role != Role::SplitCost => {
                Err(format!("`{name}` exists only in `splitting.formula`"))
            }
            Some(leaf) => {
                if let Expression::Range(feature) | Expression::Evictor(feature) = leaf {
                    self.features.push(feature);
                }
                self.own_features += usize::from(matches!(leaf, Expression::Range(_)));
                Ok(leaf)
            }
            None if name.contains('.') => {
                let known: Vec<_> = vocabulary(self.role).collect();
                let last = name.rsplit('.').next().filter(|_| !name.starts_with("evictor."));
                let likely = closest(last.unwrap_or(name), known.iter().map(String::as_str));
                Err(unknown("name", name, name.strip_prefix("constants.").or(likely)))
            }
            None if features::is_reserved(name) => Err(self.expected(format_args!("`(` after `{name}`"))),
            None => {
                self.constants.push(name.into());
                Ok(Expression::Constant(name.into()))
            }
        }
    }

    fn call(&mut self, name: &str) -> Result<Expression, String> {
        if !features::functions().any(|known| known == name) {
            let all = features::functions().collect::<Vec<_>>().join(", ");
            return Err(format!(
                "{} (there are {all})",
                unknown("function", name, closest(name, features::functions()))
            ));
        }
        let (own_features, totals) = (self.own_features, self.totals);
        let (first, others) = self.arguments()?;
        let operator = find(OF_TWO, name).unwrap_or(Operator::Add);
        match (name, find(OF_ONE, name), others.len()) {
            (_, Some(function), 0) => Ok(Expression::Apply(function, Box::new(first))),
            (_, Some(_), _) | ("sum", _, 1..) => Err(format!("`{name}` takes one argument")),
            ("if", ..) => {
                let [then, otherwise] = others.try_into().map_err(|_| "write `if(condition, then, otherwise)`")?;
                Ok(Expression::If(Box::new([first, then, otherwise])))
            }
            (.., 1..) => Ok(others.into_iter().fold(first, |all, next| operator.of(all, next))),
            _ if self.role != Role::Cost => {
                Err(format!("`{name}` of one argument runs over all victims, which only `eviction.formula` sees"))
            }
            _ if self.totals > totals => Err("a term over all victims cannot hold another".into()),
            _ => {
                (self.own_features, self.totals) = (own_features, totals + 1);
                Ok(Expression::OverVictims(operator, Box::new(first)))
            }
        }
    }

    /// The first argument and the others, up to the closing bracket.
    fn arguments(&mut self) -> Result<(Expression, Vec<Expression>), String> {
        let (first, mut others) = (self.expression(0)?, Vec::new());
        while self.take(",") {
            others.push(self.expression(0)?);
        }
        if self.take(")") { Ok((first, others)) } else { Err(self.expected("an operator, `,` or `)`")) }
    }

    /// Passes `sign` and the space after it, if it comes next.
    fn take(&mut self, sign: &str) -> bool {
        self.rest.strip_prefix(sign).map(|rest| self.rest = rest.trim_start()).is_some()
    }

    fn expected(&self, what: impl Display) -> String {
        match self.rest.lines().next() {
            None => format!("expected {what} at the end"),
            Some(line) => format!("expected {what} at `{}`", line.chars().take(24).collect::<String>()),
        }
    }
}

fn unknown(what: &str, name: &str, likely: Option<&str>) -> String {
    let advice = likely.map(|likely| format!("; did you mean `{likely}`?"));
    format!("unknown {what} `{name}`{}", advice.unwrap_or_default())
}
