//! Replaces runs of plain regions by their totals: the profile's share of the events, without the timeline's.
//!
//! It needs nothing but the words that it is given, so any thread can condense any piece of any ring. Replay adds the
//! totals below whichever region is open there. Long records, and ends of regions that began earlier, stay as they are.

use crate::format::bucket;
use crate::format::record::{self, Kind, Long};
use crate::format::totals::{self, Count, LONGEST_RUN, Path, SLOWEST, StillOpen, Ticks};

/// Totals of a shorter run would be no smaller than the run.
const SHORTEST_RUN: usize = 32;

/// A call path of the run. No path is open twice at once, so it also holds its open slice, and no stack is needed.
#[derive(Clone, Copy, Debug)]
#[repr(align(128))]
struct Node {
    /// Its parent's index, and the low half of its begin record.
    key: u64,
    begin: u32,
    inner: u32,
    /// Slices without children, for which inclusive and exclusive time are the same.
    leaves: Ticks,
    inclusive: Ticks,
    exclusive: Ticks,
    /// The ticks and the begin of its slowest slices, the slowest first.
    slowest: [u64; SLOWEST],
}

impl Node {
    const fn new(key: u64) -> Self {
        let [leaves, inclusive, exclusive] = [Ticks::NONE; 3];
        Self { key, begin: 0, inner: 0, leaves, inclusive, exclusive, slowest: [0; _] }
    }

    #[cold]
    fn rank(&mut self, mut slice: u64) {
        for known in &mut self.slowest {
            (*known, slice) = (slice.max(*known), slice.min(*known));
        }
    }

    fn parent(&self) -> u8 {
        (self.key >> 32) as u8
    }
}

/// The low half of a begin record, and its node.
#[derive(Clone, Copy, Debug)]
struct Guess {
    record: u32,
    node: u8,
}

impl Guess {
    /// No record is like it: its tag is the reserved one.
    const NONE: Self = Self { record: u32::MAX, node: 0 };
}

/// Room for condensing, which is reused from call to call. Indices are bytes, so they need no bounds checks.
#[derive(Debug)]
pub struct Condenser {
    /// Node 0 is the region around the run.
    nodes: [Node; 256],
    used: usize,
    /// What began next after each node began, and after it ended. Programs repeat themselves.
    guesses: [Guess; 512],
    /// Open addressing; 0 is free.
    table: [u8; 512],
    counts: [Count; 4096],
    counts_used: usize,
    /// By a hash of its path and its bucket, where a count may be.
    count_places: [u16; 2048],
}

impl Default for Condenser {
    fn default() -> Self {
        Self {
            nodes: [Node::new(0); _],
            used: 1,
            guesses: [Guess::NONE; _],
            table: [0; _],
            counts: [Count(0); _],
            counts_used: 0,
            count_places: [0; _],
        }
    }
}

impl Condenser {
    /// Appends to `out` records that give the same profile as `words`, and are no longer.
    pub fn condense(&mut self, mut words: &[u64], out: &mut Vec<u64>) {
        while let [first, ..] = *words {
            let shorts =
                words.iter().take(SHORTEST_RUN).take_while(|&&word| record::tag(word) != record::LONG);
            let length = match (record::tag(first), shorts.count()) {
                (record::LONG, _) => {
                    Long::split(words).map_or(words.len(), |(_, rest)| words.len() - rest.len())
                }
                (record::BEGIN, SHORTEST_RUN) => {
                    words = &words[self.run(&words[..words.len().min(LONGEST_RUN)], out)..];
                    continue;
                }
                (_, SHORTEST_RUN) => 1,
                (_, shorts) => shorts,
            };
            out.extend_from_slice(&words[..length]);
            words = &words[length..];
        }
    }

    /// Condenses the run that starts `words`, and returns its length.
    fn run(&mut self, words: &[u64], out: &mut Vec<u64>) -> usize {
        (self.used, self.table, self.counts_used) = (1, [0; _], 0);
        (self.nodes[0], self.guesses[0]) = (Node::new(0), Guess::NONE);
        let (length, innermost, last) = self.count(words);
        let open = || {
            let outwards =
                std::iter::successors(Some(innermost), |&at| Some(self.nodes[at as usize].parent()));
            outwards.take_while(|&at| at != 0)
        };
        let counts = self.counts[..self.counts_used].chunks(2);
        let payload =
            2 + (self.used - 1) * (SLOWEST + Path::WORDS) + counts.len() + open().count() * StillOpen::WORDS;
        if 2 + payload >= length {
            out.extend_from_slice(&words[..length]);
            return length;
        }
        let stamps = totals::word(record::stamp(words[0]) as u32, last);
        out.extend(Long::head_of(Kind::TOTALS_AND_DURATIONS, 0, stamps, payload));
        let paths = self.used as u32 - 1;
        out.push(totals::word(paths, counts.len() as u32));
        out.extend(self.nodes[1..self.used].iter().flat_map(|node| node.slowest));
        out.extend(counts.map(|pair| totals::word(pair.get(1).map_or(0, |it| it.0), pair[0].0)));
        out.push(totals::word(paths, self.nodes[0].inner));
        for node in &self.nodes[1..self.used] {
            let (inclusive, exclusive) =
                (node.inclusive.merged(node.leaves), node.exclusive.merged(node.leaves));
            let (parent, name) = (node.parent().into(), record::name(node.key));
            out.extend(Path { parent, name, inclusive, exclusive }.words());
        }
        let start = out.len();
        for at in open() {
            let Node { begin, inner, .. } = self.nodes[at as usize];
            out.extend(StillOpen { path: at.into(), stamp: begin, inner }.words());
        }
        out[start..].as_chunks_mut::<{ StillOpen::WORDS }>().0.reverse();
        length
    }

