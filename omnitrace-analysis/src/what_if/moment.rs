//! A recorded time, and how much sooner it would come.

use serde::{Deserialize, Serialize};

/// A place on the trail: the number of a turn, and a recorded time after that. No turn has the number 0.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct TrailPoint {
    pub turn: u64,
    pub ns: u64,
}

/// A point that someone has reached.
#[derive(Clone, Copy, Default)]
pub struct Moment {
    /// When that was recorded.
    pub ns: u64,
    /// How much sooner it would come.
    pub gain_ns: f64,
    /// What the changes take off the path that led to it in the recording.
    pub off_path_ns: f64,
    /// Where the path that would lead to it comes from.
    pub turn: TrailPoint,
}

impl Moment {
    /// The start of something that nothing came before.
    pub fn start(ns: u64) -> Self {
        Self { ns, turn: TrailPoint { turn: 0, ns }, ..Self::default() }
    }

    /// Goes on to a later time, and saves this part of the way. What comes of [`Self::and`] must turn first.
    #[inline]
    pub fn advance(&mut self, ns: u64, saved: f64) {
        let saved_ns = ns.saturating_sub(self.ns) as f64 * saved;
        self.ns = self.ns.max(ns);
        (self.gain_ns, self.off_path_ns, self.turn.ns) =
            (self.gain_ns + saved_ns, self.off_path_ns + saved_ns, self.ns);
    }

    /// The moment by which both have come. The later one in the recording need not be the later one with the changes.
    pub fn and(self, other: Self) -> Self {
        let last = if other.ns > self.ns { other } else { self };
        let gain_ns = |it: Self| (last.ns - it.ns) as f64 + it.gain_ns;
        let slowest = if gain_ns(other) < gain_ns(self) { other } else { self };
        Self { gain_ns: gain_ns(slowest), turn: slowest.turn, ..last }
    }

    /// Adds this to what has come so far.
    pub fn join(self, so_far: &mut Option<Self>) {
        *so_far = Some(so_far.map_or(self, |it| it.and(self)));
    }
}
