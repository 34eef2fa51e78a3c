//! Records: the 64-bit words that a thread appends to its ring.
//!
//! ```text
//!            63             32 31                      2 1   0
//! short      | ticks, low half | name id                 | tag |    tag 1: begin, 2: end, 3: reserved
//!
//!            63             32 31           8 7        2 1   0
//! long       | payload words   | name id      | kind     |  0  |
//!            | ticks                                           |
//!            | payload ...                                     |
//! ```
//!
//! A short record shares the high half of its ticks with the ring's last long record.
//!
//! A reader skips long records of a kind that it does not know.

use crate::Error;

/// The tag of a long record.
pub const LONG: u64 = 0;
/// The tag of a plain region's begin.
pub const BEGIN: u64 = 1;
/// The tag of the end of a thread's innermost region.
pub const END: u64 = 2;

/// How many names a process can have.
pub const NAME_LIMIT: u32 = 1 << 22;
/// The most payload words in a long record: 8 MiB.
pub const PAYLOAD_LIMIT: usize = 1 << 20;

/// What a long record says. The numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Kind(pub u8);

impl Kind {
    /// Gives the next name id its meaning. Payload: a [`Name`](super::name::Name).
    pub const DEFINE: Self = Self(1);
    /// A thread takes the ring. Payload: a [`Thread`](crate::replay::Thread).
    pub const THREAD_START: Self = Self(2);
    /// The thread leaves the ring. Payload: its name at that time.
    pub const THREAD_END: Self = Self(3);
    /// A region begins. Payload: attachments.
    pub const BEGIN: Self = Self(4);
    /// The innermost region ends. Payload: attachments.
    pub const END: Self = Self(5);
    /// An instant on the thread. Payload: attachments.
    pub const MARK: Self = Self(6);
    /// A counter's value. Payload: one `f64`.
    pub const COUNTER: Self = Self(7);
    /// A fact for the metadata. Payload: its key and its value.
    pub const FACT: Self = Self(8);
}

/// Builds a short record.
#[inline(always)]
pub fn short(tag: u64, name: u32, low_ticks: u32) -> u64 {
    (u64::from(low_ticks) << 32) + u64::from(name) * 4 + tag
}

/// A record's tag.
#[inline(always)]
pub fn tag(word: u64) -> u64 {
    word & 3
}

/// A short record's name id.
#[inline(always)]
pub fn name(word: u64) -> u32 {
    word as u32 >> 2
}

/// The low half of a short record's ticks.
#[inline(always)]
pub fn stamp(word: u64) -> u64 {
    word >> 32
}

/// A long record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Long<'a> {
    /// What it says.
    pub kind: Kind,
    /// The name that it is about, or 0.
    pub name: u32,
    /// When it was written.
    pub ticks: u64,
    /// Depends on the kind.
    pub payload: &'a [u64],
}

impl<'a> Long<'a> {
    /// The two words that go before the payload.
    #[inline]
    pub fn head(&self) -> [u64; 2] {
        [
            (self.payload.len() as u64) << 32 | u64::from(self.name) << 8 | u64::from(self.kind.0) << 2,
            self.ticks,
        ]
    }

    /// Splits the long record at the start of `words` from what follows it.
    pub fn split(words: &'a [u64]) -> Result<(Self, &'a [u64]), Error> {
        let parts = words.split_first_chunk().and_then(|(&[first, ticks], rest)| {
            let (payload, rest) = rest.split_at_checked((first >> 32) as usize)?;
            Some((Self { kind: Kind(first as u8 >> 2), name: first as u32 >> 8, ticks, payload }, rest))
        });
        parts.ok_or(Error::Damaged("a record is longer than its frame"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_largest_short_record_keeps_its_parts() {
        let word = short(BEGIN, NAME_LIMIT - 1, u32::MAX);
        assert_eq!((tag(word), name(word), stamp(word)), (BEGIN, NAME_LIMIT - 1, u32::MAX.into()));
    }

    #[test]
    fn a_long_record_splits_at_its_length() {
        let record = Long { kind: Kind(63), name: NAME_LIMIT - 1, ticks: u64::MAX, payload: &[7, 8] };
        let words = [&record.head()[..], &[7, 8, 9]].concat();
        assert_eq!(tag(words[0]), LONG);
        assert_eq!(Long::split(&words).unwrap(), (record, &[9][..]));
        assert!(Long::split(&words[..3]).is_err());
    }
}
