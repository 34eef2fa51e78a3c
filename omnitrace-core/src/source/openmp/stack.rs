//! The constructs that a thread is in, and the waits among them.
//!
//! A wait is interrupted by each task that the thread runs meanwhile, so its region comes in pieces, beside the tasks.
//!
//! LLVM's runtime tells a worker that a parallel region is over only when the next one begins, or never. So the worker's
//! ends say how late they are, and another thread records those that are still missing.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

use omnitrace_journal::format::attachment::{Attachments, Value};
use omnitrace_journal::format::fact::{Fact, Primitive, Release};
use omnitrace_journal::format::name::USER;
use omnitrace_journal::format::record::{Idle, Kind};
use omnitrace_recorder::abi::Token;
use omnitrace_recorder::os::{self, ForkMutex, NewChild};
use rustc_hash::FxHashMap;

use super::places::{self, CATEGORY, Directive, Place};
use crate::link::{self, Handle, Slot};
use crate::marking::handover::{Handover, Seen, with_facts};
use crate::marking::ranges;

/// The name of a construct that is called the same everywhere.
pub struct Label(&'static str, Slot);

impl Label {
    pub const fn new(text: &'static str) -> Self {
        Self(text, Slot::new())
    }

    pub fn name(&self) -> Option<Handle> {
        self.1.get_or(|| ranges::name(CATEGORY, self.0.as_bytes()))
    }
}

/// The threads of one run of a parallel region.
pub struct Team {
    pub id: u64,
    pub place: &'static Place,
    pub fork: Handover,
    /// The last arrival, or creation or end of a task, before an even and an odd barrier. No thread is two ahead.
    pub progress: [Handover; 2],
    /// When its first thread left it, or 0.
    pub ended_ns: AtomicU64,
}

/// A thread's place in a team.
pub struct Member {
    pub team: Arc<Team>,
    pub is_worker: bool,
    /// How many it has passed.
    pub barriers: usize,
}

impl Member {
    pub fn progress(&self) -> &Handover {
        &self.team.progress[self.barriers % 2]
    }

    /// For how long the region has been over.
    pub fn late_ns(&self) -> Option<u64> {
        let ended_ns = Some(self.team.ended_ns.load(Relaxed)).filter(|&ns| self.is_worker && ns != 0)?;
        Some(os::clock_ns(libc::CLOCK_MONOTONIC).saturating_sub(ended_ns))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Construct {
    /// On the thread that meets it.
    Parallel,
    ImplicitTask,
    /// With the addresses of the runtime's data for it, and for the task that it interrupts.
    Task {
        data: usize,
        resumes: usize,
    },
    Work(i32),
    Masked,
    Taskgroup,
    /// `critical` or `ordered`.
    Section,
    Wait {
        on: Primitive,
        seen: Seen,
    },
}

pub struct Open {
    pub construct: Construct,
    pub name: Option<Handle>,
    pub token: Token,
    /// Its own, or that of the construct around it.
    place: Option<&'static Place>,
}

/// A lock that the thread has asked for.
pub struct Asked {
    pub ns: u64,
    pub place: &'static Place,
    /// Its wait, if that has begun.
    pub token: Token,
}

#[derive(Default)]
pub struct Stack {
    pub tid: u32,
    forks: u32,
    pub open: Vec<Open>,
    /// The teams of the parallel regions that it has begun.
    pub begun: Vec<Arc<Team>>,
    pub memberships: Vec<Member>,
    pub asked: Option<Asked>,
    places: FxHashMap<places::Key, &'static Place>,
    /// The last team for which another thread has recorded its ends.
    ended_for_it: u64,
}

/// Only [`record_idle_workers`] locks another thread's.
type Shared = Arc<Mutex<Stack>>;

static STACKS: ForkMutex<Vec<Weak<Mutex<Stack>>>> = ForkMutex::new(Vec::new());

thread_local! {
    // Without a destructor, whose registration would take the dynamic loader's lock.
    static OWN: RefCell<ManuallyDrop<Option<Shared>>> = const { RefCell::new(ManuallyDrop::new(None)) };
    static FORKS: Cell<u32> = const { Cell::new(0) };
}

pub fn forget_parent(child: NewChild) {
    STACKS.reset(child, Vec::new());
}

/// Runs a callback's work on the calling thread's stack.
pub fn with(work: impl FnOnce(&mut Stack)) {
    let new = || {
        let stack = Arc::new(Mutex::new(Stack { tid: os::tid(), forks: os::forks(), ..Stack::default() }));
        let mut all = STACKS.lock();
        all.retain(|it| it.strong_count() > 0);
        all.push(Arc::downgrade(&stack));
        stack
    };
    os::protect_host(|| {
        OWN.with(|own| {
            let Ok(mut own) = own.try_borrow_mut() else { return };
            if FORKS.replace(os::forks()) != os::forks() {
                // A thread of the parent may have had its lock.
                std::mem::forget(own.take());
            }
            work(&mut os::lock(own.get_or_insert_with(new)));
        })
    });
}

pub fn thread_ends() {
    os::protect_host(|| OWN.with(|own| own.try_borrow_mut().map(|mut own| own.take()).ok()));
}

pub fn begin(name: Option<Handle>, attachments: &Attachments) -> Token {
    name.filter(|_| link::is_awake()).map_or(Token::NONE, |name| link::begin_with(name, attachments.words()))
}

pub fn end(token: Token, attachments: &Attachments) {
    if token != Token::NONE {
        link::end_with(token, attachments.words());
    }
}

impl Stack {
    pub fn place(&mut self, directive: Directive, address: usize) -> &'static Place {
        let around = self.open.last().and_then(|open| open.place);
        let key = places::key(directive, address, around);
        self.places.entry(key).or_insert_with(|| places::find(key, around))
    }

    pub fn push(&mut self, construct: Construct, name: Option<Handle>, attachments: &Attachments) {
        let place = self.open.last().and_then(|open| open.place);
        self.open.push(Open { construct, name, token: begin(name, attachments), place });
    }

    pub fn push_at(&mut self, construct: Construct, place: &'static Place, attachments: &Attachments) {
        let name = place.name();
        self.open.push(Open { construct, name, token: begin(name, attachments), place: Some(place) });
    }

    /// Ends the innermost such construct, and those in it: after a cancellation the runtime reports no end for some. Only
    /// the end of an implicit task or a parallel region reaches out of one.
    pub fn pop(&mut self, is_meant: impl Fn(Construct) -> bool, attachments: &Attachments) {
        let is_edge = |it| matches!(it, Construct::ImplicitTask | Construct::Parallel);
        let at = self.open.iter().rposition(|open| is_meant(open.construct) || is_edge(open.construct));
        let Some(at) = at.filter(|&at| is_meant(self.open[at].construct)) else { return };
        for (inner, open) in self.open.drain(at..).enumerate().rev() {
            if inner == 0 { end(open.token, attachments) } else { end(open.token, &Attachments::default()) }
        }
    }

    /// Tells the team that this thread may have let another go on.
    pub fn progress(&self) -> Seen {
        self.memberships.last().map(|it| it.progress().release(self.tid)).unwrap_or_default()
    }

    pub fn begin_wait(&mut self, name: Option<Handle>, on: Primitive, is_resumed: bool) {
        let member = self.memberships.last();
        let seen = match on {
            Primitive::Barrier if !is_resumed => self.progress(),
            _ => member.map(|it| it.progress().seen()).unwrap_or_default(),
        };
        let facts = with_facts([Fact::Waits { on, object: member.map_or(0, |it| it.team.id) }]);
        self.push(Construct::Wait { on, seen }, name, &facts);
    }

    /// What goes on the end of a wait that was over `late_ns` ago.
    pub fn cause(&self, seen: Seen, late_ns: u64) -> Option<Fact> {
        let release = self.memberships.last()?.progress().since(seen).filter(|it| it.tid != self.tid)?;
        Some(Fact::LetGo(Release { ago_ns: release.ago_ns.saturating_sub(late_ns), ..release }))
    }

    /// A task begins. If that is in a wait, the wait's call is counted with its last piece.
    pub fn interrupt_wait(&mut self) {
        if let Some(&Open { construct: Construct::Wait { seen, .. }, token, .. }) = self.open.last() {
            let mut attachments = with_facts(self.cause(seen, 0));
            attachments.push(0, Value::Resumed);
            end(token, &attachments);
            self.open.last_mut().into_iter().for_each(|open| open.token = Token::NONE);
        }
    }

    /// A task has ended.
    pub fn resume_wait(&mut self) {
        if let Some(&Open { construct: Construct::Wait { on, .. }, name, .. }) = self.open.last() {
            self.open.pop();
            self.begin_wait(name, on, true);
        }
    }

    /// The record for a worker whose parallel region is over, once.
    fn idle_record(&mut self) -> Option<Vec<u64>> {
        let member = self.memberships.last().filter(|it| it.team.id != self.ended_for_it)?;
        let [.., Open { token: task, .. }, Open { construct: Construct::Wait { seen, .. }, token, .. }] =
            self.open[..]
        else {
            return None;
        };
        let ago_ns = member.late_ns()?;
        self.ended_for_it = member.team.id;
        let regions = u64::from(task.is_recorded()) + u64::from(token.is_recorded());
        let cause = with_facts(self.cause(seen, ago_ns).filter(|_| token.is_recorded()));
        Some([&Idle { tid: self.tid.into(), regions, ago_ns }.words(), cause.words()].concat())
    }
}

pub fn record_idle_workers() {
    let stacks = Vec::from_iter(STACKS.lock().iter().filter_map(Weak::upgrade));
    for stack in stacks {
        let record =
            stack.try_lock().ok().filter(|it| it.forks == os::forks()).and_then(|mut it| it.idle_record());
        record.map(|record| link::intern(USER, b"user").map(|name| link::event(Kind::IDLE, name, &record)));
    }
}
