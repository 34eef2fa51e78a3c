//! One thread's recorder.
//!
//! Each operation has two forms. The one in `quick` declines whatever is unusual, and the general one here takes over.

pub mod calls;
mod components;
mod counting;
mod outlived;
mod quick;

use std::sync::Arc;

use omnitrace_journal::format::codec;
use omnitrace_journal::format::name::OUTLIVED;
use omnitrace_journal::format::record::{self, Kind, Long, PAYLOAD_LIMIT, Scheduled};
use omnitrace_journal::format::tally::Tally;
use omnitrace_journal::replay;
use smallvec::SmallVec;

use self::outlived::Outlived;
use crate::abi::{Status, Token};
use crate::budget::Paths;
use crate::clock::Clock;
use crate::current::{self, Current};
use crate::function_table::FunctionTable;
use crate::gate::{Mode, NEVER, gate};
use crate::measuring::Measuring;
use crate::names::{self, Name};
use crate::os;
use crate::ring::Producer;
use crate::shadow::ShownStack;
use crate::stack::{self, Open, Stack, flag};
use crate::{tallies, virtual_time};

/// How many names of unmatched pops the warning shows.
const UNMATCHED_NAMES: usize = 8;
/// The size of [`Thread::recent`].
pub const RECENT: usize = 64;

/// The fields up to `recent` are all that the quick forms touch.
#[repr(C)]
pub struct Thread {
    /// The gate's value for which the quick forms apply, with their mode.
    quick: u32,
    /// The gate's value that `current` belongs to.
    seen: u32,
    /// The high half of the ticks of short records.
    high: u32,
    clock: Clock,
    ring: Producer,
    stack: Stack,
    pub functions: FunctionTable<&'static Name>,
    /// The names that C strings at various addresses last had.
    pub(crate) recent: [&'static Name; RECENT],
    measuring: Measuring,
    /// Under an overhead budget.
    paths: Option<Arc<Paths>>,
    random: u64,
    shadow: Option<ShownStack>,
    current: Option<Current>,
    /// The ring says whose it is. A thread that only sets counters is in no report.
    announced: bool,
    paused: bool,
    /// The quick forms apply to whatever passes the filter.
    quick_if_wanted: bool,
    /// The stack came through a fork, and belongs to the child's first recording.
    forked: bool,
    /// A hook has seen the thread, and so perhaps before Rust's runtime has.
    hooked: bool,
    /// The thread's number, and the serial number of the recording that gave it.
    number: Option<(u32, u32)>,
    /// What the policy said of each category so far.
    verdicts: SmallVec<[(u32, bool); 2]>,
    outlived: Outlived,
}

impl Thread {
    pub(crate) const QUICK: usize = std::mem::offset_of!(Self, quick);
    pub(crate) const HIGH: usize = std::mem::offset_of!(Self, high);
    pub(crate) const RING: usize = std::mem::offset_of!(Self, ring);
    pub(crate) const STACK: usize = std::mem::offset_of!(Self, stack);

    pub const fn new() -> Self {
        Self {
            quick: NEVER,
            seen: NEVER,
            high: 0,
            clock: Clock::Counter,
            paths: None,
            random: 0,
            ring: Producer::none(),
            stack: Stack::new(),
            measuring: Measuring::new(),
            shadow: None,
            functions: FunctionTable::new(),
            current: None,
            announced: false,
            paused: false,
            quick_if_wanted: false,
            forked: false,
            hooked: false,
            number: None,
            verdicts: SmallVec::new_const(),
            outlived: Outlived::new(),
            recent: [&names::NONE; RECENT],
        }
    }

    #[inline]
    pub(crate) fn is_behind(&self) -> bool {
        self.seen != gate()
    }

    #[inline]
    pub(crate) fn has_recording(&self) -> bool {
        self.current.is_some()
    }

    #[inline]
    pub fn is_wanted_for_work(&self) -> bool {
        self.current.as_ref().is_some_and(|current| current.wants_host_thread)
    }

    #[inline]
    pub fn met_in_hook(&mut self) {
        self.hooked = true;
    }

    /// Returns whether that is another recording's.
    pub(crate) fn copy_current(&mut self) -> bool {
        if os::is_unknown_child() {
            self.forget_parent();
            return false;
        }
        let published = current::published();
        let (seen, new) = (gate(), published.current.clone());
        drop(published);
        let recording = |current: &Option<Current>| current.as_ref().map(|it| Arc::as_ptr(&it.recording));
        let is_another = recording(&new) != recording(&self.current);
        if is_another {
            (self.ring, self.announced, self.measuring) = (Producer::none(), false, Measuring::new());
            (self.shadow, self.outlived) = (None, Outlived::new());
            if !std::mem::take(&mut self.forked) {
                self.stack.clear();
                self.paused = false;
            }
            self.drop_paths();
            self.clock = new.as_ref().map_or(self.clock, |it| it.recording.clock);
        }
        (self.seen, self.current) = (seen, new);
        self.verdicts.clear();
        self.follow_budget();
        self.choose_form();
        is_another
    }

