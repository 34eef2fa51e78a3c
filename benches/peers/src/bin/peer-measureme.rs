//! measureme with names registered in advance. It writes a raw file, which other tools turn into reports.

use measureme::{EventId, Profiler};
use overhead::{INNER, Job, OUTER, report};

/// The size of one stored interval.
const EVENT_BYTES: u64 = 24;

fn main() {
    let job = Job::from_arguments();
    let profiler = Profiler::new(job.folder.join("events")).unwrap();
    let kind = profiler.alloc_string("user");
    let [outer, inner] = [OUTER, INNER].map(|name| EventId::from_label(profiler.alloc_string(name)));
    let ns = job.time(|| {
        let _outer = profiler.start_recording_interval_event(kind, outer, 0);
        let _inner = profiler.start_recording_interval_event(kind, inner, 0);
    });
    drop(profiler);
    assert!(job.folder.join("events.mm_profdata").metadata().unwrap().len() >= job.total() * EVENT_BYTES);
    report(ns);
}
