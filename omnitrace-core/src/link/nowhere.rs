//! The link of a build that cannot record: every call is empty, so the compiler drops its callers too.

#![allow(unsafe_code, missing_docs, clippy::missing_safety_doc)]

use std::sync::atomic::AtomicU32;

use omnitrace_journal::format::name::Name;
use omnitrace_journal::format::record::Kind;
use omnitrace_journal::format::tally::Tally;

use omnitrace_recorder::abi::{Status, Token};

use crate::wire::{Reply, Request};

pub static GATE: &AtomicU32 = &CLOSED;
static CLOSED: AtomicU32 = AtomicU32::new(0);

#[derive(Clone, Copy, Debug)]
pub struct Handle(());

impl Handle {
    pub fn id(self) -> u32 {
        0
    }
}

#[derive(Debug, Default)]
#[repr(transparent)]
pub struct Slot(usize);

impl Slot {
    pub const fn new() -> Self {
        Self(0)
    }

    #[inline(always)]
    pub fn get(&self) -> Option<Handle> {
        None
    }

    #[inline(always)]
    pub fn get_or(&self, _: impl FnOnce() -> Option<Handle>) -> Option<Handle> {
        None
    }

    pub fn set(&self, _: Handle) {}
}

pub struct Local;

impl Local {
    pub fn current() -> &'static Self {
        &Self
    }

    pub fn nearest() -> &'static Self {
        &Self
    }

    pub fn at_known_distance() -> Option<&'static Self> {
        None
    }
}

macro_rules! empty {
    ($(pub $($word:ident)+($($argument:ty),*) $(-> $type:ty = $value:expr)?;)+) => {
        $(#[inline(always)] pub $($word)+($(_: $argument),*) $(-> $type)? { $($value)? })+
    };
}

empty! {
    pub fn is_awake() -> bool = false;
    pub fn is_active() -> bool = false;
    pub fn is_listening() -> bool = false;
    pub fn intern(u32, &[u8]) -> Option<Handle> = None;
    pub fn define(impl FnOnce() -> Option<Name>) -> Option<Handle> = None;
    pub fn wants(Handle) -> bool = false;
    pub fn begin(&Local, Handle) -> Token = Token::NONE;
    pub fn begin_marked(&Local, Handle) -> Token = Token::NONE;
    pub fn end_text(&[u8]) -> Status = Status::DORMANT;
    pub fn begin_with(Handle, &[u64]) -> Token = Token::NONE;
    pub fn begin_at(Handle, &[u64]) -> (Token, u64) = (Token::NONE, 0);
    pub fn ticks() -> u64 = 0;
    pub fn begin_future_quickly(Handle, &[u64]) -> Option<Token> = None;
    pub fn end_future_quickly(Token, u64) -> Option<()> = None;
    pub fn innermost() -> Option<Token> = None;
    pub fn path_inside(Token, &mut dyn FnMut(Handle)) -> bool = false;
    pub fn wants_level(u8) -> bool = false;
    pub fn begin_bare(Handle, &[u64]) -> Token = Token::NONE;
    pub fn begin_text(&Local, &[u8]) -> Token = Token::NONE;
    pub fn end(&Local, Token);
    pub fn end_with(Token, &[u64]);
    pub fn end_name(&[u8], &[u64]) -> Status = Status::DORMANT;
    pub fn event(Kind, Handle, &[u64]) -> Status = Status::DORMANT;
    pub fn store(Handle, f64);
    pub fn measures(Handle) -> bool = false;
    pub fn new_id() -> u64 = 0;
    pub fn is_our_work() -> bool = false;
    pub fn stay_loaded();
    pub fn at_exit(extern "C" fn());
    pub fn count(Tally);
    pub fn request(&Request) -> Reply = Reply::Dormant;
    pub fn say(impl std::fmt::Display);
}

pub(crate) fn end_span(_: &[u64]) {}

#[inline(always)]
pub fn protect_host<R>(work: impl FnOnce() -> R) -> Option<R> {
    Some(work())
}

#[inline(always)]
pub fn with_file_io<R>(work: impl FnOnce() -> R) -> R {
    work()
}

pub mod by_address {
    use super::{Local, Token};

    empty! {
        pub fn begin(&Local, &[u8]) -> Option<Token> = None;
        pub fn end(&Local, &[u8]) -> Option<()> = None;
        pub unsafe fn begin_c(&Local, *const u8) -> Option<Token> = None;
        pub unsafe fn end_c(&Local, *const u8) -> Option<()> = None;
    }
}
