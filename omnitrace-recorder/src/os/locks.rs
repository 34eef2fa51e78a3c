//! Locks that survive a panic, and state that survives a fork without a lock being held across it.

use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::sync::{Mutex, MutexGuard, PoisonError, TryLockError};

use super::forking::NewChild;

/// Locks a mutex. Our state stays usable after a panic, and the host must not get a second one.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A mutex that a forked child replaces, since a thread that the child lacks may have been in it.
pub struct ForkMutex<T> {
    mutex: UnsafeCell<Mutex<T>>,
    /// The parent's is never dropped. Here a leak checker finds it.
    parents: UnsafeCell<MaybeUninit<Mutex<T>>>,
}

// SAFETY: the cells are written only while the process has one thread.
unsafe impl<T: Send> Sync for ForkMutex<T> {}

impl<T> ForkMutex<T> {
    pub const fn new(value: T) -> Self {
        Self { mutex: UnsafeCell::new(Mutex::new(value)), parents: UnsafeCell::new(MaybeUninit::uninit()) }
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        // SAFETY: see `reset`.
        lock(unsafe { &*self.mutex.get() })
    }

    pub fn is_free(&self) -> bool {
        // SAFETY: see `reset`.
        !matches!(unsafe { &*self.mutex.get() }.try_lock(), Err(TryLockError::WouldBlock))
    }

    /// Gives it this value, unlocked. The thread that has forked holds no guard.
    pub fn reset(&self, _: NewChild, value: T) {
        // SAFETY: there is no other thread, and the old bytes are only copied.
        unsafe {
            self.parents.get().write_volatile(self.mutex.get().cast::<MaybeUninit<Mutex<T>>>().read());
            self.mutex.get().write(Mutex::new(value));
        }
    }
}

/// What a forked child starts from. It is replaced in one step, so it is whole whenever the fork comes.
pub struct ForkInheritance<T>(AtomicPtr<T>);

impl<T: Send + Sync> ForkInheritance<T> {
    pub const fn new() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()))
    }

    /// # Safety
    ///
    /// No other call of this or of [`Self::get`] is under way, and what that gave is no longer in use.
    pub unsafe fn replace(&self, value: T) {
        let old = self.0.swap(Box::into_raw(Box::new(value)), AcqRel);
        if !old.is_null() {
            // SAFETY: it came from a box, and the caller vouches that nobody reads it.
            drop(unsafe { Box::from_raw(old) });
        }
    }

    pub fn get(&self) -> Option<&T> {
        // SAFETY: promised to `replace`.
        unsafe { self.0.load(Acquire).as_ref() }
    }
}
