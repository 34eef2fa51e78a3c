//! fastrace's local spans, its cheapest kind, with a reporter that only counts them.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use fastrace::collector::{Config, Reporter, SpanContext, SpanRecord};
use fastrace::{Span, local::LocalSpan};
use overhead::{INNER, Job, OUTER, report};

/// A root keeps at most 10,240 local spans.
const PAIRS_PER_ROOT: u64 = 5000;

static RECORDED: AtomicU64 = AtomicU64::new(0);

struct Count;

impl Reporter for Count {
    fn report(&mut self, spans: Vec<SpanRecord>) {
        RECORDED.fetch_add(spans.iter().filter(|span| span.name != "root").count() as u64, Relaxed);
    }
}

fn main() {
    let job = Job::from_arguments();
    fastrace::set_reporter(Count, Config::default());
    let ns = job.time_loop(|pairs| {
        for done in (0..pairs).step_by(PAIRS_PER_ROOT as usize) {
            let root = Span::root("root", SpanContext::random());
            let _parent = root.set_local_parent();
            for _ in 0..PAIRS_PER_ROOT.min(pairs - done) {
                let _outer = LocalSpan::enter_with_local_parent(OUTER);
                let _inner = LocalSpan::enter_with_local_parent(INNER);
            }
        }
    });
    fastrace::flush();
    assert_eq!(RECORDED.load(Relaxed), job.total());
    report(ns);
}
