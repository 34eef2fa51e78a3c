//! The futures that are being put together.
//!
//! Rings reach the journal in any order, so a future's end may come before some of its polls. It is judged only once the
//! journal says that it has every event up to that end.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::part::{MOST_SLICES, Part, SlowFilter};
use crate::format::slow_call::{Role, Slice, SlowCall};
use crate::replay::{Names, Stretch};

/// With more futures and parts than this, the quick ones that have ended go at once, and then the largest are
/// made hollow.
const MOST_HELD: usize = 100_000;

#[derive(Default)]
struct Future {
    /// There is one once it has ended.
    life: Option<Part>,
    /// What is directly inside it has depth 1.
    parts: Vec<Part>,
    /// The future whose parts have its place, or 0.
    parent: u64,
    is_hollow: bool,
}

#[derive(Default)]
pub struct Futures {
    by_id: FxHashMap<u64, Future>,
    parts: usize,
}

impl Futures {
    /// Adds a poll that had `depth` regions around it, or work in the future's context. Returns whether the future has
    /// no parent yet.
    pub fn add(
        &mut self,
        id: u64,
        parts: impl Iterator<Item = Part>,
        depth: u32,
        filter: &mut SlowFilter<impl FnMut(&SlowCall, &Names)>,
        names: &Names,
    ) -> bool {
        let mut future = self.by_id.remove(&id).unwrap_or_default();
        let (before, is_orphan) = (future.parts.len(), future.parent == 0);
        for mut part in parts {
            match self.by_id.get_mut(&part.future) {
                Some(child) if child.parent == 0 => child.parent = id,
                _ if part.future != 0 => continue,
                _ => {}
            }
            part.slice.depth = (part.slice.depth - depth).max(1);
            future.parts.push(part);
        }
        self.parts += future.parts.len() - before;
        let is_hollow = future.is_hollow || future.parts.len() > MOST_SLICES;
        self.by_id.insert(id, future);
        if is_hollow {
            self.hollow_out(id, filter, names);
        }
        self.stay_bounded(filter, names);
        is_orphan
    }

    /// From now on, what is inside a future is judged by itself.
    pub fn hollow_out(
        &mut self,
        id: u64,
        filter: &mut SlowFilter<impl FnMut(&SlowCall, &Names)>,
        names: &Names,
    ) {
        let future = self.by_id.entry(id).or_default();
        (future.is_hollow, self.parts) = (true, self.parts - future.parts.len());
        filter.sift_each(std::mem::take(&mut future.parts).into_iter(), names);
    }

    pub fn finish(
        &mut self,
        id: u64,
        life: &Stretch<'_>,
        filter: &mut SlowFilter<impl FnMut(&SlowCall, &Names)>,
    ) {
        let mut own = Part::new(Role::Life, &life.event, 0);
        own.slice.end_ns = life.end_ns;
        self.by_id.entry(id).or_default().life = Some(own);
        self.stay_bounded(filter, life.event.names);
    }

    /// Judges the outermost futures that have ended before this time.
    pub fn settle(&mut self, ns: u64, filter: &mut SlowFilter<impl FnMut(&SlowCall, &Names)>, names: &Names) {
        self.settle_if(|life| life.end_ns <= ns, filter, names);
    }

    fn settle_if(
        &mut self,
        is_due: impl Fn(&Slice) -> bool,
        filter: &mut SlowFilter<impl FnMut(&SlowCall, &Names)>,
        names: &Names,
    ) {
        // A future that outlives its parent is outermost once that has gone.
        while let due = self.ended(&is_due, |parent| parent.is_hollow)
            && !due.is_empty()
        {
            for id in due {
                for gone in self.judge(id, filter, names) {
                    self.parts -= self.by_id.remove(&gone).map_or(0, |it| it.parts.len());
                }
            }
        }
    }

    /// Judges those that have ended by what is known so far, also inside one that has not. It keeps them all.
    pub fn preview(&self, filter: &mut SlowFilter<impl FnMut(&SlowCall, &Names)>, names: &Names) {
        let least_ns = filter.least_ns;
        self.ended(|life| life.ns() >= least_ns, |parent| parent.is_hollow || parent.life.is_none())
            .into_iter()
            .for_each(|id| drop(self.judge(id, filter, names)));
    }

    /// The wanted futures that have ended, of those with no parent or one that `lets_go`.
    fn ended(&self, is_wanted: impl Fn(&Slice) -> bool, lets_go: fn(&Future) -> bool) -> Vec<u64> {
        let is_meant = |it: &Future| {
            it.life.as_ref().is_some_and(|life| is_wanted(&life.slice))
                && self.by_id.get(&it.parent).is_none_or(lets_go)
        };
        let mut ids = Vec::from_iter(self.by_id.iter().filter(|it| is_meant(it.1)).map(|it| *it.0));
        ids.sort_unstable();
        ids
    }

    /// Judges a future with those that ended inside it, and returns their ids.
    fn judge(
        &self,
        id: u64,
        filter: &mut SlowFilter<impl FnMut(&SlowCall, &Names)>,
        names: &Names,
    ) -> SmallVec<[u64; 8]> {
        let mut ids = SmallVec::new();
        let Some(Future { life: Some(own), is_hollow, .. }) = self.by_id.get(&id) else { return ids };
        let (is_slow, root) = (own.slice.ns() >= filter.least_ns, Part::standing_for(id, 0));
        // Each with the depth of the future that it is a part of.
        let (mut whole, mut pending, mut size) =
            (Vec::new(), SmallVec::<[_; 16]>::from_elem((&root, 0), 1), 0);
        while let Some((part, above)) = pending.pop() {
            let depth = above + part.slice.depth;
            if part.future == 0 {
                whole.extend(
                    is_slow.then(|| Part { slice: Slice { depth, ..part.slice.clone() }, future: 0 }),
                );
            } else if let Some(Future { life: Some(life), parts, .. }) = self.by_id.get(&part.future)
                && life.slice.end_ns <= own.slice.end_ns
                && size < 4 * MOST_SLICES
            {
                size += 1 + parts.len();
                ids.push(part.future);
                pending.extend([life].into_iter().chain(parts).rev().map(|inner| (inner, depth)));
            }
        }
        filter.sift(whole, *is_hollow, names);
        ids
    }

    fn stay_bounded(&mut self, filter: &mut SlowFilter<impl FnMut(&SlowCall, &Names)>, names: &Names) {
        if self.parts + self.by_id.len() <= MOST_HELD {
            return;
        }
        let least_ns = filter.least_ns;
        self.settle_if(|life| life.ns() < least_ns, filter, names);
        if self.parts + self.by_id.len() <= MOST_HELD / 2 {
            return;
        }
        let mut by_size = Vec::from_iter(self.by_id.iter().map(|(&id, it)| (it.parts.len(), id)));
        by_size.sort_unstable();
        while let Some((_, id)) = by_size.pop().filter(|_| self.parts > MOST_HELD / 4) {
            self.hollow_out(id, filter, names);
        }
        self.settle(u64::MAX, filter, names);
        // Work in the context of a future that is gone leaves entries that never end.
        if self.by_id.len() > MOST_HELD / 4 {
            self.by_id.retain(|_, it| !it.parts.is_empty() || it.life.is_some());
        }
    }
}
