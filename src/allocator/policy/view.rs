//! The read-only face of a live range that policies see.

use std::cell::Cell;

use serde::Serialize;

use crate::analysis::Interval;

/// The weight of a range that spilling could not shorten. Only a `Done` range is heavier.
pub(crate) const UNSPILLABLE: f32 = 1e36;

/// How far a range has come. Pieces never go back far enough to repeat their parent's split.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    /// May take a free register or evict.
    Assign,
    /// Has waited for the others, and is split if no register is free.
    Split,
    /// A piece no smaller than its parent: only splits that make progress are left.
    Split2,
    /// Is spilled if it can neither take a register nor evict.
    Spill,
    /// Covers one instruction that needs a register.
    Done,
}

macro_rules! features {
    ($($variant:ident $name:literal,)+) => {
        /// A number that describes a range. docs/policies.md gives their meanings.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Feature { $($variant,)+ }

        impl Feature {
            /// Every feature, with the name that formulas use.
            pub const ALL: &[(&str, Self)] = &[$(($name, Self::$variant),)+];
        }
    };
}

features! {
    Weight "weight",
    Reads "reads",
    Writes "writes",
    ReadWrites "read_writes",
    InductionWrites "induction_writes",
    Accesses "accesses",
    Uses "uses",
    Size "size",
    Hints "hints",
    Hinted "hinted",
    KnownHint "known_hint",
    InHint "in_hint",
    Stage "stage",
    Hottest "hottest",
    StartFrequency "start_frequency",
    EndFrequency "end_frequency",
    LoopDepth "loop_depth",
    Rematerialisable "rematerialisable",
    Bytes "bytes",
    Calls "calls",
    CallFrequency "call_frequency",
    Local "local",
    Registers "registers",
    CanMove "can_move",
    ClassPriority "class_priority",
    DistanceToEnd "distance_to_end",
    Jitter "jitter",
}

/// The features that nearly every decision reads, kept ready.
#[derive(Clone, Debug)]
pub(crate) struct Summary {
    /// NaN until it is first read. Most ranges find a free register, and are never weighed.
    pub weight: Cell<f32>,
    /// From its first point to its last.
    pub hull: Interval,
    /// Twice the number of instructions that it is live across.
    pub points: f32,
    pub distance_to_end: u32,
    pub stage: Stage,
    pub is_local: bool,
    pub is_hinted: bool,
    pub registers: u8,
    pub class_priority: u8,
}

/// Whoever owns the ranges, and works out their other features on demand.
pub(crate) trait FeatureSource {
    fn measure(&self, range: u32, feature: Feature) -> f64;
}

/// One live range. Cheap to copy; features that walk the range say so.
#[derive(Clone, Copy)]
pub struct RangeView<'a> {
    pub(crate) id: u32,
    pub(crate) summary: &'a Summary,
    pub(crate) source: &'a dyn FeatureSource,
}

