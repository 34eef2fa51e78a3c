//! The keeper: one thread that moves the rings to the journal.
//!
//! It writes full chunks as they gather, and everything else twice a second. Host threads do no I/O for us
//! while they record.

mod caches;
mod folding;
mod outbox;
mod segments;
mod windows;

use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use omnitrace_journal::Batch;
use omnitrace_journal::format::chunk;
use omnitrace_journal::format::frame::Kind;
use omnitrace_journal::format::tally::{Tallies, Tally};
use omnitrace_journal::replay::Pair;
use omnitrace_settings::Settings;

use self::caches::Evictor;
use self::outbox::Outbox;
use self::segments::Segments;
pub use self::segments::{lasting_segments, shape};
pub use self::windows::Windows;
use crate::cover::Cover;
use crate::current::{self, Recording};
use crate::os::{self, Worker};
use crate::ring::Piece;
use crate::sync::WAKE_CHUNKS;
use crate::{local, sharing, tallies};

/// The longest time that an event stays in the rings only.
const FLUSH_EVERY: Duration = Duration::from_millis(500);

/// While chunks keep filling, the keeper comes back by itself when about this many words are due. Being woken would
/// cost a host thread a system call, and each turn costs tens of microseconds however little it finds.
const TURN_WORDS: usize = WAKE_CHUNKS * 3 / 4 * chunk::WORDS;
/// The most pieces that wait for one write, however small their frames are.
const PIECES_PER_WRITE: usize = 32;
/// From this many words a second on each core, threads encode their own chunks. Below it the keeper takes little from them,
/// and a pause in every 2,000th call would show more.
const CROWDED_RATE: f64 = 25e6;
/// The trace of fewer words takes a few milliseconds to write.
const LONG_WORDS: usize = 1 << 18;

struct KeeperState {
    /// Pieces that are in the outbox. Until they are written or their room is needed, a kill leaves them in the rings.
    unwritten: Vec<Piece>,
    recording: Arc<Recording>,
    cover: Arc<Cover>,
    outbox: Outbox,
    /// Those that threads have encoded into, on their way back.
    used_batches: Vec<Batch>,
    windows: Windows,
    evictor: Option<Evictor>,
    tallies: Tallies,
    flushed: Instant,
    turned: Instant,
    is_finished: bool,
    /// How many words it has taken, and what is to be done once they are many.
    words: usize,
    when_long: Option<Box<dyn FnOnce() + Send>>,
}

pub struct Keeper {
    state: Arc<Mutex<KeeperState>>,
    worker: Worker,
}

