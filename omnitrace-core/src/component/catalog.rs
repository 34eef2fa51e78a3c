//! The components that this copy of the crate has met, each with its state and without its type.

#![allow(unsafe_code)]

use std::any::TypeId;
use std::cell::{Cell, RefCell};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use omnitrace_journal::format::codec;
use omnitrace_journal::format::name::Name;

use super::{Component, Merge, Tag};
use crate::link::{self, Handle, Slot};
use crate::wire::{Offer, Request};
use omnitrace_recorder::abi::{Slice, Start, State, Stop};
use omnitrace_recorder::chain::Chain;

static ENTRIES: Chain<Entry> = Chain::new();

/// One component.
#[derive(Debug)]
pub struct Entry {
    /// As its type declares.
    pub label: &'static str,
    /// As its type declares.
    pub description: &'static str,
    /// As its type declares.
    pub unit: &'static str,
    /// As its type declares.
    pub availability: fn() -> Result<(), String>,
    tags: &'static [Tag],
    merge: Merge,
    of: TypeId,
    /// Its bit in [`READY`]; 0 past the first 128.
    bit: u128,
    /// Set-up and tear-down, of the process and of a thread.
    hooks: [[fn(); 2]; 2],
    start: Start,
    stop: Stop,
    works: OnceLock<bool>,
    offered: AtomicBool,
    metric: Slot,
}

/// What the recorder needs of any component.
#[derive(Clone, Copy)]
pub(crate) struct Raw {
    pub of: TypeId,
    pub label: &'static str,
    pub description: &'static str,
    pub tags: &'static [Tag],
    pub availability: fn() -> Result<(), String>,
    pub start: Start,
    pub stop: Stop,
}

thread_local! {
    static READY: Cell<u128> = const { Cell::new(0) };
    static SET_UP: SetUp = const { SetUp(RefCell::new(Vec::new())) };
}

struct SetUp(RefCell<Vec<&'static Entry>>);

impl Drop for SetUp {
    fn drop(&mut self) {
        READY.set(0);
        self.0.take().into_iter().rev().for_each(|entry| _ = link::protect_host(entry.hooks[1][1]));
    }
}

/// Lets `OMNITRACE_TIMEMORY_COMPONENTS` select a component of the program's own, from now on.
pub fn register<C: Component>() {
    Entry::of::<C>().offer();
}

impl Entry {
    pub(crate) fn of<C: Component>() -> &'static Self {
        let raw = Raw {
            of: TypeId::of::<C>(),
            label: C::LABEL,
            description: C::DESCRIPTION,
            tags: C::TAGS,
            availability: C::availability,
            start: start::<C>,
            stop: stop::<C>,
        };
        let hooks: [[fn(); 2]; 2] =
            [[C::process_setup, C::process_teardown], [C::thread_setup, C::thread_teardown]];
        let make = |index| Self { unit: C::UNIT, merge: C::MERGE, hooks, ..Self::new(raw, index) };
        ENTRIES.find_or_add(|entry| entry.of == raw.of, make)
    }

    /// For one that has no values, and sets itself up.
    #[cfg(all(records, feature = "forwarding"))]
    pub(crate) fn raw(raw: Raw) -> &'static Self {
        ENTRIES.find_or_add(|entry| entry.of == raw.of, |index| Self::new(raw, index))
    }

    fn new(Raw { of, label, description, tags, availability, start, stop }: Raw, index: usize) -> Self {
        Self {
            label,
            description,
            unit: "",
            availability,
            tags,
            merge: Merge::Sum,
            of,
            bit: 1u128.checked_shl(index as u32).unwrap_or(0),
            hooks: [[|| (); 2]; 2],
            start,
            stop,
            works: OnceLock::new(),
            offered: AtomicBool::new(false),
            metric: Slot::new(),
        }
    }

    /// The paths of its tags.
    pub fn tags(&self) -> Vec<String> {
        self.tags.iter().map(|tag| tag.path().into()).collect()
    }

    /// Whether it can start on this thread, which it is then set up for.
    #[inline(always)]
    pub(crate) fn is_ready(&'static self) -> bool {
        READY.get() & self.bit != 0 || self.works.get() != Some(&false) && self.set_up()
    }

    #[cold]
    fn set_up(&'static self) -> bool {
        let for_thread = |set_up: &SetUp| {
            if !set_up.0.borrow().iter().any(|entry| entry.of == self.of) {
                self.hooks[1][0]();
                set_up.0.borrow_mut().push(self);
            }
            READY.set(READY.get() | self.bit);
        };
        let works = || *self.works.get_or_init(|| link::protect_host(|| self.set_up_process()) == Some(true));
        link::protect_host(|| link::with_file_io(|| works() && SET_UP.try_with(for_thread).is_ok()))
            == Some(true)
    }

    fn set_up_process(&self) -> bool {
        extern "C" fn tear_down() {
            let set_up = ENTRIES.iter().filter(|entry| entry.works.get() == Some(&true));
            set_up.for_each(|entry| _ = link::protect_host(entry.hooks[0][1]));
        }
        static HOOKED: AtomicBool = AtomicBool::new(false);
        if let Err(reason) = (self.availability)() {
            link::say(format_args!("{} is not measured: {reason}", self.label));
            return false;
        }
        self.hooks[0][0]();
        if !HOOKED.swap(true, Relaxed) {
            link::at_exit(tear_down);
        }
        true
    }

    fn definition(&self) -> Name {
        Name::of_quantity(self.label, self.label, self.description, self.unit, self.merge.stored())
    }

    /// The name of its values, while a session runs.
    #[inline]
    pub(crate) fn metric(&self) -> Option<Handle> {
        self.metric.get_or(|| link::define(|| Some(self.definition())))
    }

    pub(crate) fn as_offer(&'static self) -> Offer {
        let addresses =
            [std::ptr::from_ref(self).expose_provenance(), self.start as usize, self.stop as usize];
        let definition = codec::to_bytes(&self.definition());
        Offer { label: self.label.into(), tags: self.tags(), definition, addresses }
    }

    /// Tells the recorder of it, once.
    pub(crate) fn offer(&'static self) {
        if !self.offered.swap(true, Relaxed) {
            link::stay_loaded();
            link::protect_host(|| link::request(&Request::AddComponent(self.as_offer())));
        }
    }
}

/// A component lives in the state if it fits, and else in a box there.
const fn fits<C>() -> bool {
    size_of::<C>() <= size_of::<State>() && align_of::<C>() <= align_of::<State>()
}

unsafe extern "C" fn start<C: Component>(context: usize, state: &mut State, name: Slice<u8>) -> bool {
    // SAFETY: the context is the address of an entry, and those are never freed.
    let entry = unsafe { &*std::ptr::with_exposed_provenance::<Entry>(context) };
    let place = std::ptr::from_mut(state);
    let start = || {
        let running = C::start_region(&String::from_utf8_lossy(name.get()));
        // SAFETY: the state has room for whichever is written.
        unsafe {
            if fits::<C>() {
                place.cast::<C>().write(running)
            } else {
                place.cast::<Box<C>>().write(running.into())
            }
        }
    };
    entry.is_ready() && link::protect_host(start).is_some()
}

unsafe extern "C" fn stop<C: Component>(state: &mut State) -> f64 {
    let place = std::ptr::from_mut(state);
    let stop = || {
        // SAFETY: the caller passes, once, a state that `start` filled.
        unsafe { if fits::<C>() { place.cast::<C>().read() } else { *place.cast::<Box<C>>().read() } }.stop()
    };
    link::protect_host(stop).flatten().unwrap_or(f64::NAN)
}
