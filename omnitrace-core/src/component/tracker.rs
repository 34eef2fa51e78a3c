//! timemory's `data_tracker`.

use omnitrace_journal::format::name::{Merge, Name};

use crate::link::{self, Slot};

/// Adds the program's own values to the open region, as if a component had measured them.
///
/// A region's value is the sum of those stored in it and in the regions inside it.
///
/// ```
/// # use omnitrace_core as omnitrace;
/// use omnitrace::component::DataTracker;
///
/// static ITERATIONS: DataTracker = DataTracker::new("iterations", "Solver iterations", "");
///
/// let _region = omnitrace::region("solve");
/// ITERATIONS.store(12.0);
/// ```
#[derive(Debug)]
pub struct DataTracker {
    label: &'static str,
    description: &'static str,
    unit: &'static str,
    metric: Slot,
}

impl DataTracker {
    /// A tracker with what a [`Component`](super::Component) declares. Keep it in a `static`.
    pub const fn new(label: &'static str, description: &'static str, unit: &'static str) -> Self {
        Self { label, description, unit, metric: Slot::new() }
    }

    /// Adds a value to this thread's innermost region.
    #[inline]
    pub fn store(&self, value: f64) {
        let define =
            || Some(Name::of_quantity(self.label, self.label, self.description, self.unit, Merge::Sum));
        if link::is_awake()
            && let Some(metric) = self.metric.get_or(|| link::define(define))
        {
            link::store(metric, value);
        }
    }
}
