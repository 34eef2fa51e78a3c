//! The ring protocol: how words get from many threads to the one keeper without being lost.
//!
//! A ring is a series of chunks. Its [`Producer`] owns the newest, appends words to it, and publishes them
//! with one release store of their count. Everything else happens under the [`Pool`]'s lock, once for each
//! chunk: a full chunk is queued, the keeper [collects](Pool::collect) what was published, writes it, and
//! [releases](Pool::release) the queued chunks for reuse. A producer that finds no free chunk waits.
//!
//! A chunk describes itself, so the same words can be read from the mapped file after a kill.

#![allow(unsafe_code)]

use std::ptr::NonNull;
use std::sync::PoisonError;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::{Duration, Instant};

use super::sync::{
    Arc, AtomicU64, BEHIND_CHUNKS, Condvar, Encoded, Mutex, MutexGuard, NAME_RING, SPARE_CHUNKS,
    SPARE_CHUNKS_PER_RING, Sharing, WAKE_CHUNKS, WORDS, prefetch,
};

/// Laid out as `omnitrace_journal::format::chunk` says. All zeros are a free chunk.
#[repr(C)]
pub struct Chunk {
    pub committed: AtomicU64,
    pub ring: AtomicU64,
    pub position: AtomicU64,
    /// How many of the committed words the keeper has collected.
    pub collected: AtomicU64,
    pub unused: [AtomicU64; 4],
    pub words: [AtomicU64; WORDS],
}

/// Memory for chunks.
///
/// # Safety
///
/// The chunks must be free, used by nothing else, and valid until the store is dropped.
pub unsafe trait Store: Send {
    /// More chunks, or none if there is no memory.
    fn grow(&mut self) -> Vec<NonNull<Chunk>>;
}

/// A chunk of the pool that holds this value.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Held(NonNull<Chunk>);

// SAFETY: a chunk is all atomics.
unsafe impl Send for Held {}

impl Held {
    #[inline(always)]
    fn get(&self) -> &Chunk {
        // SAFETY: a `Held` lives only in a pool, in a producer that keeps its pool, or in a piece, which
        // `collect` is promised not to outlive it. The pool keeps its store.
        unsafe { self.0.as_ref() }
    }
}

enum Source {
    /// A chunk that its producer still appends to.
    Open(Held),
    Full(Held),
    /// One record that is larger than a chunk.
    Loose(Box<[AtomicU64]>),
}

/// A ring, a position, the words there, and [`Piece::encoded`].
type Queued = (u32, u64, Source, Option<(u64, Encoded)>);

/// Words that the keeper has collected.
pub struct Piece {
    pub ring: u32,
    pub position: u64,
    /// What its producer has made of a stretch that ends with it, and that stretch's position. The keeper may have collected
    /// the start of the stretch meanwhile.
    pub encoded: Option<(u64, Encoded)>,
    source: Source,
    range: std::ops::Range<usize>,
}

impl Piece {
    fn new((ring, position, source, encoded): Queued) -> Self {
        let range = match &source {
            Source::Loose(words) => 0..words.len(),
            Source::Open(chunk) | Source::Full(chunk) => {
                let committed = chunk.get().committed.load(Acquire);
                chunk.get().collected.swap(committed, Relaxed) as usize..committed as usize
            }
        };
        Self { ring, position: position + range.start as u64, encoded, source, range }
    }

    /// Whether there is anything to release.
    pub fn takes_room(&self) -> bool {
        !matches!(self.source, Source::Open(_))
    }

    /// Nothing writes to these until the piece is released.
    pub fn words(&self) -> &[AtomicU64] {
        match &self.source {
            Source::Loose(words) => words,
            Source::Open(chunk) | Source::Full(chunk) => &chunk.get().words[self.range.clone()],
        }
    }
}

#[derive(Default)]
struct Ring {
    /// Words before the open chunk. It goes on counting when another thread takes the ring.
    position: u64,
    open: Option<Held>,
    owner: Option<u32>,
}

