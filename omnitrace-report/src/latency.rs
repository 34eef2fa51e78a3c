//! How long the calls of one path took, over any threads and processes.

use std::fmt::Write;

use omnitrace_journal::format::attachment::{self, Value};
use omnitrace_journal::replay::{Distribution, Histogram, Names, SLOWEST};

use crate::escaped::Escaped;

/// One of a path's slowest calls.
#[derive(Clone, Debug)]
pub struct SlowestCall {
    /// How long it took.
    pub ns: u64,
    /// When it began, on its process's clock.
    pub begin_ns: u64,
    /// The number of the thread that it began on.
    pub thread: u32,
    /// The index of its process, in a tree of several.
    pub process: usize,
    /// Its first fields, ready to print.
    pub fields: String,
}

/// Some durations.
#[derive(Clone, Debug, Default)]
pub struct Durations {
    /// All of them.
    pub histogram: Histogram,
    /// The slowest first.
    pub slowest: Vec<SlowestCall>,
}

/// The durations of a path.
#[derive(Clone, Debug, Default)]
pub struct Latency {
    /// Of its slices: its calls, or its polls if it is asynchronous.
    pub slices: Durations,
    /// Of its futures' lives.
    pub lives: Durations,
    /// How many lives there were. It is more than those hold, if some were not kept.
    pub life_count: u64,
    /// How long its futures were woken and not yet polled, if any of them says.
    pub runnable_ns: Option<u64>,
}

impl Durations {
    fn add(&mut self, histogram: &Histogram, slowest: impl Iterator<Item = SlowestCall>) {
        self.histogram.merge(histogram);
        self.slowest.extend(slowest);
        self.slowest.sort_by_key(|it| (std::cmp::Reverse(it.ns), it.begin_ns));
        self.slowest.truncate(SLOWEST);
    }

    pub(crate) fn add_node(&mut self, node: &Distribution, thread: u32, names: &Names) {
        let slowest = node.slowest.iter().map(|it| SlowestCall {
            ns: it.ns,
            begin_ns: it.begin_ns,
            thread,
            process: 0,
            fields: fields(&it.fields, names),
        });
        self.add(&node.histogram, slowest);
    }

    /// The duration that this many in a thousand did not exceed.
    pub fn quantile(&self, per_mille: u32) -> Option<u64> {
        Some(self.histogram.quantile(per_mille)?.min(self.slowest.first().map_or(u64::MAX, |it| it.ns)))
    }
}

impl Latency {
    /// Adds those of the same path elsewhere, in the process with this index.
    pub fn merge(&mut self, other: &Self, process: usize) {
        for (ours, theirs) in [(&mut self.slices, &other.slices), (&mut self.lives, &other.lives)] {
            ours.add(
                &theirs.histogram,
                theirs.slowest.iter().map(|it| SlowestCall { process, ..it.clone() }),
            );
        }
        self.life_count = self.life_count.saturating_add(other.life_count);
        self.add_runnable(other.runnable_ns);
    }

    pub(crate) fn add_runnable(&mut self, ns: Option<u64>) {
        self.runnable_ns = self.runnable_ns.into_iter().chain(ns).reduce(u64::saturating_add);
    }

    /// The durations of a path's calls, which for a future are its lives; `None` unless all were kept.
    pub fn of_calls(&self, calls: u64) -> Option<&Durations> {
        let (durations, count) =
            if self.life_count > 0 { (&self.lives, self.life_count) } else { (&self.slices, calls) };
        (count > 0 && durations.histogram.count() == count).then_some(durations)
    }
}

/// The arguments among some attachments, as in `id=7 path="/"`, safe for a terminal.
pub fn fields(attachments: &[u64], names: &Names) -> String {
    let mut text = String::new();
    for (key, value) in attachment::decode(attachments) {
        let value = match value {
            Value::Int(it) => it.to_string(),
            Value::Uint(it) => it.to_string(),
            Value::Float(it) => it.to_string(),
            Value::Bool(it) => it.to_string(),
            Value::Pointer(it) => format!("{it:#x}"),
            Value::Text(it) => format!("\"{}\"", Escaped(&String::from_utf8_lossy(it)).cut(60)),
            _ => continue,
        };
        let gap = if text.is_empty() { "" } else { " " };
        write!(text, "{gap}{}={value}", Escaped(&names.get(key).text).cut(40)).ok();
    }
    text
}
