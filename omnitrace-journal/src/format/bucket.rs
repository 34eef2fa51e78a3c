//! The buckets of a histogram: 64 for each power of two, so the middle of one is within 0.8% of all in it.
//!
//! A value below 128 has a bucket to itself. Journals store these numbers.

const BITS: u32 = 6;

/// The bucket of a value. It is below 2^12, and for a value of 32 bits below 2^11.
#[inline(always)]
pub(crate) fn of(value: u64) -> u32 {
    let shift = (value | 1 << BITS).ilog2() - BITS;
    (shift << BITS) + (value >> shift) as u32
}

/// The value that stands for a bucket.
pub(crate) fn middle(bucket: u32) -> u64 {
    let shift = (bucket >> BITS).saturating_sub(1).min(63 - BITS);
    let lowest = u64::from(bucket - (shift << BITS)) << shift;
    lowest + ((1 << shift) - 1) / 2
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_buckets_middle_is_close_to_each_value_in_it() {
        let edges = (7..64).flat_map(|bit| [(1 << bit) - 1, 1 << bit, (1 << bit) + (1 << (bit - 6)) - 1]);
        for value in (0..5000).chain(edges).chain([u64::MAX]) {
            let middle = super::middle(super::of(value));
            assert!(middle.abs_diff(value) <= value / 128, "{value} became {middle}");
        }
        assert!(super::of(u32::MAX.into()) < 1 << 11 && super::of(u64::MAX) < (1 << 12) - 1);
    }
}