struct State {
    store: Box<dyn Store>,
    chunks: usize,
    free: Vec<Held>,
    rings: Vec<Ring>,
    vacant: Vec<u32>,
    queue: Vec<Queued>,
    /// How many sources were ever queued, and how many of them released.
    queued: u64,
    released: u64,
    /// The keeper should not sleep.
    urgent: bool,
    /// The producers fill every core.
    crowded: bool,
    closed: bool,
    /// How many producers wait for room, and how long they have in all.
    waiting: usize,
    waited: Duration,
}

impl State {
    fn may_grow(&self) -> bool {
        let rings = self.rings.len() - self.vacant.len();
        self.chunks < rings + SPARE_CHUNKS + rings.min(32) * SPARE_CHUNKS_PER_RING
    }

    fn is_behind(&self) -> bool {
        self.queued - self.released > BEHIND_CHUNKS
    }
}

/// The chunks and rings of one recording.
pub struct Pool {
    state: Mutex<State>,
    work: Condvar,
    room: Condvar,
    pub(crate) sharing: Sharing,
}

impl Pool {
    pub fn new(store: Box<dyn Store>) -> Self {
        let state = State {
            store,
            chunks: 0,
            free: Vec::new(),
            rings: vec![Ring::default()],
            vacant: Vec::new(),
            queue: Vec::new(),
            queued: 0,
            released: 0,
            urgent: false,
            crowded: false,
            closed: false,
            waiting: 0,
            waited: Duration::ZERO,
        };
        Self {
            state: Mutex::new(state),
            work: Condvar::new(),
            room: Condvar::new(),
            sharing: Sharing::default(),
        }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Sleeps until there is enough to collect, someone calls [`Self::wake`], or the time is up. Returns
    /// false once the pool is closed.
    pub fn sleep(&self, limit: Duration) -> bool {
        let mut state = self.lock();
        if !state.urgent && !state.closed {
            state = self.work.wait_timeout(state, limit).unwrap_or_else(PoisonError::into_inner).0;
        }
        state.urgent = false;
        !state.closed
    }

    pub fn wake(&self) {
        self.urge(&mut self.lock());
    }

    fn urge(&self, state: &mut State) {
        if !std::mem::replace(&mut state.urgent, true) {
            self.work.notify_one();
        }
    }

    /// Takes the full chunks and, if `everything`, what the open ones hold. Each ring's pieces are in order.
    /// Names come first, and cover every event that follows.
    ///
    /// # Safety
    ///
    /// One thread at a time collects. Pieces are released in order, and none is used after the pool is gone, or after a
    /// later one of its ring has been released.
    pub unsafe fn collect(&self, everything: bool) -> Vec<Piece> {
        let mut state = self.lock();
        let mut pieces: Vec<_> = state.queue.drain(..).map(Piece::new).collect();
        // The names' ring is read last: a name is published before any event can use it.
        let count = if everything { state.rings.len() } else { 1 };
        for (id, ring) in state.rings[..count].iter().enumerate().rev() {
            let piece =
                ring.open.map(|chunk| Piece::new((id as u32, ring.position, Source::Open(chunk), None)));
            pieces.extend(piece.filter(|piece| !piece.range.is_empty()));
        }
        drop(state);
        pieces.sort_by_key(|piece| piece.ring != NAME_RING);
        pieces
    }

    /// Makes the chunks of written pieces free again.
    pub fn release(&self, pieces: impl IntoIterator<Item = Piece>) {
        let mut state = self.lock();
        for piece in pieces {
            if let Source::Full(chunk) = piece.source {
                chunk.get().committed.store(0, Release);
                state.free.push(chunk);
            }
            state.released += u64::from(piece.takes_room());
        }
        let is_awaited = state.waiting > 0;
        drop(state);
        if is_awaited {
            self.room.notify_all();
        }
    }

    /// Whether a producer waits for a release, or soon would.
    pub fn is_short_of_room(&self) -> bool {
        let state = self.lock();
        state.waiting > 0 || state.is_behind()
    }

    /// Says whether the producers fill every core. Then they encode their own chunks, as they do when the keeper is behind.
    pub fn set_crowded(&self, crowded: bool) {
        self.lock().crowded = crowded;
    }

    /// From now on producers get no more chunks, and wait for nothing.
    pub fn close(&self) {
        self.lock().closed = true;
        self.work.notify_all();
        self.room.notify_all();
    }

    pub fn is_closed(&self) -> bool {
        self.lock().closed
    }

    /// The rings in use, each with its owner.
    pub fn owners(&self) -> Vec<(u32, u32)> {
        (0..).zip(&self.lock().rings).filter_map(|(id, ring)| Some((id, ring.owner?))).collect()
    }

    /// How long producers have waited in all.
    pub fn waited(&self) -> Duration {
        self.lock().waited
    }

    fn enqueue(
        &self,
        state: &mut State,
        id: u32,
        words: usize,
        source: Source,
        encoded: Option<(u64, Encoded)>,
    ) {
        let ring = &mut state.rings[id as usize];
        state.queue.push((id, ring.position, source, encoded));
        ring.position += words as u64;
        state.queued += 1;
        if state.queue.len() >= WAKE_CHUNKS {
            self.urge(state);
        }
    }

    fn wait<'a>(&self, mut state: MutexGuard<'a, State>) -> MutexGuard<'a, State> {
        self.urge(&mut state);
        let start = Instant::now();
        state.waiting += 1;
        let mut state = self.room.wait(state).unwrap_or_else(PoisonError::into_inner);
        state.waiting -= 1;
        state.waited += start.elapsed();
        state
    }
}

