//! A partition of the values, with constant-time leaders that can be read without changing it.

use crate::ir::Value;

#[derive(Clone, Debug)]
pub(super) struct Groups {
    leaders: Vec<Value>,
    /// The members of a group form a ring.
    next: Vec<Value>,
    sizes: Vec<u32>,
}

impl Groups {
    pub fn new(values: usize) -> Self {
        let leaders: Vec<_> = (0..values).map(Value::new).collect();
        Self { next: leaders.clone(), leaders, sizes: vec![1; values] }
    }

    #[inline]
    pub fn leader(&self, value: Value) -> Value {
        self.leaders[value.index()]
    }

    /// Whether `source` is in the group that `a` or `b` leads.
    #[inline]
    pub fn excuses(&self, source: Option<Value>, a: Value, b: Value) -> bool {
        source.is_some_and(|source| [a, b].contains(&self.leader(source)))
    }

    /// Merges two groups. Returns the leader that stays, which had more members, and the one that goes.
    pub fn merge(&mut self, a: Value, b: Value) -> (Value, Value) {
        let (a, b) = (self.leader(a), self.leader(b));
        debug_assert_ne!(a, b);
        let (kept, gone) = if self.sizes[a.index()] >= self.sizes[b.index()] { (a, b) } else { (b, a) };
        let mut member = gone;
        for _ in 0..self.sizes[gone.index()] {
            self.leaders[member.index()] = kept;
            member = self.next[member.index()];
        }
        self.next.swap(kept.index(), gone.index());
        self.sizes[kept.index()] += self.sizes[gone.index()];
        (kept, gone)
    }
}
