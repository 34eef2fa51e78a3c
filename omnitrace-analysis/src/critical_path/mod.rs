//! The chain of work that set a run's length.
//!
//! The path is `walk`ed back from the end, along the waits of a [`Stream`] and their causes. A second pass over the
//! stream `charge`s each of its legs to the regions that were open. Waits, legs and pieces are sorted like the stream
//! itself, so memory follows none of them.

mod charge;
mod walk;

use std::cmp::Reverse;
use std::ops::Range;

use rustc_hash::FxHashMap;

use self::charge::{Account, charge};
use self::walk::{Crossings, Leg};
use crate::Error;
use crate::sorter::Sorted;
use crate::stream::{Kind, Stream};

/// Whether the path needs events of this kind in its stream.
pub fn needs(kind: &Kind) -> bool {
    matches!(kind, Kind::Region { .. } | Kind::Wait(_) | Kind::Work(_) | Kind::ThreadEnd { .. })
}

/// The critical path through a stream.
pub struct CriticalPath<'a> {
    stream: &'a Stream,
    legs: Sorted<Leg>,
    /// Whether the stream has any wait of a kind that the path can follow.
    pub has_waits: bool,
}

impl<'a> CriticalPath<'a> {
    /// Finds the path that fills this time.
    pub fn find(stream: &'a Stream, time: Range<u64>) -> Result<Self, Error> {
        let crossings = Crossings::of(stream)?;
        Ok(Self { stream, legs: crossings.walk(time)?, has_waits: crossings.has_waits })
    }

    /// Each region's own nanoseconds on the path, the longest first.
    pub fn regions(&self) -> Result<Vec<(&'a str, u64)>, Error> {
        let mut by_account = FxHashMap::<Account, u64>::default();
        charge(self.stream, &self.legs, |account, from, to| {
            *by_account.entry(account).or_default() += to - from
        })?;
        let mut by_text = FxHashMap::<&str, u64>::default();
        for (account, ns) in by_account {
            *by_text.entry(account.text(&self.stream.names)).or_default() += ns;
        }
        let mut regions = Vec::from_iter(by_text);
        regions.sort_by_key(|&(name, ns)| (Reverse(ns), name));
        Ok(regions)
    }

    /// Gives the path piece by piece, in order: a name, a begin and an end.
    pub fn pieces(&self, mut piece: impl FnMut(&'a str, u64, u64)) -> Result<(), Error> {
        charge(self.stream, &self.legs, |account, from, to| piece(account.text(&self.stream.names), from, to))
    }
}
