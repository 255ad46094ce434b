//! Gives up a callee-saved register if its values can do without it for less than saving it costs.

use smallvec::SmallVec;

use super::editor::Editor;
use super::frame::SavedRegister;
use super::place::Placer;
use crate::analysis::Interval;
use crate::ir::Value;

/// A register is not even tried if a low estimate of the losses exceeds its price by this factor.
const HOPELESS_ESTIMATE: f32 = 1.5;

/// The move and its buffers.
#[derive(Debug, Default)]
pub(super) struct Vacate {
    /// Each with its traffic.
    holders: Vec<(f32, Value)>,
    order: Vec<(f32, SavedRegister)>,
}

impl Vacate {
    /// Tries every callee-saved register in use that costs more than `least`, the least used first.
    pub fn run(&mut self, editor: &mut Editor, placer: &mut Placer, least: f32) {
        let job = editor.problem.job;
        self.order.clear();
        for saved in &editor.frame().saved {
            if saved.is_used(editor.banks()) && editor.frame().at_stake(job, saved) > least {
                self.find_holders(editor, saved);
                self.order.push((self.holders.iter().map(|holder| holder.0).sum(), *saved));
            }
        }
        self.order.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut failures: SmallVec<[usize; 8]> = SmallVec::new();
        for turn in 0..self.order.len() {
            let saved = self.order[turn].1;
            let is_patient =
                failures.iter().filter(|&&bank| bank == saved.bank).count() < job.params.refine.patience as usize;
            if !is_patient || !editor.has_budget() || !saved.is_used(editor.banks()) {
                continue;
            }
            // On some targets one register fewer only means padding, and it takes two to gain.
            let partner = self
                .order
                .get(turn + 1)
                .map(|next| next.1)
                .filter(|_| editor.frame().gains_only_in_pairs(job, editor.banks()));
            let mark = editor.mark();
            let price = editor.frame().at_stake(job, &saved) * (1 + usize::from(partner.is_some())) as f32;
            self.find_holders(editor, &saved);
            if self.holders.iter().map(|holder| least_loss(editor, holder.1, &saved)).sum::<f32>()
                > HOPELESS_ESTIMATE * price
            {
                failures.push(saved.bank);
                continue;
            }
            let mut is_complete = true;
            for each in [saved].into_iter().chain(partner) {
                editor.close(each.bank, each.units);
                self.find_holders(editor, &each);
                is_complete = is_complete
                    && self.holders.iter().all(|&(_, value)| {
                        if !editor.is_movable(value) {
                            return false;
                        }
                        editor.lift(value);
                        placer.place(editor, value) && editor.gain(&mark) > -f64::from(price)
                    });
            }
            if !placer.conclude(editor, &mark, "vacate", is_complete, editor.noise()) {
                failures.push(saved.bank);
            }
            editor.commit();
            editor.close_unused();
        }
    }

    /// The busiest come first, so that a hopeless attempt ends early.
    fn find_holders(&mut self, editor: &Editor, saved: &SavedRegister) {
        self.holders.clear();
        let everywhere = Interval::new(1, editor.problem.job.points.end());
        editor.each_holder(saved.bank, saved.units, everywhere, |value| self.holders.push((0.0, value)));
        self.holders.sort_unstable_by_key(|holder| holder.1);
        self.holders.dedup_by_key(|holder| holder.1);
        self.holders.iter_mut().for_each(|holder| holder.0 = editor.traffic(holder.1));
        self.holders.sort_by(|a, b| b.0.total_cmp(&a.0));
    }
}

/// A low estimate of what `value` would cost without `saved`: reloads after the calls that it survives there, or else
/// before its uses.
fn least_loss(editor: &Editor, value: Value, saved: &SavedRegister) -> f32 {
    let (job, superclass) = (editor.problem.job, editor.problem.values.superclass(value));
    let calls = job.calls();
    let before = |point| calls[calls.partition_point(|call| call.0 + 1 < point).min(calls.len() - 1)].1;
    let held = editor
        .solution()
        .segments(editor.solution().plan(value))
        .iter()
        .filter(|each| superclass.mask(each.1) & saved.units != 0);
    let crossings: f64 = held.map(|each| before(each.0.end) - before(each.0.start + 1)).sum();
    let hottest_use =
        job.liveness.uses(value).iter().skip(1).map(|used| job.frequency_at(used.point)).fold(0.0, f32::max);
    job.prices.reload.at(hottest_use.min(crossings as f32))
}
