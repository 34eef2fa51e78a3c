//! What follows when a program or a library has been loaded: a recording may start, and tracers attach.

use super::wake;
use crate::recorder::thread::Thread;

/// A program with no call of ours starts recording here, if it has a GPU runtime or the settings say what to watch.
pub fn loaded(thread: &mut Thread, _cuda_starts: bool) {
    #[cfg(feature = "gpu")]
    if crate::gpu::Runtimes::find(_cuda_starts).any() && wake(thread) {
        return attach_tracers(_cuda_starts);
    }
    let settings = crate::foreign::settings();
    if settings.use_sampling || settings.asks_for_gauges() && is_first_of_run() {
        wake(thread);
    }
}

/// Whether `omnitrace run` started this very process.
pub fn is_first_of_run() -> bool {
    std::env::var("OMNITRACE_RUN_PID") == Ok(std::os::unix::process::parent_id().to_string())
}

/// The caller holds no lock: this loads libraries.
pub fn attach_tracers(_cuda_starts: bool) {
    #[cfg(feature = "gpu")]
    {
        let policy =
            crate::recorder::current::published().current.as_ref().map(|current| current.policy.clone());
        policy.inspect(|policy| crate::gpu::Runtimes::find(_cuda_starts).attach(&policy.settings));
    }
}
