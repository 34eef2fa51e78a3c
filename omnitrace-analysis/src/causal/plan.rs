//! Chooses the next experiments: where the answer is still uncertain, and no others.
//!
//! First short experiments rank the targets, at one speed-up. A target drops out once it surely cannot be among the best. The
//! rest get longer ones, at every speed-up. A queue that is still filling or draining flatters a short experiment, so if a
//! target's longer ones disagree with its shorter ones, they grow again.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use omnitrace_journal::format::experiment::{Target, WHOLE_RUN};
use omnitrace_journal::orders::{Step, Subject};
use omnitrace_settings::Settings;

use super::estimate::{Estimate, FEWEST};
use super::prediction::{Candidate, NOTABLE, Prediction, ranking_percent};

/// Each grade is so many times as long as the one before, up to the last.
const GROWTH: u64 = 4;
const LAST_GRADE: u8 = 3;
/// So many targets get a curve.
const MOST_CURVES: usize = 3;
/// The errors, in percent, that settle a point of a curve, any other gain, and one that is far behind the best.
const ERRORS: [f64; 3] = [2.0, 3.0, 5.0];
/// With so many experiments of the first grade, or of a later one, a gain is as certain as the program's noise allows.
const MOST_EXPERIMENTS: [usize; 2] = [24, 12];
/// So many experiments share the baselines around them.
const BETWEEN_BASELINES: usize = 2;

/// What the next experiments are for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// To tell which targets matter.
    Ranking,
    /// The same, though their order is sure by now.
    Ordered,
    /// To tell how much those do, at each speed-up.
    Curves,
    /// Nothing is uncertain enough for more.
    Settled,
}

/// A target's number, a speed-up and a grade.
type Arm = (usize, u8, u8);

/// Plans the rounds of one command.
pub struct Planner {
    percents: Vec<u8>,
    length_ns: u64,
    seed: u64,
}

impl Planner {
    /// `seed` orders the experiments, unless the settings have one.
    pub fn new(settings: &Settings, seed: u64) -> Self {
        let percents = settings.causal_fixed_speedup.0.iter().copied().filter(|&it| it > 0).collect();
        let seed = Some(settings.causal_random_seed.0 as u64).filter(|&it| it != 0).unwrap_or(seed);
        Self { percents, length_ns: settings.causal_length.0.as_nanos() as u64, seed }
    }

    /// The next round, with its baselines. `pass_ns` is the time between two passes of the goal's point.
    pub fn round(&mut self, subject: &Subject, known: &Prediction, pass_ns: u64) -> (Stage, Vec<Step>) {
        let (stage, arms) = self.uncertain(subject, known);
        (stage, self.steps(arms, pass_ns))
    }

    /// A round of each target at each speed-up, whatever is known.
    pub fn every_arm(&mut self, subject: &Subject, pass_ns: u64) -> Vec<Step> {
        let targets = 0..subject.targets.len();
        let arms = targets.flat_map(|target| self.percents.iter().map(move |&percent| (target, percent, 1)));
        let mut arms = Vec::from_iter(arms);
        self.shuffle(&mut arms);
        arms.truncate(4 * BETWEEN_BASELINES);
        self.steps(arms, pass_ns)
    }

    /// For a whole run at the one speed-up of the settings: the target that has had the fewest of those.
    pub fn neediest(&self, subject: &Subject, known: &Prediction) -> Step {
        let percent = self.percents.first().copied().unwrap_or(0);
        let count = |target| candidate(known, target).and_then(|it| it.at(percent)).map_or(0, |it| it.count);
        let target = (0..).zip(&subject.targets).min_by_key(|it| count(it.1)).map_or(0, |it| it.0);
        Step { target, percent, grade: 0, lengths_ns: [0; 2] }
    }

