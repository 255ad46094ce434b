//! Finds the best plan for one value, through the registers that the others leave free.
//!
//! A first cut decides where the value is in a register, as if all registers were one. The cells that have one are then
//! coloured. If that takes moves, a second cut, which knows their prices, gives up the stretches that do not pay.

use super::affinity;
use super::cells::{CellBuilder, Cells};
use super::colour::Colourer;
use super::editor::{Editor, Mark};
use super::residency::Residency;
use crate::allocator::job::LAST_RESORT;
use crate::allocator::lower::{Lowering, Plan, Problem};
use crate::allocator::outcome::AllocError;
use crate::allocator::prepare::RematKind;
use crate::allocator::registers::{Colour, RegSet};
use crate::ir::Value;
use crate::min_cut::{MinCut, SOURCE};

/// The most values that one move may place again because their inputs have moved.
const MOST_REPAIRS: usize = 16;

/// The steps and their buffers.
#[derive(Debug, Default)]
pub(super) struct Placer {
    pub lowering: Lowering,
    builder: CellBuilder,
    cells: Cells,
    residency: Residency,
    cut: MinCut<f64>,
    colourer: Colourer,
}

impl Placer {
    /// Puts a lifted value back in the best way that the others leave open. False if there is none.
    pub fn place(&mut self, editor: &mut Editor, value: Value) -> bool {
        if let Some(colour) = perfect_register(editor, value) {
            let job = editor.problem.job;
            let plan = editor.drafting().1.whole_plan(job, value, colour);
            editor.spend(1);
            editor.settle(value, plan);
            return true;
        }
        let mut cells = std::mem::take(&mut self.cells);
        self.build_cells(editor, value, &mut cells);
        let is_placed = self.place_in(editor, &mut cells);
        self.cells = cells;
        is_placed
    }

    pub fn build_cells(&mut self, editor: &mut Editor, value: Value, cells: &mut Cells) {
        let work = self.builder.build(editor, &mut self.lowering.linker, value, cells);
        editor.spend(work);
    }

    /// Puts a lifted value back, within the free registers of `cells`.
    pub fn place_in(&mut self, editor: &mut Editor, cells: &mut Cells) -> bool {
        if !self.choose_resident_cells(editor, cells, false) || !self.trim(editor, cells) {
            return false;
        }
        let has_moves = self.colourer.colour(editor.problem, editor.solution(), cells);
        let mut best = self.draft(editor, cells);
        if has_moves && self.choose_resident_cells(editor, cells, true) && self.trim(editor, cells) {
            best = [best, self.draft(editor, cells)].into_iter().flatten().min_by(|a, b| a.0.total_cmp(&b.0));
        }
        best.inspect(|&(_, plan)| editor.settle(cells.route.value, plan)).is_some()
    }

    /// Takes `value` out and puts it back. An equal cost is kept too, since the new plan holds no register in vain.
    pub fn replace(&mut self, editor: &mut Editor, value: Value) {
        let mark = editor.mark();
        editor.lift(value);
        let is_complete = self.place(editor, value);
        self.conclude(editor, &mark, "replace", is_complete, -editor.noise());
    }

    /// Gives a plan to a value that has only the segments that assignment left it with.
    pub fn adopt(&mut self, editor: &mut Editor, value: Value) -> Result<(), AllocError> {
        let (mark, old) = (editor.mark(), editor.lift(value));
        if editor.is_movable(value) && self.place(editor, value) {
            editor.record(&mark, "adopt");
        } else {
            let (pricing, solution) = editor.drafting();
            let plan = self.lowering.lower(pricing, solution, value, old)?;
            editor.settle(value, plan);
        }
        Ok(())
    }

    /// Lowers the plans of `values` that have only segments. All must be settled by now, so that no two of an
    /// instruction's values choose to be in memory there.
    pub fn lower_all(&mut self, editor: &mut Editor, values: &[Value]) -> bool {
        // A derived value can be rematerialised only from values that are lowered already.
        [false, true].into_iter().all(|derived| {
            values.iter().all(|&value| {
                if editor.problem.values.is_derived(value) != derived || editor.solution().plan(value).is_lowered() {
                    return true;
                }
                let segments = editor.lift(value);
                let (pricing, solution) = editor.drafting();
                let plan = self.lowering.lower(pricing, solution, value, segments);
                editor.spend(self.lowering.work());
                plan.map(|plan| editor.settle(value, plan)).is_ok()
            })
        })
    }

