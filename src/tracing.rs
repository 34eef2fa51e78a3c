//! Records code that is instrumented with `tracing`.
//!
//! ```
//! use tracing_subscriber::prelude::*;
//!
//! tracing_subscriber::registry().with(omnitrace::tracing::Layer::default()).init();
//! ```

use std::cell::RefCell;
use std::fmt::{self, Debug};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crossbeam_utils::CachePadded;
use omnitrace_core::foreign::{self, Attachments, Handle, Kind, Local, Origin, Token, USER, Value};
use tracing_core::field::{Field, Visit};
use tracing_core::span::{Attributes, Id, Record};
use tracing_core::{Event, Metadata, Subscriber};
use tracing_subscriber::layer::Context;
use tracing_subscriber::registry::LookupSpan;

/// A `tracing_subscriber` layer that makes a region of each time that a span is entered, and a mark of each event.
///
/// The target becomes the category. A span that is entered again, as a future's is, counts as one call.
pub struct Layer {
    /// Spans without fields that were never entered. Others have a [`Fresh`], and cost a look-up in the registry.
    fresh: Box<[CachePadded<Slot>; SLOTS]>,
}

const SLOTS: usize = 512;

#[derive(Default)]
struct Slot {
    id: AtomicU64,
    name: foreign::Slot,
}

/// The fields of a span that was never entered.
struct Fresh(Vec<u64>);

struct Entered {
    id: u64,
    token: Token,
    /// What goes with its end.
    attachments: Vec<u64>,
}

struct Thread {
    entered: Vec<Entered>,
    /// Names by the address of their call site.
    names: [Option<(usize, Handle)>; 128],
}

thread_local! {
    static THREAD: RefCell<Thread> = const { RefCell::new(Thread { entered: Vec::new(), names: [None; 128] }) };
}

fn on_thread<R>(work: impl FnOnce(&mut Thread) -> Option<R>) -> Option<R> {
    THREAD.try_with(|thread| work(&mut *thread.try_borrow_mut().ok()?)).ok()?
}

fn spread(number: u64, slots: usize) -> usize {
    (number.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - slots.ilog2())) as usize
}

impl Thread {
    fn name(&mut self, site: &'static Metadata<'static>) -> Option<Handle> {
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

impl Default for Layer {
    fn default() -> Self {
        Self { fresh: Box::new(std::array::from_fn(|_| CachePadded::default())) }
    }
}

impl Debug for Layer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Layer")
    }
}

impl Layer {
    fn slot(&self, id: &Id) -> &Slot {
        &self.fresh[spread(id.into_u64(), SLOTS)]
    }

    /// Puts a span into its slot, if that is free.
    fn put(&self, id: &Id, site: &'static Metadata<'static>) -> Option<()> {
        let (slot, name) = (self.slot(id), on_thread(|thread| thread.name(site))?);
        slot.id.compare_exchange(0, id.into_u64(), Acquire, Relaxed).ok().map(|_| slot.name.set(name))
    }

    /// The span's name, if it was in its slot.
    fn take(&self, id: &Id) -> Option<Handle> {
        let slot = self.slot(id);
        let name = (slot.id.load(Relaxed) == id.into_u64()).then(|| slot.name.get())?;
        slot.id.store(0, Release);
        name
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> tracing_subscriber::Layer<S> for Layer {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        let plain = || attributes.is_empty() && self.put(id, attributes.metadata()).is_some();
        if foreign::is_awake()
            && !plain()
            && let Some(span) = context.span(id)
        {
            let fields = Fields::of(|fields| attributes.record(fields));
            span.extensions_mut().replace(Fresh(fields.words().into()));
        }
    }

    fn on_record(&self, id: &Id, values: &Record<'_>, context: Context<'_, S>) {
        let Some(span) = context.span(id).filter(|_| foreign::is_awake()) else { return };
        let fields = Fields::of(|fields| values.record(fields));
        if self.take(id).is_some() {
            span.extensions_mut().replace(Fresh(Vec::new()));
        }
        if let Some(Fresh(words)) = span.extensions_mut().get_mut() {
            return words.extend(fields.words());
        }
        on_thread(|thread| {
            thread
                .entered
                .iter_mut()
                .rfind(|it| it.id == id.into_u64())
                .map(|it| it.attachments.extend(fields.words()))
        });
    }

    fn on_enter(&self, id: &Id, context: Context<'_, S>) {
        if let Some(name) = self.take(id) {
            let enter = |token| Entered { id: id.into_u64(), token, attachments: Vec::new() };
            on_thread(|thread| {
                thread.entered.push(enter(foreign::begin(Local::current(), name)));
                Some(())
            });
            return;
        }
        let Some(span) = foreign::is_awake().then(|| context.span(id)).flatten() else { return };
        let fresh = span.extensions_mut().remove();
        on_thread(|thread| {
            let name = thread.name(span.metadata())?;
            let token = match &fresh {
                Some(Fresh(fields)) if !fields.is_empty() => foreign::begin_with(name, fields),
                _ => foreign::begin(Local::current(), name),
            };
            let resumed = || Fields::of(|fields| fields.0.push(0, Value::Resumed)).words().into();
            let attachments = if fresh.is_none() { resumed() } else { Vec::new() };
            thread.entered.push(Entered { id: id.into_u64(), token, attachments });
            Some(())
        });
    }

    fn on_exit(&self, id: &Id, _: Context<'_, S>) {
        let find = |thread: &mut Thread| {
            thread.entered.iter().rposition(|it| it.id == id.into_u64()).map(|at| thread.entered.remove(at))
        };
        match on_thread(find) {
            Some(Entered { token, attachments, .. }) if attachments.is_empty() => {
                foreign::end(Local::current(), token)
            }
            Some(Entered { token, attachments, .. }) => foreign::end_with(token, &attachments),
            None => {}
        }
    }

    fn on_close(&self, id: Id, _: Context<'_, S>) {
        self.take(&id);
    }

    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let name = foreign::is_awake().then(|| on_thread(|thread| thread.name(event.metadata()))).flatten();
        if let Some(name) = name.filter(|&name| foreign::wants(name)) {
            foreign::event(Kind::MARK, name, Fields::of(|fields| event.record(fields)).words());
        }
    }
}

struct Fields(Attachments);

impl Fields {
    fn of(visit: impl FnOnce(&mut Self)) -> Attachments {
        let mut fields = Self(Attachments::default());
        visit(&mut fields);
        fields.0
    }

    fn add(&mut self, field: &Field, value: Value<'_>) {
        if let Some(key) = foreign::intern(USER, field.name().as_bytes()) {
            foreign::push_argument(&mut self.0, key.id(), value);
        }
    }
}

impl Visit for Fields {
    fn record_i64(&mut self, field: &Field, value: i64) {
        self.add(field, Value::Int(value));
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.add(field, Value::Uint(value));
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        self.add(field, Value::Float(value));
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.add(field, Value::Bool(value));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.add(field, Value::Text(value.as_bytes()));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        if let Some(key) = foreign::intern(USER, field.name().as_bytes()) {
            foreign::push_formatted(&mut self.0, key.id(), format_args!("{value:?}"));
        }
    }
}
