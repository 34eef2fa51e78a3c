//! The Python functions that samples have met, each under a number.
//!
//! A code object may be freed before its sample is recorded, and another may take its address. So the handler copies its
//! name at once, and finds it again by that text. Forked children share the table, and so their numbers are ours.
//!
//! ```text
//! entry   its bytes of text and its first line in one word, then its name, a zero and its file
//! ```

use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicPtr, AtomicU32, AtomicU64};

use omnitrace_journal::format::name::Origin;

use crate::source::cpython::code::{TEXT_BYTES, Text};

/// The number of whatever could not be read, or had no room.
pub const UNKNOWN: u32 = 0;
const SLOT_BITS: u32 = 16;
const MOST_PROBES: usize = 32;
const WORDS: usize = 1 << 19;

/// All zeros are an empty one. Only the pages that are used take memory.
#[repr(C)]
pub struct Functions {
    used_words: AtomicU64,
    /// By hash: an entry's number, which is where it starts among the words.
    slots: [AtomicU32; 1 << SLOT_BITS],
    words: [AtomicU64; WORDS],
}

static SHARED: AtomicPtr<Functions> = AtomicPtr::new(ptr::null_mut());

impl Functions {
    pub fn shared() -> Option<&'static Self> {
        // SAFETY: it is never unmapped.
        unsafe { SHARED.load(Acquire).as_ref() }
    }

    /// Makes the shared one, unless it is there.
    pub fn share() {
        let (access, size) = (libc::PROT_READ | libc::PROT_WRITE, size_of::<Self>());
        let flags = libc::MAP_SHARED | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        if Self::shared().is_none() {
            // SAFETY: the kernel picks an unused address, and nobody else knows it when it is unmapped.
            unsafe {
                let start = libc::mmap(ptr::null_mut(), size, access, flags, -1, 0);
                if start != libc::MAP_FAILED
                    && SHARED.compare_exchange(ptr::null_mut(), start.cast(), AcqRel, Acquire).is_err()
                {
                    libc::munmap(start, size);
                }
            }
        }
    }

    /// Safe in a signal handler.
    pub fn number(&self, text: &Text, first_line: u32) -> Option<u32> {
        let head = (text.bytes().len() as u64) << 32 | u64::from(first_line);
        let entry = || [head].into_iter().chain(text.words());
        let hash = entry()
            .fold(0, |hash: u64, word| (hash.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        for probe in 0..MOST_PROBES {
            let slot = &self.slots[((hash >> (64 - SLOT_BITS)) as usize + probe) % self.slots.len()];
            let mut number = slot.load(Acquire);
            if number == UNKNOWN {
                let length = 1 + text.words().len();
                let start = 1 + self.used_words.fetch_add(length as u64, Relaxed) as usize;
                let room = self.words.get(start..)?.get(..length)?;
                room.iter().zip(entry()).for_each(|(place, word)| place.store(word, Relaxed));
                let taken = slot.compare_exchange(UNKNOWN, start as u32, AcqRel, Acquire);
                number = taken.err().unwrap_or(start as u32);
            }
            if self.words_from(number).take(1 + text.words().len()).eq(entry()) {
                return Some(number);
            }
        }
        None
    }

    fn words_from(&self, number: u32) -> impl Iterator<Item = u64> {
        self.words.get(number as usize..).unwrap_or_default().iter().map(|it| it.load(Relaxed))
    }

    /// A function's name and its origin, as the journal has them.
    pub fn describe(&self, number: u32) -> Option<(String, Origin)> {
        let mut words = self.words_from(number);
        let head = words.next()?;
        let bytes =
            Vec::from_iter(words.flat_map(u64::to_le_bytes).take(TEXT_BYTES.min((head >> 32) as usize)));
        let (name, file) = str::from_utf8(&bytes).ok()?.split_once('\0')?;
        Some((name.into(), Origin { file: file.into(), line: head as u32, ..Origin::default() }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_table_keeps_what_it_has_and_takes_no_more() {
        Functions::share();
        let (functions, mut text) = (Functions::shared().unwrap(), Text::new());
        text.push(b"step\0/home/a/train.py").unwrap();
        let numbers = Vec::from_iter((0..100_000).map(|line| functions.number(&text, line)));
        assert!(numbers[..20_000].iter().all(Option::is_some) && numbers.contains(&None));
        for (line, number) in (0..).zip(numbers).filter_map(|(line, it)| Some((line, it?))) {
            let (name, origin) = functions.describe(number).unwrap();
            assert_eq!((&*name, &*origin.file, origin.line), ("step", "/home/a/train.py", line));
            assert_eq!(functions.number(&text, line), Some(number));
        }
        assert_eq!(functions.describe(UNKNOWN), None);
    }
}