    /// Ends the move `step`, which began at `mark`. It is kept if it is complete and gains at least `least`.
    pub fn conclude(
        &mut self,
        editor: &mut Editor,
        mark: &Mark,
        step: &'static str,
        is_complete: bool,
        least: f64,
    ) -> bool {
        let is_kept =
            is_complete && editor.gain(mark) >= least && self.repair(editor, mark) && editor.gain(mark) >= least;
        if !is_kept {
            editor.roll_back(mark);
        } else if editor.gain(mark) >= editor.noise() {
            editor.record(mark, step);
        }
        is_kept
    }

    /// Places again the values that were rematerialised from those that have moved.
    fn repair(&mut self, editor: &mut Editor, mark: &Mark) -> bool {
        for _ in 0..MOST_REPAIRS {
            let Some(value) = editor.stranded(mark) else { return true };
            if !editor.is_movable(value) {
                return false;
            }
            editor.lift(value);
            if !self.place(editor, value) {
                return false;
            }
        }
        false
    }

    /// Solves the cut, and leaves a colour only in the cells on its register side. False if there is no cut, or if it
    /// changes nothing in cells that have colours already.
    fn choose_resident_cells(&mut self, editor: &Editor, cells: &mut Cells, is_coloured: bool) -> bool {
        if !self.residency.classify(editor, cells, &[], is_coloured) {
            return false;
        }
        // With the register on the source's side, a tie goes to the shorter stay.
        self.cut.reset();
        self.residency.offer(editor, cells, &mut self.cut, SOURCE);
        self.cut.solve();
        let mut has_changed = false;
        for (cell, stay) in (0..).zip(&mut cells.route.stays) {
            let holds = self.residency.holds(&self.cut, cell);
            has_changed |= holds != stay.colour.is_some();
            stay.colour = holds.then_some(stay.colour.unwrap_or_default());
        }
        has_changed || !is_coloured
    }

    fn trim(&mut self, editor: &Editor, cells: &mut Cells) -> bool {
        self.lowering.trim(editor.pricing(), editor.solution(), &mut cells.route).is_ok()
    }

    /// The plan that the colours of `cells` give, and its cost with that of the affinities that it denies.
    fn draft(&mut self, editor: &mut Editor, cells: &mut Cells) -> Option<(f32, Plan)> {
        let (pricing, solution) = editor.drafting();
        let plan = self
            .lowering
            .emit(pricing, solution, &mut cells.route)
            .ok()
            .filter(|plan| plan.cost() < LAST_RESORT / 2.0)?;
        let (problem, mut cost) = (pricing.problem, plan.cost());
        for (stay, colour) in cells.route.used().filter_map(|(_, stay)| Some((stay, stay.colour?))) {
            for used in &problem.job.liveness.all_uses()[stay.uses.range()] {
                cost += affinity::denied(problem, cells.route.value, used, colour, |_, other| solution.location(other));
            }
        }
        Some((cost, plan))
    }
}

/// A register that is free for the whole life of `value`, and leaves no affinity to be gained by moving.
fn perfect_register(editor: &Editor, value: Value) -> Option<Colour> {
    let problem @ Problem { job, values } = editor.problem;
    let (available, superclass) = (editor.availability(value), values.superclass(value));
    let mut perfect = !RegSet::NONE;
    for &live in job.liveness.intervals(value) {
        perfect = Some(perfect & available.free(live)).filter(|free| !free.is_empty())?;
    }
    for used in job.liveness.uses(value) {
        let mut best = None;
        affinity::of_use(
            problem,
            value,
            used,
            |_, other| editor.solution().location(other),
            |each| _ = best.get_or_insert(each.registers),
        );
        perfect &= superclass.allowed_by(used.class) & best.unwrap_or(superclass.all);
    }
    let is_constant = matches!(values.remat(value), RematKind::Constant(_));
    (perfect & !superclass.saved).first().or(perfect.first().filter(|_| !is_constant))
}
