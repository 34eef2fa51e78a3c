//! What a program finds when it looks for a function that we wrap.
//!
//! One that can run with or without MPI or ROCTx asks `dlsym` for one of their functions, or tests a weak reference.
//! Where the library is absent or out of its reach, our wrappers stay out of sight.

use std::ffi::{CStr, c_char, c_void};
use std::slice;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use omnitrace_core::foreign::{self, for_each_object, page_size};

use crate::dynamic::{DT_RELA, DT_RELACOUNT, DT_RELASZ, DT_SYMTAB, Dynamic};
use crate::jump::export_by_jump;
use crate::next::{is_ours, next_dlsym, real_dlsym};
use crate::{functions, roctx, scope};

#[cfg(not(sanitized))]
export_by_jump!(dlsym, choose);
// A sanitizer calls `dlsym` before the code that it has instrumented can run.
#[cfg(sanitized)]
export_by_jump!(sanitized_dlsym, choose);

/// Returns the function to jump to. A sanitizer comes here as it starts, when none of the C library works yet.
unsafe extern "C" fn choose(
    handle: *mut c_void,
    name: *const c_char,
    caller: *mut usize,
    frame_end: usize,
) -> usize {
    // SAFETY: both are those of this call. A patched function may have jumped here.
    let caller = unsafe { functions::restore(caller, frame_end) };
    // A handle that leads to us is that of the program, which has only the global libraries.
    let asker = if handle == libc::RTLD_DEFAULT || handle == libc::RTLD_NEXT { caller } else { 0 };
    // SAFETY: the arguments are the program's.
    let would_find_a_bare_wrapper = || unsafe {
        (handle == libc::RTLD_NEXT || is_ours(real_dlsym(handle, name).addr()))
            && !scope::has(CStr::from_ptr(name), asker)
    };
    // SAFETY: as above.
    unsafe {
        if !is_optional(name) {
            next_dlsym()
        } else if foreign::protect_host(would_find_a_bare_wrapper) == Some(true) {
            finds_nothing as *const () as usize
        } else if starts_with(name, ROCTX) && asker == 0 {
            finds_roctx as *const () as usize
        } else {
            next_dlsym()
        }
    }
}

unsafe extern "C" fn finds_roctx(handle: *mut c_void, name: *const c_char) -> *mut c_void {
    // SAFETY: the arguments are the program's. The last call leaves `dlerror` as the program expects it.
    unsafe {
        let wrapper = || roctx::wrapper(CStr::from_ptr(name), real_dlsym(handle, name).addr());
        let (wrapper, found) = (foreign::protect_host(wrapper).flatten(), real_dlsym(handle, name));
        wrapper.map_or(found, std::ptr::with_exposed_provenance_mut)
    }
}

/// It leaves the message for `dlerror` that the program expects.
unsafe extern "C" fn finds_nothing(_: *mut c_void, name: *const c_char) -> *mut c_void {
    // SAFETY: the name is the program's.
    unsafe { real_dlsym(libc::RTLD_NEXT, name) }
}

const ROCTX: &[u8] = b"roctx";

/// The name is a C string.
unsafe fn starts_with(name: *const c_char, start: &[u8]) -> bool {
    // SAFETY: each byte is read only if those before it are not NUL.
    start.iter().enumerate().all(|(at, &byte)| unsafe { *name.cast::<u8>().add(at) } == byte)
}

/// Whether a C string names a function of a library that may be absent.
unsafe fn is_optional(name: *const c_char) -> bool {
    // SAFETY: the caller vouches for it.
    [&b"MPI_"[..], b"PMPI_", b"MPIX_", b"PMPIX_", ROCTX]
        .iter()
        .any(|start| unsafe { starts_with(name, start) })
}

/// A word that the loader has filled in for a weak reference to such a function.
struct Reference {
    slot: *mut usize,
    name: *const c_char,
    is_read_only: bool,
}

/// In the objects that were loaded since the last call: makes NULL those that lead to a wrapper with nothing behind it.
pub fn clear_weak_references() {
    static LOADS: AtomicU64 = AtomicU64::new(0);
    let (mut count, mut loads, mut references) = (0u64, 0, Vec::new());
    for_each_object(|object| (count, loads) = (count + 1, object.dlpi_adds));
    let mut known = count.saturating_sub(loads.saturating_sub(LOADS.fetch_max(loads, Relaxed)));
    for_each_object(|object| match known {
        // SAFETY: the loader describes a mapped object.
        0 => unsafe { weak_references(object, &mut references) },
        _ => known -= 1,
    });
    for Reference { slot, name, is_read_only } in references {
        // SAFETY: the objects have just been loaded, and nobody has their handles yet. The page gets its access back.
        unsafe {
            if is_ours(*slot) && !scope::has(CStr::from_ptr(name), slot.addr()) {
                let page = slot.map_addr(|address| address & !(page_size() - 1)).cast();
                if !is_read_only || libc::mprotect(page, 1, libc::PROT_READ | libc::PROT_WRITE) == 0 {
                    slot.write_volatile(0);
                }
                is_read_only.then(|| libc::mprotect(page, 1, libc::PROT_READ));
            }
            // It forgets the errors of our own search.
            libc::dlerror();
        }
    }
}

unsafe fn weak_references(object: &libc::dl_phdr_info, found: &mut Vec<Reference>) {
    const STB_WEAK: u8 = 2;
    // SAFETY: these are the tables that the loader has just used.
    unsafe {
        let Some(it) = Dynamic::of(object).filter(|it| it.value(DT_RELA) != 0 && it.value(DT_SYMTAB) != 0)
        else {
            return;
        };
        let symbols = it.table(DT_SYMTAB) as *const libc::Elf64_Sym;
        let relocations =
            slice::from_raw_parts(it.table(DT_RELA) as *const [usize; 3], it.value(DT_RELASZ) / 24);
        for &[offset, info, _] in relocations.iter().skip(it.value(DT_RELACOUNT)) {
            let (symbol, slot) = (&*symbols.add(info >> 32), it.bias + offset);
            if symbol.st_info >> 4 != STB_WEAK || symbol.st_shndx != 0 {
                continue;
            }
            let name = it.string(symbol.st_name as usize);
            let is_data = |part: &libc::Elf64_Phdr| {
                part.p_flags & libc::PF_W != 0 && it.addresses(part).contains(&slot)
            };
            if is_optional(name) && it.segments.iter().any(is_data) {
                let pages = it.segment(libc::PT_GNU_RELRO).map(|it| it.start..it.end & !(page_size() - 1));
                let is_read_only = pages.is_some_and(|it| it.contains(&slot));
                found.push(Reference { slot: slot as _, name, is_read_only });
            }
        }
    }
}
