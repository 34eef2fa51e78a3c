//! The layer, whose spans are in tracing's registry.

use std::fmt::{self, Debug};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crossbeam_utils::CachePadded;
use omnitrace_core::foreign;
use tracing_core::span::{Attributes, Id, Record};
use tracing_core::{Event, Metadata, Subscriber};
use tracing_subscriber::layer::Context;
use tracing_subscriber::registry::LookupSpan;

use super::recording::{self, Spans, State};
use super::thread::{on_thread, spread};

/// A `tracing_subscriber` layer that makes a region of each time that a span is entered, and a mark of each event.
pub struct Layer {
    /// The simple spans. Others have a [`State`], and cost a look-up in the registry.
    simple: Box<[CachePadded<Slot>; SLOTS]>,
}

const SLOTS: usize = 512;

#[derive(Default)]
struct Slot {
    id: AtomicU64,
    name: foreign::Slot,
    /// The id of its parent, or 0.
    parent: AtomicU64,
    /// As in a [`State`].
    entered_at: AtomicU64,
}

impl Default for Layer {
    fn default() -> Self {
        Self { simple: Box::new(std::array::from_fn(|_| CachePadded::default())) }
    }
}

impl Debug for Layer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Layer")
    }
}

impl Layer {
    /// Puts a span into its slot, if that is free.
    fn put(&self, id: u64, attributes: &Attributes<'_>) -> Option<()> {
        let (name, parent) =
            on_thread(|it| Some((it.name(attributes.metadata())?, it.parent_of(attributes))))?;
        let slot = &self.simple[spread(id, SLOTS)];
        slot.id.compare_exchange(0, id, Acquire, Relaxed).ok()?;
        slot.name.set(name);
        slot.parent.store(parent, Relaxed);
        slot.entered_at.store(0, Relaxed);
        Some(())
    }

    /// The span's slot, if it is in that.
    #[inline]
    fn slot(&self, id: u64) -> Option<&Slot> {
        Some(&*self.simple[spread(id, SLOTS)]).filter(|slot| slot.id.load(Relaxed) == id)
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Spans for (&Layer, Context<'_, S>) {
    fn metadata(&self, id: u64) -> Option<&'static Metadata<'static>> {
        self.1.metadata(&Id::from_u64(id))
    }

    fn parent(&self, id: u64) -> Option<u64> {
        Some(self.1.span(&Id::from_u64(id))?.parent()?.id().into_u64())
    }

    fn with_state<R>(&self, id: u64, work: impl FnOnce(&mut State) -> R) -> Option<R> {
        let span = self.1.span(&Id::from_u64(id))?;
        let mut extensions = span.extensions_mut();
        if let Some(slot) = self.0.slot(id) {
            extensions.replace(State::entered_at(&slot.entered_at));
            slot.id.store(0, Release);
        }
        extensions.get_mut().map(work)
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> tracing_subscriber::Layer<S> for Layer {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        let is_simple = || attributes.is_empty() && self.put(id.into_u64(), attributes).is_some();
        if foreign::is_awake()
            && !is_simple()
            && let Some(span) = context.span(id)
        {
            let state = State::of(attributes);
            span.extensions_mut().replace(state);
        }
    }

    fn on_record(&self, id: &Id, values: &Record<'_>, context: Context<'_, S>) {
        recording::record(&(self, context), id.into_u64(), values);
    }

    fn on_enter(&self, id: &Id, context: Context<'_, S>) {
        if !foreign::is_awake() {
            return;
        }
        let id = id.into_u64();
        on_thread(|thread| {
            let simply = |it: &Slot| {
                recording::enter_simply(thread, id, it.name.get()?, it.parent.load(Relaxed), &it.entered_at)
            };
            self.slot(id).and_then(simply).or_else(|| recording::enter(&(self, context), thread, id))
        });
    }

    fn on_exit(&self, id: &Id, _: Context<'_, S>) {
        recording::exit(id.into_u64());
    }

    fn on_close(&self, id: Id, context: Context<'_, S>) {
        if let Some(slot) = self.slot(id.into_u64()) {
            slot.id.store(0, Release);
        } else if let Some(span) = foreign::is_awake().then(|| context.span(&id)).flatten()
            && let Some(state) = span.extensions_mut().remove::<State>()
        {
            state.close();
        }
    }

    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        recording::event(event);
    }
}
