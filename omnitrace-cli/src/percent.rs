//! Shares of a whole, as the outputs give them.

/// What percentage of the whole a part is. An empty whole counts as 1, so the result is always a number.
pub fn percent(part: u64, whole: u64) -> f64 {
    100.0 * part as f64 / whole.max(1) as f64
}
