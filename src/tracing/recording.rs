//! What the layer and the subscriber record of spans and events. They differ only in where they keep the spans.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use omnitrace_core::foreign::{self, Attachments, Handle, Kind, Local, Token, Value};
use tracing_core::span::{Attributes, Record};
use tracing_core::{Event, Metadata};

use super::fields::{self, Fields};
use super::thread::{Entered, Thread, on_thread};

/// The open spans, by id.
pub trait Spans {
    fn metadata(&self, id: u64) -> Option<&'static Metadata<'static>>;

    fn parent(&self, id: u64) -> Option<u64>;

    /// A simple span gets a state for this. One from before the recording may have none.
    fn with_state<R>(&self, id: u64, work: impl FnOnce(&mut State) -> R) -> Option<R>;
}

/// A span is *simple*, and needs none of this, while it has no fields and was entered once at most, inside its parent.
#[derive(Default)]
pub struct State {
    /// Those that its life does not have yet.
    fields: Vec<u64>,
    /// The ticks of its first entry, or 0 before that.
    entered_at: u64,
    /// The id that it has as a future, or 0 until something needs one.
    future: u64,
    has_life: bool,
}

impl State {
    pub fn of(attributes: &Attributes<'_>) -> Self {
        Self { fields: Fields::of(|fields| attributes.record(fields)).words().into(), ..Self::default() }
    }

    /// For a span that has been simple.
    pub fn entered_at(ticks: &AtomicU64) -> Self {
        Self { entered_at: ticks.load(Relaxed), ..Self::default() }
    }

    fn future(&mut self) -> u64 {
        if self.future == 0 {
            self.future = foreign::new_id();
        }
        self.future
    }

    /// Begins the region of an entry. Gives its token, and the future's id if it is not the first.
    fn begin(&mut self, name: Handle) -> (Token, u64) {
        if self.entered_at == 0 {
            let (token, ticks) = foreign::begin_at(name, &self.fields);
            self.entered_at = ticks.max(1);
            return (token, 0);
        }
        let token = foreign::begin(Local::current(), name);
        if !self.has_life && self.entered_at > 1 && token.is_recorded() {
            let mut attachments = Attachments::default();
            attachments.push(0, Value::Began(self.entered_at));
            attachments.extend(&std::mem::take(&mut self.fields));
            foreign::begin_span_as(self.future(), Kind::FUTURE_BEGIN, name, attachments.words());
            self.has_life = true;
        }
        (token, self.future())
    }

    pub fn close(self) {
        if self.has_life {
            foreign::end_span(self.future, &self.fields);
        }
    }
}

/// Enters a simple span, if it can stay one. Its `parent` may be 0.
#[inline]
pub fn enter_simply(
    thread: &mut Thread,
    id: u64,
    name: Handle,
    parent: u64,
    entered_at: &AtomicU64,
) -> Option<()> {
    (entered_at.load(Relaxed) == 0 && (parent == 0 || thread.is_in(parent))).then(|| {
        let (token, ticks) = foreign::begin_at(name, &[]);
        entered_at.store(ticks.max(1), Relaxed);
        thread.entered.push(Entered::new(id, token));
    })
}

pub fn enter(spans: &impl Spans, thread: &mut Thread, id: u64) -> Option<()> {
    let (name, parent) = (thread.name(spans.metadata(id)?)?, enter_parent(spans, thread, id));
    let from_before = || (foreign::begin(Local::current(), name), foreign::new_id());
    let (token, future) = spans.with_state(id, |state| state.begin(name)).unwrap_or_else(from_before);
    let mut entered = Entered { future, ..Entered::new(id, token) };
    if parent.is_some() {
        entered.rare.get_or_insert_default()._parent = parent;
    }
    thread.entered.push(entered);
    Some(())
}

/// The context of a span's parent, unless the thread is in that.
fn enter_parent(spans: &impl Spans, thread: &mut Thread, id: u64) -> Option<crate::Entered> {
    let parent = spans.parent(id).filter(|&parent| !thread.is_in(parent))?;
    let upwards = std::iter::successors(Some(parent), |&it| spans.parent(it));
    let names =
        upwards.filter_map(|it| thread.name(spans.metadata(it)?).filter(|&name| foreign::wants(name)));
    let (mut path, future) = (Vec::from_iter(names), spans.with_state(parent, State::future));
    path.reverse();
    Some(foreign::context_of(future.unwrap_or(0), &path).enter())
}

#[inline]
pub fn exit(id: u64) {
    #[inline(never)]
    fn with_more(Entered { token, future, rare, .. }: Entered) {
        let mut attachments = Attachments::default();
        (future != 0).then(|| foreign::push_later_poll(&mut attachments, future));
        rare.iter().for_each(|it| attachments.extend(&it.fields));
        foreign::end_with(token, attachments.words());
    }
    match on_thread(|thread| thread.leave(id)) {
        Some(Entered { token: Token::NONE, .. }) | None => {}
        Some(Entered { token, future: 0, rare: None, .. }) => foreign::end(Local::nearest(), token),
        Some(entered) => with_more(entered),
    }
}

pub fn record(spans: &impl Spans, id: u64, values: &Record<'_>) {
    if foreign::is_awake() {
        let fields = Fields::of(|fields| values.record(fields));
        spans.with_state(id, |state| fields::replace(&mut state.fields, fields.words()));
        on_thread(|thread| {
            let entered = thread.entered.iter_mut().rfind(|it| it.id == id);
            entered.map(|it| fields::replace(&mut it.rare.get_or_insert_default().fields, fields.words()))
        });
    }
}

pub fn event(event: &Event<'_>) {
    let name = foreign::is_awake().then(|| on_thread(|thread| thread.name(event.metadata()))).flatten();
    if let Some(name) = name.filter(|&name| foreign::wants(name)) {
        foreign::event(Kind::MARK, name, Fields::of(|fields| event.record(fields)).words());
    }
}
