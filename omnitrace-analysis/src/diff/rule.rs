//! Which figure a path is judged by.

/// A figure of a call path in one run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    /// Its time, summed over threads and processes.
    Total,
    /// Its time on the thread that has most of it. For the whole run, the time of the longest process.
    Elapsed,
    /// Its total over its calls.
    PerCall,
    /// Its total over the calls of the longest outermost region.
    PerIteration,
    /// The mean life of an async function's calls.
    Life,
    /// The comparison's percentile of its calls' durations.
    Percentile,
    /// What the comparison's component has measured; in a benchmark, for one iteration.
    Component,
}

impl Measure {
    pub(super) const COUNT: usize = Self::Component as usize + 1;

    /// What it is called in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Total => "total",
            Self::Elapsed => "elapsed",
            Self::PerCall => "per-call",
            Self::PerIteration => "per-iteration",
            Self::Life => "life",
            Self::Percentile => "percentile",
            Self::Component => "component",
        }
    }
}

/// What runs are judged by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rule {
    /// The figure of each path.
    pub measure: Measure,
    /// Async functions take [`Measure::Life`] instead.
    pub async_by_life: bool,
}

/// The percentiles that reports show and that runs can be judged by, in thousandths.
pub const PERCENTILES: [(&str, u32); 4] = [("p50", 500), ("p90", 900), ("p99", 990), ("p99.9", 999)];
