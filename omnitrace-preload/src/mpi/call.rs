//! One call in progress: its arguments by their roles, and what is noted for its region.

use std::ffi::c_int;

use omnitrace_core::foreign::{self, Attachments, Slot, USER, Value};
use omnitrace_journal::format::fact::Fact;

use super::abi::{Abi, Handle, Status, StatusRoom};
use super::library::{Library, SUCCESS};
use super::signature::{Arguments, Role, Signature};

#[rustfmt::skip]
pub type Target = unsafe extern "C-unwind" fn(
    usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize, usize,
) -> c_int;

/// The name of an argument in the trace.
pub struct Key(&'static str, Slot);

pub static BYTES: Key = Key("bytes", Slot::new());
pub static TARGET: Key = Key("target", Slot::new());
pub static POLLS: Key = Key("polls", Slot::new());

/// What goes on the end of a call's region.
#[derive(Default)]
pub struct Notes {
    pub attachments: Attachments,
    pub has_facts: bool,
    /// Without these notes, later messages cannot be matched.
    pub has_messages: bool,
    /// A poll has found what it looked for.
    pub has_found: bool,
}

impl Notes {
    #[inline(always)]
    pub fn fact(&mut self, fact: Fact) {
        self.has_facts = true;
        self.has_messages |=
            matches!(fact, Fact::Sent { .. } | Fact::ReceivePosted { .. } | Fact::Received { .. });
        self.attachments.push(0, Value::Fact(&fact.words()));
    }

    #[inline(always)]
    pub fn argument(&mut self, key: &Key, value: Option<u64>) {
        if let Some(value) = value
            && let Some(key) = key.1.get_or(|| foreign::intern(USER, key.0.as_bytes()))
        {
            self.attachments.push(key.id(), Value::Uint(value));
        }
    }
}

/// What a parameter points to is read only once the library has accepted it, or else if the pointer is not null.
pub struct Call<'a> {
    target: Target,
    signature: &'a Signature,
    arguments: &'a mut Arguments,
    is_large: bool,
    pub notes: Notes,
}

impl<'a> Call<'a> {
    /// # Safety
    ///
    /// The arguments are a program's for this function, which has this signature.
    #[inline(always)]
    pub unsafe fn new(
        target: Target,
        signature: &'a Signature,
        arguments: &'a mut Arguments,
        is_large: bool,
    ) -> Self {
        Self { target, signature, arguments, is_large, notes: Notes::default() }
    }

    /// Makes the call. An error handler may leave it by an exception or by `longjmp`.
    #[inline(always)]
    pub fn run(&mut self) -> c_int {
        let [a, b, c, d, e, f, g, h, i, j, k, l, m] = *self.arguments;
        // SAFETY: promised to `new`.
        unsafe { (self.target)(a, b, c, d, e, f, g, h, i, j, k, l, m) }
    }

    /// Makes the call, and if it succeeds has `note` look at it.
    #[inline(always)]
    pub fn run_and(&mut self, note: impl FnOnce(&mut Self, &'static Library) -> Option<()>) -> c_int {
        let code = self.run();
        if code == SUCCESS {
            foreign::protect_host(|| note(self, Library::get()?));
        }
        code
    }

    /// The same for a call that receives. It gets a status even if the program wants none.
    #[inline(always)]
    pub fn run_with_status(&mut self, note: impl FnOnce(&mut Self, &'static Library) -> Option<()>) -> c_int {
        let (Some(library), mut room) = (Library::get(), StatusRoom::default()) else { return self.run() };
        if library.abi.as_ref().is_some_and(|abi| self.ignores(abi, Role::status)) {
            self.replace(Role::status, (&raw mut room).expose_provenance());
        }
        let code = self.run();
        foreign::protect_host(|| library.has_delivered(code).then(|| note(self, library)));
        code
    }

    #[inline(always)]
    pub fn has(&self, role: Role) -> bool {
        self.signature.position(role) < self.arguments.len()
    }

    /// 0 if the call has no such parameter.
    #[inline(always)]
    pub fn word(&self, role: Role) -> usize {
        self.arguments.get(self.signature.position(role)).copied().unwrap_or(0)
    }

    #[inline(always)]
    pub fn int(&self, role: Role) -> c_int {
        self.word(role) as c_int
    }

    #[inline(always)]
    pub fn ignores(&self, abi: &Abi, role: Role) -> bool {
        self.has(role) && self.word(role) == abi.status_ignore
    }

    #[inline(always)]
    pub fn replace(&mut self, role: Role, word: usize) {
        self.arguments[self.signature.position(role)] = word;
    }

    /// The size of a buffer. A call without a count takes one element.
    #[inline(always)]
    pub fn bytes(&self, library: &Library, elements: Role, element: Role) -> Option<u64> {
        let count = match (self.has(elements), self.is_large) {
            (false, _) => 1,
            (true, false) => self.int(elements).into(),
            (true, true) => self.word(elements) as i64,
        };
        library.bytes(count, self.word(element))
    }

    /// Notes the size of the call's first buffer.
    #[inline(always)]
    pub fn note_bytes(&mut self, library: &Library) -> Option<u64> {
        let bytes = self.bytes(library, Role::count, Role::datatype);
        self.notes.argument(&BYTES, bytes);
        bytes
    }

    /// The `int` that a parameter points to, if the call has it.
    #[inline(always)]
    pub fn answer(&self, role: Role) -> Option<c_int> {
        // SAFETY: see the type.
        unsafe { (self.word(role) as *const c_int).as_ref().copied() }
    }

    /// The handle that a parameter points to, if the call has it.
    #[inline(always)]
    pub fn handle_at(&self, abi: &Abi, role: Role) -> Option<Handle> {
        // SAFETY: see the type. A file is a pointer in MPICH too.
        (self.word(role) != 0).then(|| unsafe {
            match role {
                Role::opened | Role::closed => (self.word(role) as *const Handle).read(),
                _ => abi.handle_in(self.word(role), 0),
            }
        })
    }

    /// The communicator, window or file that the call works on.
    #[inline(always)]
    pub fn object(&self, abi: &Abi) -> Handle {
        abi.handle(self.word(Role::comm) | self.word(Role::window)) | self.word(Role::file)
    }

    /// Within [`Self::run_with_status`].
    #[inline(always)]
    pub fn status(&self, abi: &Abi) -> Option<Status> {
        // SAFETY: the library has filled it in.
        (self.word(Role::status) != 0).then(|| unsafe { abi.status_in(self.word(Role::status), 0) })
    }

    /// An element of an array of counts.
    ///
    /// # Safety
    ///
    /// The library has read it.
    #[inline(always)]
    pub unsafe fn count_in(&self, array: Role, index: usize) -> i64 {
        // SAFETY: the caller vouches for it.
        unsafe {
            match self.is_large {
                true => (self.word(array) as *const i64).add(index).read(),
                false => (self.word(array) as *const c_int).add(index).read().into(),
            }
        }
    }
}
