//! The values that pass between two copies of the SDK. Their layouts never change.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::mem::{MaybeUninit, transmute};

/// Stands for one open region of one thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Token(pub u64);

impl Token {
    /// No region was opened.
    pub const NONE: Self = Self(0);
    /// Nor was one for a [`Call`] that may not allocate, since it has to.
    pub const MUST_ALLOCATE: Self = Self(0x80);

    /// Whether the region's begin went into the ring. A token's low byte says that in every release.
    #[inline(always)]
    pub fn is_recorded(self) -> bool {
        self.0 & 0x81 == 1
    }
}

/// One call of a patched function.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Call {
    /// The address above its return address.
    pub frame_end: usize,
    /// Of 2^32 calls, so many are timed.
    pub timed_below: u32,
    /// Another patched function has jumped to it.
    pub is_tail: bool,
    /// Otherwise it may have interrupted the allocator.
    pub may_allocate: bool,
}

/// How the end of such a call went.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Ended {
    Plain,
    /// It was one of those that are timed.
    Timed,
    /// Nothing was done.
    MustAllocate,
}

/// How a recording call went. The numbers are those of the C API.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Status(pub i32);

impl Status {
    /// It was taken.
    pub const DONE: Self = Self(0);
    /// No session runs.
    pub const DORMANT: Self = Self(1);
    /// An argument was wrong.
    pub const BAD_VALUE: Self = Self(2);
}

/// A slice in C's terms.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Slice<'a, T>(*const T, usize, PhantomData<&'a [T]>);

// SAFETY: it is a shared slice.
unsafe impl<T: Sync> Sync for Slice<'_, T> {}

impl<'a, T> From<&'a [T]> for Slice<'a, T> {
    #[inline(always)]
    fn from(slice: &'a [T]) -> Self {
        Self::new(slice)
    }
}

impl<'a, T> Slice<'a, T> {
    #[inline(always)]
    pub const fn new(slice: &'a [T]) -> Self {
        Self(slice.as_ptr(), slice.len(), PhantomData)
    }

    #[inline(always)]
    pub fn get(&self) -> &'a [T] {
        // SAFETY: it was made from a slice with this lifetime.
        unsafe { std::slice::from_raw_parts(self.0, self.1) }
    }
}

/// Room for a running component.
pub type State = MaybeUninit<[u64; 4]>;

/// Takes a context and the region's name. Returns whether it has filled the state.
pub type Start = unsafe extern "C" fn(usize, &mut State, Slice<u8>) -> bool;
/// Uses the state up. NaN is no value.
pub type Stop = unsafe extern "C" fn(&mut State) -> f64;

/// A component without its type.
#[derive(Clone, Copy, Debug)]
pub struct AnyComponent {
    context: usize,
    start: Start,
    stop: Stop,
}

impl AnyComponent {
    /// # Safety
    ///
    /// The addresses are a context, a [`Start`] that takes it and the matching [`Stop`], and they stay valid.
    pub unsafe fn from_addresses([context, start, stop]: [usize; 3]) -> Self {
        // SAFETY: the caller vouches for the types.
        unsafe {
            Self { context, start: transmute::<usize, Start>(start), stop: transmute::<usize, Stop>(stop) }
        }
    }

    /// Takes its first reading and joins the list, unless it does not work here. Its state is never copied, which would stall.
    #[inline(always)]
    pub fn start<K>(self, region: &[u8], key: K, list: &mut Vec<(K, RunningComponent)>) {
        list.reserve(1);
        let place = list.spare_capacity_mut().as_mut_ptr().cast::<(K, RunningComponent)>();
        // SAFETY: the call was promised to `from_addresses`. There is room for one more, and it counts once it is whole.
        unsafe {
            (&raw mut (*place).0).write(key);
            (&raw mut (*place).1.stop).write(self.stop);
            if (self.start)(self.context, &mut (*place).1.state, region.into()) {
                list.set_len(list.len() + 1);
            }
        }
    }
}

/// A component that has started on this thread.
pub struct RunningComponent {
    state: State,
    stop: Stop,
    thread: PhantomData<*const ()>,
}

impl RunningComponent {
    /// Removes the last of a list, and gives its value if it has one.
    #[inline(always)]
    pub fn stop_last<K>(list: &mut Vec<(K, Self)>) -> Option<f64> {
        let (_, last) = list.last_mut()?;
        // SAFETY: the matching `start` filled the state, which is gone after this.
        let value = unsafe { (last.stop)(&mut last.state) };
        list.truncate(list.len() - 1);
        Some(value).filter(|value| !value.is_nan())
    }
}
