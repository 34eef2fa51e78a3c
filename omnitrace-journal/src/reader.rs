//! Opens a journal and drives its replay: the first segments, the snapshot, the rest, then the rings.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use crate::Error;
use crate::format::header::Header;
use crate::format::{chunk, layout};
use crate::replay::{Replay, Status, Timeline, snapshot};

/// A journal on disk.
#[derive(Debug)]
pub struct Journal {
    path: PathBuf,
    header: Header,
}

/// The files of a journal at one moment. An open file stays readable when a running recorder removes it.
struct Files {
    snapshot: Option<File>,
    segments: Vec<(u64, File)>,
}

impl Journal {
    /// Opens the journal in the folder `path`.
    pub fn open(path: &Path) -> Result<Self, Error> {
        Ok(Self { path: path.into(), header: Header::read(path)? })
    }

    /// The journal's folder.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Who recorded, and how.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The rings file, which exists until the session is finished.
    fn rings(&self) -> PathBuf {
        let elsewhere = self.header.rings.as_ref().map(PathBuf::from).filter(|path| path.exists());
        elsewhere.unwrap_or_else(|| self.path.join(layout::RINGS))
    }

    /// Moves the rings that a dead process left in a temporary folder into the journal, which makes it whole.
    pub fn collect_rings(&self) -> io::Result<()> {
        let (from, to) = (self.rings(), self.path.join(layout::RINGS));
        // The header could name any file, and only our own may be removed.
        let ours =
            from.file_name().is_some_and(|name| name.to_string_lossy().starts_with(layout::RINGS_ELSEWHERE));
        if ours && from != to && !self.is_running() {
            fs::copy(&from, to)?;
            fs::remove_file(from)?;
        }
        Ok(())
    }

    /// Whether a process is still recording into it.
    pub fn is_running(&self) -> bool {
        File::open(self.path.join(layout::LOCK))
            .is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// Replays everything that can be read. [`Replay::damage`] says what could not.
    pub fn replay(&self, timeline: &mut impl Timeline) -> Replay {
        let running = self.is_running();
        let mut replay = Replay::new(self.header.shape);
        // The rings come first: what leaves them meanwhile is in the segments that are opened next.
        let leftovers = chunk::leftovers(&self.rings()).unwrap_or_default();
        let outcome = self.stored(&mut replay, running, timeline).and_then(|()| {
            if replay.status == Status::Finished {
                return Ok(());
            }
            leftovers
                .iter()
                .try_for_each(|chunk| replay.leftover(chunk, timeline))
                .map_err(|error| format!("{}: {error}", layout::RINGS))
        });
        if running && replay.status != Status::Finished {
            replay.status = Status::Running;
        }
        replay.damage = outcome.err().or(replay.damage.take());
        replay.close(timeline);
        replay
    }

    fn stored(&self, replay: &mut Replay, running: bool, timeline: &mut impl Timeline) -> Result<(), String> {
        let Files { mut snapshot, segments } = self.files().map_err(|error| error.to_string())?;
        let newest = segments.last().map(|&(index, _)| index);
        for (index, file) in segments {
            if index > replay.next_segment
                && let Some(file) = snapshot.take()
            {
                let later = snapshot::read(file, self.header.shape);
                replay.jump(later.map_err(|error| format!("{}: {error}", layout::SNAPSHOT))?, timeline);
            }
            if index > replay.next_segment {
                return Err(format!("segment {} is missing", replay.next_segment));
            }
            if index == replay.next_segment {
                match replay.segment(file, timeline) {
                    Ok(()) => {}
                    // A write is under way, or the writer died in one. Either way the rings hold the rest.
                    Err(Error::CutOff) if Some(index) == newest && (running || self.rings().exists()) => {}
                    Err(error) => return Err(format!("segment {index}: {error}")),
                }
            }
        }
        Ok(())
    }

    /// Opens the segments before the snapshot, so that the snapshot covers any that has just gone.
    /// Starts over while a running recorder folds faster than that.
    fn files(&self) -> Result<Files, Error> {
        const TRIES: usize = 100;
        for _ in 0..TRIES {
            let indices = layout::segments(&self.path)?;
            let open = |&index: &u64| Ok((index, File::open(layout::segment(&self.path, index))?));
            match indices.iter().map(open).collect::<io::Result<Vec<_>>>() {
                Ok(segments) => {
                    let snapshot = snapshot::open(&self.path)?;
                    if layout::segments(&self.path)? == indices {
                        return Ok(Files { snapshot, segments });
                    }
                }
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => return Err(error.into()),
            }
        }
        Err(Error::Damaged("its segments keep changing"))
    }
}
