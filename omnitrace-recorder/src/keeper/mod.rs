//! The keeper: one thread that moves the rings to the journal.
//!
//! It writes full chunks as they gather, and everything else twice a second. Host threads do no I/O for us
//! while they record.

mod folding;
mod segments;
mod windows;

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{io, mem};

use omnitrace_journal::format::chunk;
use omnitrace_journal::format::frame::Kind;
use omnitrace_journal::format::tally::{Tallies, Tally};
use omnitrace_journal::replay::Pair;
use omnitrace_settings::Settings;

use self::segments::Segments;
pub use self::segments::shape;
pub use self::windows::Windows;
use crate::current::{self, Recording};
use crate::os::{self, Worker};
use crate::sync::WAKE_CHUNKS;
use crate::{local, tallies};

/// The longest time that an event stays in the rings only.
const FLUSH_EVERY: Duration = Duration::from_millis(500);

/// While chunks keep filling, the keeper comes back by itself when about this many words are due. Being woken would
/// cost a host thread a system call, and each turn costs tens of microseconds however little it finds.
const TURN_WORDS: usize = WAKE_CHUNKS * 3 / 4 * chunk::WORDS;

struct KeeperState {
    recording: Arc<Recording>,
    /// `None` after a write has failed.
    segments: Option<Segments>,
    windows: Windows,
    tallies: Tallies,
    flushed: Instant,
    turned: Instant,
}

pub struct Keeper {
    state: Arc<Mutex<KeeperState>>,
    worker: Worker,
}

impl Keeper {
    /// `first` is a clock pair from before anything was recorded.
    pub fn start(
        recording: Arc<Recording>,
        journal: &Path,
        settings: &Settings,
        windows: Windows,
        first: Pair,
    ) -> io::Result<Self> {
        let mut segments = Segments::create(journal, 0, settings)?;
        // Two pairs give a slope, so even a process that is killed at once has times.
        segments.writer.value(Kind::CLOCK, &first)?;
        segments.writer.value(Kind::CLOCK, &recording.clock.pair())?;
        let pool = recording.pool.clone();
        let state = KeeperState {
            recording,
            segments: Some(segments),
            windows,
            tallies: Tallies::default(),
            flushed: Instant::now(),
            turned: Instant::now(),
        };
        let state = Arc::new(Mutex::new(state));
        let shared = state.clone();
        let worker = Worker::spawn(c"omnitrace-keep", move || {
            let mut pause = Duration::ZERO;
            while pool.sleep(pause) {
                // Holding the thread's state keeps an instrumented allocator from recording here.
                let busy;
                (pause, busy) = local::with(|_| os::lock(&shared).turn()).unwrap_or((FLUSH_EVERY, false));
                if !busy && local::with(|_| os::only_workers_are_left()) == Some(true) {
                    // This is what the last of the host's threads would have done.
                    std::process::exit(0);
                }
            }
        })?;
        Ok(Self { state, worker })
    }

    /// Goes on under new settings. Meanwhile nothing is written, and `relocate` may move the journal; it
    /// returns the journal's folder.
    pub fn reconfigure<'a>(
        &self,
        settings: &Settings,
        windows: Windows,
        relocate: impl FnOnce() -> io::Result<&'a Path>,
    ) -> io::Result<()> {
        let mut state = os::lock(&self.state);
        state.windows = windows;
        state.recording.pool.wake();
        let segments =
            state.segments.take().ok_or_else(|| io::Error::other("the journal cannot be written"))?;
        let next = segments.close() + 1;
        state.segments = Some(Segments::create(relocate()?, next, settings)?);
        Ok(())
    }

    /// Brings what threads see in line with the windows now, rather than on the keeper's next turn.
    pub fn follow_windows(&self) {
        os::lock(&self.state).follow_windows();
    }

    /// Writes all that is left, and ends the journal. Returns false if a part of it could not be written.
    pub fn finish(self) -> bool {
        let mut state = os::lock(&self.state);
        state.drain(true);
        let pool = state.recording.pool.clone();
        let name = |(ring, tid)| (ring, os::read_trimmed(format!("/proc/self/task/{tid}/comm")));
        let names: Vec<_> =
            pool.owners().into_iter().map(name).filter(|(_, name)| !name.is_empty()).collect();
        state.write(|segments| {
            segments.writer.value(Kind::THREAD_NAMES, &names)?;
            segments.writer.value(Kind::FINISH, &())
        });
        let whole = state.segments.take().map(Segments::close).is_some();
        drop(state);
        pool.close();
        self.worker.join();
        whole
    }
}

