//! One tree for all the processes of a run. They are added one at a time, so its size is that of the distinct paths.

use std::collections::BTreeMap;

use omnitrace_journal::format::name::{LIFETIME, Quantity};
use omnitrace_journal::replay::{Estimate, Values};
use omnitrace_report::{Durations, Escaped, Latency, Profile, Report, duration};
use omnitrace_settings::TEST_RUN;
use rustc_hash::FxHashMap;

use crate::filter::Filter;
use crate::run::Run;
use crate::stream::classify;

/// What a region costs, in readings of the clock.
const READS_A_REGION: f64 = 2.5;
/// What one that is only counted costs, as a part of that.
const COUNTED_COST: f64 = 0.2;
/// A region is measured well if it lasts this many times its cost.
const WELL_MEASURED: f64 = 10.0;

/// One call path.
#[derive(Default)]
pub struct Node {
    /// The index of the node above it.
    pub parent: Option<usize>,
    /// How many nodes are above it.
    pub depth: usize,
    /// The name of its last region.
    pub name: Box<str>,
    /// The file and the line that a row of samples stands for.
    pub source: Option<(String, u32)>,
    /// That is a call which waits for others.
    pub is_wait: bool,
    /// How often it was entered.
    pub calls: u64,
    /// How many of those calls never ended.
    pub incomplete: u64,
    /// Summed over threads and processes.
    pub total_ns: f64,
    /// The part of that in no node below.
    pub self_ns: f64,
    /// A value for each process that has the path: the time of its longest thread there.
    pub elapsed: Values,
    /// The process with the largest of those.
    pub slowest: usize,
    /// By the metric's name.
    pub metrics: BTreeMap<Box<str>, Values>,
    /// How long its calls took.
    pub latency: Option<Box<Latency>>,
    /// Those of its calls that were only counted, under an overhead budget.
    pub estimate: Option<Box<Estimate>>,
}

impl Node {
    /// The durations of its calls, if all were kept.
    pub fn durations(&self) -> Option<&Durations> {
        self.latency.as_ref()?.of_calls(self.calls)
    }

    /// Half the width of a percentile's 95% confidence interval, if it is an estimate.
    pub fn quantile_error_ns(&self, per_mille: u32) -> Option<f64> {
        let (estimate, durations) = (self.estimate.as_ref()?, self.durations()?);
        let ranks = (1000.0 * estimate.rank_error(f64::from(per_mille) / 1000.0, self.calls)).ceil() as u32;
        let [low, middle, high] =
            [per_mille.saturating_sub(ranks), per_mille, per_mille.saturating_add(ranks).min(1000)]
                .map(|it| durations.quantile(it));
        Some((high? - middle?).max(middle? - low?) as f64 + estimate.disturbance_ns())
    }
}

/// A node's parent, name and source.
type Key = (Option<usize>, Box<str>, Option<(String, u32)>);

/// One process of the tree.
pub struct ProcessRow {
    /// What people call it.
    pub label: String,
    /// Its rank in a parallel job.
    pub rank: Option<u32>,
    /// Where it ran.
    pub host: String,
    /// How many threads recorded.
    pub threads: u64,
    /// When it began, on its own clock.
    pub start_ns: u64,
    /// From its start to its end.
    pub elapsed_ns: u64,
    /// The time in regions on its longest thread.
    pub busy_ns: f64,
    /// How many threads have regions in the tree.
    pub busy_threads: usize,
    /// It repeated a benchmark for a fixed time.
    pub is_benchmark: bool,
    /// It is one test of many, which ran in any order.
    pub is_test: bool,
}

/// What nodes are sorted by. The largest figure comes first.
#[derive(Clone, Copy)]
pub enum Order {
    /// [`Node::total_ns`].
    Total,
    /// [`Node::self_ns`].
    Own,
    /// [`Node::calls`].
    Calls,
    /// The slowest process's time.
    Max,
    /// The alphabet.
    Name,
}

