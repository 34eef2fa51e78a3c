//! Finds the function that a wrapper stands in front of.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub static DLOPEN: Next = Next::new(c"dlopen");

/// A function of another library.
pub struct Next(&'static CStr, AtomicUsize);

impl Next {
    pub const fn new(name: &'static CStr) -> Self {
        Self(name, AtomicUsize::new(0))
    }

    /// Its address; 0 if no library has it.
    #[inline]
    pub fn address(&self) -> usize {
        match self.1.load(Relaxed) {
            0 => self.find(),
            address => address,
        }
    }

    #[cold]
    fn find(&self) -> usize {
        // SAFETY: the name ends in NUL.
        let mut address = unsafe { libc::dlsym(libc::RTLD_NEXT, self.0.as_ptr()) }.addr();
        if address == 0 {
            address = self.find_in_plugins();
        }
        self.1.store(address, Relaxed);
        address
    }

    /// A library that came in with a plugin, as MPI does in Python, is not among those that `RTLD_NEXT` searches.
    fn find_in_plugins(&self) -> usize {
        // SAFETY: the names end in NUL, and nothing is loaded. The handle that has the function is never closed.
        let look = |name: &std::ffi::CString| unsafe {
            let library = real_dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
            let address =
                if library.is_null() { return None } else { libc::dlsym(library, self.0.as_ptr()).addr() };
            if address == 0 {
                libc::dlclose(library);
            }
            Some(address).filter(|&address| address != 0)
        };
        let mut names = Vec::new();
        for_each_library(|name| names.push(name.to_owned()));
        names.retain(|name| !name.is_empty() && !name.to_string_lossy().contains("libomnitrace-preload"));
        names.iter().find_map(look).unwrap_or(0)
    }
}

pub unsafe fn real_dlopen(name: *const c_char, flags: c_int) -> *mut c_void {
    type Dlopen = unsafe extern "C" fn(*const c_char, c_int) -> *mut c_void;
    // SAFETY: this is its type, and the caller vouches for the name.
    unsafe { std::mem::transmute::<usize, Dlopen>(DLOPEN.address())(name, flags) }
}

/// Visits the path of each loaded object.
pub fn for_each_library(mut visit: impl FnMut(&CStr)) {
    unsafe extern "C" fn each(object: *mut libc::dl_phdr_info, _: usize, visit: *mut c_void) -> c_int {
        // SAFETY: the loader gives an object with NULL or a C string for its name, and the closure below.
        unsafe {
            if !(*object).dlpi_name.is_null() {
                (*visit.cast::<&mut dyn FnMut(&CStr)>())(CStr::from_ptr((*object).dlpi_name));
            }
        }
        0
    }
    let mut visit: &mut dyn FnMut(&CStr) = &mut visit;
    // SAFETY: `each` takes the pointer as what it is.
    unsafe { libc::dl_iterate_phdr(Some(each), (&raw mut visit).cast()) };
}
