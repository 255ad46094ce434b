//! Saved lists and call masks that depend on the other functions of a file.
//!
//! One mechanism serves two ends. When a function is finished it *publishes* the units that a call
//! to it can clobber, and its callers' masks shrink to those. Interprocedural allocation publishes
//! what the function really writes; static lists publish what it saves beyond its dynamic list.
//!
//! ```text
//! for each function, callees first:   adapt -> allocate -> check -> publish
//! ```
//!
//! Every mask starts as the convention's and only ever shrinks, so a function that is never
//! published, for whatever reason, costs speed and never correctness.

mod graph;

use std::sync::{Arc, OnceLock};

pub use graph::CallGraph;

use crate::allocator::{CallParams, SavedLists};
use crate::check::{CheckError, check_clobbers};
use crate::ir::{Allocation, Function, InstFlags};
use crate::mir::Parsed;
use crate::target::{OpcodeFlags, Units};

/// What the functions of one file have published, under one set of parameters.
pub struct Masks {
    params: CallParams,
    graph: Arc<CallGraph>,
    /// By function. Empty if the parameters change nothing.
    published: Vec<OnceLock<Units>>,
}

impl Masks {
    /// Nothing is published yet. The functions must be visited by [`CallGraph::callees_first`].
    pub fn new(graph: &Arc<CallGraph>, params: &CallParams) -> Self {
        let count = if params.needs_callees() { graph.function_count() } else { 0 };
        Self { params: params.clone(), graph: graph.clone(), published: vec![OnceLock::new(); count] }
    }

    /// Function number `index` with the saved list and call masks that it is to be allocated,
    /// checked, scored and written with; `None` if those are the input's.
    pub fn adapt(&self, index: usize, function: &Function) -> Option<Function> {
        if !self.params.needs_callees() {
            return None;
        }
        let machine = match self.params.lists {
            SavedLists::Static => function.machine.with_static_list(function.unrestorable()),
            SavedLists::Dynamic => function.machine.clone(),
        };
        let mut calls = function.calls.clone();
        // Control can also come back from these by way of an unwinder, which knows only the convention.
        let returning = function.code.insts.iter().filter(|inst| !inst.is(InstFlags::EARLY_EXIT));
        for id in returning.filter_map(|inst| inst.call) {
            let call = &mut calls[id];
            let callee = call.callee.as_deref().filter(|_| !call.returns_twice);
            if let Some(&clobbers) = callee.and_then(|name| self.published[self.graph.callee(index, name)?].get()) {
                call.clobbers &= clobbers;
            }
        }
        let is_changed = machine.id() != function.machine.id() || calls != function.calls;
        is_changed.then(|| Function { machine, calls, ..function.clone() })
    }

    /// Publishes function number `index`, once the checker agrees. `function` is `parsed`'s, adapted.
    pub fn publish(
        &self,
        index: usize,
        parsed: &Parsed,
        function: &Function,
        allocation: &Allocation,
    ) -> Result<(), CheckError> {
        let Some(published) = self.published.get(index) else { return Ok(()) };
        let touched = match (self.params.ipra, self.params.late_clobbers) {
            (false, _) => !Units::NONE,
            (true, false) => touched(function, allocation),
            (true, true) => parsed.with_late_clobbers(allocation, touched(function, allocation)),
        };
        let clobbers = touched & !function.machine.imposed();
        check_clobbers(function, allocation, clobbers)?;
        published.get_or_init(|| clobbers);
        Ok(())
    }
}

/// What the allocated code and its calls write, and every unit that no value can be in, such as the flags.
fn touched(function: &Function, allocation: &Allocation) -> Units {
    let (target, code) = (function.machine.target(), &allocation.code);
    let banks = target.banks().iter().cloned().flatten().fold(Units::NONE, |all, unit| all | Units::single(unit));
    let written = code.operands.iter().filter(|operand| operand.writes()).filter_map(|operand| operand.reg());
    let calls = code.insts.iter().map(|inst| match inst.call {
        Some(call) => function.calls[call].clobbers,
        None if target.opcode(inst.opcode).is(OpcodeFlags::CALL) => !Units::NONE,
        None => Units::NONE,
    });
    calls.fold(!banks | function.machine.reserved() | target.units_of(written), |all, units| all | units)
}
