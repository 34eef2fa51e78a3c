//! The figures of each call path in the runs of both sides.

use std::collections::{BTreeMap, BTreeSet};

use omnitrace_journal::format::name::{Merge, Quantity};
use omnitrace_journal::replay::Values;
use omnitrace_report::with_merge_rule;

use super::rule::{Measure, PERCENTILES, Rule};
use crate::merged::{Merged, Node};

/// Which of the two sets of runs.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub enum Side {
    Before,
    After,
}

/// Stands for a call path of a [`Comparison`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct PathId(pub(super) usize);

/// The path without names, which stands for the whole run.
pub(super) const WHOLE: usize = 0;

/// A path is its last name and the path above it, so a deep one takes no more room than another.
#[derive(Default)]
pub(super) struct Path {
    pub parent: usize,
    pub depth: usize,
    name: Box<str>,
    pub is_wait: bool,
    /// By measure and side: a value for each run that has one.
    figures: [[Values; 2]; Measure::COUNT],
    /// The lives of its calls after the change, summed in each run.
    pub lives_ns: Values,
}

impl Path {
    fn add(&mut self, side: Side, figures: impl IntoIterator<Item = (Measure, Option<f64>)>) {
        for (measure, figure) in figures {
            figure.inspect(|&figure| self.figures[measure as usize][side as usize].add(figure, 1.0));
        }
    }

    pub fn is_async(&self) -> bool {
        self.figures[Measure::Life as usize].iter().all(|runs| runs.count > 0)
    }
}

/// The runs of both sides. They are added one at a time, so its size is that of the distinct paths.
pub struct Comparison {
    /// How many runs each side has.
    pub runs: [u64; 2],
    /// What the runs of each side have measured besides time, by name.
    pub components: [BTreeMap<Box<str>, Quantity>; 2],
    /// The one that [`Measure::Component`] stands for, or the name of the percentile.
    component: Box<str>,
    /// The runs have more than their trees show, so the length of a process says nothing about those.
    pub is_excerpt: bool,
    /// No path is below another.
    pub(super) is_flat: bool,
    is_parallel: bool,
    /// All the runs repeated a benchmark.
    pub are_benchmarks: bool,
    /// The ranks of the runs of each side.
    ranks: [BTreeSet<BTreeSet<u32>>; 2],
    /// Parents come first.
    pub(super) paths: Vec<Path>,
    children: BTreeMap<(usize, Box<str>), usize>,
}

impl Comparison {
    /// Without runs. It will keep the figures of `component`, if the runs have one of that name, or of that percentile.
    pub fn new(component: &str) -> Self {
        let (runs, components, ranks, children) = Default::default();
        let (is_excerpt, is_flat, is_parallel, are_benchmarks) = (false, false, false, true);
        let (component, paths) = (component.into(), vec![Path::default()]);
        Self {
            runs,
            components,
            component,
            is_excerpt,
            is_flat,
            is_parallel,
            are_benchmarks,
            ranks,
            paths,
            children,
        }
    }

    /// Adds a run.
    pub fn add(&mut self, side: Side, run: &Merged) {
        self.runs[side as usize] += 1;
        self.components[side as usize].extend(run.metrics.clone());
        self.ranks[side as usize].insert(run.processes.iter().filter_map(|it| it.rank).collect());
        let are_tests = run.processes.iter().all(|it| it.is_test);
        self.is_parallel |= !are_tests && run.processes.iter().map(|it| it.busy_threads).sum::<usize>() > 1;
        self.are_benchmarks &= !run.is_sampled && run.processes.iter().all(|it| it.is_benchmark);
        (self.is_excerpt, self.is_flat) = (run.is_excerpt, run.flat);

        let outermost = run.nodes.iter().filter(|node| node.parent.is_none());
        let iterations = outermost.max_by(|a, b| a.total_ns.total_cmp(&b.total_ns)).map_or(0, |it| it.calls);
        let each = |ns: f64, count: u64| (count > 0).then(|| ns / count as f64);
        let adds_up = run.metrics.get(&self.component).is_some_and(|it| it.merge == Merge::Sum);
        let is_repeated = adds_up && run.processes.iter().all(|it| it.is_benchmark);
        let component = |figure: Option<f64>| if is_repeated { each(figure?, iterations) } else { figure };
        let per_mille = PERCENTILES.iter().find(|it| *it.0 == *self.component).map(|it| it.1);
        let busy = run.processes.iter().filter(|it| it.busy_threads > 0);
        let elapsed = busy.map(|it| if run.is_excerpt { it.busy_ns } else { it.elapsed_ns as f64 });
        let whole = [
            (Measure::Total, Some(run.total_ns())),
            (Measure::Elapsed, elapsed.reduce(f64::max)),
            (Measure::PerIteration, each(run.total_ns(), iterations)),
            (Measure::Component, component(self.component_in_all(run))),
        ];
        self.paths[WHOLE].add(side, whole);

        let mut places = Vec::with_capacity(run.nodes.len());
        for node in &run.nodes {
            let (at, lives) = (self.place(node, &places), run.lives(node));
            let figures = [
                (Measure::Total, Some(node.total_ns)),
                (Measure::Elapsed, Some(node.elapsed.max)),
                (Measure::PerCall, each(node.total_ns, node.calls)),
                (Measure::PerIteration, each(node.total_ns, iterations)),
                (Measure::Life, lives.map(Values::mean)),
                (
                    Measure::Percentile,
                    per_mille.and_then(|it| node.durations()?.quantile(it)).map(|ns| ns as f64),
                ),
                (Measure::Component, component(run.metric(node, &self.component))),
            ];
            self.paths[at].add(side, figures);
            if let (Side::After, Some(lives)) = (side, lives) {
                self.paths[at].lives_ns.add(lives.sum, 1.0);
            }
            places.push(at);
        }
    }

