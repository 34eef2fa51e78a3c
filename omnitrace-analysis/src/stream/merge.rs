//! Reads a stream: one process's events, or those of all in one order.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::iter::Peekable;

use super::event::Event;
use super::mpi::{Correction, WaitEvents};
use crate::Error;
use crate::sorter::{Merge, Scratch};

/// Goes through the events of one process. It ends after an error.
pub struct ProcessEvents {
    pub(super) scratch: Option<Scratch>,
    pub(super) correction: Correction,
    pub(super) own: Peekable<Merge<Event>>,
    pub(super) in_mpi: Option<Peekable<WaitEvents>>,
}

impl Iterator for ProcessEvents {
    type Item = Result<Event, Error>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        if let Some(waits) = &mut self.in_mpi {
            let own_ns = self.own.peek().map(|it| it.as_ref().map_or(0, |it| self.correction.apply(it.0.0)));
            if let Some(wait) = waits.next_if(|it| own_ns.is_none_or(|ns| it.ns < ns)) {
                return Some(Ok(wait));
            }
        }
        match self.own.next() {
            Some(Ok(((ns, _), mut event))) => {
                event.ns = ns;
                if self.correction != Correction::default() {
                    event.retime(|ns| self.correction.apply(ns));
                }
                Some(Ok(event))
            }
            Some(Err(error)) => {
                (self.scratch, self.in_mpi) = (None, None);
                Some(Err(error))
            }
            None => self.scratch.take()?.check().err().map(Err),
        }
    }
}

/// Goes through the events of all processes. It ends after an error.
pub struct Events {
    processes: Vec<Peekable<ProcessEvents>>,
    /// The time of each process's next event.
    heads: BinaryHeap<Reverse<(u64, usize)>>,
}

/// An error comes at once.
#[inline]
fn next_ns(events: &mut Peekable<ProcessEvents>) -> Option<u64> {
    Some(events.peek()?.as_ref().map_or(0, |it| it.ns))
}

impl Events {
    pub(super) fn new(processes: Vec<ProcessEvents>) -> Self {
        let mut processes = Vec::from_iter(processes.into_iter().map(Iterator::peekable));
        let heads = processes.iter_mut().enumerate().filter_map(|(at, it)| Some(Reverse((next_ns(it)?, at))));
        Self { heads: heads.collect(), processes }
    }
}

impl Iterator for Events {
    type Item = Result<Event, Error>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let mut head = self.heads.peek_mut()?;
        let events = &mut self.processes[head.0.1];
        let event = events.next()?;
        match next_ns(events) {
            Some(ns) => {
                head.0.0 = ns;
                drop(head);
            }
            None => _ = PeekMut::pop(head),
        }
        if event.is_err() {
            self.heads.clear();
        }
        Some(event)
    }
}
