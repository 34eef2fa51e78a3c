//! An experiment of causal profiling: for a while one target seemed faster, and this was the progress meanwhile.
//!
//! Virtual time is real time less the pauses that have faked the speed-up.

use serde::{Deserialize, Serialize};

/// The name of the one progress point of an end-to-end experiment.
pub const WHOLE_RUN: &str = "(the whole run)";

/// What can seem faster. The order of the variants is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Sort {
    /// A function, with what it calls.
    Function,
    /// A line of source, with what it calls. Its name is `FILE:LINE`.
    Line,
    /// A region, without its waits for other threads.
    Region,
}

/// One thing that can seem faster.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Target {
    /// What it is.
    pub sort: Sort,
    /// What the user sees.
    pub name: String,
}

/// What is to be improved.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Goal {
    /// The name of a mark, a region or a span.
    pub point: String,
    /// Whether it is how long that lasts, rather than how often it comes.
    pub is_latency: bool,
}

/// What has happened at one progress point.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Progress {
    /// Its name.
    pub point: String,
    /// How often it was passed.
    pub count: u64,
    /// The virtual time from the pass before those to the last of them.
    pub span_ns: u64,
    /// The virtual durations of those passes, added up; 0 for a mark.
    pub latency_ns: u64,
}

/// The payload of a record of its own.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Experiment {
    /// Experiments add up only within one series. A new build of the program starts another.
    pub series: String,
    /// What it was planned for.
    pub goal: Goal,
    /// What seemed faster.
    pub target: Target,
    /// By how much of its time; 0 for a baseline.
    pub percent: u8,
    /// Each grade is some times as long as the one before.
    pub grade: u8,
    /// The time of day at its end.
    pub end_unix_ns: u64,
    /// The real time for which it measured.
    pub elapsed_ns: u64,
    /// The pauses in that time.
    pub paused_ns: u64,
    /// The period of the stack samples.
    pub sample_ns: u64,
    /// For each progress point that was passed.
    pub progress: Vec<Progress>,
}
