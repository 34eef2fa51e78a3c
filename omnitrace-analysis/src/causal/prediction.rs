//! The targets, ranked by what a speed-up of each would be worth.

use std::collections::BTreeMap;

use omnitrace_journal::format::experiment::{Goal, Sort, Target, WHOLE_RUN};
use omnitrace_report::duration;

use super::estimate::Estimate;
use super::series::Series;

/// Targets are ranked by the speed-up that is nearest to this one.
const RANKING_PERCENT: u8 = 50;
/// A smaller change, in percent, is not worth anybody's work.
pub const NOTABLE: f64 = 2.0;
/// A gain with a larger error than this, and than half of itself, says little.
const VAGUE: f64 = 5.0;
/// A sample fakes the speed-up of a whole period at once, so a unit of progress must span several.
const FEWEST_SAMPLES_A_PASS: f64 = 2.0;

/// One target's results.
pub struct Candidate {
    /// What it is.
    pub target: Target,
    /// By speed-up. Each is from the longest grade of experiments that is not vague, or else from the surest.
    pub estimates: Vec<Estimate>,
    /// Every grade's, by speed-up and grade.
    pub(super) graded: Vec<Estimate>,
}

/// What a series says of one goal.
pub struct Prediction {
    /// What is to be improved.
    pub goal: Goal,
    /// Its figure in the baselines: the time between two passes, or their latency.
    pub usual_ns: Option<f64>,
    /// The speed-up by which the candidates are ranked.
    pub ranking_percent: u8,
    /// The most promising first.
    pub candidates: Vec<Candidate>,
    /// What the reader must know.
    pub notes: Vec<String>,
}

/// Of some speed-ups, the one to rank by.
pub fn ranking_percent(all: impl Iterator<Item = u8>) -> u8 {
    all.filter(|&it| it > 0).min_by_key(|it| it.abs_diff(RANKING_PERCENT)).unwrap_or(RANKING_PERCENT)
}

impl Candidate {
    /// Its estimate for this speed-up.
    pub fn at(&self, percent: u8) -> Option<&Estimate> {
        self.estimates.iter().find(|it| it.by_percent == percent)
    }

    /// Whether a speed-up would surely slow the program.
    pub fn has_contention(&self) -> bool {
        self.estimates.iter().any(|it| it.interval().is_some_and(|[_, high]| high < -NOTABLE))
    }

    /// Whether its gain at this speed-up is too uncertain to act on.
    pub fn lacks_data(&self, percent: u8) -> bool {
        self.at(percent).is_none_or(|it| it.error.is_none_or(|error| error > VAGUE.max(it.gain.abs() / 2.0)))
    }
}

impl Prediction {
    /// Any point that the experiments have watched can be the goal's.
    pub fn of(series: &Series, goal: Goal) -> Self {
        let (mut arms, mut usual) = (BTreeMap::<_, BTreeMap<_, Vec<_>>>::new(), (0.0, 0.0));
        for trial in series.trials(&goal) {
            let (it, (count, ns, usual_ns)) = (trial.experiment, trial.figures(&goal));
            arms.entry(&it.target)
                .or_default()
                .entry((it.percent, it.grade))
                .or_default()
                .push((ns, usual_ns));
            usual = (usual.0 + usual_ns, usual.1 + count as f64);
        }
        let candidate = |(target, arms): (&Target, BTreeMap<(u8, u8), Vec<_>>)| {
            let graded =
                Vec::from_iter(arms.iter().filter_map(|(&(by, grade), it)| Estimate::of(by, grade, it)));
            let best = |grades: &[Estimate]| {
                let error = |it: &Estimate| it.error.unwrap_or(f64::MAX);
                let surest = || grades.iter().rev().min_by(|a, b| error(a).total_cmp(&error(b)));
                grades.iter().rfind(|it| error(it) <= VAGUE).or_else(surest).copied()
            };
            let estimates = graded.chunk_by(|a, b| a.by_percent == b.by_percent).filter_map(best).collect();
            Candidate { target: target.clone(), estimates, graded }
        };
        let mut candidates =
            Vec::from_iter(arms.into_iter().map(candidate).filter(|it| !it.estimates.is_empty()));
        let ranking_percent =
            ranking_percent(candidates.iter().flat_map(|it| &it.estimates).map(|it| it.by_percent));
        // One that was not tried at that speed-up is taken to gain in proportion.
        let worth = |it: &Candidate| {
            let nearest = it.estimates.iter().min_by_key(|it| it.by_percent.abs_diff(ranking_percent));
            nearest.map_or(0.0, |it| it.gain / f64::from(it.by_percent))
        };
        candidates.sort_by(|a, b| worth(b).total_cmp(&worth(a)));
        let usual_ns = (usual.1 > 0.0).then(|| usual.0 / usual.1);
        let mut prediction = Self { goal, usual_ns, ranking_percent, candidates, notes: Vec::new() };
        prediction.notes = prediction.caveats(series);
        prediction
    }

    fn caveats(&self, series: &Series) -> Vec<String> {
        let mut notes = Vec::new();
        let vague = self.candidates.iter().filter(|it| it.lacks_data(self.ranking_percent)).count();
        if self.candidates.is_empty() || vague > 0 {
            let which = if vague > 0 { format!(" on {vague} of these") } else { String::new() };
            let cure = if self.goal.point == WHOLE_RUN { "" } else { "give the program more work, or " };
            notes.push(format!("there are too few data{which}: {cure}make more runs with -n, which add up"));
        }
        if self.candidates.iter().any(Candidate::has_contention) {
            notes.push(
                "contention: that code keeps its thread away from a lock or a queue, which a faster one would take from \
                 the threads that matter"
                    .into(),
            );
        }
        if series.has_outside_waits {
            notes.push(
                "other ranks and GPUs are not paused, so these gains hold only if they became as much faster; \
                 `omnitrace explain --what-if` on a plain run takes them into account"
                    .into(),
            );
        }
        let sampled = series.newest().filter(|it| it.target.sort != Sort::Region);
        if let Some((sample_ns, usual_ns)) = sampled.map(|it| it.sample_ns as f64).zip(self.usual_ns)
            && usual_ns < FEWEST_SAMPLES_A_PASS * sample_ns
        {
            notes.push(format!(
                "samples are {} apart, and a pass takes {}: if threads wait for one another that often, the gains are too \
                 low; --mode region has no such limit",
                duration(sample_ns),
                duration(usual_ns)
            ));
        }
        if series.left_out > 0 {
            notes.push(format!(
                "{} experiments from before a rebuild or a reset are left out",
                series.left_out
            ));
        }
        notes
    }
}
