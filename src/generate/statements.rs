//! Statements, and the expression trees that feed them.

use super::builder::{Builder, VariableRole};
use super::listing::Value;
use super::repertoire::{Bank, fits};
use super::template::{IN, INOUT, OPERANDS, OUT, Segment, Template};
use crate::target::ClassId;

/// How many levels of temporaries a statement's inputs can have.
const EXPRESSION_HEIGHT: u32 = 2;
/// The share of inputs that are computed on the spot instead of read from a variable.
const COMPUTED_INPUTS: f64 = 0.3;
/// The share of variable reads that go to one of the present scope's own.
const NEARBY_READS: f64 = 0.4;
/// Shares of the statements that are not calls: stores, then of the rest those that discard a variable's value.
const STORES: f64 = 0.15;
const REPLACEMENTS: f64 = 0.35;
/// The share of replacements that copy another variable, when `copies` is 1.
const MOVES: f64 = 0.3;
/// Shares of computed values, each taken from what the earlier ones leave; the rest are operations.
const LOADS: f64 = 0.35;
const CONSTANTS: f64 = 0.12;
const RARE: f64 = 0.2;
/// How many variables are tried for one of the right bank, before a constant is made instead.
const TRIES: usize = 8;

/// An input, and whether this is its last use.
#[derive(Clone, Copy)]
pub(super) struct Input {
    value: Value,
    dies: bool,
}

/// What the caller of a template decides. The rest is left to chance.
#[derive(Clone, Copy, Default)]
pub(super) struct Request {
    first_input: Option<Input>,
    /// The result overwrites the first input.
    in_place: bool,
    /// The result is narrowed to this class if it can be.
    wanted: Option<ClassId>,
    height: u32,
}

impl Request {
    pub fn with_height(height: u32) -> Self {
        Self { height, ..Self::default() }
    }
}

/// The values that a template's placeholders stand for.
pub(super) type Operands = [Value; OPERANDS];

fn result_among(template: &Template, operands: &Operands) -> Option<Value> {
    [INOUT, OUT].into_iter().find(|&index| template.classes[index].is_some()).map(|index| operands[index])
}

