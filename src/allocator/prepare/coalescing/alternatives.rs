//! Chooses among an instruction's alternative forms, which differ only in their classes.
//!
//! ```text
//! %2:d = COPY %0:p
//! %3:d = COPY %1:p
//! %4:d = ADD %2, %3        as ADDpp, with %2, %3 and %4 in class p, needs no copy
//! %5:p = COPY %4
//! ```
//!
//! Instructions that share a value change together. A change is kept if it lowers the frequency of
//! the copies between disjoint classes; or, after an allocation, if it leaves that alone and moves
//! a value that found no register into another class.

use smallvec::SmallVec;

use super::draft::{Draft, Input, REPEATABLE};
use super::links::{Links, restrict};
use crate::ir::{Function, InstId, Operand, OperandFlags, Place, Value};
use crate::target::{ClassId, Opcode};

/// Changes forms in `draft`. `crowded` marks the values that an earlier allocation split or spilled.
pub(super) fn choose(input: &Input, links: &Links, crowded: &[bool], draft: &mut Draft) {
    let code = &input.function.code;
    let has_forms = |&id: &InstId| !input.target.opcode(code.insts[id].opcode).alternatives.is_empty();
    let flexible: Vec<_> = (0..code.insts.len()).map(InstId::new).filter(has_forms).collect();
    if flexible.is_empty() {
        return;
    }
    let demands = super::classes::demands(&draft.function, |class| input.machine.widest(class));
    let mut chooser =
        Chooser { input, links, function: &mut draft.function, demands, crowded: Vec::new(), trial: Vec::new() };
    for _ in 0..input.params.coalescing.passes {
        if chooser.sweep(&flexible) == 0 {
            break;
        }
    }
    if crowded.contains(&true) {
        chooser.crowded = crowded.to_vec();
        chooser.sweep(&flexible);
    }
}

struct Chooser<'a> {
    input: &'a Input<'a>,
    links: &'a Links,
    function: &'a mut Function,
    /// By value: the class that its operands allow in the present forms.
    demands: Vec<Option<ClassId>>,
    crowded: Vec<bool>,
    /// The instructions of the change being tried, each with the form that it had.
    trial: Vec<(InstId, Opcode)>,
}