    fn choose_form(&mut self) {
        let is_usual =
            self.announced && !self.is_wanted_for_work() && !self.is_paused() && self.stack.excess == 0;
        let Some(Current { policy, .. }) =
            self.current.as_ref().filter(|it| is_usual && !it.policy.settings.use_causal)
        else {
            return (self.quick, self.quick_if_wanted) = (NEVER, false);
        };
        let mode = match (&self.paths, policy.bundle.is_empty()) {
            (Some(_), _) => Mode::Counting,
            (None, false) => Mode::Measuring,
            (None, true) => Mode::Plain,
        };
        let has_counter = self.clock == Clock::Counter;
        self.quick_if_wanted = has_counter && matches!(mode, Mode::Plain);
        self.quick = if has_counter && !policy.filters() { self.seen + mode as u32 } else { NEVER };
    }

    pub fn is_paused(&self) -> bool {
        self.paused || self.current.as_ref().is_none_or(|current| current.paused || current.outside_window)
    }

    pub fn pause(&mut self, paused: bool) {
        self.paused = paused;
        self.choose_form();
    }

    /// Whether a new event with this name would be recorded.
    #[inline]
    pub fn wants(&mut self, name: &Name) -> bool {
        !self.is_paused() && self.passes_filter(name)
    }

    #[inline]
    pub fn passes_filter(&mut self, name: &Name) -> bool {
        let Some(policy) = self.current.as_ref().map(|it| &it.policy) else { return false };
        !policy.filters()
            || self
                .verdicts
                .iter()
                .find(|known| known.0 == name.category)
                .map(|known| known.1)
                .unwrap_or_else(|| {
                    let verdict = || {
                        let verdict = policy.wants(name.category);
                        self.verdicts.push((name.category, verdict));
                        verdict
                    };
                    os::protect_host(verdict).unwrap_or(false)
                })
    }

    pub fn settings(&self) -> Option<&omnitrace_settings::Settings> {
        self.current.as_ref().map(|current| &current.policy.settings)
    }

    #[inline]
    pub fn begin(&mut self, name: &'static Name, attachments: &[u64], with_bundle: bool) -> Token {
        let token = match self.quick_if_wanted && attachments.is_empty() {
            true if self.passes_filter(name) => self.begin_quickly(name),
            true => self.stack.push(name, || Some(false)),
            false => None,
        };
        token.unwrap_or_else(|| self.begin_any(name, attachments, with_bundle))
    }

    fn begin_any(&mut self, name: &'static Name, attachments: &[u64], with_bundle: bool) -> Token {
        self.record_counted();
        if !self.stack.has_room() && os::protect_host(|| self.grow_stack()) != Some(true) {
            tallies::count(Tally::REGIONS_PAST_LIMIT);
            self.set_excess(self.stack.excess + 1);
            return stack::PAST_LIMIT;
        }
        let recorded = self.wants(name) && self.append_inline(Kind::BEGIN, name.id, attachments);
        let path = if recorded { self.path_of(name, attachments) } else { self.stack.top().path() };
        let token = self.stack.push(name, || Some(recorded)).unwrap_or(Token::NONE);
        self.stack.set_path(path);
        if recorded && with_bundle {
            self.start_bundle(name);
        }
        self.keep_virtual_time(name, true);
        token
    }

    /// Whether this is a run of causal profiling.
    pub fn has_virtual_time(&self) -> bool {
        self.settings().is_some_and(|it| it.use_causal)
    }

    fn keep_virtual_time(&self, name: &Name, has_begun: bool) {
        if self.has_virtual_time() {
            let depth_of = |text: &[u8]| self.stack.recorded_from(0).filter(|it| it.text() == text).count();
            virtual_time::region(name.text(), has_begun, depth_of);
        }
    }

    #[cold]
    fn grow_stack(&mut self) -> bool {
        self.shadow.iter().for_each(ShownStack::hide);
        let has_grown = self.stack.grow();
        if let Some(paths) = self.paths.as_ref().filter(|_| self.stack.depth() == 0) {
            self.stack.set_path(Open::lasting(paths.root()));
        }
        self.shadow.iter().for_each(|shadow| shadow.show(&self.stack));
        has_grown
    }

    /// Begins the call of a function, whose frame ends here.
    pub fn begin_call(&mut self, name: &'static Name, frame_end: usize) {
        let token = self.begin(name, &[], true);
        self.stack.make_call(token, frame_end);
    }

    /// Where the frame of the innermost region ends, if that is a call; else `usize::MAX`.
    pub fn innermost_frame_end(&self) -> usize {
        self.stack.top().frame_end()
    }

