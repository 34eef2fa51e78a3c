//! Opens a journal and drives its replay: the first segments, the snapshot, the rest, then the rings.

use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use crate::Error;
use crate::follower::Follower;
use crate::format::chunk::Rings;
use crate::format::header::Header;
use crate::format::{cover, layout, slow_call};
use crate::liveness::{self, Liveness, WrittenSoFar};
use crate::replay::{Replay, Status, Timeline, snapshot};

/// A journal on disk.
#[derive(Debug)]
pub struct Journal {
    path: PathBuf,
    header: Header,
    opened: Option<WrittenSoFar>,
    /// For the process that recorded it, how that stands.
    own: Option<Liveness>,
}

/// A part of a journal, and why it cannot be read.
type Fault = (String, Error);

/// The last segment that was replayed.
#[derive(Clone, Copy, Default)]
struct Reached {
    segment: u64,
    bytes: u64,
    is_cut: bool,
}

impl Journal {
    /// Opens the journal in the folder `path`.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let header = Header::read(path)?;
        let opened = (!header.is_of_this_boot()).then(|| WrittenSoFar::at(path));
        Ok(Self { path: path.into(), header, opened, own: None })
    }

    /// The same for the process that has recorded into it, and still holds its lock.
    pub fn open_own(path: &Path) -> Result<Self, Error> {
        Ok(Self { path: path.into(), header: Header::read(path)?, opened: None, own: Some(Liveness::Ended) })
    }

    /// The same for that process while it goes on recording.
    pub fn open_running(path: &Path) -> Result<Self, Error> {
        Ok(Self { own: Some(Liveness::Running), ..Self::open_own(path)? })
    }

    /// Whether the process that recorded it has opened it.
    pub fn is_own(&self) -> bool {
        self.own.is_some()
    }

    /// The journal's folder.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Who recorded, and how.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// How its process stands. For one on another host that has written just now, finding out takes a second.
    pub fn liveness(&self) -> Liveness {
        self.own.clone().unwrap_or_else(|| liveness::of(&self.path, &self.header, self.opened.as_ref()))
    }

    /// Moves the rings that a dead process left in a temporary folder into the journal, which makes it whole.
    pub fn collect_rings(&self) -> io::Result<()> {
        // The header could name any file, and only our own may be removed.
        let is_ours = |path: &&Path| {
            path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(layout::RINGS_ELSEWHERE))
        };
        let Some(from) = self.header.rings.as_ref().map(Path::new).filter(is_ours) else { return Ok(()) };
        if !from.try_exists()? || self.liveness() != Liveness::Ended || self.is_foreign(&Rings::read(from)?) {
            return Ok(());
        }
        let (draft, to) = (self.path.join(format!("rings-{}.draft", std::process::id())), layout::RINGS);
        let copied = fs::copy(from, &draft).and_then(|_| fs::rename(&draft, self.path.join(to)));
        copied.inspect_err(|_| _ = fs::remove_file(&draft))?;
        fs::remove_file(from)
    }

    fn is_foreign(&self, rings: &Rings) -> bool {
        let expected = self.header.holder.is_some().then(|| cover::identity(&self.header));
        rings.cover.is_some_and(|cover| Some(cover[cover::IDENTITY]) != expected)
            || rings.cover.is_none() && expected.is_some()
    }

    /// The rings file, which exists until the session is finished. Another report may be collecting it just now.
    fn rings(&self) -> io::Result<Option<Rings>> {
        let places = self.header.rings.iter().map(PathBuf::from).chain([self.path.join(layout::RINGS)]);
        let mut found = None;
        for place in places {
            match Rings::read(&place) {
                Ok(rings) if !self.is_foreign(&rings) => return Ok(Some(rings)),
                Ok(rings) => found = Some(rings),
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => return Err(error),
            }
        }
        Ok(found)
    }

    /// Replays everything that can be read. [`Replay::damage`] and [`Replay::missing`] say what could not.
    pub fn replay(&self, timeline: &mut impl Timeline) -> Replay {
        self.complete(Replay::new(self.header.shape), timeline)
    }

    /// The same from where a follower of this journal has come, with the timeline that it had.
    pub fn resume(&self, follower: Follower, timeline: &mut impl Timeline) -> Replay {
        self.complete(follower.replay, timeline)
    }

    fn complete(&self, mut replay: Replay, timeline: &mut impl Timeline) -> Replay {
        let liveness = self.liveness();
        // The rings come first: what leaves them meanwhile is in the segments that are read next.
        let rings = self.rings();
        let outcome = self.stored(&mut replay, timeline).and_then(|reached| {
            if replay.status == Status::Finished {
                return Ok(());
            }
            let rings = rings.map_err(|error| (layout::RINGS.into(), Error::Io(error)))?;
            // A write is under way, or the writer died in one. Either way the rings hold the rest.
            if reached.is_cut && rings.is_none() && liveness != Liveness::Running {
                return Err((format!("segment {}", reached.segment), Error::CutOff));
            }
            self.rest(&mut replay, rings, reached, liveness == Liveness::Running, timeline)
        });
        if let Err((part, error)) = outcome {
            replay.read_failed = matches!(error, Error::Io(_));
            replay.damage = Some(format!("{part}: {error}"));
        }
        if replay.status != Status::Finished {
            replay.status = match liveness {
                Liveness::Running => Status::Running,
                Liveness::Unknown(_) => Status::Unknown,
                Liveness::Ended | Liveness::SeemsEnded => replay.status,
            };
        }
        replay.liveness = liveness;
        replay.close(timeline);
        replay
    }

    /// Replays the segments, with one open at a time. A running recorder may remove one before its turn, but only once
    /// the snapshot covers it.
    fn stored(&self, replay: &mut Replay, timeline: &mut impl Timeline) -> Result<Reached, Fault> {
        let indices =
            layout::segments(&self.path).map_err(|error| ("its folder".into(), Error::Io(error)))?;
        let mut reached = Reached::default();
        while replay.status != Status::Finished {
            let segment = replay.next_segment;
            let fault = |error| (format!("segment {segment}"), error);
            // A running recorder is not followed past the segments that it had at first.
            let is_listed = indices.last().is_some_and(|&last| segment <= last);
            let path = layout::segment(&self.path, segment);
            let mut file = match if is_listed {
                File::open(path)
            } else {
                Err(io::ErrorKind::NotFound.into())
            } {
                Ok(file) => file,
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(fault(Error::Io(error))),
                Err(_) if (is_listed || replay.folded.is_none()) && self.jump(replay, timeline)? => {
                    reached = Reached { segment: replay.next_segment - 1, bytes: u64::MAX, is_cut: false };
                    continue;
                }
                Err(_) if self.has_more(&indices, segment) => return Err(fault(Error::Missing)),
                Err(_) => break,
            };
            let bytes = file.metadata().map_err(|error| fault(Error::Io(error)))?.len();
            file.seek(SeekFrom::Start(replay.offset)).map_err(|error| fault(Error::Io(error)))?;
            let outcome = replay.segment(file, timeline);
            reached = Reached { segment, bytes, is_cut: matches!(outcome, Err(Error::CutOff)) };
            match outcome {
                Err(Error::CutOff) if !self.has_more(&indices, segment) => break,
                outcome => outcome.map_err(fault)?,
            }
        }
        Ok(reached)
    }

    /// Whether a later segment holds anything. A writer that fails to start one may leave it empty.
    fn has_more(&self, indices: &[u64], segment: u64) -> bool {
        let is_empty =
            |index| layout::segment(&self.path, index).metadata().is_ok_and(|facts| facts.len() == 0);
        indices.iter().any(|&index| index > segment && !is_empty(index))
    }

    /// Goes on from the snapshot, if that is ahead.
    fn jump(&self, replay: &mut Replay, timeline: &mut impl Timeline) -> Result<bool, Fault> {
        let later = snapshot::read(&self.path, self.header.shape)
            .map_err(|error| (layout::SNAPSHOT.into(), error))?;
        let Some(later) = later.filter(|later| later.next_segment > replay.next_segment) else {
            return Ok(false);
        };
        let folded = replay.next_segment..later.next_segment;
        replay.jump(later, timeline);
        let mut read = || {
            let kept = if timeline.wants_slow_calls() {
                layout::segments_with_slow_calls(&self.path)?
            } else {
                Vec::new()
            };
            kept.into_iter().filter(|index| folded.contains(index)).try_for_each(|index| {
                let path = layout::slow_calls(&self.path, index);
                slow_call::read(&path, |call| timeline.slow_call(call, &replay.names))
            })
        };
        // The rest of the journal does not depend on them.
        replay.damage = read().err().map(|error| format!("its slow calls: {error}"));
        Ok(true)
    }

    /// Replays what only the rings hold, and notes whatever lies between the segments and the end of the recording.
    fn rest(
        &self,
        replay: &mut Replay,
        rings: Option<Rings>,
        reached: Reached,
        is_running: bool,
        timeline: &mut impl Timeline,
    ) -> Result<(), Fault> {
        let Some(rings) = rings.as_ref().filter(|rings| !self.is_foreign(rings)) else {
            replay.missing.push(match (rings, &self.header.rings) {
                (Some(rings), _) if rings.cover.is_none() => "its rings are empty or damaged".into(),
                (Some(_), _) => "its rings are from another run".into(),
                (None, Some(path)) => {
                    format!("its rings are missing; they were {path} on {}", self.header.host)
                }
                (None, None) => "its rings are missing".into(),
            });
            return Ok(());
        };
        let (mut follow_on, has_clock) = (true, replay.has_clock());
        // Without the first segment, ticks are no times.
        for chunk in rings.leftovers.iter().filter(|_| has_clock) {
            follow_on &= replay.leftover(chunk, timeline).map_err(|error| (layout::RINGS.into(), error))?;
        }
        let cover = rings.cover.unwrap_or([0; _]);
        let (segment, bytes) = (cover[cover::SEGMENT], cover[cover::SEGMENT_BYTES]);
        let error = cover::error(&cover);
        let is_missing = reached.segment < segment || reached.bytes == 0 && !reached.is_cut && bytes > 0;
        let lacks = [
            (rings.bytes < cover[cover::FILE_BYTES], "its rings are cut off".into()),
            (is_missing, format!("segment {segment} is missing")),
            (
                !is_missing && reached.segment == segment && reached.bytes < bytes,
                format!("segment {segment} is cut off"),
            ),
            (
                cover[cover::UNSAVED_CHUNKS] > 0,
                "its file of rings could not grow, and the rest was in memory".into(),
            ),
        ];
        // The files of a running recorder change between one look and the next.
        replay.missing.extend(lacks.into_iter().filter(|lack| lack.0 && !is_running).map(|lack| lack.1));
        replay.missing.extend(error.map(|error| format!("it could not be written: {error}")));
        if !follow_on && replay.missing.is_empty() && !is_running {
            replay.missing.push("its rings do not follow on from its segments".into());
        }
        if cover[cover::ENDED] != 0 {
            replay.status = Status::Unwritten;
        }
        Ok(())
    }
}