macro_rules! measured {
    ($($(#[$doc:meta])+ $method:ident -> $type:ty = $feature:ident;)+) => {
        $($(#[$doc])+
        pub fn $method(self) -> $type {
            self.source.measure(self.id, Feature::$feature) as $type
        })+
    };
}

impl RangeView<'_> {
    /// Its spill weight.
    #[inline]
    pub fn weight(self) -> f32 {
        if self.summary.weight.get().is_nan() {
            self.summary.weight.set(self.source.measure(self.id, Feature::Weight) as f32);
        }
        self.summary.weight.get()
    }

    /// Whether spilling it would free any register.
    #[inline]
    pub fn is_spillable(self) -> bool {
        self.weight() < UNSPILLABLE
    }

    /// How many instructions it is live across.
    #[inline]
    pub fn size(self) -> f32 {
        self.summary.points / 2.0
    }

    /// How many instructions lie between its start and the end of the function.
    #[inline]
    pub fn distance_to_end(self) -> u32 {
        self.summary.distance_to_end
    }

    /// How far it has come.
    #[inline]
    pub fn stage(self) -> Stage {
        self.summary.stage
    }

    /// Whether it lies inside one block.
    #[inline]
    pub fn is_local(self) -> bool {
        self.summary.is_local
    }

    /// How many registers it could have.
    #[inline]
    pub fn registers(self) -> u32 {
        self.summary.registers.into()
    }

    /// The target's allocation priority for its class.
    #[inline]
    pub fn class_priority(self) -> u8 {
        self.summary.class_priority
    }

    /// Whether any copy hints at a register for it.
    #[inline]
    pub fn is_hinted(self) -> bool {
        self.summary.is_hinted
    }

    /// Whether its first hint names a register yet.
    #[inline]
    pub fn has_known_hint(self) -> bool {
        self.is_hinted() && self.holds(Feature::KnownHint)
    }

    /// Whether it sits in the register that its first hint names.
    #[inline]
    pub fn is_in_hint(self) -> bool {
        self.is_hinted() && self.holds(Feature::InHint)
    }

    /// Whether it can be rebuilt anywhere instead of reloaded.
    pub fn is_rematerialisable(self) -> bool {
        self.holds(Feature::Rematerialisable)
    }

    /// Whether a register other than its own is free for it. Walks the range.
    pub fn can_move(self) -> bool {
        self.holds(Feature::CanMove)
    }

    measured! {
        /// How many instructions and split copies touch it.
        uses -> u32 = Uses;
        /// The summed frequency of its reads. Walks the range.
        reads -> f32 = Reads;
        /// The summed frequency of its writes. Walks the range.
        writes -> f32 = Writes;
        /// The summed frequency of the instructions that do both. Walks the range.
        read_writes -> f32 = ReadWrites;
        /// The summed frequency of its writes in loop-exiting blocks that it leaves alive. Walks the range.
        induction_writes -> f32 = InductionWrites;
        /// Its reads and writes as the built-in weight sums them, with `weight.induction`. Walks the range.
        accesses -> f32 = Accesses;
        /// The summed frequency of the copies that the right register would remove. Walks the range.
        hints -> f32 = Hints;
        /// The frequency of the hottest block that reads or writes it. Walks the range.
        hottest -> f32 = Hottest;
        /// How many loops enclose the most deeply nested instruction that touches it. Walks the range.
        loop_depth -> u32 = LoopDepth;
        /// The seeded factor of `weight.jitter`, which is 1 by default.
        jitter -> f32 = Jitter;
        /// The bytes that its instructions can save if it has a cheap register. Walks the range.
        bytes -> u32 = Bytes;
    }

    /// The frequencies of its first and its last block.
    pub fn end_frequencies(self) -> [f32; 2] {
        [Feature::StartFrequency, Feature::EndFrequency].map(|feature| self.get(feature) as f32)
    }

    /// How many calls it is live across, and their summed frequency. Walks the range.
    pub fn calls(self) -> (u32, f32) {
        (self.get(Feature::Calls) as u32, self.get(Feature::CallFrequency) as f32)
    }

    /// Any feature, as a formula sees it.
    #[inline]
    pub(crate) fn get(self, feature: Feature) -> f64 {
        match feature {
            Feature::Weight => self.weight().into(),
            Feature::Size => self.size().into(),
            Feature::DistanceToEnd => self.distance_to_end().into(),
            Feature::Stage => (self.stage() as u8).into(),
            Feature::Local => self.is_local().into(),
            Feature::Hinted => self.is_hinted().into(),
            Feature::Registers => self.registers().into(),
            Feature::ClassPriority => self.class_priority().into(),
            _ => self.source.measure(self.id, feature),
        }
    }

    #[inline]
    fn holds(self, feature: Feature) -> bool {
        self.source.measure(self.id, feature) != 0.0
    }
}

/// A range's features, measured once or received from elsewhere.
#[derive(Clone, Debug)]
pub(crate) struct StoredRange {
    pub summary: Summary,
    /// By [`Feature`].
    pub features: [f64; Feature::ALL.len()],
}

impl StoredRange {
    /// Keeps these features of `range`. The others are NaN.
    pub fn of(range: RangeView, wanted: &[Feature]) -> Self {
        let mut features = [f64::NAN; Feature::ALL.len()];
        wanted.iter().for_each(|&feature| features[feature as usize] = range.get(feature));
        Self { summary: range.summary.clone(), features }
    }

    pub fn view(&self) -> RangeView<'_> {
        RangeView { id: 0, summary: &self.summary, source: self }
    }
}

impl FeatureSource for StoredRange {
    fn measure(&self, _: u32, feature: Feature) -> f64 {
        self.features[feature as usize]
    }
}
