//! Who is on a ring.

use serde::{Deserialize, Serialize};

/// A thread that recorded.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Thread {
    /// 0 for the main thread; the others count from 1 in the order of their first event.
    pub number: u32,
    /// The kernel's id.
    pub tid: u32,
    /// Its name.
    pub name: String,
    /// It had left its ring and came back, as a thread does that records in its last destructors.
    pub returned: bool,
}