    /// Goes on until a record that it cannot take, or one whose time goes back. Returns how many it took, the innermost open node and the last stamp.
    #[inline(never)]
    fn count(&mut self, words: &[u64]) -> (usize, u8, u32) {
        const END: u32 = record::END as u32;
        let (mut rest, mut current, mut guess) = (words, 0u8, 0);
        // The time of the last record, and that in the ended children of the current node.
        let (mut now, mut inner) = (0, 0);
        while let [word, ref after @ ..] = *rest {
            let (stamp, low) = totals::halves(word);
            if stamp < now {
                break;
            }
            if low == END && current != 0 {
                let node = &mut self.nodes[current as usize];
                let ticks = stamp - node.begin;
                node.inclusive.add(ticks);
                node.exclusive.add(ticks - inner);
                let (begin, parent) = (node.begin, node.parent());
                self.distribute(current, ticks, begin);
                (rest, now, guess, current) = (after, stamp, 2 * current as usize + 1, parent);
                inner = self.nodes[current as usize].inner + ticks;
                continue;
            }
            if self.guesses[guess].record != low && self.correct(guess, current, low).is_none() {
                break;
            }
            let child = self.guesses[guess].node;
            match *after {
                [end, ref after @ ..] if end as u32 == END && totals::halves(end).0 >= stamp => {
                    now = totals::halves(end).0;
                    self.nodes[child as usize].leaves.add(now - stamp);
                    self.distribute(child, now - stamp, stamp);
                    (rest, inner, guess) = (after, inner + (now - stamp), 2 * child as usize + 1);
                }
                _ => {
                    (self.nodes[current as usize].inner, self.nodes[child as usize].begin) = (inner, stamp);
                    (rest, now, inner, current, guess) = (after, stamp, 0, child, 2 * child as usize);
                }
            }
        }
        self.nodes[current as usize].inner = inner;
        (words.len() - rest.len(), current, now)
    }

    /// Adds a slice to its path's histogram, and perhaps to its slowest.
    #[inline(always)]
    fn distribute(&mut self, path: u8, ticks: u32, begin: u32) {
        let bucket = bucket::of(ticks.into());
        let (wanted, place) =
            (Count::new(path, bucket), (bucket as usize + 331 * path as usize) % self.count_places.len());
        let mut at = self.count_places[place] as usize % self.counts.len();
        if at >= self.counts_used || !self.counts[at].is_for_the_same(wanted) {
            at = self.counts_used % self.counts.len();
            (self.counts[at], self.count_places[place], self.counts_used) = (wanted, at as u16, at + 1);
        }
        self.counts[at].0 += 1;
        let node = &mut self.nodes[path as usize];
        if ticks > totals::halves(node.slowest[SLOWEST - 1]).0 {
            node.rank(totals::word(ticks, begin));
        }
    }

    /// Makes this record the guess, if it is a begin for whose path there is room.
    #[cold]
    #[inline(never)]
    fn correct(&mut self, guess: usize, parent: u8, record: u32) -> Option<()> {
        let is_begin = record::tag(record.into()) == record::BEGIN;
        let node = is_begin.then(|| self.find_or_add(totals::word(parent.into(), record)))??;
        self.guesses[guess] = Guess { record, node };
        Some(())
    }

    /// `None` if there is no room for another path.
    fn find_or_add(&mut self, key: u64) -> Option<u8> {
        let mut slot = (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 55) as usize;
        loop {
            match self.table[slot] {
                0 => break,
                node if self.nodes[node as usize].key == key => return Some(node),
                _ => slot = (slot + 1) % self.table.len(),
            }
        }
        let node = u8::try_from(self.used).ok()?;
        (self.table[slot], self.nodes[self.used]) = (node, Node::new(key));
        self.guesses[2 * self.used..][..2].fill(Guess::NONE);
        self.used += 1;
        Some(node)
    }
}
