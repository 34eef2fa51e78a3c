//! Crossing the stretch of a journal whose segments were folded away.

use super::ring::{Open, Ring};
use super::{Ending, Event, Replay, Timeline};

impl Replay {
    /// Goes on from a snapshot, which already holds all that was replayed so far.
    ///
    /// A slice that is open on both sides of the gap stays open. The others end before it, or begin in it.
    pub(crate) fn jump(&mut self, later: Replay, timeline: &mut impl Timeline) {
        let earlier = std::mem::replace(self, later);
        // A snapshot has no times to hold against a window, so a profile of one goes on without what it adds.
        if timeline.clip(0, u64::MAX) != Some(u64::MAX) {
            self.tree.rewind(&earlier.tree);
            (self.counters, self.samples) = (earlier.counters, earlier.samples);
            self.rings.values_mut().flat_map(|ring| &mut ring.stack).for_each(|open| open.inner_ns = 0);
            self.rings.values_mut().for_each(|ring| ring.details.rewind());
        }
        (self.gap, self.folded) =
            (earlier.gap, Some((earlier.folded.map_or(earlier.end_ns, |it| it.0), self.end_ns)));
        self.widen_gap(earlier.end_ns, self.end_ns);
        timeline.gap(earlier.end_ns, self.end_ns);
        let unused = Ring::default();
        for (&id, after) in &self.rings {
            let before = earlier.rings.get(&id).unwrap_or(&unused);
            let event = |ns, name| Event { ns, name, attachments: &[], names: &self.names };
            let number = |ring: &Ring| ring.thread.as_ref().map(|thread| thread.number);
            let same_thread = number(before) == number(after);
            let same = |(a, b): &(&Open, &Open)| same_thread && (a.name, a.begin_ns) == (b.name, b.begin_ns);
            let kept = before.stack.iter().zip(&after.stack).take_while(same).count();

            timeline.select(id);
            for open in before.stack[kept..].iter().rev() {
                timeline.end(event(before.last_ns, open.name), Ending::InGap);
            }
            if !same_thread && before.thread.is_some() {
                timeline.thread_end();
            }
            if let Some(thread) = &after.thread {
                timeline.thread(thread);
            }
            for open in &after.stack[kept..] {
                timeline.enter(open.node);
                timeline.begin(event(open.begin_ns, open.name));
            }
        }
    }
}
