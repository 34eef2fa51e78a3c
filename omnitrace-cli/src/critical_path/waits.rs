//! The places where a thread may have waited, and what it may have waited for.

use omnitrace_journal::format::attachment::{self, Value};
use omnitrace_journal::replay::{Ending, Event, Stretch, Thread, Timeline};
use rustc_hash::FxHashMap;

/// What a thread had to have before it went on.
#[derive(Clone, Copy)]
pub enum Awaited {
    Flow(u64),
    /// A flow whose end is marked right after a region, which may have been the wait, or work.
    FlowAfterRegion(u64),
    Device,
}

#[derive(Clone, Copy)]
pub struct Arrival {
    pub thread: u32,
    pub ns: u64,
    /// It cannot have been waiting before this.
    pub since_ns: u64,
    pub awaited: Awaited,
}

#[derive(Clone, Copy)]
pub struct Work {
    pub begin_ns: u64,
    pub end_ns: u64,
    pub name: u32,
    pub queue: u32,
    pub launch: u64,
}

#[derive(Default)]
struct Ring {
    thread: u32,
    begins: Vec<u64>,
    /// The time of the previous event or, if that was an end, of its begin; and whether it was an end.
    previous: (u64, bool),
}

#[derive(Default)]
pub struct Waits {
    pub arrivals: Vec<Arrival>,
    /// Where each flow starts: the time and the thread. An id may be used again later.
    pub sources: FxHashMap<u64, Vec<(u64, u32)>>,
    pub work: Vec<Work>,
    /// Each thread's last event.
    pub last_ns: FxHashMap<u32, u64>,
    selected: u32,
    rings: FxHashMap<u32, Ring>,
    synchronizes: FxHashMap<u32, bool>,
}

impl Waits {
    fn ring(&mut self) -> &mut Ring {
        self.rings.entry(self.selected).or_default()
    }

    fn flows(&mut self, event: Event<'_>, (since_ns, after_region): (u64, bool)) {
        let (thread, ns) = (self.ring().thread, event.ns);
        self.last_ns.insert(thread, ns);
        for (_, value) in attachment::decode(event.attachments) {
            match value {
                Value::Flow(id) => self.sources.entry(id).or_default().push((ns, thread)),
                Value::FlowEnd(id) => {
                    let awaited = if after_region { Awaited::FlowAfterRegion(id) } else { Awaited::Flow(id) };
                    self.arrivals.push(Arrival { thread, ns, since_ns, awaited });
                }
                _ => {}
            }
        }
    }
}

/// Whether this is a GPU runtime's call that can wait for the device.
fn synchronizes(event: Event<'_>) -> bool {
    let name = event.names.get(event.name);
    ["cuda_api", "rocm_hip"].contains(&&*event.names.get(name.category).text)
        && ["Synchronize", "Memcpy", "Free"].iter().any(|part| name.text.contains(part))
}

impl Timeline for Waits {
    fn select(&mut self, ring: u32) {
        self.selected = ring;
    }

    fn thread(&mut self, thread: &Thread) {
        if self.ring().thread != thread.number {
            *self.ring() = Ring { thread: thread.number, ..Ring::default() };
        }
    }

    fn begin(&mut self, event: Event<'_>) {
        self.ring().begins.push(event.ns);
        self.mark(event);
    }

    fn end(&mut self, event: Event<'_>, _: Ending) {
        let (since_ns, thread) = (self.ring().begins.pop().unwrap_or(0), self.ring().thread);
        self.ring().previous = (since_ns, true);
        self.flows(event, (since_ns, false));
        if *self.synchronizes.entry(event.name).or_insert_with(|| synchronizes(event)) {
            self.arrivals.push(Arrival { thread, ns: event.ns, since_ns, awaited: Awaited::Device });
        }
    }

    fn mark(&mut self, event: Event<'_>) {
        let previous = std::mem::replace(&mut self.ring().previous, (event.ns, false));
        self.flows(event, previous);
    }

    fn stretch(&mut self, Stretch { event, end_ns, track, launch, .. }: Stretch<'_>) {
        self.work.extend(launch.map(|launch| Work {
            begin_ns: event.ns,
            end_ns,
            name: event.name,
            queue: track,
            launch,
        }));
    }
}
