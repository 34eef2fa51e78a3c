//! What a thread knows of each function whose calls are regions, by the function's address.

#![allow(unsafe_code)]

use std::ptr::NonNull;

/// `N` is its name.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Function<N> {
    /// 0 in an empty slot.
    pub address: usize,
    pub name: Option<N>,
    /// Calls until the next that is timed; 0 also while one is, and once it is no longer recorded.
    pub countdown: u32,
    /// Open calls that are not recorded. They are the innermost, since a function is never recorded again.
    pub skipped: u32,
    /// Open calls from the one that is being timed inwards.
    pub timed_depth: u32,
    pub timings: u32,
    /// The sum of the timed calls' ends, less their begins.
    pub timed_ns: u64,
    pub off: bool,
}

impl<N> Function<N> {
    pub const NONE: Self = Self {
        address: 0,
        name: None,
        countdown: 0,
        skipped: 0,
        timed_depth: 0,
        timings: 0,
        timed_ns: 0,
        off: false,
    };
}

/// An open-addressed table that is never more than half full.
#[repr(C)]
pub struct FunctionTable<N> {
    /// The parts of a boxed slice, in an order that every compiler keeps.
    first: NonNull<Function<N>>,
    room: usize,
    count: usize,
}

impl<N: Copy> FunctionTable<N> {
    pub const fn new() -> Self {
        Self { first: NonNull::dangling(), room: 0, count: 0 }
    }

    /// The function's slot, or the empty one that would be.
    #[inline(always)]
    pub fn slot(&mut self, address: usize) -> Option<&mut Function<N>> {
        let slots = self.slots();
        let (mut at, mask) = (address.wrapping_mul(0x4f1b_bcdd) >> 24, slots.len().wrapping_sub(1));
        while slots.get(at & mask)?.address != address {
            rarely();
            if slots[at & mask].address == 0 {
                break;
            }
            at += 1;
        }
        slots.get_mut(at & mask)
    }

    pub fn get(&mut self, address: usize) -> Option<&mut Function<N>> {
        self.slot(address).filter(|slot| slot.address != 0)
    }

    pub fn add(&mut self, function: Function<N>) {
        if 2 * (self.count + 1) > self.room {
            let room = (4 * self.count).next_power_of_two().max(256);
            let first = NonNull::from(Box::leak(vec![Function::<N>::NONE; room].into_boxed_slice())).cast();
            let mut old = std::mem::replace(self, Self { first, room, count: 0 });
            old.slots().iter().filter(|it| it.address != 0).for_each(|it| self.add(*it));
        }
        self.count += 1;
        self.slot(function.address).into_iter().for_each(|slot| *slot = function);
    }
}

impl<N> FunctionTable<N> {
    #[inline(always)]
    fn slots(&mut self) -> &mut [Function<N>] {
        // SAFETY: these are the parts of a slice that the table owns.
        unsafe { NonNull::slice_from_raw_parts(self.first, self.room).as_mut() }
    }
}

impl<N> Drop for FunctionTable<N> {
    fn drop(&mut self) {
        // SAFETY: the slice came from a box, or is empty.
        drop(unsafe { Box::from_raw(self.slots()) });
    }
}

/// Moves its branch out of the straight path.
#[cold]
pub(crate) fn rarely() {}
