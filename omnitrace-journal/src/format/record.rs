//! Records: the 64-bit words that a thread appends to its ring.
//!
//! ```text
//!            63             32 31                      2 1   0
//! short      | ticks, low half | name id                 | tag |    tag 1: begin, 2: end, 3: reserved
//!
//!            63             32 31           8 7        2 1   0
//! long       | payload words   | name id      | kind     |  0  |
//!            | ticks                                           |
//!            | payload ...                                     |
//! ```
//!
//! A short record shares the high half of its ticks with the ring's last long record.
//!
//! A reader skips long records of a kind that it does not know.

use crate::Error;

/// The tag of a long record.
pub const LONG: u64 = 0;
/// The tag of a plain region's begin.
pub const BEGIN: u64 = 1;
/// The tag of the end of a thread's innermost region.
pub const END: u64 = 2;

/// How many names a process can have.
pub const NAME_LIMIT: u32 = 1 << 22;
/// The most payload words in a long record: 8 MiB.
pub const PAYLOAD_LIMIT: usize = 1 << 20;

/// What a long record says. The numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Kind(pub u8);

impl Kind {
    /// Gives the next name id its meaning. Payload: a [`Name`](super::name::Name).
    pub const DEFINE: Self = Self(1);
    /// A thread takes the ring. Payload: a [`Thread`](super::thread::Thread).
    pub const THREAD_START: Self = Self(2);
    /// The thread leaves the ring. Payload: its name at that time.
    pub const THREAD_END: Self = Self(3);
    /// A region begins. Payload: attachments.
    pub const BEGIN: Self = Self(4);
    /// The innermost region ends. Payload: attachments.
    pub const END: Self = Self(5);
    /// An instant on the thread. Payload: attachments.
    pub const MARK: Self = Self(6);
    /// A counter's value. Payload: one `f64`.
    pub const COUNTER: Self = Self(7);
    /// A fact for the metadata. Payload: its key and its value.
    pub const FACT: Self = Self(8);
    /// A span begins, which any thread may end. Payload: its id, then attachments.
    pub const SPAN_BEGIN: Self = Self(9);
    /// The same for a future, whose polls are regions. The innermost open region is its first.
    pub const FUTURE_BEGIN: Self = Self(10);
    /// A span or a future ends. Payload: its id, then attachments.
    pub const SPAN_END: Self = Self(11);
    /// The thread is about to launch work on a device. Payload: the launch's id.
    pub const LAUNCH: Self = Self(12);
    /// A device has done a piece of work. Payload: a [`Work`], then attachments.
    pub const WORK: Self = Self(13);
    /// A sample of some thread's call stack. Payload: a [`Sample`], its regions' name ids, and its frames.
    /// Both lists start with the outermost.
    pub const SAMPLE: Self = Self(14);
    /// Only in condensed frames: stands for a run of short records. Payload: their totals for each call path.
    pub const TOTALS: Self = Self(15);
    /// Only in condensed frames: gives the short records after it the high half of their ticks.
    pub const TICKS: Self = Self(16);
    /// How some thread has been scheduled so far. Payload: a [`Scheduled`], then a bit for each CPU that it may run on.
    pub const SCHEDULING: Self = Self(17);
    /// Some thread's innermost regions are over, and it may never run again to say so. Payload: an [`Idle`], then the
    /// attachments of the first end.
    pub const IDLE: Self = Self(18);
    /// The call stack on which its name was first used. Payload: the frames, from the outermost.
    pub const FIRST_USE: Self = Self(19);
    /// A counter has overflowed in some thread. Its name is a metric's. Payload: how many events that stands for, and
    /// then as in a [`Self::SAMPLE`] that stands for no time.
    pub const OVERFLOW: Self = Self(20);
    /// The same as [`Self::TOTALS`], with each path's histogram and its slowest slices.
    pub const TOTALS_AND_DURATIONS: Self = Self(21);
    /// An experiment of causal profiling is over. Payload: an [`Experiment`](super::experiment::Experiment).
    pub const EXPERIMENT: Self = Self(22);
    /// Calls of some thread that were only counted. Payload: a [`Counted`], and the name ids of their path from the outermost.
    pub const COUNTED: Self = Self(23);

    /// Whether such a record is about the thread that writes it, and so needs a [`Self::THREAD_START`] first.
    pub fn is_about_its_thread(self) -> bool {
        use Kind as K;
        let of_others =
            matches!(self, K::WORK | K::SAMPLE | K::SCHEDULING | K::IDLE | K::OVERFLOW | K::COUNTED);
        !of_others && !matches!(self, K::COUNTER | K::FACT | K::SPAN_END | K::FIRST_USE | K::EXPERIMENT)
    }
}

