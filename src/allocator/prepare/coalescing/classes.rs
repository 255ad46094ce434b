//! The rules for copies between different classes, and the propagation of a class back through a copy.
//!
//! ```text
//! %0:d = LOADaddr @x       %0:p = LOADaddr @x      any register can take an address
//! %1:p = COPY %0           %1:p = COPY %0          so the copy can be an identity
//! ```

use super::draft::{Draft, Input};
use super::links::{Links, restrict};
use crate::allocator::policy::coalescing::{ClassParams, ClassRule};
use crate::ir::{Function, Place, Value};
use crate::target::{ClassId, Machine, SubIndex};

impl ClassParams {
    /// Whether the ends of a copy may both be put in class `common`.
    pub(super) fn allow(&self, machine: &Machine, to: ClassId, from: ClassId, common: ClassId) -> bool {
        let registers = machine.order(common).len();
        let is_subclass = registers >= machine.order(from).len();
        match self.rule {
            ClassRule::AlwaysCopy => to == from,
            ClassRule::Subclass => is_subclass,
            ClassRule::Narrow => is_subclass || registers >= self.smallest as usize,
            ClassRule::CopyDisjoint => true,
        }
    }
}

/// By value: the part of `start(its declared class)` that all its operands allow, if there is one.
pub(super) fn demands(function: &Function, start: impl Fn(ClassId) -> ClassId) -> Vec<Option<ClassId>> {
    let target = function.machine.target();
    let mut classes: Vec<_> = function.values.iter().map(|info| Some(start(info.class))).collect();
    for operand in &function.code.operands {
        if let Some(value) = operand.value() {
            classes[value.index()] = restrict(target, classes[value.index()], operand);
        }
    }
    classes
}

/// Gives the source of each copy its destination's class, if nothing but its declaration kept it out.
pub(super) fn propagate(input: &Input, links: &Links, draft: &mut Draft) {
    let (machine, target) = (input.machine, input.target);
    let mut allowed = demands(&draft.function, |class| machine.widest(class));
    for _ in 0..input.params.coalescing.passes {
        let mut changed = false;
        // Backwards, so that a class runs up a whole chain of equally hot copies in one pass.
        let by_heat = input.copies.chunk_by(|a, b| a.frequency == b.frequency);
        for copy in by_heat.flat_map(|equals| equals.iter().rev()) {
            let (function, source) = (&mut draft.function, copy.ends.from);
            let (wanted, declared) = (function.values[copy.ends.to].class, function.values[source].class);
            let at = function.code.insts[copy.inst].operands.start as usize;
            let is_whole = function.code.operands[at..at + 2].iter().all(|operand| operand.sub == SubIndex::WHOLE);
            if !is_whole || machine.widest(wanted) != machine.widest(declared) || wanted == declared {
                continue;
            }
            let Some(class) = allowed[source.index()].and_then(|class| target.common_subclass(class, wanted)) else {
                continue;
            };
            let is_roomy = machine.order(class).len() >= input.params.classes.smallest as usize;
            if class != declared && is_roomy && gains(input, function, links, source, class) {
                function.values[source].class = class;
                function.code.operands[at + 1].class = Some(class);
                allowed[source.index()] = Some(class);
                changed = true;
            }
        }
        if !changed {
            break;
        }
    }
}

/// Whether `value` would be in reach of its copies' other ends no less often in `class` than it is now.
fn gains(input: &Input, function: &Function, links: &Links, value: Value, class: ClassId) -> bool {
    let target = function.machine.target();
    let reach = |class| -> f64 {
        let meets = |other| match other {
            Place::Value(other) => target.common_subclass(class, function.values[other].class).is_some(),
            Place::Reg(reg) => target.class_contains(class, reg),
            _ => false,
        };
        links
            .of(value)
            .iter()
            .take(input.params.classes.weighed_copies as usize)
            .filter(|link| meets(link.other))
            .map(|link| link.frequency)
            .sum()
    };
    reach(class) >= reach(function.values[value].class)
}
