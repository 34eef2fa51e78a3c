//! The profile of the stack samples: each thread's open regions, and below them its functions.

use omnitrace_journal::replay::{Replay, Sampled, Step, Values};
use rustc_hash::FxHashMap;

use crate::profile::{Profile, Row, View};
use crate::symbols::Symbols;

/// A row's calls are its samples, and its time is what `time` gives for them.
pub(crate) fn profile(
    replay: &Replay,
    symbols: &mut Symbols,
    view: View,
    time: fn(&Sampled) -> u64,
) -> Profile {
    let (mut rows, mut labels) = (Vec::<Row>::new(), FxHashMap::<String, u32>::default());
    let mut index = FxHashMap::default();
    // Each node's thread and its innermost row.
    let mut places: Vec<(Option<u32>, Option<usize>)> = Vec::new();
    for node in replay.samples.nodes() {
        let (mut thread, mut parent) = places.get(node.parent as usize).copied().unwrap_or_default();
        let names = match node.step {
            Step::Thread(number) => {
                thread = Some(number).filter(|_| !view.collapse_threads);
                Vec::new()
            }
            Step::Region(label) => vec![replay.names.get(label).text.to_string()],
            Step::Frame(frame) => symbols.functions(frame, &replay.names),
        };
        for name in names {
            let next = labels.len() as u32;
            let label = *labels.entry(name).or_insert(next);
            parent = Some(*index.entry((thread, parent, label)).or_insert_with(|| {
                let depth = parent.map_or(0, |parent: usize| rows[parent].depth + 1);
                rows.push(Row { thread, depth, parent, label, ..Row::default() });
                rows.len() - 1
            }));
        }
        places.push((thread, parent));
        if let Some(row) = parent.filter(|_| node.count > 0) {
            let mean = time(node) as f64 / node.count as f64;
            rows[row].exclusive.merge(&Values {
                count: node.count,
                sum: time(node) as f64,
                min: mean,
                max: mean,
                ..Values::default()
            });
        }
    }
    for at in (0..rows.len()).rev() {
        let row = &mut rows[at];
        row.inclusive.merge(&row.exclusive);
        row.calls = row.inclusive.count;
        if let (Some(parent), inclusive) = (row.parent, row.inclusive) {
            rows[parent].inclusive.merge(&inclusive);
        }
    }
    Profile::arrange(&rows, labels.into_iter().map(|(name, label)| (label, name.into())).collect()).0
}
