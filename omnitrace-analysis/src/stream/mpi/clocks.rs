//! Corrects the hosts' clocks, which are first aligned only by their time of day.
//!
//! A message shows that its receiver's clock is ahead of its sender's by no more than the time that it seems to take.
//! A receiver that waited for a small message shows that it is ahead by about that much. Each host gets an offset that
//! changes evenly over the run: first from the host that tells most of it, and then by as little as it takes for no
//! message to arrive early.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use rustc_hash::FxHashMap;

use super::hull::{Hull, Point};

/// Two clocks that NTP keeps differ in rate by no more.
const MOST_DRIFT: f64 = 1e-3;
/// What a small message is taken to need.
const LATENCY_NS: f64 = 2e3;
/// Between bounds that are this close, the middle is a better guess than the time of day.
const CLOSE_NS: f64 = 2e5;
/// How many times a corner is checked, in all, before the early messages are left as they are.
const MOST_CHECKS: usize = 100_000_000;

/// What takes a process's times from the alignment by the time of day to the corrected clock.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Correction {
    /// The times of the first message and of the last. Outside them the offset stays as it is.
    time: [u64; 2],
    offset_ns: i64,
    drift: f64,
}

impl Correction {
    /// The corrected time. Times keep their order.
    #[inline]
    pub fn apply(&self, ns: u64) -> u64 {
        let since_ns = ns.min(self.time[1]).saturating_sub(self.time[0]) as i64;
        ns.saturating_add_signed(self.offset_ns.saturating_add((self.drift * since_ns as f64) as i64))
    }
}

/// How long messages seemed to take from one host to another.
#[derive(Default)]
struct Link {
    all: Hull,
    /// Those that were waited for.
    prompt: Hull,
}

/// The links, by sender and receiver.
#[derive(Default)]
pub struct Sightings(FxHashMap<[u32; 2], Link>);

/// A host's offset at the first message and at the last.
type Offsets = [f64; 2];

impl Sightings {
    #[inline]
    pub fn add(&mut self, hosts: [u32; 2], [sent_ns, arrived_ns]: [u64; 2], is_prompt: bool) {
        if hosts[0] != hosts[1] {
            let (link, point) =
                (self.0.entry(hosts).or_default(), (sent_ns, arrived_ns.wrapping_sub(sent_ns) as i64));
            link.all.add(point);
            is_prompt.then(|| link.prompt.add(point));
        }
    }

    pub fn merge(&mut self, other: Self) {
        for (hosts, Link { all, prompt }) in other.0 {
            let link = self.0.entry(hosts).or_default();
            link.all.merge(all);
            link.prompt.merge(prompt);
        }
    }

    /// By host. The first keeps its clock.
    pub fn corrections(self, hosts: usize) -> Vec<Correction> {
        let links = BTreeMap::from_iter(self.0);
        let corners = || links.values().flat_map(|it| it.all.corners());
        // Both ends of every message lie within this time, on the clocks of both.
        let ends = || corners().flat_map(|&(ns, delay)| [ns, ns.saturating_add_signed(delay)]);
        let (Some(first_ns), Some(last_ns)) = (ends().min(), ends().max()) else {
            return vec![Correction::default(); hosts];
        };
        let solver = Solver { links: &links, time: [first_ns, last_ns.max(first_ns.saturating_add(1))] };
        let mut offsets = solver.guess(hosts);
        solver.settle(&mut offsets);
        let correction = |own: &Offsets| {
            let [first, last] = [0, 1].map(|end| own[end] - offsets[0][end]);
            let drift = ((last - first) / solver.length_ns()).max(-0.5);
            Correction { time: solver.time, offset_ns: first as i64, drift }
        };
        offsets.iter().map(correction).collect()
    }
}

struct Solver<'a> {
    links: &'a BTreeMap<[u32; 2], Link>,
    time: [u64; 2],
}

