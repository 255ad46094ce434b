//! The state of one function while it is generated, and its long-lived values.
//!
//! A *pinned* variable keeps one virtual register through branches and loops, as after coalescing.
//! A *loose* one gets a new register at each change and copies at each join, as before it.

use super::dice::Dice;
use super::listing::{Listing, Value};
use super::local_calls::LocalCalls;
use super::repertoire::{Bank, Repertoire, VariableKind};
use super::{Generator, Recipe};
use crate::target::Target;

/// The most variables from outside that one loop or branch changes.
const MOST_CARRIED: usize = 5;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum VariableRole {
    Constant,
    Pinned,
    Loose,
}

#[derive(Clone, Copy)]
pub(super) struct Variable<'a> {
    pub value: Value,
    pub kind: &'a VariableKind,
    pub role: VariableRole,
    /// The nesting depth at which it was defined.
    pub depth: u32,
    /// Whether its present value has been used. If not, replacing it would leave dead code.
    pub is_read: bool,
}

pub(super) struct Builder<'a> {
    pub recipe: &'a Recipe,
    pub target: &'static Target,
    pub repertoire: &'a Repertoire,
    pub local_calls: Option<&'a LocalCalls>,
    pub seed: u64,
    /// The function's number.
    pub index: u32,
    /// The share of its statements that are calls.
    pub calls: f64,
    pub dice: Dice,
    pub listing: Listing,
    /// The variables in scope, the innermost last.
    pub variables: Vec<Variable<'a>>,
    /// The variables that the present scope may change.
    pub writable: Vec<usize>,
    /// The number of loops and branches around the present point.
    pub depth: u32,
}

impl<'a> Builder<'a> {
    /// Generates function number `index`.
    pub fn function(generator: &'a Generator, seed: u64, index: u32) -> Listing {
        let Generator { recipe, target, repertoire, templates, .. } = generator;
        let mut dice = Dice::new(seed, index);
        let (size, pressure) = (dice.around(recipe.size, recipe.spread), dice.around(recipe.pressure, recipe.spread));
        let calls = if recipe.leaves > 0.0 && dice.chance(recipe.leaves) { 0.0 } else { recipe.calls };
        let local_calls = generator.local_calls.as_ref();
        let carriers = local_calls.map_or(&[][..], |local| local.carriers(recipe, seed, index));
        let ordinary = templates.arguments.iter().take(pressure as usize).cloned();
        let arguments: Vec<_> =
            ordinary.chain(carriers.iter().map(|&reg| format!("${}", target.reg(reg).name))).collect();
        let mut listing = Listing::new(target, size, &arguments);
        listing.header.extend(local_calls.map(|local| local.saved_list(carriers)));
        let (variables, writable) = (Vec::new(), Vec::new());
        let mut this = Self {
            recipe,
            target,
            repertoire,
            local_calls,
            seed,
            index,
            calls,
            dice,
            listing,
            variables,
            writable,
            depth: 0,
        };
        for register in &arguments {
            let kind = this.dice.pick(&repertoire.kinds[Bank::Integer]);
            let value = this.listing.new_value(kind.class);
            this.listing.copy_register(value, register);
            this.declare(value, kind, false);
        }
        (arguments.len() as u32..pressure).for_each(|_| this.define_variable(recipe.constants));
        // Storing the variables at the end takes about an instruction each.
        this.sequence(size.saturating_sub(pressure));
        for index in 0..this.variables.len() {
            this.variables[index].is_read &= this.variables[index].role == VariableRole::Constant;
            this.use_up(index);
        }
        this.emit(&repertoire.ret, Default::default());
        this.listing.close_block(&[]);
        this.listing
    }

    /// Adds a variable to the present scope; it is a constant with probability `constants`.
    pub fn define_variable(&mut self, constants: f64) {
        let kinds = &self.repertoire.kinds;
        let shares = [(Bank::Tuple, self.recipe.tuples), (Bank::Float, self.recipe.floats)];
        let bank = shares.into_iter().find(|&(bank, share)| !kinds[bank].is_empty() && self.dice.chance(share));
        let kind = self.dice.pick(&kinds[bank.map_or(Bank::Integer, |(bank, _)| bank)]);
        let is_constant = self.dice.chance(constants);
        let value = if is_constant { self.constant(kind.class) } else { self.load(kind.class, 0) };
        self.declare(value, kind, is_constant);
    }

    fn declare(&mut self, value: Value, kind: &'a VariableKind, is_constant: bool) {
        let is_loose = self.dice.chance(self.recipe.copies) || kind.in_place.is_empty();
        let role = if is_loose { VariableRole::Loose } else { VariableRole::Pinned };
        let role = if is_constant { VariableRole::Constant } else { role };
        self.writable.extend((!is_constant).then_some(self.variables.len()));
        self.variables.push(Variable { value, kind, role, depth: self.depth, is_read: false });
        self.assign(self.variables.len() - 1, value);
    }

    /// Whether a variable can move to a new virtual register here.
    pub fn can_rename(&self, index: usize) -> bool {
        self.variables[index].role == VariableRole::Loose || self.variables[index].depth == self.depth
    }

    pub fn assign(&mut self, index: usize, value: Value) {
        let Variable { kind, role, .. } = self.variables[index];
        self.variables[index].value =
            if role == VariableRole::Pinned { self.conform(value, kind.class) } else { value };
        self.variables[index].is_read = false;
    }

    pub fn read(&mut self, index: usize) -> Value {
        self.variables[index].is_read = true;
        self.variables[index].value
    }

    /// Stores a variable if nothing has read it.
    pub fn use_up(&mut self, index: usize) {
        if !self.variables[index].is_read {
            let value = self.read(index);
            self.store(value, 0);
        }
    }

    /// Runs `body` one level deeper, where it may change only a few of the variables.
    pub fn nested(&mut self, body: impl FnOnce(&mut Self)) {
        let count = self.dice.between(1..=MOST_CARRIED as u32).min(self.writable.len() as u32);
        let mut carried: Vec<usize> = (0..count).map(|_| *self.dice.pick(&self.writable)).collect();
        carried.sort_unstable();
        carried.dedup();
        let outer = std::mem::replace(&mut self.writable, carried);
        self.depth += 1;
        body(self);
        self.depth -= 1;
        // A read on one path does not use the changes made on another.
        for index in std::mem::replace(&mut self.writable, outer) {
            self.variables[index].is_read = false;
        }
    }

    /// Runs `body` with `count` more variables, which end with it.
    pub fn with_locals(&mut self, count: u32, body: impl FnOnce(&mut Self)) {
        let (variables, writable) = (self.variables.len(), self.writable.len());
        (0..count).for_each(|_| self.define_variable(0.0));
        body(self);
        (variables..self.variables.len()).for_each(|index| self.use_up(index));
        self.variables.truncate(variables);
        self.writable.truncate(writable);
    }
}