/// The writing end of one ring.
#[repr(C)]
pub struct Producer {
    /// Valid while `used` is below [`WORDS`], or it `shares`.
    chunk: Held,
    used: usize,
    ring: u32,
    /// It is to encode the open chunk once that is full.
    shares: bool,
    pool: Option<Arc<Pool>>,
}

impl Producer {
    pub const CHUNK: usize = std::mem::offset_of!(Self, chunk);
    pub const USED: usize = std::mem::offset_of!(Self, used);

    /// A producer without a ring. It never has room.
    pub const fn none() -> Self {
        Self { chunk: Held(NonNull::dangling()), used: WORDS, ring: NAME_RING, shares: false, pool: None }
    }

    /// Takes the ring for names. A pool has one such producer.
    pub fn for_names(pool: Arc<Pool>) -> Self {
        let mut producer = Self::none();
        producer.pool = Some(pool);
        producer
    }

    /// Takes a ring that a thread has left, or a new one.
    pub fn for_thread(pool: Arc<Pool>, owner: u32) -> Self {
        let mut state = pool.lock();
        let ring = state.vacant.pop().unwrap_or_else(|| {
            state.rings.push(Ring::default());
            state.rings.len() as u32 - 1
        });
        state.rings[ring as usize].owner = Some(owner);
        drop(state);
        let mut producer = Self::for_names(pool);
        producer.ring = ring;
        producer
    }

    pub fn has_ring(&self) -> bool {
        self.pool.is_some()
    }

    /// Whether a record of this size can be appended at once.
    #[inline(always)]
    pub fn fits(&self, words: usize) -> bool {
        self.used + words.max(1) <= WORDS
    }

    /// Appends the word that `record` makes, if there is room for it and it makes one. It is enough that every
    /// other word `prefetches`.
    #[inline(always)]
    pub fn append_word(&mut self, prefetches: bool, record: impl FnOnce() -> Option<u64>) -> bool {
        let used = self.used;
        if used < WORDS
            && let Some(word) = record()
        {
            let chunk = self.chunk.get();
            chunk.words[used].store(word, Relaxed);
            prefetches.then(|| prefetch(chunk, used));
            chunk.committed.store(used as u64 + 1, Release);
            self.used = used + 1;
            return true;
        }
        false
    }

    /// Appends a long record if there is room for it. Only then is `head` called.
    #[inline(always)]
    pub fn append_if_fits(&mut self, payload: &[u64], head: impl FnOnce() -> [u64; 2]) -> bool {
        let (used, end) = (self.used, self.used + 2 + payload.len());
        if end > WORDS {
            return false;
        }
        let chunk = self.chunk.get();
        let (first, rest) = chunk.words[used..end].split_at(2);
        let [kind, ticks] = head();
        first[0].store(kind, Relaxed);
        first[1].store(ticks, Relaxed);
        for (slot, &word) in rest.iter().zip(payload) {
            slot.store(word, Relaxed);
        }
        prefetch(chunk, used);
        prefetch(chunk, end);
        chunk.committed.store(end as u64, Release);
        self.used = end;
        true
    }

