//! The symbols that a loaded object exports. `dlsym` would miss a library that was loaded privately, and would change
//! what `dlerror` tells the program.

use std::ffi::CStr;
use std::ops::Range;
use std::ptr;

const STRINGS: u64 = 5;
const SYMBOLS: u64 = 6;
const GNU_HASH: u64 = 0x6fff_fef5;

/// It borrows from the loader, which keeps the object mapped meanwhile.
pub struct Exports<'a> {
    object: &'a libc::dl_phdr_info,
    strings: u64,
    symbols: u64,
    hashes: u64,
}

/// # Safety
///
/// An array of such items starts at this address, and has that one.
unsafe fn item<T>(start: u64, index: u32) -> T {
    // SAFETY: the caller vouches for it.
    unsafe { ptr::with_exposed_provenance::<T>(start as usize).add(index as usize).read() }
}

fn segments(object: &libc::dl_phdr_info) -> impl Iterator<Item = libc::Elf64_Phdr> {
    // SAFETY: the loader gives so many headers.
    (0..object.dlpi_phnum).map(|at| unsafe { object.dlpi_phdr.add(at.into()).read() })
}

impl<'a> Exports<'a> {
    /// # Safety
    ///
    /// The loader has described this object, and keeps it loaded.
    pub unsafe fn of(object: &'a libc::dl_phdr_info) -> Option<Self> {
        let (bias, dynamic) = (object.dlpi_addr, segments(object).find(|it| it.p_type == libc::PT_DYNAMIC)?);
        let table = |wanted| {
            // SAFETY: the segment is an array of tags and values.
            let entries = (0..dynamic.p_memsz as u32 / 16)
                .map(|at| unsafe { item::<[u64; 2]>(bias.wrapping_add(dynamic.p_vaddr), at) });
            let [_, address] = entries.take_while(|it| it[0] != 0).find(|it| it[0] == wanted)?;
            // The loader adds the bias only where it may write.
            let is_mapped = |address: &u64| {
                let mut loaded = segments(object).filter(|it| it.p_type == libc::PT_LOAD);
                loaded.any(|it| address.wrapping_sub(bias).wrapping_sub(it.p_vaddr) < it.p_memsz)
            };
            [address, address.wrapping_add(bias)].into_iter().find(is_mapped)
        };
        Some(Self { object, strings: table(STRINGS)?, symbols: table(SYMBOLS)?, hashes: table(GNU_HASH)? })
    }

    /// Empty for the executable.
    pub fn path(&self) -> String {
        // SAFETY: the loader's names are C strings.
        let name =
            (!self.object.dlpi_name.is_null()).then(|| unsafe { CStr::from_ptr(self.object.dlpi_name) });
        name.unwrap_or_default().to_string_lossy().into()
    }

    /// The addresses from its first instruction to its last.
    pub fn code(&self) -> Option<Range<u64>> {
        let code =
            segments(self.object).filter(|it| it.p_type == libc::PT_LOAD && it.p_flags & libc::PF_X != 0);
        code.map(|it| (self.object.dlpi_addr.wrapping_add(it.p_vaddr), it.p_memsz))
            .map(|(start, size)| start..start + size)
            .reduce(|first, last| first.start..last.end)
    }

    pub fn address(&self, name: &CStr) -> Option<u64> {
        let hash =
            name.to_bytes().iter().fold(5381_u32, |hash, &it| hash.wrapping_mul(33).wrapping_add(it.into()));
        // SAFETY: this is how the loader itself searches these tables.
        unsafe {
            let [bucket_count, first_hashed, filter_words, _] = item::<[u32; 4]>(self.hashes, 0);
            let buckets = self.hashes + 16 + 8 * u64::from(filter_words);
            let chains = buckets + 4 * u64::from(bucket_count);
            let first = Some(item::<u32>(buckets, hash.checked_rem(bucket_count)?)).filter(|&it| it != 0)?;
            for index in first.. {
                let link = item::<u32>(chains, index.checked_sub(first_hashed)?);
                if link | 1 == hash | 1 {
                    let symbol = item::<libc::Elf64_Sym>(self.symbols, index);
                    let text = ptr::with_exposed_provenance(self.strings as usize + symbol.st_name as usize);
                    if symbol.st_shndx != 0 && CStr::from_ptr(text) == name {
                        return Some(self.object.dlpi_addr.wrapping_add(symbol.st_value));
                    }
                }
                if link & 1 != 0 {
                    break;
                }
            }
        }
        None
    }
}
