//! The gate: the one word that a dormant region reads, and that tells threads when the recording has changed.
//!
//! Each copy of the SDK has its own. The recorder's copy writes the gates of the others too, so they are dormant
//! when it is, and pass the same compare when it records.

use std::ptr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32};

use crate::os::WipedPage;

/// Nothing is recorded.
pub const CLOSED: u32 = 0;
/// The next call must ask. So it stays in a copy whose gate the recorder does not write.
pub const UNDECIDED: u32 = 1;
/// The gate's value is below this.
pub const LIMIT: u32 = (1 << 30) - 2;
/// Neither the gate's value, nor that with a [`Mode`].
pub const NEVER: u32 = u32::MAX - 1;

/// Which quick forms apply to a thread. It keeps the gate's value with this added, so one compare admits it to those of a mode.
#[derive(Clone, Copy)]
#[repr(u32)]
pub enum Mode {
    Plain = 0,
    /// There is an overhead budget.
    Counting = 1 << 30,
    /// Every region has components. Only the recorder's copy has these forms.
    Measuring = 2 << 30,
}

impl Mode {
    pub const BITS: u32 = 3 << 30;
}

/// One of the above, or the number of the running recording's current state.
pub static GATE: &AtomicU32 = &PAGE.0;

/// A child finds the gate closed, however it was forked, and so never writes to its parent's rings.
pub static PAGE: WipedPage = WipedPage(AtomicU32::new(UNDECIDED));

/// The gates of other copies. One that finds no place asks on every call.
static FOLLOWERS: [AtomicPtr<WipedPage>; 64] = [const { AtomicPtr::new(ptr::null_mut()) }; _];

/// Until the first recording, a child starts with its parent's gate.
static WIPED: AtomicBool = AtomicBool::new(false);

#[inline(always)]
pub fn gate() -> u32 {
    PAGE.0.load(Relaxed)
}

/// The right to write the gates. The lock of the current state holds the only one.
pub struct Gates(());

impl Gates {
    pub(crate) const fn new() -> Self {
        Self(())
    }

    #[allow(unsafe_code)]
    fn pages(&self) -> impl Iterator<Item = &WipedPage> {
        // SAFETY: a follower stays mapped until it has been removed, which takes `self`.
        FOLLOWERS.iter().filter_map(|page| unsafe { page.load(Relaxed).as_ref() }).chain([&PAGE])
    }

    pub(crate) fn set(&mut self, value: u32) {
        self.pages().for_each(|page| page.0.store(value, Relaxed));
    }

    pub(crate) fn close_in_any_child(&mut self) {
        if !WIPED.swap(true, Relaxed) {
            self.pages().for_each(WipedPage::wipe_on_fork);
        }
    }

    /// From now on this gate has the value of ours.
    ///
    /// # Safety
    ///
    /// It stays mapped until it is removed.
    #[allow(unsafe_code)]
    pub unsafe fn add_follower(&mut self, page: &WipedPage) {
        let holds = |wanted: *const WipedPage| FOLLOWERS.iter().find(|it| ptr::eq(it.load(Relaxed), wanted));
        if let Some(place) = holds(page).or_else(|| holds(ptr::null())) {
            if WIPED.load(Relaxed) {
                page.wipe_on_fork();
            }
            place.store(ptr::from_ref(page).cast_mut(), Relaxed);
            page.0.store(gate(), Relaxed);
        }
    }

    /// Its copy asks on every call again.
    pub fn remove_follower(&mut self, page: &WipedPage) {
        for place in FOLLOWERS.iter().filter(|it| ptr::eq(it.load(Relaxed), page)) {
            place.store(ptr::null_mut(), Relaxed);
            page.0.store(UNDECIDED, Relaxed);
        }
    }
}
