//! Moves the devices' work from what it needs to its end.

use rustc_hash::FxHashMap;

use super::change::Speeds;
use super::moment::Moment;
use super::steps::{Meeting, Piece};
use super::trail::{Trail, Walker};

/// With so much work launched and not done, a launch may have to wait for room. CUDA has room for about twice as much.
const FULL_QUEUE: u64 = 500;
/// Work that begins this soon after the work before it had long been launched.
const QUEUED_NS: u64 = 20_000;

/// The devices of one process.
#[derive(Default)]
struct Backlog {
    /// How much work is launched and not done.
    pending: u64,
    /// The end of the last work, and whether the queue was full until then.
    last: Option<(Moment, bool)>,
    launcher: u32,
}

/// The kernels of one operation that have begun.
#[derive(Default)]
struct Arrivals {
    begun: u32,
    running: u32,
    arrived: Option<Moment>,
}

pub struct Devices<'a> {
    speeds: &'a Speeds,
    /// What the work that is about to begin has needed.
    taken: FxHashMap<u64, Option<Moment>>,
    /// With the begin of each. What has ended stays for as long as the time is the same, with its end.
    running: FxHashMap<u64, (Piece, Moment)>,
    ended: (u64, Vec<u64>),
    meetings: FxHashMap<Meeting, Arrivals>,
    backlogs: FxHashMap<u32, Backlog>,
    /// How many kernels have ended before all that they wait for were seen to begin.
    pub unmet_kernels: u64,
}

impl<'a> Devices<'a> {
    pub fn new(speeds: &'a Speeds) -> Self {
        let (taken, running, ended, meetings, backlogs) = Default::default();
        Self { speeds, taken, running, ended, meetings, backlogs, unmet_kernels: 0 }
    }

    pub fn launch(&mut self, process: u32, thread: u32) {
        let backlog = self.backlogs.entry(process).or_default();
        (backlog.pending, backlog.launcher) = (backlog.pending + 1, thread);
    }

    /// When room was last made in a full queue.
    pub fn room(&self, process: u32) -> Option<Moment> {
        self.backlogs.get(&process)?.last.filter(|it| it.1).map(|it| it.0)
    }

    pub fn take(&mut self, id: u64, given: Moment) {
        given.join(self.taken.entry(id).or_default());
    }

    /// Work that seems to begin before its launch has none. Unless it was queued, it goes by the `host` thread that
    /// launched last.
    pub fn ready(&mut self, piece: Piece, ns: u64, host: impl FnOnce(u32) -> Moment) -> Moment {
        let taken = self.taken.remove(&piece.id).flatten();
        match taken {
            Some(taken) if piece.has_launch || ns.saturating_sub(taken.ns) <= QUEUED_NS => taken,
            _ => {
                let host = host(self.backlogs.get(&piece.process).map_or(0, |it| it.launcher));
                taken.map_or(host, |it| it.and(host))
            }
        }
    }

    /// The work begins at `ns`, as long after it was `ready` as it did.
    pub fn begin(&mut self, piece: Piece, ns: u64, mut ready: Moment, trail: &mut Trail) {
        trail.turn(&mut ready, Walker::Device(piece.process), 0);
        ready.advance(ns, 0.0);
        trail.turn(&mut ready, Walker::Work(piece.process, piece.name), piece.mask);
        if let Some(meeting) = piece.meeting {
            let met = self.meetings.entry(meeting).or_default();
            (met.begun, met.running) = (met.begun + 1, met.running + 1);
            ready.join(&mut met.arrived);
        }
        self.running.insert(piece.id, (piece, ready));
    }

    pub fn now(&self, id: u64, ns: u64) -> Option<Moment> {
        let (piece, mut now) = *self.running.get(&id)?;
        now.advance(ns, 1.0 - self.speeds.left(piece.mask));
        Some(now)
    }

    /// A kernel of a collective operation does its work once the last of those that it meets has begun.
    pub fn end(&mut self, id: u64, ns: u64, trail: &mut Trail) {
        if std::mem::replace(&mut self.ended.0, ns) != ns {
            self.ended.1.drain(..).for_each(|id| _ = self.running.remove(&id));
        }
        self.ended.1.push(id);
        let Some((piece, now)) = self.running.get_mut(&id) else { return };
        if let Some(meeting) = piece.meeting
            && let Some(met) = self.meetings.get_mut(&meeting)
        {
            *now = met.arrived.map_or(*now, |it| now.and(it));
            trail.turn(now, Walker::Work(piece.process, piece.name), piece.mask);
            self.unmet_kernels += u64::from(met.begun < meeting.least);
            met.running -= 1;
            if met.running == 0 {
                self.meetings.remove(&meeting);
            }
        }
        now.advance(ns, 1.0 - self.speeds.left(piece.mask));
        let backlog = self.backlogs.entry(piece.process).or_default();
        backlog.last = Some((*now, backlog.pending >= FULL_QUEUE));
        backlog.pending = backlog.pending.saturating_sub(piece.has_launch.into());
    }
}
