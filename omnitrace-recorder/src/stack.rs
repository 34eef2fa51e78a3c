//! A thread's open regions. Rust guards and C calls share it.

#![allow(unsafe_code)]

use std::slice;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use omnitrace_journal::format::name::{OTHER, TEXT_LIMIT};

use crate::abi::Token;
use crate::budget::{Path, UNTRACKED};
use crate::function_table::rarely;
use crate::names::{self, Name};

/// The most regions that can be open on a thread.
const LIMIT: usize = 65_535;

/// Flags in a token's low bits. The rest is a serial number that the thread never repeats.
pub mod flag {
    /// Its begin was recorded, so its end must be.
    pub const RECORDED: u64 = 1;
    /// It has values to add at its end. A guard's copy of the token lacks this.
    pub const MEASURED: u64 = 2;
    /// Its end is to be reported. Only the second copy of a call's token has this.
    pub const TIMED: u64 = 4;
    /// Under an overhead budget: it is in the profile, and has no record.
    pub const COUNTED: u64 = 8;
    /// Its duration tells the budget about its path.
    pub const CHOSEN: u64 = 16;
    pub const BITS: u32 = 8;
    pub const MASK: u64 = (1 << BITS) - 1;
}

/// The token of every region past the limit.
pub const PAST_LIMIT: Token = Token(flag::MASK);

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Open {
    pub token: Token,
    pub name: &'static Name,
    /// Only the call of a function writes these: its token once more, and where its frame ends on the thread's stack.
    call: Token,
    frame_end: usize,
    /// Written only under an overhead budget. The thread replaces them all before it lets go of its paths.
    path: &'static Path,
}

impl Open {
    pub(crate) const CALL: usize = std::mem::offset_of!(Self, call);
    pub(crate) const FRAME_END: usize = std::mem::offset_of!(Self, frame_end);
    /// For a region that is not known to end with a frame.
    pub const NO_FRAME: usize = usize::MAX;

    #[inline(always)]
    pub fn frame_end(&self) -> usize {
        if (self.call.0 ^ self.token.0) <= flag::MASK { self.frame_end } else { Self::NO_FRAME }
    }

    #[inline(always)]
    pub fn path(&self) -> &'static Path {
        self.path
    }

    /// One of the thread's paths, as its stack holds it.
    pub fn lasting(path: &Path) -> &'static Path {
        // SAFETY: see the field. Nothing else keeps the result.
        unsafe { &*std::ptr::from_ref(path) }
    }

    #[inline(always)]
    pub fn is_counted(&self) -> bool {
        self.token.0 & flag::COUNTED != 0
    }

    /// Whether a region with this token is recorded or counted.
    pub fn is_in_profile(token: Token) -> bool {
        token.0 & (flag::RECORDED | flag::COUNTED) != 0
    }

    /// For a call.
    pub fn is_timed(&self) -> bool {
        self.call.0 & flag::TIMED != 0
    }

    /// Whether its frame ends above this address.
    #[inline(always)]
    pub fn reaches_above(&self, address: usize) -> bool {
        self.frame_end > address || {
            rarely();
            self.frame_end() > address
        }
    }
}

/// Lies below the outermost region, so that there is always a top. No call's token or flags match it.
static FLOOR: Open = Open {
    token: Token::NONE,
    name: &names::NONE,
    call: Token::NONE,
    frame_end: Open::NO_FRAME,
    path: &UNTRACKED,
};

#[repr(C)]
pub struct Stack {
    /// The innermost region, and the last place for one. Pointers spare the quick forms a load each.
    top: *const Open,
    last: *const Open,
    /// The token of the newest region, had it been recorded.
    serial: u64,
    /// Regions past the limit. They are only counted, so that their pops stay balanced.
    pub excess: u64,
    /// The floor and the places. While there are none, both pointers are to [`FLOOR`].
    places: Vec<Open>,
}

impl Stack {
    pub(crate) const TOP: usize = std::mem::offset_of!(Self, top);
    pub(crate) const LAST: usize = std::mem::offset_of!(Self, last);
    pub(crate) const SERIAL: usize = std::mem::offset_of!(Self, serial);

    pub const fn new() -> Self {
        Self { top: &FLOOR, last: &FLOOR, serial: flag::RECORDED, excess: 0, places: Vec::new() }
    }

    #[inline(always)]
    pub fn has_room(&self) -> bool {
        self.top != self.last
    }

