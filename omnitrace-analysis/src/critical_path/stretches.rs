//! What threads did in any stretches of their time, found in the same way as for the legs of the path.

use std::collections::BTreeSet;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::charge::charge;
use super::legs::{Leg, Legs, Owner};
use super::times::Times;
use super::waits::Waits;
use crate::sorter::Sorter;
use crate::stream::ThreadId;
use crate::{Error, Timelines, parallel};

/// They may come in any order. Where two of one thread overlap, that time counts once.
pub struct Stretches(Sorter<(ThreadId, u64, Option<u32>)>);

impl Stretches {
    pub fn new() -> Self {
        Self(Sorter::new())
    }

    pub fn add(&mut self, thread: ThreadId, time: Range<u64>, mark: Option<u32>) {
        if !time.is_empty() {
            self.0.push((!time.end, 0), &(thread, time.start, mark));
        }
    }

    /// They stand in the result as the path does, and the marked ones also as held, with the mark for the holdup.
    pub fn times(self, timelines: &Timelines<'_>, waits: &Waits) -> Result<Times, Error> {
        let (mut legs, mut earliest, mut times) = (Legs::new(), FxHashMap::default(), Times::default());
        for entry in self.0.finish()?.read()? {
            let ((end, _), (thread, from_ns, mark)) = entry?;
            let earliest_ns = earliest.entry(thread).or_insert(u64::MAX);
            let leg = Leg { from_ns, to_ns: (!end).min(*earliest_ns), holdup: mark };
            if leg.from_ns < leg.to_ns {
                *earliest_ns = from_ns;
                legs.push(Owner::Thread(thread), leg).map_err(Error::Scratch)?;
            }
        }
        let processes = Vec::from_iter(BTreeSet::from_iter(legs.keys().map(Owner::process)));
        let charged = |at| charge(timelines, waits, &legs, processes[at], None, false);
        parallel::each(processes.len(), charged, |_, charged| times.add_process(charged))?;
        Ok(times)
    }
}
