//! The call for everything that is rare.

#![allow(unsafe_code)]

use std::ffi::c_void;

use omnitrace_journal::format::codec;
use omnitrace_recorder::abi::Slice;
use omnitrace_recorder::os;

use super::election::table;
use crate::wire::{INTERRUPTED, Reply, Request};

/// Makes a request of the recorder.
pub fn request(request: &Request) -> Reply {
    extern "C" fn answer(reply: *mut c_void, bytes: Slice<u8>) {
        let newer = |_| Reply::Failed("the process's recorder is from a newer omnitrace".into());
        // SAFETY: this is the local variable below.
        unsafe {
            *reply.cast::<Option<Reply>>() = Some(codec::from_bytes(bytes.get()).unwrap_or_else(newer))
        };
    }
    let mut reply = None::<Reply>;
    os::protect_host(|| {
        (table().request)(codec::to_bytes(request)[..].into(), answer, (&raw mut reply).cast())
    });
    reply.unwrap_or_else(|| Reply::Failed(INTERRUPTED.into()))
}
