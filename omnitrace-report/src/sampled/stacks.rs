//! All the sampled stacks of a process, by function and line.

use omnitrace_journal::format::function::Function;
use omnitrace_journal::format::python;
use omnitrace_journal::format::record::Frame;
use omnitrace_journal::replay::{NO_NODE, Replay, Step};
use rustc_hash::FxHashMap;

use super::stack::{StackMaker, is_called, without_place};
use crate::symbols::{FunctionId, Symbols};

/// The samples that have one stack.
#[derive(Debug)]
pub struct Sampled {
    pub thread: u32,
    /// Its place in the replay's tree of samples.
    node: u32,
    /// The innermost of its links.
    link: u32,
    pub count: u64,
    pub wall_ns: u64,
    pub cpu_ns: u64,
    /// For a counter's overflows: the label of the metric, and how many events they stand for.
    pub events: Option<(u32, f64)>,
}

/// All the sampled stacks of a process.
#[derive(Debug, Default)]
pub struct Stacks {
    pub(super) functions: Vec<Function>,
    /// Stacks share their outer parts: each link has the one above it, and a function.
    links: Vec<(u32, FunctionId)>,
    pub(super) sampled: Vec<Sampled>,
}

/// The line of the program's own source on which most of some time was spent.
pub struct HotLine<'a> {
    /// With the file and the line.
    pub function: &'a Function,
    /// Its part of that time, from 0 to 1.
    pub share: f64,
}

impl Stacks {
    pub(crate) fn of(replay: &Replay, symbols: &mut Symbols) -> Self {
        let (nodes, names) = (replay.samples.nodes(), &replay.names);
        let (mut stacks, mut maker, mut index) =
            (Self::default(), StackMaker::default(), FxHashMap::default());
        for (node, last) in (0..).zip(nodes).filter(|it| it.1.count > 0) {
            let (mut thread, mut regions, mut frames, mut events) = (0, Vec::new(), Vec::new(), None);
            for node in std::iter::successors(Some(last), |node| nodes.get(node.parent as usize)) {
                match node.step {
                    Step::Thread(number) => thread = number,
                    Step::Region(label) => regions.push(label),
                    Step::Frame(frame) if names.get(Frame(frame).module()).quantity.is_some() => {
                        events =
                            Some((Frame(frame).module(), Frame(frame).address() as f64 * last.count as f64))
                    }
                    Step::Frame(frame) => frames.push(frame),
                }
            }
            regions.reverse();
            frames.reverse();
            let path = maker.with_regions((&regions, &frames), symbols, (&replay.samples, names));
            let link = path.into_iter().fold(NO_NODE, |above, function| {
                *index.entry((above, function)).or_insert_with(|| {
                    stacks.links.push((above, function));
                    stacks.links.len() as u32 - 1
                })
            });
            let (count, wall_ns, cpu_ns) = (last.count, last.wall_ns, last.cpu_ns);
            stacks.sampled.push(Sampled { thread, node, link, count, wall_ns, cpu_ns, events });
        }
        Self { functions: symbols.all().into(), ..stacks }
    }

    /// From the innermost.
    pub(super) fn path(&self, sampled: &Sampled) -> impl Iterator<Item = FunctionId> {
        let link = |at: u32| self.links.get(at as usize);
        std::iter::successors(link(sampled.link), move |it| link(it.0)).map(|it| it.1)
    }

    /// Each node of the replay's tree that has samples, with its thread and its functions from the innermost.
    pub fn by_node(&self) -> impl Iterator<Item = (u32, u32, impl Iterator<Item = &Function>)> {
        self.sampled
            .iter()
            .map(|it| (it.node, it.thread, self.path(it).map(|id| &self.functions[id as usize])))
    }

    /// Within a function or a region, on one thread or on all. Lines of the system's headers, and of Python's
    /// libraries, count for their callers.
    pub fn hot_line(&self, name: &str, thread: Option<u32>) -> Option<HotLine<'_>> {
        let function = |id: FunctionId| &self.functions[id as usize];
        let is_own = |it: &Function| match without_place(&it.name) {
            Some(_) => python::is_own_file(&it.file),
            None => it.line > 0 && !is_system_source(&it.file),
        };
        let (mut times, mut all_ns) = (FxHashMap::<FunctionId, f64>::default(), 0.0);
        let is_meant = Vec::from_iter(self.functions.iter().map(|it| is_called(&it.name, name)));
        for sampled in self.sampled.iter().filter(|it| thread.is_none_or(|thread| it.thread == thread)) {
            if self.path(sampled).any(|id| is_meant[id as usize]) {
                all_ns += sampled.wall_ns as f64;
                if let Some(id) = self.path(sampled).find(|&id| is_own(function(id))) {
                    *times.entry(id).or_default() += sampled.wall_ns as f64;
                }
            }
        }
        let (id, ns) = times.into_iter().max_by(|a, b| a.1.total_cmp(&b.1).then(b.0.cmp(&a.0)))?;
        (ns > 0.0).then(|| HotLine { function: function(id), share: ns / all_ns })
    }
}

/// Whether a source file is the system's. A distribution's debug files have relative paths.
pub fn is_system_source(file: &str) -> bool {
    ["/usr/include/", "/usr/lib/", "/rustc/", "./", "../"].iter().any(|it| file.starts_with(it))
        || ["/include/c++/", "/include/python3.", "/Python-3."].iter().any(|it| file.contains(it))
}
