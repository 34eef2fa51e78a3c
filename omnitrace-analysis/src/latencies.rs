//! What a profile says of a process's calls: how long they take, and which polls hold their threads.
//!
//! It holds for the whole run, however little of the timeline was kept.

use std::collections::BTreeMap;

use omnitrace_journal::replay::{NO_NODE, Replay};
use omnitrace_report::{Escaped, Latency, Profile, View};

use crate::activity::Sort;

/// A poll of this length keeps other tasks waiting. Shorter ones are within what the kernel's scheduling adds.
pub const LONG_POLL_NS: u64 = 2_000_000;

/// All the calls of one name.
pub struct Calls {
    pub name: String,
    /// Its file and line, ready to print.
    pub place: Option<String>,
    pub count: u64,
    pub latency: Latency,
}

impl Calls {
    pub fn is_async(&self) -> bool {
        self.latency.life_count > 0
    }

    /// Its name within a sentence.
    pub fn quoted(&self) -> String {
        format!("`{}`", Escaped(&self.name).cut(100))
    }
}

/// The slices of one name that made polls long.
#[derive(Clone, Copy, Default)]
pub struct LongSlices {
    pub count: u64,
    pub ns: f64,
    /// The part of that which is in no long slice inside them.
    pub own_ns: f64,
}

/// Names are by their labels.
#[derive(Default)]
pub struct Latencies {
    pub calls: BTreeMap<u32, Calls>,
    /// By the name, and that of the future which was being polled.
    pub long: BTreeMap<(u32, u32), LongSlices>,
    /// How many threads have polled futures.
    pub pollers: usize,
}

impl Latencies {
    pub fn of(replay: &Replay) -> Self {
        let view = View { collapse_threads: true, flat: true, latencies: true, ..View::default() };
        let (mut profile, mut all) = (Profile::new(replay, view), Self::default());
        for (at, latency) in std::mem::take(&mut profile.latencies) {
            let row = &profile.rows[at];
            let origin = replay.names.get(row.label).origin.as_ref().filter(|it| !it.file.is_empty());
            let place = origin.map(|it| format!("{}:{}", Escaped(&it.file).cut(120), it.line));
            if Sort::of_region(row.label, &replay.names) == Sort::Region {
                all.calls.insert(
                    row.label,
                    Calls { name: profile.name(row).into(), place, count: row.calls, latency },
                );
            }
        }
        if all.futures() > 0 {
            all.find_long_polls(replay);
        }
        all
    }

    /// How many futures it has made.
    pub fn futures(&self) -> u64 {
        self.calls.values().fold(0, |sum, it| it.latency.life_count.saturating_add(sum))
    }

    fn find_long_polls(&mut self, replay: &Replay) {
        let nodes = replay.tree.nodes();
        let slices = |at: usize, least_ns| {
            nodes[at].durations.as_ref().map_or((0, 0.0), |it| it.histogram.at_least(least_ns))
        };
        let calls = |at: usize| self.calls.get(&nodes[at].label).filter(|_| nodes[at].parent != NO_NODE);
        // By root, how many more short polls than long ones its thread had.
        let (mut roots, mut surplus) = (Vec::<usize>::new(), BTreeMap::<usize, f64>::new());
        for (at, node) in nodes.iter().enumerate() {
            roots.push(roots.get(node.parent as usize).copied().unwrap_or(at));
            if calls(at).is_some_and(Calls::is_async) && node.durations.is_some() {
                *surplus.entry(roots[at]).or_default() +=
                    slices(at, 0).0 as f64 - 2.0 * slices(at, LONG_POLL_NS).0 as f64;
            }
        }
        self.pollers = surplus.len();
        // For each node, the future around it and the time in its long slices.
        let mut held = Vec::<Option<(u32, f64)>>::new();
        for (at, node) in nodes.iter().enumerate() {
            let outer = held.get(node.parent as usize).copied().flatten();
            let Some(Calls { latency, .. }) = calls(at) else {
                held.push(None);
                continue;
            };
            // A span of `tracing` is also entered again on a thread that may block, where few entries are short.
            let is_ours =
                latency.runnable_ns.is_some() || latency.slices.histogram.count() == latency.life_count;
            let is_polled =
                latency.life_count > 0 && (is_ours || surplus.get(&roots[at]).is_some_and(|&it| it >= 0.0));
            let (count, ns) = slices(at, LONG_POLL_NS);
            let own = if is_polled { Some((node.label, ns)) } else { outer.map(|it| (it.0, ns.min(it.1))) };
            held.push(own.filter(|it| it.1 > 0.0));
            if let Some((future, ns)) = held[at] {
                let long = self.long.entry((node.label, future)).or_default();
                *long = LongSlices {
                    count: long.count.saturating_add(count),
                    ns: long.ns + ns,
                    own_ns: long.own_ns + ns,
                };
                if let Some((future, outer_ns)) = outer {
                    self.long.entry((nodes[node.parent as usize].label, future)).or_default().own_ns -=
                        ns.min(outer_ns);
                }
            }
        }
    }
}
