//! Steers the experiments of one run from outside, while the program runs.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant, UNIX_EPOCH};

use anyhow::{Context, Result};
use indicatif::ProgressBar;
use omnitrace_analysis::Runs;
use omnitrace_analysis::causal::{Lack, Planner, Prediction, Scope, Series, Stage, survey};
use omnitrace_journal::format::experiment::Experiment;
use omnitrace_journal::orders::{Message, Orders, Results, Step, Subject};
use omnitrace_report::Escaped;
use omnitrace_settings::Settings;
use regex_lite::Regex;

use crate::stderr::say;

/// How often the results are looked for.
const POLL: Duration = Duration::from_millis(10);
/// The first survey comes after this time. Each later one comes after so many times as long: while there is no subject, and
/// once there is one, in case the program moves on to other code.
const FIRST_SURVEY: Duration = Duration::from_millis(100);
const SURVEY_GROWTH: [f64; 2] = [1.4, 8.0];
/// A round whose process has gone never ends. It is given up after so many times its length, and so much more.
const LOST: (u32, Duration) = (8, Duration::from_secs(3));

/// What the runs of one command share.
pub struct Campaign<'a> {
    pub folder: PathBuf,
    pub series_name: String,
    pub series: Series,
    pub launcher: Option<&'a Regex>,
    /// It makes every run that was asked for, and experiments to the end of each.
    pub is_fixed: bool,
    pub bar: ProgressBar,
}

/// The runs with one set of settings.
pub struct Steering {
    pub settings: Settings,
    scope: Scope,
    planner: Planner,
    /// With the time between two passes of its goal.
    pub subject: Result<(Subject, u64), Lack>,
    pub stage: Stage,
    /// A stage is announced once, even if noise takes the plan back for a round.
    furthest: Stage,
    /// End to end: the rest of the round.
    queue: VecDeque<Step>,
}

fn unix_ns() -> u64 {
    UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64
}

impl Steering {
    pub fn new(settings: Settings) -> Result<Self> {
        let (scope, planner) =
            (Scope::of(&settings).map_err(anyhow::Error::msg)?, Planner::new(&settings, unix_ns()));
        let (subject, stage) = (Err(Lack::Point(Vec::new())), Stage::Ranking);
        Ok(Self { settings, scope, planner, subject, stage, furthest: stage, queue: VecDeque::new() })
    }

    /// Looks at the newest run, unless that began longer ago than `age`. A subject stays until there is another.
    pub fn survey(&mut self, campaign: &Campaign<'_>, age: Duration, window: Duration) {
        let is_new = |runs: &Runs| {
            let since_ns = unix_ns().saturating_sub(age.as_nanos() as u64);
            runs.newest.processes.iter().any(|it| it.header().start_unix_ns >= since_ns)
        };
        let Some(runs) = Runs::find(&campaign.folder).ok().filter(is_new) else { return };
        let is_meant = |program: &str| campaign.launcher.is_none_or(|it| it.is_match(program));
        let found = survey(&runs.newest, (&self.settings, &self.scope), is_meant, window.as_nanos() as u64);
        if let (Ok((new, _)), Ok((old, _))) = (&found, &self.subject)
            && new.targets.iter().any(|it| !old.targets.contains(it))
        {
            self.furthest = Stage::Ranking;
        }
        if found.is_ok() || self.subject.is_err() {
            self.subject = found;
        }
    }

    /// Empty if there is no subject, or nothing left to learn.
    fn next_steps(&mut self, campaign: &Campaign<'_>) -> Vec<Step> {
        let Ok((subject, pass_ns)) = &self.subject else { return Vec::new() };
        let known = Prediction::of(&campaign.series, subject.goal.clone());
        if campaign.is_fixed && self.settings.causal_end_to_end {
            return vec![self.planner.neediest(subject, &known)];
        }
        let (stage, steps) = self.planner.round(subject, &known, *pass_ns);
        let is_news = stage > self.furthest && (self.furthest, stage) != (Stage::Ordered, Stage::Curves);
        show(campaign, &known, stage, is_news && self.settings.verbose >= 0);
        (self.stage, self.furthest) = (stage, self.furthest.max(stage));
        if steps.is_empty() && campaign.is_fixed { self.planner.every_arm(subject, *pass_ns) } else { steps }
    }