    pub fn end_innermost(&mut self) {
        self.end_at(self.stack.depth().saturating_sub(1), &[]);
    }

    /// The token of the innermost region, if there is one.
    #[inline]
    pub fn innermost(&self) -> Token {
        Token(self.stack.top().token.0 & !flag::MEASURED)
    }

    /// Its name, or one that no text matches.
    #[inline]
    pub fn innermost_name(&self) -> &'static Name {
        self.stack.top().name
    }

    /// Whether a region is open, and the names of the recorded regions inside it if so, and else of all.
    pub fn path_inside(&self, token: Token) -> (bool, impl Iterator<Item = &'static Name>) {
        let depth = self.stack.find_token(token);
        (depth.is_some(), self.stack.recorded_from(depth.map_or(0, |depth| depth + 1)))
    }

    /// The recording's clock.
    pub fn ticks(&self) -> u64 {
        self.current.as_ref().map_or(0, |current| current.recording.clock.ticks())
    }

    pub fn is_inside(&self, name: &Name) -> bool {
        self.stack.find_id(name.id).is_some()
    }

    /// Ends a guard's region, unless something else has.
    #[inline]
    pub fn end_token(&mut self, token: Token, attachments: &[u64]) {
        let is_plain = self.quick_if_wanted && attachments.is_empty();
        if !is_plain || self.end_quickly(|top| top.token == token).is_none() {
            self.end_any_token(token, attachments);
        }
    }

    fn end_any_token(&mut self, token: Token, attachments: &[u64]) {
        if token == stack::PAST_LIMIT {
            self.set_excess(self.stack.excess.saturating_sub(1));
        } else if let Some(depth) = self.stack.find_token(token) {
            self.end_at(depth, attachments);
        } else if let Some(name) = self.outlived.recognize(token) {
            let fact = || (format!("{OUTLIVED}{}", name.id), String::from_utf8_lossy(name.text()));
            os::protect_host(|| self.append(Kind::FACT, 0, &codec::to_words(&fact())));
        }
    }

    /// Ends the innermost region of this name.
    pub fn end_name(&mut self, text: &[u8], attachments: &[u64]) -> Status {
        if self.stack.excess > 0 {
            self.end_token(stack::PAST_LIMIT, attachments);
        } else if let Some(depth) = self.stack.find_name(text) {
            self.end_at(depth, attachments);
        } else {
            os::protect_host(|| self.count_unmatched(text));
            return Status::BAD_VALUE;
        }
        Status::DONE
    }

    /// Ends the innermost region of this very name, if there is one.
    pub fn end_function(&mut self, name: &Name) {
        if self.stack.excess > 0 {
            self.end_token(stack::PAST_LIMIT, &[]);
        } else if let Some(depth) = self.stack.find_id(name.id) {
            self.end_at(depth, &[]);
        }
    }

    /// Whether this is a forked child that has recorded nothing yet, and still has regions of its parent open.
    pub fn has_only_inherited_regions(&self) -> bool {
        self.forked && self.stack.depth() > 0
    }

    /// Ends the region at `depth` and those inside it.
    fn end_at(&mut self, depth: usize, attachments: &[u64]) {
        if !attachments.is_empty() {
            self.record_counted();
        }
        while self.stack.depth() > depth
            && let Some(open) = self.stack.pop()
        {
            let is_inner = self.stack.depth() > depth;
            let attachments = if is_inner { &[] } else { attachments };
            if is_inner {
                self.outlived.remember(Token(open.token.0 & !flag::MEASURED), open.name);
            }
            if open.token.0 & flag::MEASURED != 0 {
                self.end_measured(attachments);
            } else if open.token.is_recorded() {
                self.append(Kind::END, 0, attachments);
            }
            if open.token.0 & flag::CHOSEN != 0 {
                self.end_chosen(open);
            }
            self.keep_virtual_time(open.name, false);
        }
        if self.stack.excess > 0 {
            self.set_excess(0);
        }
    }

    fn set_excess(&mut self, excess: u64) {
        self.stack.excess = excess;
        self.choose_form();
    }

    #[cold]
    fn count_unmatched(&self, text: &[u8]) {
        tallies::count(Tally::UNMATCHED_POPS);
        if let Some(current) = &self.current {
            let name = String::from_utf8_lossy(&text[..text.len().min(256)]).into_owned();
            let mut names = os::lock(&current.recording.unmatched);
            if names.len() < UNMATCHED_NAMES && !names.contains(&name) {
                names.push(name);
            }
        }
    }

    /// Appends a record that is stamped now. A wait for room stays outside the region that begins or ends.
    pub fn append(&mut self, kind: Kind, name: u32, payload: &[u64]) -> bool {
        self.append_inline(kind, name, payload)
    }

