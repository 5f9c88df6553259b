//! The allocator grows wasm memory by just what it lacks, and V8 answers every few steps with a full collection.

use std::cell::Cell;

/// Lines of this length are a full page, so more are likely to follow.
const PAGE_BYTES: usize = 512 << 10;
/// No writer of a large table needs less.
const WRITER_BYTES: usize = 18 << 20;

thread_local! {
    static HAS_GROWN: Cell<bool> = const { Cell::new(false) };
}

/// Grows the memory in one step, once it is clear that the table is large.
pub fn make_room_to_write(lines: &[u8]) {
    if lines.len() >= PAGE_BYTES && !HAS_GROWN.replace(true) {
        drop(std::hint::black_box(Vec::<u8>::with_capacity(WRITER_BYTES)));
    }
}
