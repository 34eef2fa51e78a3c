//! Compares a text with the name that is expected, a word at a time.
//!
//! Reading the clock waits for earlier loads, so what counts here is how many loads depend on one another.

#![allow(unsafe_code)]

/// A spelling holds a text that is shorter than this.
const ROOM: usize = 32;
/// No page is smaller.
#[cfg(any(test, target_arch = "x86_64"))]
const PAGE: usize = 4096;

/// What the comparisons need of a name, so that they follow no pointer.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Spelling {
    /// The bits of a C string's last word that belong to it.
    last_word: u64,
    /// The start of the text, and zeros after its end.
    start: [u8; ROOM],
    /// What follows its last whole word, and zeros. Working that out would take a register that has to be saved.
    end: [u8; 8],
    /// An empty text counts as a long one, which spares the short ones a test.
    length: usize,
}

impl Spelling {
    pub const NONE: Self = Self { last_word: u64::MAX, start: [0xff; ROOM], end: [0; 8], length: usize::MAX };

    pub fn new(text: &[u8]) -> Self {
        if text.is_empty() {
            return Self::NONE;
        }
        let start = std::array::from_fn(|at| text.get(at).copied().unwrap_or(0));
        let end = std::array::from_fn(|at| text.get(text.len() / 8 * 8 + at).copied().unwrap_or(0));
        Self { last_word: u64::MAX >> (56 - text.len() % 8 * 8), start, end, length: text.len() }
    }

    /// Whether `text` is `known`, which this was made from. Says no if that is empty.
    #[inline(always)]
    pub fn is(&self, known: &[u8], text: &[u8]) -> bool {
        let (spelling, length) = (self.start.as_ptr(), text.len());
        macro_rules! same {
            ($word:ty: $($at:expr),+) => { $(read::<$word>(spelling, $at) == read::<$word>(text.as_ptr(), $at))&&+ };
        }
        // SAFETY: the words lie within `length`, which all three have room for.
        length == known.len()
            && unsafe {
                match length {
                    17..=ROOM => same!(u64: 0, 8, length - 16, length - 8),
                    8..=16 => same!(u64: 0, length - 8),
                    4..8 => same!(u32: 0, length - 4),
                    1..4 => same!(u8: 0, length / 2, length - 1),
                    0 => false,
                    _ => starts_with_long(known, text.as_ptr()),
                }
            }
    }

    /// The same for NULL or a C string. It may say no to one near the edge of a page.
    ///
    /// It compares whole words, and stops at the first that differs. So it loads the rest of the word in which the
    /// string ends, and no more. Rust has no way to say that, so the loads are the processor's own instructions, which
    /// cannot fault within a page.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    pub unsafe fn is_c<'a>(&self, known: impl FnOnce() -> &'a [u8], text: *const u8) -> bool {
        use std::{arch::asm, mem::offset_of};

        // One test rules out NULL, and leaves room for a short text.
        if text.addr().wrapping_add(ROOM) % PAGE < 2 * ROOM {
            return false;
        }
        // SAFETY: the string's first byte can be read, and so can its page.
        unsafe {
            // Whatever the length, at most one jump is taken.
            asm!(
                ".irp at, 0, 8, 16",
                "mov {word}, [{text} + \\at]",
                "cmp {length}, \\at + 8",
                "jb 2f",
                "cmp {word}, [{spelling} + {start} + \\at]",
                "jne {differs}",
                ".endr",
                "cmp {length}, 32",
                "jae {is_long}",
                "mov {word}, [{text} + 24]",
                "2: xor {word}, [{spelling} + {end}]",
                "test [{spelling} + {last_word}], {word}",
                "jne {differs}",
                word = out(reg) _, text = in(reg) text, length = in(reg) self.length, spelling = in(reg) self,
                start = const offset_of!(Self, start), end = const offset_of!(Self, end),
                last_word = const offset_of!(Self, last_word), differs = label { return false },
                is_long = label {
                    // SAFETY: as above.
                    return unsafe { self.is_long_c(known(), text) }
                },
                options(readonly, nostack)
            );
        }
        true
    }

    /// For a C string whose first three words are right.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    unsafe fn is_long_c(&self, known: &[u8], text: *const u8) -> bool {
        use std::arch::asm;

        if known.is_empty() || text.addr() % PAGE + known.len() + 8 > PAGE {
            return false;
        }
        let mut at = 24;
        // SAFETY: the words lie within the string's first page, and within `known`.
        unsafe {
            while at < known.len() & !7 {
                asm!(
                    "cmp {}, [{} + {}]", "jne {}", in(reg) read::<u64>(known.as_ptr(), at), in(reg) text, in(reg) at,
                    label { return false }, options(readonly, nostack)
                );
                at += 8;
            }
            let mut change = read::<u64>(self.end.as_ptr(), 0);
            asm!("xor {}, [{} + {}]", inout(reg) change, in(reg) text, in(reg) at, options(pure, readonly, nostack));
            change & self.last_word == 0
        }
    }

    /// The same for NULL or a C string. With memory tagging, a load past the string's end could fault within a page.
    #[cfg(target_arch = "aarch64")]
    #[inline(always)]
    pub unsafe fn is_c<'a>(&self, known: impl FnOnce() -> &'a [u8], text: *const u8) -> bool {
        // SAFETY: the caller passes NULL or a C string.
        !text.is_null() && self.is(known(), unsafe { std::ffi::CStr::from_ptr(text.cast()) }.to_bytes())
    }
}

/// `known` has at least 8 bytes, and `text` has as many as it has.
#[inline(always)]
unsafe fn starts_with_long(known: &[u8], text: *const u8) -> bool {
    // SAFETY: the caller vouches for both.
    let same = |at| unsafe { read::<u64>(known.as_ptr(), at) == read::<u64>(text, at) };
    let mut at = known.len();
    while at > 8 {
        at -= 8;
        if !same(at) {
            return false;
        }
    }
    same(0)
}

/// The read is volatile so that it stays one load, in its place among the compares.
#[inline(always)]
unsafe fn read<T: Copy>(text: *const u8, at: usize) -> T {
    #[repr(C, packed)]
    struct Unaligned<T>(T);
    // SAFETY: the caller vouches that the bytes can be read.
    unsafe { text.add(at).cast::<Unaligned<T>>().read_volatile().0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_text_is_the_empty_name() {
        for byte in [0, 0xff] {
            let mut text = [byte; 200];
            text[199] = 0;
            for at in 0..100 {
                // SAFETY: it is a C string.
                assert!(!unsafe { Spelling::new(b"").is_c(|| b"", text[at..].as_ptr()) });
            }
        }
    }

    #[test]
    fn a_difference_in_any_byte_is_found_and_none_after_the_end() {
        #[repr(align(4096))]
        struct Page([u8; PAGE]);
        let all: Vec<u8> = (1..80).collect();
        for (length, changed) in (1..70).flat_map(|length| (0..length + 9).map(move |at| (length, at))) {
            let (known, mut page) = (&all[..length], Page([0xff; PAGE]));
            let (spelling, text) = (Spelling::new(known), &mut page.0[100..]);
            text[..=length].copy_from_slice(&[known, &[0]].concat());
            text[changed] ^= 0x80;
            assert_eq!(spelling.is(known, &text[..length]), changed >= length);
            // SAFETY: the page can be read.
            assert_eq!(unsafe { spelling.is_c(|| known, text.as_ptr()) }, changed > length);
        }
    }
}
