//! Looks at what a program has recorded so far, for something to experiment on.

use std::collections::BTreeMap;

use omnitrace_journal::format::experiment::{Goal, Sort, Target, WHOLE_RUN};
use omnitrace_journal::orders::Subject;
use omnitrace_journal::replay::{NO_NODE, Replay, Step, Timeline};
use omnitrace_report::Symbols;
use omnitrace_settings::{CausalMode, Settings};

use super::code::Namer;
use super::points::{self, Finder, is_programs};
use super::scope::Scope;
use super::targets::{self, Path};
use crate::critical_path::{self, CriticalPath};
use crate::{Process, Run, Timelines};

/// Marks may come only after the program's start, in which some region recurs.
const GUESS_AFTER_NS: u64 = 1_000_000_000;

/// Why there is nothing to experiment on.
#[derive(Debug)]
pub enum Lack {
    /// The wanted progress point has not recurred. These have.
    Point(Vec<String>),
    /// No code in the scope has taken any time.
    Targets,
}

/// Leaves out what has ended before some time.
struct Since(u64);

impl Timeline for Since {
    fn clip(&self, begin_ns: u64, end_ns: u64) -> Option<u64> {
        end_ns.checked_sub(begin_ns.max(self.0))
    }
}

/// The subject, and the time between two passes of its goal. It is of the process with the most samples among those that have
/// the goal's point and that `is_meant`. Only the last `window_ns` of its time are looked at.
pub fn survey(
    run: &Run,
    (settings, scope): (&Settings, &Scope),
    is_meant: impl Fn(&str) -> bool,
    window_ns: u64,
) -> Result<(Subject, u64), Lack> {
    let (mut best, mut seen) = (None, Vec::new());
    for process in run.processes.iter().filter(|it| is_meant(it.header().program())) {
        let age_ns = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64;
        let age_ns = age_ns.saturating_sub(process.header().start_unix_ns);
        let mut finder = Finder::since(process.header().start_ns + age_ns.saturating_sub(window_ns));
        let replay = process.journal.replay(&mut finder);
        let recurring = finder.recurring(&replay.names);
        let chosen = match settings.causal_end_to_end {
            true => {
                Some((Goal { point: WHOLE_RUN.into(), is_latency: false }, Default::default(), Vec::new()))
            }
            false => points::choose(&recurring, settings, age_ns >= GUESS_AFTER_NS),
        };
        seen.extend(recurring.iter().map(|it| it.0.to_owned()));
        let cpu_ns: u64 = replay.samples.nodes().iter().map(|it| it.cpu_ns).fold(0, u64::saturating_add);
        best = best.into_iter().chain(chosen.map(|it| (cpu_ns, process, it))).max_by_key(|it| it.0);
    }
    let (_, process, (goal, passes, points)) = best.ok_or(Lack::Point(seen))?;
    let (program, replay) = (process.header().program(), process.journal.replay(&mut Since(passes.first_ns)));
    let mut namer = Namer {
        symbols: Symbols::open(process.journal.path()),
        names: &replay.names,
        scope,
        program,
        known: BTreeMap::new(),
    };
    let (sort, (paths, thread_ns)) = match scope.mode {
        CausalMode::Region => (Sort::Region, region_paths(&replay, scope)),
        CausalMode::Function => (Sort::Function, sampled_paths(&replay, &mut namer)),
        CausalMode::Line => (Sort::Line, sampled_paths(&replay, &mut namer)),
    };
    let shares = shares_of_path(run, process).unwrap_or_default();
    let on_path = |name: &str| shares.get(name).copied().unwrap_or(0.0);
    let names = targets::pick(&paths, thread_ns, on_path, scope.is_explicit());
    let frames = replay
        .samples
        .nodes()
        .iter()
        .filter_map(|it| if let Step::Frame(it) = it.step { Some(it) } else { None });
    let code = if sort == Sort::Region { Vec::new() } else { namer.locate(&names, frames) };
    let targets = Vec::from_iter(names.into_iter().map(|name| Target { sort, name }));
    let subject = Subject { program: program.into(), goal, points, targets, code };
    if subject.targets.is_empty() { Err(Lack::Targets) } else { Ok((subject, passes.period_ns())) }
}

/// Each name's share of the critical path.
fn shares_of_path(run: &Run, process: &Process) -> Option<BTreeMap<String, f64>> {
    let timelines = Timelines::read(run, critical_path::needs, || ()).ok()?;
    timelines.members.iter().find(|&&it| std::ptr::eq(&run.processes[it as usize], process))?;
    let times = CriticalPath::find(&timelines).ok()?.times().ok()?;
    Some(
        times
            .regions()
            .into_iter()
            .map(|(name, ns)| (name.into(), ns as f64 / timelines.elapsed_ns() as f64))
            .collect(),
    )
}

/// The paths of a tree whose parents come first, and the time of its longest root. Each node has a parent, names and a time.
fn paths_of(nodes: impl Iterator<Item = (u32, Vec<(String, bool)>, u64)>) -> (Vec<Path>, f64) {
    let (mut paths, mut roots, mut totals) = (Vec::<Path>::new(), Vec::new(), BTreeMap::<usize, f64>::new());
    for (parent, names, ns) in nodes {
        let above = paths.get(parent as usize).map_or(&[][..], |it| &it.0);
        roots.push(if parent == NO_NODE { paths.len() } else { roots[parent as usize] });
        paths.push(([above, &names].concat(), ns as f64));
        *totals.entry(roots[roots.len() - 1]).or_default() += ns as f64;
    }
    paths.retain(|it| it.1 > 0.0);
    (paths, totals.into_values().fold(1.0, f64::max))
}

fn sampled_paths(replay: &Replay, namer: &mut Namer<'_>) -> (Vec<Path>, f64) {
    paths_of(replay.samples.nodes().iter().map(|node| {
        let names = if let Step::Frame(frame) = node.step { namer.at(frame) } else { Vec::new() };
        (node.parent, names, node.cpu_ns)
    }))
}

/// The time of a wrapped call is mostly a wait, and counts for nobody.
fn region_paths(replay: &Replay, scope: &Scope) -> (Vec<Path>, f64) {
    paths_of(replay.tree.nodes().iter().map(|node| {
        if node.parent == NO_NODE || !is_programs(node.label, &replay.names) {
            return (node.parent, Vec::new(), 0);
        }
        let name = Some(&*replay.names.get(node.label).text).filter(|it| scope.admits_region(it));
        (node.parent, Vec::from_iter(name.map(|it| (it.into(), false))), node.exclusive.sum)
    }))
}
