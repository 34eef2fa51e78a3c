//! Compares a text with a name that is expected, a word at a time.

#![allow(unsafe_code)]

/// Longer texts are compared in a loop.
const SHORT: usize = 32;

/// Overlapping words from both ends of a short text, which cover all of it. They are kept apart from the text,
/// where reading one might cross a cache line.
#[derive(Debug)]
pub struct Probe([u64; 4]);

impl Probe {
    pub const NONE: Self = Self([0; 4]);

    pub fn new(text: &[u8]) -> Self {
        let mut probe = Self::NONE;
        let keep = |index: usize, word| {
            probe.0[index] = word;
            true
        };
        // SAFETY: the text has this many bytes.
        unsafe { all_words(text.as_ptr(), text.len(), keep, || true) };
        probe
    }

    /// Whether `text` starts with `known`, which this was made from. Says no if that is empty.
    ///
    /// # Safety
    ///
    /// As many bytes as `known` has can be read at `text`.
    #[inline(always)]
    pub unsafe fn matches(&self, known: &[u8], text: *const u8) -> bool {
        // SAFETY: the caller vouches for `text`, and a long one has more than 8 bytes.
        unsafe {
            let same = |at| read::<u64>(known.as_ptr(), at) == read::<u64>(text, at);
            let long = || (0..known.len() - 8).step_by(8).all(same) && same(known.len() - 8);
            all_words(text, known.len(), |index, word| self.0[index] == word, long)
        }
    }
}

/// The read is volatile because a C string may end before it does.
#[inline(always)]
unsafe fn read<T: Copy + Into<u64>>(text: *const u8, at: usize) -> u64 {
    #[repr(C, packed)]
    struct Unaligned<T>(T);
    // SAFETY: the caller vouches that the bytes can be read.
    unsafe { text.wrapping_add(at).cast::<Unaligned<T>>().read_volatile().0.into() }
}

/// Whether `test` holds for each word of a short text. For a long text, `long` decides.
#[inline(always)]
unsafe fn all_words(
    text: *const u8,
    length: usize,
    mut test: impl FnMut(usize, u64) -> bool,
    long: impl FnOnce() -> bool,
) -> bool {
    macro_rules! words {
        ($word:ty: $($index:literal at $at:expr),+) => { $(test($index, read::<$word>(text, $at)))&&+ };
    }
    // SAFETY: the caller vouches that `length` bytes can be read.
    unsafe {
        match length {
            17..=SHORT => words!(u64: 0 at 0, 1 at 8, 2 at length - 16, 3 at length - 8),
            8..=16 => words!(u64: 0 at 0, 1 at length - 8),
            4..8 => words!(u32: 0 at 0, 1 at length - 4),
            1..4 => words!(u8: 0 at 0, 1 at length / 2, 2 at length - 1),
            0 => false,
            _ => long(),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_difference_in_any_byte_is_found() {
        let all: Vec<u8> = (0..80).collect();
        for known in (1..all.len()).map(|length| &all[..length]) {
            for changed in 0..=known.len() {
                let mut text = all.clone();
                text[changed] ^= 0x80;
                // SAFETY: the text is the longer one.
                let same = unsafe { super::Probe::new(known).matches(known, text.as_ptr()) };
                assert_eq!(same, changed == known.len());
            }
        }
    }
}
