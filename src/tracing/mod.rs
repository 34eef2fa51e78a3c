//! Records code that is instrumented with `tracing`.
//!
//! ```
//! use tracing_subscriber::prelude::*;
//!
//! tracing_subscriber::registry().with(omnitrace::tracing::Layer::default()).init();
//! ```

mod fields;
mod thread;

use std::fmt::{self, Debug};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crossbeam_utils::CachePadded;
use omnitrace_core::foreign::{self, Attachments, Handle, Kind, Local, Token, Value};
use tracing_core::span::{Attributes, Id, Record};
use tracing_core::{Event, Subscriber};
use tracing_subscriber::layer::Context;
use tracing_subscriber::registry::{LookupSpan, SpanRef};

use self::fields::Fields;
use self::thread::{Entered, Thread, on_thread, spread};

/// A `tracing_subscriber` layer that makes a region of each time that a span is entered, and a mark of each event.
///
/// The target becomes the category. A span that is entered again, as a future's is, counts as one call, with a life from
/// its first entry to its close and with all the fields that were recorded by then. One that is entered outside its parent,
/// as a spawned task's is, counts below the spans that it descends from.
pub struct Layer {
    /// Spans without fields that were entered once at most. Others have a [`State`], and cost a look-up in the registry.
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

#[derive(Default)]
struct State {
    /// Those that its life does not have yet.
    fields: Vec<u64>,
    /// The ticks of its first entry, or 0 before that.
    entered_at: u64,
    /// The id that it has as a future, or 0 until something needs one.
    future: u64,
    has_life: bool,
}

impl State {
    fn future(&mut self) -> u64 {
        if self.future == 0 {
            self.future = foreign::new_id();
        }
        self.future
    }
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
    fn put(&self, id: &Id, attributes: &Attributes<'_>) -> Option<()> {
        let (name, current) =
            on_thread(|it| Some((it.name(attributes.metadata())?, it.entered.last().map(|it| it.id))))?;
        let parent = if attributes.is_contextual() { current } else { attributes.parent().map(Id::into_u64) };
        let slot = &self.simple[spread(id.into_u64(), SLOTS)];
        slot.id.compare_exchange(0, id.into_u64(), Acquire, Relaxed).ok()?;
        slot.name.set(name);
        slot.parent.store(parent.unwrap_or(0), Relaxed);
        slot.entered_at.store(0, Relaxed);
        Some(())
    }

    /// The span's slot, if it is in that.
    fn slot(&self, id: &Id) -> Option<&Slot> {
        Some(&*self.simple[spread(id.into_u64(), SLOTS)])
            .filter(|slot| slot.id.load(Relaxed) == id.into_u64())
    }

    /// Works on a span's state. One in a slot leaves that. One from before the recording has none.
    fn with_state<'a, S: LookupSpan<'a>, R>(
        &self,
        span: &SpanRef<'a, S>,
        work: impl FnOnce(&mut State) -> R,
    ) -> Option<R> {
        let mut extensions = span.extensions_mut();
        if let Some(slot) = self.slot(&span.id()) {
            extensions.replace(State { entered_at: slot.entered_at.load(Relaxed), ..State::default() });
            slot.id.store(0, Release);
        }
        extensions.get_mut().map(work)
    }

    /// Enters a span that is in its slot, for the first time and inside its parent.
    fn enter_simply(&self, id: &Id, thread: &mut Thread) -> Option<()> {
        let slot = self.slot(id).filter(|slot| slot.entered_at.load(Relaxed) == 0)?;
        let parent = slot.parent.load(Relaxed);
        let (token, ticks) =
            foreign::begin_at(slot.name.get().filter(|_| parent == 0 || thread.is_in(parent))?, &[]);
        slot.entered_at.store(ticks.max(1), Relaxed);
        thread.entered.push(Entered {
            id: id.into_u64(),
            token,
            future: 0,
            fields: Vec::new(),
            _parent: None,
        });
        Some(())
    }