    /// Appends one record, waiting for room if need be. Returns false if the pool is closed or out of memory.
    #[inline]
    pub fn append(&mut self, head: &[u64], payload: &[u64]) -> bool {
        let size = head.len() + payload.len();
        if size > WORDS {
            return self.append_loose(head.iter().chain(payload).map(|&word| AtomicU64::new(word)).collect());
        }
        if !self.fits(size) && !self.renew() {
            return false;
        }
        let chunk = self.chunk.get();
        let (first, rest) = chunk.words[self.used..].split_at(head.len());
        first.iter().zip(head).for_each(|(slot, &word)| slot.store(word, Relaxed));
        rest.iter().zip(payload).for_each(|(slot, &word)| slot.store(word, Relaxed));
        self.used += size;
        chunk.committed.store(self.used as u64, Release);
        true
    }

    /// Queues the open chunk, and returns the pool, locked.
    fn seal(&mut self) -> Option<(&Pool, MutexGuard<'_, State>)> {
        let pool = self.pool.as_deref()?;
        let used = std::mem::replace(&mut self.used, WORDS);
        let encoded = std::mem::take(&mut self.shares).then(|| {
            let chunk = self.chunk.get();
            let start = chunk.collected.load(Relaxed);
            let position = chunk.position.load(Relaxed) + start;
            let words = chunk.words.get(start as usize..used).filter(|words| !words.is_empty())?;
            // SAFETY: only this producer writes to them.
            Some((position, unsafe { pool.sharing.encode(self.ring, position, words) }?))
        });
        let mut state = pool.lock();
        if let Some(chunk) = state.rings[self.ring as usize].open.take() {
            pool.enqueue(&mut state, self.ring, used, Source::Full(chunk), encoded.flatten());
        }
        Some((pool, state))
    }

    /// Whether [`Self::renew`] would have to allocate just now.
    pub fn renewal_allocates(&self) -> bool {
        self.pool.as_deref().map(Pool::lock).is_some_and(|state| {
            state.free.is_empty() && state.may_grow() || state.queue.len() == state.queue.capacity()
        })
    }

    /// Swaps the open chunk for an empty one.
    #[cold]
    pub fn renew(&mut self) -> bool {
        let id = self.ring;
        let Some((pool, mut state)) = self.seal() else { return false };
        let chunk = loop {
            if state.closed {
                return false;
            }
            if state.free.is_empty() && state.may_grow() {
                let new = state.store.grow();
                state.chunks += new.len();
                state.free.extend(new.into_iter().rev().map(Held));
            }
            match state.free.pop() {
                Some(chunk) => break chunk,
                None if state.released == state.queued => return false,
                None => state = pool.wait(state),
            }
        };
        let ring = &mut state.rings[id as usize];
        chunk.get().ring.store(id.into(), Relaxed);
        chunk.get().position.store(ring.position, Relaxed);
        chunk.get().collected.store(0, Relaxed);
        ring.open = Some(chunk);
        let shares = id != NAME_RING && (state.crowded || state.is_behind());
        drop(state);
        (self.chunk, self.used, self.shares) = (chunk, 0, shares);
        true
    }

    /// Such a record is not in the mapped file, so a kill would lose it: this waits until it is written.
    #[cold]
    fn append_loose(&mut self, words: Box<[AtomicU64]>) -> bool {
        let id = self.ring;
        let Some((pool, mut state)) = self.seal() else { return false };
        pool.enqueue(&mut state, id, words.len(), Source::Loose(words), None);
        let turn = state.queued;
        while state.released < turn && !state.closed {
            state = pool.wait(state);
        }
        !state.closed
    }
}

impl Drop for Producer {
    fn drop(&mut self) {
        let id = self.ring;
        if let Some((_, mut state)) = self.seal()
            && state.rings[id as usize].owner.take().is_some()
        {
            state.vacant.push(id);
        }
    }
}
