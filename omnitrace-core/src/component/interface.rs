//! What a component must provide.

use omnitrace_journal::format::name as stored;

use super::tag::Tag;

/// Something to measure over a region.
///
/// Its value goes into the trace as an argument of the slice, and into the profile `<LABEL>-<id>.txt` and
/// `.json`. A panic in any of these functions costs the value, and does not reach the program.
///
/// ```
/// # use omnitrace_core as omnitrace;
/// use omnitrace::component::{Component, Stopwatch};
/// use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
///
/// static QUERIES: AtomicU64 = AtomicU64::new(0);
///
/// struct Queries(u64);
///
/// impl Component for Queries {
///     const LABEL: &'static str = "queries";
///
///     fn start() -> Self {
///         Self(QUERIES.load(Relaxed))
///     }
///
///     fn stop(self) -> Option<f64> {
///         Some((QUERIES.load(Relaxed) - self.0) as f64)
///     }
/// }
///
/// let stopwatch = Stopwatch::<(Queries,)>::start();
/// QUERIES.fetch_add(2, Relaxed);
/// assert_eq!(stopwatch.stop().get::<Queries>(), Some(2.0));
/// ```
pub trait Component: Sized + 'static {
    /// Its name in the settings, the trace and the files' names.
    const LABEL: &'static str;
    /// One line for people.
    const DESCRIPTION: &'static str = "";
    /// The unit of its values. Reports convert `ns` and `B` to the units that the user chose.
    const UNIT: &'static str = "";
    /// The groups that select it in `OMNITRACE_TIMEMORY_COMPONENTS`.
    const TAGS: &'static [Tag] = &[];
    /// How the values of several calls make one figure.
    const MERGE: Merge = Merge::Sum;

    /// Takes the first reading.
    fn start() -> Self;

    /// Gives the value, on the thread that started. `None` records nothing.
    fn stop(self) -> Option<f64>;

    /// [`Self::start`] for a component that needs the region's name, which is empty in a [`Stopwatch`](super::Stopwatch).
    #[inline(always)]
    fn start_region(name: &str) -> Self {
        let _ = name;
        Self::start()
    }

    /// Whether it works here, or why not. It is asked once. One that does not work drops out of its bundles,
    /// and the reason is printed.
    fn availability() -> Result<(), String> {
        Ok(())
    }

    /// Runs once, before its first start in the process.
    fn process_setup() {}

    /// Runs when a process that was set up exits.
    fn process_teardown() {}

    /// Runs before its first start on each thread.
    fn thread_setup() {}

    /// Runs when a thread that was set up ends.
    fn thread_teardown() {}
}

/// How the values of several calls make one figure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Merge {
    /// They add up, as time and bytes do.
    Sum,
    /// The largest counts, as for a high-water mark.
    Max,
    /// Their mean, weighted by each call's duration, as for a utilisation.
    Mean,
}

impl Merge {
    pub(crate) fn stored(self) -> stored::Merge {
        match self {
            Self::Sum => stored::Merge::Sum,
            Self::Max => stored::Merge::Max,
            Self::Mean => stored::Merge::Mean,
        }
    }
}
