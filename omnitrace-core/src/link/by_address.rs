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
/// Longer names are compared in a loop.
const SHORT: usize = 32;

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
    let known = name.terminated();
    // SAFETY: both have this many bytes.
    text.len() + 1 == known.len() && unsafe { same(known.as_ptr(), text.as_ptr(), text.len()) }
}

/// The string may be shorter than the name. Then bytes after its end are read, though never from another page.
#[inline(always)]
unsafe fn is_c(name: &Name, text: *const u8) -> bool {
    let known = name.terminated();
    // AddressSanitizer would report those bytes, so under it the string is measured first.
    // SAFETY: it is a C string.
    if cfg!(sanitized) && !text.is_null() && unsafe { libc::strlen(text.cast()) } + 1 != known.len() {
        return false;
    }
    // SAFETY: the string's first byte can be read, and so can its page.
    !text.is_null()
        && text.addr() % PAGE + known.len() <= PAGE
        && unsafe { same(known.as_ptr(), text, known.len()) }
}

/// Compares `length` bytes, as overlapping words from both ends. Says no to fewer than two.
#[inline(always)]
unsafe fn same(known: *const u8, text: *const u8, length: usize) -> bool {
    /// The reads are volatile because `text` may end before `length` does.
    macro_rules! differ {
        ($word:ty: $($at:expr),+) => {{
            #[repr(C, packed)]
            struct Unaligned($word);
            let read = |bytes: *const u8, at| bytes.wrapping_add(at).cast::<Unaligned>().read_volatile().0;
            $((read(known, $at) ^ read(text, $at)))|+ != 0
        }};
    }
    // SAFETY: the caller vouches that the bytes can be read.
    !unsafe {
        match length {
            17..=SHORT => differ!(u64: 0, 8, length - 16, length - 8),
            8..=16 => differ!(u64: 0, length - 8),
            4..8 => differ!(u32: 0, length - 4),
            2..4 => differ!(u16: 0, length - 2),
            ..2 => true,
            _ => (0..length - 8).step_by(8).any(|at| differ!(u64: at)) || differ!(u64: length - 8),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_difference_in_any_byte_is_found() {
        let known: Vec<u8> = (0..80).collect();
        for length in 2..known.len() {
            for changed in 0..=length {
                let mut text = known.clone();
                text[changed] ^= 0x80;
                // SAFETY: both are longer than `length`.
                assert_eq!(unsafe { super::same(known.as_ptr(), text.as_ptr(), length) }, changed == length);
            }
        }
    }
}
