//! The subscriber, which keeps its spans in slots of its own.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use crossbeam_utils::atomic::AtomicCell;
use omnitrace_core::foreign::{self, Token};
use tracing_core::span::{Attributes, Current, Id, Record};
use tracing_core::{Event, Metadata, dispatcher};

use super::recording::{self, Spans, State};
use super::slots::FreeSlots;
use super::thread::{Entered, Thread, on_thread};

/// A `tracing` subscriber that records what the [`Layer`](super::Layer) does, without tracing's registry.
///
/// Filters can be put on it with `with`. A layer that looks spans up, as one that prints logs does, needs the registry.
#[derive(Debug, Default)]
pub struct Subscriber(());

/// An open span. Its id has the slot's number in the low half, and in the high half how often that was taken.
#[derive(Default)]
#[repr(align(128))]
struct Slot {
    /// It stays when the span has closed.
    id: AtomicU64,
    /// Its handles, and its children.
    references: AtomicU64,
    metadata: AtomicCell<Option<&'static Metadata<'static>>>,
    /// The id of its parent, or 0.
    parent: AtomicU64,
    /// As in a [`State`], while it is simple.
    entered_at: AtomicU64,
    has_state: AtomicBool,
    state: Mutex<State>,
}

/// Each has twice as many slots as the one before. They are never freed, so memory follows the most spans that were open at once.
static PAGES: [OnceLock<Box<[Slot]>>; 27] = [const { OnceLock::new() }; _];
const FIRST_SLOTS: u64 = 64;

impl Slot {
    #[inline]
    fn numbered(number: u32) -> &'static Self {
        let at = u64::from(number) + FIRST_SLOTS;
        let (page, slots) = (at.ilog2() - FIRST_SLOTS.ilog2(), 1 << at.ilog2());
        &PAGES[page as usize].get_or_init(|| (0..slots).map(|_| Self::default()).collect())
            [(at - slots) as usize]
    }

    /// None if the span has closed.
    #[inline]
    fn of(id: u64) -> Option<&'static Self> {
        let at = u64::from(id as u32) + FIRST_SLOTS;
        let page = PAGES[(at.ilog2() - FIRST_SLOTS.ilog2()) as usize].get()?;
        page.get((at - (1 << at.ilog2())) as usize)
            .filter(|it| it.id.load(Relaxed) == id && it.references.load(Relaxed) > 0)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns whether that was the last reference. The holder of the only one needs no atomic change.
    #[inline]
    fn release(&self) -> bool {
        self.references.load(Acquire) == 1 || self.references.fetch_sub(1, AcqRel) == 1
    }
}

impl Spans for Subscriber {
    fn metadata(&self, id: u64) -> Option<&'static Metadata<'static>> {
        Slot::of(id)?.metadata.load()
    }

    fn parent(&self, id: u64) -> Option<u64> {
        Some(Slot::of(id)?.parent.load(Relaxed)).filter(|&it| it != 0)
    }

    fn with_state<R>(&self, id: u64, work: impl FnOnce(&mut State) -> R) -> Option<R> {
        let slot = Slot::of(id)?;
        let mut state = slot.state();
        if !slot.has_state.load(Relaxed) {
            *state = State::entered_at(&slot.entered_at);
            slot.has_state.store(true, Relaxed);
        }
        Some(work(&mut state))
    }
}

impl Subscriber {
    /// The layers above us must learn of it too, and only the dispatcher reaches those.
    #[cold]
    fn close_parent(&self, id: u64, slot: &Slot) {
        slot.references.store(1, Relaxed);
        let close = |it: &dispatcher::Dispatch| it.is::<Self>().then(|| it.try_close(Id::from_u64(id)));
        dispatcher::get_default(close)
            .unwrap_or_else(|| tracing_core::Subscriber::try_close(self, Id::from_u64(id)));
    }
}

impl tracing_core::Subscriber for Subscriber {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn new_span(&self, attributes: &Attributes<'_>) -> Id {
        let taken = on_thread(|thread| Some((thread.free_slots.take(), thread.parent_of(attributes))));
        let (number, parent) =
            taken.unwrap_or_else(|| (FreeSlots::new().take(), attributes.parent().map_or(0, Id::into_u64)));
        let slot = Slot::numbered(number);
        let id = u64::from(((slot.id.load(Relaxed) >> 32) as u32).wrapping_add(1).max(1)) << 32
            | u64::from(number);
        let above =
            (parent != 0).then(|| Slot::of(parent)).flatten().map(|it| it.references.fetch_add(1, Relaxed));
        slot.id.store(id, Relaxed);
        slot.references.store(1, Relaxed);
        slot.metadata.store(Some(attributes.metadata()));
        slot.parent.store(above.map_or(0, |_| parent), Relaxed);
        slot.entered_at.store(0, Relaxed);
        let has_state = !attributes.is_empty() && foreign::is_awake();
        slot.has_state.store(has_state, Relaxed);
        if has_state {
            *slot.state() = State::of(attributes);
        }
        Id::from_u64(id)
    }

    fn record(&self, id: &Id, values: &Record<'_>) {
        recording::record(self, id.into_u64(), values);
    }

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn event(&self, event: &Event<'_>) {
        recording::event(event);
    }

    fn enter(&self, id: &Id) {
        let id = id.into_u64();
        on_thread(|thread| {
            let mut begin = |slot: &Slot| {
                let name = thread.name(slot.metadata.load()?)?;
                let simply =
                    || recording::enter_simply(thread, id, name, slot.parent.load(Relaxed), &slot.entered_at);
                (!slot.has_state.load(Relaxed))
                    .then(simply)
                    .flatten()
                    .or_else(|| recording::enter(self, thread, id))
            };
            let slot = Slot::of(id)?;
            // It is the current span also while nothing is recorded.
            if !foreign::is_awake() || begin(slot).is_none() {
                thread.entered.push(Entered::new(id, Token::NONE));
            }
            Some(())
        });
    }

    fn exit(&self, id: &Id) {
        recording::exit(id.into_u64());
    }

    fn current_span(&self) -> Current {
        let id = on_thread(|thread| thread.entered.last().map(|it| it.id));
        id.and_then(|id| Some(Current::new(Id::from_u64(id), self.metadata(id)?)))
            .unwrap_or_else(Current::none)
    }

    fn clone_span(&self, id: &Id) -> Id {
        Slot::of(id.into_u64()).inspect(|it| _ = it.references.fetch_add(1, Relaxed));
        id.clone()
    }

    fn try_close(&self, id: Id) -> bool {
        let Some(slot) = Slot::of(id.into_u64()).filter(|it| it.release()) else { return false };
        if slot.has_state.load(Relaxed) {
            let state = std::mem::take(&mut *slot.state());
            state.close();
        }
        let (parent, number) = (slot.parent.load(Relaxed), id.into_u64() as u32);
        slot.references.store(0, Relaxed);
        let give = |thread: &mut Thread| {
            thread.free_slots.give(number);
            Some(())
        };
        if on_thread(give).is_none() {
            FreeSlots::new().give(number);
        }
        if let Some(above) = (parent != 0).then(|| Slot::of(parent)).flatten().filter(|it| it.release()) {
            self.close_parent(parent, above);
        }
        true
    }
}
