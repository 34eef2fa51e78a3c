//! A time in which the journal could not be written.

use serde::{Deserialize, Serialize};

/// What it cost, and why. The recorder stores one once it can write again, if it could not keep every event.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outage {
    /// Every event before this time of the monotonic clock is in the timeline.
    pub from_ns: u64,
    /// And every event after this one.
    pub to_ns: u64,
    /// The first error.
    pub error: String,
    /// Regions that are missing from the profile too.
    pub lost_regions: u64,
    /// The same for other events.
    pub lost_events: u64,
}

impl Outage {
    /// Whether the profile lacks anything.
    pub fn has_lost_events(&self) -> bool {
        self.lost_regions > 0 || self.lost_events > 0
    }
}
