//! What the layer and the subscriber keep for each thread.

use std::cell::RefCell;

use omnitrace_core::foreign::{self, Handle, Origin, Token};
use tracing_core::Metadata;
use tracing_core::span::{Attributes, Id};

use super::slots::FreeSlots;

/// A span that the thread is in.
pub struct Entered {
    pub id: u64,
    pub token: Token,
    /// Its future's id, unless this is the first time that it is entered.
    pub future: u64,
    pub rare: Option<Box<Rare>>,
}

impl Entered {
    #[inline]
    pub fn new(id: u64, token: Token) -> Self {
        Self { id, token, future: 0, rare: None }
    }
}

/// What few entries have.
#[derive(Default)]
pub struct Rare {
    /// The fields that were recorded meanwhile.
    pub fields: Vec<u64>,
    /// The context of its parent, if the thread was not in that.
    pub _parent: Option<crate::Entered>,
}

pub struct Thread {
    pub entered: Vec<Entered>,
    pub free_slots: FreeSlots,
    /// Names by the address of their call site.
    names: [Option<(usize, Handle)>; 128],
}

thread_local! {
    static THREAD: RefCell<Thread> = const { RefCell::new(Thread { entered: Vec::new(), free_slots: FreeSlots::new(), names: [None; 128] }) };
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

    /// The id of a new span's parent, or 0.
    #[inline]
    pub fn parent_of(&self, attributes: &Attributes<'_>) -> u64 {
        let current = || self.entered.last().map(|it| it.id);
        if attributes.is_contextual() { current() } else { attributes.parent().map(Id::into_u64) }
            .unwrap_or(0)
    }

    /// Takes out the innermost entry of a span.
    #[inline]
    pub fn leave(&mut self, id: u64) -> Option<Entered> {
        let innermost = self.entered.pop_if(|it| it.id == id);
        innermost
            .or_else(|| self.entered.iter().rposition(|it| it.id == id).map(|at| self.entered.remove(at)))
    }

    #[inline]
    pub fn name(&mut self, site: &'static Metadata<'static>) -> Option<Handle> {
        #[cold]
        fn define(site: &'static Metadata<'static>) -> Option<Handle> {
            let (file, line) = (site.file().unwrap_or_default(), site.line().unwrap_or(0));
            let describe =
                || (site.name().into(), Origin { function: String::new(), file: file.into(), line });
            foreign::define(site.target().as_bytes(), describe)
        }
        let address = std::ptr::from_ref(site).addr();
        let slot = &mut self.names[spread(address as u64, 128)];
        if slot.is_none_or(|known| known.0 != address) {
            *slot = Some((address, define(site)?));
        }
        slot.map(|known| known.1)
    }
}
