//! Threads that have gone back to their runtime's pool, and are told only when they are needed again.

use std::collections::BTreeMap;

use super::names::Names;
use super::ring::Ring;
use super::timeline::{Ending, Event, Timeline};
use super::tree::{SHARED_THREAD, Tree};
use crate::format::record::Idle;

#[derive(Debug)]
struct WentIdle {
    ns: u64,
    regions: u64,
    attachments: Vec<u64>,
}

/// By tid, the last that another thread has said of each.
#[derive(Debug, Default)]
pub(super) struct IdleThreads(BTreeMap<u32, WentIdle>);

impl IdleThreads {
    pub fn add(&mut self, ns: u64, payload: &[u64]) {
        let Some((Idle { tid, regions, ago_ns }, attachments)) = Idle::split(payload) else { return };
        if self.0.len() >= SHARED_THREAD as usize {
            self.0.pop_first();
        }
        self.0.insert(
            tid as u32,
            WentIdle { ns: ns.saturating_sub(ago_ns), regions, attachments: attachments.into() },
        );
    }

    /// At the end of a journal: ends those regions of the ring's thread, unless it has recorded since.
    pub fn end_regions(
        &self,
        ring: &mut Ring,
        (names, tree): (&Names, &mut Tree),
        timeline: &mut impl Timeline,
    ) {
        let over = ring.thread.as_ref().and_then(|thread| self.0.get(&thread.tid));
        let Some(over) = over.filter(|over| over.ns >= ring.last_ns) else { return };
        for nth in 0..over.regions.min(ring.stack.len() as u64) {
            let attachments = if nth == 0 { &over.attachments[..] } else { &[] };
            let event = Event { ns: ring.advance(over.ns), name: 0, attachments, names };
            ring.end(event, Ending::Complete, tree, timeline);
        }
    }
}
