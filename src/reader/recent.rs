//! The last moments of the process's own recording.

use std::fs::File;
use std::io;
use std::path::Path;
use std::time::Duration;

use omnitrace_core::foreign::running_journal;

/// Saves the last moments of the running recording as a Perfetto trace, as `omnitrace snapshot` does from outside.
///
/// The recording goes on. This reads the journal, so call it where blocking is allowed. It fails with
/// [`NotFound`](io::ErrorKind::NotFound) if nothing is being recorded.
pub fn save_last(time: Duration, path: impl AsRef<Path>) -> io::Result<()> {
    let journal = running_journal()
        .ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, "nothing is being recorded"))?;
    omnitrace_analysis::save_last(&journal, time, || File::create(path))
}
