//! The events that replay hands to a trace writer.

use std::borrow::Cow;

use super::names::Names;
use crate::format::attachment::{self, Value};
use crate::format::record::Sample;
use crate::format::slow_call::SlowCall;
use crate::format::thread::Thread;

/// Why a slice ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The program ended it.
    Complete,
    /// It was open when its thread or the recording ended.
    Incomplete,
    /// It ended in a stretch that the timeline does not keep.
    InGap,
}

/// A named event at one time.
#[derive(Clone, Copy, Debug)]
pub struct Event<'a> {
    /// Nanoseconds of the monotonic clock.
    pub ns: u64,
    /// The id of its name.
    pub name: u32,
    /// Its encoded attachments.
    pub attachments: &'a [u64],
    /// The definitions of the ids.
    pub names: &'a Names,
}

impl<'a> Event<'a> {
    /// The text of a mark that carries its own.
    pub fn title(&self) -> Option<Cow<'a, str>> {
        match attachment::decode(self.attachments).next() {
            Some((_, Value::Title(text))) => Some(String::from_utf8_lossy(text)),
            _ => None,
        }
    }
}

/// A whole slice that belongs to no thread: a span, or work on a device. Those of one track may overlap.
#[derive(Clone, Copy, Debug)]
pub struct Stretch<'a> {
    /// Its begin.
    pub event: Event<'a>,
    /// Its end.
    pub end_ns: u64,
    /// The name id of its track.
    pub track: u32,
    /// For work on a device, the id of its launch. That is also the id of a flow from the launching call.
    pub launch: Option<u64>,
    /// For a span or a future, its id.
    pub span: Option<u64>,
    /// Why it ends.
    pub ending: Ending,
}

/// Takes a journal's events in order. On each thread, times never go back and slices nest.
///
/// Events belong to the thread on the ring that was last selected.
#[allow(unused_variables)]
pub trait Timeline {
    /// The following events come from this ring.
    fn select(&mut self, ring: u32) {}
    /// A thread takes the ring, or has a new name.
    fn thread(&mut self, thread: &Thread) {}
    /// The thread leaves the ring. It has no open slice.
    fn thread_end(&mut self) {}
    /// The slice that begins next counts for this node of the tree, or for `NO_NODE`.
    fn enter(&mut self, node: u32) {}
    /// A slice begins.
    fn begin(&mut self, event: Event<'_>) {}
    /// The innermost slice ends.
    fn end(&mut self, event: Event<'_>, ending: Ending) {}
    /// The innermost slice is a poll of the future with this id. Later polls say so in their ends' attachments.
    fn poll(&mut self, future: u64) {}
    /// Every event before this time has been handed over.
    fn flushed(&mut self, ns: u64, names: &Names) {}
    /// An instant.
    fn mark(&mut self, event: Event<'_>) {}
    /// A counter of the process takes a value.
    fn counter(&mut self, event: Event<'_>, value: f64) {}
    /// The work with this id is launched from this node of the tree. The work may have come already.
    fn launch(&mut self, id: u64, node: u32) {}
    /// A slice apart from the threads. These come in no order.
    fn stretch(&mut self, stretch: Stretch<'_>) {}
    /// Whether the calls that were kept from a gap are worth reading.
    fn wants_slow_calls(&self) -> bool {
        true
    }
    /// One such call. Usually each of its slices is a stretch on the track of its name.
    fn slow_call(&mut self, call: &SlowCall, names: &Names) {
        for slice in &call.slices {
            let event =
                Event { ns: slice.begin_ns, name: slice.name, attachments: &slice.attachments, names };
            let (end_ns, track, ending) =
                (slice.end_ns.max(slice.begin_ns), names.label(slice.name), Ending::Complete);
            self.stretch(Stretch { event, end_ns, track, launch: None, span: None, ending });
        }
    }
    /// A sample of any thread, with its frames from the outermost. Each thread's come in order.
    fn sample(&mut self, sample: &Sample, frames: &[u64], names: &Names) {}
    /// The same, with the name ids of the regions that were open, from the outermost.
    fn sample_in(&mut self, regions: &[u64], sample: &Sample, frames: &[u64], names: &Names) {
        self.sample(sample, frames, names);
    }
    /// The sample that comes next counts for this node of the samples' tree.
    fn enter_sample(&mut self, node: u32) {}
    /// How much of a slice the profile counts; `None` leaves it out.
    #[inline(always)]
    fn clip(&self, begin_ns: u64, end_ns: u64) -> Option<u64> {
        Some(end_ns.saturating_sub(begin_ns))
    }
    /// The events between these times were folded into the profile.
    fn gap(&mut self, from_ns: u64, to_ns: u64) {}
    /// Events between these times are missing, since the journal could not be written.
    fn outage(&mut self, from_ns: u64, to_ns: u64, error: &str) {
        self.gap(from_ns, to_ns);
    }
}

/// For a replay that only builds the profile.
#[derive(Debug)]
pub struct NoTimeline;

impl Timeline for NoTimeline {
    fn wants_slow_calls(&self) -> bool {
        false
    }
}