impl Builder<'_> {
    pub fn statement(&mut self) {
        if self.dice.chance(self.calls) {
            return self.call();
        }
        if self.writable.is_empty() || self.dice.chance(STORES) {
            let class = self.dice.pick(&self.variables).kind.class;
            let stored = self.input(class, EXPRESSION_HEIGHT).value;
            return self.store(stored, 1);
        }
        let index = *self.dice.pick(&self.writable);
        if self.can_rename(index) && self.variables[index].is_read && self.dice.chance(REPLACEMENTS) {
            self.replace(index);
        } else {
            self.update(index);
        }
    }

    pub fn call(&mut self) {
        self.listing.has_calls = true;
        let template = self.dice.pick(&self.repertoire.calls);
        let bank = template.result().map(|class| self.bank(class));
        let receiver = self.writable.last().copied();
        let receiver = receiver.filter(|&last| self.can_rename(last) && Some(self.bank_of_variable(last)) == bank);
        let wanted = receiver.map(|index| self.variables[index].kind.class);
        let operands = self.choose_operands(template, Request { wanted, ..Request::with_height(1) });
        if !self.write_local_call(template, &operands) {
            self.write(&template.pieces, &operands, 0);
        }
        match (result_among(template, &operands), receiver) {
            (Some(result), Some(index)) => {
                self.use_up(index);
                self.assign(index, result);
            }
            (Some(result), None) => self.store(result, 0),
            (None, _) => {}
        }
    }

    pub fn store(&mut self, value: Value, height: u32) {
        let template = self.dice.pick(&self.repertoire.stores[self.bank(value.class)]);
        self.emit(
            template,
            Request { first_input: Some(Input { value, dies: false }), ..Request::with_height(height) },
        );
    }

    /// Gives a variable a value that need not depend on its old one.
    fn replace(&mut self, index: usize) {
        let class = self.variables[index].kind.class;
        let value = if self.dice.chance(self.recipe.copies * MOVES) {
            let source = self.input(class, 0).value;
            self.copied(source, class)
        } else {
            self.compute(class, EXPRESSION_HEIGHT)
        };
        self.assign(index, value);
    }

    /// Gives a variable a value computed from its old one.
    fn update(&mut self, index: usize) {
        let variable = self.variables[index];
        let in_place = !self.can_rename(index);
        let templates =
            if in_place { &variable.kind.in_place } else { &self.repertoire.operations[self.bank_of_variable(index)] };
        let template = self.dice.pick(templates);
        let first_input = Some(Input { value: variable.value, dies: variable.role == VariableRole::Pinned });
        let request = Request { first_input, in_place, wanted: Some(variable.kind.class), height: EXPRESSION_HEIGHT };
        let result = self.result_of(template, request);
        self.assign(index, result);
    }

    /// A variable or a constant in the bank of `class`.
    pub fn plain_input(&mut self, class: ClassId) -> Value {
        self.input(class, 0).value
    }

    fn input(&mut self, class: ClassId, height: u32) -> Input {
        if height > 0 && self.dice.chance(COMPUTED_INPUTS) {
            return Input { value: self.compute(class, height - 1), dies: true };
        }
        for _ in 0..if self.variables.is_empty() { 0 } else { TRIES } {
            let is_nearby = !self.writable.is_empty() && self.dice.chance(NEARBY_READS);
            let index = if is_nearby { *self.dice.pick(&self.writable) } else { self.dice.index(self.variables.len()) };
            if self.bank_of_variable(index) == self.bank(class) {
                return Input { value: self.read(index), dies: false };
            }
        }
        Input { value: self.constant(class), dies: true }
    }

    /// A new value in the bank of `class`, and in the class itself if its instruction allows that.
    fn compute(&mut self, class: ClassId, height: u32) -> Value {
        let (repertoire, bank) = (self.repertoire, self.bank(class));
        if self.dice.chance(LOADS) {
            self.load(class, height)
        } else if self.dice.chance(CONSTANTS) {
            self.constant(class)
        } else if !repertoire.rare[bank].is_empty() && self.dice.chance(RARE) {
            self.one_of(&repertoire.rare[bank], class, height)
        } else {
            self.one_of(&repertoire.operations[bank], class, height)
        }
    }

    pub fn constant(&mut self, class: ClassId) -> Value {
        self.one_of(&self.repertoire.constants[self.bank(class)], class, 0)
    }

    pub fn load(&mut self, class: ClassId, height: u32) -> Value {
        self.one_of(&self.repertoire.loads[self.bank(class)], class, height)
    }

    fn one_of(&mut self, templates: &[Template], class: ClassId, height: u32) -> Value {
        let template = self.dice.pick(templates);
        let wanted = (!self.dice.chance(self.recipe.copies)).then_some(class);
        self.result_of(template, Request { wanted, ..Request::with_height(height) })
    }

    fn result_of(&mut self, template: &Template, request: Request) -> Value {
        self.emit(template, request).expect("the repertoire checked that it has a result")
    }

    /// Writes a template, after whatever computes its inputs, and returns its result.
    pub fn emit(&mut self, template: &Template, request: Request) -> Option<Value> {
        let operands = self.choose_operands(template, request);
        self.write(&template.pieces, &operands, 0);
        result_among(template, &operands)
    }

    pub fn choose_operands(&mut self, template: &Template, mut request: Request) -> Operands {
        self.listing.instructions += template.instructions;
        let mut operands = Operands::default();
        for (index, class) in template.classes.iter().enumerate() {
            let Some(class) = *class else { continue };
            operands[index] = match index {
                INOUT..OUT => {
                    let input = request.first_input.take().unwrap_or_else(|| self.input(class, request.height));
                    let clashes = template.early_clobber && template.classes[INOUT].is_some();
                    match index {
                        INOUT => self.overwritable(input, class, request),
                        _ if clashes && input.value == operands[INOUT] => self.copied(input.value, class),
                        _ if self.recipe.class_copies && !request.in_place && input.value.class != class => {
                            self.copied(input.value, class)
                        }
                        _ => self.conform(input.value, class),
                    }
                }
                OUT if request.in_place => operands[IN],
                OUT => self.listing.new_value(self.narrowed(class, request.wanted)),
                _ => self.listing.new_value(class),
            };
        }
        operands
    }

    /// A register for a two-address instruction: the input's own if that may be overwritten, else a copy.
    fn overwritable(&mut self, input: Input, class: ClassId, request: Request) -> Value {
        let reusable = input.dies && fits(self.target, input.value.class, class);
        if request.in_place || reusable && !self.dice.chance(self.recipe.copies) {
            input.value
        } else {
            self.copied(input.value, self.narrowed(class, request.wanted))
        }
    }

    /// Writes pieces of a template. `place` is the number of its block or jump table.
    pub fn write(&mut self, pieces: &[Segment], operands: &Operands, place: u32) {
        for piece in pieces {
            match *piece {
                Segment::Text(ref text) => self.listing.text(text),
                Segment::Operand { index, ref suffix, declares } => {
                    self.listing.number("%", operands[index].number);
                    self.listing.text(suffix);
                    if declares {
                        self.listing.class(operands[index]);
                    }
                }
                Segment::Number { low, high, step } => self.listing.number("", self.dice.between(low..=high) * step),
                Segment::Block => self.listing.number("%bb.", place),
                Segment::Table => self.listing.number("%jump-table.", place),
                Segment::Gap => {}
            }
        }
    }

    /// `value` if it is in `class`, else a copy that is.
    pub fn conform(&mut self, value: Value, class: ClassId) -> Value {
        if fits(self.target, value.class, class) { value } else { self.copied(value, class) }
    }

    pub fn copied(&mut self, value: Value, class: ClassId) -> Value {
        let copy = self.listing.new_value(class);
        self.listing.copy(copy, value);
        copy
    }

    fn narrowed(&self, class: ClassId, wanted: Option<ClassId>) -> ClassId {
        wanted.and_then(|wanted| self.target.common_subclass(class, wanted)).unwrap_or(class)
    }

    fn bank(&self, class: ClassId) -> Bank {
        self.repertoire.banks.of(class)
    }

    fn bank_of_variable(&self, index: usize) -> Bank {
        self.bank(self.variables[index].kind.class)
    }
}
