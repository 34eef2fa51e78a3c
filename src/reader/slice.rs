//! The slices of the timeline, and their fields.

use std::sync::Arc;
use std::time::Duration;

use omnitrace_analysis::stream::{self, Event, Kind, Name, Names};

use super::place::Place;

/// One call of a region, or something else that has a place on the timeline.
#[derive(Clone, Debug)]
pub struct Slice {
    name: Arc<Name>,
    kind: SliceKind,
    place: Place,
    duration: Duration,
    /// The thread's number, and the depth there.
    on_thread: Option<(u32, u32)>,
    is_complete: bool,
    fields: Vec<(Arc<Name>, Value)>,
}

/// What a [`Slice`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SliceKind {
    /// A region on a thread. Each poll of an async function is one.
    Region,
    /// An instant on a thread.
    Mark,
    /// A [`Span`](crate::Span), or the whole life of an async function.
    Span,
    /// A kernel, a copy or other work on a GPU.
    DeviceWork,
}

/// The value of a field.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// An integer of any type, or an address.
    Integer(i128),
    /// A floating-point number, or what a component has measured, with times in nanoseconds and sizes in bytes.
    Float(f64),
    /// A boolean.
    Bool(bool),
    /// A string, or a value that was recorded through `Debug` or `Display`.
    Text(String),
}

impl Value {
    fn new(value: stream::Value) -> Self {
        match value {
            stream::Value::Integer(value) => Self::Integer(value),
            stream::Value::Float(value) => Self::Float(value),
            stream::Value::Bool(value) => Self::Bool(value),
            stream::Value::Text(value) => Self::Text(value),
        }
    }
}

impl Slice {
    pub(super) fn is_made_of(kind: &Kind) -> bool {
        matches!(kind, Kind::Region { .. } | Kind::Mark { .. } | Kind::Span { .. } | Kind::Work(_))
    }

    pub(super) fn new(event: Event, place: Place, names: &Names) -> Option<Self> {
        let (kind, on_thread, is_complete) = match event.kind {
            Kind::Region { thread, depth, complete } => (SliceKind::Region, Some((thread, depth)), complete),
            Kind::Mark { thread, depth, .. } => (SliceKind::Mark, Some((thread, depth)), true),
            Kind::Span { complete } => (SliceKind::Span, None, complete),
            Kind::Work(_) => (SliceKind::DeviceWork, None, true),
            _ => return None,
        };
        let (mut name, duration) = (names[event.name].clone(), Duration::from_nanos(event.duration_ns));
        let mut fields = event.fields.into_iter();
        if let Kind::Mark { titled: true, .. } = event.kind
            && let Some((_, stream::Value::Text(title))) = fields.next()
        {
            Arc::make_mut(&mut name).text = title.into();
        }
        let fields = fields.map(|(key, value)| (names[key].clone(), Value::new(value))).collect();
        Some(Self { name, kind, place, duration, on_thread, is_complete, fields })
    }

    /// What it is called.
    pub fn name(&self) -> &str {
        &self.name.text
    }

    /// Its category, which is `user` by default.
    pub fn category(&self) -> &str {
        &self.name.category
    }

    /// What it is.
    pub fn kind(&self) -> SliceKind {
        self.kind
    }

    /// When it began, counted from the start of the run.
    pub fn start(&self) -> Duration {
        self.place.time
    }

    /// How long it lasted. A mark takes no time.
    pub fn duration(&self) -> Duration {
        self.duration
    }

    /// Whether the timeline has its end. If not, it lasts up to the last time known.
    pub fn is_complete(&self) -> bool {
        self.is_complete
    }

    /// The id of its process.
    pub fn pid(&self) -> u32 {
        self.place.pid
    }

    /// That process's rank in a parallel job.
    pub fn rank(&self) -> Option<u32> {
        self.place.rank
    }

    /// The number of its thread in that process, where the main one is 0. Spans and work on devices have none.
    pub fn thread(&self) -> Option<u32> {
        self.on_thread.map(|(thread, _)| thread)
    }

    /// How many regions of its thread are around it.
    pub fn depth(&self) -> usize {
        self.on_thread.map_or(0, |(_, depth)| depth as usize)
    }

    /// The name and the value of each field, in the order in which they were recorded.
    pub fn fields(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.fields.iter().map(|(key, value)| (&*key.text, value))
    }

    /// The last value of the field with this name.
    pub fn field(&self, name: &str) -> Option<&Value> {
        self.fields().filter(|field| field.0 == name).last().map(|field| field.1)
    }
}
