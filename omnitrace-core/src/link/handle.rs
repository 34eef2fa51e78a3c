//! Names, as every copy of this crate holds them.

#![allow(unsafe_code)]

use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

use omnitrace_recorder::names::Name;

/// A name of the process's recorder. It lives for ever.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Handle(NonNull<c_void>);

// SAFETY: a name never changes.
unsafe impl Send for Handle {}
// SAFETY: as above.
unsafe impl Sync for Handle {}

impl Handle {
    /// The id that the journal knows it by.
    #[inline(always)]
    pub fn id(self) -> u32 {
        // SAFETY: in every release a name starts with its id.
        unsafe { *self.0.cast().as_ptr() }
    }

    /// Only in the recorder's table, or on a thread that is quick: then the recorder's names are laid out as ours.
    #[inline(always)]
    pub(crate) fn name(self) -> &'static Name {
        // SAFETY: handles come from the elected copy alone.
        unsafe { self.0.cast().as_ref() }
    }

    #[inline(always)]
    pub(crate) fn new(name: &'static Name) -> Self {
        Self(NonNull::from(name).cast())
    }
}

/// A place for a handle that is made on first use.
#[derive(Debug, Default)]
#[repr(transparent)]
pub struct Slot(AtomicPtr<c_void>);

impl Slot {
    /// An empty slot.
    pub const fn new() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()))
    }

    /// Its handle, if it has one.
    #[inline(always)]
    pub fn get(&self) -> Option<Handle> {
        NonNull::new(self.0.load(Acquire)).map(Handle)
    }

    /// Its handle, which `make` gives if the slot is empty.
    #[inline(always)]
    pub fn get_or(&self, make: impl FnOnce() -> Option<Handle>) -> Option<Handle> {
        self.get().or_else(|| {
            let handle = make()?;
            self.set(handle);
            Some(handle)
        })
    }

    /// Empties it.
    pub fn clear(&self) {
        self.0.store(ptr::null_mut(), Release);
    }

    /// Gives it this handle.
    #[inline(always)]
    pub fn set(&self, handle: Handle) {
        self.0.store(handle.0.as_ptr(), Release);
    }
}
