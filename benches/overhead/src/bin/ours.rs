//! omnitrace from Rust.

use std::hint::black_box;

use omnitrace::component::{NumMinorPageFaults, ThreadCpuClock};
use overhead::{INNER, Job, OUTER, body, crowd, futures, report};
use tracing_subscriber::prelude::*;

fn main() {
    let job = Job::from_arguments();
    let session = (job.mode != "dormant").then(|| omnitrace::Session::start().unwrap());
    if job.mode == "run" {
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
        assert!(maps.contains("libomnitrace.so"), "`omnitrace run` has not preloaded its library");
    }
    let ns = match job.mode.as_str() {
        "static" | "dormant" | "run" | "gzip" => job.time(|| {
            let _outer = omnitrace::region!(OUTER);
            let _inner = omnitrace::region!(INNER);
        }),
        "left-out" => {
            let _kept = omnitrace::region!("kept");
            job.time(|| {
                let _outer = omnitrace::region!(OUTER, category = "detail");
                let _inner = omnitrace::region!(INNER, category = "detail");
            })
        }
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
        "crowd" => {
            let ([alone, ours], bare) = crowd::measure(&job, |cells| {
                let _region = omnitrace::region!(OUTER);
                crowd::work(cells);
            });
            drop(session);
            report(ours.mean - alone.mean);
            return println!(
                "{} {} {} {} {} {}",
                alone.mean,
                alone.tail,
                ours.tail,
                alone.worst,
                ours.worst,
                bare - alone.mean
            );
        }
        "uneven" => {
            let bare_ns = job.unevenly(|cells, bodies| {
                let _region = omnitrace::region!(OUTER);
                (0..bodies).for_each(|_| body(cells));
            });
            let run = session.unwrap().finish().unwrap();
            let total = run.call_tree().find(&[OUTER]).unwrap().inclusive_time();
            return report(100.0 * (total.as_nanos() as f64 / bare_ns - 1.0).abs());
        }
        "bundle" => job.ratio(
            || drop(omnitrace::region!(OUTER, components(ThreadCpuClock, NumMinorPageFaults))),
            || {
                let _region = omnitrace::region!(OUTER);
                (0..2).for_each(|_| raw_readings());
            },
        ),
        "tracing" | "subscriber" => {
            #[cfg(feature = "subscriber")]
            (job.mode == "subscriber").then(|| omnitrace::tracing::Subscriber::default().init());
            tracing_subscriber::registry().with(omnitrace::tracing::Layer::default()).try_init().ok();
            job.time(|| {
                let _outer = tracing::info_span!(OUTER).entered();
                let _inner = tracing::info_span!(INNER).entered();
            })
        }
        "ready" | "yields" => {
            let yields = job.mode == "yields";
            job.time(|| futures::run(outer(yields)))
        }
        "idle" => {
            let _region = omnitrace::region!(OUTER);
            std::thread::sleep(std::time::Duration::from_millis(200));
            let (start, before) = (std::time::Instant::now(), clock(libc::CLOCK_PROCESS_CPUTIME_ID));
            std::thread::sleep(std::time::Duration::from_secs(1));
            100.0 * (clock(libc::CLOCK_PROCESS_CPUTIME_ID) - before) / start.elapsed().as_secs_f64()
        }
        "one" => {
            drop(omnitrace::region!(OUTER));
            0.0
        }
        mode => panic!("no mode {mode}"),
    };
    drop(session);
    report(ns);
}

#[omnitrace::instrument(name = OUTER)]
async fn outer(yields: bool) {
    inner(yields).await;
}

#[omnitrace::instrument(name = INNER)]
async fn inner(yields: bool) {
    futures::body(yields).await;
}

/// Seconds on one of the kernel's clocks.
fn clock(id: libc::clockid_t) -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a local value.
    unsafe { libc::clock_gettime(id, &mut time) };
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}

/// The system calls behind one reading of the bundle's members.
fn raw_readings() {
    black_box(clock(libc::CLOCK_THREAD_CPUTIME_ID));
    // SAFETY: the pointer is to a local value.
    black_box(unsafe { libc::getrusage(libc::RUSAGE_THREAD, std::mem::MaybeUninit::uninit().as_mut_ptr()) });
}
