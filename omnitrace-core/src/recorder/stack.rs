//! A thread's open regions. Rust guards and C calls share it.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use omnitrace_journal::format::name::{OTHER, TEXT_LIMIT};

use super::names::Name;
use crate::message::Token;

/// The most regions that can be open on a thread.
const LIMIT: usize = 65_535;

/// Flags in a token's low bits. The rest is a serial number that the thread never repeats.
pub mod flag {
    /// Its begin was recorded, so its end must be.
    pub const RECORDED: u64 = 1;
    /// It has values to add at its end. A guard's copy of the token lacks this.
    pub const MEASURED: u64 = 2;
    pub const BITS: u32 = 8;
    pub const MASK: u64 = (1 << BITS) - 1;
}

/// The token of every region past the limit.
pub const PAST_LIMIT: Token = Token(flag::MASK);

#[derive(Clone, Copy)]
pub struct Open {
    pub token: Token,
    pub name: &'static Name,
}

pub struct Stack {
    open: Vec<Open>,
    serial: u64,
    /// Regions past the limit. They are only counted, so that their pops stay balanced.
    pub excess: u64,
}

impl Stack {
    pub const fn new() -> Self {
        Self { open: Vec::new(), serial: 0, excess: 0 }
    }

    #[inline(always)]
    pub fn has_room(&self) -> bool {
        self.open.len() < self.open.capacity()
    }

    /// Returns false at the limit.
    #[cold]
    pub fn grow(&mut self) -> bool {
        // Threads start far apart, so a token that C code carries to another thread matches nothing there.
        static THREADS: AtomicU64 = AtomicU64::new(0);
        if self.serial == 0 {
            self.serial = (THREADS.fetch_add(1, Relaxed) % (1 << 15)) << 48;
        }
        let depth = self.open.len();
        self.open.try_reserve_exact(depth.max(32).min(LIMIT - depth)).is_ok() && self.has_room()
    }

    #[inline(always)]
    pub fn push(&mut self, name: &'static Name, flags: u64) -> Token {
        self.serial += 1 << flag::BITS;
        let token = Token(self.serial | flags);
        self.open.push(Open { token, name });
        token
    }

    #[inline(always)]
    pub fn top(&self) -> Option<&Open> {
        self.open.last()
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Option<Open> {
        self.open.pop()
    }

    pub fn depth(&self) -> usize {
        self.open.len()
    }

    /// The depth of the innermost region that is recorded.
    pub fn innermost_recorded(&self) -> Option<usize> {
        self.open.iter().rposition(|open| open.token.is_recorded())
    }

    pub fn flag(&mut self, depth: usize, flag: u64) {
        self.open[depth].token.0 |= flag;
    }

    /// How many regions are around this one, if it is still open.
    pub fn find_token(&self, token: Token) -> Option<usize> {
        self.open.binary_search_by_key(&(token.0 >> flag::BITS), |open| open.token.0 >> flag::BITS).ok()
    }

    /// The same for the innermost region of this name. A name past the limit was not kept, and matches any.
    pub fn find_name(&self, text: &[u8]) -> Option<usize> {
        let text = &text[..text.len().min(TEXT_LIMIT)];
        self.open.iter().rposition(|open| open.name.text() == text || open.name.id == OTHER)
    }

    #[cfg(feature = "sampling")]
    pub fn find_id(&self, id: u32) -> Option<usize> {
        self.open.iter().rposition(|open| open.name.id == id)
    }

    /// Keeps the regions open, as ones whose ends are not recorded.
    pub fn disown(&mut self) {
        self.open.iter_mut().for_each(|open| open.token.0 &= !flag::MASK);
    }

    /// Forgets the regions and frees their memory. Their guards will do nothing.
    pub fn clear(&mut self) {
        (self.open, self.excess) = (Vec::new(), 0);
    }
}
