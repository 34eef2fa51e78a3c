//! What the contenders for async calls share. In the mode `ready` a call is done at its first poll, and in `yields` at
//! its second.

use std::pin::pin;
use std::task::{Context, Poll, Waker};

/// The body of the inner call. Like a socket or a timer, it keeps a clone of the waker and wakes that.
#[allow(clippy::waker_clone_wake)]
pub async fn body(mut yields: bool) {
    std::future::poll_fn(|context| match std::mem::take(&mut yields) {
        true => (context.waker().clone().wake(), Poll::Pending).1,
        false => Poll::Ready(()),
    })
    .await
}

pub fn run(future: impl Future<Output = ()>) {
    let mut future = pin!(future);
    while std::hint::black_box(future.as_mut()).poll(&mut Context::from_waker(Waker::noop())).is_pending() {}
}
