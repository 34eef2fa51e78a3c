//! The quick forms for names that are made at run time.
//!
//! A program passes the same few addresses again and again, so the name that an address last had is tried
//! first. It is always compared: the buffer may hold another name by now.

use omnitrace_journal::format::name::USER;

use crate::message::Token;
use crate::recorder::local::Local;
use crate::recorder::names::{self, Name};
use crate::recorder::thread::{RECENT, Thread};

#[inline(always)]
fn recent(thread: &mut Thread, text: *const u8) -> &mut &'static Name {
    let hash = (text.addr() as u32).wrapping_mul(0x9e37_79b9);
    &mut thread.recent[(hash >> (u32::BITS - RECENT.ilog2())) as usize]
}

/// Begins a region in the category `user`.
#[inline(always)]
pub fn begin(here: &Local, text: &[u8]) -> Option<Token> {
    here.quickly(
        #[inline(always)]
        |thread| {
            let name = *recent(thread, text.as_ptr());
            if is(name, text) { thread.begin_quickly(name) } else { None }
        },
    )
}

/// [`begin`] for a name that is known, but not at this address.
pub(super) fn begin_by_content(text: &[u8]) -> Option<Token> {
    Local::here().quickly(|thread| {
        let name = names::find(USER, text)?;
        *recent(thread, text.as_ptr()) = name;
        thread.begin_quickly(name)
    })
}

/// Ends the innermost region if it has this name.
#[inline(always)]
pub fn end(here: &Local, text: &[u8]) -> Option<()> {
    here.quickly(
        #[inline(always)]
        |thread| {
            thread.end_quickly(
                #[inline(always)]
                |top| is(top.name, text),
            )
        },
    )
}

/// [`begin`] for a C string.
///
/// # Safety
///
/// `text` is NULL or a C string.
#[inline(always)]
pub unsafe fn begin_c(here: &Local, text: *const u8) -> Option<Token> {
    here.quickly(
        #[inline(always)]
        |thread| {
            let name = *recent(thread, text);
            // SAFETY: the caller vouches for `text`.
            if unsafe { is_c(name, text) } { thread.begin_quickly(name) } else { None }
        },
    )
}

/// [`end`] for a C string.
///
/// # Safety
///
/// `text` is NULL or a C string.
#[inline(always)]
pub unsafe fn end_c(here: &Local, text: *const u8) -> Option<()> {
    here.quickly(
        #[inline(always)]
        |thread| {
            // SAFETY: the caller vouches for `text`.
            unsafe {
                thread.end_quickly(
                    #[inline(always)]
                    |top| is_c(top.name, text),
                )
            }
        },
    )
}

#[inline(always)]
fn is(name: &Name, text: &[u8]) -> bool {
    name.probe.is(name.text, text)
}

#[inline(always)]
unsafe fn is_c(name: &Name, text: *const u8) -> bool {
    // SAFETY: the caller passes NULL or a C string.
    unsafe { name.probe.is_c(name.text, text) }
}
