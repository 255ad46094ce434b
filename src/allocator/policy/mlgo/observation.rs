//! One eviction as MLGO describes it: a column of features for each register, and a last one for the evictor.

use std::slice;

use crate::allocator::policy::eviction::advisor::{EvictionCandidate, EvictionDecision};
use crate::allocator::policy::view::RangeView;

/// The evictor's own column. Choosing it evicts nothing.
pub(crate) const DECLINE: usize = 32;

/// The ranges that one column describes.
struct Column<'a> {
    ranges: &'a [RangeView<'a>],
    /// `None` in the evictor's column.
    candidate: Option<&'a EvictionCandidate<'a>>,
    evictor_is_local: bool,
}

impl Column<'_> {
    fn sum(&self, feature: impl Fn(RangeView) -> f32) -> f32 {
        self.ranges.iter().fold(0.0, |sum, &range| sum + feature(range))
    }

    fn max(&self, feature: impl Fn(RangeView) -> f32) -> f32 {
        self.ranges.iter().fold(0.0, |most, &range| feature(range).max(most))
    }

    fn earliest(&self) -> Option<&RangeView<'_>> {
        self.ranges.iter().min_by_key(|range| range.summary.hull.start)
    }

    fn latest(&self) -> Option<&RangeView<'_>> {
        self.ranges.iter().max_by_key(|range| range.summary.hull.end)
    }

    /// The one-block victims of a one-block evictor that have no other register to go to.
    fn stranded(&self) -> f32 {
        let counts = self.evictor_is_local && self.candidate.is_some();
        self.sum(|victim| (counts && victim.is_local() && !victim.can_move()).into())
    }
}

/// LLVM numbers its stages from one before ours.
fn stage(range: RangeView) -> f32 {
    f32::from(range.stage() as u8 + 1)
}

/// One of MLGO's features.
pub(crate) struct Feature {
    pub name: &'static str,
    /// Integers are sent as they are. The others are divided by their largest value in the decision.
    is_integer: bool,
    of: fn(&Column) -> f32,
}

const fn integer(name: &'static str, of: fn(&Column) -> f32) -> Feature {
    Feature { name, is_integer: true, of }
}

const fn scaled(name: &'static str, of: fn(&Column) -> f32) -> Feature {
    Feature { name, is_integer: false, of }
}

/// In the order in which LLVM 22 sends them. `progress` follows.
pub(crate) const FEATURES: [Feature; 20] = [
    integer("mask", |_| 1.0),
    integer("is_free", |it| it.ranges.is_empty().into()),
    scaled("nr_urgent", |it| it.candidate.map_or(0.0, |candidate| candidate.protected as f32)),
    scaled("nr_broken_hints", |it| it.sum(|range| range.is_in_hint().into())),
    integer("is_hint", |it| it.candidate.is_some_and(|candidate| candidate.is_hint).into()),
    integer("is_local", |it| it.stranded()),
    scaled("nr_rematerializable", |it| it.sum(|range| range.is_rematerialisable().into())),
    scaled("nr_defs_and_uses", |it| it.sum(|range| range.uses() as f32)),
    scaled("weighed_reads_by_max", |it| it.sum(|range| (range.reads() - range.read_writes()).max(0.0))),
    scaled("weighed_writes_by_max", |it| it.sum(|range| (range.writes() - range.read_writes()).max(0.0))),
    scaled("weighed_read_writes_by_max", |it| it.sum(|range| range.read_writes())),
    scaled("weighed_indvars_by_max", |it| it.sum(|range| range.induction_writes())),
    scaled("hint_weights_by_max", |it| it.sum(|range| range.hints())),
    scaled("start_bb_freq_by_max", |it| it.earliest().map_or(0.0, |range| range.end_frequencies()[0])),
    scaled("end_bb_freq_by_max", |it| it.latest().map_or(0.0, |range| range.end_frequencies()[1])),
    scaled("hottest_bb_freq_by_max", |it| it.max(|range| range.hottest())),
    scaled("liverange_size", |it| {
        it.earliest().zip(it.latest()).map_or(0, |(first, last)| last.summary.hull.end - first.summary.hull.start)
            as f32
    }),
    scaled("use_def_density", |it| it.max(|range| range.weight().min(f32::MAX))),
    integer("max_stage", |it| it.max(stage)),
    integer("min_stage", |it| it.ranges.iter().map(|&range| stage(range)).reduce(f32::min).unwrap_or(0.0)),
];

/// What a policy is told about one eviction.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Observation {
    /// The columns that may be chosen, ascending, each with its number and its [`FEATURES`].
    pub columns: Vec<(usize, [f32; FEATURES.len()])>,
    pub progress: f32,
}

/// One eviction that `eviction.record` kept.
#[derive(Clone, Debug, PartialEq)]
pub struct EvictionRecord {
    pub(crate) observation: Observation,
    /// The number of the column that was chosen.
    pub(crate) chosen: usize,
}

impl Observation {
    /// The bytes of one observation's tensors.
    pub const BYTES: usize = (DECLINE + 1) * (6 * 8 + 14 * 4) + 4;

    /// Describes `decision`. Candidates past the first 32 registers have no column.
    pub fn of(decision: &EvictionDecision) -> Self {
        let evictor_is_local = decision.evictor.is_local();
        let describe = |number, ranges, candidate| {
            let column = Column { ranges, candidate, evictor_is_local };
            (number, FEATURES.each_ref().map(|feature| (feature.of)(&column)))
        };
        let candidates = decision.candidates.iter().filter(|candidate| candidate.position < DECLINE);
        let mut columns: Vec<_> = candidates.map(|it| describe(it.position, &it.victims, Some(it))).collect();
        if !decision.must_evict() {
            columns.push(describe(DECLINE, slice::from_ref(&decision.evictor), None));
        }
        for (row, _) in FEATURES.iter().enumerate().filter(|(_, feature)| !feature.is_integer) {
            let largest = columns.iter().fold(f32::MIN_POSITIVE, |most, column| column.1[row].max(most));
            columns.iter_mut().for_each(|column| column.1[row] /= largest);
        }
        Self { columns, progress: decision.progress }
    }

    /// The message that opens a conversation, and describes the tensors.
    pub fn header() -> serde_json::Value {
        let spec = |name: &str, is_integer: bool, shape: &[usize]| {
            let element = if is_integer { "int64_t" } else { "float" };
            serde_json::json!({ "name": name, "type": element, "port": 0, "shape": shape })
        };
        let mut features: Vec<_> = FEATURES.iter().map(|it| spec(it.name, it.is_integer, &[1, DECLINE + 1])).collect();
        features.push(spec("progress", false, &[1]));
        serde_json::json!({ "features": features, "advice": spec("index_to_evict", true, &[1]) })
    }

    /// The raw tensors, one feature after another.
    pub fn tensors(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(Self::BYTES);
        for (row, feature) in FEATURES.iter().enumerate() {
            let mut values = [0.0; DECLINE + 1];
            self.columns.iter().for_each(|(number, column)| values[*number] = column[row]);
            if feature.is_integer {
                bytes.extend(values.iter().flat_map(|&value| (value as i64).to_ne_bytes()));
            } else {
                bytes.extend(values.iter().flat_map(|value| value.to_ne_bytes()));
            }
        }
        bytes.extend(self.progress.to_ne_bytes());
        bytes
    }

    /// Whether `mask`, the first of `tensors`, allows `column`.
    pub fn allows(tensors: &[u8], column: usize) -> bool {
        column <= DECLINE && tensors[8 * column..][..8] != [0; 8]
    }
}
