//! Where the loaded files are, for those who cannot take the loader's lock.

use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use omnitrace_recorder::chain::Chain;

/// Each one's start and end. An end of 0 is a free place.
static EXTENTS: Chain<[AtomicUsize; 2]> = Chain::new();

fn extent([start, end]: &[AtomicUsize; 2]) -> Range<usize> {
    let end = end.load(Acquire);
    start.load(Relaxed)..end
}

/// These are loaded now. One thread at a time says so.
pub fn update(mut loaded: Vec<Range<usize>>) {
    for place in EXTENTS.iter() {
        match loaded.iter().position(|it| *it == extent(place)) {
            Some(at) => _ = loaded.remove(at),
            None => place[1].store(0, Relaxed),
        }
    }
    for new in loaded {
        let [start, end] = EXTENTS.find_or_add(|it| extent(it).end == 0, |_| Default::default());
        start.store(new.start, Relaxed);
        end.store(new.end, Release);
    }
}

/// The extent of the file that holds this address, or did when the last one was loaded.
pub fn holding(address: usize) -> Option<Range<usize>> {
    EXTENTS.iter().map(extent).find(|it| it.contains(&address))
}
