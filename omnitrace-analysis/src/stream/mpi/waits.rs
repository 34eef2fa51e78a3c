//! Gives each call that waited its cause: the last, within the call, of the moments that it may have waited for.

use super::clocks::Correction;
use super::rows::{BLOCKED, Blocked, RELEASE, Release, thread_of};
use crate::sorter::{Mailboxes, Outbox, Rows, Scratch};
use crate::stream::event::{Actor, Awaited, Cause, Event, Kind, ThreadId, Wait};

/// What a row's `awaited` stands for. Of two causes at one time, the later in this list counts.
pub const AWAITED: [Awaited; 3] = [Awaited::Receiver, Awaited::Message, Awaited::Collective];

#[inline]
pub fn code_of(awaited: Awaited) -> u64 {
    AWAITED.iter().position(|&it| it == awaited).unwrap_or(0) as u64
}

/// When a thread did something, on the corrected clock.
#[derive(Clone, Copy)]
pub struct Moment {
    pub ns: u64,
    by: u64,
}

impl Moment {
    pub fn at_most(self, ns: u64) -> Self {
        Self { ns: self.ns.min(ns), ..self }
    }
}

/// A call that completed an operation, on the corrected clock.
pub struct Waiting {
    pub ns: u64,
    pub end_ns: u64,
    waiter: u64,
    /// Its begin as its process has stored it.
    key_ns: u64,
}

impl Waiting {
    pub fn begin(&self) -> Moment {
        Moment { ns: self.ns, by: self.waiter }
    }

    #[inline]
    pub fn holds(&self, moment: Moment) -> bool {
        self.ns < moment.ns && moment.ns <= self.end_ns && moment.by != self.waiter
    }
}

/// Sends each process the moments that its calls may have waited for.
pub struct Releases<'a> {
    pub outbox: Outbox<'a, RELEASE>,
    /// By process.
    pub corrections: &'a [Correction],
}

impl Releases<'_> {
    #[inline]
    pub fn moment(&self, (ns, by): (u64, u64)) -> Moment {
        Moment { ns: self.corrections[thread_of(by).process as usize].apply(ns), by }
    }

    #[inline]
    pub fn wait(&self, waiter: u64, times: [u64; 2]) -> Waiting {
        let [ns, end_ns] = times.map(|ns| if times[1] == 0 { 0 } else { self.moment((ns, waiter)).ns });
        Waiting { ns, end_ns, waiter, key_ns: times[0] }
    }

    /// Nothing keeps a receiver's call before the end of the send that waited for it, as a message keeps its own two
    /// ends in order. So on another host's clock it may seem a little late.
    #[inline]
    pub fn within_reach(&self, wait: &Waiting, moment: Moment) -> Moment {
        const CLOCK_ERROR_NS: u64 = 50_000;
        let clock = |thread| &self.corrections[thread_of(thread).process as usize];
        let is_close = moment.ns.saturating_sub(wait.end_ns)
            <= CLOCK_ERROR_NS.min(wait.end_ns.saturating_sub(wait.ns) / 10);
        if is_close && clock(wait.waiter) != clock(moment.by) { moment.at_most(wait.end_ns) } else { moment }
    }

    #[inline]
    pub fn add(&mut self, wait: &Waiting, moment @ Moment { ns, by }: Moment, awaited: Awaited) {
        if wait.holds(moment) {
            let release =
                Release { wait_ns: wait.key_ns, waiter: wait.waiter, ns, awaited: code_of(awaited), by };
            self.outbox.send(thread_of(wait.waiter).process, &release.row());
        }
    }
}

/// A process's waits with their causes, on the corrected clock.
pub fn resolve(
    (process, waits): (usize, &Rows<BLOCKED, 2>),
    releases: &Mailboxes<RELEASE>,
    correction: Correction,
    scratch: &Scratch,
) -> Rows<BLOCKED, 2> {
    let mut releases = releases.sorted::<2>(process as u32).read().map(Release::of).peekable();
    Rows::in_order(
        scratch,
        waits.read().map(Blocked::of).map(|mut wait| {
            // A call of no length may begin with the next.
            let is_own =
                |it: &Release| (it.wait_ns, it.waiter) == (wait.ns, wait.waiter) && wait.ns < wait.end_ns;
            let last = std::iter::from_fn(|| releases.next_if(is_own)).max_by_key(|it| (it.ns, it.awaited));
            if let Some(Release { ns, awaited, by, .. }) = last {
                (wait.cause_ns, wait.awaited, wait.by) = (ns, awaited, by);
            }
            Blocked { ns: correction.apply(wait.ns), end_ns: correction.apply(wait.end_ns), ..wait }.row()
        }),
    )
}

#[inline]
pub fn event(row: [u64; BLOCKED]) -> Event {
    let Blocked { ns, waiter, end_ns, name, awaited, object, cause_ns, by } = Blocked::of(row);
    let ThreadId { process, thread } = thread_of(waiter);
    let cause = (cause_ns != 0).then(|| Cause { ns: cause_ns, by: Actor::Thread(thread_of(by)) });
    let kind = Kind::Wait(Wait { thread, awaited: AWAITED[awaited as usize], object, cause });
    Event { ns, duration_ns: end_ns.saturating_sub(ns), process, name: name.into(), fields: Vec::new(), kind }
}
