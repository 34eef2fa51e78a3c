//! `dlopen`, to see a GPU runtime that is loaded late, and to show the sampler all code as it comes and goes.
//!
//! The loader looks for a library along the search path of whoever calls it, and knows the caller by the return
//! address. So the call is wrapped only where that makes no difference. Otherwise it is handed on by a jump.

use std::ffi::{CStr, OsStr, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use omnitrace_core::foreign::{self, Order};

use crate::jump::export_by_jump;
use crate::next::{DLOPEN, for_each_library, real_dlopen};
use crate::{functions, lookups, roctx, stacks};

export_by_jump!(dlopen, choose);

/// Returns the function to jump to.
unsafe extern "C" fn choose(
    name: *const c_char,
    flags: c_int,
    caller: *mut usize,
    frame_end: usize,
) -> usize {
    // SAFETY: both are those of this call. A patched function may have jumped here.
    let caller = std::ptr::without_provenance(unsafe { functions::restore(caller, frame_end) });
    let can_wrap = || {
        // A runtime that came in unseen is noticed here: it loads libraries of its own as it starts.
        announce_runtime();
        // SAFETY: the program passes a C string.
        let name = unsafe { CStr::from_ptr(name) }.to_bytes();
        !name.contains(&b'$') && (name.contains(&b'/') || is_found_alike(name, caller) == Some(true))
    };
    let loads = !name.is_null() && flags & libc::RTLD_NOLOAD == 0;
    if loads && foreign::protect_host(can_wrap) == Some(true) {
        wrapped as *const () as usize
    } else {
        DLOPEN.address()
    }
}

unsafe extern "C" fn wrapped(name: *const c_char, flags: c_int) -> *mut c_void {
    // SAFETY: the arguments are the program's.
    let library = unsafe { real_dlopen(name, flags) };
    if !library.is_null() {
        foreign::protect_host(|| {
            lookups::clear_weak_references();
            announce_runtime();
        });
    }
    library
}

fn announce_runtime() {
    let is_runtime = has_new_runtime();
    if is_runtime || stacks::is_sampling() {
        foreign::order(if is_runtime { Order::Loaded } else { Order::CodeLoaded });
        // SAFETY: the call takes no arguments. It forgets the errors of our own search.
        unsafe { libc::dlerror() };
    }
}

/// Whether the folders that might have this library are the same for the caller and for us.
fn is_found_alike(name: &[u8], caller: *const c_void) -> Option<bool> {
    let candidates = |address| {
        let has = |folder: &PathBuf| {
            [OsStr::from_bytes(name), "glibc-hwcaps".as_ref()].iter().any(|it| folder.join(it).exists())
        };
        Some(Vec::from_iter(search_path(address)?.into_iter().filter(has)))
    };
    Some(candidates(caller)? == candidates(choose as *const c_void)?)
}

/// Whether one of ROCm's libraries has come in since the last call. CUDA calls us by itself.
pub fn has_new_runtime() -> bool {
    static SEEN: AtomicU32 = AtomicU32::new(0);
    let mut loaded = 0;
    for_each_library(|path| {
        let name = path.to_bytes().rsplit(|&byte| byte == b'/').next().unwrap_or_default();
        let stems = [&b"libamdhip64"[..], b"libroctracer64", b"libroctx64", roctx::LIBRARY];
        loaded |= stems.iter().position(|stem| name.starts_with(stem)).map_or(0, |bit| 1 << bit);
    });
    loaded & !SEEN.fetch_or(loaded, Relaxed) != 0
}

/// The folders that the loader searches for the object that holds this address.
fn search_path(address: *const c_void) -> Option<Vec<PathBuf>> {
    const RTLD_DL_LINKMAP: c_int = 2;
    // SAFETY: an object's link map is its handle. `Dl_serinfo` is its size, a count, and then pairs of words that
    // start with a C string; the first request fills in the first two, and the second is given that much room.
    unsafe {
        let (mut object, mut words) = (std::ptr::null_mut(), vec![0usize; 4]);
        if libc::dladdr1(address, &mut std::mem::zeroed(), &mut object, RTLD_DL_LINKMAP) == 0
            || libc::dlinfo(object, libc::RTLD_DI_SERINFOSIZE, words.as_mut_ptr().cast()) != 0
        {
            return None;
        }
        words.resize(words[0] / 8 + 4, 0);
        libc::dlinfo(object, libc::RTLD_DI_SERINFO, words.as_mut_ptr().cast());
        let folders = words[2..].iter().step_by(2).take(words[1] as u32 as usize);
        Some(
            folders
                .map(|&folder| OsStr::from_bytes(CStr::from_ptr(folder as *const c_char).to_bytes()).into())
                .collect(),
        )
    }
}
