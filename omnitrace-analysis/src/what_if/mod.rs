//! How long a run would take if some of its regions were shorter.
//!
//! Nothing can need what came after it. So one pass over the run in its recorded order can tell how much sooner each
//! thread and each piece of a device's work would get to each point:
//!
//! 1. The `regions` and `functions` that the `change`s name, and the stream's `waits` and needs, become `steps`, which
//!    are sorted by their recorded times.
//! 2. The `replay` moves `threads` and `devices` through those. At work they gain time. A wait ends once the last thing
//!    that it needs has come, which may now be another one than before.
//! 3. They leave a `trail`, which is walked back for the new critical path. That tells the `limit`.
//!
//! The ends of `background` threads hold nobody up, and a `refusal` is the answer where a figure would be wrong.
//!
//! Steps and trail are in temporary files once they are many. Memory follows the threads, and the messages and launches
//! that are under way at one time.

mod assumptions;
mod background;
mod change;
mod devices;
mod functions;
mod limit;
mod moment;
mod refusal;
mod regions;
mod replay;
mod shares;
mod steps;
mod threads;
mod trail;
mod waits;

pub use change::{Change, Found, Subject};
pub use limit::{PathPart, Whose};
pub use refusal::Refusal;

use self::background::BackgroundThreads;
use self::change::{Changes, Speeds, Survey};
use self::steps::Steps;
use crate::critical_path::{self, CriticalPath};
use crate::findings::missing;
use crate::stream::Kind;
use crate::timelines::Timelines;

/// Whether a prediction needs events of this kind in its stream.
pub fn needs(kind: &Kind) -> bool {
    critical_path::needs(kind) || matches!(kind, Kind::Need(_))
}

/// What some changes would be worth together.
pub struct Prediction {
    /// The run's length as it was.
    pub elapsed_ns: u64,
    /// Its length with the changes.
    pub predicted_ns: u64,
    /// Its length if all that they name took no time.
    pub shortest_ns: u64,
    /// What they take off the recorded critical path. The run gains less if another path becomes the longest.
    pub off_path_ns: u64,
    /// What each change has been applied to.
    pub found: Vec<Found>,
    /// A sentence on what limits the gain.
    pub limit: String,
    /// What would be on the critical path in place of the changed regions, if anything.
    pub successor: Option<PathPart>,
    /// The new critical path, the longest part first.
    pub path: Vec<PathPart>,
    /// What the prediction takes for granted, as far as that concerns this run.
    pub assumptions: Vec<&'static str>,
    /// What the recording lacks.
    pub notes: Vec<String>,
}

impl Prediction {
    /// Replays a run, whose stream has what a prediction [`needs`].
    pub fn of(timelines: &Timelines<'_>, changes: &[Change]) -> Result<Self, Refusal> {
        let changes = Changes::new(changes)?;
        refusal::check_recording(timelines)?;
        let (steps, mut survey) = (Steps::new(), Survey::new(changes));
        regions::add(timelines, changes, &steps, &mut survey)?;
        refusal::check_end(timelines, &survey)?;
        let recorded = CriticalPath::find(timelines)?;
        let seen = waits::add(timelines, changes, &BackgroundThreads::of(&recorded), &steps, &mut survey)?;
        let sampled = survey.not_found();
        let sampled_times = functions::add(timelines, changes, sampled, &steps, &mut survey)?;
        refusal::check_names(timelines, changes, &survey, &seen)?;

        let (steps, speeds) = (steps.finish()?, Speeds::of(changes));
        let shortest = replay::run(timelines, &steps, &speeds.utmost(), sampled != 0, false)?;
        let replayed = replay::run(timelines, &steps, &speeds, sampled != 0, true)?;
        let (elapsed_ns, off_path_ns) = (timelines.elapsed_ns(), replayed.end.off_path_ns.round() as u64);
        let [predicted_ns, shortest_ns] =
            [&replayed, &shortest].map(|it| elapsed_ns.saturating_sub(it.end.gain_ns.round() as u64));

        let mut notes = missing(&recorded);
        notes.extend(assumptions::doubts(timelines, &survey.found, &seen, replayed.unmet_kernels));
        let walked = replayed.trail.walk(replayed.end.turn)?;
        let gains = [elapsed_ns - predicted_ns, off_path_ns];
        let (path, successor) = limit::paths(recorded, walked, changes, &speeds, &sampled_times, gains)?;
        notes.extend(successor.as_ref().and_then(assumptions::doubt_of_limit));
        Ok(Self {
            elapsed_ns,
            predicted_ns,
            shortest_ns,
            off_path_ns,
            limit: limit::sentence(elapsed_ns, gains, changes, successor.as_ref()),
            successor,
            path,
            assumptions: assumptions::of(timelines, &survey.found, &seen),
            found: survey.found,
            notes,
        })
    }
}
