//! Gets the last work out of HIP, which reports it in batches, or once somebody asks about its stream.
//!
//! `hipDeviceSynchronize` could wait for ever, and a thread that is left in it would meet the runtime's destructors. So
//! the streams are polled.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use omnitrace_journal::format::tally::Tally;
use omnitrace_recorder::os;
use omnitrace_sys::hip;

use super::streams;
use crate::link;
use crate::source::gpu::facts::note;
use crate::source::gpu::model::HIP;

const LIMIT: Duration = Duration::from_secs(2);
/// HIP reports work from a thread of its own, a little after the stream is idle.
const SETTLING: Duration = Duration::from_millis(50);
/// The same, while a kernel is known to be missing.
const LONG_SETTLING: Duration = Duration::from_millis(500);

static IS_RUNNING: AtomicBool = AtomicBool::new(false);
/// Whether the program has submitted work during this drain. Its streams may then never be idle.
static GOES_ON: AtomicBool = AtomicBool::new(false);

/// Tells of a submission. Returns whether it comes early enough to be waited for.
pub fn admits_work() -> bool {
    let is_late = IS_RUNNING.load(Relaxed);
    is_late.then(|| GOES_ON.store(true, Relaxed));
    !is_late
}

/// Flushes until the work so far is reported or the limit is reached, and counts what is left.
pub fn run(hip: &hip::Api, flush: impl Fn()) {
    if !streams::have_had_work() {
        return flush();
    }
    GOES_ON.store(false, Relaxed);
    IS_RUNNING.store(true, Relaxed);
    let (start, mut idle_since) = (Instant::now(), None);
    loop {
        let (busy, now) = (streams::are_busy(hip), Instant::now());
        idle_since = (busy == Some(false)).then(|| idle_since.unwrap_or(now));
        flush();
        let left = HIP.awaited_kernels();
        match idle_since.map(|since| now - since) {
            _ if left == 0 && (busy.is_none() || GOES_ON.load(Relaxed)) => break,
            Some(idle) if left == 0 && idle > SETTLING => break,
            Some(idle) if idle > LONG_SETTLING => break never_came(left),
            // Copies and graphs are not awaited one by one, but a busy stream has at least one.
            None if now - start > LIMIT => break link::count_many(Tally::UNFINISHED_KERNELS, left.max(1)),
            _ => std::thread::sleep(Duration::from_millis(2)),
        }
    }
    IS_RUNNING.store(false, Relaxed);
}

/// It is no tally, which would mark the profile as short: a launch that has failed leaves nothing out.
fn never_came(launches: u64) {
    note("HIP_LAUNCHES_WITHOUT_KERNELS", launches.to_string());
    os::say_for_job(format_args!(
        "HIP launches that brought no kernel, since they failed or another tool took the records: {launches}"
    ));
}
