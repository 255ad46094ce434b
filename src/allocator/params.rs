//! Every parameter of the allocator. The defaults are LLVM's, which make the `greedy` preset.

use super::policy::coalescing::{Aggressive, ClassParams, CoalescingParams};
use super::policy::eviction::EvictionParams;
use super::policy::formula::{Constants, Parsed, PriorityFormula, SplitCostFormula, SplitGuardFormula, WeightFormula};
use super::policy::placement::PlacementParams;
use super::policy::plugin::Plugin;
use super::policy::priority::Priority;
use crate::analysis::FrequencySource;
use crate::cost::Weights;
use crate::parameter::{choice, parameters};

parameters! {
    /// How to allocate. Start from [`Params::preset`].
    pub struct Params {
        /// Block frequencies.
        frequency: FrequencyParams = Default::default();
        /// Register limits.
        registers: RegisterParams = Default::default();
        /// What the allocator believes that instructions cost.
        price: Weights = Default::default();
        /// Coalescing.
        coalescing: CoalescingParams = Default::default();
        /// Overlapping classes.
        classes: ClassParams = Default::default();
        /// The order of allocation.
        queue: QueueParams = Default::default();
        /// Spill weights.
        weight: WeightParams = Default::default();
        /// Eviction.
        eviction: EvictionParams = Default::default();
        /// A named number for formulas.
        constants: Constants = Default::default();
        /// Callee-saved registers.
        callee_saved: CalleeSavedParams = Default::default();
        /// Saved lists and call masks.
        calls: CallParams = Default::default();
        /// Live range splitting.
        splitting: SplittingParams = Default::default();
        /// The spill placement network.
        placement: PlacementParams = Default::default();
        /// Spilling.
        spilling: SpillingParams = Default::default();
        /// Recolouring.
        recolouring: RecolouringParams = Default::default();
        /// The improving phase.
        refine: RefineParams = Default::default();
        /// Functions that are compiled for size.
        goal: GoalParams = Default::default();
        /// Trying again.
        search: SearchParams = Default::default();
    }
}

parameters! {
    /// Where frequencies come from.
    pub struct FrequencyParams {
        /// The block frequencies to allocate with.
        source: FrequencySource = FrequencySource::Probabilities;
        /// Without a profile, correct the branch probabilities: paths with calls are rarer, and loops shorter.
        predict: bool = false;
        /// Frequencies are raised to this power: below 1 trusts them less, and 0 counts instructions, not executions.
        contrast: f64 = 1.0, 0.0..=1.0;
        /// Added to every frequency, so that code is not spent freely in cold blocks.
        floor: f64 = 0.0, 0.0..=1e6;
    }
}

parameters! {
    /// Raises pressure by taking registers away.
    pub struct RegisterParams {
        /// Keep only this many registers of `registers.class`; 0 keeps all.
        limit: u32 = 0, 0..=64;
        /// The class to limit; empty means the target's main integer class.
        class: String = String::new();
    }
}

parameters! {
    /// The priority queue.
    pub struct QueueParams {
        /// Which range is allocated next.
        priority: Plugin<dyn Priority> = Plugin::first();
        /// A formula for a range's priority, in place of `queue.priority`. The largest goes first.
        formula: PriorityFormula = Default::default();
        /// Give up on a function after this many queue steps per instruction.
        budget: u32 = 1000, 1..=u32::MAX;
    }
}

parameters! {
    /// A spill weight is the frequency of a range's reads and writes over its size.
    pub struct WeightParams {
        /// A formula for a range's spill weight. Any formula may use numbers that are set as `constants.NAME`.
        formula: WeightFormula = Default::default();
        /// Instructions added to every range's size, so that short ranges are ranked by their uses.
        size_offset: f64 = 25.0, 0.0..=1e6;
        /// Factor for a write in a loop-exiting block that the range leaves alive.
        induction: f64 = 3.0, 0.0..=1e6;
        /// Factor for a range with a copy hint.
        hinted: f64 = 1.01, 0.0..=1e6;
        /// Factor for a range that can be rematerialised.
        rematerialisable: f64 = 0.5, 0.0..=1e6;
        /// Each value's weight is multiplied by a random power of two, with an exponent up to this far from 0.
        jitter: f64 = 0.0, 0.0..=16.0;
        /// The seed of those factors.
        seed: u32 = 1;
        /// How many of a range's copy partners are compared to find its first hint, which keeps the time linear.
        partners: u32 = 16, 1..=1000;
    }
}

parameters! {
    /// The price of saving a register.
    pub struct CalleeSavedParams {
        /// Executions of spill code that are accepted to leave a callee-saved register untouched.
        /// The target's own tiny figure is the minimum.
        first_use: f64 = 0.0, 0.0..=1e9;
    }
}

