//! Puts each call together from its slices, wherever they ran, and hands over those that were slow.
//!
//! A region holds the regions inside it. A future holds its polls, the regions in them, the futures that it polled, and
//! the work that was done in its context. Only an outermost call is judged. One that grows past [`MOST_SLICES`] is a
//! loop, such as a server's, rather than a request: it is *hollow*, and what is inside it is outermost from then on.

mod futures;
mod part;

use rustc_hash::FxHashMap;

use self::futures::Futures;
use self::part::{MOST_SLICES, Part, SlowFilter};
use crate::format::attachment::{self, Value};
use crate::format::slow_call::{Role, SlowCall};
use crate::replay::{Ending, Event, Names, Stretch, Timeline};

/// A region that is open.
struct Open {
    /// The future that it is a poll of, or does work for; else 0.
    future: u64,
    is_context: bool,
    place: Place,
}

enum Place {
    /// Its index among the thread's parts.
    At(usize),
    Hollow(Part),
}

#[derive(Default)]
struct Thread {
    stack: Vec<Open>,
    /// How many of the outermost regions are hollow.
    hollow: usize,
    /// The others, each followed by those inside it.
    parts: Vec<Part>,
}

/// A timeline that gives each outermost call of at least some length to a function. Its memory is bounded.
pub struct SlowCalls<F> {
    filter: SlowFilter<F>,
    futures: Futures,
    selected: (u32, Thread),
    others: FxHashMap<u32, Thread>,
}

impl<F: FnMut(&SlowCall, &Names)> SlowCalls<F> {
    /// `take` gets the calls that last `least_ns` or more.
    pub fn new(least_ns: u64, take: F) -> Self {
        let (futures, selected, others) = Default::default();
        Self { filter: SlowFilter { least_ns, take }, futures, selected, others }
    }

    /// Hands over the slow futures that have ended but may lack polls yet. They will come again.
    pub fn preview(&mut self, names: &Names) {
        self.futures.preview(&mut self.filter, names);
    }

    /// Makes the outermost region that still holds its parts hollow.
    fn hollow_out(&mut self, names: &Names) {
        let thread = &mut self.selected.1;
        let inner = thread.stack.get(thread.hollow + 1).map(|open| &open.place);
        let end = if let Some(&Place::At(at)) = inner { at } else { thread.parts.len() };
        let mut parts = thread.parts.drain(..end);
        let Some(own) = parts.next() else { return };
        self.filter.sift_each(parts, names);
        thread.stack[thread.hollow].place = Place::Hollow(own);
        thread.hollow += 1;
        for open in &mut thread.stack[thread.hollow..] {
            if let Place::At(at) = &mut open.place {
                *at -= end;
            }
        }
    }
}

impl<F: FnMut(&SlowCall, &Names)> Timeline for SlowCalls<F> {
    fn select(&mut self, ring: u32) {
        if ring != self.selected.0 {
            let next = (ring, self.others.remove(&ring).unwrap_or_default());
            self.others.extend([std::mem::replace(&mut self.selected, next)]);
        }
    }

    fn begin(&mut self, event: Event<'_>) {
        while self.selected.1.parts.len() >= MOST_SLICES {
            self.hollow_out(event.names);
        }
        let (future, is_context) = match attachment::decode(event.attachments).next() {
            Some((_, Value::Context(&[future, ..]))) => (future, true),
            _ => (0, false),
        };
        let thread = &mut self.selected.1;
        thread.parts.push(Part::new(Role::Region, &event, thread.stack.len() as u32));
        thread.stack.push(Open { future, is_context, place: Place::At(thread.parts.len() - 1) });
    }

    fn poll(&mut self, future: u64) {
        self.selected.1.stack.last_mut().into_iter().for_each(|open| open.future = future);
    }

    fn end(&mut self, event: Event<'_>, _: Ending) {
        let thread = &mut self.selected.1;
        let Some(Open { mut future, is_context, place }) = thread.stack.pop() else { return };
        for (_, value) in attachment::decode(event.attachments) {
            if let Value::Poll(id) = value {
                future = id;
            }
        }
        let at = match place {
            Place::At(at) => at,
            Place::Hollow(mut own) => {
                thread.hollow -= 1;
                own.end(&event);
                return match future {
                    _ if is_context => {}
                    0 => self.filter.sift([own], true, event.names),
                    _ => self.futures.hollow_out(future, &mut self.filter, event.names),
                };
            }
        };
        thread.parts[at].end(&event);
        let depth = thread.parts[at].slice.depth;
        if future != 0 {
            thread.parts[at].slice.role = Role::Poll;
            let parts = thread.parts.drain(at..).skip(is_context.into());
            let is_orphan = self.futures.add(future, parts, depth, &mut self.filter, event.names);
            thread
                .parts
                .extend((is_orphan && !is_context && at > 0).then(|| Part::standing_for(future, depth)));
        } else if is_context {
            self.filter.sift_each(thread.parts.drain(at..).skip(1), event.names);
        } else if at == 0 {
            self.filter.sift(thread.parts.drain(..), false, event.names);
        }
    }

    fn stretch(&mut self, stretch: Stretch<'_>) {
        if let Some(id) = stretch.span.filter(|&id| id != 0) {
            self.futures.finish(id, &stretch, &mut self.filter);
        }
    }

    fn flushed(&mut self, ns: u64, names: &Names) {
        self.futures.settle(ns, &mut self.filter, names);
    }

    fn slow_call(&mut self, call: &SlowCall, names: &Names) {
        if call.slices.first().is_some_and(|own| own.ns() >= self.filter.least_ns) {
            (self.filter.take)(call, names);
        }
    }
}
