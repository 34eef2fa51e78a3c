//! A list that only grows. Reading it takes no lock, so a forked child cannot find one held.

use std::sync::OnceLock;

#[derive(Debug)]
pub struct Chain<T>(OnceLock<Box<(T, Chain<T>)>>);

impl<T> Chain<T> {
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        std::iter::successors(self.0.get(), |link| link.1.0.get()).map(|link| &link.0)
    }

    /// The first item that `matches`. If there is none, `make` gives one from its index.
    pub fn find_or_add(&self, matches: impl Fn(&T) -> bool, make: impl Fn(usize) -> T) -> &T {
        let (mut rest, mut index) = (self, 0);
        loop {
            match rest.0.get() {
                Some(link) if matches(&link.0) => return &link.0,
                Some(link) => (rest, index) = (&link.1, index + 1),
                None => drop(rest.0.set(Box::new((make(index), Self::new())))),
            }
        }
    }
}
