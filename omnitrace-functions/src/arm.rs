//! aarch64: a branch replaces one of the no-ops that `-fpatchable-function-entry` has left. Nothing is moved.
//!
//! ```text
//!  0  stp x16, x17, [sp, -16]!
//!  4  ldr x16, record
//!  8  ldr x17, [x16]
//! 12  br x17
//! 16  ldp x16, x17, [sp], 16   the recorder comes back here
//! 20  b back
//! 24  record
//! ```

use object::{Object, ObjectSection};

use crate::binary::{Elf, Image, relocations};
use crate::function::{Patch, Reason};
use crate::inventory::{FrameEnd, Inventory, Stretch, Verdict};

/// The size of the jump to a trampoline.
pub const JUMP_BYTES: usize = 4;
/// The size of a trampoline, and its alignment.
pub const TRAMPOLINE_BYTES: usize = 32;
/// How far a trampoline can be from its function.
pub const REACH: u64 = (1 << 27) - (1 << 16);

const NOP: [u8; 4] = 0xd503_201f_u32.to_le_bytes();
const BTI_C: [u8; 4] = 0xd503_245f_u32.to_le_bytes();
const AT_ENTRY: FrameEnd = FrameEnd { register: 31, offset: 0 };

type Trampoline = [u8; TRAMPOLINE_BYTES];

/// Whether these instructions do nothing.
pub(crate) fn is_idle(code: &[u8]) -> bool {
    code.chunks(4).all(|it| it == NOP || it == BTI_C)
}

/// Where the compiler's no-ops start, in order. It may have put some of them before their function.
fn sites(file: &Elf) -> Vec<u64> {
    let mut sites = Vec::new();
    for list in file.sections().filter(|it| it.name() == Ok("__patchable_function_entries")) {
        sites.extend(list.data().unwrap_or_default().as_chunks().0.iter().map(|it| u64::from_le_bytes(*it)));
        let relocated = relocations(file).filter(|it| it.slot.wrapping_sub(list.address()) < list.size());
        sites.extend(relocated.map(|it| it.addend));
    }
    sites.sort_unstable();
    sites
}

/// One for each stretch.
pub(crate) fn judge(file: &Elf, image: &Image, inventory: &Inventory, _threads: usize) -> Vec<Verdict> {
    let sites = sites(file);
    let patch = |stretch: &Stretch| {
        let (start, word) = (stretch.range.start, |at: u64| image.bytes(at..at + 4));
        let first = if word(start) == BTI_C { start + 4 } else { start };
        let site = *sites[..sites.partition_point(|&it| it <= first)].last().ok_or(Reason::NoSite)?;
        // Without a symbol, an older compiler's function seems to start after its no-ops.
        let at = if word(first) != NOP && stretch.symbol.is_none() { start.wrapping_sub(4) } else { first };
        match inventory.first_frame_end(stretch) {
            _ if site > at || word(at) != NOP || !is_idle(image.bytes(site..at)) => Err(Reason::NoSite),
            None => Err(Reason::NoUnwindTable),
            Some(AT_ENTRY) => Ok(Patch::new(at, &NOP)),
            Some(_) => Err(Reason::NotCalled),
        }
    };
    let verdict = |it: &Stretch| Verdict {
        instructions: ((it.range.end - it.range.start) / 4) as u32,
        patch: (!it.is_named_as_part()).then(|| patch(it)),
    };
    inventory.stretches.iter().map(verdict).collect()
}

/// The instruction that jumps from one address to another.
pub fn jump(from: u64, to: u64) -> Option<[u8; JUMP_BYTES]> {
    let words = to.wrapping_sub(from) as i64 / 4;
    (words.unsigned_abs() < 1 << 25).then(|| (0x1400_0000 | words as u32 & 0x03ff_ffff).to_le_bytes())
}

/// What a trampoline can start with in order to record nothing, and the offset at which the recorder comes back.
pub fn bypass() -> (&'static [u8], usize) {
    (&[5, 0, 0, 0x14], 16)
}

/// The trampoline at the address `place`, for a patch in a binary that the loader has moved by `bias`. It hands `record` to
/// the code whose address is the record's first word. There is none if the function is out of reach.
pub fn trampoline(patch: &Patch, bias: u64, place: u64, record: u64, _entry: u64) -> Option<Trampoline> {
    let back = u32::from_le_bytes(jump(place + 20, patch.at.wrapping_add(bias) + 4)?);
    let words = [
        0xa9bf_47f0,
        0x5800_00b0,
        0xf940_0211,
        0xd61f_0220,
        0xa8c1_47f0,
        back,
        record as u32,
        (record >> 32) as u32,
    ];
    Some(std::array::from_fn(|at| words[at / 4].to_le_bytes()[at % 4]))
}

/// For an instruction at this offset in a trampoline: where the program would be without the patch, and how many bytes are on
/// the stack that would not be. Safe in a signal handler.
pub fn origin(patch: &Patch, bias: u64, _: (&Trampoline, u64), offset: usize) -> (u64, u64) {
    (patch.at.wrapping_add(bias), if (4..=16).contains(&offset) { 16 } else { 0 })
}
