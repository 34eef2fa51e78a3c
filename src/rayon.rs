//! Rayon's work, in the caller's [`Context`].
//!
//! Without this, work that a thread steals counts below whatever that thread has open. With it, the work counts below its
//! caller, and its time is taken out of the thief's regions.
//!
//! ```
//! use omnitrace::rayon::ParallelIteratorExt;
//! use rayon::prelude::*;
//!
//! #[omnitrace::instrument]
//! fn shade(pixel: &u32) -> u32 {
//!     pixel / 2
//! }
//!
//! let _frame = omnitrace::region!("frame");
//! let sum: u32 = [2, 4, 6].par_iter().map(shade).in_context().sum(); // frame > shade
//! ```
//!
//! In a `rayon::scope`, capture a [`Context`] and enter it in each spawn.

use rayon::iter::plumbing::{Consumer, Folder, Producer, ProducerCallback, Reducer, UnindexedConsumer};
use rayon::iter::{IndexedParallelIterator, ParallelIterator};

use crate::{Context, Entered};

fn inside<R>(context: &Context, work: impl FnOnce() -> R) -> R {
    let _entered = context.enter();
    work()
}

/// `rayon::join`, with both halves in the caller's context.
pub fn join<A: Send, B: Send>(a: impl FnOnce() -> A + Send, b: impl FnOnce() -> B + Send) -> (A, B) {
    let context = Context::current();
    rayon::join(|| inside(&context, a), || inside(&context, b))
}

/// `rayon::spawn`, in the caller's context.
pub fn spawn(work: impl FnOnce() + Send + 'static) {
    let context = Context::current();
    rayon::spawn(move || inside(&context, work));
}

/// Adds [`in_context`](Self::in_context) to every parallel iterator.
pub trait ParallelIteratorExt: ParallelIterator {
    /// Runs the whole chain in the caller's context, wherever in the chain it stands.
    fn in_context(self) -> InContext<Self> {
        InContext { inner: self, context: Context::current() }
    }
}

impl<I: ParallelIterator> ParallelIteratorExt for I {}

/// The iterator of [`ParallelIteratorExt::in_context`].
#[must_use = "iterators do nothing unless they are consumed"]
#[derive(Clone, Debug)]
pub struct InContext<I> {
    inner: I,
    context: Context,
}

impl<I: ParallelIterator> ParallelIterator for InContext<I> {
    type Item = I::Item;

    fn drive_unindexed<C: UnindexedConsumer<I::Item>>(self, consumer: C) -> C::Result {
        self.inner.drive_unindexed(Part(consumer, &self.context))
    }

    fn opt_len(&self) -> Option<usize> {
        self.inner.opt_len()
    }
}

impl<I: IndexedParallelIterator> IndexedParallelIterator for InContext<I> {
    fn len(&self) -> usize {
        self.inner.len()
    }

    fn drive<C: Consumer<I::Item>>(self, consumer: C) -> C::Result {
        self.inner.drive(Part(consumer, &self.context))
    }

    fn with_producer<C: ProducerCallback<I::Item>>(self, callback: C) -> C::Output {
        self.inner.with_producer(Part(callback, &self.context))
    }
}

/// A part of rayon's plumbing that may go to another thread.
struct Part<'a, T>(T, &'a Context);

/// One that a thread is working through.
struct Running<T> {
    inner: T,
    entered: Entered,
}

impl<'a, T, C: Consumer<T>> Consumer<T> for Part<'a, C> {
    type Folder = Running<C::Folder>;
    type Reducer = Part<'a, C::Reducer>;
    type Result = C::Result;

    fn split_at(self, index: usize) -> (Self, Self, Self::Reducer) {
        let (left, right, reducer) = self.0.split_at(index);
        (Part(left, self.1), Part(right, self.1), Part(reducer, self.1))
    }

    fn into_folder(self) -> Self::Folder {
        Running { entered: self.1.enter(), inner: self.0.into_folder() }
    }

    fn full(&self) -> bool {
        self.0.full()
    }
}

impl<T, C: UnindexedConsumer<T>> UnindexedConsumer<T> for Part<'_, C> {
    fn split_off_left(&self) -> Self {
        Part(self.0.split_off_left(), self.1)
    }

    fn to_reducer(&self) -> Self::Reducer {
        Part(self.0.to_reducer(), self.1)
    }
}

impl<T, R: Reducer<T>> Reducer<T> for Part<'_, R> {
    fn reduce(self, left: T, right: T) -> T {
        inside(self.1, || self.0.reduce(left, right))
    }
}

impl<T, F: Folder<T>> Folder<T> for Running<F> {
    type Result = F::Result;

    fn consume(self, item: T) -> Self {
        Self { inner: self.inner.consume(item), entered: self.entered }
    }

    fn consume_iter<I: IntoIterator<Item = T>>(self, items: I) -> Self {
        Self { inner: self.inner.consume_iter(items), entered: self.entered }
    }

    fn complete(self) -> F::Result {
        self.inner.complete()
    }

    fn full(&self) -> bool {
        self.inner.full()
    }
}

impl<T, C: ProducerCallback<T>> ProducerCallback<T> for Part<'_, C> {
    type Output = C::Output;

    fn callback<P: Producer<Item = T>>(self, producer: P) -> C::Output {
        self.0.callback(Part(producer, self.1))
    }
}

impl<P: Producer> Producer for Part<'_, P> {
    type Item = P::Item;
    type IntoIter = Running<P::IntoIter>;

    fn into_iter(self) -> Self::IntoIter {
        Running { entered: self.1.enter(), inner: self.0.into_iter() }
    }

    fn min_len(&self) -> usize {
        self.0.min_len()
    }

    fn max_len(&self) -> usize {
        self.0.max_len()
    }

    fn split_at(self, index: usize) -> (Self, Self) {
        let (left, right) = self.0.split_at(index);
        (Part(left, self.1), Part(right, self.1))
    }

    fn fold_with<F: Folder<P::Item>>(self, folder: F) -> F {
        inside(self.1, || self.0.fold_with(folder))
    }
}

impl<I: Iterator> Iterator for Running<I> {
    type Item = I::Item;

    fn next(&mut self) -> Option<I::Item> {
        self.inner.next()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.inner.size_hint()
    }
}

impl<I: DoubleEndedIterator> DoubleEndedIterator for Running<I> {
    fn next_back(&mut self) -> Option<I::Item> {
        self.inner.next_back()
    }
}

impl<I: ExactSizeIterator> ExactSizeIterator for Running<I> {}
