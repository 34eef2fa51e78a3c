//! fastrace's local spans, its cheapest kind, or its async calls, with a reporter that only counts them.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use fastrace::collector::{Config, Reporter, SpanContext, SpanRecord};
use fastrace::{Span, local::LocalSpan};
use overhead::{INNER, Job, OUTER, futures, report};

/// A root keeps at most 10,240 local spans.
const PAIRS_PER_ROOT: u64 = 5000;

static RECORDED: AtomicU64 = AtomicU64::new(0);

struct Count;

impl Reporter for Count {
    fn report(&mut self, spans: Vec<SpanRecord>) {
        RECORDED.fetch_add(spans.iter().filter(|span| span.name != "root").count() as u64, Relaxed);
    }
}

#[fastrace::trace(name = "outer_region_20bytes")]
async fn outer(yields: bool) {
    inner(yields).await;
}

#[fastrace::trace(name = "inner_region_20bytes")]
async fn inner(yields: bool) {
    futures::body(yields).await;
}

fn main() {
    let job = Job::from_arguments();
    fastrace::set_reporter(Count, Config::default());
    let (is_async, yields) = (job.mode != "static", job.mode == "yields");
    let ns = job.time_loop(|pairs| {
        for done in (0..pairs).step_by(PAIRS_PER_ROOT as usize) {
            let root = Span::root("root", SpanContext::random());
            let _parent = root.set_local_parent();
            let pairs = 0..PAIRS_PER_ROOT.min(pairs - done);
            if is_async {
                pairs.for_each(|_| futures::run(outer(yields)));
                continue;
            }
            for _ in pairs {
                let _outer = LocalSpan::enter_with_local_parent(OUTER);
                let _inner = LocalSpan::enter_with_local_parent(INNER);
            }
        }
    });
    fastrace::flush();
    // What its queue had no room for waits on this thread, and moves on only with a later span.
    for _ in (0..1000).take_while(|_| RECORDED.load(Relaxed) < job.total()) {
        drop(Span::root("root", SpanContext::random()));
        fastrace::flush();
    }
    assert_eq!(RECORDED.load(Relaxed), job.total());
    report(ns);
}
