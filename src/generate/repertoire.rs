//! A target's templates, checked and sorted by what the generator asks of them.

use std::ops::Index;

use super::Recipe;
use super::template::{Segment, Template, class_named};
use crate::target::templates::{List, Templates, Text};
use crate::target::{ClassId, Target};

/// A fault in the templates, and its byte offset in their file.
pub(super) type TemplateFault = (usize, String);

/// Values of one bank can be copied to each other, whatever their classes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Bank {
    Integer,
    Float,
    Tuple,
}

/// A list for each bank.
pub(super) struct ByBank<T>([Vec<T>; 3]);

impl<T> Index<Bank> for ByBank<T> {
    type Output = [T];

    fn index(&self, bank: Bank) -> &[T] {
        &self.0[bank as usize]
    }
}

/// A class that long-lived values can have.
pub(super) struct VariableKind {
    pub class: ClassId,
    /// The operations that can update such a value without a copy.
    pub in_place: Vec<Template>,
}

pub(super) struct Repertoire {
    pub banks: Banks,
    pub kinds: ByBank<VariableKind>,
    pub constants: ByBank<Template>,
    pub loads: ByBank<Template>,
    /// By the bank of the value stored.
    pub stores: ByBank<Template>,
    pub operations: ByBank<Template>,
    pub rare: ByBank<Template>,
    pub calls: Vec<Template>,
    pub branches: Vec<Template>,
    pub jump: Template,
    pub switch: Template,
    pub ret: Template,
}

/// Each class's bank.
pub(super) struct Banks(Vec<Bank>);

impl Banks {
    pub fn of(&self, class: ClassId) -> Bank {
        self.0[class.index()]
    }
}

/// Whether a value of class `inner` can stand where `outer` is required. A table lookup.
pub(super) fn fits(target: &Target, inner: ClassId, outer: ClassId) -> bool {
    target.common_subclass(inner, outer) == Some(inner)
}

/// What the templates of one list must be like, and how to say so.
type TemplateRule = (fn(&Template, &Banks) -> bool, &'static str);

const CONSTANT: TemplateRule =
    (|t, _| t.result().is_some() && t.inputs().next().is_none(), "needs an {out} and no input");
const LOAD: TemplateRule = (
    |t, banks| t.result().is_some() && t.inputs().all(|class| banks.of(class) == Bank::Integer),
    "needs a result, and only integer inputs",
);
const STORE: TemplateRule = (|t, _| t.result().is_none() && t.first_input().is_some(), "needs an {in} and no result");
const OPERATION: TemplateRule = (
    |t, banks| t.result().is_some_and(|out| t.first_input().is_some_and(|first| banks.of(first) == banks.of(out))),
    "needs a result and a first input of the same bank; others belong in `rare`",
);
const RARE: TemplateRule = (|t, _| t.result().is_some(), "needs a result");
const BRANCH: TemplateRule = (|t, _| t.pieces.contains(&Segment::Block), "needs a {block}");
const ANY: TemplateRule = (|_, _| true, "");

struct Compiler<'a> {
    target: &'a Target,
    banks: Banks,
    /// The banks that functions will have values of.
    used: Vec<Bank>,
}

