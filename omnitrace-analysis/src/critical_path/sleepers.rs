//! Tells the threads that a program waits for from those that only wait for the program.
//!
//! A helper sleeps until it is told to leave, through a pipe or a flag that no hook sees. Its join is a real wait, but
//! the helper's life before it has delayed nobody.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::waits::Waits;
use crate::stream::ThreadId;
use crate::timelines::Timelines;

/// A time is next to nothing beside one that is this many times as long.
const MUCH: u64 = 20;

fn life(id: ThreadId, timelines: &Timelines<'_>, waits: &Waits) -> Range<u64> {
    let whole = timelines.outlines[id.process as usize].time.clone();
    let waiter = waits.threads.get(&id).filter(|_| id.thread != 0);
    waiter.map_or(whole.clone(), |it| it.start_ns.unwrap_or(whole.start)..it.end_ns)
}

fn life_ns(id: ThreadId, timelines: &Timelines<'_>, waits: &Waits) -> u64 {
    let life = life(id, timelines, waits);
    life.end.saturating_sub(life.start)
}

/// The threads that show no work while another of their process does, and for which hardly anybody waited.
pub fn sleepers(timelines: &Timelines<'_>, waits: &Waits) -> FxHashSet<ThreadId> {
    let shows_work = |id: ThreadId| {
        let seen = timelines.outlines[id.process as usize].thread(id.thread);
        seen.is_none_or(|it| {
            it.marked_ns.max(it.cpu_ns()).saturating_mul(MUCH) > life_ns(id, timelines, waits)
        })
    };
    let mains = (0..timelines.outlines.len() as u32).map(|process| ThreadId { process, thread: 0 });
    let at_work = mains.chain(waits.threads.keys().copied()).filter(|&id| shows_work(id));
    let at_work = FxHashSet::from_iter(at_work.map(|id| id.process));
    let sleepers = waits.threads.iter().filter(|&(&id, waiter)| {
        id.thread != 0
            && !waiter.is_in_team
            && at_work.contains(&id.process)
            && !shows_work(id)
            && waiter.awaited_ns < life_ns(id, timelines, waits) / 2
    });
    sleepers.map(|(&id, _)| id).collect()
}

/// Whether a thread ended so soon after its joiner came that the joiner's own past explains the time as well.
pub fn ended_on_cue(
    [joiner, joined]: [ThreadId; 2],
    waited_ns: u64,
    timelines: &Timelines<'_>,
    waits: &Waits,
) -> bool {
    let outline = &timelines.outlines[joiner.process as usize];
    let (Some(own), Some(other)) = (outline.thread(joiner.thread), outline.thread(joined.thread)) else {
        return false;
    };
    waited_ns.saturating_mul(MUCH) < life_ns(joined, timelines, waits)
        && (own.in_regions_ns >= other.marked_ns / 2 || own.cpu_ns() / 2 > other.cpu_ns())
}
