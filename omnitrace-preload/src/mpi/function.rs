//! What an exported function finds out when it is first called: the library's function, and its region's name.

use std::mem::transmute;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use omnitrace_core::foreign::{self, Handle, Slot, ranges};

use super::call::Target;
use super::export::Symbol;
use super::library::Library;
use crate::next;

/// All zeros at first, so the loader has nothing to do for it.
pub struct Found {
    target: AtomicUsize,
    name: Slot,
}

impl Found {
    pub const fn new() -> Self {
        Self { target: AtomicUsize::new(0), name: Slot::new() }
    }
}

#[derive(Clone, Copy)]
pub struct Function {
    pub found: &'static Found,
    pub symbol: Symbol,
    /// Those of the whole table.
    pub names: &'static str,
}

impl Function {
    /// None if no library has it.
    #[inline(always)]
    pub fn target(&self) -> Option<Target> {
        let known = self.found.target.load(Relaxed);
        // SAFETY: see `Arguments`.
        unsafe { transmute::<usize, Option<Target>>(if known == 0 { self.find() } else { known }) }
    }

    #[cold]
    fn find(&self) -> usize {
        let find = || {
            let address = next::find(&self.symbol.name(self.names));
            (address != 0).then(Library::load);
            // SAFETY: the call takes no arguments. It forgets the errors of our own search.
            unsafe { libc::dlerror() };
            address
        };
        let address = foreign::protect_host(find).unwrap_or(0);
        self.found.target.store(address, Relaxed);
        address
    }

    #[inline(always)]
    pub fn known_name(&self) -> Option<Handle> {
        self.found.name.get()
    }

    /// While a session runs.
    pub fn name(&self) -> Option<Handle> {
        self.found.name.get_or(|| ranges::name(b"mpi", self.symbol.title(self.names).as_bytes()))
    }
}