    /// The context of a span's parent, unless the thread is in that.
    fn enter_parent<'a, S: LookupSpan<'a>>(
        &self,
        span: &SpanRef<'a, S>,
        thread: &mut Thread,
    ) -> Option<crate::Entered> {
        let parent = span.parent().filter(|parent| !thread.is_in(parent.id().into_u64()))?;
        let path = parent
            .scope()
            .from_root()
            .filter_map(|it| thread.name(it.metadata()).filter(|&name| foreign::wants(name)));
        let (path, future) = (Vec::from_iter(path), self.with_state(&parent, State::future));
        Some(foreign::context_of(future.unwrap_or(0), &path).enter())
    }
}

/// Begins the region of an entry. Gives its token, and the future's id if it is not the first.
fn begin(name: Handle, state: &mut State) -> (Token, u64) {
    if state.entered_at == 0 {
        let (token, ticks) = foreign::begin_at(name, &state.fields);
        state.entered_at = ticks.max(1);
        return (token, 0);
    }
    let token = foreign::begin(Local::current(), name);
    if !state.has_life && state.entered_at > 1 && token.is_recorded() {
        let mut attachments = Attachments::default();
        attachments.push(0, Value::Began(state.entered_at));
        attachments.extend(&std::mem::take(&mut state.fields));
        foreign::begin_span_as(state.future(), Kind::FUTURE_BEGIN, name, attachments.words());
        state.has_life = true;
    }
    (token, state.future())
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> tracing_subscriber::Layer<S> for Layer {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        let is_simple = || attributes.is_empty() && self.put(id, attributes).is_some();
        if foreign::is_awake()
            && !is_simple()
            && let Some(span) = context.span(id)
        {
            let fields = Fields::of(|fields| attributes.record(fields)).words().into();
            span.extensions_mut().replace(State { fields, ..State::default() });
        }
    }

    fn on_record(&self, id: &Id, values: &Record<'_>, context: Context<'_, S>) {
        let Some(span) = context.span(id).filter(|_| foreign::is_awake()) else { return };
        let fields = Fields::of(|fields| values.record(fields));
        self.with_state(&span, |state| fields::replace(&mut state.fields, fields.words()));
        on_thread(|thread| {
            let entered = thread.entered.iter_mut().rfind(|it| it.id == id.into_u64());
            entered.map(|it| fields::replace(&mut it.fields, fields.words()))
        });
    }

    fn on_enter(&self, id: &Id, context: Context<'_, S>) {
        if !foreign::is_awake() {
            return;
        }
        on_thread(|thread| {
            self.enter_simply(id, thread).or_else(|| {
                let span = context.span(id)?;
                let (name, _parent) = (thread.name(span.metadata())?, self.enter_parent(&span, thread));
                let from_before = || (foreign::begin(Local::current(), name), foreign::new_id());
                let (token, future) =
                    self.with_state(&span, |state| begin(name, state)).unwrap_or_else(from_before);
                thread.entered.push(Entered {
                    id: id.into_u64(),
                    token,
                    future,
                    fields: Vec::new(),
                    _parent,
                });
                Some(())
            })
        });
    }

    fn on_exit(&self, id: &Id, _: Context<'_, S>) {
        let find = |thread: &mut Thread| {
            thread.entered.iter().rposition(|it| it.id == id.into_u64()).map(|at| thread.entered.remove(at))
        };
        match &on_thread(find) {
            Some(Entered { token, future: 0, fields, .. }) => foreign::end_with(*token, fields),
            Some(Entered { token, future, fields, .. }) => {
                let mut attachments = Attachments::default();
                foreign::push_later_poll(&mut attachments, *future);
                attachments.extend(fields);
                foreign::end_with(*token, attachments.words());
            }
            None => {}
        }
    }

    fn on_close(&self, id: Id, context: Context<'_, S>) {
        if let Some(slot) = self.slot(&id) {
            slot.id.store(0, Release);
        } else if let Some(span) = foreign::is_awake().then(|| context.span(&id)).flatten()
            && let Some(State { fields, future, has_life: true, .. }) = span.extensions_mut().remove()
        {
            foreign::end_span(future, &fields);
        }
    }

    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let name = foreign::is_awake().then(|| on_thread(|thread| thread.name(event.metadata()))).flatten();
        if let Some(name) = name.filter(|&name| foreign::wants(name)) {
            foreign::event(Kind::MARK, name, Fields::of(|fields| event.record(fields)).words());
        }
    }
}