impl Compiler<'_> {
    fn one(&self, text: &Text, (holds, otherwise): TemplateRule) -> Result<Template, TemplateFault> {
        let fault = |cause| (text.span().start, cause);
        let template = Template::parse(text.get_ref(), self.target).map_err(fault)?;
        if holds(&template, &self.banks) { Ok(template) } else { Err(fault(format!("this template {otherwise}"))) }
    }

    /// Leaves out the templates that touch an unused bank.
    fn usable(&self, texts: &[Text], rule: TemplateRule) -> Result<Vec<Template>, TemplateFault> {
        let mut templates = texts.iter().map(|text| self.one(text, rule)).collect::<Result<Vec<_>, _>>()?;
        templates.retain(|each| each.classes.iter().flatten().all(|&class| self.used.contains(&self.banks.of(class))));
        Ok(templates)
    }

    fn required(&self, list: &List, rule: TemplateRule) -> Result<Vec<Template>, TemplateFault> {
        let templates = self.usable(list.get_ref(), rule)?;
        if templates.is_empty() { Err(lacking(list, Bank::Integer)) } else { Ok(templates) }
    }

    fn by_bank(&self, templates: Vec<Template>) -> ByBank<Template> {
        let mut lists = ByBank(Default::default());
        for each in templates {
            let bank = each.result().or(each.first_input()).map_or(Bank::Float, |class| self.banks.of(class));
            lists.0[bank as usize].push(each);
        }
        lists
    }

    fn for_each_bank(&self, list: &List, rule: TemplateRule) -> Result<ByBank<Template>, TemplateFault> {
        let templates = self.by_bank(self.usable(list.get_ref(), rule)?);
        self.used
            .iter()
            .find(|&&bank| templates[bank].is_empty())
            .map_or(Ok(templates), |&bank| Err(lacking(list, bank)))
    }

    fn kind(&self, class: ClassId, operations: &[Template]) -> VariableKind {
        let allows = |allowed: Option<ClassId>| allowed.is_some_and(|allowed| fits(self.target, class, allowed));
        let suits = |each: &&Template| each.updates_in_place && allows(each.result()) && allows(each.first_input());
        VariableKind { class, in_place: operations.iter().filter(suits).cloned().collect() }
    }
}

fn lacking(list: &List, bank: Bank) -> TemplateFault {
    let values = ["integers", "floats", "tuples"][bank as usize];
    (list.span().start, format!("this list needs an entry for {values}"))
}

fn classes(names: &[Text], target: &Target) -> Result<Vec<ClassId>, TemplateFault> {
    names.iter().map(|name| class_named(name.get_ref(), target).map_err(|cause| (name.span().start, cause))).collect()
}

impl Repertoire {
    pub fn new(source: &Templates, target: &Target, recipe: &Recipe) -> Result<Self, TemplateFault> {
        let (integers, mut floats) = (classes(source.integers.get_ref(), target)?, classes(&source.floats, target)?);
        let mut tuples = classes(&source.tuples, target)?;
        if integers.is_empty() {
            return Err(lacking(&source.integers, Bank::Integer));
        }
        let meets =
            |class, others: &[ClassId]| others.iter().any(|&other| target.common_subclass(class, other).is_some());
        let bank = |class| match [&integers, &floats, &tuples].map(|listed| meets(class, listed)) {
            [false, true, _] => Bank::Float,
            [false, false, true] => Bank::Tuple,
            _ => Bank::Integer,
        };
        let banks = Banks((0..target.class_count()).map(ClassId::new).map(bank).collect());
        floats.retain(|&class| recipe.floats > 0.0 && banks.of(class) == Bank::Float);
        tuples.retain(|&class| recipe.tuples > 0.0 && banks.of(class) == Bank::Tuple);
        let mut used = vec![Bank::Integer];
        used.extend((!floats.is_empty()).then_some(Bank::Float));
        used.extend((!tuples.is_empty()).then_some(Bank::Tuple));
        let compiler = Compiler { target, banks, used };
        let operations = compiler.for_each_bank(&source.operations, OPERATION)?;
        let kind = |class| compiler.kind(class, &operations[compiler.banks.of(class)]);
        Ok(Self {
            kinds: ByBank([integers, floats, tuples].map(|classes| classes.into_iter().map(kind).collect())),
            constants: compiler.for_each_bank(&source.constants, CONSTANT)?,
            loads: compiler.for_each_bank(&source.loads, LOAD)?,
            stores: compiler.for_each_bank(&source.stores, STORE)?,
            rare: compiler.by_bank(compiler.usable(&source.rare, RARE)?),
            calls: compiler.required(&source.calls, ANY)?,
            branches: compiler.required(&source.branches, BRANCH)?,
            jump: compiler.one(&source.jump, BRANCH)?,
            switch: compiler.one(&source.switch, ANY)?,
            ret: compiler.one(&source.ret, ANY)?,
            operations,
            banks: compiler.banks,
        })
    }
}
