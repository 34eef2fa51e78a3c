//! Where a thread's open regions are, for a sampler. Regions pay nothing for it: it reads their own stack.

use std::mem::offset_of;
use std::ptr::with_exposed_provenance;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use crate::abi::Token;
use crate::names::Name;
use crate::stack::{Open, Stack};

/// Samples in deeper regions go to the one at this depth.
pub const DEPTH: usize = 64;

pub struct Shadow {
    /// The thread's number.
    pub number: u32,
    /// The address of the stack's floor; 0 while it has none, or moves.
    floor: AtomicUsize,
    /// That of its pointer to the innermost region.
    top: AtomicUsize,
}

impl Shadow {
    pub fn new(number: u32) -> Self {
        Self { number, floor: 0.into(), top: 0.into() }
    }

    /// Gives the ids of the recorded regions' names, from the outermost. `read` gives the word at an address.
    ///
    /// On the thread itself those addresses are valid, whatever a signal has interrupted: a place that is half written
    /// still holds a name. Any other thread must be ready for a fault.
    pub fn names(&self, read: impl FnMut(usize) -> Option<usize>, mut each: impl FnMut(u32)) -> Option<()> {
        self.walk(read, |read, name| {
            let id = name.checked_add(offset_of!(Name, id))?;
            each((read(id & !7)? >> (id % 8 * 8)) as u32);
            Some(())
        })
    }

    /// Whether a recorded region of this name is open.
    ///
    /// # Safety
    ///
    /// The calling thread is the shadow's own.
    #[allow(unsafe_code)]
    pub unsafe fn is_inside(&self, text: &[u8]) -> bool {
        let mut is_inside = false;
        // SAFETY: on that thread the addresses are valid, and names are never freed.
        unsafe {
            let read = |address| Some(with_exposed_provenance::<usize>(address).read_volatile());
            self.walk(read, |_, name| {
                is_inside |= (*with_exposed_provenance::<Name>(name)).text() == text;
                Some(())
            });
        }
        is_inside
    }

    /// Gives the addresses of those names.
    fn walk<R: FnMut(usize) -> Option<usize>>(
        &self,
        mut read: R,
        mut each: impl FnMut(&mut R, usize) -> Option<()>,
    ) -> Option<()> {
        let floor = Some(self.floor.load(SeqCst)).filter(|&it| it != 0)?;
        let depth = read(self.top.load(SeqCst))?.checked_sub(floor)? / size_of::<Open>();
        for open in (1..=depth.min(DEPTH)).map(|depth| floor + depth * size_of::<Open>()) {
            if Open::is_in_profile(Token(read(open + offset_of!(Open, token))? as u64)) {
                let name = read(open + offset_of!(Open, name))?;
                each(&mut read, name)?;
            }
        }
        Some(())
    }
}

/// A thread's hold on its shadow. The stack is out of sight once this is dropped.
pub struct ShownStack(pub Arc<Shadow>);

impl ShownStack {
    pub fn show(&self, stack: &Stack) {
        let (floor, top) = stack.addresses();
        self.0.top.store(top, SeqCst);
        self.0.floor.store(floor, SeqCst);
    }

    pub fn hide(&self) {
        self.0.floor.store(0, SeqCst);
    }
}

impl Drop for ShownStack {
    fn drop(&mut self) {
        self.hide();
    }
}
