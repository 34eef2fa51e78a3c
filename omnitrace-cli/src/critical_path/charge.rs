//! Charges the path's legs on threads to the innermost open regions.

use omnitrace_journal::replay::{Ending, Event, Names, Thread, Timeline};
use rustc_hash::FxHashMap;

use super::walk::{Leg, Owner};

const NO_REGION: &str = "(no region)";

#[derive(Default)]
struct Follower {
    /// The thread's legs that are not charged yet, the last first.
    legs: Vec<(u64, u64)>,
    open: Vec<u32>,
}

/// A name, and a begin and an end.
pub type Piece<'a> = (&'a str, u64, u64);

#[derive(Default)]
pub struct Charges<'a> {
    named: Vec<Piece<'a>>,
    threads: FxHashMap<u32, Follower>,
    on_ring: FxHashMap<u32, u32>,
    selected: u32,
    times: FxHashMap<Option<u32>, u64>,
    /// Kept only on request, since they can be as many as the regions.
    pieces: Option<Vec<(Option<u32>, u64, u64)>>,
}

impl<'a> Charges<'a> {
    pub fn new(legs: &[Leg<'a>], keep_pieces: bool) -> Self {
        let mut charges = Self { pieces: keep_pieces.then(Vec::new), ..Self::default() };
        for leg in legs {
            match leg.owner {
                Owner::Thread(thread) => {
                    charges.threads.entry(thread).or_default().legs.push((leg.from_ns, leg.to_ns))
                }
                Owner::Named(name) => charges.named.push((name, leg.from_ns, leg.to_ns)),
            }
        }
        charges
    }

    /// Charges a thread's legs up to this time, and gives its open regions.
    fn advance(&mut self, thread: u32, ns: u64) -> Option<&mut Vec<u32>> {
        let Follower { legs, open } = self.threads.get_mut(&thread)?;
        while let Some((from, to)) = legs.pop_if(|leg| leg.0 < ns) {
            *self.times.entry(open.last().copied()).or_default() += to.min(ns) - from;
            self.pieces.iter_mut().for_each(|pieces| pieces.push((open.last().copied(), from, to.min(ns))));
            legs.extend((to > ns).then_some((ns, to)));
        }
        Some(open)
    }

    /// Each name's time, the longest first, and the pieces in order.
    pub fn finish(mut self, names: &'a Names) -> (Vec<(&'a str, u64)>, Vec<Piece<'a>>) {
        Vec::from_iter(self.threads.keys().copied())
            .into_iter()
            .for_each(|thread| _ = self.advance(thread, u64::MAX));
        let text = |name: Option<u32>| name.map_or(NO_REGION, |id| &names.get(id).text);
        let mut times = FxHashMap::<&str, u64>::default();
        let named = self.named.iter().map(|&(name, from, to)| (name, to - from));
        self.times
            .iter()
            .map(|(&name, &ns)| (text(name), ns))
            .chain(named)
            .for_each(|(name, ns)| *times.entry(name).or_default() += ns);
        let mut times = Vec::from_iter(times);
        times.sort_by_key(|&(name, ns)| (std::cmp::Reverse(ns), name));
        let mut pieces = self.named;
        pieces.extend(self.pieces.into_iter().flatten().map(|(name, from, to)| (text(name), from, to)));
        pieces.sort_by_key(|piece| piece.1);
        (times, pieces)
    }
}

impl Timeline for Charges<'_> {
    fn select(&mut self, ring: u32) {
        self.selected = ring;
    }

    fn thread(&mut self, thread: &Thread) {
        self.on_ring.insert(self.selected, thread.number);
    }

    fn begin(&mut self, event: Event<'_>) {
        let thread = self.on_ring.get(&self.selected).copied();
        thread
            .and_then(|thread| self.advance(thread, event.ns))
            .into_iter()
            .for_each(|open| open.push(event.name));
    }

    fn end(&mut self, event: Event<'_>, _: Ending) {
        let thread = self.on_ring.get(&self.selected).copied();
        thread.and_then(|thread| self.advance(thread, event.ns)).and_then(Vec::pop);
    }
}