impl Chooser<'_> {
    /// Tries every other form of each instruction, and returns how many changes it kept.
    fn sweep(&mut self, flexible: &[InstId]) -> usize {
        let target = self.input.target;
        let changes = flexible.iter().filter(|&&id| {
            let forms = &target.opcode(self.function.code.insts[id].opcode).alternatives;
            forms.iter().any(|&form| self.try_form(id, form))
        });
        changes.count()
    }

    fn try_form(&mut self, id: InstId, form: Opcode) -> bool {
        self.trial.clear();
        let kept = self.spread(id, form).is_some_and(|moved| self.keep_if_better(moved));
        while let Some((id, opcode)) = self.trial.pop().filter(|_| !kept) {
            self.set_form(id, opcode);
        }
        kept
    }

    /// Gives `id` this form, and the instructions that share its values forms that suit. Returns the
    /// values of them all with their new demands, or `None` if one is left without a register.
    fn spread(&mut self, id: InstId, form: Opcode) -> Option<Vec<(Value, Option<ClassId>)>> {
        self.change(id, form)?;
        let (input, mut next, mut values) = (self.input, 0, Vec::new());
        while let Some(&(changed, _)) = self.trial.get(next) {
            next += 1;
            for at in self.function.code.insts[changed].operands.range() {
                let operand = self.function.code.operands[at];
                let Some(value) = operand.value() else { continue };
                let old = self.demands[value.index()];
                if old.is_some() && old == operand.class {
                    continue;
                }
                let uses = input.analyses.liveness.uses(value);
                if uses.len() > self.input.params.classes.largest_web as usize {
                    return None;
                }
                uses.iter().try_for_each(|used| self.conform(used.inst, value, operand.class?))?;
                values.push(value);
            }
        }
        values.sort_unstable();
        values.dedup();
        values.into_iter().map(|value| Some((value, Some(self.demand(value)?)))).collect()
    }

    /// Makes instruction `id` accept `value` in `class`, in another form if need be.
    fn conform(&mut self, id: InstId, value: Value, class: ClassId) -> Option<()> {
        let opcode = self.function.code.insts[id].opcode;
        let accepts = |form| {
            let mut own = self.operands(id).iter().filter(|operand| operand.value() == Some(value));
            own.all(|operand| {
                let demanded = if form == opcode { operand.class } else { self.class_in(form, operand) };
                demanded.is_some_and(|demanded| self.input.target.common_subclass(demanded, class).is_some())
            })
        };
        if accepts(opcode) {
            return Some(());
        }
        let form = self.input.target.opcode(opcode).alternatives.iter().copied().find(|&form| accepts(form))?;
        self.change(id, form)
    }

    /// Adds a change to the trial, if the form suits the instruction's fixed registers.
    fn change(&mut self, id: InstId, form: Opcode) -> Option<()> {
        let suits = |operand: &Operand| match (operand.reg(), self.demanded(form, operand)) {
            (Some(reg), Some(class)) => self.input.target.class_contains(class, reg),
            (Some(_), None) => true,
            (None, _) => self.class_in(form, operand).is_some(),
        };
        let is_new = self.trial.len() < self.input.params.classes.largest_web as usize
            && self.trial.iter().all(|change| change.0 != id);
        (is_new && self.operands(id).iter().all(suits)).then(|| {
            self.trial.push((id, self.function.code.insts[id].opcode));
            self.set_form(id, form);
        })
    }

    fn set_form(&mut self, id: InstId, form: Opcode) {
        let given = &self.input.function.code;
        let mut inst = given.insts[id];
        for at in inst.operands.range() {
            let operand = &given.operands[at];
            let is_given = form == inst.opcode || operand.value().is_none();
            self.function.code.operands[at].class = if is_given { operand.class } else { self.class_in(form, operand) };
        }
        // Only the input's own form can be repeated elsewhere.
        if form != inst.opcode {
            inst.flags -= REPEATABLE;
            inst.opcode = form;
        }
        self.function.code.insts[id] = inst;
    }

    fn keep_if_better(&mut self, mut moved: Vec<(Value, Option<ClassId>)>) -> bool {
        let before = self.crossing(&moved);
        self.exchange_demands(&mut moved);
        let after = self.crossing(&moved);
        let relieves = moved.iter().any(|(value, _)| self.crowded.get(value.index()) == Some(&true));
        if after > before || after == before && !relieves {
            self.exchange_demands(&mut moved);
            return false;
        }
        for (value, _) in moved {
            let class = &mut self.function.values[value].class;
            *class = self.demands[value.index()].unwrap_or(*class);
            self.crowded.get_mut(value.index()).into_iter().for_each(|crowded| *crowded = false);
        }
        true
    }

    fn exchange_demands(&mut self, moved: &mut [(Value, Option<ClassId>)]) {
        moved.iter_mut().for_each(|(value, class)| std::mem::swap(&mut self.demands[value.index()], class));
    }

    /// How often the copies of these values must move something, with the present demands.
    fn crossing(&self, values: &[(Value, Option<ClassId>)]) -> f64 {
        let cost = |value: Value| {
            let class = self.demands[value.index()];
            class.map_or(f64::INFINITY, |class| self.reluctance(value, class, &mut SmallVec::new()))
        };
        values.iter().map(|&(value, _)| cost(value)).sum()
    }

    /// The frequency of the copies that it takes to have `value` in `class`. The other end of a copy
    /// follows it there if it can and that is cheaper. `path` holds the values that it follows.
    fn reluctance(&self, value: Value, class: ClassId, path: &mut SmallVec<[Value; 8]>) -> f64 {
        if path.len() == self.input.params.classes.horizon as usize {
            return 0.0;
        }
        let (target, mut sum) = (self.input.target, 0.0);
        path.push(value);
        for link in self.links.of(value).iter().take(if path.len() == 1 {
            usize::MAX
        } else {
            self.input.params.classes.weighed_copies as usize
        }) {
            sum += match link.other {
                Place::Value(other) if path.contains(&other) => 0.0,
                Place::Value(other) => {
                    let own = self.demands[other.index()];
                    match own.and_then(|own| target.common_subclass(own, class)) {
                        None => link.frequency,
                        common if common == own => 0.0,
                        Some(common) => self.reluctance(other, common, path).min(link.frequency),
                    }
                }
                Place::Reg(reg) if target.class_contains(class, reg) => 0.0,
                _ => link.frequency,
            };
        }
        path.pop();
        sum
    }

    /// The class that all the operands of `value` allow now.
    fn demand(&self, value: Value) -> Option<ClassId> {
        let Input { machine, target, analyses, .. } = *self.input;
        let operands = analyses.liveness.uses(value).iter().flat_map(|used| self.operands(used.inst));
        let mut own = operands.filter(|operand| operand.value() == Some(value));
        let widest = machine.widest(self.function.values[value].class);
        own.try_fold(widest, |class, operand| restrict(target, Some(class), operand))
    }

    /// The class that `form` allows the value of `operand`, if that has any register.
    fn class_in(&self, form: Opcode, operand: &Operand) -> Option<ClassId> {
        let Some(demanded) = self.demanded(form, operand) else { return operand.class };
        let Input { machine, target, function, .. } = *self.input;
        let class =
            target.narrow(machine.widest(function.values[operand.value()?].class), Some(demanded), operand.sub)?;
        machine.supports(class).is_ok().then_some(class)
    }

    fn demanded(&self, form: Opcode, operand: &Operand) -> Option<ClassId> {
        let described = self.input.target.opcode(form).operand(operand.position.into());
        described.class.filter(|_| !operand.flags.contains(OperandFlags::IMPLICIT))
    }

    fn operands(&self, id: InstId) -> &[Operand] {
        self.function.code.operands_of(&self.function.code.insts[id])
    }
}
