//! The values of counters.

use std::sync::Arc;
use std::time::Duration;

use omnitrace_analysis::stream::{Event, Kind, Name, Names};

use super::place::Place;

/// A value that a counter or a gauge has taken.
#[derive(Clone, Debug)]
pub struct Reading {
    name: Arc<Name>,
    value: f64,
    place: Place,
}

impl Reading {
    pub(super) fn new(event: Event, place: Place, names: &Names) -> Option<Self> {
        let Kind::Counter(value) = event.kind else { return None };
        Some(Self { name: names[event.name].clone(), value, place })
    }

    /// The counter's name.
    pub fn name(&self) -> &str {
        &self.name.text
    }

    /// The value, in the counter's [`unit`](Self::unit).
    pub fn value(&self) -> f64 {
        self.value
    }

    /// Such as `B` or `ns`, whichever units the reports were set to. It is empty for the program's own counters.
    pub fn unit(&self) -> &str {
        &self.name.unit
    }

    /// When, counted from the start of the run.
    pub fn time(&self) -> Duration {
        self.place.time
    }

    /// The id of the counter's process.
    pub fn pid(&self) -> u32 {
        self.place.pid
    }

    /// That process's rank in a parallel job.
    pub fn rank(&self) -> Option<u32> {
        self.place.rank
    }
}
