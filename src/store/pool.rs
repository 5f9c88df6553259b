//! Large buffers that are used again. Freed, they would leave holes in wasm memory, which never shrinks.

use std::{cell::RefCell, rc::Rc};

/// Smaller buffers are cheap. Sizes are multiples of it, so that one buffer serves reads that differ a little.
const STEP_BYTES: usize = 64 << 10;
/// They count against no budget.
const MAX_SPARES: usize = 2;

#[derive(Clone, Default)]
pub struct Pool(Rc<RefCell<Vec<Vec<u8>>>>);

impl Pool {
    /// Has room for `capacity` bytes. Its length and its bytes are left from its last use, which spares zeroing it.
    pub fn take(&self, capacity: usize) -> Vec<u8> {
        if capacity < STEP_BYTES {
            return Vec::with_capacity(capacity);
        }
        let mut spares = self.0.borrow_mut();
        match spares.iter().position(|spare| (capacity..=2 * capacity).contains(&spare.capacity())) {
            Some(at) => spares.remove(at),
            None => {
                // Their room may serve, so that the pool never makes the memory grow.
                spares.clear();
                Vec::with_capacity(capacity.next_multiple_of(STEP_BYTES))
            }
        }
    }

    pub fn give(&self, buffer: Vec<u8>) {
        let mut spares = self.0.borrow_mut();
        spares.extend(Some(buffer).filter(|buffer| buffer.capacity() >= STEP_BYTES));
        if spares.len() > MAX_SPARES {
            spares.remove(0);
        }
    }

    /// The buffer comes back when these bytes are dropped.
    pub fn lend(&self, bytes: Vec<u8>) -> Pooled {
        Pooled { bytes, pool: self.clone() }
    }
}

pub struct Pooled {
    bytes: Vec<u8>,
    pool: Pool,
}

impl std::ops::Deref for Pooled {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Drop for Pooled {
    fn drop(&mut self) {
        self.pool.give(std::mem::take(&mut self.bytes));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dropped_buffer_serves_the_next_read_of_about_its_size() {
        let pool = Pool::default();
        let use_once = || {
            let mut buffer = pool.take(1_000_000);
            buffer.resize(1_000_000, 7);
            drop(pool.lend(buffer));
        };
        use_once();
        assert_eq!(pool.take(1_040_000), vec![7; 1_000_000]);
        assert!(pool.take(1_040_000).is_empty());
        for other in [300_000, 2_000_000] {
            use_once();
            assert!(pool.take(other).is_empty() && pool.take(1_000_000).is_empty(), "{other}");
        }
    }

    #[test]
    fn only_the_latest_are_kept() {
        let pool = Pool::default();
        (0..5).for_each(|mark| pool.give(vec![mark; STEP_BYTES]));
        let marks: Vec<_> = (0..3).map(|_| pool.take(STEP_BYTES).first().copied()).collect();
        assert_eq!(marks, [Some(3), Some(4), None]);
    }
}
