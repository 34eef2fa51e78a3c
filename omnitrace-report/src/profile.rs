//! The call tree as rows in the order that people read them.

use omnitrace_journal::format::name::LIFETIME;
use omnitrace_journal::replay::{Estimate, Names, Replay, Values};
use rustc_hash::FxHashMap;

use crate::latency::Latency;
pub use crate::paths::View;
use crate::paths::{self, Path};

/// One call path.
#[derive(Clone, Debug, Default)]
pub struct Row {
    /// The thread's number, unless threads are collapsed.
    pub thread: Option<u32>,
    /// How many rows are above it.
    pub depth: u32,
    /// The index of the row above it.
    pub parent: Option<usize>,
    /// For [`Profile::name`].
    pub label: u32,
    /// How often it was called.
    pub calls: u64,
    /// How many of those calls never ended.
    pub incomplete: u64,
    /// Nanoseconds with the children's.
    pub inclusive: Values,
    /// Nanoseconds without the children's.
    pub exclusive: Values,
}

/// A call tree. Each row is followed by the rows below it, in the order of their first calls.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    /// The rows.
    pub rows: Vec<Row>,
    /// Each metric's values by row. The key is the metric's label.
    pub metrics: FxHashMap<u32, FxHashMap<usize, Values>>,
    /// The durations of calls by row, if the view asks for them.
    pub latencies: FxHashMap<usize, Latency>,
    /// By row, the part of its calls that was counted under an overhead budget.
    pub estimates: FxHashMap<usize, Estimate>,
    names: FxHashMap<u32, Box<str>>,
    /// The file and the line of each label that stands for one.
    pub(crate) sources: FxHashMap<u32, (String, u32)>,
}

impl Profile {
    /// Arranges the tree of a replay.
    pub fn new(replay: &Replay, view: View) -> Self {
        Self::longest(replay, view, usize::MAX, |_| false).0
    }

    /// The same with only the `most` longest rows, those whose labels are `spared`, and those above them. Also returns how
    /// many others there are.
    pub(crate) fn longest(
        replay: &Replay,
        view: View,
        most: usize,
        spared: impl Fn(u32) -> bool,
    ) -> (Self, usize) {
        let (paths, path_of_node) = paths::of(replay, view);
        let (merged, row_of_node) =
            merge(replay, &paths, &path_of_node, &paths::longest(&paths, most, spared));
        let (profile, place) = Self::arrange(&merged, distinct_names(&merged, &replay.names));
        let mut metrics = FxHashMap::<u32, FxHashMap<usize, Values>>::default();
        for (node, metric, values) in replay.tree.metrics() {
            if let Some(&Some(row)) = row_of_node.get(node as usize) {
                metrics
                    .entry(replay.names.label(metric))
                    .or_default()
                    .entry(place[row])
                    .or_default()
                    .merge(values);
            }
        }
        let row_of = |node: usize| row_of_node.get(node).copied().flatten().map(|row| place[row]);
        let latencies = if view.latencies { latencies(replay, row_of) } else { FxHashMap::default() };
        let mut estimates = FxHashMap::<usize, Estimate>::default();
        for (row, estimate) in replay.tree.estimates().filter_map(|it| Some((row_of(it.0 as usize)?, it.1))) {
            estimates.entry(row).or_default().merge(estimate);
        }
        (Self { metrics, latencies, estimates, ..profile }, paths.len() - merged.len())
    }

    /// Puts rows whose parents come first in order. Also returns where each has gone.
    pub(crate) fn arrange(rows: &[Row], names: FxHashMap<u32, Box<str>>) -> (Self, Vec<usize>) {
        let order = preorder(rows);
        let mut place = vec![0; order.len()];
        order.iter().enumerate().for_each(|(at, &row)| place[row] = at);
        let moved = |&row: &usize| Row { parent: rows[row].parent.map(|up| place[up]), ..rows[row].clone() };
        (Self { rows: order.iter().map(moved).collect(), names, ..Self::default() }, place)
    }

    /// Only the rows that `keep` wants. The others' own time, and the rows below them, go to the row above.
    pub fn filtered(&self, keep: impl Fn(&Row) -> bool) -> Self {
        let (mut rows, mut index) = (Vec::<Row>::new(), FxHashMap::default());
        // The new row of each old one or of its nearest ancestor, and whether it is its own.
        let mut places: Vec<(Option<usize>, bool)> = Vec::new();
        for row in &self.rows {
            let parent = row.parent.and_then(|parent| places[parent].0);
            if !keep(row) {
                parent.inspect(|&parent| rows[parent].exclusive.sum += row.exclusive.sum);
                places.push((parent, false));
                continue;
            }
            let at = *index.entry((row.thread, parent, row.label)).or_insert_with(|| {
                let depth = parent.map_or(0, |parent| rows[parent].depth + 1);
                rows.push(Row { thread: row.thread, depth, parent, label: row.label, ..Row::default() });
                rows.len() - 1
            });
            let kept = &mut rows[at];
            (kept.calls, kept.incomplete) = (kept.calls + row.calls, kept.incomplete + row.incomplete);
            kept.inclusive.merge(&row.inclusive);
            kept.exclusive.merge(&row.exclusive);
            places.push((Some(at), true));
        }
        let (mut profile, place) = Self::arrange(&rows, self.names.clone());
        profile.sources.clone_from(&self.sources);
        for (&metric, values) in &self.metrics {
            for (&old, values) in values {
                if let (Some(row), true) = places[old] {
                    profile.metrics.entry(metric).or_default().entry(place[row]).or_default().merge(values);
                }
            }
        }
        for (&old, latency) in &self.latencies {
            if let (Some(row), true) = places[old] {
                profile.latencies.entry(place[row]).or_default().merge(latency, 0);
            }
        }
        for (&old, estimate) in &self.estimates {
            if let (Some(row), true) = places[old] {
                profile.estimates.entry(place[row]).or_default().merge(estimate);
            }
        }
        profile
    }

