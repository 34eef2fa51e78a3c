//! The start of a process's trace, written while it still records, so that its exit has only the rest to wait for.

use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use omnitrace_journal::format::layout::{self, Naming};
use omnitrace_journal::replay::Replay;
use omnitrace_journal::{Error, Follower, Journal, Opener};
use omnitrace_settings::Settings;

use crate::perfetto::Perfetto;
use crate::spool::{Sink, Spool};

/// A file that is removed with this value, if it still has this name.
pub(crate) struct Unfinished(pub PathBuf);

impl Drop for Unfinished {
    fn drop(&mut self) {
        fs::remove_file(&self.0).ok();
    }
}

/// A trace in the journal's folder, and the replay that it has come from. Nothing depends on it: whatever goes wrong, the
/// trace is written anew from the journal.
pub struct EarlyTrace {
    follower: Follower,
    perfetto: Perfetto<'static>,
    file: Unfinished,
}

impl fmt::Debug for EarlyTrace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.follower.fmt(f)
    }
}

impl EarlyTrace {
    /// Whether there is a trace that can be had in this way. Samples would need the program's symbols read as it runs, and
    /// a trace in another folder may be on another file system.
    pub fn suits(journal: &Path, settings: &Settings) -> bool {
        let is_beside =
            |naming: Naming| naming.chosen(Path::new(&settings.perfetto_file)).parent() == journal.parent();
        settings.writes_trace()
            && !settings.journal_only
            && !settings.use_sampling
            && Naming::of(journal).is_some_and(is_beside)
    }

    /// `create` makes the file at the path that it is given.
    pub fn start(
        journal: &Journal,
        open: Opener,
        create: impl FnOnce(&Path) -> io::Result<Sink>,
    ) -> io::Result<Self> {
        let (header, file) = (journal.header(), Unfinished(journal.path().join(layout::EARLY_TRACE)));
        let mut out = Spool::new(create(&file.0)?);
        out.may_overlap = false;
        let perfetto = Perfetto::start(1, out, header, &Settings::from_pairs(&header.settings), None);
        Ok(Self { follower: Follower::new(journal.path(), header.shape, open), perfetto, file })
    }

    /// The index of the segment that it has come to.
    pub fn segment(&self) -> u64 {
        self.follower.segment()
    }

    /// Goes on for about a millisecond, on the calling thread alone. Returns false if that was all for now. After an error it
    /// is of no more use.
    pub fn step(&mut self) -> Result<bool, Error> {
        let more = self.follower.step(&mut self.perfetto)?;
        if self.perfetto.spool().has_failed() {
            Err(io::Error::other("the trace cannot be written").into())
        } else {
            Ok(more)
        }
    }

    /// Writes the rest, once the recording has ended.
    pub(crate) fn finish(mut self, journal: &Journal) -> Option<(Replay, Unfinished)> {
        self.perfetto.spool().may_overlap = true;
        let replay = journal.resume(self.follower, &mut self.perfetto);
        // Samples from before the settings changed would lack their names.
        (self.perfetto.finish().is_ok() && replay.samples.nodes().is_empty()).then_some((replay, self.file))
    }
}
