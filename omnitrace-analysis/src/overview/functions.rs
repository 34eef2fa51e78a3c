//! What is known of a region's calls whatever called it: their distribution, and the slowest.

use omnitrace_report::Durations;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::paths::described;
use super::tree::Node;
use crate::merged::{Merged, Order};
use crate::run::Run;

/// So many names have a distribution and slowest calls.
const MOST_DETAILED: usize = 2000;
const MOST_BARS: f64 = 48.0;
/// A bar holds several of a histogram's buckets, or else some would seem empty.
const LEAST_BAR_RATIO: f64 = 1.08;

/// All the calls of one name.
#[derive(Serialize)]
pub struct Function {
    #[serde(flatten)]
    flat: Node,
    /// `FILE:LINE`.
    place: Option<String>,
    /// Its durations are the lives of futures.
    is_async: bool,
    /// Durations that grow by one ratio, each with how many calls took at least that long and less than the next.
    bars: Vec<(u64, u64)>,
    slowest: Vec<Call>,
}

#[derive(Serialize)]
struct Call {
    ns: u64,
    /// From the run's start.
    begin_ns: u64,
    process: usize,
    thread: u32,
    fields: String,
}

/// The first `most` of a flat tree. `places` are by name.
pub fn of(
    (flat, places): (&Merged, &FxHashMap<Box<str>, String>),
    run: &Run,
    most: usize,
    notes: &mut Vec<String>,
) -> Vec<Function> {
    let shown = flat.shown(Order::Total, most);
    if shown.len() > MOST_DETAILED {
        notes.push(format!("only the {MOST_DETAILED} longest regions have a distribution and slowest calls"));
    }
    let function = |(number, at): (usize, usize)| {
        let node = &flat.nodes[at];
        let durations = node.durations().filter(|_| number < MOST_DETAILED);
        let slowest = durations.iter().flat_map(|it| &it.slowest).map(|it| Call {
            ns: it.ns,
            begin_ns: it
                .begin_ns
                .wrapping_add(run.processes[it.process].shift_ns)
                .saturating_sub(run.start_ns),
            process: it.process,
            thread: it.thread,
            fields: it.fields.clone(),
        });
        Function {
            flat: described(flat, node),
            place: places.get(&node.name).cloned(),
            is_async: flat.lives(node).is_some(),
            bars: durations.map(bars).unwrap_or_default(),
            slowest: slowest.collect(),
        }
    };
    shown.into_iter().enumerate().map(function).collect()
}

/// The last is empty, and only says where the one before it ends.
fn bars(Durations { histogram, .. }: &Durations) -> Vec<(u64, u64)> {
    let [least, most] = [0, 1000].map(|at| histogram.quantile(at).unwrap_or(0).max(1) as f64);
    let (first, last) = (least / 1.2, most * 1.2);
    let count = ((last / first).ln() / LEAST_BAR_RATIO.ln()).floor().min(MOST_BARS);
    let bound = |bar: u32| (first * (last / first).powf(f64::from(bar) / count)).ceil() as u64;
    let mut bounds = Vec::from_iter((0..=count as u32).map(bound));
    bounds.dedup();
    let longer =
        |at: usize| bounds.get(at).map_or(0, |&ns| histogram.at_least(if at == 0 { 0 } else { ns }).0);
    (0..bounds.len()).map(|at| (bounds[at], longer(at) - longer(at + 1))).collect()
}