    /// For a stack that is full. Returns false at the limit.
    #[cold]
    pub fn grow(&mut self) -> bool {
        // Threads start far apart, so a token that C code carries to another thread matches nothing there.
        static THREADS: AtomicU64 = AtomicU64::new(0);
        if self.serial == flag::RECORDED {
            self.serial |= (THREADS.fetch_add(1, Relaxed) % (1 << 15)) << 48;
        }
        let depth = self.depth();
        let room = (2 * depth).clamp(32, LIMIT);
        if depth == room || self.places.try_reserve_exact(1 + room - self.places.len()).is_err() {
            return false;
        }
        self.places.resize(1 + room, FLOOR);
        let floor = self.places.as_mut_ptr();
        (self.top, self.last) = (floor.wrapping_add(depth), floor.wrapping_add(room));
        true
    }

    /// That of the floor, or 0 while there are no places; and that of the pointer to the top.
    pub fn addresses(&self) -> (usize, usize) {
        let floor = if self.places.is_empty() { 0 } else { self.places.as_ptr().expose_provenance() };
        (floor, (&raw const self.top).expose_provenance())
    }

    /// Adds a region if there is room. `begin` is called first, and says whether the region is recorded, or declines.
    #[inline(always)]
    pub fn push(&mut self, name: &'static Name, begin: impl FnOnce() -> Option<bool>) -> Option<Token> {
        let below = self.has_room().then_some(self.top)?;
        let recorded = begin()?;
        self.serial += 1 << flag::BITS;
        let token = Token(if recorded { self.serial } else { self.serial & !flag::RECORDED });
        // SAFETY: there is room, so the next place is one of `places`.
        unsafe {
            let open = &mut *below.add(1).cast_mut();
            (open.token, open.name) = (token, name);
            self.top = below.add(1);
        }
        Some(token)
    }

