//! NVTX's texts: narrow, wide or registered. A handle, of a string or of a domain, is the address of our copy.

use std::borrow::Cow;
use std::ffi::c_void;
use std::hash::BuildHasher;
use std::{ptr, slice};

use omnitrace_recorder::chain::Chain;
use omnitrace_sys::nvtx::*;
use rustc_hash::FxBuildHasher;

use crate::source::gpu::model::bytes;

const WIDE: usize = size_of::<libc::wchar_t>();
/// So much of a string is kept. XLA registers the whole source of each computation.
const KEPT_BYTES: usize = 4096;

/// XLA registers a string for each operation of a program.
static STRINGS: [Chain<Vec<u8>>; 1024] = [const { Chain::new() }; _];

/// Equal texts get one handle.
pub fn register(text: &[u8]) -> usize {
    let text = &text[..text.len().min(KEPT_BYTES)];
    let alike = &STRINGS[FxBuildHasher.hash_one(text) as usize % STRINGS.len()];
    ptr::from_ref(alike.find_or_add(|known| known == text, |_| text.to_vec())).expose_provenance()
}

/// The handle is 0, or one that [`register`] gave.
pub unsafe fn registered(handle: usize) -> &'static [u8] {
    // SAFETY: the caller vouches for it, and no copy is ever freed.
    unsafe { ptr::with_exposed_provenance::<Vec<u8>>(handle).as_ref() }.map_or(&[], Vec::as_slice)
}

/// The message is NULL, or of this type.
pub unsafe fn text<'a>(kind: i32, message: *const c_void) -> Cow<'a, [u8]> {
    // SAFETY: the caller vouches for the type.
    unsafe {
        match kind {
            _ if message.is_null() => Cow::default(),
            NVTX_MESSAGE_TYPE_ASCII => bytes(message.cast()).into(),
            NVTX_MESSAGE_TYPE_UNICODE => decoded(terminated(message.cast(), WIDE), WIDE),
            NVTX_MESSAGE_TYPE_REGISTERED => registered(message.addr()).into(),
            _ => Cow::default(),
        }
    }
}

/// A string in units of this size, with its terminator.
pub unsafe fn terminated<'a>(start: *const u8, unit: usize) -> &'a [u8] {
    // SAFETY: the caller passes such a string.
    unsafe {
        let is_text = |&at: &usize| slice::from_raw_parts(start.add(at), unit).iter().any(|&byte| byte != 0);
        slice::from_raw_parts(start, ((0..).step_by(unit).take_while(is_text).count() + 1) * unit)
    }
}

/// UTF-8, UTF-16 or UTF-32 up to any terminator, as UTF-8.
pub fn decoded(data: &[u8], unit: usize) -> Cow<'_, [u8]> {
    let codes =
        data.chunks_exact(unit).map(|it| it.iter().rfold(0, |code, &byte| code << 8 | u32::from(byte)));
    let codes = codes.take_while(|&code| code != 0);
    let text = match unit {
        1 => return data[..codes.count()].into(),
        2 => String::from_iter(char::decode_utf16(codes.map(|code| code as u16)).map(|it| it.unwrap_or('?'))),
        _ => String::from_iter(codes.map(|code| char::from_u32(code).unwrap_or('?'))),
    };
    text.into_bytes().into()
}
