//! Calls between the functions of a file, and a convention that passes arguments in callee-saved registers.
//!
//! Both are derived from the target's ordinary call templates:
//!
//! ```text
//!                                      $r12 = COPY %7
//! CALL &work, csr, implicit $rdi       CALL @f3, CustomRegMask(...), implicit $r12, implicit $rdi
//! ```

use std::fmt::Write;
use std::ops::Range;
use std::sync::Arc;

use super::builder::Builder;
use super::dice::Dice;
use super::repertoire::{Bank, Repertoire};
use super::statements::Operands;
use super::template::{Segment, Template};
use super::{Generator, Recipe};
use crate::target::templates::Templates;
use crate::target::{Machine, MachineSpec, Reg, Target, Units};

/// Functions call only others of their own group, which are this many with consecutive numbers.
pub const GROUP: u32 = 20;

/// The most arguments that go in callee-saved registers.
const MOST_CARRIERS: usize = 3;

/// Gives conventions a random stream that is not the bodies'.
const CONVENTION_STREAM: u64 = 1 << 63;

/// The functions that number `index` may call.
pub(super) fn group(index: u32) -> Range<u32> {
    let first = index - index % GROUP;
    first..first.saturating_add(GROUP)
}

/// How a target's functions call each other.
pub(super) struct LocalCalls {
    machine: Arc<Machine>,
    /// The callee-saved registers that can carry arguments.
    carriers: Vec<Reg>,
}

/// The words `&symbol, mask` in a call template.
struct CallText<'a> {
    piece: usize,
    before: &'a str,
    mask: &'a str,
    clobbers: Units,
    after: &'a str,
}

impl<'a> CallText<'a> {
    fn of(template: &'a Template, target: &Target) -> Option<Self> {
        template.pieces.iter().enumerate().find_map(|(index, piece)| {
            let Segment::Text(text) = piece else { return None };
            let (before, rest) = text.split_once('&')?;
            let rest = rest.split_once(',')?.1.trim_start();
            let (mask, after) = rest.split_at(rest.find([',', '\n'])?);
            Some(Self { piece: index, before, mask, clobbers: target.mask_by_name(mask)?, after })
        })
    }
}

impl LocalCalls {
    pub fn new(target: &'static Target, templates: &Templates, repertoire: &Repertoire) -> Result<Self, String> {
        if repertoire.calls.iter().any(|template| CallText::of(template, target).is_none()) {
            return Err("`local_calls` and `regcall` need `&symbol, mask` in every call template".into());
        }
        let attribute = |key| templates.attributes.split_once(key).and_then(|(_, rest)| rest.split('"').nth(2));
        let spec = MachineSpec {
            triple: templates.triple.as_deref().unwrap_or_default(),
            cpu: attribute("target-cpu").unwrap_or_default(),
            features: attribute("target-features").unwrap_or_default(),
            ..MachineSpec::default()
        };
        let machine = target.machine(&spec).map_err(|refusal| refusal.to_string())?;
        // The link register is saved too, but a call has other uses for it.
        let words = templates.calls.get_ref().iter().flat_map(|text| text.get_ref().split([' ', ',', '\n']));
        let named = target.units_of(words.filter_map(|word| target.reg_by_name(word.strip_prefix('$')?)));
        let can_carry = |reg: &Reg| machine.callee_saved().contains(reg) && !target.units(*reg).overlaps(named);
        let order = machine.order(repertoire.kinds[Bank::Integer][0].class);
        let carriers = order.iter().copied().filter(can_carry).take(MOST_CARRIERS).collect();
        Ok(Self { machine, carriers })
    }

    /// The callee-saved registers in which function number `index` takes arguments.
    pub fn carriers(&self, recipe: &Recipe, seed: u64, index: u32) -> &[Reg] {
        let mut dice = Dice::new(seed ^ CONVENTION_STREAM, index);
        let has_any = !self.carriers.is_empty() && dice.chance(recipe.regcall);
        &self.carriers[..if has_any { 1 + dice.index(self.carriers.len()) } else { 0 }]
    }

    /// The header line of a function that takes arguments in `carriers`.
    pub fn saved_list(&self, carriers: &[Reg]) -> String {
        let target = self.machine.target();
        let machine = self.machine.with_dynamic_list(target.units_of(carriers.iter().copied()));
        if carriers.is_empty() { String::new() } else { crate::mir::saved_list_line(&machine) }
    }
}

impl<'a> Builder<'a> {
    /// Sometimes writes a call template as a call to a function of this one's group, and says whether it did.
    pub fn write_local_call(&mut self, template: &Template, operands: &Operands) -> bool {
        let Some((local, site)) = self.local_calls.and_then(|it| Some((it, CallText::of(template, self.target)?)))
        else {
            return false;
        };
        let Some(callee) = self.choose_callee() else { return false };
        let (target, carriers) = (self.target, local.carriers(self.recipe, self.seed, callee));
        let mut text = format!("{}@{}, ", site.before, Generator::function_name(callee));
        text += &match carriers {
            [] => site.mask.into(),
            _ => crate::mir::mask_operand(target, site.clobbers | target.units_of(carriers.iter().copied())),
        };
        let class = self.repertoire.kinds[Bank::Integer][0].class;
        let arguments: Vec<_> = carriers.iter().map(|&reg| (target.reg(reg).name, self.plain_input(class))).collect();
        for (register, value) in arguments {
            self.listing.copy_to_register(register, value);
            let _ = write!(text, ", implicit ${register}");
        }
        self.write(&template.pieces[..site.piece], operands, 0);
        self.listing.text(&(text + site.after));
        self.write(&template.pieces[site.piece + 1..], operands, 0);
        true
    }

    fn choose_callee(&mut self) -> Option<u32> {
        let (group, is_local) = (group(self.index), self.dice.chance(self.recipe.local_calls));
        let end = if self.dice.chance(self.recipe.recursion) { group.end } else { self.index };
        (is_local && end > group.start).then(|| self.dice.between(group.start..=end - 1))
    }
}
