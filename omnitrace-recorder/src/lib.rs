//! The recorder: from a call on a host thread to words in that thread's ring, and from the rings to the journal.
//!
//! It knows no source and no session. Each row uses only those below it.
//!
//! | Module | Job |
//! |---|---|
//! | `keeper` | Moves the rings to the journal, and keeps the journal bounded |
//! | `by_address`, `layout`, `offsets` | Quick forms that start from an address, whether another copy's are the same, and what they touch |
//! | `local` | Finds the calling thread's state, and keeps a second call out of it |
//! | `thread` | That state: its `stack` of open regions, what they are `measuring`, and its `ring` |
//! | `virtual_time` | Under causal profiling, the pauses that make one target seem faster |
//! | `current`, `gate` | What is being recorded, and the word that says when that has changed |
//! | `budget` | Under an overhead budget, which calls are only counted |
//! | `names`, `clock`, `ring`, `sharing`, `mapping`, `cover`, `tallies` | What a record is made of, where it goes, and what was lost |
//! | `os` | System calls, and the care that keeps the host from feeling them |
//! | `abi` | The values that pass between two copies of the SDK |
//!
//! This crate is internal to `omnitrace`, and its API is not stable.

#![allow(missing_docs, clippy::new_without_default)]

pub mod abi;
pub mod chain;

cfg_if::cfg_if! {
    if #[cfg(all(
        target_os = "linux",
        any(target_arch = "x86_64", target_arch = "aarch64"),
        target_endian = "little",
        target_pointer_width = "64",
    ))] {
        pub mod budget;
        pub mod by_address;
        pub mod clock;
        pub mod cover;
        pub mod current;
        pub mod function_table;
        pub mod gate;
        pub mod keeper;
        pub mod layout;
        pub mod local;
        pub mod mapping;
        pub mod measuring;
        pub mod names;
        pub mod offsets;
        pub mod os;
        pub mod ring;
        pub mod shadow;
        mod sharing;
        mod spelling;
        mod stack;
        mod sync;
        pub mod tallies;
        pub mod thread;
        pub mod virtual_time;
    }
}
