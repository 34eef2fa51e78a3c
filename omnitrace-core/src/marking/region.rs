//! The guard of a region, and events whose names are made at run time.

use std::marker::PhantomData;

use omnitrace_journal::format::name::USER;
use omnitrace_journal::format::record::Kind;

use super::mark::mark_text;
use crate::link::{self, Local};
use omnitrace_recorder::abi::Token;

/// Keeps a region open until it is dropped.
///
/// Dropping a guard also ends the regions that began inside it. A guard whose region has ended that way, or
/// whose session is over, does nothing. The report names a region that was ended early like that.
///
/// A region belongs to its thread, so the guard is not `Send`, and must not be held across `.await`. For that there is
/// [`in_region`](crate::in_region).
#[must_use = "the region ends when this guard is dropped; bind it, as in `let _region = ...`"]
#[derive(Debug)]
pub struct Region {
    token: Token,
    thread: PhantomData<*const ()>,
}

impl Region {
    #[inline(always)]
    pub(super) fn new(token: Token) -> Self {
        Self { token, thread: PhantomData }
    }
}

impl Drop for Region {
    #[inline(always)]
    fn drop(&mut self) {
        #[inline(never)]
        extern "C" fn end(token: Token, local: &Local) {
            link::end(local, token);
        }
        if self.token != Token::NONE {
            end(self.token, Local::current());
        }
    }
}

/// Begins a region whose name is made at run time. The name is copied the first time that it is seen.
///
/// ```
/// # use omnitrace_core as omnitrace;
/// for phase in 1..=3 {
///     let _region = omnitrace::region(&format!("phase {phase}"));
/// }
/// ```
#[inline(always)]
pub fn region(name: &str) -> Region {
    #[inline(never)]
    fn begin(name: &str, local: &Local) -> Token {
        link::begin_text(local, name.as_bytes())
    }
    Region::new(if link::is_awake() { begin(name, Local::current()) } else { Token::NONE })
}

/// Marks an instant whose name is made at run time.
#[inline]
pub fn mark(name: &str) {
    if link::is_awake() {
        mark_text(USER, name.as_bytes(), &[]);
    }
}

/// Sets a counter whose name is made at run time.
#[inline]
pub fn counter(name: &str, value: f64) {
    if link::is_awake()
        && let Some(name) = link::intern(USER, name.as_bytes())
    {
        link::event(Kind::COUNTER, name, &[value.to_bits()]);
    }
}
