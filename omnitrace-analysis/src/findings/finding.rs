//! One thing to fix.

/// A cause of slowness. Its place is that of the cause, never of who waited for it.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    /// Such as `imbalance`.
    pub kind: &'static str,
    /// The region, the function, or the calls around unmarked time.
    pub region: String,
    /// Who is at fault.
    pub culprit: Culprit,
    /// The elapsed time that the fix would save.
    pub saving_ns: u64,
    /// The cause, in one sentence.
    pub text: String,
    /// The fix that the saving is for. It goes on from "if".
    pub fix: String,
    /// The figures that show it.
    pub evidence: Vec<String>,
    /// Where to see more.
    pub more: View,
}

/// As much as can be said of who is at fault.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Culprit {
    /// None if the process has no rank, or if no one rank stands out.
    pub rank: Option<u32>,
    /// The thread's number, if it is a thread that stands out.
    pub thread: Option<u32>,
    /// The kernel's id of that thread.
    pub tid: Option<u32>,
}

/// A view of the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    /// The culprit's regions.
    Regions,
    /// The culprit's stack samples.
    Samples,
    /// The durations of calls.
    Latency,
    /// The timeline, with the critical path.
    Timeline,
}
