//! Counts of what was not recorded as asked.

use serde::{Deserialize, Serialize};

/// Something that the recorder counts. The numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Tally(pub u32);

impl Tally {
    /// Pops of a name that was not open on the thread.
    pub const UNMATCHED_POPS: Self = Self(0);
    /// Names and string arguments that were cut.
    pub const CUT_TEXTS: Self = Self(1);
    /// Uses of a name past the limit of distinct names.
    pub const NAMES_PAST_LIMIT: Self = Self(2);
    /// Regions past the limit of open regions.
    pub const REGIONS_PAST_LIMIT: Self = Self(3);
    /// Calls that interrupted the recorder on its own thread.
    pub const REENTRANT_CALLS: Self = Self(4);
    /// Arguments that were invalid or too large together.
    pub const SKIPPED_ARGUMENTS: Self = Self(5);
    /// Nanoseconds that threads waited for room in the rings.
    pub const WAITED_NS: Self = Self(6);
    /// Events for which no memory could be had.
    pub const NO_MEMORY: Self = Self(7);
    /// Records that a GPU vendor's tracer dropped.
    pub const DEVICE_RECORDS: Self = Self(8);
    /// Stack samples for which there was no room.
    pub const SAMPLES: Self = Self(9);
    /// Values of data trackers that were stored outside any region.
    pub const STRAY_VALUES: Self = Self(10);
    /// Chunks in plain memory, since the file of rings could not grow.
    pub const UNSAVED_CHUNKS: Self = Self(11);
    /// While stacks are sampled: the CPU time of the program's threads by the kernel's count, in nanoseconds.
    pub const CPU_NS: Self = Self(12);
    /// The part of that from before sampling began, from after it ended, or from a pause.
    pub const CPU_OUTSIDE_SAMPLING_NS: Self = Self(13);
    /// The part in threads that the settings leave out.
    pub const CPU_LEFT_OUT_NS: Self = Self(14);
    /// The part in threads that had the sampler's signal blocked.
    pub const CPU_BLOCKING_NS: Self = Self(15);
    /// The part in threads for which the system had no timer.
    pub const CPU_WITHOUT_TIMER_NS: Self = Self(16);
    /// Forked children that were not sampled, or not to their ends.
    pub const UNSAMPLED_CHILDREN: Self = Self(17);
    /// Kernels, or at least one other piece of a GPU's work, that had not ended when the recording stopped waiting for them.
    pub const UNFINISHED_KERNELS: Self = Self(18);
    /// GPU tracers that another tool took over.
    pub const TAKEN_TRACERS: Self = Self(19);
    /// Stack samples that were left out since the last one had taken so long. The next stands for their time.
    pub const SAMPLES_PUT_OFF: Self = Self(20);
    /// Times that the thread for gauges and samples could not be started.
    pub const UNSTARTED_SERVICES: Self = Self(21);
    /// Calls that handed over past events with timestamps of their own.
    pub const DEFERRED_EVENTS: Self = Self(26);
    /// Calls of patched functions that needed memory, in a signal handler that had interrupted the C library.
    pub const CALLS_IN_HANDLERS: Self = Self(27);
    /// Those from more places than there are return stubs.
    pub const CALLS_PAST_STUBS: Self = Self(28);
    /// Those from code that is in no file or has no unwind table, whose return addresses must stay.
    pub const CALLS_FROM_UNKNOWN_CODE: Self = Self(29);
    /// How many kinds there is room for.
    pub const ROOM: usize = 32;
}

/// The counts of one session.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tallies {
    /// Indexed by [`Tally`].
    pub counts: Vec<u64>,
    /// The first few names among the unmatched pops.
    pub unmatched: Vec<String>,
}

impl Tallies {
    /// One count.
    pub fn get(&self, tally: Tally) -> u64 {
        self.counts.get(tally.0 as usize).copied().unwrap_or(0)
    }
}
