//! A table whose entries are computed on first use, so that a short run pays only for what it touches.

use std::sync::OnceLock;

const CHUNK: usize = 64;

type Chunk<T> = Box<[OnceLock<T>; CHUNK]>;

/// A fixed number of entries, each written at most once, from any thread.
pub(crate) struct LazyTable<T> {
    chunks: Box<[OnceLock<Chunk<T>>]>,
}

impl<T> LazyTable<T> {
    pub fn new(len: usize) -> Self {
        Self { chunks: (0..len.div_ceil(CHUNK)).map(|_| OnceLock::new()).collect() }
    }

    #[inline]
    pub fn get_or_init(&self, index: usize, compute: impl FnOnce() -> T) -> &T {
        let chunk = self.chunks[index / CHUNK].get_or_init(|| Box::new([const { OnceLock::new() }; CHUNK]));
        chunk[index % CHUNK].get_or_init(compute)
    }
}
