//! NVTX's texts: narrow, wide or registered. A handle, of a string or of a domain, is the address of our copy.

use std::borrow::Cow;
use std::ffi::c_void;
use std::hash::BuildHasher;
use std::ptr;

use omnitrace_recorder::chain::Chain;
use omnitrace_sys::nvtx::*;
use rustc_hash::FxBuildHasher;

use crate::source::gpu::model::bytes;

/// XLA registers a string for each operation of a program.
static STRINGS: [Chain<Vec<u8>>; 1024] = [const { Chain::new() }; _];

/// Equal texts get one handle.
pub fn register(text: &[u8]) -> usize {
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
            NVTX_MESSAGE_TYPE_UNICODE => {
                let wide = (0..).map(|at| *message.cast::<u32>().add(at)).take_while(|&code| code != 0);
                String::from_iter(wide.map(|code| char::from_u32(code).unwrap_or('?'))).into_bytes().into()
            }
            NVTX_MESSAGE_TYPE_REGISTERED => registered(message.addr()).into(),
            _ => Cow::default(),
        }
    }
}
