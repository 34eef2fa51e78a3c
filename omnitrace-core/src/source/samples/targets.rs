//! Which targets of causal profiling a sampled frame belongs to.

use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

use omnitrace_journal::format::record::Frame;
use omnitrace_journal::orders::Code;

use super::modules::Described;

/// In order: a first and a last place, and a bit for each target. Those that were replaced are never freed, since a handler
/// may be reading them.
static RANGES: AtomicPtr<Vec<[u64; 3]>> = AtomicPtr::new(ptr::null_mut());

fn ranges() -> &'static [[u64; 3]] {
    // SAFETY: it is null, or was leaked.
    unsafe { RANGES.load(Acquire).as_ref() }.map_or(&[], Vec::as_slice)
}

/// Safe in a signal handler.
pub fn at(place: u64) -> u64 {
    let all = ranges();
    all[..all.partition_point(|it| it[0] <= place)].last().filter(|it| place <= it[1]).map_or(0, |it| it[2])
}

/// Each module comes with the place of its address 0.
pub fn locate(code: &[Code], modules: impl Iterator<Item = (u64, Described)>) {
    let mut new = Vec::new();
    for (zero, (text, origin)) in modules {
        let module = (text, origin.file, origin.line);
        let ranges = code.iter().filter(|it| it.module == module).flat_map(|it| &it.ranges);
        new.extend(ranges.map(|&[first, last, targets]| {
            [zero | Frame::new(0, first).0, zero | Frame::new(0, last).0, targets]
        }));
    }
    new.sort_unstable();
    if new != ranges() {
        RANGES.store(Box::leak(Box::new(new)), Release);
    }
}