choice! {
    /// What a function saves when its convention passes arguments in callee-saved registers.
    pub enum SavedLists {
        /// The registers of its arguments and results leave the list.
        Dynamic = "dynamic",
        /// It saves those of its arguments too, and callers in the same file count on that.
        Static = "static",
    }
}

parameters! {
    /// What a call preserves. [`Masks`](crate::interprocedural::Masks) applies these to a file's functions.
    pub struct CallParams {
        /// The saved list of a convention such as regcall.
        lists: SavedLists = SavedLists::Dynamic;
        /// Allocate callees first, and let a call clobber only what its callee writes.
        ipra: bool = false;
        /// Count what LLVM's later passes may write too. Without it, IPRA can be scored but not compiled.
        late_clobbers: bool = true;
    }
}

impl CallParams {
    /// Whether a function's allocation depends on the others in its file.
    pub fn needs_callees(&self) -> bool {
        self.ipra || self.lists == SavedLists::Static
    }
}

parameters! {
    /// Cutting a range that gets no register into pieces that may.
    pub struct SplittingParams {
        /// A formula that says whether a range may be split. One that may not is spilled whole.
        guard: SplitGuardFormula = Default::default();
        /// A formula for what a copy in one block costs a region split, in place of the block's frequency.
        formula: SplitCostFormula = Default::default();
        /// Split around the region that the placement network finds for one register.
        region: bool = true;
        /// Split off the compact region, which leaves out blocks without uses.
        compact: bool = true;
        /// A range that spans blocks is split only if one of its uses runs this often for each entry.
        least_frequency: f64 = 0.0, 0.0..=1e18;
        /// Isolate the uses in each block.
        block: bool = true;
        /// Split one-block ranges between their uses.
        local: bool = true;
        /// Isolate instructions that narrow the class.
        instruction: bool = true;
        /// Split around a fixed hint if that costs less than this share of the copies it removes; 0 is never.
        hint_share: f64 = 0.75, 0.0..=100.0;
        /// Blocks that one candidate region may visit while it grows.
        growth_budget: u32 = 10_000;
        /// A local window must have this share of its estimated weight to spare.
        hysteresis: f64 = 2007.0 / 2048.0, 0.0..=1.0;
        /// A one-block range with more uses is first cut into equal parts, which keeps the time linear.
        local_uses: u32 = 64, 8..=u32::MAX;
    }
}

choice! {
    /// Which values are computed again instead of reloaded.
    pub enum Remat {
        /// The kinds that LLVM rematerialises.
        Llvm = "llvm",
        /// The result of any pure instruction, where its inputs are in registers.
        Pure = "pure",
        /// None.
        Off = "off",
    }
}

choice! {
    /// Where the stores of a split value go. The names are those of LLVM's `-split-spill-mode`.
    pub enum SpillMode {
        /// Where they run least often.
        Speed = "speed",
        /// Where they are fewest.
        Size = "size",
        /// Wherever the value leaves its register.
        Partition = "partition",
    }
}

parameters! {
    /// Keeping a value in memory.
    pub struct SpillingParams {
        /// Let instructions read and write spill slots directly.
        fold: bool = true;
        /// Which values are computed again instead of reloaded.
        remat: Remat = Remat::Llvm;
        /// Where stores go.
        mode: SpillMode = SpillMode::Speed;
        /// A store away from the definition counts this many times its price, which keeps stores few.
        store_margin: f64 = 1.0 / 0.9, 1.0..=1e6;
        /// Let values that are never live together share a slot.
        share_slots: bool = true;
        /// Put code on a critical edge, in a new block, where that is cheaper.
        split_edges: bool = false;
        /// What the jump out of such a block costs. An edge that looks cold often is not.
        jump: f64 = 2.0, 0.0..=1e6;
    }
}

parameters! {
    /// Moving ranges that already have a register.
    pub struct RecolouringParams {
        /// After allocation, move copy-related ranges to one register.
        hints: bool = true;
        /// How many unspillable ranges may be moved in a chain to make room for another.
        depth: u32 = 5, 0..=16;
        /// How many registers may be tried in those chains, for one range.
        attempts: u32 = 20_000, 1..=u32::MAX;
        /// How often `recolouring.hints` may look at each use, on average, which keeps its time linear.
        effort: u32 = 16, 0..=1_000_000;
    }
}

