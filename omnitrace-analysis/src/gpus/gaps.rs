//! Walks one device's work in order, and gives each idle gap one reason.
//!
//! A host that waits for the device could have been launching instead. So the time of each such wait pays for the gaps that
//! follow it. What is left of a gap is the host's being slow: between launches if it is short, and at other work if long.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::critical_path::Stretches;
use crate::device::is_kernel;
use crate::stream::{Actor, Cause, Event, NameId, Names, Value, Work};
use crate::sum::Sum;

/// Frameworks take some tens of microseconds for each operator. A longer gap has something else in it.
const LONG_NS: u64 = 200_000;
/// Work on an idle device begins sooner after its launch.
const LATENCY_NS: u64 = 30_000;

/// The marks of the host's time in long gaps, and in short ones.
pub const STARVING: u32 = 0;
pub const LAUNCHING: u32 = 1;

/// A call that has waited, with the line that made it if that is known.
pub type Call = (NameId, Option<String>);

/// How a device has spent the time that is judged.
#[derive(Clone, Debug, Default)]
pub struct Use {
    /// That time: its steady steps, or else from its first work to its last.
    pub time: Range<u64>,
    /// Whether it has such steps.
    pub is_steady: bool,
    /// How many they are, if the program marks them; else 0.
    pub steps: u64,
    /// With any work.
    pub busy_ns: u64,
    /// Its kernels, where those that run at once each count.
    pub kernels: Sum,
    /// Idle, since the host had waited for it. By the call, which counts once for each wait.
    pub(crate) after_waits: BTreeMap<Call, Sum>,
    /// Idle for short times, until the next launch.
    pub between_launches: Sum,
    /// Idle for long times, until the next launch.
    pub starved: Sum,
    /// The longest of those.
    pub(crate) longest_ns: u64,
    /// Idle, though the next work had been launched.
    pub queued_ns: u64,
    /// Copies from or to pageable memory, while no kernel ran.
    pub pageable: Sum,
    /// Their sizes, and their time by the call that has waited for them.
    pub(crate) pageable_bytes: u64,
    pub(crate) pageable_calls: BTreeMap<Call, u64>,
}

impl Use {
    /// All its idle time that follows the host's waits.
    pub fn after_waits_ns(&self) -> u64 {
        self.after_waits.values().map(|it| it.ns).sum()
    }
}

pub struct Walk {
    pub found: Use,
    /// Up to when it has work, and kernels.
    ends_ns: [u64; 2],
    /// The wait that has last drained it, and how much of that has not paid for a gap.
    credit: Option<(Call, u64)>,
    /// The thread that has launched its last work.
    launcher: Option<Actor>,
}

/// One of the host's waits for a device.
pub struct Synchronize {
    pub call: Call,
    pub time: Range<u64>,
}

/// What the threads of a process have lately waited for.
#[derive(Default)]
pub struct Recent {
    pub synchronizes: Vec<Synchronize>,
    /// By thread: who has ended its last two waits. The last may have begun before the work that it has launched.
    pub wakes: FxHashMap<u32, [Cause; 2]>,
}

impl Walk {
    /// Judges the time that `found` has.
    pub fn new(found: Use) -> Self {
        Self { ends_ns: [found.time.start; 2], found, credit: None, launcher: None }
    }

    /// The launching thread's time in a gap goes to `idle`, marked with its reason.
    pub fn add(&mut self, event: &Event, work: Work, names: &Names, recent: &Recent, idle: &mut Stretches) {
        let (begin_ns, end_ns) =
            (event.ns.max(self.found.time.start), event.end_ns().min(self.found.time.end));
        if begin_ns >= self.found.time.end || end_ns <= self.found.time.start {
            return;
        }
        if begin_ns > self.ends_ns[0] {
            self.add_gap(self.ends_ns[0]..begin_ns, work.launch, recent, idle);
        }
        self.launcher = work.launch.map(|it| it.by);
        self.found.busy_ns += end_ns.saturating_sub(begin_ns.max(self.ends_ns[0]));
        self.ends_ns[0] = self.ends_ns[0].max(end_ns);
        if is_kernel(&names[event.name].text) {
            self.found.kernels.add(event.duration_ns);
            self.ends_ns[1] = self.ends_ns[1].max(end_ns);
        } else if event.field("pageable", names).is_some() {
            let exposed_ns = end_ns.saturating_sub(begin_ns.max(self.ends_ns[1]));
            self.found.pageable.add(exposed_ns);
            if let Some(&Value::Integer(bytes)) = event.field("bytes", names) {
                self.found.pageable_bytes = self.found.pageable_bytes.saturating_add(bytes as u64);
            }
            if let Some(wait) = recent.synchronizes.iter().rfind(|it| it.time.contains(&begin_ns)) {
                *self.found.pageable_calls.entry(wait.call.clone()).or_default() += exposed_ns;
            }
        }
    }

    fn add_gap(&mut self, gap: Range<u64>, launch: Option<Cause>, recent: &Recent, idle: &mut Stretches) {
        // The host has done its part soon after the launch has begun. The rest is the device's.
        let ready_ns = launch.map_or(0, |it| it.ns.saturating_add(LATENCY_NS)).clamp(gap.start, gap.end);
        self.found.queued_ns += gap.end - ready_ns;
        let (ns, gap) = (ready_ns - gap.start, gap.start..ready_ns);
        let Some(Cause { by: Actor::Thread(thread), .. }) = launch.filter(|_| ns > 0) else { return };
        if let Some(wait) =
            recent.synchronizes.iter().rfind(|it| it.time.start < gap.start && gap.start <= it.time.end)
        {
            self.credit = Some((wait.call.clone(), gap.start - wait.time.start));
            self.found.after_waits.entry(wait.call.clone()).or_default().count += 1;
        }
        let mut left_ns = ns;
        // A gap that is far longer than the wait would still be there without it.
        if let Some((call, credit_ns)) = self.credit.as_mut().filter(|it| ns < LONG_NS || ns <= 2 * it.1) {
            let paid_ns = ns.min(*credit_ns);
            (*credit_ns, left_ns) = (*credit_ns - paid_ns, ns - paid_ns);
            self.found.after_waits.entry(call.clone()).or_default().ns += paid_ns;
        }
        match left_ns {
            0 => {}
            1..LONG_NS => self.found.between_launches.add(left_ns),
            _ => {
                self.found.starved.add(left_ns);
                self.found.longest_ns = self.found.longest_ns.max(left_ns);
            }
        }
        // Where the last launcher has handed over to this one, as PyTorch does for the backward pass, the gap is its own
        // until then.
        let handover = recent
            .wakes
            .get(&thread.thread)
            .into_iter()
            .flatten()
            .find(|it| Some(it.by) == self.launcher && gap.contains(&it.ns));
        let (earlier, handover_ns) = match handover {
            Some(&Cause { ns, by: Actor::Thread(earlier) }) => (earlier, ns),
            _ => (thread, gap.start),
        };
        let reason = if left_ns >= LONG_NS { STARVING } else { LAUNCHING };
        for (time, mark) in [(gap.start..gap.end - left_ns, None), (gap.end - left_ns..gap.end, Some(reason))]
        {
            idle.add(earlier, time.start..time.end.min(handover_ns), mark);
            idle.add(thread, time.start.max(handover_ns)..time.end, mark);
        }
    }
}
