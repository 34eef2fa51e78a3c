//! What a reader of a replay keeps for each ring, since the replay goes back and forth between them.

use std::mem;
use std::ops::{Deref, DerefMut};

use rustc_hash::FxHashMap;

/// One state for each ring. It dereferences to that of the selected ring, with no look-up.
#[derive(Default)]
pub struct PerRing<T> {
    ring: u32,
    selected: T,
    others: FxHashMap<u32, T>,
}

impl<T> PerRing<T> {
    /// Starts with ring 0, in this state.
    pub fn new(selected: T) -> Self {
        Self { ring: 0, selected, others: FxHashMap::default() }
    }

    /// Goes to a ring. If it is a new one, `first` makes its state.
    pub fn select(&mut self, ring: u32, first: impl FnOnce() -> T) {
        if ring != self.ring {
            let previous = mem::replace(&mut self.selected, self.others.remove(&ring).unwrap_or_else(first));
            self.others.insert(mem::replace(&mut self.ring, ring), previous);
        }
    }

    /// The states of all rings.
    pub fn into_values(self) -> impl Iterator<Item = T> {
        self.others.into_values().chain([self.selected])
    }
}

impl<T> Deref for PerRing<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.selected
    }
}

impl<T> DerefMut for PerRing<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.selected
    }
}
