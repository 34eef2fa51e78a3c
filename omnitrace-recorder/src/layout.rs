//! Tells whether another copy of the SDK can run its quick forms on this copy's thread state.
//!
//! All that they touch is `repr(C)`, so the compiler does not matter, but any change to their code may. The mark is
//! therefore made from that code, and nobody has to remember to change it. Copies whose marks differ call each
//! other's table, which is slower and as right.

use crate::local::Local;
use crate::thread::Thread;

const SOURCES: [&[u8]; 14] = [
    include_bytes!("abi.rs"),
    include_bytes!("budget.rs"),
    include_bytes!("by_address.rs"),
    include_bytes!("clock.rs"),
    include_bytes!("function_table.rs"),
    include_bytes!("gate.rs"),
    include_bytes!("local.rs"),
    include_bytes!("names.rs"),
    include_bytes!("ring.rs"),
    include_bytes!("spelling.rs"),
    include_bytes!("stack.rs"),
    include_bytes!("thread/counting.rs"),
    include_bytes!("thread/mod.rs"),
    include_bytes!("thread/quick.rs"),
];

/// The FNV-1a hash of the sources, seeded with the size of the state and the place of its last quick field.
pub const MARK: u64 = {
    let mut hash = (size_of::<Local>() << 32 | std::mem::offset_of!(Thread, recent)) as u64;
    let mut sources = SOURCES.as_slice();
    while let [source, later @ ..] = sources {
        let mut bytes = *source;
        while let [byte, rest @ ..] = bytes {
            (hash, bytes) = ((hash ^ *byte as u64).wrapping_mul(0x100_0000_01b3), rest);
        }
        sources = later;
    }
    hash
};
