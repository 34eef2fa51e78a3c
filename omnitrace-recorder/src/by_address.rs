//! The quick forms that start from an address: of a name that is made at run time, or of a function.
//!
//! A program passes the same few addresses again and again, so the name that an address last had is tried
//! first. It is always compared: the buffer may hold another name by now.

#![allow(unsafe_code)]

use crate::abi::Token;
use crate::function_table::{Entering, Function, rarely};
use crate::local::Local;
use crate::names::Name;
use crate::thread::{RECENT, Thread};

#[inline(always)]
fn recent(thread: &mut Thread, text: *const u8) -> &mut &'static Name {
    let hash = (text.addr() as u32).wrapping_mul(0x9e37_79b9);
    &mut thread.recent[(hash >> (u32::BITS - RECENT.ilog2())) as usize]
}

/// Begins a region in the category `user`.
#[inline(always)]
pub fn begin(local: &Local, text: &[u8]) -> Option<Token> {
    local.quickly(
        #[inline(always)]
        |thread| {
            let name = *recent(thread, text.as_ptr());
            if is(name, text) { thread.begin_quickly(name) } else { None }
        },
    )
}

/// In any mode, the name of a text in the category `user`. `find` gives that of one that was not at this address before.
#[inline(always)]
pub fn name(
    local: &Local,
    text: &[u8],
    find: impl FnOnce() -> Option<&'static Name>,
) -> Option<&'static Name> {
    local.in_any_mode(|thread| {
        let known = recent(thread, text.as_ptr());
        if !is(known, text) {
            *known = find()?;
        }
        Some(*known)
    })
}

/// In any mode, the token of the innermost region if it has this name.
#[inline(always)]
pub fn innermost(local: &Local, text: &[u8]) -> Option<Token> {
    local.in_any_mode(|thread| is(thread.innermost_name(), text).then(|| thread.innermost()))
}

/// Ends the innermost region if it has this name.
#[inline(always)]
pub fn end(local: &Local, text: &[u8]) -> Option<()> {
    local.quickly(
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
pub unsafe fn begin_c(local: &Local, text: *const u8) -> Option<Token> {
    local.quickly(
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
pub unsafe fn end_c(local: &Local, text: *const u8) -> Option<()> {
    local.quickly(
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

/// Begins the region of a call of a function, or passes over one that is not recorded.
#[inline(always)]
pub fn enter_function(local: &Local, entering: Entering) -> Option<()> {
    local.quickly(
        #[inline(always)]
        |thread| match thread.functions.slot(entering.function)? {
            function @ &mut Function { countdown: 1.., name: Some(name), .. } => {
                function.countdown -= 1;
                let bytes = function.frame_bytes_at(entering.place)?;
                thread.begin_call_quickly(name, entering.stack_pointer, bytes)
            }
            function => {
                rarely();
                function.off.then(|| function.skipped += 1)
            }
        },
    )
}

/// The same for the return of the function at this address.
#[inline(always)]
pub fn exit_function(local: &Local, address: usize) -> Option<()> {
    local.quickly(
        #[inline(always)]
        |thread| match thread.functions.slot(address)? {
            Function { skipped: 0, timed_depth: 0, name: Some(name), .. } => {
                let name = *name;
                thread.end_quickly(|top| std::ptr::eq(top.name, name))
            }
            function => {
                rarely();
                (function.skipped > 0).then(|| function.skipped -= 1)
            }
        },
    )
}

#[inline(always)]
fn is(name: &Name, text: &[u8]) -> bool {
    name.spelling.is(name.text(), text)
}

#[inline(always)]
unsafe fn is_c(name: &Name, text: *const u8) -> bool {
    // SAFETY: the caller passes NULL or a C string.
    unsafe {
        name.spelling.is_c(
            #[inline(always)]
            || name.text(),
            text,
        )
    }
}
