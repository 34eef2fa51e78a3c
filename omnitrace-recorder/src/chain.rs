//! A list that only grows. It has no lock, so a signal handler or a forked child cannot find one held.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

/// It is for statics: its items are never dropped.
#[derive(Debug)]
pub struct Chain<T>(AtomicPtr<Link<T>>, PhantomData<T>);

struct Link<T> {
    item: T,
    rest: Chain<T>,
}

impl<T> Chain<T> {
    pub const fn new() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()), PhantomData)
    }

    #[inline]
    fn first(&self) -> Option<&Link<T>> {
        // SAFETY: the pointer is null or to a link that is never freed.
        unsafe { self.0.load(Acquire).as_ref() }
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        std::iter::successors(self.first(), |link| link.rest.first()).map(|link| &link.item)
    }

    /// The first item that `matches`. If there is none, `make` gives one from its index.
    pub fn find_or_add(&self, matches: impl Fn(&T) -> bool, make: impl Fn(usize) -> T) -> &T {
        let (mut rest, mut index) = (self, 0);
        loop {
            match rest.first() {
                Some(link) if matches(&link.item) => return &link.item,
                Some(link) => (rest, index) = (&link.rest, index + 1),
                None => {
                    let new = Box::into_raw(Box::new(Link { item: make(index), rest: Self::new() }));
                    let added = rest.0.compare_exchange(ptr::null_mut(), new, AcqRel, Acquire).is_ok();
                    // SAFETY: it came from a box, which is either in the list for good or still ours alone.
                    unsafe {
                        if added {
                            return &(*new).item;
                        }
                        drop(Box::from_raw(new));
                    }
                }
            }
        }
    }
}
