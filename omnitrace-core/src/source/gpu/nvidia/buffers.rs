//! The buffers in which CUPTI collects its records.
//!
//! It gives one back only when all the work in it has ended, or else by force, which loses the work that has not. But each
//! flush completes the records in place, up to the first that is still running. So those are read where they lie, and a job
//! that is killed during a long kernel keeps what came before it.

use std::ptr;
use std::sync::Mutex;

use omnitrace_journal::format::tally::Tally;
use omnitrace_recorder::os;
use omnitrace_sys::cupti::*;

use super::records;
use crate::link;
use crate::source::gpu::model::CUDA;

const BYTES: usize = 1 << 20;
/// Behind a kernel that never ends, buffers pile up. With so many full ones, or so many in all, that kernel is given up.
/// Each flush begins a new one, of which only what is written takes memory.
const MOST_FULL: usize = 64;
const MOST_LENT: usize = 4096;
const MOST_SPARE: usize = 4;
/// A record that ends later than this from now does not have its final times.
const SOON_NS: u64 = 1_000_000_000;

struct Buffer {
    /// All zeros where CUPTI has not written, so that a reader stops there.
    start: *mut u8,
    /// The last record that has been delivered, or null.
    delivered: *const u32,
}

// SAFETY: it owns the memory.
unsafe impl Send for Buffer {}

/// The launching threads take this lock, so it is held only for a moment.
static NEWLY_LENT: Mutex<Vec<Buffer>> = Mutex::new(Vec::new());
/// This one is held while records are read.
static LENT: Mutex<Vec<Buffer>> = Mutex::new(Vec::new());
/// Using one again spares the launching thread its page faults.
static SPARE: Mutex<Vec<Buffer>> = Mutex::new(Vec::new());

pub unsafe extern "C" fn requested(start: *mut *mut u8, size: *mut usize, most_records: *mut usize) {
    let spare = os::lock(&SPARE).pop();
    let buffer = spare.or_else(Buffer::new);
    // SAFETY: CUPTI passes three places to fill. Without a buffer it drops records, and counts them.
    unsafe {
        (*start, *size, *most_records) = (buffer.as_ref().map_or(ptr::null_mut(), |it| it.start), BYTES, 0)
    };
    os::lock(&NEWLY_LENT).extend(buffer);
}

fn with_lent<R>(work: impl FnOnce(&mut Vec<Buffer>) -> R) -> R {
    let mut lent = os::lock(&LENT);
    lent.append(&mut os::lock(&NEWLY_LENT));
    work(&mut lent)
}

pub unsafe extern "C" fn completed(context: usize, stream: u32, start: *mut u8, _: usize, valid: usize) {
    os::protect_host(|| {
        let (api, mut dropped) = (api().ok()?, 0);
        // SAFETY: the pointer is to a local value.
        unsafe { (api.cuptiActivityGetNumDroppedRecords)(context, stream, &mut dropped) };
        link::count_many(Tally::DEVICE_RECORDS, dropped as u64);
        let mut buffer = with_lent(|lent| Some(lent.remove(lent.iter().position(|it| it.start == start)?)))?;
        buffer.deliver(api, valid, |_| true);
        let has_enough = os::lock(&SPARE).len() >= MOST_SPARE;
        // SAFETY: the buffer is ours again.
        unsafe {
            if has_enough {
                libc::munmap(start.cast(), BYTES);
            } else {
                start.write_bytes(0, valid.min(BYTES));
                os::lock(&SPARE).push(Buffer { start, delivered: ptr::null() });
            }
        }
        Some(())
    });
}

/// With `everything`, work that is not done is given up, and counted.
pub fn flush(api: &Api, everything: bool) {
    // SAFETY: the call takes only a number.
    let flush = |flags| unsafe { (api.cuptiActivityFlushAll)(flags) };
    if !everything {
        flush(0);
    }
    let is_crowded = |lent: &mut Vec<Buffer>| {
        lent.len() >= MOST_LENT || lent.iter().filter(|it| it.is_full()).count() >= MOST_FULL
    };
    if everything || with_lent(is_crowded) {
        flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    } else {
        let ended = 1..os::clock_ns(libc::CLOCK_MONOTONIC) + SOON_NS;
        with_lent(|lent| {
            lent.iter_mut().for_each(|it| it.deliver(api, BYTES, |end_ns| ended.contains(&end_ns)))
        });
    }
}

impl Buffer {
    fn new() -> Option<Self> {
        let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: the kernel picks an unused address.
        let start = unsafe { libc::mmap(ptr::null_mut(), BYTES, access, flags, -1, 0) };
        (start != libc::MAP_FAILED).then(|| Self { start: start.cast(), delivered: ptr::null() })
    }

    /// Whether records have reached its last quarter. None is as long as the stretch that is looked at.
    fn is_full(&self) -> bool {
        // SAFETY: the words are within it.
        (0..128).any(|at| unsafe { self.start.add(BYTES / 4 * 3).cast::<u64>().add(at).read_volatile() } != 0)
    }

    /// Goes on among the first so many bytes, for as long as the records' ends are final.
    fn deliver(&mut self, api: &Api, bytes: usize, is_final: impl Fn(u64) -> bool) {
        let mut record = self.delivered;
        // SAFETY: the buffer has that many bytes, and CUPTI gives only records that are whole.
        unsafe {
            while bytes > 0 && (api.cuptiActivityGetNextRecord)(self.start, bytes, &mut record) == 0 {
                match records::activity(record) {
                    Some(activity) if !is_final(activity.end_ns) => return,
                    Some(activity) => CUDA.deliver(&activity),
                    None => {}
                }
                self.delivered = record;
            }
        }
    }
}
