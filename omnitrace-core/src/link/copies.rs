//! Finds the copies of this crate in a process.
//!
//! An executable exports no symbols, so each copy marks itself with an ELF note, which the loader shows to
//! everyone. The note holds the distance to the copy's [`Anchor`].

#![allow(unsafe_code)]

use std::arch::asm;
use std::ffi::{CStr, CString};
use std::{ptr, slice};

use omnitrace_recorder::os;

use super::table::{Additions, Anchor, Table, WholeAnchor};

const NOTE_NAME: &[u8] = b"omnitrace\0";

/// Its symbol, which no other copy has, and `.note` make the label of the distance in this copy's note.
pub static LABEL: u8 = 0;

/// This copy's own. It is found as any other is, by its note, so this module needs nothing of the layers that serve
/// it. The reference also keeps the linker from dropping them.
///
/// Never inlined, since the label is hidden from other shared objects.
#[inline(never)]
pub fn ours() -> &'static WholeAnchor {
    let distance: *const i32;
    // SAFETY: the instructions only compute the label's address. The note there leads to a whole anchor.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!("leaq {}.note(%rip), {}", sym LABEL, out(reg) distance, options(att_syntax, pure, nomem, nostack));
        #[cfg(target_arch = "aarch64")]
        asm!("adrp {1}, {0}.note", "add {1}, {1}, :lo12:{0}.note", sym LABEL, out(reg) distance, options(pure, nomem, nostack));
        &*ptr::with_exposed_provenance(distance.addr().wrapping_add_signed(*distance as isize))
    }
}

/// A copy of this crate.
pub struct Found {
    pub anchor: *const Anchor,
    pub rank: u32,
    /// The shared object that holds it. The executable's name is empty.
    object: CString,
}

impl Found {
    pub fn is_ours(&self) -> bool {
        ptr::eq(self.anchor, &ours().anchor)
    }

    pub fn is_executable(&self) -> bool {
        self.object.is_empty()
    }

    /// Keeps its object loaded for good.
    pub fn keep(&self) {
        let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
        if !self.is_executable() {
            // SAFETY: the name ends in NUL, and with these flags nothing is loaded or run.
            unsafe { libc::dlopen(self.object.as_ptr(), flags) };
        }
    }
}

/// Whether a copy has all the functions of the first release. One that says otherwise is damaged, or none of ours.
///
/// # Safety
///
/// The pointer is from a note, or from the result of the election, and its object is loaded.
pub unsafe fn has_table(anchor: *const Anchor) -> bool {
    // SAFETY: the size is read without a reference to what may not be there.
    unsafe { (*anchor).table.size >= size_of::<Table>() }
}

/// What a copy has beyond its table, unless it is older than that.
///
/// # Safety
///
/// As for [`has_table`], and the object stays loaded.
pub unsafe fn additions(anchor: *const Anchor) -> Option<&'static Additions> {
    // SAFETY: the size says whether they are there.
    unsafe {
        ((*anchor).table.size >= size_of::<Table>() + size_of::<Additions>())
            .then(|| &(*anchor.cast::<WholeAnchor>()).additions)
    }
}

/// Keeps our own object loaded: a recording's thread and hooks run its code.
pub fn stay_loaded() {
    all().iter().filter(|copy| copy.is_ours()).for_each(Found::keep);
}

/// In load order.
pub fn all() -> Vec<Found> {
    let mut copies = Vec::new();
    os::for_each_object(|object| {
        // SAFETY: the loader describes a mapped object and keeps it so during the call. One of our notes holds the
        // distance to an anchor in the same object.
        unsafe {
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
                    copies.push(Found { anchor, rank: (*anchor).rank, object: name.into() });
                }
            }
        }
    });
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
