//! Labels and the jumps to them, with the copies that PHI elimination would leave.

use smallvec::SmallVec;

use super::builder::{Builder, VariableRole};
use super::listing::Value;
use super::repertoire::Bank;
use super::statements::Request;
use super::template::Segment;

/// The share of comparisons that a store separates from their branch.
const FILLED_GAPS: f64 = 0.15;

/// A block that is yet to be written, or that later jumps return to.
pub(super) struct Label {
    block: u32,
    /// Whether several blocks lead to it.
    is_join: bool,
    /// Where each loose, writable variable is on entry. A join has registers of its own for them.
    arrivals: SmallVec<[(usize, Value); 4]>,
}

impl Builder<'_> {
    /// A label that exactly one jump will lead to.
    pub fn label(&mut self) -> Label {
        let loose = self.writable.iter().filter(|&&index| self.variables[index].role == VariableRole::Loose);
        let arrivals = loose.map(|&index| (index, self.variables[index].value)).collect();
        Label { block: self.listing.new_block(), is_join: false, arrivals }
    }

    /// A label that several jumps will lead to.
    pub fn join(&mut self) -> Label {
        let mut label = Label { is_join: true, ..self.label() };
        for (index, value) in &mut label.arrivals {
            *value = self.listing.new_value(self.variables[*index].kind.class);
        }
        label
    }

    fn hand_over(&mut self, label: &mut Label) {
        for (index, value) in &mut label.arrivals {
            if label.is_join {
                self.listing.copy(*value, self.variables[*index].value);
            } else {
                *value = self.variables[*index].value;
            }
        }
    }

    /// Starts the label's block. The previous block has ended.
    pub fn enter(&mut self, label: &Label) {
        self.listing.open_block(label.block);
        for &(index, value) in &label.arrivals {
            let value = if label.is_join { self.copied(value, value.class) } else { value };
            self.assign(index, value);
        }
    }

    /// Ends the block without a jump and starts the label's.
    pub fn fall_into(&mut self, label: &mut Label) {
        self.hand_over(label);
        self.listing.close_block(&[(label.block, 1.0)]);
        self.enter(label);
    }

    pub fn jump(&mut self, label: &mut Label) {
        self.hand_over(label);
        self.write_jump(label);
        self.listing.close_block(&[(label.block, 1.0)]);
    }

    fn write_jump(&mut self, label: &Label) {
        let template = &self.repertoire.jump;
        let operands = self.choose_operands(template, Request::default());
        self.write(&template.pieces, &operands, label.block);
    }

    /// Ends the block with a branch that goes to `taken` with `probability`, and starts the block of `next`.
    pub fn branch(&mut self, taken: &mut Label, probability: f64, next: &mut Label) {
        let template = self.dice.pick(&self.repertoire.branches);
        let operands = self.choose_operands(template, Request::with_height(1));
        let gap = template.pieces.iter().position(|piece| matches!(piece, Segment::Gap));
        let (comparison, jump) = template.pieces.split_at(gap.unwrap_or(0));
        // Making the inputs of the store may clobber the flags, so that comes before the comparison.
        let filling = (gap.is_some() && self.dice.chance(FILLED_GAPS)).then(|| {
            let store = self.dice.pick(&self.repertoire.stores[Bank::Integer]);
            (store, self.choose_operands(store, Request::default()))
        });
        self.write(comparison, &operands, taken.block);
        if let Some((store, operands)) = filling {
            self.write(&store.pieces, &operands, 0);
        }
        self.hand_over(taken);
        self.hand_over(next);
        self.write(jump, &operands, taken.block);
        self.write_jump(next);
        self.listing.close_block(&[(taken.block, probability), (next.block, 1.0 - probability)]);
        self.enter(next);
    }

    /// Ends the block with a jump through a table, and returns a label for each of `weights`.
    pub fn dispatch(&mut self, weights: &[f64]) -> Vec<Label> {
        let labels: Vec<Label> = weights.iter().map(|_| self.label()).collect();
        let table = self.listing.new_jump_table(labels.iter().map(|label| label.block).collect());
        let template = &self.repertoire.switch;
        let operands = self.choose_operands(template, Request::with_height(1));
        self.write(&template.pieces, &operands, table);
        let total: f64 = weights.iter().sum();
        let successors: Vec<_> =
            labels.iter().zip(weights).map(|(label, weight)| (label.block, weight / total)).collect();
        self.listing.close_block(&successors);
        labels
    }
}
