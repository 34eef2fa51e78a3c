//! Three threads recurse, and the main one sleeps. It prints how long the monotonic clock says that took.

use std::thread;
use std::time::{Duration, Instant};

#[omnitrace::instrument]
fn descend(levels: u32) {
    if levels > 1 {
        descend(levels - 1);
        descend(levels - 1);
    }
}

#[omnitrace::main]
fn main() {
    thread::scope(|scope| {
        for levels in 2..=4 {
            let worker = thread::Builder::new().name(format!("worker {levels}"));
            worker.spawn_scoped(scope, move || descend(levels)).unwrap();
        }
    });
    let _outer = omnitrace::region!("outer");
    let _sleep = omnitrace::region!("sleep");
    let start = Instant::now();
    thread::sleep(Duration::from_millis(50));
    let slept = start.elapsed();
    drop(_sleep);
    println!("{}", slept.as_nanos());
}
