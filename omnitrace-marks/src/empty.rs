//! What the macros expand to in a program without a recorder. It has the signatures of core's `expansion`.

#![allow(missing_docs)]

use core::fmt::Arguments;
use core::marker::PhantomData;
use core::pin::Pin;

/// Keeps a region open until it is dropped. A region belongs to its thread, so the guard is not `Send`.
#[must_use = "the region ends when this guard is dropped; bind it, as in `let _region = ...`"]
#[derive(Debug)]
pub struct Region(PhantomData<*const ()>);

/// So that a guard lives as long as one that records.
impl Drop for Region {
    #[inline(always)]
    fn drop(&mut self) {}
}

/// Begins a region whose name is made at run time.
#[inline(always)]
pub fn region(_name: &str) -> Region {
    Region::inert()
}

/// Marks an instant whose name is made at run time.
#[inline(always)]
pub fn mark(_name: &str) {}

/// Sets a counter whose name is made at run time.
#[inline(always)]
pub fn counter(_name: &str, _value: f64) {}

pub struct Site;

impl Site {
    pub const fn named(_: &'static str, _: &'static str, _: &'static str, _: u32) -> Self {
        Self
    }

    pub const fn function(_: fn() -> &'static str, _: &'static str, _: &'static str, _: u32) -> Self {
        Self
    }

    #[inline(always)]
    pub fn enter(&self) -> Region {
        Region::inert()
    }

    #[inline(always)]
    pub fn fields(&self) -> Option<Fields> {
        None
    }

    #[inline(always)]
    pub fn counter(&self) -> Option<fn(f64)> {
        None
    }
}

pub struct Key;

impl Key {
    pub const fn new(_: &'static str) -> Self {
        Self
    }
}

pub struct Fields;

impl Fields {
    pub fn add<T: ?Sized>(&mut self, _: &Key, _: &T) {}

    pub fn add_formatted(&mut self, _: &Key, _: Arguments<'_>) {}

    pub fn enter(&self) -> Region {
        Region::inert()
    }

    pub fn mark(&self) {}
}

pub trait Number {
    fn to_f64(&self) -> f64 {
        0.0
    }
}

impl<T> Number for T {}

pub struct Call;

impl Call {
    #[inline(always)]
    pub fn new(_: &Site) -> Self {
        Self
    }

    #[inline(always)]
    pub fn with(self, _: Option<Fields>) -> Self {
        self
    }

    #[inline(always)]
    pub fn prelude<B>(&mut self, _: Option<B>) -> Region {
        Region::inert()
    }

    #[inline(always)]
    pub fn run<'a, B, F: Future>(&mut self, body: Pin<&'a mut F>, _: Option<B>) -> Pin<&'a mut F> {
        body
    }
}

#[inline(always)]
pub fn wants_level(_: u8) -> bool {
    false
}

pub trait Inert {
    fn inert() -> Self;
}

impl Inert for Region {
    #[inline(always)]
    fn inert() -> Self {
        Self(PhantomData)
    }
}

impl Inert for Call {
    #[inline(always)]
    fn inert() -> Self {
        Self
    }
}

impl Inert for () {
    #[inline(always)]
    fn inert() {}
}
