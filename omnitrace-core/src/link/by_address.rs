//! The quick forms for names that are made at run time.
//!
//! A program passes the same few addresses again and again, so the name that an address last had is tried
//! first. It is always compared: the buffer may hold another name by now.

use omnitrace_journal::format::name::USER;

use crate::message::Token;
use crate::recorder::local::Local;
use crate::recorder::names::{self, Name};
use crate::recorder::thread::{RECENT, Thread};

/// No page is smaller.
const PAGE: usize = 4096;

#[inline(always)]
fn recent(thread: &mut Thread, text: *const u8) -> &mut Option<&'static Name> {
    let hash = (text.addr() as u32).wrapping_mul(0x9e37_79b9);
    &mut thread.recent[(hash >> (u32::BITS - RECENT.ilog2())) as usize]
}

/// Begins a region in the category `user`.
#[inline(always)]
pub fn begin(here: &Local, text: &[u8]) -> Option<Token> {
    here.quickly(
        #[inline(always)]
        |thread| {
            let name = (*recent(thread, text.as_ptr()))?;
            if is(name, text) { thread.begin_quickly(name) } else { None }
        },
    )
}

/// [`begin`] for a name that is known, but not at this address.
pub(super) fn begin_by_content(text: &[u8]) -> Option<Token> {
    Local::here().quickly(|thread| {
        let name = *recent(thread, text.as_ptr()).insert(names::find(USER, text)?);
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
            let name = (*recent(thread, text))?;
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
    // SAFETY: both have this many bytes.
    text.len() == name.text.len() && unsafe { name.probe.matches(name.text, text.as_ptr()) }
}

/// The string may be shorter than the name. Then bytes after its end are read, though never from another page.
#[inline(always)]
unsafe fn is_c(name: &Name, text: *const u8) -> bool {
    let length = name.text.len();
    // AddressSanitizer would report those bytes, so under it the string is measured first.
    // SAFETY: it is a C string.
    if cfg!(sanitized) && !text.is_null() && unsafe { libc::strlen(text.cast()) } != length {
        return false;
    }
    // SAFETY: the string's first byte can be read, and so can its page.
    !text.is_null()
        && text.addr() % PAGE + length < PAGE
        && unsafe { name.probe.matches(name.text, text) && text.wrapping_add(length).read_volatile() == 0 }
}
