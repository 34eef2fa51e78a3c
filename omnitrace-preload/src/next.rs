//! Finds the function that a wrapper stands in front of.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::mem::transmute;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use omnitrace_core::foreign::for_each_object;

pub static DLOPEN: Next = Next::new(c"dlopen");

type Dlsym = unsafe extern "C" fn(*mut c_void, *const c_char) -> *mut c_void;

/// A function of another library.
pub struct Next(&'static CStr, AtomicUsize);

impl Next {
    pub const fn new(name: &'static CStr) -> Self {
        Self(name, AtomicUsize::new(0))
    }

    /// The text ends in NUL.
    pub const fn named(text: &'static str) -> Self {
        match CStr::from_bytes_with_nul(text.as_bytes()) {
            Ok(name) => Self::new(name),
            Err(_) => panic!("the name lacks its NUL"),
        }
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
        let address = newer_condition(self.0, find(self.0));
        self.1.store(address, Relaxed);
        address
    }
}

/// Before glibc 2.36, `RTLD_NEXT` finds the condition variables of 2002, which x86-64 still has.
fn newer_condition(name: &CStr, found: usize) -> usize {
    // SAFETY: the names end in NUL.
    let versioned =
        |version: &CStr| unsafe { libc::dlvsym(libc::RTLD_NEXT, name.as_ptr(), version.as_ptr()) }.addr();
    let has_two = cfg!(target_arch = "x86_64")
        && name.to_bytes().starts_with(b"pthread_cond_")
        && name != c"pthread_cond_clockwait";
    if has_two && found == versioned(c"GLIBC_2.2.5") {
        std::hint::black_box(versioned(c"GLIBC_2.3.2"))
    } else {
        found
    }
}

/// The address of another library's symbol, or 0.
pub fn find(name: &CStr) -> usize {
    // SAFETY: the name ends in NUL.
    match unsafe { real_dlsym(libc::RTLD_NEXT, name.as_ptr()) }.addr() {
        0 => find_before(name).unwrap_or_else(|| find_in_plugins(name)),
        address => address,
    }
}

/// An instrumented library has brought us in, after the C library.
static IS_LAST: AtomicBool = AtomicBool::new(false);

fn find_before(name: &CStr) -> Option<usize> {
    // SAFETY: the name ends in NUL.
    let found =
        IS_LAST.load(Relaxed).then(|| unsafe { real_dlsym(libc::RTLD_DEFAULT, name.as_ptr()) }.addr());
    found.filter(|&it| it != 0 && !is_ours(it))
}

/// A library that came in with a plugin, as MPI does in Python, is not among those that `RTLD_NEXT` searches.
fn find_in_plugins(symbol: &CStr) -> usize {
    let mut names = Vec::new();
    for_each_library(|name| names.push(name.to_owned()));
    find_in(names.iter().map(CString::as_c_str), symbol)
}

/// The symbol's address in the first of these loaded libraries that has it, or needs one that does; or 0.
pub fn find_in<'a>(libraries: impl Iterator<Item = &'a CStr>, symbol: &CStr) -> usize {
    // SAFETY: the names end in NUL, and nothing is loaded. The handle that has the function is never closed.
    let look = |name: &CStr| unsafe {
        let library = real_dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        let address =
            if library.is_null() { return None } else { real_dlsym(library, symbol.as_ptr()).addr() };
        let found = Some(address).filter(|&address| address != 0 && !is_ours(address));
        if found.is_none() {
            libc::dlclose(library);
        }
        found
    };
    libraries.filter(|name| !name.is_empty()).find_map(look).unwrap_or(0)
}

/// The base and the path of the object that holds an address.
pub fn object_of(address: usize) -> Option<(usize, &'static CStr)> {
    // SAFETY: the pointer is to a local value, and all zeros are valid for it. The loader's names are C strings.
    unsafe {
        let mut object: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(std::ptr::without_provenance(address), &mut object);
        (!object.dli_fname.is_null()).then(|| (object.dli_fbase.addr(), CStr::from_ptr(object.dli_fname)))
    }
}

/// Whether an address is in this library.
pub fn is_ours(address: usize) -> bool {
    let base = |address| object_of(address).map(|(base, _)| base);
    base(address) == base(is_ours as *const () as usize)
}

pub unsafe fn real_dlopen(name: *const c_char, flags: c_int) -> *mut c_void {
    type Dlopen = unsafe extern "C" fn(*const c_char, c_int) -> *mut c_void;
    // SAFETY: this is its type, and the caller vouches for the name.
    unsafe { transmute::<usize, Dlopen>(DLOPEN.address())(name, flags) }
}

/// `dlsym` with this library as its caller.
#[inline(never)]
pub unsafe extern "C" fn real_dlsym(handle: *mut c_void, name: *const c_char) -> *mut c_void {
    // SAFETY: this is its type, and the caller vouches for the arguments. A tail call would make our caller its.
    std::hint::black_box(unsafe { transmute::<usize, Dlsym>(next_dlsym())(handle, name) })
}

/// The address of the `dlsym` that ours stands in front of. The C library's is found by its version, which ours lacks.
pub fn next_dlsym() -> usize {
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    const VERSION: &CStr = if cfg!(target_arch = "x86_64") { c"GLIBC_2.2.5" } else { c"GLIBC_2.17" };
    if NEXT.load(Relaxed) == 0 {
        // SAFETY: the names end in NUL, and this is the function's type.
        unsafe {
            let versioned = |handle| libc::dlvsym(handle, c"dlsym".as_ptr(), VERSION.as_ptr());
            let next = match versioned(libc::RTLD_NEXT) {
                found if found.is_null() => {
                    IS_LAST.store(true, Relaxed);
                    versioned(libc::RTLD_DEFAULT)
                }
                found => transmute::<*mut c_void, Dlsym>(found)(libc::RTLD_NEXT, c"dlsym".as_ptr()),
            };
            NEXT.store(next.addr(), Relaxed);
        }
    }
    NEXT.load(Relaxed)
}

/// Visits the path of each loaded object.
pub fn for_each_library(mut visit: impl FnMut(&CStr)) {
    for_each_object(|object| {
        if !object.dlpi_name.is_null() {
            // SAFETY: the loader's names are C strings.
            visit(unsafe { CStr::from_ptr(object.dlpi_name) });
        }
    });
}

/// The addresses from an object's first segment to its last.
pub fn extent(object: &libc::dl_phdr_info) -> std::ops::Range<usize> {
    // SAFETY: the loader describes a mapped object.
    let segments = unsafe { std::slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into()) };
    let loaded = || segments.iter().filter(|it| it.p_type == libc::PT_LOAD);
    let address = |offset: Option<u64>| object.dlpi_addr.wrapping_add(offset.unwrap_or(0)) as usize;
    address(loaded().map(|it| it.p_vaddr).min())..address(loaded().map(|it| it.p_vaddr + it.p_memsz).max())
}

/// The last part of an object's path.
pub fn file_name(object: &libc::dl_phdr_info) -> &[u8] {
    // SAFETY: the loader's names are C strings.
    let path = (!object.dlpi_name.is_null()).then(|| unsafe { CStr::from_ptr(object.dlpi_name) });
    path.unwrap_or_default().to_bytes().rsplit(|&byte| byte == b'/').next().unwrap_or_default()
}
