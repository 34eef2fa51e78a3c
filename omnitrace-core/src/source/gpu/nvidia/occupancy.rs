//! How much of a multiprocessor a kernel can fill.

const WARP: u32 = 32;
/// A multiprocessor's registers are in so many banks, and a warp has all of its own in one.
const BANKS: u32 = 4;
const REGISTER_STEP: u32 = 256;

/// What one multiprocessor has.
#[derive(Clone, Copy)]
pub struct Multiprocessor {
    /// The first number of the compute capability.
    pub generation: u32,
    pub threads: u32,
    pub blocks: u32,
    pub registers: u32,
    pub shared_bytes: u32,
    /// What the driver adds to the shared memory of each block.
    pub reserved_bytes: u32,
}

impl Multiprocessor {
    /// In percent, for blocks of so many threads with so many registers each. None before Volta, whose banks differ.
    pub fn occupancy(&self, threads: u32, registers: u32, shared_bytes: u32) -> Option<f64> {
        let (warps, all_warps) = (threads.div_ceil(WARP), self.threads / WARP);
        let shared_step = if self.generation >= 8 { 128 } else { 256 };
        let shared_bytes =
            shared_bytes.saturating_add(self.reserved_bytes).checked_next_multiple_of(shared_step)?;
        let warps_in_bank =
            (self.registers / BANKS).checked_div((registers * WARP).next_multiple_of(REGISTER_STEP));
        let limits = [
            all_warps.checked_div(warps),
            warps_in_bank.and_then(|it| (it * BANKS).checked_div(warps)),
            self.shared_bytes.checked_div(shared_bytes),
        ];
        let blocks = limits.into_iter().flatten().fold(self.blocks, u32::min);
        (self.generation >= 7 && all_warps > 0)
            .then(|| 100.0 * f64::from(blocks * warps) / f64::from(all_warps))
    }
}
