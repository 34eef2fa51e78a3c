//! Work that moves between threads: spans and flows.

use omnitrace_journal::format::attachment::{Attachments, Value};
use omnitrace_journal::format::name::USER;
use omnitrace_journal::format::record::Kind;

use crate::link::{self, Handle};

/// Work that begins on one thread and may end on another. It ends when it is dropped.
///
/// Spans may overlap. Each name has a track of its own in the trace. In the profile a span is an outermost region
/// of the thread that began it, and no region is inside it.
///
/// ```
/// # use omnitrace_core as omnitrace;
/// let span = omnitrace::Span::begin("request");
/// std::thread::spawn(move || span.end()).join().unwrap();
/// ```
#[must_use = "the span ends when it is dropped"]
#[derive(Debug)]
pub struct Span(u64);

impl Span {
    /// Begins a span. The name is copied the first time that it is seen.
    #[inline]
    pub fn begin(name: &str) -> Self {
        Self(wanted(name.as_bytes()).map_or(0, |name| begin_span(Kind::SPAN_BEGIN, name, &[])))
    }

    /// Ends it, as dropping it does.
    pub fn end(self) {}
}

impl Drop for Span {
    #[inline]
    fn drop(&mut self) {
        end_span(self.0, &[]);
    }
}

/// An arrow from one thread to another: what follows its end had to wait for its begin.
///
/// Both ends are marks in the trace, and `omnitrace critical-path` follows the arrow.
///
/// ```
/// # use omnitrace_core as omnitrace;
/// let (sender, receiver) = std::sync::mpsc::channel();
/// std::thread::spawn(move || sender.send((42, omnitrace::Flow::begin("sent"))));
/// let (answer, flow) = receiver.recv().unwrap();
/// flow.end("received");
/// ```
#[must_use = "end the flow where the wait ends"]
#[derive(Debug)]
pub struct Flow(u64);

impl Flow {
    /// Marks where something is handed over, such as a message about to be sent.
    #[inline]
    pub fn begin(name: &str) -> Self {
        Self(begin_flow(name.as_bytes()))
    }

    /// Marks where it has arrived.
    #[inline]
    pub fn end(self, name: &str) {
        end_flow(name.as_bytes(), self.0);
    }
}

/// The name with this text, if an event with it would be recorded.
#[inline]
pub fn wanted(name: &[u8]) -> Option<Handle> {
    link::is_awake().then(|| link::intern(USER, name))?.filter(|&name| link::wants(name))
}

/// Returns the span's id.
pub fn begin_span(kind: Kind, name: Handle, attachments: &[u64]) -> u64 {
    let id = link::new_id();
    begin_span_as(id, kind, name, attachments);
    id
}

/// For a span whose id is made elsewhere.
pub fn begin_span_as(id: u64, kind: Kind, name: Handle, attachments: &[u64]) {
    link::event(kind, name, with_id(id, attachments).words());
}

/// Does nothing for 0.
#[inline]
pub fn end_span(id: u64, attachments: &[u64]) {
    if id != 0 {
        link::end_span(with_id(id, attachments).words());
    }
}

fn with_id(id: u64, attachments: &[u64]) -> Attachments {
    let mut payload = Attachments::default();
    payload.extend(&[id]);
    payload.extend(attachments);
    payload
}

/// Returns the flow's id, or 0 if it is not recorded.
pub fn begin_flow(name: &[u8]) -> u64 {
    wanted(name).map_or(0, |name| {
        let id = link::new_id();
        mark_flow(name, Value::Flow(id));
        id
    })
}

/// Does nothing for 0.
pub fn end_flow(name: &[u8], id: u64) {
    if let Some(name) = (id != 0).then(|| wanted(name)).flatten() {
        mark_flow(name, Value::FlowEnd(id));
    }
}

/// Records a mark that is one end of a flow.
pub fn mark_flow(name: Handle, end: Value<'_>) {
    let mut attachments = Attachments::default();
    attachments.push(0, end);
    link::event(Kind::MARK, name, attachments.words());
}
