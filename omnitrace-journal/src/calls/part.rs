//! The slices of calls that are being put together, and the test that a whole call must pass.

use crate::format::attachment::{self, Value};
use crate::format::slow_call::{Role, Slice, SlowCall};
use crate::replay::{Event, Names};

/// A call holds at most this many slices of its own.
pub const MOST_SLICES: usize = 1000;

/// A slice, or the place of a future that has its own parts.
pub struct Part {
    pub slice: Slice,
    /// The id of that future, or 0.
    pub future: u64,
}

impl Part {
    pub fn new(role: Role, begin: &Event<'_>, depth: u32) -> Self {
        let (name, begin_ns, attachments) = (begin.name, begin.ns, kept([begin.attachments, &[]]));
        Self { slice: Slice { role, name, depth, begin_ns, end_ns: begin_ns, attachments }, future: 0 }
    }

    pub fn standing_for(future: u64, depth: u32) -> Self {
        let attachments = Box::default();
        Self {
            slice: Slice { role: Role::Life, name: 0, depth, begin_ns: 0, end_ns: 0, attachments },
            future,
        }
    }

    pub fn end(&mut self, end: &Event<'_>) {
        self.slice.end_ns = end.ns;
        if !end.attachments.is_empty() {
            self.slice.attachments = kept([&self.slice.attachments, end.attachments]);
        }
    }
}

fn kept(payloads: [&[u64]; 2]) -> Box<[u64]> {
    if payloads.iter().all(|it| it.is_empty()) {
        return Box::default();
    }
    let mut kept = attachment::first_arguments(payloads);
    let runnable = attachment::decode(payloads[0]).find(|it| matches!(it.1, Value::Runnable(_)));
    runnable.inspect(|&(key, value)| kept.push(key, value));
    kept.words().into()
}

/// Hands over the calls that are slow.
pub struct SlowFilter<F> {
    pub least_ns: u64,
    pub take: F,
}

impl<F: FnMut(&SlowCall, &Names)> SlowFilter<F> {
    /// Judges the call that is the first of these parts.
    pub fn sift(&mut self, parts: impl IntoIterator<Item = Part>, is_hollow: bool, names: &Names) {
        let mut slices = parts.into_iter().filter(|it| it.future == 0).map(|it| it.slice).peekable();
        if let Some(depth) = slices.peek().filter(|own| own.ns() >= self.least_ns).map(|own| own.depth) {
            let slices =
                slices.map(|slice| Slice { depth: slice.depth.saturating_sub(depth), ..slice }).collect();
            (self.take)(&SlowCall { slices, is_hollow }, names);
        }
    }

    /// Judges each outermost call among these parts.
    pub fn sift_each(&mut self, parts: impl Iterator<Item = Part>, names: &Names) {
        let mut parts = parts.peekable();
        while let Some(first) = parts.next() {
            let depth = first.slice.depth;
            let mut inner = std::iter::from_fn(|| parts.next_if(|it| it.slice.depth > depth));
            self.sift([first].into_iter().chain(&mut inner), false, names);
            inner.for_each(drop);
        }
    }
}
