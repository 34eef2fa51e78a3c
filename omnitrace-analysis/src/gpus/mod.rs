//! How a run has used its GPUs: how busy each was, with what, and what the host did while one was idle.

mod gaps;
mod launchers;
mod steady;

use std::cmp::Reverse;
use std::collections::BTreeMap;

pub use gaps::Use;
pub(crate) use gaps::{Call, LAUNCHING, STARVING};
pub(crate) use launchers::CALLS;

use self::gaps::{Recent, Synchronize, Walk};
use self::launchers::Launchers;
use self::steady::{Recurrence, Steps};
use crate::critical_path::{CriticalPath, Stretches, Times};
use crate::device::{DeviceId, Queues};
use crate::stream::{Awaited, Kind, Wait};
pub use crate::sum::Sum;
use crate::{Error, Timelines, parallel};

/// So many of a process's waits may be under way at once.
const MOST_WAITS: usize = 32;

/// The work of one name on all devices.
#[derive(Clone, Debug, Default)]
pub struct Work {
    /// All of it.
    pub sum: Sum,
    /// Its time by the region that has launched it. Work that was launched outside any is left out.
    pub by_region: BTreeMap<String, u64>,
}

/// What a run's timelines say of its GPUs.
#[derive(Default)]
pub struct Gpus {
    /// Those of the job's processes.
    pub devices: BTreeMap<DeviceId, Use>,
    /// By name, in the whole run.
    pub work: BTreeMap<String, Work>,
    /// What the launching threads did while a device was idle. Its reason stands for a holdup.
    pub(crate) idle: Times,
}

impl Gpus {
    pub(crate) fn of(path: &CriticalPath<'_>) -> Result<Self, Error> {
        let (timelines, mut gpus, mut idle) = (path.timelines, Self::default(), Stretches::new());
        let users =
            timelines.members.iter().map(|&it| it as usize).filter(|&it| timelines.stream.uses_devices[it]);
        let users = Vec::from_iter(users);
        for &process in &users {
            gpus.devices.extend(walk(timelines, process, &mut idle)?);
        }
        let launched = |at: usize| {
            let mut launchers = Launchers::default();
            let names = timelines.run.processes[users[at]].journal.replay(&mut launchers).names;
            let owned =
                |(name, region, sum): (&str, Option<&str>, _)| (name.into(), region.map(Into::into), sum);
            Ok(Vec::<(String, Option<String>, Sum)>::from_iter(launchers.finish(&names).map(owned)))
        };
        parallel::each(users.len(), launched, |_, all| {
            for (name, region, more) in all {
                let work = gpus.work.entry(name).or_default();
                work.sum.merge(more);
                if let Some(region) = region {
                    let sum = work.by_region.entry(region).or_default();
                    *sum = sum.saturating_add(more.ns);
                }
            }
        })?;
        Ok(Self { idle: idle.times(timelines, &path.waits)?, ..gpus })
    }

    /// What the launching threads did while the devices were idle, the longest first.
    pub fn idle_in(&self) -> Vec<(&str, u64)> {
        self.idle.regions()
    }

    /// The work with the most time first.
    pub fn longest_work(&self) -> Vec<(&String, &Work)> {
        let mut all = Vec::from_iter(&self.work);
        all.sort_by_key(|it| Reverse(it.1.sum.ns));
        all
    }
}

/// Two passes over a process's events: one for its devices' steady steps, and one through those.
fn walk(
    timelines: &Timelines<'_>,
    process: usize,
    idle: &mut Stretches,
) -> Result<Vec<(DeviceId, Use)>, Error> {
    let (stream, mut queues, mut recurrences) =
        (&timelines.stream, Queues::default(), BTreeMap::<_, Recurrence>::new());
    let mut steps = Steps::default();
    // A timeline that was cut is judged by its longer part.
    let (life, gap) = (&timelines.outlines[process].time, timelines.outlines[process].gap.clone());
    let kept = gap.map_or(0..u64::MAX, |gap| {
        match gap.start.saturating_sub(life.start) >= life.end.saturating_sub(gap.end) {
            true => 0..gap.start,
            false => gap.end..u64::MAX,
        }
    });
    for event in stream.events_of(process)? {
        let event = event?;
        match event.kind {
            _ if !kept.contains(&event.ns) => {}
            Kind::Work(work) => {
                recurrences.entry(queues.device(&event, work, &stream.names)).or_default().add(&event)
            }
            Kind::Step => steps.add(event.ns),
            _ => {}
        }
    }
    let start = |it: &Recurrence| {
        let (steady, is_steady) = (it.steady().unwrap_or(it.whole()), it.steady().is_some());
        Walk::new(match steps.from(steady.start) {
            Some((time, steps)) => Use { time, is_steady: true, steps, ..Use::default() },
            None => Use { time: steady, is_steady, ..Use::default() },
        })
    };
    let (mut walks, mut recent) =
        (BTreeMap::from_iter(recurrences.iter().map(|(&id, it)| (id, start(it)))), Recent::default());
    for event in stream.events_of(process)? {
        let event = event?;
        match event.kind {
            Kind::Wait(wait) if wait.awaited == Awaited::Device && wait.cause.is_some() => {
                let caller = event.text("caller", &stream.names);
                let waits = &mut recent.synchronizes;
                waits.drain(..waits.len().saturating_sub(MOST_WAITS));
                waits.push(Synchronize { call: (event.name, caller), time: event.ns..event.end_ns() });
            }
            Kind::Wait(Wait { thread, cause: Some(cause), .. }) => {
                let wakes = recent.wakes.entry(thread).or_insert([cause; 2]);
                *wakes = [cause, wakes[0]];
            }
            Kind::Work(work) => {
                let walk = walks.get_mut(&queues.device(&event, work, &stream.names));
                walk.into_iter().for_each(|it| it.add(&event, work, &stream.names, &recent, idle));
            }
            _ => {}
        }
    }
    Ok(walks.into_iter().map(|(id, it)| (id, it.found)).collect())
}
