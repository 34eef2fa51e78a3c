//! The experiments that a folder holds, each with the baselines around it.

use omnitrace_journal::format::experiment::{Experiment, Goal, WHOLE_RUN};
use omnitrace_journal::replay::NoTimeline;

use crate::{Run, Runs};

/// Experiments that add up.
#[derive(Clone, Default)]
pub struct Series {
    /// Each list is of one round or one process, in order.
    batches: Vec<Vec<Experiment>>,
    /// How many experiments of other series the folder has.
    pub left_out: usize,
    /// Whether any was made in a job of several ranks, or beside a GPU.
    pub has_outside_waits: bool,
}

/// An experiment, and what it is compared with.
pub struct Trial<'a> {
    /// It has a speed-up.
    pub experiment: &'a Experiment,
    /// The nearest before it and after it. The machine's speed drifts, and the program's too.
    pub baselines: Vec<&'a Experiment>,
}

impl Series {
    /// That of the newest experiment in these runs.
    pub fn of(runs: &Runs) -> Self {
        Self::of_runs(runs.older.iter().chain([&runs.newest]))
    }

    /// The same for some runs.
    pub fn of_runs<'a>(runs: impl IntoIterator<Item = &'a Run>) -> Self {
        let mut all = Vec::new();
        for run in runs {
            let has_ranks = run.processes.iter().any(|it| it.header().rank.is_some_and(|rank| rank > 0));
            let causal =
                run.processes.iter().filter(|it| it.header().settings.iter().any(|it| it.0 == "USE_CAUSAL"));
            for replay in causal.map(|it| it.journal.replay(&mut NoTimeline)) {
                let is_work = |&id: &u32| {
                    replay.names.get(id).quantity.as_ref().is_some_and(|it| &*it.source == "gpu_kernels")
                };
                let has_outside_waits = has_ranks || replay.counters.keys().any(is_work);
                all.push((replay.experiments, has_outside_waits));
            }
        }
        let newest =
            all.iter().flat_map(|it| &it.0).max_by_key(|it| it.end_unix_ns).map(|it| it.series.clone());
        let mut series = Self::default();
        for (batch, has_outside_waits) in all {
            if batch.first().map(|it| &it.series) == newest.as_ref() {
                series.has_outside_waits |= has_outside_waits;
                series.add(batch);
            } else {
                series.left_out += batch.len();
            }
        }
        series
    }

    /// A new series, which leaves this one's experiments out.
    pub fn reset(self) -> Self {
        Self { left_out: self.left_out + self.experiments().count(), ..Self::default() }
    }

    /// With the experiments of later runs.
    pub fn followed_by(mut self, later: Self) -> Self {
        (self.left_out, self.has_outside_waits) =
            (self.left_out + later.left_out, self.has_outside_waits || later.has_outside_waits);
        later.batches.into_iter().for_each(|batch| self.add(batch));
        self
    }

    /// Adds those of one round or one process. Whole runs are all compared with one another.
    pub fn add(&mut self, batch: Vec<Experiment>) {
        let is_whole = |batch: &[Experiment]| batch.first().is_some_and(|it| it.goal.point == WHOLE_RUN);
        match self.batches.iter_mut().find(|it| is_whole(it) && is_whole(&batch)) {
            Some(runs) => {
                runs.extend(batch);
                runs.sort_by_key(|it| it.end_unix_ns);
            }
            None => self.batches.push(batch),
        }
    }

    /// All of them, baselines too.
    pub fn experiments(&self) -> impl Iterator<Item = &Experiment> {
        self.batches.iter().flatten()
    }

    /// The last one made.
    pub fn newest(&self) -> Option<&Experiment> {
        self.experiments().max_by_key(|it| it.end_unix_ns)
    }

    /// Those that have a speed-up and a baseline, and in which this goal's point was passed.
    pub fn trials(&self, goal: &Goal) -> Vec<Trial<'_>> {
        let has_point = |it: &&Experiment| it.progress.iter().any(|it| it.point == goal.point);
        let mut trials = Vec::new();
        for batch in &self.batches {
            for (at, experiment) in batch.iter().enumerate().filter(|it| it.1.percent > 0 && has_point(&it.1))
            {
                let is_baseline = |it: &&Experiment| it.percent == 0;
                let around = [batch[..at].iter().rfind(is_baseline), batch[at..].iter().find(is_baseline)];
                let baselines = Vec::from_iter(around.into_iter().flatten().filter(has_point));
                trials.extend((!baselines.is_empty()).then_some(Trial { experiment, baselines }));
            }
        }
        trials
    }
}

impl Trial<'_> {
    /// How often the goal's point was passed, the virtual time that this took, and what it takes in the baselines.
    pub fn figures(&self, goal: &Goal) -> (u64, f64, f64) {
        let sum = |experiments: &[&Experiment]| {
            let passes = experiments.iter().flat_map(|it| &it.progress).filter(|it| it.point == goal.point);
            passes.fold((0, 0.0), |(count, ns): (u64, f64), it| {
                (
                    count.saturating_add(it.count),
                    ns + if goal.is_latency { it.latency_ns } else { it.span_ns } as f64,
                )
            })
        };
        let ((count, ns), (usual_count, usual_ns)) = (sum(&[self.experiment]), sum(&self.baselines));
        (count, ns, usual_ns * count as f64 / usual_count.max(1) as f64)
    }
}
