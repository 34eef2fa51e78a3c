//! Messages for the user.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use omnitrace_report::Escaped;
use omnitrace_settings::Noticeboard;

static JOB: OnceLock<Noticeboard> = OnceLock::new();
static HAS_KEPT_QUIET: AtomicBool = AtomicBool::new(false);

/// Tells the user something, on one line. In a job, another rank may have done so.
pub fn say(message: impl Display) {
    let message = message.to_string();
    if JOB.get().is_none_or(|job| job.claim(&message)) {
        // One write keeps the lines of several ranks apart.
        io::stderr().write_all(format!("omnitrace: {}\n", Escaped(&message)).as_bytes()).ok();
    } else {
        HAS_KEPT_QUIET.store(true, Relaxed);
    }
}

/// From now on, what another rank of this job has said is not repeated.
pub fn speak_with_job(job: Option<Noticeboard>) {
    job.map(|job| JOB.set(job));
}

/// A launcher kills a job as soon as one rank fails. The rank that is to say why must have come to that by then.
pub fn let_others_speak() {
    if HAS_KEPT_QUIET.load(Relaxed) {
        std::thread::sleep(Duration::from_secs(1));
    }
}
