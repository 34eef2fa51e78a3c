//! The state of the process's sessions, and the steps from one state to the next.

use omnitrace_recorder::current::{self, Policy};
use omnitrace_recorder::os::{self, ForkInheritance};
use omnitrace_settings::{Environment, Wish};

use super::active::Active;
use super::plan::Plan;
use super::{bundle, reports};
use crate::environment::is_first_of_run;
use crate::finished::Finished;
use crate::wire::{Offer, Reply};

/// There is one, behind a lock.
pub struct Control {
    active: Option<Active>,
    kept: Kept,
}

/// What outlives a recording, and comes through a fork.
#[derive(Clone, Default)]
struct Kept {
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

static HERITAGE: ForkInheritance<Kept> = ForkInheritance::new();

/// In a new child: whether its parent was recording.
pub fn has_inherited_plan() -> bool {
    HERITAGE.get().is_some_and(|kept| kept.inherited.is_some())
}

impl Control {
    /// The state at the start of the process, or of a forked child.
    pub fn new() -> Self {
        let mut kept = HERITAGE.get().cloned().unwrap_or_default();
        if let Some(plan) = &mut kept.inherited {
            (plan.launch.pid, plan.settings.init_enabled) = (std::process::id(), !current::is_paused());
        }
        Self { active: None, kept }
    }

    /// Brings what a child would start from up to date.
    pub fn bequeath(&mut self) {
        self.bequeath_plan(self.active.as_ref().map(|it| &it.plan).or(self.kept.inherited.as_ref()).cloned());
    }

    #[allow(unsafe_code)]
    fn bequeath_plan(&mut self, inherited: Option<Plan>) {
        // SAFETY: it is read only by the holder of the one `Control`, and by a child that has one thread.
        unsafe { HERITAGE.replace(Kept { inherited, ..self.kept.clone() }) };
    }

    pub fn is_recording(&self) -> bool {
        self.active.is_some()
    }

    pub fn journal(&self) -> Option<&std::path::Path> {
        self.active.as_ref().map(|it| &*it.journal)
    }

    pub fn has_recorded(&self) -> bool {
        self.kept.recordings > 0
    }

    /// Starts the recording that the parent or the environment asks for, or else closes the gate.
    pub fn decide(&mut self, wish: Wish) {
        match (self.kept.inherited.take(), wish) {
            (Some(plan), _) => self.start_or_say(Ok(plan)),
            (None, Wish::Record) => self.init(),
            (None, Wish::Unclear(problem)) => self.say(problem),
            (None, Wish::Never | Wish::None) => {}
        }
        if self.active.is_none() {
            current::published().set(None);
        }
    }

    /// Starts a recording as if the environment had asked, unless there is one.
    pub fn init(&mut self) {
        if self.active.is_none() && self.kept.inherited.is_none() {
            let plan = self.plan(&[]);
            self.start_or_say(plan);
        }
    }

    /// Finishes a recording that no `Session` owns.
    pub fn finalize(&mut self) {
        if self.kept.owner.is_none() {
            self.finish_or_say();
        }
    }

    /// Finishes a `Session`, unless the exit of the process already has.
    pub fn finish_session(&mut self, session: u32) -> Result<Option<Finished>, String> {
        if self.kept.owner == Some(session) {
            self.finish().map_err(|(failure, _)| failure)
        } else {
            Ok(None)
        }
    }

    pub fn add_component(&mut self, offer: Offer) {
        self.kept.offers.push(offer);
        if let Some(Plan { settings, .. }) = self.active.as_ref().map(|active| &active.plan) {
            let policy = Policy::new(settings, bundle::choose(settings, &self.kept.offers).bundle).into();
            current::published().update(|current| current.policy = policy);
        }
    }

    fn say(&mut self, message: String) {
        if !self.kept.said.contains(&message) {
            os::say_for_job(&message);
            self.kept.said.push(message);
        }
    }

    fn plan(&mut self, overrides: &[(String, String)]) -> Result<Plan, String> {
        let mut plan = Plan::new(overrides, self.kept.run.as_deref())?;
        if plan.settings.enabled != Some(false) {
            plan.job.iter().for_each(os::speak_with_job);
            plan.remarks.drain(..).for_each(|remark| self.say(remark));
        }
        self.kept.run = Some(plan.run.clone());
        Ok(plan)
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
        let choice = bundle::choose(&plan.settings, &self.kept.offers);
        choice.complaints(false).into_iter().for_each(|complaint| self.say(complaint));
        let policy = Policy::new(&plan.settings, choice.bundle);
        if plan.settings.overhead_budget.0 > 0.0 && !policy.may_count() {
            self.say("OMNITRACE_OVERHEAD_BUDGET has no effect, since components, causal profiling and a timeline profile need every call".into());
        }
        // Another thread may fork as soon as the gate opens.
        self.bequeath_plan(Some(plan.clone()));
        let outcome = match &mut self.active {
            Some(active) => active.adopt(plan, policy),
            None => Active::start(plan, policy, self.kept.sessions, self.kept.recordings).map(|active| {
                self.kept.recordings += 1;
                self.active = Some(active);
            }),
        };
        outcome.map_err(|error| format!("cannot record into {}: {error}", folder.display()))
    }

    /// Moves the recording to the files of a rank that no launcher told of.
    pub fn set_rank(&mut self, rank: u32, size: u32) {
        if let Some(mut plan) =
            self.active.as_ref().map(|it| it.plan.clone()).filter(|it| it.launch.rank != Some(rank))
        {
            (plan.launch.rank, plan.launch.size) = (Some(rank), Some(size));
            plan.settings.init_enabled = !current::is_paused();
            plan.join_job(&Environment::current());
            plan.job.iter().for_each(os::speak_with_job);
            self.start_or_say(Ok(plan));
        }
    }

    pub fn start_session(&mut self, overrides: &[(String, String)]) -> Reply {
        // A forked child that starts its own session is done with its parent's.
        if self.kept.owner.is_some() && self.kept.inherited.is_none() {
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
        self.kept.inherited = None;
        Reply::Started(*self.kept.owner.insert(self.kept.recordings))
    }

    /// On failure, also returns whether the user knows already.
    fn finish(&mut self) -> Result<Option<Finished>, (String, bool)> {
        let asked = self.kept.owner.take().is_some();
        self.kept.inherited = None;
        let Some(active) = self.active.take() else {
            current::published().set(None);
            return Ok(None);
        };
        self.kept.sessions += 1;
        self.bequeath();
        let mut ended = active.finish();
        bundle::choose(&ended.plan.settings, &self.kept.offers)
            .complaints(true)
            .into_iter()
            .for_each(|it| self.say(it));
        if !asked && reports::is_idle_in_run(&ended) {
            // `omnitrace run` decides about its first process, once it knows what the others have left.
            if !is_first_of_run() {
                std::fs::remove_dir_all(&ended.journal).ok();
            }
            return Ok(None);
        }
        match reports::write(&mut ended, asked) {
            Ok(report) if ended.whole => Ok(Some(Finished { journal: ended.journal, report })),
            Ok(_) => Err((format!("{} could not be written whole", ended.journal.display()), true)),
            Err(failure) => Err((failure, !ended.whole)),
        }
    }

    pub fn finish_or_say(&mut self) {
        if let Err((failure, false)) = self.finish() {
            os::say(failure);
        }
    }
}