/// Declares the words that start a payload.
macro_rules! heads {
    ($($(#[$about:meta])* $name:ident[$size:literal] { $($(#[$doc:meta])* $field:ident,)+ })+) => {$(
        $(#[$about])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub struct $name { $($(#[$doc])* pub $field: u64,)+ }

        impl $name {
            /// The stored form.
            pub fn words(&self) -> [u64; $size] {
                [$(self.$field),+]
            }

            /// Splits it from the rest of a payload.
            pub fn split(payload: &[u64]) -> Option<(Self, &[u64])> {
                let (&[$($field),+], rest) = payload.split_first_chunk()?;
                Some((Self { $($field),+ }, rest))
            }
        }
    )+};
}

heads! {
    /// What a device did.
    Work[5] {
        /// The id of its launch, which may have more work.
        launch,
        /// The name id of its queue.
        track,
        /// The name id of the metric that its time is charged to.
        metric,
        /// Its start on the host's monotonic clock.
        begin_ns,
        /// Its end.
        end_ns,
    }

    /// Where and when a sample was taken, and how much time it stands for.
    Sample[6] {
        /// The thread's number.
        thread,
        /// The kernel's id of the thread.
        tid,
        /// The monotonic clock.
        ns,
        /// The time that has passed since the thread's previous sample.
        wall_ns,
        /// The part of it in which the thread ran.
        cpu_ns,
        /// How many regions were open.
        regions,
    }

    /// What the kernel has counted for a thread since its start.
    Scheduled[3] {
        /// The kernel's id of the thread.
        tid,
        /// How long it has run.
        cpu_ns,
        /// How long it was ready to run and had no CPU; 0 if that was not read.
        runnable_ns,
    }

    /// Calls that have no slices.
    Counted[5] {
        /// The thread's number.
        thread,
        /// How many there were since the last such record of their path.
        calls,
        /// 1 if the last of them was timed, and else 0.
        timed,
        /// The ticks of that call, or else the mean of those that were timed lately. The cost of timing is taken off.
        ticks,
        /// The ticks that one reading of the clock takes.
        read_ticks,
    }

    /// A thread that sleeps in its runtime's pool.
    Idle[3] {
        /// The kernel's id of the thread.
        tid,
        /// How many of its regions are over.
        regions,
        /// For how long they have been.
        ago_ns,
    }
}

/// A place in a program's code: a module's name id in the top 22 bits, and an address as its file has them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Frame(pub u64);

impl Frame {
    const ADDRESS_BITS: u32 = 42;

    /// The module's name holds the file's path, and as its function the build id. Module 0 is unknown code.
    ///
    /// Code that has no file has the path of its process's perf map, and as its file where it starts, in hexadecimal.
    /// [Python code](super::python) has a function and a line.
    pub fn new(module: u32, address: u64) -> Self {
        Self(u64::from(module) << Self::ADDRESS_BITS | Self(address).address())
    }

    /// The name id of its module.
    pub fn module(self) -> u32 {
        (self.0 >> Self::ADDRESS_BITS) as u32
    }

    /// Its address in that module.
    pub fn address(self) -> u64 {
        self.0 & ((1 << Self::ADDRESS_BITS) - 1)
    }
}

/// Builds a short record.
#[inline(always)]
pub const fn short(tag: u64, name: u32, low_ticks: u32) -> u64 {
    ((low_ticks as u64) << 32) + name as u64 * 4 + tag
}

/// A record's tag.
#[inline(always)]
pub fn tag(word: u64) -> u64 {
    word & 3
}

/// A short record's name id.
#[inline(always)]
pub fn name(word: u64) -> u32 {
    word as u32 >> 2
}

/// The low half of a short record's ticks.
#[inline(always)]
pub fn stamp(word: u64) -> u64 {
    word >> 32
}

/// A long record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Long<'a> {
    /// What it says.
    pub kind: Kind,
    /// The name that it is about, or 0.
    pub name: u32,
    /// When it was written.
    pub ticks: u64,
    /// Depends on the kind.
    pub payload: &'a [u64],
}

impl<'a> Long<'a> {
    /// The two words that go before the payload.
    #[inline]
    pub fn head(&self) -> [u64; 2] {
        Self::head_of(self.kind, self.name, self.ticks, self.payload.len())
    }

    /// The same for a payload of this many words.
    #[inline]
    pub(crate) fn head_of(kind: Kind, name: u32, ticks: u64, payload: usize) -> [u64; 2] {
        [(payload as u64) << 32 | u64::from(name) << 8 | u64::from(kind.0) << 2, ticks]
    }

    /// Splits the long record at the start of `words` from what follows it.
    pub fn split(words: &'a [u64]) -> Result<(Self, &'a [u64]), Error> {
        let parts = words.split_first_chunk().and_then(|(&[first, ticks], rest)| {
            let (payload, rest) = rest.split_at_checked((first >> 32) as usize)?;
            Some((Self { kind: Kind(first as u8 >> 2), name: first as u32 >> 8, ticks, payload }, rest))
        });
        parts.ok_or(Error::Damaged("a record is longer than its frame"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_largest_short_record_keeps_its_parts() {
        let word = short(BEGIN, NAME_LIMIT - 1, u32::MAX);
        assert_eq!((tag(word), name(word), stamp(word)), (BEGIN, NAME_LIMIT - 1, u32::MAX.into()));
    }

    #[test]
    fn a_long_record_splits_at_its_length() {
        let record = Long { kind: Kind(63), name: NAME_LIMIT - 1, ticks: u64::MAX, payload: &[7, 8] };
        let words = [&record.head()[..], &[7, 8, 9]].concat();
        assert_eq!(tag(words[0]), LONG);
        assert_eq!(Long::split(&words).unwrap(), (record, &[9][..]));
        assert!(Long::split(&words[..3]).is_err());
    }
}
