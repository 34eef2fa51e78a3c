//! What the layer keeps for each thread.

use std::cell::RefCell;

use omnitrace_core::foreign::{self, Handle, Origin, Token};
use tracing_core::Metadata;

/// A span that the thread is in.
pub struct Entered {
    pub id: u64,
    pub token: Token,
    /// Its future's id, unless this is the first time that it is entered.
    pub future: u64,
    /// The fields that were recorded meanwhile.
    pub fields: Vec<u64>,
    /// The context of its parent, if the thread was not in that.
    pub _parent: Option<crate::Entered>,
}

pub struct Thread {
    pub entered: Vec<Entered>,
    /// Names by the address of their call site.
    names: [Option<(usize, Handle)>; 128],
}

thread_local! {
    static THREAD: RefCell<Thread> = const { RefCell::new(Thread { entered: Vec::new(), names: [None; 128] }) };
}

#[inline]
pub fn on_thread<R>(work: impl FnOnce(&mut Thread) -> Option<R>) -> Option<R> {
    THREAD.try_with(|thread| work(&mut *thread.try_borrow_mut().ok()?)).ok()?
}

#[inline]
pub fn spread(number: u64, slots: usize) -> usize {
    (number.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - slots.ilog2())) as usize
}

impl Thread {
    #[inline]
    pub fn is_in(&self, id: u64) -> bool {
        self.entered.iter().rev().any(|it| it.id == id)
    }

    pub fn name(&mut self, site: &'static Metadata<'static>) -> Option<Handle> {
        let address = std::ptr::from_ref(site).addr();
        let slot = &mut self.names[spread(address as u64, 128)];
        if slot.is_none_or(|known| known.0 != address) {
            let (file, line) = (site.file().unwrap_or_default(), site.line().unwrap_or(0));
            let describe =
                || (site.name().into(), Origin { function: String::new(), file: file.into(), line });
            *slot = Some((address, foreign::define(site.target().as_bytes(), describe)?));
        }
        slot.map(|known| known.1)
    }
}
