//! Finds all the work that each piece of work and each synchronize had to come after, and not only that which ended last.

use rustc_hash::FxHashMap;

use super::call::{Numbered, need};
use super::event::{Actor, Cause, Kind};
use super::names::NameId;

/// Programs use their events again. One that keeps making new ones has them forgotten.
pub const MOST_EVENTS: usize = 1 << 16;
/// By a device's clock, work may seem to end this long after the call that waited for it.
const CLOCK_ERROR_NS: u64 = 100_000;

#[derive(Clone, Copy)]
struct Piece {
    queue: NameId,
    begin_ns: u64,
    end: Cause,
}

/// Takes a process's calls in their order, and gives needs to `found`.
#[derive(Default)]
pub struct DeviceNeeds {
    /// What the next work of each queue comes after.
    queues: FxHashMap<NameId, Vec<Piece>>,
    events: FxHashMap<u64, Vec<Piece>>,
}

impl DeviceNeeds {
    /// Work that begins while the one before it still runs has needed as much of that as had been done.
    pub fn launch(&mut self, launched: &Numbered, found: impl FnMut(Numbered)) {
        let (Kind::Work(work), begin_ns, end_ns) = (launched.1.kind, launched.1.ns, launched.1.end_ns())
        else {
            return;
        };
        let before = self.queues.entry(work.queue).or_default();
        let begun = before.iter().filter(|it| it.begin_ns < begin_ns || it.end.ns <= begin_ns);
        begun.filter_map(|it| need(launched, it.end)).for_each(found);
        before.retain(|it| it.end.ns > end_ns);
        before.push(Piece {
            queue: work.queue,
            begin_ns,
            end: Cause { ns: end_ns, by: Actor::Work(work.id) },
        });
    }

    pub fn record(&mut self, event: u64, queue: NameId) {
        if self.events.len() == MOST_EVENTS {
            self.events.clear();
        }
        self.events.insert(event, self.queues.get(&queue).cloned().unwrap_or_default());
    }

    pub fn queue_awaits(&mut self, event: u64, queue: NameId) {
        let before = self.queues.entry(queue).or_default();
        for &piece in self.events.get(&event).into_iter().flatten() {
            match before.iter_mut().find(|it| it.queue == piece.queue) {
                Some(known) if known.end.ns < piece.end.ns => *known = piece,
                Some(_) => {}
                None => before.push(piece),
            }
        }
    }

    pub fn awaits_event(&self, wait: &Numbered, event: u64, found: impl FnMut(Numbered)) {
        awaits(wait, self.events.get(&event).into_iter(), found);
    }

    /// A call that names no queue is taken to wait for all whose work it has outlasted.
    pub fn awaits_queues(&self, wait: &Numbered, queue: Option<NameId>, found: impl FnMut(Numbered)) {
        match queue {
            Some(queue) => awaits(wait, self.queues.get(&queue).into_iter(), found),
            None => awaits(wait, self.queues.values(), found),
        }
    }
}

fn awaits<'a>(wait: &Numbered, pieces: impl Iterator<Item = &'a Vec<Piece>>, found: impl FnMut(Numbered)) {
    let end_ns = wait.1.end_ns();
    let over = pieces
        .flatten()
        .filter(|it| it.begin_ns < end_ns && it.end.ns <= end_ns.saturating_add(CLOCK_ERROR_NS));
    over.filter_map(|it| need(wait, it.end)).for_each(found);
}
