//! The regions that Python has open on a thread.
//!
//! They need not nest. `__enter__` begins a region and returns, so while every call is traced, a call ends before a
//! region that began inside it. The recorder would end both. Here the inner region is interrupted instead: it ends,
//! and begins again outside. Only its last slice counts as a call.

use std::cell::RefCell;

use omnitrace_core::foreign::{self, Attachments, Handle, Local, Token, Value};
use omnitrace_journal::format::tally::Tally;

/// Bounds a program that begins regions and never ends them.
const MOST_OPEN: usize = 1 << 16;

/// What ends a region. It is an object's address or a name's id, with the kind in its low bits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Key(usize);

impl Key {
    /// A traced call of this code.
    pub fn call(code: usize) -> Self {
        Self(code)
    }

    /// A call of this code through its decorator.
    pub fn decorated(code: usize) -> Self {
        Self(code | 1)
    }

    /// A region that is pushed and popped by its name.
    pub fn named(name: Handle) -> Self {
        Self((name.id() as usize) << 3 | 2)
    }

    /// A region that an object stands for.
    pub fn object(address: usize) -> Self {
        Self(address | 3)
    }

    /// A C function that this frame calls.
    pub fn c_call(frame: usize) -> Self {
        Self(frame | 4)
    }

    fn is_call(self) -> bool {
        self.0 & 7 == 0
    }
}

/// A region that is open, or a call that is followed without being recorded.
#[derive(Clone, Copy)]
pub struct Entry {
    key: Key,
    pub name: Option<Handle>,
    token: Token,
    /// When it began, if the throttle times it; else 0.
    pub timed_from_ns: u64,
    /// It goes on with a call that has been counted, as a generator does.
    pub is_resumed: bool,
    /// The calls inside it are not traced.
    pub hides_calls: bool,
}

impl Entry {
    #[inline(always)]
    pub fn new(key: Key, name: Option<Handle>) -> Self {
        Self { key, name, token: Token::NONE, timed_from_ns: 0, is_resumed: false, hides_calls: false }
    }

    #[inline(always)]
    fn begin(&mut self, attachments: &[u64]) {
        self.token = match (self.name, Local::at_known_distance()) {
            (None, _) => Token::NONE,
            (Some(name), Some(local)) if attachments.is_empty() => foreign::begin(local, name),
            (Some(name), _) => foreign::begin_with(name, attachments),
        };
    }

    #[inline(always)]
    fn end(&self, is_counted: bool, attachments: &[u64]) {
        match Local::at_known_distance() {
            _ if self.token == Token::NONE => {}
            _ if !is_counted => end_uncounted(self.token),
            Some(local) if attachments.is_empty() => foreign::end(local, self.token),
            _ => foreign::end_with(self.token, attachments),
        }
    }
}

#[inline(never)]
fn end_uncounted(token: Token) {
    let mut attachments = Attachments::default();
    attachments.push(0, Value::Resumed);
    foreign::end_with(token, attachments.words());
}

/// One thread's entries, from the outermost.
pub struct Stack {
    entries: Vec<Entry>,
    /// How many of them hide calls.
    hiding: usize,
}

/// Runs `work`, which must call no Python code. A thread that is being torn down has no stack.
#[inline(always)]
pub fn with<R>(work: impl FnOnce(&mut Stack) -> Option<R>) -> Option<R> {
    thread_local!(static STACK: RefCell<Stack> = const { RefCell::new(Stack { entries: Vec::new(), hiding: 0 }) });
    STACK.try_with(|stack| work(&mut *stack.try_borrow_mut().ok()?)).ok()?
}

impl Stack {
    #[inline(always)]
    pub fn hides_calls(&self) -> bool {
        self.hiding > 0
    }

    #[inline(always)]
    pub fn is_innermost(&self, key: Key) -> bool {
        self.entries.last().is_some_and(|it| it.key == key)
    }

    /// Whether the innermost traced call is of this code, and has a region.
    pub fn is_recording_in(&self, code: usize) -> bool {
        let mut calls =
            self.entries.iter().rev().filter(|it| it.key.is_call() || it.key == Key::decorated(code));
        calls
            .find(|it| it.name.is_some() || it.key != Key::call(code))
            .is_some_and(|it| it.key.0 & !1 == code)
    }

    /// Whether a traced call has yet to return.
    pub fn has_calls(&self) -> bool {
        self.entries.iter().any(|it| it.key.is_call())
    }

    /// `None` if the thread has too many.
    #[inline(always)]
    pub fn open(&mut self, mut entry: Entry, attachments: &[u64]) -> Option<()> {
        if self.entries.len() == MOST_OPEN {
            foreign::count(Tally::REGIONS_PAST_LIMIT);
            return None;
        }
        entry.begin(attachments);
        self.hiding += usize::from(entry.hides_calls);
        self.entries.push(entry);
        Some(())
    }

    /// Ends the innermost entry with this key, and no other.
    #[inline(always)]
    pub fn close(&mut self, key: Key, attachments: &[u64]) -> Option<Entry> {
        let entry = match self.entries.pop_if(|it| it.key == key) {
            Some(entry) => {
                entry.end(!entry.is_resumed, attachments);
                entry
            }
            None => self.close_outer(key, attachments)?,
        };
        self.hiding -= usize::from(entry.hides_calls);
        Some(entry)
    }

    /// Ends the regions of the traced calls that are inside all others. Their entries stay until they return.
    pub fn end_calls(&mut self) {
        for entry in self.entries.iter_mut().rev().take_while(|it| it.key.is_call() || it.name.is_none()) {
            entry.end(!entry.is_resumed, &[]);
            (entry.name, entry.token) = (None, Token::NONE);
        }
    }

    #[cold]
    fn close_outer(&mut self, key: Key, attachments: &[u64]) -> Option<Entry> {
        let at = self.entries.iter().rposition(|it| it.key == key)?;
        let entry = self.entries.remove(at);
        let inner = if entry.token == Token::NONE { &mut [] } else { &mut self.entries[at..] };
        inner.iter().rev().for_each(|it| it.end(false, &[]));
        entry.end(!entry.is_resumed, attachments);
        inner.iter_mut().filter(|it| it.token != Token::NONE).for_each(|it| it.begin(&[]));
        Some(entry)
    }
}
