//! Lanes: slices that may overlap without nesting go on sibling tracks of one name, which the UI shows as one.

use std::collections::BTreeSet;

/// The lanes of one track, each with the time from which it is free.
#[derive(Default)]
pub struct Lanes(BTreeSet<(u64, u32)>);

impl Lanes {
    /// Whether a slice that begins then needs no new lane.
    pub fn has_free(&self, begin_ns: u64) -> bool {
        self.0.first().is_some_and(|&(free_ns, _)| free_ns <= begin_ns)
    }

    /// The lane for a slice, and whether it is new.
    pub fn take(&mut self, begin_ns: u64, end_ns: u64) -> (u32, bool) {
        let free = self.0.range(..=(begin_ns, u32::MAX)).next_back().copied();
        let lane = free.map_or(self.0.len() as u32, |(_, lane)| lane);
        free.map(|entry| self.0.remove(&entry));
        self.0.insert((end_ns, lane));
        (lane, free.is_none())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn slices_share_a_lane_unless_they_overlap_or_come_late() {
        let mut lanes = super::Lanes::default();
        let taken =
            [(0, 10), (10, 20), (15, 30), (25, 26), (1, 2)].map(|(begin, end)| lanes.take(begin, end));
        assert_eq!(taken, [(0, true), (0, false), (1, true), (0, false), (2, true)]);
    }
}
