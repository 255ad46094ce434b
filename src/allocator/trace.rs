//! A record of the allocator's decisions. Ids are plain numbers: ranges index [`Trace::ranges`].

use serde::Serialize;

use super::policy::eviction::Reason;
use super::policy::view::Stage;
use crate::analysis::Point;

/// Everything that was decided for one function.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Trace {
    /// The decisions, in order.
    pub events: Vec<Event>,
    /// Every live range that ever existed.
    pub ranges: Vec<TracedRange>,
}

/// Keeps a [`Trace`] if one was asked for, and otherwise costs one test per decision.
#[derive(Debug, Default)]
pub(super) struct Recorder(Option<Trace>);

impl Recorder {
    pub fn on() -> Self {
        Self(Some(Trace::default()))
    }

    #[inline]
    pub fn is_on(&self) -> bool {
        self.0.is_some()
    }

    #[inline]
    pub fn record(&mut self, event: impl FnOnce() -> Event) {
        if let Some(trace) = &mut self.0 {
            trace.events.push(event());
        }
    }

    pub fn trace_mut(&mut self) -> Option<&mut Trace> {
        self.0.as_mut()
    }

    /// Forgets what was recorded, for another attempt at the same function.
    pub fn restart(&mut self) {
        self.0.iter_mut().for_each(|trace| *trace = Trace::default());
    }

    pub fn finish(self) -> Trace {
        self.0.unwrap_or_default()
    }
}

/// One live range.
#[derive(Clone, Debug, Serialize)]
pub struct TracedRange {
    /// The value that it is a part of.
    pub value: u32,
    /// The range that it was cut from.
    pub parent: Option<u32>,
    /// Half-open runs of [`Point`]s.
    pub segments: Vec<(Point, Point)>,
    /// The register that it ended in. Where a live value has none, it is in memory or rebuilt.
    pub reg: Option<u16>,
}

/// One decision.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
#[expect(missing_docs, reason = "the variants' comments cover their fields")]
pub enum Event {
    /// A range comes off the queue.
    Dequeue { range: u32, stage: Stage, weight: f32 },
    /// It gets a register.
    Assign { range: u32, reg: u16 },
    /// It looks for victims, and takes the `chosen` register if there is one.
    Eviction { range: u32, reason: Reason, candidates: Vec<Candidate>, chosen: Option<u16> },
    /// It waits until the others have had their turn.
    Defer { range: u32 },
    /// The network that won its region split: for one register, or for the compact region.
    Network { range: u32, reg: Option<u16>, nodes: Vec<Node>, links: Vec<Link> },
    /// It is cut into `pieces`.
    Split { range: u32, kind: &'static str, pieces: Vec<u32> },
    /// It goes to memory, but for the `pieces` around instructions that need a register.
    Spill { range: u32, pieces: Vec<u32> },
    /// It moves to another register.
    Recolour { range: u32, reg: u16 },
    /// After allocation, a `step` places `values` afresh and lowers the cost by `gain`.
    Improve { step: &'static str, values: Vec<u32>, gain: f32 },
}

/// A register that an eviction considered.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Candidate {
    /// The register.
    pub reg: u16,
    /// The ranges in it that were looked at.
    pub victims: Vec<u32>,
    /// Broken hints and the policy's cost, or why it was refused.
    pub verdict: Result<(u32, f32), &'static str>,
}

/// A bundle in a placement network. Sums are in entry frequencies.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Node {
    /// The bundle.
    pub bundle: u32,
    /// The frequency of its borders that want the register.
    pub register_sum: f64,
    /// The frequency of those that want memory.
    pub spill_sum: f64,
    /// Whether a border cannot have the register.
    pub must_spill: bool,
    /// The solver's answer.
    pub in_register: bool,
}

/// A block that the range passes through undisturbed.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Link {
    /// The block.
    pub block: u32,
    /// Its entry and exit bundles.
    pub bundles: [u32; 2],
    /// Its frequency, in entry frequencies.
    pub weight: f64,
}