    #[inline(always)]
    fn append_inline(&mut self, kind: Kind, name: u32, mut payload: &[u64]) -> bool {
        let Some(clock) = self.current.as_ref().map(|current| current.recording.clock) else { return false };
        if payload.len() > PAYLOAD_LIMIT {
            tallies::count(Tally::SKIPPED_ARGUMENTS);
            payload = &[];
        }
        let early = (kind == Kind::END).then(|| clock.ticks());
        if !self.ring.fits(2 + payload.len()) || !self.announced && kind.is_about_its_thread() {
            return os::protect_host(|| self.append_to_new_chunk(kind, name, payload, early)) == Some(true);
        }
        self.append_at(kind, name, payload, early.unwrap_or_else(|| clock.ticks()))
    }

    #[inline(always)]
    fn append_at(&mut self, kind: Kind, name: u32, payload: &[u64], ticks: u64) -> bool {
        let (high, low) = ((ticks >> 32) as u32, ticks as u32);
        match (kind, payload) {
            (Kind::BEGIN, []) if high == self.high => {
                self.ring.append(&[record::short(record::BEGIN, name, low)], &[])
            }
            (Kind::END, []) if high == self.high => {
                self.ring.append(&[record::short(record::END, 0, low)], &[])
            }
            _ => {
                self.high = high;
                self.ring.append(&Long { kind, name, ticks, payload }.head(), payload)
            }
        }
    }

    #[cold]
    fn append_to_new_chunk(&mut self, kind: Kind, name: u32, payload: &[u64], early: Option<u64>) -> bool {
        let Some(recording) = self.current.as_ref().map(|current| current.recording.clone()) else {
            return false;
        };
        if !self.ring.has_ring() {
            self.ring = Producer::for_thread(recording.pool.clone(), os::tid());
        }
        let ready = (self.announced || !kind.is_about_its_thread() || self.announce(&recording))
            && (self.ring.fits(2 + payload.len()) || self.ring.renew());
        let done =
            ready && self.append_at(kind, name, payload, early.unwrap_or_else(|| recording.clock.ticks()));
        if !done && !recording.pool.is_closed() {
            tallies::count(Tally::NO_MEMORY);
        }
        done
    }

    fn announce(&mut self, recording: &current::Recording) -> bool {
        let tid = os::tid();
        let earlier = self.number.filter(|&(_, serial)| serial == recording.serial).map(|(number, _)| number);
        self.shadow =
            self.settings().is_some_and(|it| it.use_sampling).then(|| ShownStack(recording.shadow(tid)));
        self.shadow.iter().for_each(|shadow| shadow.show(&self.stack));
        let number = earlier
            .or(self.shadow.as_ref().map(|it| it.0.number))
            .unwrap_or_else(|| recording.new_number(tid));
        let mut name = os::thread_name();
        // The kernel cut the name, and Rust may know all of it. A dying thread must not ask, and one that asks
        // before Rust has started it aborts the process.
        if name.len() == 15 && self.number.is_none() && !self.hooked {
            name =
                std::thread::current().name().filter(|full| full.starts_with(&name)).map_or(name, Into::into);
        }
        self.number = Some((number, recording.serial));
        let thread = replay::Thread { number, tid, name, returned: earlier.is_some() };
        self.announced =
            self.append_at(Kind::THREAD_START, 0, &codec::to_words(&thread), recording.clock.ticks());
        self.choose_form();
        self.announced
    }

    /// In a forked child: lets go of the parent's recording without touching its memory or its locks.
    pub fn forget_parent(&mut self) {
        std::mem::forget((std::mem::replace(&mut self.ring, Producer::none()), self.current.take()));
        self.stack.disown();
        std::mem::forget(self.paths.clone());
        self.drop_paths();
        (self.quick, self.quick_if_wanted, self.seen, self.forked) = (NEVER, false, NEVER, true);
    }

    pub(crate) fn leave(&mut self) {
        self.has_virtual_time().then(virtual_time::leave);
        if self.has_recording() && self.announced {
            let (tid, cpu_ns) = (os::tid(), os::clock_ns(libc::CLOCK_THREAD_CPUTIME_ID));
            let scheduled = Scheduled { tid: tid.into(), cpu_ns, runnable_ns: 0 };
            self.append(Kind::SCHEDULING, 0, &[&scheduled.words()[..], &os::cpu_mask(tid)].concat());
            self.append(Kind::THREAD_END, 0, &codec::to_words(&os::thread_name()));
        }
        (self.announced, self.measuring, self.shadow) = (false, Measuring::new(), None);
        self.stack.clear();
        self.drop_paths();
        self.functions = FunctionTable::new();
        (self.ring, self.current, self.verdicts) = (Producer::none(), None, SmallVec::new());
        (self.quick, self.quick_if_wanted, self.seen) = (NEVER, false, NEVER);
    }
}
