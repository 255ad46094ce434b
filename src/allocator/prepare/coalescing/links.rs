//! The copies of each value, for the passes that weigh one class against another.

use super::draft::Input;
use crate::index::Span;
use crate::ir::{InstFlags, Operand, Place, Value};
use crate::target::{ClassId, SubIndex, Target};

/// A copy of a whole value, seen from one end.
#[derive(Clone, Copy, Debug)]
pub(super) struct Link {
    /// The other end: a value or a fixed register.
    pub other: Place,
    pub frequency: f64,
}

/// Every value's links, the hottest first.
pub(super) struct Links {
    links: Vec<Link>,
    spans: Vec<Span>,
}

impl Links {
    pub fn new(input: &Input) -> Self {
        let (code, analyses) = (&input.function.code, input.analyses);
        let (mut links, mut spans) = (Vec::new(), Vec::with_capacity(input.function.values.len()));
        for value in (0..input.function.values.len()).map(Value::new) {
            let first = links.len();
            for used in analyses.liveness.uses(value) {
                let inst = &code.insts[used.inst];
                if let [to, from] = code.operands_of(inst)
                    && inst.is(InstFlags::COPY)
                    && (to.sub, from.sub) == (SubIndex::WHOLE, SubIndex::WHOLE)
                    && to.place != from.place
                {
                    let frequency = analyses.flow.frequencies.relative()[analyses.points.block_at(used.point).index()];
                    links
                        .push(Link { other: if to.value() == Some(value) { from.place } else { to.place }, frequency });
                }
            }
            links[first..].sort_by(|a: &Link, b| b.frequency.total_cmp(&a.frequency));
            spans.push(Span::new(first, links.len()));
        }
        Self { links, spans }
    }

    pub fn of(&self, value: Value) -> &[Link] {
        &self.links[self.spans[value.index()].range()]
    }
}

/// Narrows `class` to what `operand` allows. `None` stands for no register at all.
#[inline]
pub(super) fn restrict(target: &Target, class: Option<ClassId>, operand: &Operand) -> Option<ClassId> {
    target.common_subclass(class?, operand.class?)
}