impl Solver<'_> {
    fn length_ns(&self) -> f64 {
        (self.time[1] - self.time[0]) as f64
    }

    /// The weights of the two [`Offsets`] at a time.
    fn weights(&self, ns: u64) -> [f64; 2] {
        let part = ns.saturating_sub(self.time[0]) as f64 / self.length_ns();
        [1.0 - part, part]
    }

    /// The line below a hull. One that covers little of the run says nothing of the drift.
    fn least_delays(&self, hull: &Hull) -> Option<Offsets> {
        let span_ns = (hull.corners().last()?.0 - hull.corners()[0].0) as f64;
        let drift =
            if span_ns < self.length_ns() / 4.0 { 0.0 } else { hull.slope().clamp(-MOST_DRIFT, MOST_DRIFT) };
        let rise_ns = drift * self.length_ns();
        let at_first = |&(ns, delay): &Point| delay as f64 - rise_ns * self.weights(ns)[1];
        let first = hull.corners().iter().map(at_first).fold(f64::INFINITY, f64::min);
        Some([first, first + rise_ns])
    }

    /// How uncertain a guess at the second host's offsets from the first one's is, and that guess.
    fn between(&self, [from, to]: [u32; 2]) -> (u64, Offsets) {
        let links = [[from, to], [to, from]].map(|hosts| self.links.get(&hosts));
        let [there, back] =
            links.map(|it| it.and_then(|it| self.least_delays(&it.all)).unwrap_or([f64::MAX / 4.0; 2]));
        let room_ns = (there[0] + back[0]).midpoint(there[1] + back[1]);
        let prompt =
            [1.0, -1.0].into_iter().zip(links).filter_map(|(sign, link)| Some((sign, &link?.prompt)));
        let prompt = prompt
            .max_by_key(|it| it.1.count)
            .and_then(|(sign, hull)| Some((sign, self.least_delays(hull)?)));
        match prompt {
            _ if room_ns <= CLOSE_NS => (room_ns as u64, [0, 1].map(|end| (back[end] - there[end]) / 2.0)),
            Some((sign, delays)) => (CLOSE_NS as u64, delays.map(|ns| sign * (LATENCY_NS - ns))),
            None => (room_ns as u64, [0, 1].map(|end| (-there[end]).max(0.0).min(back[end]))),
        }
    }

    /// Goes from host to host along the most certain links.
    fn guess(&self, hosts: usize) -> Vec<Offsets> {
        let (mut neighbours, mut offsets) = (vec![Vec::new(); hosts], vec![None::<Offsets>; hosts]);
        for &[from, to] in self.links.keys() {
            neighbours[from as usize].push(to);
            neighbours[to as usize].push(from);
        }
        for start in 0..hosts as u32 {
            let mut steps = BinaryHeap::from([Reverse((0, [start, start]))]);
            while let Some(Reverse((_, [from, to]))) = steps.pop() {
                if offsets[to as usize].is_none() {
                    let (known, step) =
                        (offsets[from as usize].unwrap_or_default(), self.between([from, to]).1);
                    offsets[to as usize] = Some([known[0] + step[0], known[1] + step[1]]);
                    let unknown =
                        neighbours[to as usize].iter().filter(|&&it| offsets[it as usize].is_none());
                    steps.extend(unknown.map(|&next| Reverse((self.between([to, next]).0, [to, next]))));
                }
            }
        }
        offsets.into_iter().map(Option::unwrap_or_default).collect()
    }

    /// Moves the two hosts of an early message apart, again and again. Moving them too far gets there sooner.
    fn settle(&self, offsets: &mut [Offsets]) {
        /// Enough for what rounding takes.
        const MARGIN_NS: f64 = 8.0;
        let corners: usize = self.links.values().map(|it| it.all.corners().len()).sum();
        for _ in 0..(MOST_CHECKS / corners).clamp(1, 10_000) {
            let mut is_settled = true;
            for (hosts, link) in self.links {
                let [from, to] = hosts.map(|it| it as usize);
                for &(ns, delay) in link.all.corners() {
                    let (sent, arrived) = (self.weights(ns), self.weights(ns.saturating_add_signed(delay)));
                    let dot = |a: [f64; 2], b: [f64; 2]| a[0] * b[0] + a[1] * b[1];
                    let early_ns = dot(offsets[from], sent) - dot(offsets[to], arrived) - delay as f64;
                    if early_ns > -MARGIN_NS {
                        let step =
                            1.5 * (early_ns + 2.0 * MARGIN_NS) / (dot(sent, sent) + dot(arrived, arrived));
                        for end in 0..2 {
                            offsets[from][end] -= step * sent[end];
                            offsets[to][end] += step * arrived[end];
                        }
                        is_settled = false;
                    }
                }
            }
            if is_settled {
                break;
            }
        }
    }
}
