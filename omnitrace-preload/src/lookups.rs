//! What a program finds when it looks for a function that we wrap.
//!
//! One that can run with or without MPI or ROCTx asks `dlsym` for one of their functions, or tests a weak reference.
//! Where the library is absent, our wrappers stay out of sight.

use std::ffi::{CStr, c_char, c_void};
use std::slice;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use omnitrace_core::foreign::{self, for_each_object, page_size};

use crate::jump::export_by_jump;
use crate::next::{self, is_ours, next_dlsym, real_dlsym};
use crate::roctx;

#[cfg(not(sanitized))]
export_by_jump!(dlsym, choose);
// A sanitizer calls `dlsym` before the code that it has instrumented can run.
#[cfg(sanitized)]
export_by_jump!(sanitized_dlsym, choose);

/// Returns the function to jump to. A sanitizer comes here as it starts, when none of the C library works yet.
unsafe extern "C" fn choose(handle: *mut c_void, name: *const c_char) -> usize {
    // SAFETY: the arguments are the program's.
    let would_find_a_bare_wrapper = || unsafe {
        (handle == libc::RTLD_NEXT || is_ours(real_dlsym(handle, name).addr()))
            && next::find(CStr::from_ptr(name)) == 0
    };
    // SAFETY: as above.
    unsafe {
        if !is_optional(name) {
            next_dlsym()
        } else if foreign::protect_host(would_find_a_bare_wrapper) == Some(true) {
            finds_nothing as *const () as usize
        } else if starts_with(name, ROCTX) && ![libc::RTLD_DEFAULT, libc::RTLD_NEXT].contains(&handle) {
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
            if is_ours(*slot) && next::find(CStr::from_ptr(name)) == 0 {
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
    const DT_STRTAB: usize = 5;
    const DT_SYMTAB: usize = 6;
    const DT_RELA: usize = 7;
    const DT_RELASZ: usize = 8;
    const DT_RELACOUNT: usize = 0x6fff_fff9;
    const STB_WEAK: u8 = 2;
    let bias = object.dlpi_addr as usize;
    // SAFETY: these are the tables that the loader has just used. The dynamic section ends with a tag of 0.
    unsafe {
        let segments = slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into());
        let range =
            |it: &libc::Elf64_Phdr| bias + it.p_vaddr as usize..bias + (it.p_vaddr + it.p_memsz) as usize;
        let segment = |kind| segments.iter().find(|it| it.p_type == kind).map(range);
        let Some(dynamic) = segment(libc::PT_DYNAMIC) else { return };
        let entries = (dynamic.start..).step_by(16).map(|at| *(at as *const [usize; 2]));
        let value =
            |tag| entries.clone().take_while(|it| it[0] != 0).find(|it| it[0] == tag).map_or(0, |it| it[1]);
        // The loader adds the bias in place, unless the section is read-only.
        let table = |tag| if value(tag) < bias { bias + value(tag) } else { value(tag) };
        if value(DT_RELA) == 0 || value(DT_SYMTAB) == 0 {
            return;
        }
        let (symbols, names) =
            (table(DT_SYMTAB) as *const libc::Elf64_Sym, table(DT_STRTAB) as *const c_char);
        let relocations = slice::from_raw_parts(table(DT_RELA) as *const [usize; 3], value(DT_RELASZ) / 24);
        for &[offset, info, _] in relocations.iter().skip(value(DT_RELACOUNT)) {
            let (symbol, slot) = (&*symbols.add(info >> 32), bias + offset);
            let name = names.add(symbol.st_name as usize);
            let is_data = |it: &libc::Elf64_Phdr| it.p_flags & libc::PF_W != 0 && range(it).contains(&slot);
            if symbol.st_info >> 4 == STB_WEAK
                && symbol.st_shndx == 0
                && is_optional(name)
                && segments.iter().any(is_data)
            {
                let pages = segment(libc::PT_GNU_RELRO).map(|it| it.start..it.end & !(page_size() - 1));
                found.push(Reference {
                    slot: slot as _,
                    name,
                    is_read_only: pages.is_some_and(|it| it.contains(&slot)),
                });
            }
        }
    }
}
