//! Adds the totals of a condensed run to the call tree, as its records would have been.

use super::clock::Clock;
use super::names::Names;
use super::ring::Ring;
use super::stats::Durations;
use super::timeline::{Event, Timeline};
use super::tree::{NO_NODE, Tree};
use crate::Error;
use crate::format::bucket;
use crate::format::record::{Kind, Long};
use crate::format::totals::{self, Count, Path, SLOWEST, StillOpen, Ticks};

const DAMAGED: Error = Error::Damaged("totals do not form a tree");

/// Returns the times of the run's first and last event.
pub(super) fn replay(
    record: Long<'_>,
    ring: &mut Ring,
    (clock, names, tree): (&mut Clock, &Names, &mut Tree),
    timeline: &mut impl Timeline,
) -> Result<(u64, u64), Error> {
    let (slowest, buckets, payload) = split_durations(&record).ok_or(DAMAGED)?;
    let (&start, rest) = payload.split_first().ok_or(DAMAGED)?;
    let (count, outermost) = totals::halves(start);
    let (paths, open) = rest.split_at_checked(count as usize * Path::WORDS).ok_or(DAMAGED)?;
    let paths = Vec::from_iter(paths.as_chunks().0.iter().map(Path::from_words));

    let (first, last) = totals::halves(record.ticks);
    let base = ring.base;
    let first_ns = ring.advance(clock.ns(base | u64::from(first)));
    let last_ns = clock.ns(base | u64::from(last)).max(first_ns);
    // Totals have no times to hold against a window, so they count only if all of the run is in it.
    let counts = timeline.clip(first_ns, last_ns) == Some(last_ns - first_ns);
    let scale = Scale((last_ns - first_ns) as f64 / f64::from(last.saturating_sub(first).max(1)));

    // The node and the depth of each path, and whether the time of its children is taken from its own.
    let mut places = vec![(ring.node(), ring.stack.len(), counts)];
    for path in &paths {
        let (parent, depth, deducts) = places.get_mut(path.parent as usize).ok_or(DAMAGED)?;
        let node = tree.child_of_many(*parent, names.label(path.name), *depth, path.inclusive.count().into());
        *deducts &= node != NO_NODE;
        let place = (node, *depth + 1, counts);
        places.push(place);
    }
    for (path, &(node, _, deducts)) in paths.iter().zip(&places[1..]).filter(|_| counts) {
        let own = if deducts { &path.exclusive } else { &path.inclusive };
        tree.count_many(
            node,
            path.inclusive.count().into(),
            &scale.durations(&path.inclusive),
            &scale.durations(own),
        );
    }
    for (slices, &(node, ..)) in slowest.chunks(SLOWEST).zip(&places[1..]).filter(|_| counts) {
        for (ticks, stamp) in slices.iter().filter(|&&it| it != 0).map(|&it| totals::halves(it)) {
            tree.rank(
                node,
                scale.ns(ticks),
                first_ns + scale.ns(stamp.clamp(first, last.max(first)) - first),
            );
        }
    }
    for &count in bytemuck::cast_slice(buckets).iter().filter(|&&it| it != 0 && counts) {
        let (path, bucket, slices) = Count(count).parts();
        let node = places.get(path).ok_or(DAMAGED)?.0;
        tree.distribute(node, scale.ns(bucket::middle(bucket) as u32), slices.into());
    }

    let add_inner = |ring: &mut Ring, path: u32, ticks: u32| {
        if let Some(open) = ring.stack.last_mut().filter(|_| places[path as usize].2) {
            open.inner_ns = open.inner_ns.wrapping_add(scale.ns(ticks));
        }
    };
    add_inner(ring, 0, outermost);
    for open in open.as_chunks().0.iter().map(StillOpen::from_words) {
        let name = paths.get((open.path as usize).wrapping_sub(1)).ok_or(DAMAGED)?.name;
        let ns = ring.advance(clock.ns(base | u64::from(open.stamp)));
        ring.begin(Event { ns, name, attachments: &[], names }, tree, timeline);
        add_inner(ring, open.path, open.inner);
    }
    ring.advance(last_ns);
    Ok((first_ns, last_ns))
}

/// The slowest slices, the counts, and the totals themselves.
fn split_durations<'a>(record: &Long<'a>) -> Option<(&'a [u64], &'a [u64], &'a [u64])> {
    if record.kind == Kind::TOTALS {
        return Some((&[], &[], record.payload));
    }
    let (&sizes, rest) = record.payload.split_first()?;
    let (paths, words) = totals::halves(sizes);
    let (slowest, rest) = rest.split_at_checked(paths as usize * SLOWEST)?;
    rest.split_at_checked(words as usize).map(|(counts, totals)| (slowest, counts, totals))
}

/// Nanoseconds per tick.
#[derive(Clone, Copy)]
struct Scale(f64);

impl Scale {
    fn ns(self, ticks: u32) -> u64 {
        (f64::from(ticks) * self.0 + 0.5) as u64
    }

    /// The spread is scaled rather than the squares, in which the rounding of the sum would drown it.
    fn durations(self, ticks: &Ticks) -> Durations {
        if ticks.count() == 0 {
            return Durations::default();
        }
        let (sum, count) = (self.ns(ticks.sum()), u64::from(ticks.count()));
        let spread = ticks.squares.saturating_sub(u64::from(ticks.sum()).pow(2) / count);
        let squares = (u128::from(sum).pow(2) / u128::from(count))
            .saturating_add((spread as f64 * self.0 * self.0 + 0.5) as u128);
        Durations { sum, min: self.ns(ticks.min), max: self.ns(ticks.max), squares }
    }
}
