//! Makes the experiments that `omnitrace causal` orders, one after another, and records each.

use std::path::PathBuf;
use std::time::UNIX_EPOCH;

use omnitrace_journal::format::codec;
use omnitrace_journal::format::experiment::{Experiment, Progress, Sort, WHOLE_RUN};
use omnitrace_journal::format::name::USER;
use omnitrace_journal::format::record::Kind;
use omnitrace_journal::orders::{self, Code, Message, Orders, Results, Step};
use omnitrace_recorder::os;
use omnitrace_recorder::virtual_time::{self, Passes, Watched};
use omnitrace_settings::{Environment, Launch};

use crate::link;

/// The passes of the goal that settling and measuring each take at least. The first may have begun in the experiment before.
const FEWEST_PASSES: [u64; 2] = [2, 3];
/// A round is given up if one phase takes so many times as long as it should, and so much more.
const STALLED: (u64, u64) = (4, 1_000_000_000);

/// The clocks and the progress at one moment.
struct Reading {
    ns: u64,
    lead_ns: u64,
    passes: Vec<Passes>,
}

struct Round {
    orders: Orders,
    done: Vec<Experiment>,
    /// 0 while the program settles, and 1 while it is measured.
    phase: usize,
    since: Reading,
}

pub struct Experimenter {
    folder: PathBuf,
    program: String,
    sample_ns: u64,
    last_round: u32,
    round: Option<Round>,
}

impl Experimenter {
    /// On a thread of the host.
    pub fn new(sample_ns: u64) -> Option<Self> {
        let Some(folder) = std::env::var_os(orders::VARIABLE) else {
            os::say("no experiments are made: start the program with `omnitrace causal`");
            return None;
        };
        let program = Launch::current(&Environment::current()).tag().into();
        Some(Self { folder: folder.into(), program, sample_ns, last_round: 0, round: None })
    }

    /// The running round's number, and where its targets are.
    pub fn code(&self) -> Option<(u32, &[Code])> {
        self.round.as_ref().map(|it| (it.orders.round, &it.orders.subject.code[..]))
    }

    pub fn turn(&mut self, is_last: bool) {
        let Some(round) = &mut self.round else {
            (!is_last).then(|| self.take_orders());
            return;
        };
        if round.advance(is_last, self.sample_ns) || is_last {
            virtual_time::select(0, 0);
            let results = Results { round: round.orders.round, experiments: std::mem::take(&mut round.done) };
            os::with_private_files(|| results.write(&self.folder).ok());
            self.round = None;
        }
    }

    fn take_orders(&mut self) -> Option<()> {
        let orders = os::with_private_files(|| Orders::read(&self.folder))?;
        let (subject, &first) = (&orders.subject, orders.steps.first()?);
        (orders.round > self.last_round && subject.program == self.program).then_some(())?;
        if subject.goal.point == WHOLE_RUN {
            // The program's first process takes them away, since the lives of its workers are no whole runs.
            os::with_private_files(|| std::fs::remove_file(self.folder.join(Orders::FILE))).ok()?;
        }
        let regions = subject.targets.iter().map(|it| (it.sort == Sort::Region).then(|| it.name.clone()));
        virtual_time::watch(Watched { points: subject.points.clone(), regions: regions.collect() });
        virtual_time::select(first.target, first.percent);
        self.last_round = orders.round;
        self.round = Some(Round { since: Reading::now(&orders), orders, done: Vec::new(), phase: 0 });
        Some(())
    }
}

impl Reading {
    fn now(orders: &Orders) -> Self {
        let passes =
            (0..orders.subject.points.len().min(orders::MOST_POINTS)).map(virtual_time::passes).collect();
        Self { ns: os::clock_ns(libc::CLOCK_MONOTONIC), lead_ns: virtual_time::lead_ns(), passes }
    }
}

impl Round {
    /// Returns whether the round is over.
    fn advance(&mut self, is_last: bool, sample_ns: u64) -> bool {
        let (step, now) = (self.orders.steps[self.done.len()], Reading::now(&self.orders));
        if self.orders.subject.goal.point == WHOLE_RUN {
            let span_ns =
                (now.ns - self.since.ns).saturating_sub(now.lead_ns.saturating_sub(self.since.lead_ns));
            let whole = || vec![Progress { point: WHOLE_RUN.into(), count: 1, span_ns, latency_ns: 0 }];
            return is_last.then(|| self.record(step, &now, whole(), sample_ns)).is_some();
        }
        let (passed_ns, length_ns) = (now.ns - self.since.ns, step.lengths_ns[self.phase]);
        let passes =
            now.passes.first().zip(self.since.passes.first()).map_or(0, |it| it.0.count - it.1.count);
        if passed_ns < length_ns || passes < FEWEST_PASSES[self.phase] {
            return passed_ns > STALLED.0 * step.lengths_ns[1] + STALLED.1;
        }
        if self.phase == 1 {
            self.record(step, &now, self.progress(&now), sample_ns);
            let Some(next) = self.orders.steps.get(self.done.len()) else { return true };
            virtual_time::select(next.target, next.percent);
        }
        (self.phase, self.since) = (1 - self.phase, now);
        false
    }

    fn progress(&self, now: &Reading) -> Vec<Progress> {
        let all = self.orders.subject.points.iter().zip(self.since.passes.iter().zip(&now.passes));
        let passed = all.filter(|(_, (from, to))| from.count > 0 && to.count > from.count);
        let progress = |(point, (from, to)): (&String, (&Passes, &Passes))| Progress {
            point: point.clone(),
            count: to.count - from.count,
            span_ns: to.last_ns - from.last_ns,
            latency_ns: to.latency_ns - from.latency_ns,
        };
        passed.map(progress).collect()
    }

    fn record(&mut self, step: Step, now: &Reading, progress: Vec<Progress>, sample_ns: u64) {
        let Orders { series, subject, .. } = &self.orders;
        let experiment = Experiment {
            series: series.clone(),
            goal: subject.goal.clone(),
            target: subject.targets[usize::from(step.target)].clone(),
            percent: step.percent,
            grade: step.grade,
            end_unix_ns: UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64,
            elapsed_ns: now.ns - self.since.ns,
            paused_ns: now.lead_ns.saturating_sub(self.since.lead_ns),
            sample_ns,
            progress,
        };
        link::intern(USER, b"user")
            .map(|name| link::event(Kind::EXPERIMENT, name, &codec::to_words(&experiment)));
        self.done.push(experiment);
    }
}
