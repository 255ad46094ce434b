//! Index newtypes, so that a block number cannot be used as an instruction number, and runs, sets and lists of indices.

/// Declares `$name`, an index into slices and vectors of the listed element types.
macro_rules! index_type {
    ($(#[$doc:meta])* $name:ident($raw:ty) $(for $($element:ty),+)?) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub $raw);

        impl $name {
            /// The index of element number `index`.
            #[inline]
            pub const fn new(index: usize) -> Self {
                debug_assert!(index <= <$raw>::MAX as usize);
                Self(index as $raw)
            }

            /// The element number.
            #[inline]
            pub const fn index(self) -> usize {
                self.0 as usize
            }
        }

        $($(
            impl std::ops::Index<$name> for Vec<$element> {
                type Output = $element;

                #[inline]
                fn index(&self, id: $name) -> &$element {
                    &self[id.index()]
                }
            }

            impl std::ops::IndexMut<$name> for Vec<$element> {
                #[inline]
                fn index_mut(&mut self, id: $name) -> &mut $element {
                    &mut self[id.index()]
                }
            }
        )+)?
    };
}
pub(crate) use index_type;

/// A half-open run of elements in a flat array.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    /// The first element.
    pub start: u32,
    /// One past the last element.
    pub end: u32,
}

impl Span {
    /// The elements `start..end`.
    #[inline]
    pub const fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    /// The span as a range, for slicing and iteration.
    #[inline]
    pub const fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }

    /// The number of elements.
    #[inline]
    pub const fn len(self) -> usize {
        (self.end - self.start) as usize
    }

    /// Whether there are no elements.
    #[inline]
    pub const fn is_empty(self) -> bool {
        self.start == self.end
    }
}

/// The positions of the set bits, ascending.
#[inline]
pub(crate) fn bits(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let position = (word != 0).then(|| word.trailing_zeros() as usize)?;
        word &= word - 1;
        Some(position)
    })
}

/// Appends `item` if it is `wanted`, without a branch for the processor to guess.
#[inline(always)]
pub(crate) fn push_if<T>(list: &mut Vec<T>, item: T, wanted: bool) {
    let length = list.len() + usize::from(wanted);
    list.push(item);
    list.truncate(length);
}
