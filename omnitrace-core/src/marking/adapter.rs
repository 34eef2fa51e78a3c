//! Adapters that give any future or stream a region, or a context.

#![allow(unsafe_code)]

use std::pin::Pin;
use std::task::{self, Poll};

use super::context::Context;
use super::future::Call;
use super::span::wanted;
use crate::link::Handle;

/// A future or a stream from [`in_region`] or [`Context::wrap`].
///
/// It is a `Stream` only with the feature `stream`.
#[must_use = "futures and streams do nothing unless they are polled"]
#[derive(Debug)]
pub struct Instrumented<T> {
    inner: T,
    call: Call,
    context: Context,
}

/// Makes a future or a stream one call of a region, as `#[instrument]` does with an `async fn`. Use it where a guard would
/// be held across `.await`. A stream's call lasts until its last item.
///
/// ```
/// # use omnitrace_core as omnitrace;
/// # async fn fetch() {}
/// # async fn handle() {
/// omnitrace::in_region("fetch", fetch()).await;
/// # }
/// ```
#[inline]
pub fn in_region<T>(name: &str, future_or_stream: T) -> Instrumented<T> {
    let call = Call::named(wanted(name.as_bytes()), false);
    Instrumented { inner: future_or_stream, call, context: Context::default() }
}

/// A future that is about to be spawned: one call of a region, in the current context.
pub fn task<T>(name: Option<Handle>, future: T) -> Instrumented<T> {
    Instrumented { inner: future, call: Call::named(name, true), context: Context::current() }
}

impl Context {
    /// Enters the context for each poll of a future or a stream, on whichever task that comes.
    #[inline]
    pub fn wrap<T>(self, future_or_stream: T) -> Instrumented<T> {
        Instrumented { inner: future_or_stream, call: Call::default(), context: self }
    }
}

impl<T> Instrumented<T> {
    #[inline]
    fn poll_with<R>(
        self: Pin<&mut Self>,
        context: &mut task::Context<'_>,
        is_last: fn(&Poll<R>) -> bool,
        poll: fn(Pin<&mut T>, &mut task::Context<'_>) -> Poll<R>,
    ) -> Poll<R> {
        // SAFETY: nothing moves `inner`: the type has no `Drop` of its own, and is `Unpin` only if `T` is.
        let (mut inner, call, caller) = unsafe {
            let Self { inner, call, context } = self.get_unchecked_mut();
            (Pin::new_unchecked(inner), call, context)
        };
        let _entered = caller.enter();
        call.poll::<(), R>(context, None, is_last, |context| poll(inner.as_mut(), context))
    }
}

impl<F: Future> Future for Instrumented<F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, context: &mut task::Context<'_>) -> Poll<F::Output> {
        self.poll_with(context, Poll::is_ready, F::poll)
    }
}

#[cfg(feature = "stream")]
impl<S: futures_core::Stream> futures_core::Stream for Instrumented<S> {
    type Item = S::Item;

    #[inline]
    fn poll_next(self: Pin<&mut Self>, context: &mut task::Context<'_>) -> Poll<Option<S::Item>> {
        self.poll_with(context, |it| matches!(it, Poll::Ready(None)), S::poll_next)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.inner.size_hint()
    }
}
