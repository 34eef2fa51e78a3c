//! What a thread knows of each function whose calls are regions, by the function's address.

#![allow(unsafe_code)]

use std::ptr::NonNull;

/// One call of the hook that a function calls as it is entered.
#[derive(Clone, Copy)]
pub struct Entering {
    /// The function's address.
    pub function: usize,
    /// Where the hook returns to. That is in another function if this one was inlined there.
    pub place: usize,
    /// The stack pointer at that place.
    pub stack_pointer: usize,
}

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
    /// The sum of the timed calls' durations, and the begin of the one that is being timed.
    pub timed_ns: u64,
    pub timed_from_ns: u64,
    /// The nearest [`Entering::place`] after its address so far. No other can be the start of its own code.
    pub first_place: usize,
    /// The size of its frame there; 0 if it has none of its own.
    pub frame_bytes: u32,
    pub off: bool,
}

const _: () = assert!(size_of::<Function<&u8>>() == 64);

impl<N> Function<N> {
    pub const NONE: Self = Self {
        address: 0,
        name: None,
        countdown: 0,
        skipped: 0,
        timed_depth: 0,
        timings: 0,
        timed_ns: 0,
        timed_from_ns: 0,
        first_place: usize::MAX,
        frame_bytes: 0,
        off: false,
    };

    /// The size of this call's frame, which is 0 if it was inlined. Nothing if that has yet to be measured.
    #[inline(always)]
    pub fn frame_bytes_at(&self, place: usize) -> Option<usize> {
        if place == self.first_place {
            return Some(self.frame_bytes as usize);
        }
        (!(self.address..self.first_place).contains(&place)).then_some(0)
    }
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
