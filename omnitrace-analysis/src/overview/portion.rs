//! One process's portion of an overview: its figures by thread and interval, for the nodes that were chosen.

use std::collections::BTreeMap;
use std::ops::Range;

use omnitrace_journal::replay::{NO_NODE, Replay};
use omnitrace_report::{Profile, Report};
use rustc_hash::FxHashMap;

use super::gauges::{Gauge, KERNELS};
use super::intervals::{Sums, Tally};
use super::paths::Paths;
use super::slicer::{Launched, Slicer};
use super::tree::Figures;
use crate::device;
use crate::gpus::CALLS;

/// The figures of one tree. `K` is what they are kept by.
pub struct Share<K> {
    pub totals: Vec<(K, Figures)>,
    /// Each with its interval.
    pub cells: Vec<(K, u32, Sums)>,
    pub step_ns: u64,
}

/// A thread's number, and a node.
pub type OnThread = (u32, u32);

/// Work on a device.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Work {
    pub device: u32,
    /// Who has launched it, and from which merged node.
    pub thread: u32,
    pub from: Option<usize>,
    pub kernel: u32,
    /// The timeline has not kept it, so its device and its launch are not known.
    pub is_lost: bool,
}

pub struct Portion {
    pub regions: Share<OnThread>,
    pub samples: Share<OnThread>,
    pub work: Share<Work>,
    /// By label.
    pub kernels: FxHashMap<u32, Box<str>>,
    pub gauges: Vec<Gauge>,
}

impl Portion {
    /// The slicer has followed the replay of the report.
    pub fn of(process: usize, report: &Report, mut slicer: Slicer, [regions, samples]: [&Paths; 2]) -> Self {
        slicer.finish();
        let replay = &report.replay;
        let gap = replay.gap.map(|(from_ns, to_ns)| slicer.time(from_ns)..slicer.time(to_ns));
        let profile = regions.filter.profile(report);
        let places = places_of_regions(replay, &profile, regions);
        let in_regions = |slot: u32| {
            let Place { thread, path, is_own } = *places.get(slot as usize)?;
            let target = regions.target(path.filter(|_| regions.filter.wants_thread(thread))?);
            Some(((thread, target.node), is_own && target.is_own))
        };
        let sampled = places_of_samples(report, samples);
        let work = work(replay, (slicer.work, slicer.launched), &places, regions);
        let kernels = work.totals.iter().map(|it| (it.0.kernel, replay.names.get(it.0.kernel).text.clone()));
        Self {
            regions: share(totals(&profile, regions), slicer.regions, gap.clone(), in_regions),
            samples: share(totals(&samples.filter.profile(report), samples), slicer.samples, gap, |slot| {
                sampled.get(&slot).map(|&key| (key, true))
            }),
            kernels: kernels.collect(),
            work,
            gauges: slicer.gauges.finish(process, &replay.names),
        }
    }
}

/// `key` also says whether a slot's calls count. In a `gap` of the timeline the times would be wrong, so they are 0.
fn share<K>(
    totals: Vec<(K, Figures)>,
    tally: Tally,
    gap: Option<Range<u64>>,
    key: impl Fn(u32) -> Option<(K, bool)>,
) -> Share<K> {
    let grid = tally.grid;
    let gap = gap.filter(|it| it.start < grid.to_ns && it.end > grid.from_ns);
    let gap = gap.map(|it| grid.interval(it.start)..=grid.interval(it.end));
    let cells = tally.finish().filter_map(|((slot, interval), sums)| {
        let ((key, has_calls), is_lost) = (key(slot)?, gap.as_ref().is_some_and(|it| it.contains(&interval)));
        let calls = if has_calls { sums } else { Sums::default() };
        Some((key, interval, Sums { own_ns: if is_lost { 0 } else { sums.own_ns }, ..calls }))
    });
    Share { totals, cells: cells.collect(), step_ns: grid.step_ns }
}

fn totals(profile: &Profile, paths: &Paths) -> Vec<(OnThread, Figures)> {
    let targets = Vec::from_iter(paths.places(profile).into_iter().map(|it| Some(paths.target(it?))));
    let rows = profile.rows.iter().zip(&targets).filter_map(|(row, &target)| {
        let [total_ns, own_ns] = [row.inclusive.sum, row.exclusive.sum].map(|ns| ns.round() as u64);
        let (target, above) = (target?, row.parent.and_then(|parent| targets[parent]));
        let own_ns = if target.is_own { own_ns } else { total_ns };
        let key = (row.thread.unwrap_or(0), target.node);
        above.is_none_or(|it| it.is_own).then_some((key, Figures { calls: row.calls, total_ns, own_ns }))
    });
    rows.collect()
}

