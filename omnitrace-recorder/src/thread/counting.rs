//! A thread's regions under an overhead budget.
//!
//! A counted region is on the stack like any other, and has no record. Such regions are always the innermost: before anything
//! is recorded inside one, it gets a late begin and is an ordinary region from then on.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use omnitrace_journal::format::attachment::{self, Value};
use omnitrace_journal::format::record::Kind;

use super::Thread;
use crate::abi::Token;
use crate::budget::{Path, Paths, Report, Turn, UNTRACKED};
use crate::names::Name;
use crate::os;
use crate::stack::{Open, flag};

impl Thread {
    /// A quick form. It only counts.
    #[inline(always)]
    pub fn count_quickly(&mut self, name: &'static Name) -> Option<Token> {
        self.stack.push_counted(
            name,
            #[inline(always)]
            |above| above.first_child(name.id).filter(|it| it.count()),
        )
    }

    /// A quick form, for any other call that is not chosen.
    #[inline(always)]
    pub fn begin_on_path_quickly(&mut self, name: &'static Name) -> Option<Token> {
        if let Some(token) =
            self.stack.push_counted(name, |above| above.child(name.id).filter(|it| it.count()))
        {
            return Some(token);
        }
        let above = Some(self.stack.top()).filter(|it| !it.is_counted())?.path();
        let path = match above.child(name.id) {
            Some(path) => path.may_record().then_some(path)?,
            None => above.is_full().then_some(&UNTRACKED)?,
        };
        let token = self.begin_quickly(name)?;
        self.stack.set_path(path);
        Some(token)
    }

    /// A quick form.
    #[inline(always)]
    pub fn end_counted_quickly(&mut self, token: Token) -> Option<()> {
        self.stack.pop_counted(token)
    }

    /// A quick form: notes once more when a chosen call has begun, since the way back from the general form is long.
    #[inline(always)]
    pub fn note_begin_quickly(&mut self, token: Token) -> Option<()> {
        let is_chosen = token.0 & flag::CHOSEN != 0 && self.stack.top().token == token;
        is_chosen.then(|| self.stack.top().path().began.store(self.clock.ticks(), Relaxed))
    }

    /// A quick form: notes when a chosen call has ended, since the general form takes a while to get there.
    #[inline(always)]
    pub fn note_end_quickly(&mut self, token: Token) {
        if token.0 & flag::CHOSEN != 0 && self.stack.top().token == token {
            self.stack.top().path().ended.store(self.clock.ticks(), Relaxed);
        }
    }

    /// Begins a region that the program has marked, and that has no attachments. Only those are ever counted.
    pub fn begin_marked(&mut self, name: &'static Name) -> Token {
        let may_count = self.paths.is_some() && self.may_count() && self.stack.has_room() && self.wants(name);
        let path = if may_count { self.path_of(name, &[]) } else { &UNTRACKED };
        let Some(paths) = self.paths.as_ref().filter(|_| !std::ptr::eq(path, &UNTRACKED)) else {
            return self.begin(name, &[], true);
        };
        if path.count() {
            return self.stack.push_counted(name, |_| Some(path)).unwrap_or(Token::NONE);
        } else if path.may_record() {
            return self.begin(name, &[], true);
        }
        paths.thread.store(self.number.map_or(0, |it| it.0), Relaxed);
        self.random = self.random.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        let token = match path.choose(paths.budget, (self.random >> 32) as u32) {
            Turn::Count => self.stack.push_counted(name, |_| Some(path)).unwrap_or(Token::NONE),
            Turn::Record => self.begin(name, &[], true),
        };
        self.stack.flag(self.stack.depth() - 1, flag::CHOSEN);
        path.ended.store(0, Relaxed);
        path.began.store(self.clock.ticks(), Relaxed);
        Token(token.0 | flag::CHOSEN)
    }

    /// Components and causal profiling need every call.
    pub(super) fn may_count(&self) -> bool {
        self.announced
            && self.stack.excess == 0
            && self.current.as_ref().is_some_and(|it| it.policy.may_count())
    }

    /// The path of a recorded region that begins now. One that works for a call elsewhere has that call's.
    pub(super) fn path_of(&self, name: &Name, attachments: &[u64]) -> &'static Path {
        let Some(paths) = &self.paths else { return &UNTRACKED };
        Open::lasting(match attachment::decode(attachments).next() {
            Some((_, Value::Context([_, ids @ ..]))) => {
                ids.iter().fold(paths.root(), |it, &id| paths.child(it, id as u32))
            }
            _ => paths.child(self.stack.top().path(), name.id),
        })
    }

    /// Gives the counted regions that are open their begins.
    #[inline]
    pub fn record_counted(&mut self) {
        #[cold]
        fn record(thread: &mut Thread) {
            let first = thread.stack.open().iter().rposition(|it| !it.is_counted()).map_or(0, |at| at + 1);
            for depth in first..thread.stack.depth() {
                let open = thread.stack.open()[depth];
                open.path().uncount();
                let is_recorded = thread.append(Kind::BEGIN, open.name.id, &[]);
                thread.stack.set_flags(depth, if is_recorded { flag::RECORDED } else { 0 });
            }
        }
        if self.stack.top().is_counted() {
            record(self);
        }
    }

    /// For a chosen call that has left the stack.
    pub(super) fn end_chosen(&mut self, open: Open) {
        let Some(paths) = &self.paths else { return };
        let ticks = open.path().observe(paths.budget, || self.clock.ticks());
        let mut words = Report::new();
        open.is_counted().then(|| os::protect_host(|| paths.report(open.path(), Some(ticks), &mut words)));
        if !words.is_empty() {
            self.append(Kind::COUNTED, 0, &words);
        }
    }

    /// Takes paths or gives them up, as the policy has a budget or not.
    pub(super) fn follow_budget(&mut self) {
        let wanted =
            self.current.as_ref().and_then(|it| Some((it.policy.budget(it.recording.clock)?, &it.recording)));
        match (wanted, &self.paths) {
            (Some((budget, recording)), None) => {
                let paths = Arc::new(Paths::new(budget));
                os::lock(&recording.paths).push(paths.clone());
                self.stack.set_paths(Open::lasting(paths.root()), |above, id| {
                    Open::lasting(paths.child(above, id))
                });
                (self.paths, self.random) = (Some(paths), self.clock.ticks());
            }
            (None, Some(_)) => {
                self.record_counted();
                self.drop_paths();
            }
            _ => {}
        }
    }

    /// The recording keeps them until their last calls are reported.
    pub(super) fn drop_paths(&mut self) {
        self.stack.set_paths(&UNTRACKED, |above, _| above);
        self.paths = None;
    }
}
