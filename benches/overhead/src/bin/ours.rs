//! omnitrace from Rust.

use std::hint::black_box;

use overhead::{INNER, Job, OUTER, body, report};

fn main() {
    let job = Job::from_arguments();
    let session = (job.mode != "dormant").then(|| omnitrace::Session::start().unwrap());
    let ns = match job.mode.as_str() {
        "static" | "dormant" => job.time(|| {
            let _outer = omnitrace::region!(OUTER);
            let _inner = omnitrace::region!(INNER);
        }),
        "dynamic" => job.time(|| {
            let _outer = omnitrace::region(black_box(OUTER));
            let _inner = omnitrace::region(black_box(INNER));
        }),
        "body" => job.added(|cells| {
            let _outer = omnitrace::region!(OUTER);
            body(cells);
            let _inner = omnitrace::region!(INNER);
            body(cells);
        }),
        "one" => {
            drop(omnitrace::region!(OUTER));
            0.0
        }
        mode => panic!("no mode {mode}"),
    };
    drop(session);
    report(ns);
}
