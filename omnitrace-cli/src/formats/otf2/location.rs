//! A location: a series of events whose times never go back, such as a thread's.

use super::archive::{Archive, Writer};
use super::definitions::Definitions;
use super::records::{LocationKind, Record, Ref};

/// A call of MPI's with more events inside has its first records stamped later than its begin.
const MOST_HELD: usize = 4096;

pub struct Location {
    pub id: u64,
    pub name: String,
    kind: LocationKind,
    process: Ref,
    writer: Writer,
    events: u64,
    last_ns: u64,
    /// What has come since a call began, whose facts will come only with its end.
    held: Option<Vec<(u64, Record)>>,
}

impl Location {
    pub fn open(archive: &mut Archive, id: u64, name: String, kind: LocationKind, process: Ref) -> Self {
        Self { id, name, kind, process, writer: archive.open_writer(id), events: 0, last_ns: 0, held: None }
    }

    #[inline]
    pub fn write(&mut self, archive: &mut Archive, ns: u64, record: Record) {
        match &mut self.held {
            None => {
                (self.events, self.last_ns) = (self.events + 1, self.last_ns.max(ns));
                archive.write(&self.writer, self.last_ns, &record);
            }
            Some(held) => {
                held.push((ns, record));
                if held.len() == MOST_HELD {
                    self.release(archive, Vec::new());
                }
            }
        }
    }

    /// Keeps the next events back, so that others can still go before them.
    pub fn hold(&mut self) {
        self.held.get_or_insert_default();
    }

    /// Writes `first` at the time of the last event that was not held, and then those that were.
    pub fn release(&mut self, archive: &mut Archive, first: Vec<Record>) {
        let held = self.held.take().unwrap_or_default();
        let first = first.into_iter().map(|record| (0, record));
        first.chain(held).for_each(|(ns, record)| self.write(archive, ns, record));
    }

    /// Returns the time of its last event.
    pub fn close(mut self, archive: &mut Archive, definitions: &mut Definitions) -> u64 {
        self.release(archive, Vec::new());
        archive.close_writer(self.writer);
        definitions.location(self.id, &self.name, self.kind, self.events, self.process);
        self.last_ns
    }
}