/// The call tree of a run.
#[derive(Default)]
pub struct Merged {
    /// Every region stands at depth 0, and a recursive one counts its time once.
    pub(crate) flat: bool,
    /// A filter has left out some of its processes' regions.
    pub(crate) is_excerpt: bool,
    /// Its rows are stack samples, whose labels are no names of the journal and whose counts are no calls.
    pub is_sampled: bool,
    /// Parents come first.
    pub nodes: Vec<Node>,
    index: FxHashMap<Key, usize>,
    /// The first process's benchmark, or else its program.
    pub program: String,
    /// In the order in which they were added.
    pub processes: Vec<ProcessRow>,
    /// What each metric measures, by its name.
    pub metrics: BTreeMap<Box<str>, Quantity>,
    /// The durations of each kind of device work.
    pub kernels: BTreeMap<Box<str>, Values>,
    /// The name of the metric for the lives of async functions.
    lifetime: Option<Box<str>>,
    /// From [`Self::of`]: why figures are short of what the run did, each with the journal that it is about.
    pub losses: Vec<String>,
    /// Each with the processes that it is about.
    notes: Vec<(String, Vec<usize>)>,
    overhead_ns: f64,
    region_ns: f64,
}

impl Merged {
    /// A tree without processes, for the part of them that the filter wants.
    pub fn new(filter: &Filter, flat: bool) -> Self {
        Self { flat, is_excerpt: filter.is_excerpt(), is_sampled: filter.sampled, ..Self::default() }
    }

    /// The wanted part of a run. `progress` is called before each process.
    pub fn of(run: &Run, filter: &Filter, flat: bool, mut progress: impl FnMut()) -> Self {
        let mut merged = Self::new(filter, flat);
        for process in &run.processes {
            progress();
            let report = filter.read(run, process);
            merged.add(process.label(), &report, &filter.profile(&report));
            let (losses, journal) = (filter.losses(run, process, &report), process.journal.path().display());
            merged.losses.extend(losses.iter().map(|loss| format!("{journal}: {loss}")));
        }
        merged
    }

    /// All of a run, for a caller that may go on to read its timeline, and is then warned where that was not kept.
    pub fn whole(run: &Run, reads_timeline: bool) -> Self {
        let everything = Filter::default();
        let mut merged = Self::new(&everything, false);
        for (number, process) in run.processes.iter().enumerate() {
            let report = everything.read(run, process);
            merged.add(process.label(), &report, &everything.profile(&report));
            if reads_timeline && report.replay.gap.is_some() && !report.settings.writes_trace() {
                let note = "only a profile was kept, so the timeline has the last moments at most";
                merged.note(note.into(), Some(number));
            }
        }
        merged
    }