    /// Adds a row of the main thread's, with no calls and nothing above or below it.
    pub fn add_row(&mut self, name: &str, ns: f64) {
        let (label, values) =
            (self.names.keys().max().map_or(0, |it| it + 1), Values { sum: ns, ..Values::default() });
        self.names.insert(label, name.into());
        self.rows.push(Row {
            thread: Some(0),
            label,
            inclusive: values,
            exclusive: values,
            ..Row::default()
        });
    }

    /// The file and the line that a row of samples stands for, if it does.
    pub fn source(&self, row: &Row) -> Option<&(String, u32)> {
        self.sources.get(&row.label)
    }

    /// The name of a row.
    pub fn name(&self, row: &Row) -> &str {
        &self.names[&row.label]
    }
}

/// The rows of the `kept` paths with parents first, and the row that each node went into.
fn merge(
    replay: &Replay,
    paths: &[Path],
    path_of_node: &[u32],
    kept: &[bool],
) -> (Vec<Row>, Vec<Option<usize>>) {
    let (mut rows, mut row_of_path) = (Vec::<Row>::new(), Vec::<Option<usize>>::with_capacity(paths.len()));
    for (path, &is_kept) in paths.iter().zip(kept) {
        let parent = row_of_path.get(path.parent as usize).copied().flatten();
        row_of_path.push(is_kept.then_some(rows.len()));
        if is_kept {
            let depth = parent.map_or(0, |parent| rows[parent].depth + 1);
            rows.push(Row { thread: path.thread, depth, parent, label: path.label, ..Row::default() });
        }
    }
    let row_of = |path: u32| row_of_path.get(path as usize).copied().flatten();
    let row_of_node = Vec::from_iter(path_of_node.iter().map(|&path| row_of(path)));
    for (node, row) in replay.tree.nodes().iter().zip(&row_of_node) {
        if let Some(row) = row.map(|row| &mut rows[row]) {
            row.calls = row.calls.saturating_add(node.slices.saturating_sub(node.resumed));
            row.incomplete = row.incomplete.saturating_add(node.incomplete);
            row.inclusive.merge(&node.inclusive.values(node.slices));
            row.exclusive.merge(&node.exclusive.values(node.slices));
        }
    }
    (rows, row_of_node)
}

fn latencies(replay: &Replay, row_of: impl Fn(usize) -> Option<usize>) -> FxHashMap<usize, Latency> {
    let (mut rows, mut threads) = (FxHashMap::<usize, Latency>::default(), Vec::new());
    for (at, node) in replay.tree.nodes().iter().enumerate() {
        let thread = threads.get(node.parent as usize).copied().unwrap_or(node.label);
        threads.push(thread);
        if let Some(row) = row_of(at).filter(|_| node.durations.is_some() || node.lives.is_some()) {
            let latency = rows.entry(row).or_default();
            node.durations.iter().for_each(|it| latency.slices.add_node(it, thread, &replay.names));
            node.lives.iter().for_each(|it| latency.lives.add_node(it, thread, &replay.names));
            latency.add_runnable(node.lives.as_ref().and_then(|it| it.runnable_ns));
        }
    }
    for (node, _, lives) in replay.tree.metrics().filter(|it| it.1 == LIFETIME) {
        if let Some(latency) = row_of(node as usize).map(|row| rows.entry(row).or_default()) {
            latency.life_count = latency.life_count.saturating_add(lives.count);
        }
    }
    rows
}

fn preorder(rows: &[Row]) -> Vec<usize> {
    preorder_by(rows, 0..rows.len(), |a, b| (rows[a].thread, a).cmp(&(rows[b].thread, b)))
}

/// The `chosen` rows, each followed by those below it, with siblings in the given order. No recursion: a
/// tree can be 65,535 deep.
pub(crate) fn preorder_by(
    rows: &[Row],
    chosen: impl IntoIterator<Item = usize>,
    siblings: impl Fn(usize, usize) -> std::cmp::Ordering,
) -> Vec<usize> {
    let mut by_parent: Vec<_> = chosen.into_iter().collect();
    by_parent.sort_by(|&a, &b| rows[a].parent.cmp(&rows[b].parent).then_with(|| siblings(a, b)));
    let children = |parent: Option<usize>| {
        let first = by_parent.partition_point(|&row| rows[row].parent < parent);
        by_parent[first..].iter().copied().take_while(move |&row| rows[row].parent == parent)
    };
    let mut order = Vec::with_capacity(by_parent.len());
    let mut stack = vec![children(None)];
    while let Some(level) = stack.last_mut() {
        match level.next() {
            Some(row) => {
                order.push(row);
                stack.push(children(Some(row)));
            }
            None => drop(stack.pop()),
        }
    }
    order
}

/// The text of each label in use. Functions that would look the same are shown with their full paths.
fn distinct_names(rows: &[Row], names: &Names) -> FxHashMap<u32, Box<str>> {
    let mut first_label = FxHashMap::<&str, Option<u32>>::default();
    for row in rows {
        let label = first_label.entry(&names.get(row.label).text).or_insert(Some(row.label));
        *label = label.filter(|&label| label == row.label);
    }
    let mut texts = FxHashMap::default();
    for row in rows {
        texts.entry(row.label).or_insert_with(|| {
            let name = names.get(row.label);
            let path =
                name.origin.as_ref().map(|origin| origin.function.as_str()).filter(|path| !path.is_empty());
            path.filter(|_| first_label[&*name.text].is_none()).unwrap_or(&name.text).into()
        });
    }
    texts
}
