//! Replays the journals for their stack samples, where a name is that of no region or kernel.

use omnitrace_journal::format::record::Sample;
use omnitrace_journal::replay::{Names, Timeline};
use omnitrace_report::{Symbols, is_called};
use rustc_hash::FxHashMap;

use super::change::{self, Changes, Mask, Speeds, Subject, Survey};
use super::steps::{Step, Steps, Writer};
use crate::activity::{Place, Role, is_outlined, telling_frame};
use crate::stream::ThreadId;
use crate::timelines::Timelines;
use crate::{Error, parallel};

/// The sampled time of what the critical path calls by each name, by the changes that apply to it.
#[derive(Default)]
pub struct SampledTimes(FxHashMap<(u32, Box<str>), Times>);

type Times = Vec<(Mask, f64)>;

impl SampledTimes {
    /// The part that is left of a process's time under a name.
    pub fn left(&self, process: u32, name: &str, speeds: &Speeds) -> f64 {
        self.0.get(&(process, name.into())).map_or(1.0, |times| {
            let [left_ns, ns] =
                times.iter().fold([0.0; 2], |sums, it| [sums[0] + it.1 * speeds.left(it.0), sums[1] + it.1]);
            left_ns / ns
        })
    }
}

/// Looks for the `wanted` changes.
pub fn add(
    timelines: &Timelines<'_>,
    changes: Changes<'_>,
    wanted: Mask,
    steps: &Steps,
    survey: &mut Survey,
) -> Result<SampledTimes, Error> {
    let has_samples = |it: &u32| wanted != 0 && timelines.outlines[*it as usize].has_samples;
    let (processes, mut sampled_times) =
        (Vec::from_iter(timelines.members.iter().copied().filter(has_samples)), SampledTimes::default());
    let read = |at: usize| {
        let (process, (masks, times)) = (processes[at], Default::default());
        let journal = &timelines.run.processes[process as usize].journal;
        let (steps, survey, symbols) =
            (steps.writer(process), Survey::new(changes), Symbols::open(journal.path()));
        let mut reader = Reader { timelines, changes, wanted, process, steps, survey, symbols, masks, times };
        let names = journal.replay(&mut reader).names;
        let named = |((place, mask), ns): ((Place, Mask), f64)| {
            (place.activity(&names, &mut reader.symbols).name, mask, ns)
        };
        Ok((reader.survey, Vec::from_iter(reader.times.into_iter().map(named))))
    };
    parallel::each(processes.len(), read, |at, (more, times)| {
        survey.merge(more);
        for (name, mask, ns) in times {
            sampled_times.0.entry((processes[at], name)).or_default().push((mask, ns));
        }
    })?;
    Ok(sampled_times)
}

struct Reader<'a> {
    timelines: &'a Timelines<'a>,
    changes: Changes<'a>,
    wanted: Mask,
    process: u32,
    steps: Writer<'a>,
    survey: Survey,
    symbols: Symbols,
    /// By frame.
    masks: FxHashMap<u64, Mask>,
    times: FxHashMap<(Place, Mask), f64>,
}

impl Reader<'_> {
    /// The changes that name the function at a frame, or one that is inlined there.
    fn mask(&mut self, frame: u64, names: &Names) -> Mask {
        *self.masks.entry(frame).or_insert_with(|| {
            let mut all = 0;
            for id in self.symbols.functions(frame, names).to_vec() {
                let name = &*self.symbols.all()[id as usize].name;
                let mask = self.wanted & self.changes.mask(|wanted| is_called(name, wanted));
                change::each(mask).for_each(|at| self.survey.found[at].is(Subject::Function, name));
                self.survey.known.insert(name.into());
                all |= mask;
            }
            all
        })
    }

    /// What the critical path charges a sample's time to.
    fn place(&mut self, regions: &[u64], frames: &[u64], names: &Names) -> Option<Place> {
        let enter = |around, &name: &u64| Some(Place::of(name as u32, Role::of(name as u32, names), around));
        let (region, frame) = (regions.iter().fold(None, enter), telling_frame(frames, names));
        let is_by_frame = |role| {
            matches!(role, Role::Parallel | Role::Single)
                && frame.is_some_and(|it| !is_outlined(self.symbols.name(it, names)))
        };
        match region {
            Some((place, role)) if !{ is_by_frame }(role) => Some(place),
            _ => frame.map(Place::Frame),
        }
    }
}

impl Timeline for Reader<'_> {
    fn sample_in(&mut self, regions: &[u64], sample: &Sample, frames: &[u64], names: &Names) {
        let mask = frames.iter().fold(0, |mask, &frame| mask | self.mask(frame, names));
        let (id, weight_ns) =
            (ThreadId { process: self.process, thread: sample.thread as u32 }, sample.wall_ns.max(1));
        for at in change::each(mask) {
            self.survey.found[at].add(1, weight_ns);
            self.survey.found[at].in_threads_of.extend((id.thread != 0).then_some(id.process));
        }
        if let Some(place) = self.place(regions, frames, names) {
            *self.times.entry((place, mask)).or_default() += weight_ns as f64;
        }
        self.steps.add(self.timelines.time_of(self.process, sample.ns), Step::Sample(id, weight_ns, mask));
    }

    fn wants_slow_calls(&self) -> bool {
        false
    }
}
