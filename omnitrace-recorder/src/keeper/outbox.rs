//! What waits to be written, and what becomes of it while the journal cannot be.
//!
//! No thread ever waits for an error to pass. Events give way in steps as the outbox fills: first they stay whole, then
//! they are condensed, which costs only the timeline, and then they are counted and left out. An outage says so.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use omnitrace_journal::format::chunk::NAME_RING;
use omnitrace_journal::format::frame::Kind;
use omnitrace_journal::format::outage::Outage;
use omnitrace_journal::{Batch, Form, Piece, Scratch, Skipped};

use super::segments::Segments;
use crate::clock::Clock;
use crate::cover::Cover;
use crate::os::{self, Deadline};
use crate::sharing::Encoded;

/// A write of this size is packed, checksummed and copied within one core's cache.
const WRITE_BYTES: usize = 128 << 10;
/// From these sizes on, events are condensed, and left out.
const WHOLE_BYTES: usize = 4 << 20;
const MOST_BYTES: usize = 12 << 20;
/// The pause before the next try is a tenth of the time that the trouble has lasted, within these bounds.
const PAUSES: (Duration, Duration) = (Duration::from_millis(5), Duration::from_millis(500));
/// The user is told of trouble that lasts this long, and at its end a recording waits no longer for it to pass.
const LASTING: Duration = Duration::from_millis(500);
/// How often the user is told.
const MESSAGES: u32 = 3;

/// A time in which every write fails.
struct Trouble {
    since: Instant,
    next_try: Instant,
    error: String,
    is_told: bool,
}

pub struct Outbox {
    pub segments: Segments,
    clock: Clock,
    cover: Arc<Cover>,
    batch: Batch,
    scratch: Scratch,
    trouble: Option<Trouble>,
    /// Set once events have given way, until the frame that says so is in the batch.
    outage: Option<Outage>,
    /// What is left of each ring's events that were left out. While there is any, none is kept.
    skipped: BTreeMap<u32, Skipped>,
    flushed_ns: u64,
    messages: u32,
}

impl Outbox {
    pub fn new(segments: Segments, clock: Clock, cover: Arc<Cover>, start_ns: u64) -> Self {
        let (batch, scratch, skipped) = Default::default();
        Self {
            segments,
            clock,
            cover,
            batch,
            scratch,
            trouble: None,
            outage: None,
            skipped,
            flushed_ns: start_ns,
            messages: 0,
        }
    }

    /// The time until the next try, while there is trouble.
    pub fn until_next_try(&self) -> Option<Duration> {
        self.trouble.as_ref().map(|trouble| trouble.next_try.saturating_duration_since(Instant::now()))
    }

    /// The batch, to add a frame that the journal can do without; `None` if it must.
    pub fn with_room(&mut self) -> Option<&mut Batch> {
        let is_full = self.trouble.is_some() && self.batch.bytes.len() >= MOST_BYTES;
        (!is_full && self.skipped.is_empty()).then_some(&mut self.batch)
    }

    /// Read after the events and written before them, so that replay never has to look ahead.
    pub fn add_clock(&mut self) {
        let pair = self.clock.pair();
        if let Some(batch) = self.with_room() {
            batch.value(Kind::CLOCK, &pair);
        }
    }

    /// Says that every event before this time has been added.
    pub fn add_flushed(&mut self, ns: u64) {
        if let Some(batch) = self.with_room() {
            batch.value(Kind::FLUSHED, &ns);
            self.flushed_ns = ns;
        }
    }

    /// `encoded` is what the piece's own thread has made of it, if anything.
    pub fn add_events(&mut self, piece: Piece<'_>, encoded: Option<&mut Encoded>) {
        let mut form = self.segments.form();
        // No later event could do without a name.
        if piece.ring == NAME_RING {
            form = Form::Whole;
        } else if self.with_room().is_none() {
            self.give_way();
            return self
                .skipped
                .entry(piece.ring)
                .or_insert_with(|| Skipped::new(piece.position))
                .extend(piece.words);
        } else if self.trouble.is_some()
            && self.batch.bytes.len() >= WHOLE_BYTES
            && self.segments.allows_condensing()
        {
            self.give_way();
            form = Form::Condensed;
        }
        match encoded.filter(|encoded| encoded.form == form) {
            Some(encoded) => self.batch.append(&mut encoded.batch),
            None => self.batch.events(piece, form, &mut self.scratch),
        }
    }

    fn give_way(&mut self) {
        if let (None, Some(trouble)) = (&self.outage, &self.trouble) {
            self.outage =
                Some(Outage { from_ns: self.flushed_ns, error: trouble.error.clone(), ..Outage::default() });
        }
    }

    /// Whether there is enough for a write.
    pub fn is_due(&self) -> bool {
        self.batch.bytes.len() >= WRITE_BYTES || self.segments.is_filled_by(self.batch.weight)
    }

    /// Writes what there is, unless that has failed a moment ago. Returns whether all that was added is in the journal.
    pub fn send(&mut self) -> bool {
        self.until_next_try().is_none_or(|pause| pause.is_zero()) && self.try_to_send().is_ok()
    }

    /// The same, but waits a little for trouble to pass. If it does not, the user is told.
    pub fn send_patiently(&mut self) -> io::Result<()> {
        let since = self.trouble.as_ref().map_or_else(Instant::now, |trouble| trouble.since);
        Deadline::at(since + LASTING).retry(|| self.try_to_send()).inspect_err(|_| self.tell())
    }

    fn try_to_send(&mut self) -> io::Result<()> {
        let outcome = self.write();
        let now = Instant::now();
        match &outcome {
            Ok(()) if self.trouble.take().is_some() => {
                self.cover.set_error("");
                self.batch = Batch::default();
            }
            Ok(()) => {}
            Err(error) => {
                let trouble = self.trouble.get_or_insert_with(|| {
                    self.cover.set_error(&error.to_string());
                    Trouble { since: now, next_try: now, error: error.to_string(), is_told: false }
                });
                trouble.next_try = now + ((now - trouble.since) / 10).clamp(PAUSES.0, PAUSES.1);
                if now - trouble.since >= LASTING && self.messages < MESSAGES {
                    self.tell();
                }
            }
        }
        outcome
    }

    fn write(&mut self) -> io::Result<()> {
        if !self.batch.bytes.is_empty() {
            self.segments.append(&mut self.batch)?;
        }
        let Some(mut outage) = self.outage.take() else { return Ok(()) };
        let pair = self.clock.pair();
        self.batch.value(Kind::CLOCK, &pair);
        for (ring, skipped) in std::mem::take(&mut self.skipped) {
            outage.lost_regions += skipped.lost_regions;
            outage.lost_events += skipped.lost_events;
            self.batch.skipped(ring, &skipped);
        }
        self.batch.value(Kind::OUTAGE, &Outage { to_ns: pair.ns, ..outage });
        self.segments.append(&mut self.batch)
    }

    fn tell(&mut self) {
        if let Some(trouble) = self.trouble.as_mut().filter(|trouble| !trouble.is_told) {
            (trouble.is_told, self.messages) = (true, self.messages + 1);
            let (journal, error) = (self.segments.journal().display(), &trouble.error);
            os::say(format_args!("cannot write {journal}: {error}; the reports will say what they lack"));
        }
    }
}
