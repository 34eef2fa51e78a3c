//! The sampled stacks as rows. A row's calls are its samples.

use omnitrace_journal::format::function::Function;
use omnitrace_journal::replay::Values;
use rustc_hash::{FxHashMap, FxHashSet};

use super::stack::is_called;
use super::stacks::{Sampled, Stacks};
use crate::profile::{Profile, Row};

/// What the rows of the samples stand for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum SampleRows {
    /// Functions and regions, below their callers.
    #[default]
    Functions,
    /// The same, with a row for each line of a function.
    FunctionLines,
    /// Lines, named `FILE:LINE`. A function without lines stands for itself.
    Lines,
    /// The functions of this name, and below each row its callers. All own time is that of the outermost.
    CallersOf(String),
    /// The lines of the functions of this name. Time in what they call is nobody's own.
    LinesOf(String),
}

/// A row's name, and the file and the line that it stands for.
type Label = (String, Option<(String, u32)>);

impl Stacks {
    /// The rows by elapsed time.
    pub fn profile(&self, rows: &SampleRows) -> Profile {
        self.arrange(rows, false, |it| it.wall_ns)
    }

    pub(crate) fn arrange(
        &self,
        what: &SampleRows,
        collapse_threads: bool,
        time: fn(&Sampled) -> u64,
    ) -> Profile {
        let (labels, label_of) = self.labels(what);
        let is_meant = Vec::from_iter(self.functions.iter().map(|it| match what {
            SampleRows::CallersOf(name) | SampleRows::LinesOf(name) => is_called(&it.name, name),
            _ => true,
        }));
        let has_time = self.sampled.iter().any(|it| it.events.is_none());
        let (mut rows, mut index, mut events) =
            (Vec::<Row>::new(), FxHashMap::default(), FxHashMap::default());
        for sampled in &self.sampled {
            let thread = Some(sampled.thread).filter(|_| !collapse_threads);
            let mut path = Vec::from_iter(self.path(sampled).map(|id| id as usize));
            let is_own =
                !matches!(what, SampleRows::LinesOf(_)) || path.first().is_some_and(|&id| is_meant[id]);
            if let SampleRows::CallersOf(_) = what {
                path.drain(..path.iter().position(|&id| is_meant[id]).unwrap_or(path.len()));
                path.truncate(
                    path.iter()
                        .position(|&id| self.functions[id].name == "main")
                        .map_or(usize::MAX, |at| at + 1),
                );
            } else {
                path.retain(|&id| is_meant[id]);
                path.reverse();
            }
            let count = if has_time && sampled.events.is_some() { 0 } else { sampled.count };
            let (sum, mut parent) = (time(sampled) as f64, None);
            let mean = sum / sampled.count as f64;
            let values = Values { count, sum, min: mean, max: mean, ..Values::default() };
            for label in path.into_iter().map(|id| label_of[id]) {
                let at = *index.entry((thread, parent, label)).or_insert_with(|| {
                    let depth = parent.map_or(0, |parent: usize| rows[parent].depth + 1);
                    rows.push(Row { thread, depth, parent, label, ..Row::default() });
                    rows.len() - 1
                });
                rows[at].calls = rows[at].calls.saturating_add(count);
                rows[at].inclusive.merge(&values);
                if let Some((metric, sum)) = sampled.events {
                    let values = Values { count: sampled.count, sum, ..Values::default() };
                    events.entry((metric, at)).or_insert_with(Values::default).merge(&values);
                }
                parent = Some(at);
            }
            parent.filter(|_| is_own).inspect(|&at| rows[at].exclusive.merge(&values));
        }
        let names = (0..).zip(&labels).map(|(label, it)| (label, it.0.as_str().into())).collect();
        let (mut profile, place) = Profile::arrange(&rows, names);
        profile.sources = (0..).zip(labels).filter_map(|(label, it)| Some((label, it.1?))).collect();
        for ((metric, row), values) in events {
            profile.metrics.entry(metric).or_default().insert(place[row], values);
        }
        profile
    }

    /// The distinct labels, and the index of each function's.
    fn labels(&self, what: &SampleRows) -> (Vec<Label>, Vec<u32>) {
        let mut files = FxHashMap::<&str, FxHashSet<&str>>::default();
        self.functions
            .iter()
            .for_each(|it| _ = files.entry(file_name(&it.file)).or_default().insert(&it.file));
        let label = |Function { name, file, line, .. }: &Function| match what {
            SampleRows::Functions | SampleRows::CallersOf(_) => (name.clone(), None),
            _ if *line == 0 => (name.clone(), None),
            SampleRows::Lines => {
                let shown = if files[file_name(file)].len() > 1 { file } else { file_name(file) };
                (format!("{shown}:{line}"), Some((file.clone(), *line)))
            }
            SampleRows::FunctionLines | SampleRows::LinesOf(_) => (name.clone(), Some((file.clone(), *line))),
        };
        let (mut labels, mut index) = (Vec::new(), FxHashMap::default());
        let number = |label: Label| {
            *index.entry(label).or_insert_with_key(|label| {
                labels.push(label.clone());
                labels.len() as u32 - 1
            })
        };
        let label_of = self.functions.iter().map(label).map(number).collect();
        (labels, label_of)
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}