    /// The path of a node, given those of the nodes before it.
    fn place(&mut self, node: &Node, places: &[usize]) -> usize {
        let parent = node.parent.map_or(WHOLE, |parent| places[parent]);
        *self.children.entry((parent, node.name.clone())).or_insert_with(|| {
            let (depth, name, is_wait) = (node.depth + 1, node.name.clone(), node.is_wait);
            self.paths.push(Path { parent, depth, name, is_wait, ..Path::default() });
            self.paths.len() - 1
        })
    }

    /// A region's figure includes those inside it, so the whole is that of the outermost regions that have one.
    fn component_in_all(&self, run: &Merged) -> Option<f64> {
        let merge = run.metrics.get(&self.component).filter(|_| !run.flat)?.merge;
        let (mut all, mut covered) = (Values::default(), Vec::with_capacity(run.nodes.len()));
        for node in &run.nodes {
            let (own, is_inside) =
                (node.metrics.get(&self.component), node.parent.is_some_and(|it| covered[it]));
            own.filter(|_| !is_inside).inspect(|own| all.merge(own));
            covered.push(is_inside || own.is_some());
        }
        Some(with_merge_rule(all, merge).sum)
    }

    /// Whether any run of this side has a region.
    pub fn has_regions(&self, side: Side) -> bool {
        self.paths[WHOLE].figures[Measure::Elapsed as usize][side as usize].count > 0
    }

    /// Whether any run of this side has the durations of a path's calls.
    pub fn has_percentiles(&self, side: Side) -> bool {
        self.paths.iter().any(|path| path.figures[Measure::Percentile as usize][side as usize].count > 0)
    }

    /// A rank that a run of this side must have had: it has a higher one, and another run has this one.
    pub fn missing_rank(&self, side: Side) -> Option<u32> {
        let known = BTreeSet::from_iter(self.ranks.iter().flatten().flatten().copied());
        self.ranks[side as usize]
            .iter()
            .find_map(|own| known.range(..own.last()?).find(|it| !own.contains(it)).copied())
    }

    /// The rule that suits these runs.
    pub fn usual_rule(&self) -> Rule {
        let measure = match (self.are_benchmarks, self.is_parallel) {
            (true, _) => Measure::PerIteration,
            (false, true) => Measure::Elapsed,
            (false, false) => Measure::Total,
        };
        Rule { measure, async_by_life: self.paths.iter().any(Path::is_async) }
    }

    /// What the comparison's component measures, if both sides have it.
    pub fn component(&self) -> Option<&Quantity> {
        self.components[0].get(&self.component).and(self.components[1].get(&self.component))
    }

    /// The names of a path, the outermost first. The whole run has none.
    pub fn names(&self, path: PathId) -> Vec<&str> {
        let upwards = std::iter::successors(Some(path.0), |&at| Some(self.paths[at].parent));
        let mut names = Vec::from_iter(upwards.take_while(|&at| at != WHOLE).map(|at| &*self.paths[at].name));
        names.reverse();
        names
    }

    /// A path's figure in the runs of each side that has it. Where a figure adds up, a run without the path has 0.
    pub(super) fn figures(&self, path: usize, measure: Measure) -> [Option<Values>; 2] {
        let adds_up = match measure {
            Measure::Total | Measure::Elapsed | Measure::PerIteration => true,
            Measure::PerCall | Measure::Life | Measure::Percentile => false,
            Measure::Component => self.component().is_some_and(|it| it.merge == Merge::Sum),
        };
        [0, 1].map(|side| {
            let mut values =
                Some(self.paths[path].figures[measure as usize][side]).filter(|it| it.count > 0)?;
            (values.count..self.runs[side]).filter(|_| adds_up).for_each(|_| values.add(0.0, 1.0));
            Some(values)
        })
    }

    /// Each path followed by those below it, in the order of their names.
    pub(super) fn by_name(&self) -> impl Iterator<Item = usize> {
        let mut pending = vec![WHOLE];
        std::iter::from_fn(move || {
            let at = pending.pop()?;
            pending.extend(self.children.range((at, "".into())..(at + 1, "".into())).rev().map(|it| *it.1));
            Some(at)
        })
    }
}
