//! What slices and readings have in common.

use std::time::Duration;

/// In which process something happened, and how long after the run's start.
#[derive(Clone, Copy, Debug)]
pub(super) struct Place {
    pub pid: u32,
    pub rank: Option<u32>,
    pub time: Duration,
}
