//! Goes through the steps, and hands what each gives to those who take it.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::change::Speeds;
use super::devices::Devices;
use super::moment::Moment;
use super::shares::Shares;
use super::steps::{Step, Token, WaitKind};
use super::threads::Threads;
use super::trail::Trail;
use crate::Error;
use crate::sorter::Sorted;
use crate::stream::{Actor, ThreadId};
use crate::timelines::Timelines;

pub struct Replayed {
    /// The end of the last process.
    pub end: Moment,
    pub trail: Trail,
    pub unmet_kernels: u64,
}

/// With samples it takes two passes, of which the first learns what those stand for.
pub fn run(
    timelines: &Timelines<'_>,
    steps: &Sorted<Step>,
    speeds: &Speeds,
    has_samples: bool,
    keeps_trail: bool,
) -> Result<Replayed, Error> {
    let mut shares = Shares::default();
    if has_samples {
        shares.is_learning = true;
        pass(timelines, steps, speeds, &mut shares, false)?;
        shares.is_learning = false;
    }
    pass(timelines, steps, speeds, &mut shares, keeps_trail)
}

fn pass(
    timelines: &Timelines<'_>,
    steps: &Sorted<Step>,
    speeds: &Speeds,
    shares: &mut Shares,
    keeps_trail: bool,
) -> Result<Replayed, Error> {
    let mut threads = Threads::new(timelines, speeds, shares, Trail::new(keeps_trail));
    let mut devices = Devices::new(speeds);
    // When all of each has been given, and how many have yet to take it.
    let mut tokens = FxHashMap::<Token, (Option<Moment>, u64)>::default();
    for entry in steps.read()? {
        let ((ns, _), step) = entry?;
        match step {
            Step::Gives { by, token, takers } => {
                let now = match by {
                    Actor::Thread(id) => Some(threads.now(id, ns)),
                    Actor::Work(id) => devices.now(id, ns),
                };
                let (given, left) = tokens.entry(token).or_default();
                now.into_iter().for_each(|now| now.join(given));
                *left += u64::from(takers);
            }
            Step::Takes { who, token, delay_ns } => {
                let Entry::Occupied(mut entry) = tokens.entry(token) else { continue };
                let (given, left) = *entry.get();
                if left > 1 {
                    entry.get_mut().1 -= 1
                } else {
                    _ = entry.remove()
                }
                let Some(mut given) = given else { continue };
                if delay_ns > 0 {
                    given.advance(given.ns + delay_ns, 0.0);
                }
                match who {
                    Actor::Thread(id) => threads.take(id, ns, given),
                    Actor::Work(id) => devices.take(id, given),
                }
            }
            Step::Pace(id, mask) => threads.pace(id, ns, mask),
            Step::WaitBegins(id, manner, mask) => threads.begin_wait(id, ns, manner, mask),
            Step::WaitEnds(id, manner) => {
                if manner == WaitKind::Launch {
                    devices.room(id.process).into_iter().for_each(|made| threads.take_room(id, made));
                }
                threads.end_wait(id, ns, manner);
            }
            Step::Interrupted(id) => threads.interrupt(id, ns),
            Step::Rests(id) => threads.rest(id, ns),
            Step::Sample(id, weight_ns, mask) => threads.sample(id, ns, weight_ns, mask),
            Step::Launches(id) => devices.launch(id.process, id.thread),
            Step::WorkBegins(piece) => {
                let ready = devices
                    .ready(piece, ns, |thread| threads.now(ThreadId { process: piece.process, thread }, ns));
                devices.begin(piece, ns, ready, &mut threads.trail);
            }
            Step::WorkEnds(id) => devices.end(id, ns, &mut threads.trail),
        }
    }
    let ends = timelines.members.iter().map(|&process| {
        threads.now(ThreadId { process, thread: 0 }, timelines.outlines[process as usize].time.end)
    });
    let end = ends.reduce(Moment::and).unwrap_or_default();
    Ok(Replayed { end, trail: threads.trail, unmet_kernels: devices.unmet_kernels })
}
