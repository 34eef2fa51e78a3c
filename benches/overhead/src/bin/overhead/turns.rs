//! Runs two MPI jobs in turns of a few milliseconds, so that whatever else slows the machine slows both alike.
//!
//! Each job has half of the time from its start to its end, also once the other has ended. So the times that they
//! measure for themselves are in the ratio of their speeds.

use std::fs;
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

const TURN: Duration = Duration::from_millis(10);

/// What to put before a rank's command. Open MPI gives each rank a process group, whose id this notes.
pub const NOTING_GROUP: [&str; 4] = ["sh", "-c", r#"echo $$ >>groups && exec "$@""#, "sh"];

/// Each job runs in a folder of its own, and prints little.
pub fn run(jobs: [Command; 2]) -> [Output; 2] {
    let mut jobs = jobs.map(|mut job| {
        let noted = job.get_current_dir().unwrap().join("groups");
        (job.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap(), noted)
    });
    let start = Instant::now();
    for turn in 1.. {
        let running = jobs.each_mut().map(|(launcher, _)| launcher.try_wait().unwrap().is_none());
        if running == [false; 2] {
            break;
        }
        for (job, signal) in [(turn % 2, libc::SIGSTOP), (1 - turn % 2, libc::SIGCONT)] {
            running[job].then(|| tell_ranks(&jobs[job].1, signal));
        }
        sleep((TURN * turn as u32).saturating_sub(start.elapsed()));
    }
    jobs.map(|(launcher, noted)| {
        fs::remove_file(noted).ok();
        launcher.wait_with_output().unwrap()
    })
}

fn tell_ranks(noted: &Path, signal: libc::c_int) {
    for group in fs::read_to_string(noted).unwrap_or_default().lines() {
        // SAFETY: the call takes only numbers.
        unsafe { libc::killpg(group.parse().unwrap(), signal) };
    }
}
