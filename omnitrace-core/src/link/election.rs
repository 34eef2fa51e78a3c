//! Chooses the one recorder among the copies of this crate in a process.
//!
//! An executable exports no symbols, so each copy marks itself with an ELF note, which the loader shows to
//! everyone. The note leads to the copy's [`Anchor`]. The first anchor in load order holds the result, and
//! whoever finds it empty votes for the most capable copy loaded.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_int, c_void};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::{ptr, slice};

use super::table::{OURS, Table};

/// This layout never changes; the table at its end only grows.
#[repr(C)]
pub struct Anchor {
    elected: AtomicPtr<Anchor>,
    /// How much the copy can do. The highest wins, and the first of equals.
    rank: u32,
    pub table: Table,
}

const RANK: u32 = 4 * cfg!(feature = "reports") as u32
    + 2 * cfg!(feature = "gpu") as u32
    + cfg!(feature = "sampling") as u32;

static ANCHOR: Anchor = Anchor { elected: AtomicPtr::new(ptr::null_mut()), rank: RANK, table: OURS };

const NOTE_NAME: &[u8] = b"omnitrace\0";

std::arch::global_asm!(
    ".pushsection .note.omnitrace, \"a\", %note",
    ".balign 4",
    ".long 10, 4, 1",
    ".asciz \"omnitrace\"",
    ".balign 4",
    ".hidden {anchor}",
    ".long {anchor} - .",
    ".popsection",
    anchor = sym ANCHOR,
);

/// Never inlined, since the symbol is hidden from other shared objects.
#[inline(never)]
pub fn ours() -> &'static Anchor {
    &ANCHOR
}

/// A copy of this crate, and the shared object that holds it. The executable's name is empty.
struct Copy {
    anchor: *const Anchor,
    rank: u32,
    object: CString,
}

/// The process's recorder. The objects involved stay loaded if they are not all ours.
pub fn elect() -> &'static Anchor {
    let copies = copies();
    let (Some(first), Some(best)) = (copies.first(), copies.iter().rev().max_by_key(|copy| copy.rank)) else {
        return ours();
    };
    if copies.len() > 1 || !ptr::eq(first.anchor, ours()) {
        keep(first);
        keep(best);
    }
    // SAFETY: the first object is ours or was kept just now, and whoever filled its slot kept the elected one.
    unsafe {
        let vote = (*first.anchor).elected.compare_exchange(
            ptr::null_mut(),
            best.anchor.cast_mut(),
            AcqRel,
            Acquire,
        );
        let elected = vote.map_or_else(|earlier| earlier.cast_const(), |_| best.anchor);
        copies.iter().filter(|copy| copy.anchor == elected && !ptr::eq(elected, ours())).for_each(keep);
        &*elected
    }
}

/// Keeps our own object loaded: a recording's thread and hooks run its code.
pub fn stay_loaded() {
    copies().iter().filter(|copy| ptr::eq(copy.anchor, ours())).for_each(keep);
}

fn keep(copy: &Copy) {
    if !copy.object.is_empty() {
        // SAFETY: the name ends in NUL, and with these flags nothing is loaded or run.
        unsafe {
            libc::dlopen(copy.object.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE)
        };
    }
}

fn copies() -> Vec<Copy> {
    unsafe extern "C" fn visit(object: *mut libc::dl_phdr_info, _: usize, copies: *mut c_void) -> c_int {
        // SAFETY: the loader describes a mapped object and keeps it so during the call. `copies` is the vector
        // below. One of our notes holds the distance to an anchor in the same object.
        unsafe {
            let (object, copies) = (&*object, &mut *copies.cast::<Vec<Copy>>());
            let segments = slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into());
            for segment in segments.iter().filter(|segment| segment.p_type == libc::PT_NOTE) {
                let start = object.dlpi_addr.wrapping_add(segment.p_vaddr) as *const u8;
                let notes = slice::from_raw_parts(start, segment.p_memsz as usize);
                for distance in our_notes(notes, segment.p_align.max(4) as usize) {
                    let address =
                        distance.as_ptr().addr().wrapping_add_signed(i32::from_ne_bytes(*distance) as isize);
                    let anchor = address as *const Anchor;
                    let name =
                        if object.dlpi_name.is_null() { c"" } else { CStr::from_ptr(object.dlpi_name) };
                    copies.push(Copy { anchor, rank: (*anchor).rank, object: name.into() });
                }
            }
        }
        0
    }
    let mut copies = Vec::new();
    // SAFETY: `visit` takes the pointer as the vector that it is.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut copies).cast()) };
    copies
}

/// The contents of our notes in a segment of notes.
fn our_notes(mut notes: &[u8], alignment: usize) -> impl Iterator<Item = &[u8; 4]> {
    std::iter::from_fn(move || {
        let size = |at: usize| Some(u32::from_ne_bytes(*notes.get(at..)?.first_chunk()?) as usize);
        let (name_size, content_size) = (size(0)?, size(4)?);
        let content_at = (12 + name_size).next_multiple_of(alignment);
        let (name, content) =
            (notes.get(12..12 + name_size)?, notes.get(content_at..content_at + content_size)?);
        notes = notes.get((content_at + content_size).next_multiple_of(alignment)..).unwrap_or_default();
        Some(content.first_chunk().filter(|_| name == NOTE_NAME))
    })
    .flatten()
}
