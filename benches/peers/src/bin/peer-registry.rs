//! tracing's async calls with its registry, and a layer that only counts them.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use overhead::{INNER, Job, OUTER, futures, report};
use tracing_subscriber::layer::Context;
use tracing_subscriber::prelude::*;

static CLOSED: AtomicU64 = AtomicU64::new(0);

struct Count;

impl<S: tracing::Subscriber> tracing_subscriber::Layer<S> for Count {
    fn on_close(&self, _: tracing::Id, _: Context<'_, S>) {
        // There is one thread.
        CLOSED.store(CLOSED.load(Relaxed) + 1, Relaxed);
    }
}

#[tracing::instrument(name = OUTER, skip_all)]
async fn outer(yields: bool) {
    inner(yields).await;
}

#[tracing::instrument(name = INNER, skip_all)]
async fn inner(yields: bool) {
    futures::body(yields).await;
}

fn main() {
    let job = Job::from_arguments();
    tracing_subscriber::registry().with(Count).init();
    let yields = job.mode == "yields";
    let ns = job.time(|| futures::run(outer(yields)));
    assert_eq!(CLOSED.load(Relaxed), job.total());
    report(ns);
}
