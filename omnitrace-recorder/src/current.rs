//! What is being recorded now. Each thread keeps a copy, and takes a new one when the gate has changed.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use omnitrace_settings::Settings;

use crate::budget::{Budget, Paths};
use crate::clock::Clock;
use crate::gate::{CLOSED, Gates, LIMIT, UNDECIDED};
use crate::measuring::Member;
use crate::names;
use crate::os::{self, ForkMutex, NewChild};
use crate::ring::Pool;
use crate::shadow::Shadow;

/// What stays the same for a whole recording.
pub struct Recording {
    /// Tells it from the other recordings of this process and its ancestors.
    pub serial: u32,
    pub pool: Arc<Pool>,
    pub clock: Clock,
    /// The number of the next thread other than the main one.
    pub next_thread: AtomicU32,
    /// The first few names among the unmatched pops.
    pub unmatched: Mutex<Vec<String>>,
    /// While stacks are sampled, the [`Shadow`]s by tid. The sampler may know of a thread before it records.
    pub shadows: Mutex<HashMap<u32, Arc<Shadow>>>,
    /// Under an overhead budget, those of the threads that may have calls to report.
    pub paths: Mutex<Vec<Arc<Paths>>>,
}

impl Recording {
    pub fn new_number(&self, tid: u32) -> u32 {
        if tid == std::process::id() { 0 } else { self.next_thread.fetch_add(1, Relaxed) }
    }

    pub fn shadow(&self, tid: u32) -> Arc<Shadow> {
        os::lock(&self.shadows).entry(tid).or_insert_with(|| Shadow::new(self.new_number(tid)).into()).clone()
    }
}

/// Which events are wanted, and what regions measure.
pub struct Policy {
    pub settings: Settings,
    pub bundle: Vec<Member>,
    filters: bool,
    budget: OnceLock<Option<Budget>>,
}

impl Policy {
    pub fn new(settings: &Settings, bundle: Vec<Member>) -> Self {
        let filters = !(settings.enable_categories.is_empty() && settings.disable_categories.is_empty());
        Self { settings: settings.clone(), bundle, filters, budget: OnceLock::new() }
    }

    /// Whether regions may be counted and not recorded. Components, experiments and a node for each call need every one.
    pub fn may_count(&self) -> bool {
        self.bundle.is_empty() && !self.settings.use_causal && !self.settings.timeline_profile
    }

    pub fn budget(&self, clock: Clock) -> Option<Budget> {
        *self.budget.get_or_init(|| Budget::of(&self.settings, clock).filter(|_| self.may_count()))
    }

    pub fn filters(&self) -> bool {
        self.filters
    }

    #[cold]
    pub fn wants(&self, category: u32) -> bool {
        let category = names::registry().text(category);
        let lists = |list: &[String]| list.iter().any(|item| item.as_bytes().eq_ignore_ascii_case(category));
        let (only, never) = (&self.settings.enable_categories, &self.settings.disable_categories);
        (only.is_empty() || lists(only)) && !lists(never)
    }
}

/// The state that a thread copies when the gate changes.
#[derive(Clone)]
pub struct Current {
    pub recording: Arc<Recording>,
    pub policy: Arc<Policy>,
    /// The program asked for a pause.
    pub paused: bool,
    /// The settings' delay or duration asks for one.
    pub outside_window: bool,
    /// Work waits that only a thread of the host may do. Until one has taken it, regions take the general form.
    pub wants_host_thread: bool,
}

pub struct Published {
    pub current: Option<Current>,
    pub gates: Gates,
}

static PUBLISHED: ForkMutex<Published> = ForkMutex::new(Published::NOTHING);
/// What a forked child needs of the state, since it cannot trust what the lock holds.
static CHANGES: AtomicU32 = AtomicU32::new(0);
static PAUSED: AtomicBool = AtomicBool::new(false);

pub fn published() -> MutexGuard<'static, Published> {
    PUBLISHED.lock()
}

/// Whether the program has paused the newest recording. In a child that has none yet, that is its parent's.
pub fn is_paused() -> bool {
    PAUSED.load(Relaxed)
}

/// Lets go of the parent's recording.
pub fn forget_parent(child: NewChild) {
    PUBLISHED.reset(child, Published::NOTHING);
}

impl Published {
    const NOTHING: Self = Self { current: None, gates: Gates::new() };

    /// Replaces the state, and tells every thread.
    pub fn set(&mut self, current: Option<Current>) {
        if let Some(current) = &current {
            PAUSED.store(current.paused, Relaxed);
            os::claim_process();
            self.gates.close_in_any_child();
        }
        self.current = current;
        let number = 2 + CHANGES.fetch_add(1, Relaxed) % (LIMIT - 2);
        self.gates.set(if self.current.is_some() { number } else { CLOSED });
    }

    /// Changes the running recording's state. Returns false if there is none.
    pub fn update(&mut self, change: impl FnOnce(&mut Current)) -> bool {
        let Some(mut current) = self.current.take() else { return false };
        change(&mut current);
        self.set(Some(current));
        true
    }

    /// Makes the next call ask whether to record.
    pub fn reopen(&mut self) {
        self.gates.set(UNDECIDED);
    }
}
