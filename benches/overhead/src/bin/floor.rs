//! The program without omnitrace: the floor F, the real body alone, or nothing.

use std::hint::black_box;

use overhead::{Job, body, counter, report};

fn main() {
    let job = Job::from_arguments();
    report(match job.mode.as_str() {
        "counter" => job.time(|| (0..4).for_each(|_| _ = black_box(counter()))),
        "body" => job.time_loop(|pairs| {
            let mut cells = [1.0; _];
            (0..2 * pairs).for_each(|_| body(&mut cells));
        }),
        "nothing" => job.time(|| ()),
        mode => panic!("no mode {mode}"),
    });
}
