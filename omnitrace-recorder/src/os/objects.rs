//! The executable and the libraries, from the dynamic loader.

use std::ffi::{c_int, c_void};

/// Visits each loaded object, in the order of loading.
pub fn for_each_object(mut visit: impl FnMut(&libc::dl_phdr_info)) {
    unsafe extern "C" fn each(object: *mut libc::dl_phdr_info, _: usize, visit: *mut c_void) -> c_int {
        // SAFETY: the loader gives an object, and the closure below.
        unsafe { (*visit.cast::<&mut dyn FnMut(&libc::dl_phdr_info)>())(&*object) };
        0
    }
    let mut visit: &mut dyn FnMut(&libc::dl_phdr_info) = &mut visit;
    // SAFETY: `each` takes the pointer as what it is.
    unsafe { libc::dl_iterate_phdr(Some(each), (&raw mut visit).cast()) };
}
