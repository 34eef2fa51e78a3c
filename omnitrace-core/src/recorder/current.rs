//! What is being recorded now, and the gate: the one word that tells threads when that has changed.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};

use omnitrace_settings::Settings;

use super::clock::Clock;
use super::measuring::Member;
use super::names;
use super::ring::Pool;
use super::shadow::Shadow;
use crate::os;

/// Nothing is recorded.
pub const CLOSED: u32 = 0;
/// Not decided: the next call must ask. So it stays in a copy that is not the process's recorder.
pub const UNDECIDED: u32 = 1;
/// This and all above it are never the gate's value.
pub const NEVER: u32 = u32::MAX - 1;

/// One of the above, or the number of the running recording's current state.
pub static GATE: &AtomicU32 = &PAGE.0;

/// A child finds the gate closed, however it was forked, and so never writes to its parent's rings.
static PAGE: os::Page = os::Page(AtomicU32::new(UNDECIDED));

#[inline(always)]
pub fn gate() -> u32 {
    PAGE.0.load(Relaxed)
}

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
    /// While stacks are sampled, the shadows by tid. The sampler may know of a thread before it records.
    pub shadows: Mutex<HashMap<u32, Arc<Shadow>>>,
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
}

impl Policy {
    pub fn new(settings: &Settings, bundle: Vec<Member>) -> Self {
        let filters = !(settings.enable_categories.is_empty() && settings.disable_categories.is_empty());
        Self { settings: settings.clone(), bundle, filters }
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
}

pub struct Published {
    pub current: Option<Current>,
    changes: u32,
}

static PUBLISHED: Mutex<Published> = Mutex::new(Published { current: None, changes: 0 });

pub fn published() -> MutexGuard<'static, Published> {
    os::lock(&PUBLISHED)
}

impl Published {
    /// Replaces the state, and tells every thread.
    pub fn set(&mut self, current: Option<Current>) {
        if current.is_some() {
            PAGE.wipe_on_fork();
        }
        self.changes = self.changes.wrapping_add(1);
        self.current = current;
        GATE.store(if self.current.is_some() { 2 + self.changes % (NEVER - 2) } else { CLOSED }, Relaxed);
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
        GATE.store(UNDECIDED, Relaxed);
    }
}