/// Where the time of a node of the replay's tree goes.
#[derive(Clone, Copy)]
struct Place {
    thread: u32,
    /// Its merged node, or that of the nearest region around it that the filter wants.
    path: Option<usize>,
    is_own: bool,
}

fn places_of_regions(replay: &Replay, profile: &Profile, paths: &Paths) -> Vec<Place> {
    let names = FxHashMap::from_iter(profile.rows.iter().map(|row| (row.label, profile.name(row))));
    let mut places = Vec::<Place>::with_capacity(replay.tree.nodes().len());
    for node in replay.tree.nodes() {
        places.push(match places.get(node.parent as usize) {
            None => Place { thread: node.label, path: None, is_own: false },
            Some(above) => {
                let own = names.get(&node.label).and_then(|name| paths.merged.find(above.path, name, None));
                Place { thread: above.thread, path: own.or(above.path), is_own: own.is_some() }
            }
        });
    }
    places
}

/// By the node of the replay's tree of samples.
fn places_of_samples(report: &Report, paths: &Paths) -> FxHashMap<u32, OnThread> {
    let wanted = report.stacks.by_node().filter(|it| paths.filter.wants_thread(it.1));
    let places = wanted.filter_map(|(node, thread, functions)| {
        let path = Vec::from_iter(functions).into_iter().rev().fold(None, |above, it| {
            paths.merged.find(above, &it.name, (it.line > 0).then(|| (it.file.clone(), it.line))).or(above)
        });
        Some((node, (thread, paths.target(path?).node)))
    });
    places.collect()
}

/// A filter keeps the work that it wants by name, and that of the regions that it wants.
fn work(
    replay: &Replay,
    (tally, launched): (Tally, FxHashMap<Launched, u32>),
    places: &[Place],
    Paths { filter, .. }: &Paths,
) -> Share<Work> {
    let (nodes, names) = (replay.tree.nodes(), &replay.names);
    let is_call = |&node: &u32| {
        let node = nodes.get(node as usize).filter(|it| it.parent != NO_NODE);
        node.is_some_and(|it| CALLS.contains(&&*names.get(names.get(it.label).category).text))
    };
    let keys = launched.into_iter().filter_map(|(Launched { from, kernel, queue }, slot)| {
        let mut upwards = std::iter::successors(Some(from), |&it| Some(nodes.get(it as usize)?.parent));
        let place = upwards.find(|it| !is_call(it)).and_then(|it| places.get(it as usize));
        let (thread, from) = place.map_or((0, None), |it| (it.thread, it.path));
        let device = device::of_queue(&names.get(queue).text);
        let is_wanted = filter.wants_thread(thread) && (from.is_some() || filter.wants(kernel, names));
        is_wanted.then_some((slot, Work { device, thread, from, kernel, is_lost: false }))
    });
    let keys = FxHashMap::from_iter(keys);
    let mut share = share(Vec::new(), tally, None, |slot| Some((*keys.get(&slot)?, true)));

    let (mut totals, mut seen) = (BTreeMap::<Work, Figures>::new(), FxHashMap::<u32, Figures>::default());
    for &(work, _, Sums { own_ns, begun, .. }) in &share.cells {
        let figures = Figures { calls: begun, total_ns: own_ns, own_ns };
        totals.entry(work).or_default().add(figures);
        seen.entry(work.kernel).or_default().add(figures);
    }
    let is_kernel = |label| names.get(label).quantity.as_ref().is_some_and(|it| it.source == KERNELS);
    for (&kernel, all) in replay.counters.iter().filter(|it| is_kernel(*it.0) && !filter.is_excerpt()) {
        let seen = seen.get(&kernel).copied().unwrap_or_default();
        let (calls, ns) =
            (all.count.saturating_sub(seen.calls), (all.sum as u64).saturating_sub(seen.own_ns));
        let lost = Work { device: 0, thread: 0, from: None, kernel, is_lost: true };
        totals.extend((calls > 0).then_some((lost, Figures { calls, total_ns: ns, own_ns: ns })));
    }
    share.totals = totals.into_iter().collect();
    share
}
