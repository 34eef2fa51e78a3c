//! Checks the ring protocol with loom: the recorder's own source, on loom's atomics and locks, with tiny chunks.

#![allow(unsafe_code)]

#[allow(dead_code)]
#[path = "../src/ring.rs"]
mod ring;

mod sync {
    pub use loom::sync::atomic::AtomicU64;
    pub use loom::sync::{Condvar, Mutex, MutexGuard};
    pub use std::sync::Arc;

    pub const NAME_RING: u32 = 0;
    pub const WORDS: usize = 2;
    pub const SPARE_CHUNKS: usize = 0;
    pub const SPARE_CHUNKS_PER_RING: usize = 0;
    pub const BEHIND_CHUNKS: u64 = 100;
    pub const WAKE_CHUNKS: usize = 1;

    pub fn prefetch<T>(_: &T, _: usize) {}

    pub type Encoded = Vec<u64>;

    #[derive(Default)]
    pub struct Sharing(());

    impl Sharing {
        pub unsafe fn encode(&self, _: u32, _: u64, words: &[AtomicU64]) -> Option<Encoded> {
            Some(words.iter().map(|word| word.load(std::sync::atomic::Ordering::Relaxed)).collect())
        }
    }
}

use std::collections::BTreeMap;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Duration;

use loom::thread;
use ring::{Chunk, Pool, Producer, Store};
use sync::{Arc, AtomicU64, NAME_RING};

/// Gives out this many chunks, and no more.
struct Heap(Vec<Chunk>, usize);

// SAFETY: the vector never grows, and each chunk is given out once.
unsafe impl Store for Heap {
    fn grow(&mut self) -> Vec<NonNull<Chunk>> {
        self.1 += 1;
        self.0.get(self.1 - 1).map(NonNull::from).into_iter().collect()
    }
}

fn pool(chunks: usize) -> Arc<Pool> {
    let zero = || AtomicU64::new(0);
    let chunk = |_| Chunk {
        committed: zero(),
        ring: zero(),
        position: zero(),
        collected: zero(),
        unused: std::array::from_fn(|_| zero()),
        words: std::array::from_fn(|_| zero()),
    };
    Arc::new(Pool::new(Box::new(Heap((0..chunks).map(chunk).collect(), 0))))
}

/// What the keeper has written: each ring's words, and all of them in the order of writing.
#[derive(Default)]
struct Written {
    rings: BTreeMap<u32, Vec<u64>>,
    order: Vec<u64>,
}

impl Written {
    fn drain(&mut self, pool: &Pool) {
        // SAFETY: the pieces are released below.
        let pieces = unsafe { pool.collect(true) };
        for piece in &pieces {
            let ring = self.rings.entry(piece.ring).or_default();
            assert_eq!(piece.position, ring.len() as u64);
            let words = Vec::from_iter(piece.words().iter().map(|word| word.load(Relaxed)));
            if let Some((position, encoded)) = &piece.encoded {
                assert_eq!(*encoded, [&ring[*position as usize..], &words].concat());
            }
            ring.extend(&words);
            self.order.extend(words);
        }
        pool.release(pieces);
    }

    /// Keeps until the pool is closed. Under loom a sleep never times out, so a lost wake-up is a deadlock.
    fn keep(pool: &Arc<Pool>) -> thread::JoinHandle<Self> {
        let pool = pool.clone();
        thread::spawn(move || {
            let mut written = Self::default();
            while {
                written.drain(&pool);
                pool.sleep(Duration::MAX)
            } {}
            written.drain(&pool);
            written
        })
    }
}

fn explore(scenario: fn()) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound.get_or_insert(3);
    model.check(scenario);
}

fn put(producer: &mut Producer, word: u64) {
    assert!(producer.append_word(true, || Some(word)) || producer.append(&[word], &[]));
}

#[test]
fn a_reused_chunk_loses_and_repeats_nothing() {
    explore(|| {
        let pool = pool(1);
        pool.set_crowded(true);
        let keeper = Written::keep(&pool);
        let mut producer = Producer::for_thread(pool.clone(), 7);
        (1..=3).for_each(|word| put(&mut producer, word));
        assert!(producer.append(&[4], &[5, 6]));
        put(&mut producer, 7);
        pool.close();
        assert_eq!(keeper.join().unwrap().order, [1, 2, 3, 4, 5, 6, 7]);
    });
}

#[test]
fn two_threads_share_the_chunks_and_may_share_a_ring_in_turn() {
    explore(|| {
        let pool = pool(2);
        let keeper = Written::keep(&pool);
        let work = |pool: Arc<Pool>, words: &[u64]| {
            let mut producer = Producer::for_thread(pool, 7);
            words.iter().for_each(|&word| put(&mut producer, word));
        };
        let theirs = pool.clone();
        let other = thread::spawn(move || work(theirs, &[9]));
        work(pool.clone(), &[1, 2, 3]);
        other.join().unwrap();
        pool.close();
        let words = Vec::from_iter(keeper.join().unwrap().rings.into_values().flatten());
        assert!(words == [1, 2, 3, 9] || words == [9, 1, 2, 3], "{words:?}");
    });
}

#[test]
fn a_name_is_written_before_the_event_that_uses_it() {
    explore(|| {
        let pool = pool(2);
        let (mut names, mut events) =
            (Producer::for_names(pool.clone()), Producer::for_thread(pool.clone(), 7));
        assert!(names.renew() && events.renew());
        let (keeper, known) = (Written::keep(&pool), Arc::new(AtomicU64::new(0)));
        let theirs = known.clone();
        let user = thread::spawn(move || put(&mut events, 10 + theirs.load(Acquire)));
        put(&mut names, 1);
        known.store(1, Release);
        user.join().unwrap();
        pool.close();
        let written = keeper.join().unwrap();
        assert_eq!(written.rings[&NAME_RING], [1]);
        assert_ne!(written.order, [11, 1]);
    });
}

#[test]
fn closing_frees_a_thread_that_waits_for_room() {
    explore(|| {
        let pool = pool(1);
        let mut producer = Producer::for_thread(pool.clone(), 7);
        (1..=2).for_each(|word| put(&mut producer, word));
        let closer = thread::spawn(move || pool.close());
        assert!(!producer.append(&[3], &[]));
        closer.join().unwrap();
    });
}
