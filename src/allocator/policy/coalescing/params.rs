//! The parameters of coalescing and of the rules for overlapping classes.

use super::Coalescer;
use crate::allocator::policy::plugin::Plugin;
use crate::parameter::{choice, parameters};

choice! {
    /// How interference is represented.
    pub enum Representation {
        /// The cheaper of the two that meets the coalescer's needs.
        Auto = "auto",
        /// Live intervals, which cannot list a value's neighbours.
        Intervals = "intervals",
        /// An interference graph.
        Graph = "graph",
    }
}

parameters! {
    /// Joining the two values of a copy.
    pub struct CoalescingParams {
        /// Which of the legal joins are made.
        coalescer: Plugin<dyn Coalescer> = Plugin::first();
        /// How interference is represented. `briggs`, `george` and `conservative` need the graph.
        interference: Representation = Representation::Auto;
        /// A function is left as it is if less than this share of its instructions are copies between values that
        /// are plainly never live together.
        min_copies: f64 = 0.0, 0.0..=1.0;
        /// Passes over the copies. One join can make another legal.
        passes: u32 = 3, 1..=100;
        /// How often allocation is repeated with joins undone or other forms chosen. The cheapest result is kept.
        retries: u32 = 2, 0..=100;
        /// Join a value with the low part of a wider one.
        parts: bool = true;
        /// Where a copy of a cheap constant cannot be joined, build the constant again in its place.
        rebuild: bool = true;
        /// Briggs's and George's tests fail for a value with more neighbours, which keeps their time linear.
        neighbour_limit: u32 = 1000, 1..=u32::MAX;
        /// A function whose interference graph has more edges is refused.
        edge_limit: u32 = 4_000_000, 1..=u32::MAX;
    }
}

choice! {
    /// Which copies between different classes a coalescer may join. Each rule adds to the one before.
    pub enum ClassRule {
        /// None.
        AlwaysCopy = "always-copy",
        /// Those whose source is in a subclass of the destination's class.
        Subclass = "subclass",
        /// Those whose classes have at least `classes.smallest` registers in common.
        Narrow = "narrow",
        /// All but those between disjoint classes.
        CopyDisjoint = "copy-disjoint",
    }
}

parameters! {
    /// Overlapping register classes.
    pub struct ClassParams {
        /// Which copies between different classes a coalescer may join.
        rule: ClassRule = ClassRule::Narrow;
        /// For `narrow`: the fewest registers that a value is narrowed to.
        smallest: u32 = 3, 1..=64;
        /// Move a copy's source into the class of its destination, where the source's instructions allow that.
        propagate: bool = false;
        /// Choose among the alternative forms of an instruction.
        alternatives: bool = false;
        /// How many copies away from an instruction the choice of its form looks.
        horizon: u32 = 3, 1..=6;
        /// The most instructions that change their form together, and the most uses of a value among them.
        largest_web: u32 = 32, 1..=10_000;
        /// How many of a value's copies are weighed, hottest first, to choose its class.
        weighed_copies: u32 = 8, 1..=64;
    }
}

impl CoalescingParams {
    /// Rejects a coalescer whose needs the other parameters do not meet.
    pub(in crate::allocator) fn validate(&self) -> Result<(), String> {
        let (name, needs) = (self.coalescer.name(), self.coalescer.needs());
        if needs.neighbours && self.interference == Representation::Intervals {
            return Err(format!(
                "the {name} coalescer needs each value's neighbours, which live intervals cannot list: \
                 set coalescing.interference to \"graph\" or \"auto\""
            ));
        }
        if needs.feedback && self.retries == 0 {
            return Err(format!(
                "the {name} coalescer needs to see an allocation before it undoes joins: \
                 set coalescing.retries to 1 or more"
            ));
        }
        Ok(())
    }
}
