//! Decides when the process records, and who may end it.

mod active;
mod bundle;
mod fork;
mod loading;
mod plan;
pub mod reports;

use std::os::unix::ffi::OsStringExt;
use std::sync::{Mutex, MutexGuard};

use omnitrace_settings::{Environment, Wish};

use self::active::Active;
use self::plan::Plan;
use crate::message::{Finished, Offer, Reply, Request};
use crate::os;
use crate::recorder::current::{self, CLOSED, Policy, UNDECIDED, gate};
use crate::recorder::local;
use crate::recorder::thread::Thread;

pub struct Control {
    active: Option<Active>,
    /// In a forked child, its parent's plan. The child starts on it when it has something to record.
    inherited: Option<Plan>,
    /// The number of the `Session` that owns the recording, if one does.
    owner: Option<u32>,
    sessions: u32,
    recordings: u32,
    run: Option<String>,
    /// The program's own components.
    offers: Vec<Offer>,
    /// Each thing is said once.
    said: Vec<String>,
}

static CONTROL: Mutex<Control> = Mutex::new(Control {
    active: None,
    inherited: None,
    owner: None,
    sessions: 0,
    recordings: 0,
    run: None,
    offers: Vec::new(),
    said: Vec::new(),
});

fn control() -> MutexGuard<'static, Control> {
    fork::prepare();
    os::lock(&CONTROL)
}

/// Settles an undecided gate. Returns whether the thread has a recording.
#[inline]
pub fn wake(thread: &mut Thread) -> bool {
    if gate() == UNDECIDED {
        os::shielded(decide);
    }
    thread.follow_gate()
}

#[cold]
fn decide() {
    let wish = Environment::current().wish();
    if wish == Wish::Record {
        crate::link::stay_loaded();
    }
    let mut control = control();
    if gate() != UNDECIDED {
        return;
    }
    match (control.inherited.take(), wish) {
        (Some(plan), _) => control.start_or_say(Ok(plan)),
        (None, Wish::Record) => control.init(),
        (None, Wish::Unclear(problem)) => control.say(problem),
        (None, Wish::Never | Wish::None) => {}
    }
    if control.active.is_none() {
        current::published().set(None);
    }
    drop(control);
    loading::attach_tracers(false);
}

/// Meets a request. The caller holds the thread's state and shields the host.
pub fn handle(thread: &mut Thread, request: Request) -> Reply {
    match request {
        Request::Start(overrides) => {
            crate::link::stay_loaded();
            let reply = control().start_session(&overrides);
            loading::attach_tracers(false);
            reply
        }
        Request::Finish(session) => match finish(session) {
            Ok(finished) => finished.map_or(Reply::Dormant, |finished| {
                Reply::Finished(finished.journal.into_os_string().into_vec())
            }),
            Err(failure) => Reply::Failed(failure),
        },
        Request::Init => {
            crate::link::stay_loaded();
            let mut control = control();
            if control.active.is_none() && control.inherited.is_none() {
                control.init();
            }
            drop(control);
            loading::attach_tracers(false);
            Reply::Done
        }
        Request::Finalize => {
            let mut control = control();
            if control.owner.is_none() {
                control.finish_or_say();
            }
            Reply::Done
        }
        Request::Reconsider => {
            if control().recordings == 0 && gate() == CLOSED {
                current::published().reopen();
            }
            Reply::Done
        }
        Request::AddComponent(offer) => {
            let mut control = control();
            control.offers.push(offer);
            if let Some(Plan { settings, .. }) = control.active.as_ref().map(|active| &active.plan) {
                let policy = Policy::new(settings, bundle::choose(settings, &control.offers).bundle).into();
                current::published().update(|current| current.policy = policy);
            }
            Reply::Done
        }
        Request::Loaded { cuda_starts } => {
            loading::loaded(thread, cuda_starts);
            Reply::Done
        }
        Request::Rank(rank, size) => {
            if wake(thread) {
                control().set_rank(rank, size);
            }
            Reply::Done
        }
        Request::AddGauge(gauge) => {
            crate::gauge::sampler::add(gauge);
            Reply::Done
        }
        Request::Pause(_) | Request::PauseThread(_) if !wake(thread) => Reply::Dormant,
        Request::Pause(paused) => {
            current::published().update(|current| current.paused = paused);
            Reply::Done
        }
        Request::PauseThread(paused) => {
            thread.pause(paused);
            Reply::Done
        }
    }
}