    /// Adds a region that is only counted, if there is room. `count` gets the path around it, and gives its own or declines.
    #[inline(always)]
    pub fn push_counted(
        &mut self,
        name: &'static Name,
        count: impl FnOnce(&'static Path) -> Option<&'static Path>,
    ) -> Option<Token> {
        let below = self.has_room().then_some(self.top)?;
        let path = count(self.top().path)?;
        self.serial += 1 << flag::BITS;
        let token = Token(self.serial + (flag::COUNTED - flag::RECORDED));
        // SAFETY: there is room, so the next place is one of `places`.
        unsafe {
            let open = &mut *below.add(1).cast_mut();
            (open.token, open.name, open.path) = (token, name, path);
            self.top = below.add(1);
        }
        Some(token)
    }

    /// Removes the innermost region if it has this token, is counted, and has no other flag.
    #[inline(always)]
    pub fn pop_counted(&mut self, token: Token) -> Option<()> {
        let is_it = token.0 & flag::MASK == flag::COUNTED && self.top().token == token;
        is_it.then(|| self.top = self.top.wrapping_sub(1))
    }

    /// Gives the innermost region its path, or the floor if there is none.
    #[inline(always)]
    pub fn set_path(&mut self, path: &'static Path) {
        if !std::ptr::eq(self.top, &FLOOR) {
            // SAFETY: any other top is one of `places`.
            unsafe { (*self.top.cast_mut()).path = path };
        }
    }

    /// Gives every place a path. `child` gives that of a recorded region, from the one above and its name's id.
    pub fn set_paths(
        &mut self,
        mut path: &'static Path,
        child: impl Fn(&'static Path, u32) -> &'static Path,
    ) {
        let depth = self.depth();
        for (at, open) in self.places.iter_mut().enumerate() {
            if at <= depth && open.token.is_recorded() {
                path = child(path, open.name.id);
            }
            open.path = path;
        }
    }

    /// The innermost region, or else the floor.
    #[inline(always)]
    pub fn top(&self) -> &Open {
        // SAFETY: `top` always points to a value.
        unsafe { &*self.top }
    }

    /// [`Self::push`] for the call of a function, whose frame ends here.
    #[inline(always)]
    pub fn push_call(
        &mut self,
        name: &'static Name,
        frame_end: usize,
        begin: impl FnOnce() -> Option<bool>,
    ) -> Option<()> {
        let token = self.push(name, begin)?;
        // SAFETY: the top is now one of `places`.
        let open = unsafe { &mut *self.top.cast_mut() };
        (open.call, open.frame_end) = (token, frame_end);
        Some(())
    }

    /// The same for a region that is open already.
    pub fn make_call(&mut self, token: Token, frame_end: usize) {
        if let Some(depth) = self.find_token(token) {
            let open = &mut self.open_mut()[depth];
            (open.call, open.frame_end) = (token, frame_end);
        }
    }

    /// Removes the innermost region if it is recorded, has no other flag, and `end` agrees.
    #[inline(always)]
    pub fn pop_plain(&mut self, end: impl FnOnce(&Open) -> bool) -> Option<()> {
        // SAFETY: `top` always points to a value. One with a flag is not the floor, so another lies below it.
        unsafe {
            let top = &*self.top;
            let below = self.top.wrapping_sub(1);
            (top.token.0 & flag::MASK == flag::RECORDED && end(top)).then(|| self.top = below)
        }
    }

    /// The same for the region with this token. Its flags are tested in the caller's copy, which spares a load.
    #[inline(always)]
    pub fn pop_token(&mut self, token: Token, end: impl FnOnce() -> bool) -> Option<()> {
        let below = self.top.wrapping_sub(1);
        (token.0 & flag::MASK == flag::RECORDED && self.top().token == token && end())
            .then(|| self.top = below)
    }

    /// Marks the innermost region as measured, and gives its depth. It is open.
    #[inline(always)]
    pub fn measure_innermost(&mut self) -> usize {
        self.open_mut().last_mut().into_iter().for_each(|top| top.token.0 |= flag::MEASURED);
        self.depth().wrapping_sub(1)
    }

    /// Removes the innermost region if it has this token, and is recorded and measured.
    #[inline(always)]
    pub fn pop_measured(&mut self, token: Token) -> Option<()> {
        let is_it = token.0 & flag::MASK == flag::RECORDED && self.top().token.0 == token.0 | flag::MEASURED;
        is_it.then(|| self.top = self.top.wrapping_sub(1))
    }

    pub fn pop(&mut self) -> Option<Open> {
        let open = *self.open().last()?;
        self.top = self.top.wrapping_sub(1);
        Some(open)
    }

    #[inline]
    pub fn depth(&self) -> usize {
        let bytes = if self.places.is_empty() { 0 } else { self.top.addr() - self.places.as_ptr().addr() };
        bytes / size_of::<Open>()
    }

    /// The open regions, from the outermost.
    pub fn open(&self) -> &[Open] {
        // SAFETY: they end at `top`.
        unsafe { slice::from_raw_parts(self.top.add(1).sub(self.depth()), self.depth()) }
    }

    fn open_mut(&mut self) -> &mut [Open] {
        // SAFETY: as above. Without places the slice is empty.
        unsafe { slice::from_raw_parts_mut(self.top.add(1).sub(self.depth()).cast_mut(), self.depth()) }
    }

    /// The names of the regions from this depth on that are in the profile.
    pub fn recorded_from(&self, depth: usize) -> impl Iterator<Item = &'static Name> {
        self.open().iter().skip(depth).filter(|open| Open::is_in_profile(open.token)).map(|open| open.name)
    }

    /// The depth of the innermost region that is recorded.
    pub fn innermost_recorded(&self) -> Option<usize> {
        self.open().iter().rposition(|open| open.token.is_recorded())
    }

    pub fn flag(&mut self, depth: usize, flag: u64) {
        self.open_mut()[depth].token.0 |= flag;
    }

    pub fn set_flags(&mut self, depth: usize, flags: u64) {
        let token = &mut self.open_mut()[depth].token;
        token.0 = token.0 & !flag::MASK | flags;
    }

    /// How many regions are around this one, if it is still open.
    pub fn find_token(&self, token: Token) -> Option<usize> {
        let (open, serial) = (self.open(), |token: Token| token.0 >> flag::BITS);
        if serial(open.last()?.token) == serial(token) {
            return Some(open.len() - 1);
        }
        open.binary_search_by_key(&serial(token), |open| serial(open.token)).ok()
    }

    /// The same for the innermost region of this name. A name past the limit was not kept, and matches any.
    pub fn find_name(&self, text: &[u8]) -> Option<usize> {
        let text = &text[..text.len().min(TEXT_LIMIT)];
        self.open().iter().rposition(|open| open.name.text() == text || open.name.id == OTHER)
    }

    /// The same for the innermost call whose frame ends in this range. The search stops at one that ends above `limit`.
    pub fn find_frame(&self, ends: std::ops::RangeInclusive<usize>, limit: usize) -> Option<usize> {
        let stop = |open: &Open| ends.contains(&open.frame_end()) || open.frame_end() > limit;
        self.open().iter().rposition(stop).filter(|&depth| ends.contains(&self.open()[depth].frame_end()))
    }

    pub fn find_id(&self, id: u32) -> Option<usize> {
        self.open().iter().rposition(|open| open.name.id == id)
    }

    /// Keeps the regions open, as ones whose ends are not recorded.
    pub fn disown(&mut self) {
        self.open_mut().iter_mut().for_each(|open| open.token.0 &= !flag::MASK);
    }

    /// Forgets the regions and frees their memory. Their guards will do nothing.
    pub fn clear(&mut self) {
        *self = Self { serial: self.serial, ..Self::new() };
    }
}