    /// Adds a process, of whose report `profile` is the wanted part.
    pub fn add(&mut self, label: String, report: &Report, profile: &Profile) {
        let process = self.processes.len();
        let (mut places, mut path) = (Vec::<usize>::new(), Vec::<usize>::new());
        // How often each node is on that path.
        let mut on_path = FxHashMap::<usize, u32>::default();
        // By node and thread; a root is `None`.
        let mut times = FxHashMap::<(Option<usize>, Option<u32>), f64>::default();
        for row in &profile.rows {
            let parent = row.parent.filter(|_| !self.flat).map(|parent| places[parent]);
            let source = profile.source(row).cloned();
            let at =
                *self.index.entry((parent, profile.name(row).into(), source.clone())).or_insert_with(|| {
                    let depth = parent.map_or(0, |parent| self.nodes[parent].depth + 1);
                    let (name, names) = (profile.name(row), &report.replay.names);
                    let is_wait = !self.is_sampled
                        && classify::is_wait(&names.get(names.get(row.label).category).text, name);
                    self.nodes.push(Node {
                        parent,
                        depth,
                        name: name.into(),
                        source,
                        is_wait,
                        ..Node::default()
                    });
                    self.nodes.len() - 1
                });
            path.drain(row.depth as usize..).for_each(|left| *on_path.entry(left).or_default() -= 1);
            let nested = on_path.entry(at).or_default();
            let ns = if *nested > 0 { 0.0 } else { row.inclusive.sum };
            let calls = if *nested > 0 && self.is_sampled { 0 } else { row.calls };
            *nested += 1;
            let node = &mut self.nodes[at];
            (node.calls, node.incomplete) = (node.calls + calls, node.incomplete + row.incomplete);
            (node.total_ns, node.self_ns) = (node.total_ns + ns, node.self_ns + row.exclusive.sum);
            *times.entry((Some(at), row.thread)).or_default() += ns;
            *times.entry((None, row.thread)).or_default() += row.exclusive.sum;
            places.push(at);
            path.push(at);
        }
        let busy_threads = times.keys().filter(|key| key.0.is_none()).count();
        let mut longest = FxHashMap::<Option<usize>, f64>::default();
        times
            .into_iter()
            .for_each(|((at, _), ns)| _ = longest.entry(at).and_modify(|it| *it = it.max(ns)).or_insert(ns));
        for (at, &ns) in longest.iter().filter_map(|(at, ns)| Some(((*at)?, ns))) {
            let node = &mut self.nodes[at];
            node.slowest =
                if node.elapsed.count == 0 || ns > node.elapsed.max { process } else { node.slowest };
            node.elapsed.add(ns, 1.0);
        }
        self.add_quantities(report, profile, &places);
        for (&row, latency) in &profile.latencies {
            self.nodes[places[row]].latency.get_or_insert_default().merge(latency, process);
        }
        for (&row, estimate) in &profile.estimates {
            self.nodes[places[row]].estimate.get_or_insert_default().merge(estimate);
        }

        let Report { header, settings, .. } = report;
        let read_ns =
            header.facts.iter().find(|fact| fact.0 == "CLOCK_READ_NS").and_then(|fact| fact.1.parse().ok());
        self.region_ns = READS_A_REGION * read_ns.unwrap_or(0.0);
        let saved = |it: &Estimate| (1.0 - COUNTED_COST) * it.calls.saturating_sub(2 * it.timed) as f64;
        let regions = profile.rows.iter().map(|row| row.inclusive.count as f64).sum::<f64>();
        self.overhead_ns += self.region_ns * (regions - profile.estimates.values().map(saved).sum::<f64>());
        report
            .open_regions()
            .into_iter()
            .chain(report.notes())
            .for_each(|note| self.note(note, Some(process)));
        if process == 0 {
            self.program =
                Some(&*settings.benchmark).filter(|it| !it.is_empty()).unwrap_or(header.program()).into();
        }
        self.processes.push(ProcessRow {
            label,
            rank: header.rank,
            host: header.host.clone(),
            threads: report.thread_count(),
            start_ns: header.start_ns,
            elapsed_ns: report.elapsed_ns(),
            busy_ns: longest.get(&None).copied().unwrap_or(0.0),
            busy_threads,
            is_benchmark: is_benchmark(report),
            is_test: header.facts.iter().any(|fact| fact.0 == TEST_RUN),
        });
    }

    fn add_quantities(&mut self, report: &Report, profile: &Profile, places: &[usize]) {
        let described = |label: u32| {
            let name = report.replay.names.get(label);
            name.quantity.as_deref().map(|quantity| (&name.text, quantity))
        };
        for ((name, quantity), rows) in
            profile.metrics.iter().filter_map(|(&label, rows)| Some((described(label)?, rows)))
        {
            self.metrics.entry(name.clone()).or_insert_with(|| quantity.clone());
            for (&row, values) in rows {
                self.nodes[places[row]].metrics.entry(name.clone()).or_default().merge(values);
            }
        }
        if profile.metrics.contains_key(&LIFETIME) {
            self.lifetime = described(LIFETIME).map(|it| it.0.clone());
        }
        for (&label, values) in &report.replay.counters {
            if let Some((name, _)) = described(label).filter(|it| it.1.source == "gpu_kernels") {
                self.kernels.entry(name.clone()).or_default().merge(values);
            }
        }
    }

    /// The node of this name and source below another, or at the top.
    pub(crate) fn find(
        &self,
        parent: Option<usize>,
        name: &str,
        source: Option<(String, u32)>,
    ) -> Option<usize> {
        self.index.get(&(parent, name.into(), source)).copied()
    }

    /// Adds a warning, about one process or about none.
    pub fn note(&mut self, text: String, process: Option<usize>) {
        match self.notes.iter_mut().rev().take(64).find(|note| note.0 == text) {
            Some(note) => note.1.extend(process),
            None => self.notes.push((text, Vec::from_iter(process))),
        }
    }

    /// Whatever is missing or incomplete, ready to print.
    pub fn warnings(&self) -> Vec<String> {
        let warning = |(text, processes): &(String, Vec<usize>)| match processes[..] {
            [only] if self.processes.len() > 1 => format!("{}: {text}", self.processes[only].label),
            [first, _, ..] => {
                format!("{} and {} more: {text}", self.processes[first].label, processes.len() - 1)
            }
            _ => text.clone(),
        };
        self.notes.iter().map(warning).collect()
    }