/// Finishes a `Session`, unless the exit of the process already has.
pub fn finish(session: u32) -> Result<Option<Finished>, String> {
    if os::is_unknown_child() {
        return Ok(None);
    }
    let mut control = control();
    if control.owner == Some(session) { control.finish().map_err(|(failure, _)| failure) } else { Ok(None) }
}

extern "C" fn process_exits() {
    // If a signal handler exits while we run on its thread, the journal is left to `omnitrace report`.
    if !os::is_unknown_child() {
        local::with(|_| os::shielded(|| control().finish_or_say()));
    }
}

impl Control {
    fn say(&mut self, message: String) {
        if !self.said.contains(&message) {
            os::say(&message);
            self.said.push(message);
        }
    }

    fn plan(&mut self, overrides: &[(String, String)]) -> Result<Plan, String> {
        let mut plan = Plan::new(overrides, self.run.as_deref())?;
        if plan.settings.enabled != Some(false) {
            plan.remarks.drain(..).for_each(|remark| self.say(remark));
        }
        self.run = Some(plan.run.clone());
        Ok(plan)
    }

    fn init(&mut self) {
        let plan = self.plan(&[]);
        self.start_or_say(plan);
    }

    fn start_or_say(&mut self, plan: Result<Plan, String>) {
        if let Err(failure) = plan.and_then(|plan| self.start(plan)) {
            self.say(format!("{failure}; nothing is recorded"));
        }
    }

    fn start(&mut self, plan: Plan) -> Result<(), String> {
        let folder = plan.folder.clone();
        if !plan.settings.records() {
            return Ok(());
        }
        let choice = bundle::choose(&plan.settings, &self.offers);
        choice.complaints(false).into_iter().for_each(|complaint| self.say(complaint));
        let policy = Policy::new(&plan.settings, choice.bundle);
        let outcome = match &mut self.active {
            Some(active) => active.adopt(plan, policy),
            None => Active::start(plan, policy, self.sessions, self.recordings).map(|active| {
                if self.recordings == 0 {
                    os::at_exit(process_exits);
                }
                self.recordings += 1;
                self.active = Some(active);
            }),
        };
        outcome.map_err(|error| format!("cannot record into {}: {error}", folder.display()))
    }

    /// Moves the recording to the files of a rank that no launcher told of.
    fn set_rank(&mut self, rank: u32, size: u32) {
        if let Some(mut plan) =
            self.active.as_ref().map(|it| it.plan.clone()).filter(|it| it.launch.rank != Some(rank))
        {
            (plan.launch.rank, plan.launch.size) = (Some(rank), Some(size));
            plan.settings.init_enabled = current::published().current.as_ref().is_some_and(|it| !it.paused);
            self.start_or_say(Ok(plan));
        }
    }

    fn start_session(&mut self, overrides: &[(String, String)]) -> Reply {
        // A forked child that starts its own session is done with its parent's.
        if self.owner.is_some() && self.inherited.is_none() {
            return Reply::Busy;
        }
        let plan = match self.plan(overrides) {
            Ok(plan) if !plan.settings.records() => return Reply::Dormant,
            Ok(plan) => plan,
            Err(problem) => return Reply::BadSetting(problem),
        };
        if let Err(failure) = self.start(plan) {
            return Reply::Failed(failure);
        }
        self.inherited = None;
        Reply::Started(*self.owner.insert(self.recordings))
    }

    /// On failure, also returns whether the user knows already.
    fn finish(&mut self) -> Result<Option<Finished>, (String, bool)> {
        let asked = self.owner.take().is_some();
        self.inherited = None;
        let Some(active) = self.active.take() else {
            current::published().set(None);
            return Ok(None);
        };
        self.sessions += 1;
        let ended = active.finish();
        bundle::choose(&ended.plan.settings, &self.offers)
            .complaints(true)
            .into_iter()
            .for_each(|it| self.say(it));
        if !asked && reports::is_idle_in_run(&ended) {
            // `omnitrace run` decides about its first process, once it knows what the others have left.
            if !loading::is_first_of_run() {
                std::fs::remove_dir_all(&ended.journal).ok();
            }
            return Ok(None);
        }
        match reports::write(&ended) {
            Ok(report) if ended.whole => Ok(Some(Finished { journal: ended.journal, report })),
            Ok(_) => Err((format!("{} could not be written whole", ended.journal.display()), true)),
            Err(failure) => Err((failure, !ended.whole)),
        }
    }

    fn finish_or_say(&mut self) {
        if let Err((failure, false)) = self.finish() {
            os::say(failure);
        }
    }
}
