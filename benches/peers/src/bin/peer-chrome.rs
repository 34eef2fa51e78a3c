//! tracing with tracing-chrome, which writes a JSON trace.

use overhead::{INNER, Job, OUTER, report};
use tracing_subscriber::prelude::*;

fn main() {
    let job = Job::from_arguments();
    let (layer, flush) =
        tracing_chrome::ChromeLayerBuilder::new().file(job.folder.join("trace.json")).build();
    tracing_subscriber::registry().with(layer).init();
    let ns = job.time(|| {
        let _outer = tracing::info_span!(OUTER).entered();
        let _inner = tracing::info_span!(INNER).entered();
    });
    drop(flush);
    report(ns);
}