    /// What the recording itself has cost, and which regions that distorts.
    pub fn overhead(&self) -> Vec<String> {
        let (mut lines, total) = (Vec::new(), self.total_ns());
        if self.is_sampled {
            return lines;
        }
        if total > 0.0 && self.overhead_ns > 0.0 {
            let (cost, each, share) =
                (duration(self.overhead_ns), duration(self.region_ns), 100.0 * self.overhead_ns / total);
            let share = if share < 100.0 { format!("{share:.2}% of") } else { "as much as all".into() };
            lines.push(format!(
                "recording cost about {cost}, at {each} a plain region: {share} the time shown"
            ));
        }
        let is_short = |node: &&Node| {
            node.calls >= 100 && node.total_ns < node.calls as f64 * self.region_ns * WELL_MEASURED
        };
        let mut short = Vec::from_iter(self.nodes.iter().filter(is_short));
        short.sort_by_key(|node| std::cmp::Reverse(node.calls));
        let names = Vec::from_iter(short.iter().take(8).map(|node| Escaped(&node.name).cut(60)));
        lines.extend((!names.is_empty()).then(|| format!("too short to measure well: {}", names.join(", "))));
        lines
    }

    /// All the time in regions, summed over threads and processes.
    pub fn total_ns(&self) -> f64 {
        self.nodes.iter().map(|node| node.self_ns).sum()
    }

    /// The least, the mean and the most elapsed time over the processes. One that lacks the path has 0.
    pub fn spread(&self, node: &Node) -> [f64; 3] {
        let everywhere = node.elapsed.count as usize == self.processes.len();
        [
            if everywhere { node.elapsed.min } else { 0.0 },
            node.elapsed.sum / self.processes.len() as f64,
            node.elapsed.max,
        ]
    }

    /// A metric's figure, if the node has one.
    pub fn metric(&self, node: &Node, name: &str) -> Option<f64> {
        Some(omnitrace_report::with_merge_rule(*node.metrics.get(name)?, self.metrics.get(name)?.merge).sum)
    }

    /// The lives of a node's calls, if it is an async function.
    pub fn lives<'a>(&self, node: &'a Node) -> Option<&'a Values> {
        node.metrics.get(self.lifetime.as_ref()?)
    }

    /// The first `top` nodes in this order with those above them, each followed by those below it.
    pub fn shown(&self, order: Order, top: usize) -> Vec<usize> {
        let is_timeless = self.nodes.iter().all(|node| node.total_ns == 0.0);
        let key = |node: &Node| match order {
            // A counter's overflows stand for no time.
            Order::Total | Order::Own if self.is_sampled && is_timeless => node.calls as f64,
            Order::Total => node.total_ns,
            Order::Own => node.self_ns,
            Order::Calls => node.calls as f64,
            Order::Max => node.elapsed.max,
            Order::Name => 0.0,
        };
        let mut sorted = Vec::from_iter(0..self.nodes.len());
        sorted.sort_by(|&a, &b| {
            key(&self.nodes[b])
                .total_cmp(&key(&self.nodes[a]))
                .then_with(|| self.nodes[a].name.cmp(&self.nodes[b].name))
        });
        let mut chosen = vec![false; sorted.len()];
        for &at in sorted.iter().take(top) {
            let mut next = Some(at);
            while let Some(at) = next.filter(|&at| !chosen[at]) {
                (chosen[at], next) = (true, self.nodes[at].parent);
            }
        }
        let mut children = FxHashMap::<Option<usize>, Vec<usize>>::default();
        sorted
            .into_iter()
            .rev()
            .filter(|&at| chosen[at])
            .for_each(|at| children.entry(self.nodes[at].parent).or_default().push(at));
        let mut pending = children.remove(&None).unwrap_or_default();
        std::iter::from_fn(|| {
            pending.pop().inspect(|&at| pending.extend(children.remove(&Some(at)).unwrap_or_default()))
        })
        .collect()
    }
}

/// The profiler for criterion in release 1.0 gave no name.
fn is_benchmark(Report { settings, header, .. }: &Report) -> bool {
    let is_profiled = || header.command.iter().any(|word| word.starts_with("--profile-time"));
    !settings.benchmark.is_empty() || settings.output_prefix == "omnitrace-" && is_profiled()
}