    fn uncertain(&self, subject: &Subject, known: &Prediction) -> (Stage, Vec<Arm>) {
        if self.percents.is_empty() {
            return (Stage::Settled, Vec::new());
        }
        let main = ranking_percent(self.percents.iter().copied());
        let results = Vec::from_iter(subject.targets.iter().map(|it| candidate(known, it)));
        let rank_of = |at: usize| results[at].and_then(|it| it.at(main));
        let bounds = |at: usize| rank_of(at).and_then(Estimate::interval);
        let best = (0..results.len()).filter_map(bounds).map(|it| it[0]).fold(0.0, f64::max);
        let is_placed = |&at: &usize| {
            bounds(at).zip(rank_of(at)).is_some_and(|([low, high], it)| {
                let is_clear = high < best / 2.0 || low > NOTABLE.max(it.gain / 2.0);
                is_settled(it, ERRORS[if is_clear { 2 } else { 1 }]) || it.grade > 0
            })
        };
        let unplaced = Vec::from_iter((0..results.len()).filter(|at| !is_placed(at)).map(|at| (at, main, 0)));
        if !unplaced.is_empty() {
            // Nothing can be said of a target before it has had a few experiments, so those are ordered together.
            let lacking = |arm: &Arm| FEWEST.saturating_sub(rank_of(arm.0).map_or(0, |it| it.count)).max(1);
            let arms = unplaced.iter().flat_map(|arm| std::iter::repeat_n(*arm, lacking(arm))).collect();
            // Gains can be in a sure order long before they are exact.
            let is_apart = |a: usize, b: usize| {
                bounds(a).zip(bounds(b)).is_some_and(|(a, b)| a[0] > b[1].max(0.0) || b[0] > a[1].max(0.0))
            };
            let is_ranked = |arm: &Arm| {
                results.len() > 1 && (0..results.len()).all(|it| it == arm.0 || is_apart(arm.0, it))
            };
            return (if unplaced.iter().all(is_ranked) { Stage::Ordered } else { Stage::Ranking }, arms);
        }

        let gain = |at: usize| rank_of(at).map_or(0.0, |it| it.gain.abs());
        let matters = |&at: &usize| {
            gain(at) >= NOTABLE && bounds(at).is_some_and(|[low, high]| low > 0.0 || high < 0.0)
        };
        let mut promising = Vec::from_iter((0..results.len()).filter(matters));
        promising.sort_by(|&a, &b| gain(b).total_cmp(&gain(a)));
        let mut arms = Vec::new();
        for (at, result) in promising.into_iter().take(MOST_CURVES).filter_map(|at| Some((at, results[at]?)))
        {
            let grade = if subject.goal.point == WHOLE_RUN { 0 } else { needed_grade(result, main) };
            let is_known =
                |&percent: &u8| graded(result, percent, grade).is_some_and(|it| is_settled(it, ERRORS[0]));
            // The grade is not final before the ranking speed-up has been tried at it.
            let is_final = graded(result, main, grade).is_some_and(|it| it.count >= FEWEST);
            let percents =
                self.percents.iter().copied().filter(|&it| (is_final || it == main) && !is_known(&it));
            arms.extend(percents.map(|percent| (at, percent, grade)));
        }
        (if arms.is_empty() { Stage::Settled } else { Stage::Curves }, arms)
    }

    /// A fixed order could fall in step with the program.
    fn shuffle(&mut self, arms: &mut [Arm]) {
        self.seed = self.seed.wrapping_add(1);
        let mut repeats = HashMap::<Arm, usize>::new();
        arms.sort_by_cached_key(|arm| {
            let (mut hasher, repeat) =
                (DefaultHasher::new(), *repeats.entry(*arm).and_modify(|it| *it += 1).or_default());
            (self.seed, arm, repeat).hash(&mut hasher);
            (arm.2, repeat, hasher.finish())
        });
    }

    fn steps(&mut self, mut arms: Vec<Arm>, pass_ns: u64) -> Vec<Step> {
        self.shuffle(&mut arms);
        let step = |(target, percent, grade): Arm| {
            let length_ns =
                self.length_ns.saturating_mul(GROWTH.pow(grade.into())).max(pass_ns.saturating_mul(3));
            Step { target: target as u8, percent, grade, lengths_ns: [length_ns / 2, length_ns] }
        };
        let baseline = |arm: &Arm| step((arm.0, 0, arm.2));
        let groups = arms
            .chunks(BETWEEN_BASELINES)
            .flat_map(|it| it.iter().copied().map(step).chain(it.last().map(baseline)));
        arms.first().map(baseline).into_iter().chain(groups).collect()
    }
}

fn candidate<'a>(known: &'a Prediction, target: &Target) -> Option<&'a Candidate> {
    known.candidates.iter().find(|it| it.target == *target)
}

fn graded(candidate: &Candidate, percent: u8, grade: u8) -> Option<&Estimate> {
    candidate.graded.iter().find(|it| (it.by_percent, it.grade) == (percent, grade))
}

fn is_settled(estimate: &Estimate, wanted_error: f64) -> bool {
    estimate.error.is_some_and(|it| it <= wanted_error)
        || estimate.count >= MOST_EXPERIMENTS[usize::from(estimate.grade > 0)]
}

/// The first grade after 0 that does not contradict the one before it.
fn needed_grade(candidate: &Candidate, percent: u8) -> u8 {
    let contradicts = |grade: u8| {
        let [shorter, longer] = [grade - 1, grade].map(|it| graded(candidate, percent, it));
        let errors = shorter?.error?.hypot(longer?.error?);
        Some((shorter?.gain - longer?.gain).abs() > errors.max(ERRORS[1]))
    };
    (1..LAST_GRADE).find(|&it| contradicts(it) != Some(true)).unwrap_or(LAST_GRADE)
}