    fn order(&self, campaign: &Campaign<'_>, mailbox: &Path, round: u32, steps: Vec<Step>) -> Result<()> {
        let Ok((subject, _)) = &self.subject else { return Ok(()) };
        let orders = Orders { round, series: campaign.series_name.clone(), subject: subject.clone(), steps };
        orders.write(mailbox).with_context(|| format!("cannot write to {}", mailbox.display()))
    }

    /// End to end: leaves the next run its one experiment. Returns false if none is needed.
    pub fn prepare_whole_run(&mut self, campaign: &Campaign<'_>, mailbox: &Path) -> Result<bool> {
        if self.queue.is_empty() {
            self.queue = self.next_steps(campaign).into();
            // The run before is a baseline already.
            if !campaign.is_fixed
                && campaign.series.newest().is_some_and(|it| it.percent == 0 && self.is_goal_of(it))
            {
                self.queue.pop_front();
            }
        }
        let Some(step) = self.queue.pop_front() else { return Ok(self.subject.is_err()) };
        self.order(campaign, mailbox, 1, vec![step]).map(|()| true)
    }

    fn is_goal_of(&self, experiment: &Experiment) -> bool {
        self.subject.as_ref().is_ok_and(|it| it.0.goal == experiment.goal)
    }

    /// Orders round after round, until `running` is closed.
    pub fn steer(
        &mut self,
        campaign: &mut Campaign<'_>,
        mailbox: &Path,
        running: &Receiver<()>,
    ) -> Result<()> {
        let (start, rest) =
            (Instant::now(), |time| running.recv_timeout(time) == Err(RecvTimeoutError::Timeout));
        let (delay, duration) = (self.settings.causal_delay.0, self.settings.causal_duration.0);
        let known_for = if self.subject.is_ok() { SURVEY_GROWTH[1] } else { 1.0 };
        let (mut survey_at, mut round) = (delay + FIRST_SURVEY.mul_f64(known_for), 0);
        let mut is_running = rest(delay);
        while is_running && (duration.is_zero() || start.elapsed() < delay + duration) {
            if start.elapsed() >= survey_at {
                self.survey(campaign, start.elapsed(), start.elapsed().saturating_sub(delay));
                let growth = SURVEY_GROWTH[usize::from(self.subject.is_ok())];
                survey_at = delay + start.elapsed().saturating_sub(delay).mul_f64(growth);
            }
            let steps = self.next_steps(campaign);
            if steps.is_empty() && self.subject.is_ok() {
                break;
            }
            let (count, length_ns) = (steps.len(), steps.iter().flat_map(|it| it.lengths_ns).sum());
            let lost_at = Instant::now() + Duration::from_nanos(length_ns) * LOST.0 + LOST.1;
            round += 1;
            self.order(campaign, mailbox, round, steps)?;
            let mut results = None;
            is_running = rest(POLL);
            while is_running && count > 0 && Instant::now() < lost_at {
                results = Results::read(mailbox).filter(|it| it.round == round);
                if results.is_some() {
                    break;
                }
                is_running = rest(POLL);
            }
            let experiments = results.map(|it| it.experiments).unwrap_or_default();
            if is_running && experiments.len() < count {
                // The goal's point is passed no more.
                self.survey(campaign, start.elapsed(), LOST.1 / 3);
            }
            campaign.series.add(experiments);
        }
        Ok(())
    }
}

/// A terminal has a line that changes. A new stage is news anywhere.
fn show(campaign: &Campaign<'_>, known: &Prediction, stage: Stage, is_news: bool) {
    let best = known.candidates.first().and_then(|it| Some((it, it.at(known.ranking_percent)?)));
    let best = best.map(|(candidate, it)| {
        let name = Escaped(&candidate.target.name).cut(50);
        format!("; the best so far is {name}, with {:.0}% for {}%", it.gain, it.by_percent)
    });
    let state = format!("{} experiments{}", campaign.series.experiments().count(), best.unwrap_or_default());
    let news = match stage {
        Stage::Ranking => None,
        Stage::Ordered => Some("the ranking is settled"),
        _ if known.candidates.iter().any(|it| it.lacks_data(known.ranking_percent)) => {
            Some("the program's speed varies too much for a sure ranking")
        }
        Stage::Curves => Some("the ranking is settled"),
        Stage::Settled => Some("all is settled"),
    };
    if let Some(news) = news.filter(|_| is_news) {
        campaign.bar.suspend(|| say(format_args!("{news} after {state}")));
    }
    campaign.bar.set_message(state);
}
