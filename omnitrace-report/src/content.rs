//! Whether a journal has anything to show.

use std::io;

use omnitrace_journal::Journal;
use omnitrace_journal::format::layout;
use omnitrace_journal::format::record::Sample;
use omnitrace_journal::format::tally::Tally;
use omnitrace_journal::replay::{Event, Names, Stretch, Timeline};

/// A larger journal is not read to find out.
const SMALL_BYTES: u64 = 4 << 20;

/// The most that a journal holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Content {
    /// Gauges, or nothing.
    Gauges,
    /// Threads that were created and joined.
    ThreadHooks,
    /// Anything else.
    Events,
}

impl Content {
    /// Whether it is what any helper process leaves.
    pub fn is_idle(self) -> bool {
        self < Self::Events
    }
}

/// Reads a journal as far as it takes to tell. A part that cannot be read may hold anything.
pub fn content(journal: &Journal) -> Content {
    let size = |index| layout::segment(journal.path(), index).metadata().map(|facts| facts.len());
    let bytes =
        layout::segments(journal.path()).and_then(|all| all.into_iter().map(size).sum::<io::Result<u64>>());
    if !bytes.is_ok_and(|bytes| bytes <= SMALL_BYTES) {
        return Content::Events;
    }
    let mut content = Content::Gauges;
    let replay = journal.replay(&mut content);
    let is_whole = replay.gap.is_none() && replay.damage.is_none() && replay.missing.is_empty();
    if is_whole && replay.tallies.get(Tally::NO_MEMORY) == 0 { content } else { Content::Events }
}

impl Timeline for Content {
    fn begin(&mut self, event: Event<'_>) {
        if *self != Self::Events {
            let is_hook = &*event.names.get(event.names.get(event.name).category).text == "pthread";
            *self = if is_hook { Self::ThreadHooks } else { Self::Events };
        }
    }

    fn mark(&mut self, event: Event<'_>) {
        self.begin(event);
    }

    fn counter(&mut self, event: Event<'_>, _: f64) {
        if event.names.get(event.name).quantity.is_none() {
            *self = Self::Events;
        }
    }

    fn stretch(&mut self, _: Stretch<'_>) {
        *self = Self::Events;
    }

    fn sample(&mut self, _: &Sample, _: &[u64], _: &Names) {
        *self = Self::Events;
    }
}
