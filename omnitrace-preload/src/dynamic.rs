//! A loaded object's dynamic section.

use std::ffi::c_char;
use std::ops::Range;
use std::slice;

pub const DT_NEEDED: usize = 1;
const DT_STRTAB: usize = 5;
pub const DT_SYMTAB: usize = 6;
pub const DT_RELA: usize = 7;
pub const DT_RELASZ: usize = 8;
pub const DT_SONAME: usize = 14;
pub const DT_RELACOUNT: usize = 0x6fff_fff9;

pub struct Dynamic<'a> {
    /// What the loader has added to each of its addresses.
    pub bias: usize,
    pub segments: &'a [libc::Elf64_Phdr],
    /// Tags and their values.
    entries: &'a [[usize; 2]],
}

impl<'a> Dynamic<'a> {
    /// The object is one that the loader is describing.
    pub unsafe fn of(object: &'a libc::dl_phdr_info) -> Option<Self> {
        // SAFETY: the object is mapped, and its dynamic section ends with a tag of 0.
        unsafe {
            let segments = slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into());
            let bare = Self { bias: object.dlpi_addr as usize, segments, entries: &[] };
            let first = bare.segment(libc::PT_DYNAMIC)?.start as *const [usize; 2];
            let count = (0..).take_while(|&at| (*first.add(at))[0] != 0).count();
            Some(Self { entries: slice::from_raw_parts(first, count), ..bare })
        }
    }

    pub fn addresses(&self, segment: &libc::Elf64_Phdr) -> Range<usize> {
        self.bias + segment.p_vaddr as usize..self.bias + (segment.p_vaddr + segment.p_memsz) as usize
    }

    pub fn segment(&self, kind: u32) -> Option<Range<usize>> {
        self.segments.iter().find(|it| it.p_type == kind).map(|it| self.addresses(it))
    }

    pub fn values(&self, tag: usize) -> impl Iterator<Item = usize> {
        self.entries.iter().filter(move |it| it[0] == tag).map(|it| it[1])
    }

    /// 0 if it is missing.
    pub fn value(&self, tag: usize) -> usize {
        self.values(tag).next().unwrap_or(0)
    }

    /// The loader adds the bias in place, unless the section is read-only.
    pub fn table(&self, tag: usize) -> usize {
        if self.value(tag) < self.bias { self.bias + self.value(tag) } else { self.value(tag) }
    }

    pub fn string(&self, offset: usize) -> *const c_char {
        (self.table(DT_STRTAB) + offset) as _
    }
}
