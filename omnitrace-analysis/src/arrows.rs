//! Draws a job's messages into its trace, as flows from the begin of a send to a mark at the end of the call that
//! received.

use std::iter::Peekable;

use omnitrace_journal::format::attachment::{Attachments, Value};
use omnitrace_journal::format::record::Sample;
use omnitrace_journal::replay::{Ending, Event, Names, Stretch, Thread, Timeline};

use crate::sorter::{Mailboxes, Reader, Scratch};
use crate::stream::{Correction, Matching, Stream, TIP, Tip};
use crate::{Error, Run};

/// The messages of a run.
pub struct Arrows {
    /// By process. With them no arrow points backwards.
    pub corrections: Vec<Correction>,
    /// What has no arrow.
    pub matching: Matching,
    tips: Mailboxes<TIP>,
    scratch: Scratch,
}

impl Arrows {
    /// Replays a run, unless it has no ranks.
    pub fn of(run: &Run) -> Result<Self, Error> {
        let (scratch, count) = (Scratch::new(), run.processes.len());
        let tips = Mailboxes::new(&scratch, count);
        let (mut corrections, mut matching) = (vec![Correction::default(); count], Matching::default());
        if run.processes.iter().any(|it| it.header().rank.is_some()) {
            Stream { corrections, matching, .. } =
                Stream::build(run, |_| false, Some(&tips), |_, _| (), drop)?;
        }
        scratch.check().map(|()| Self { corrections, matching, tips, scratch })
    }

    /// For a replay of the process at this place of the run. The ids of its flows are mixed with `salt`.
    pub fn drawn_into<T>(&self, inner: T, process: usize, salt: u64) -> WithArrows<T> {
        WithArrows { inner, tips: self.tips.sorted(process as u32).read().peekable(), step: 0, salt }
    }

    /// Whether all arrows could be read back.
    pub fn check(&self) -> Result<(), Error> {
        self.scratch.check()
    }
}

/// Hands a process's timeline on, with flows on its calls.
pub struct WithArrows<T> {
    /// What takes the events.
    pub inner: T,
    tips: Peekable<Reader<TIP, 1>>,
    step: u64,
    salt: u64,
}

impl<T> WithArrows<T> {
    /// If the next begin or end has tips, they are added to these attachments.
    #[inline]
    fn step(&mut self, others: impl FnOnce(&mut Attachments)) -> Option<Attachments> {
        let step = self.step;
        self.step += 1;
        self.tips.peek().filter(|&&it| Tip::of(it).step <= step)?;
        let mut attachments = Attachments::default();
        others(&mut attachments);
        while let Some(Tip { id, is_end, .. }) =
            self.tips.next_if(|&it| Tip::of(it).step <= step).map(Tip::of)
        {
            attachments.push(
                0,
                if is_end == 0 { Value::Flow(id ^ self.salt) } else { Value::FlowEnd(id ^ self.salt) },
            );
        }
        Some(attachments)
    }
}

impl<T: Timeline> Timeline for WithArrows<T> {
    fn select(&mut self, ring: u32) {
        self.inner.select(ring);
    }

    fn thread(&mut self, thread: &Thread) {
        self.inner.thread(thread);
    }

    fn thread_end(&mut self) {
        self.inner.thread_end();
    }

    fn begin(&mut self, event: Event<'_>) {
        let with_tips = self.step(|it| it.extend(event.attachments));
        self.inner.begin(Event {
            attachments: with_tips.as_ref().map_or(event.attachments, Attachments::words),
            ..event
        });
    }

    fn end(&mut self, event: Event<'_>, ending: Ending) {
        // Perfetto would turn an arrow around that ends on a slice which began before the send.
        if let Some(tips) = self.step(|it| it.push(event.name, Value::Title(b"received"))) {
            self.inner.mark(Event { attachments: tips.words(), ..event });
        }
        self.inner.end(event, ending);
    }

    fn mark(&mut self, event: Event<'_>) {
        self.inner.mark(event);
    }

    fn counter(&mut self, event: Event<'_>, value: f64) {
        self.inner.counter(event, value);
    }

    fn stretch(&mut self, stretch: Stretch<'_>) {
        self.inner.stretch(stretch);
    }

    fn sample(&mut self, sample: &Sample, frames: &[u64], names: &Names) {
        self.inner.sample(sample, frames, names);
    }

    fn gap(&mut self, from_ns: u64, to_ns: u64) {
        self.inner.gap(from_ns, to_ns);
    }

    fn outage(&mut self, from_ns: u64, to_ns: u64, error: &str) {
        self.inner.outage(from_ns, to_ns, error);
    }
}