impl Keeper {
    /// `first` is a clock pair from before anything was recorded.
    pub fn start(
        recording: Arc<Recording>,
        (journal, cover): (&Path, Arc<Cover>),
        settings: &Settings,
        windows: Windows,
        first: Pair,
    ) -> io::Result<Self> {
        let mut segments = Segments::create(journal, 0, settings, cover.clone())?;
        // Two pairs give a slope, so even a process that is killed at once has times.
        let mut batch = Batch::default();
        batch.value(Kind::CLOCK, &first);
        batch.value(Kind::CLOCK, &recording.clock.pair());
        batch.value(Kind::FLUSHED, &first.ns);
        segments.append(&mut batch)?;
        let pool = recording.pool.clone();
        let state = KeeperState {
            unwritten: Vec::new(),
            used_batches: Vec::new(),
            when_long: None,
            words: 0,
            outbox: Outbox::new(segments, recording.clock, cover.clone(), first.ns),
            recording,
            cover,
            windows,
            evictor: Evictor::of_this_cpu(),
            tallies: Tallies::default(),
            flushed: Instant::now(),
            turned: Instant::now(),
            is_finished: false,
        };
        let state = Arc::new(Mutex::new(state));
        let shared = state.clone();
        let worker = Worker::spawn(c"omnitrace-keep", move || {
            let mut pause = Duration::ZERO;
            while Worker::resting(|| pool.sleep(pause)) {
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

    /// Goes on under new settings in the folder `journal`. First `prepare` makes that ready, while no file changes. After
    /// a failure everything goes on as before.
    pub fn reconfigure(
        &self,
        settings: &Settings,
        windows: Windows,
        journal: &Path,
        prepare: impl FnOnce() -> io::Result<()>,
    ) -> io::Result<()> {
        let mut state = os::lock(&self.state);
        state.outbox.send_patiently()?;
        state.outbox.segments.settle();
        let segments =
            Segments::create(journal, state.outbox.segments.index() + 1, settings, state.cover.clone())?;
        if let Err(error) = prepare() {
            segments.discard();
            return Err(error);
        }
        (state.outbox.segments, state.windows) = (segments, windows);
        state.recording.pool.wake();
        Ok(())
    }

    /// Has `work` done on the keeper's thread if the recording grows long, in place of any given before.
    pub fn when_long(&self, work: Box<dyn FnOnce() + Send>) {
        os::lock(&self.state).when_long = Some(work);
    }

    /// Brings what threads see in line with the windows now, rather than on the keeper's next turn.
    pub fn follow_windows(&self) {
        os::lock(&self.state).follow_windows();
    }

    /// Writes all that is left, and ends the journal. Returns false if that could not be done, in which case the user
    /// has been told, and the rings file is still a part of the journal. What is still open ends at `stopped_ns`.
    pub fn finish(self, stopped_ns: u64) -> bool {
        let mut state = os::lock(&self.state);
        let whole = state.finish(stopped_ns).is_ok();
        let pool = state.recording.pool.clone();
        drop(state);
        pool.close();
        self.worker.join();
        whole
    }
}

impl KeeperState {
    /// Does what is due. Returns how long nothing else will be, and whether chunks are filling.
    fn turn(&mut self) -> (Duration, bool) {
        if self.is_finished {
            return (FLUSH_EVERY, true);
        }
        let until_switch = self.follow_windows();
        let (start, gathering) = (Instant::now(), self.turned.elapsed());
        let (words, rings) = self.drain(self.flushed.elapsed() >= FLUSH_EVERY);
        self.turned = start;
        let rate = words as f64 / gathering.as_secs_f64();
        self.recording.pool.set_crowded(
            rate > CROWDED_RATE && {
                let cores = os::allowed_cpus().count();
                rate > CROWDED_RATE * cores as f64 && rings >= cores
            },
        );
        self.words += words;
        if let Some(work) = self.when_long.take_if(|_| self.words >= LONG_WORDS) {
            work();
        }
        let until_flush = FLUSH_EVERY.saturating_sub(self.flushed.elapsed());
        let busy = words > chunk::WORDS;
        let until_due = if busy {
            gathering.mul_f64(TURN_WORDS as f64 / words as f64).saturating_sub(start.elapsed())
        } else {
            until_flush
        };
        let until_next_try = self.outbox.until_next_try().unwrap_or(Duration::MAX);
        (until_switch.min(until_flush).min(until_due).min(until_next_try), busy)
    }

    fn follow_windows(&mut self) -> Duration {
        let until_switch = self.windows.advance();
        let outside = !self.windows.open;
        let mut published = current::published();
        // Threads may have gone on to another recording.
        let is_due = |it: &current::Current| {
            Arc::ptr_eq(&it.recording, &self.recording) && it.outside_window != outside
        };
        if published.current.as_ref().is_some_and(is_due) {
            published.update(|current| current.outside_window = outside);
        }
        until_switch
    }

    /// Returns the number of words, and of the rings that have filled a chunk.
    #[allow(unsafe_code)]
    fn drain(&mut self, everything: bool) -> (usize, usize) {
        let start_ns = os::clock_ns(libc::CLOCK_MONOTONIC);
        // SAFETY: only the keeper collects. It releases the pieces in order, and holds the pool for as long as it has any.
        let pieces = unsafe { self.recording.pool.collect(everything) };
        let words = pieces.iter().map(|piece| piece.words().len()).sum();
        let mut rings =
            Vec::from_iter(pieces.iter().filter(|piece| piece.takes_room()).map(|piece| piece.ring));
        rings.sort_unstable();
        rings.dedup();
        if everything || !pieces.is_empty() {
            self.outbox.add_clock();
        }
        for mut piece in pieces {
            let mut encoded = piece.encoded.take();
            // SAFETY: nothing writes to these until they are released.
            let words = unsafe { sharing::plain(piece.words()) };
            if !words.is_empty() {
                let fitting = encoded
                    .as_mut()
                    .filter(|encoded| encoded.0 == piece.position)
                    .map(|encoded| &mut encoded.1);
                let stored = omnitrace_journal::Piece { ring: piece.ring, position: piece.position, words };
                let evictor = self.evictor.filter(|_| fitting.is_none() && piece.takes_room());
                self.outbox.add_events(stored, fitting);
                evictor.inspect(|it| it.evict(words));
            }
            self.used_batches.extend(encoded.map(|(_, encoded)| encoded.batch.cleared()));
            self.unwritten.push(piece);
            if self.outbox.is_due() || self.unwritten.len() >= PIECES_PER_WRITE {
                self.send();
            }
        }
        if everything {
            self.flushed = Instant::now();
            self.add_tallies();
            self.outbox.add_flushed(start_ns);
        }
        self.send();
        (words, rings.len())
    }

    fn add_tallies(&mut self) {
        let mut counts = tallies::read();
        counts[Tally::WAITED_NS.0 as usize] = self.recording.pool.waited().as_nanos() as u64;
        let tallies = Tallies { counts, unmatched: os::lock(&self.recording.unmatched).clone() };
        if let Some(batch) = self.outbox.with_room().filter(|_| tallies != self.tallies) {
            batch.value(Kind::TALLIES, &tallies);
            self.tallies = tallies;
        }
    }

    fn send(&mut self) {
        let pool = &self.recording.pool;
        pool.sharing.supply(self.outbox.segments.form(), &mut self.used_batches);
        if self.outbox.send() || !self.is_finished && pool.is_short_of_room() {
            pool.release(self.unwritten.drain(..));
        } else {
            self.unwritten.retain(Piece::takes_room);
        }
    }

    fn finish(&mut self, stopped_ns: u64) -> io::Result<()> {
        self.is_finished = true;
        self.drain(true);
        let outcome = self.outbox.send_patiently().and_then(|()| {
            let name = |(ring, tid)| (ring, os::read_trimmed(format!("/proc/self/task/{tid}/comm")));
            let owners = self.recording.pool.owners().into_iter();
            let names = Vec::from_iter(owners.map(name).filter(|(_, name)| !name.is_empty()));
            self.add_tallies();
            if let Some(batch) = self.outbox.with_room() {
                batch.value(Kind::THREAD_NAMES, &names);
                batch.value(Kind::STOPPED, &stopped_ns);
                batch.value(Kind::FINISH, &());
            }
            self.outbox.send_patiently()
        });
        self.outbox.segments.settle();
        self.cover.set_ended();
        outcome
    }
}
