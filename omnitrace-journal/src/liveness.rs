//! Whether a journal's process still records. An error is no answer: what cannot be told is left alone.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use crate::format::frame::{self, Kind};
use crate::format::header::{Header, Holder};
use crate::format::layout;

/// A recorder writes twice a second. One on another host is watched for this long, if it has written just now.
const WATCHED: Duration = Duration::from_millis(1200);
/// With no other evidence, this much silence counts as an end. Network file systems show writes within a minute.
const SILENCE: Duration = Duration::from_secs(120);

/// How a journal's process stands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Liveness {
    /// It records, or writes its reports.
    Running,
    /// It has let go of the journal, or is dead.
    Ended,
    /// It is out of sight, and everything says that it has ended. Nothing of it is removed on such evidence.
    SeemsEnded,
    /// There is no telling, for this reason.
    Unknown(String),
}

/// How far the journal had been written at some moment.
#[derive(Debug)]
pub(crate) struct WrittenSoFar {
    at: Instant,
    newest: io::Result<(PathBuf, u64, SystemTime)>,
}

impl WrittenSoFar {
    pub fn at(journal: &Path) -> Self {
        let newest = || {
            let last = layout::segments(journal)?.pop();
            let path =
                last.map_or_else(|| journal.join(layout::HEADER), |index| layout::segment(journal, index));
            // Opening makes a network file system ask its server.
            let facts = File::open(&path)?.metadata()?;
            Ok((path, facts.len(), facts.modified()?))
        };
        Self { at: Instant::now(), newest: newest() }
    }

    fn ends_the_session(&self) -> bool {
        let (mut end, mut found) = (Vec::new(), Vec::new());
        let mut read = |path| {
            frame::write(&mut end, Kind::FINISH, &())?;
            let mut file = File::open(path)?;
            file.seek(SeekFrom::End(-(end.len() as i64)))?;
            file.read_to_end(&mut found)
        };
        self.newest.as_ref().is_ok_and(|(path, ..)| read(path).is_ok()) && found == end
    }
}

/// `opened` is a written from when the journal was opened, so that watching many journals takes no longer than one.
pub(crate) fn of(journal: &Path, header: &Header, opened: Option<&WrittenSoFar>) -> Liveness {
    let lock = match File::open(journal.join(layout::LOCK)).map(|lock| lock.try_lock_shared()) {
        // The kernel may free a killed process's memory, and its lock with it, some time after the process is gone.
        Ok(Err(TryLockError::WouldBlock)) if has_lock_mapped(journal, header) == Some(false) => {
            return Liveness::Ended;
        }
        Ok(Err(TryLockError::WouldBlock)) => return Liveness::Running,
        Ok(Ok(())) if header.holder.as_ref().is_some_and(|holder| !holder.has_lock) => {
            Err("it could not lock its journal".into())
        }
        Ok(Ok(())) if header.is_of_this_boot() => return Liveness::Ended,
        // Some file systems keep locks for each host apart, and a copy may come without the file.
        Ok(Ok(())) => Ok(()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Ok(Err(TryLockError::Error(error))) | Err(error) => {
            Err(format!("its lock cannot be tested: {error}"))
        }
    };
    match has_lock_mapped(journal, header) {
        Some(true) => Liveness::Running,
        Some(false) => Liveness::Ended,
        None => by_its_writes(journal, lock, opened),
    }
}

fn by_its_writes(journal: &Path, lock: Result<(), String>, opened: Option<&WrittenSoFar>) -> Liveness {
    let now = WrittenSoFar::at(journal);
    if now.ends_the_session() {
        return Liveness::Ended;
    }
    let silence = match &now.newest {
        Ok((.., written)) => written.elapsed().unwrap_or_default(),
        Err(error) => return Liveness::Unknown(format!("its segments cannot be read: {error}")),
    };
    if silence < 4 * WATCHED {
        let first = opened.unwrap_or(&now);
        std::thread::sleep(WATCHED.saturating_sub(first.at.elapsed()));
        if let (Ok(first), Ok(last)) = (&first.newest, &WrittenSoFar::at(journal).newest)
            && (&first.0, first.1) != (&last.0, last.1)
        {
            return Liveness::Running;
        }
    }
    match lock {
        Err(why) if silence < SILENCE => Liveness::Unknown(why),
        _ => Liveness::SeemsEnded,
    }
}

/// A recorder keeps its lock file mapped, locked or not. That also tells it from a later process with its id, and from
/// the program that it has become by `exec`. `None` if the process is out of sight.
fn has_lock_mapped(journal: &Path, header: &Header) -> Option<bool> {
    let namespace = header.holder.as_ref().map(|holder| &holder.pid_namespace);
    if !header.is_of_this_boot() || namespace.is_none_or(|it| it.is_empty() || *it != Holder::pid_namespace())
    {
        return None;
    }
    let is_gone = |error: &io::Error| error.kind() == io::ErrorKind::NotFound;
    let ending = format!("/{}/{}", journal.canonicalize().ok()?.file_name()?.to_str()?, layout::LOCK);
    let tasks = match fs::read_dir(format!("/proc/{}/task", header.pid)) {
        Ok(tasks) => tasks,
        // Other users' processes may be hidden, and then so is the first.
        Err(error) => {
            return (is_gone(&error) && (is_ours(journal) || Path::new("/proc/1").exists())).then_some(false);
        }
    };
    // A thread that has ended, the main one too, shows no mappings.
    for task in tasks {
        match fs::read(task.ok()?.path().join("maps")) {
            Ok(maps) if maps.is_empty() => {}
            Ok(maps) => return Some(String::from_utf8_lossy(&maps).contains(&ending.replace('\n', "\\012"))),
            Err(error) if is_gone(&error) => {}
            Err(_) => return None,
        }
    }
    Some(false)
}

#[cfg(unix)]
fn is_ours(journal: &Path) -> bool {
    let owner = |path: &Path| path.metadata().map(|facts| std::os::unix::fs::MetadataExt::uid(&facts)).ok();
    owner(journal).is_some_and(|user| Some(user) == owner(Path::new("/proc/self")))
}

#[cfg(not(unix))]
fn is_ours(_: &Path) -> bool {
    false
}