parameters! {
    /// Improving a finished allocation by its true cost, which `price` gives.
    pub struct RefineParams {
        /// Passes over the values; 0 leaves the allocation as it is.
        rounds: u32 = 0, 0..=1000;
        /// The work allowed per instruction for each kind of move in a round. One unit is one block or stretch of a value visited.
        effort: f64 = 2.0, 0.0..=1e6;
        /// Before the rounds, each split value is placed by a search of this many blocks around each of its uses.
        reach: u32 = 2, 0..=1_000_000;
        /// This many more blocks per instruction are shared out among those searches, by how hot each value is.
        first_effort: f64 = 1.0, 0.0..=1e6;
        /// Leave a value alone if it costs under this share of the instructions that it spans, scaled by the root of the run time.
        threshold: f64 = 0.02, 0.0..=1.0;
        /// Take each value out and put it back along a minimum cut.
        replace: bool = true;
        /// Allocate a block with many reloads afresh, evicting the value whose next use is furthest away.
        local: bool = true;
        /// How many registers a spilled value may contest with those that hold them.
        contests: u32 = 3, 0..=64;
        /// A register is contested only if reloading its holders at each use costs under this times the value's cost.
        optimism: f64 = 4.0, 0.0..=1e6;
        /// Callee-saved registers that do not earn their price are given up, until this many have proved their worth.
        patience: u32 = 1, 0..=64;
        /// Keep saved registers and spill slots off early exits, so that LLVM can move the prologue past them.
        shrink_wrap: bool = true;
        /// Price the instructions that move the stack pointer, or pad the stack to its alignment.
        frame: bool = true;
        /// Send the holders of a register elsewhere, if a copy would go were another value to have it.
        displace: bool = true;
        /// Where bytes have a price, exchange two registers among a group of values to allow shorter encodings.
        swaps: bool = true;
        /// Where no one register is free between two uses, a value may change registers this often, in instructions.
        grain: u32 = 2, 1..=1_000_000;
        /// A value keeps one place in the last instructions of a block, if it is unused in no more than this many.
        border: u32 = 8, 0..=1000;
        /// What one byte of code costs, however often it runs.
        byte: f64 = 0.0, 0.0..=1e6;
        /// Where bytes have a price, choose registers for the short encodings that they allow.
        short_forms: bool = true;
    }
}

parameters! {
    /// Following what each function is compiled for: `optsize`, `minsize`, or a profile that calls it cold.
    pub struct GoalParams {
        /// Raise the price of a byte in such functions.
        follow: bool = false;
        /// The price of a byte in an `optsize` function.
        small: f64 = 0.4, 0.0..=1e6;
        /// The price of a byte in a `minsize` or cold function, where all blocks count as equally frequent.
        smallest: f64 = 20.0, 0.0..=1e6;
        /// In a `minsize` function, `refine.effort` is multiplied by this, and `refine.threshold` divided.
        effort: f64 = 5.0, 0.0..=1e6;
    }
}

parameters! {
    /// Allocating again in other ways, and keeping the result that is cheapest by `price`.
    pub struct SearchParams {
        /// Further attempts after the first.
        attempts: u32 = 0, 0..=10_000;
        /// The seed of their differences.
        seed: u32 = 1;
        /// Their `weight.jitter`.
        jitter: f64 = 2.0, 0.0..=16.0;
        /// Whether they may put code on critical edges.
        split_edges: bool = true;
        /// Their least `refine.rounds`.
        rounds: u32 = 3, 0..=1000;
        /// Their least `refine.contests`.
        contests: u32 = 12, 0..=64;
        /// Their least `refine.effort`.
        effort: f64 = 28.0, 0.0..=1e6;
    }
}

impl Params {
    /// The key of the first formula that uses an unknown name, and what is wrong with it.
    pub(crate) fn check_formulas(&self) -> Result<(), (&'static str, String)> {
        self.formulas().try_for_each(|(key, formula)| formula.check(&self.constants).map_err(|cause| (key, cause)))
    }

    /// Rejects two ways of choosing evictions at once.
    pub(crate) fn check_eviction(&self) -> Result<(), String> {
        let eviction = &self.eviction;
        if eviction.command.is_set() && eviction.formula.get().or(eviction.guard.get()).is_some() {
            return Err(
                "eviction.command makes the evictions, so eviction.formula and eviction.guard cannot be set too".into(),
            );
        }
        Ok(())
    }

    /// The keys of the constants that its formulas use.
    pub(crate) fn constants_in_use(&self) -> impl Iterator<Item = String> {
        self.formulas().flat_map(|(_, formula)| &formula.constants).map(|name| format!("constants.{name}"))
    }

    pub(crate) fn formulas(&self) -> impl Iterator<Item = (&'static str, &Parsed)> {
        let all = [
            ("weight.formula", self.weight.formula.get()),
            ("queue.formula", self.queue.formula.get()),
            ("eviction.guard", self.eviction.guard.get()),
            ("eviction.formula", self.eviction.formula.get()),
            ("splitting.guard", self.splitting.guard.get()),
            ("splitting.formula", self.splitting.formula.get()),
        ];
        all.into_iter().filter_map(|(key, formula)| Some((key, formula?)))
    }

    /// Coalesces functions that have not been through a coalescer. The others cost one look at their copies.
    pub(in crate::allocator) fn coalesce_if_needed(&mut self) {
        self.coalescing.coalescer = Plugin(&Aggressive);
        self.coalescing.min_copies = 0.02;
        self.classes.propagate = true;
        self.classes.alternatives = true;
    }
}
