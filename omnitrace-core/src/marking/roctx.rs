//! ROCTx's marks and ranges, whichever library has told of them.

use super::label::Label;
use super::ranges;

const CATEGORY: &[u8] = b"rocm_roctx";
/// ROCTx has no domains. NVTX's start at 1.
const DOMAIN: usize = 0;
/// Keeps ROCTx's ids apart from those of our own spans.
const IDS: u64 = 3 << 61;

/// `roctxMarkA`
pub fn mark(text: &[u8]) {
    Label::new(text).mark(CATEGORY);
}

/// `roctxRangePushA`
pub fn push(text: &[u8]) {
    Label::new(text).push(CATEGORY, DOMAIN);
}

/// `roctxRangePop`
pub fn pop() {
    ranges::pop(DOMAIN, &[]);
}

/// `roctxRangeStartA`, with the id that it returns.
pub fn start(id: u64, text: &[u8]) {
    Label::new(text).start(CATEGORY, IDS | id);
}

/// `roctxRangeStop`
pub fn stop(id: u64) {
    ranges::stop(IDS | id, &[]);
}