impl KeeperState {
    /// Does what is due. Returns how long nothing else will be, and whether chunks are filling.
    fn turn(&mut self) -> (Duration, bool) {
        let until_switch = self.follow_windows();
        let (start, gathering) = (Instant::now(), self.turned.elapsed());
        let words = self.drain(self.flushed.elapsed() >= FLUSH_EVERY);
        self.turned = start;
        let until_flush = FLUSH_EVERY.saturating_sub(self.flushed.elapsed());
        let busy = words > chunk::WORDS;
        let until_due = if busy {
            gathering.mul_f64(TURN_WORDS as f64 / words as f64).saturating_sub(start.elapsed())
        } else {
            until_flush
        };
        (until_switch.min(until_flush).min(until_due), busy)
    }

    fn follow_windows(&mut self) -> Duration {
        let until_switch = self.windows.advance();
        let outside = !self.windows.open;
        self.change(|published| {
            if published.current.as_ref().is_some_and(|current| current.outside_window != outside) {
                published.update(|current| current.outside_window = outside);
            }
        });
        until_switch
    }

    /// Changes what threads see, unless they have gone on to another recording.
    fn change(&self, change: impl FnOnce(&mut current::Published)) {
        let mut published = current::published();
        if published.current.as_ref().is_some_and(|current| Arc::ptr_eq(&current.recording, &self.recording))
        {
            change(&mut published);
        }
    }

    /// Returns the number of words.
    #[allow(unsafe_code)]
    fn drain(&mut self, everything: bool) -> usize {
        let recording = self.recording.clone();
        // SAFETY: only the keeper collects, and it releases every piece below.
        let mut pieces = unsafe { recording.pool.collect(everything) };
        if pieces.is_empty() && !everything {
            return 0;
        }
        let words = pieces.iter().map(|piece| piece.words().len()).sum();
        // Read after the events and written before them, so that replay never has to look ahead.
        self.write(|segments| segments.writer.value(Kind::CLOCK, &recording.clock.pair()));
        while !pieces.is_empty() {
            let count =
                self.segments.as_ref().map_or(usize::MAX, Segments::pieces_per_write).min(pieces.len());
            let stored = pieces[..count].iter().map(|piece| {
                // SAFETY: atomics are laid out as their integers, and nothing writes to these meanwhile.
                let words =
                    unsafe { std::slice::from_raw_parts(piece.words().as_ptr().cast(), piece.words().len()) };
                omnitrace_journal::Piece { ring: piece.ring, position: piece.position, words }
            });
            let stored: Vec<_> = stored.filter(|piece| !piece.words.is_empty()).collect();
            self.write(|segments| segments.writer.events(&stored));
            recording.pool.release(pieces.drain(..count));
        }
        if everything {
            self.flushed = Instant::now();
            let mut counts = tallies::read();
            counts[Tally::WAITED_NS.0 as usize] = recording.pool.waited().as_nanos() as u64;
            let tallies = Tallies { counts, unmatched: os::lock(&recording.unmatched).clone() };
            if mem::replace(&mut self.tallies, tallies.clone()) != tallies {
                self.write(|segments| segments.writer.value(Kind::TALLIES, &tallies));
            }
        }
        words
    }

    /// Writes to the journal. The first failure ends the recording; the rings are still emptied after it, so
    /// no thread waits in vain.
    fn write(&mut self, write: impl FnOnce(&mut Segments) -> io::Result<()>) {
        let Some(segments) = &mut self.segments else { return };
        if let Err(error) = segments.prepare().and_then(|()| write(segments)) {
            let journal = segments.writer.journal().display();
            os::say(format_args!("cannot write {journal}: {error}; nothing more is recorded"));
            self.segments.take().map(Segments::close);
            self.change(|published| published.set(None));
        }
    }
}
