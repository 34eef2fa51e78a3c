//! Replaces runs of plain regions by their totals: the profile's share of the events, without the timeline's.
//!
//! It needs nothing but the words that it is given, so any thread can condense any piece of any ring. Replay adds the
//! totals below whichever region is open there. Long records, and ends of regions that began earlier, stay as they are.

use crate::format::record::{self, Kind, Long};
use crate::format::totals::{self, Path, StillOpen, Ticks};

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
}

impl Node {
    const fn new(key: u64) -> Self {
        Self { key, begin: 0, inner: 0, leaves: Ticks::NONE, inclusive: Ticks::NONE, exclusive: Ticks::NONE }
    }

    fn parent(&self) -> u8 {
        (self.key >> 32) as u8
    }
}

/// Room for condensing, which is reused from call to call. Indices are bytes, so they need no bounds checks.
#[derive(Debug)]
pub struct Condenser {
    /// Node 0 is the region around the run.
    nodes: [Node; 256],
    used: usize,
    /// The node that was entered next after each node began, and after it ended. Programs repeat themselves.
    guesses: [[u8; 2]; 256],
    /// Open addressing; 0 is free.
    table: [u8; 512],
}

impl Default for Condenser {
    fn default() -> Self {
        Self { nodes: [Node::new(0); _], used: 1, guesses: [[0; 2]; _], table: [0; _] }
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
                    words = &words[self.run(words, out)..];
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
        (self.used, self.table) = (1, [0; _]);
        self.nodes[0] = Node::new(0);
        let (length, innermost, last) = self.count(words);
        let open = || {
            let outwards =
                std::iter::successors(Some(innermost), |&at| Some(self.nodes[at as usize].parent()));
            outwards.take_while(|&at| at != 0)
        };
        let payload = 1 + (self.used - 1) * Path::WORDS + open().count() * StillOpen::WORDS;
        if 2 + payload >= length {
            out.extend_from_slice(&words[..length]);
            return length;
        }
        let stamps = totals::word(record::stamp(words[0]) as u32, last);
        out.extend(Long::head_of(Kind::TOTALS, 0, stamps, payload));
        out.push(totals::word(self.used as u32 - 1, self.nodes[0].inner));
        for node in &self.nodes[1..self.used] {
            let (inclusive, exclusive) =
                (node.inclusive.merged(node.leaves), node.exclusive.merged(node.leaves));
            out.extend(
                Path { parent: node.parent().into(), name: record::name(node.key), inclusive, exclusive }
                    .words(),
            );
        }
        let start = out.len();
        for at in open() {
            let Node { begin, inner, .. } = self.nodes[at as usize];
            out.extend(StillOpen { path: at.into(), stamp: begin, inner }.words());
        }
        out[start..].as_chunks_mut::<{ StillOpen::WORDS }>().0.reverse();
        length
    }

    /// Goes on until a record that it cannot take. Returns how many it took, the innermost open node and the last stamp.
    fn count(&mut self, words: &[u64]) -> (usize, u8, u32) {
        let (mut at, mut current, mut now) = (0, 0u8, 0u32);
        let mut guess = (0u8, false);
        while let Some(&word) = words.get(at) {
            let stamp = now.max(record::stamp(word) as u32);
            if record::tag(word) == record::BEGIN {
                let key = totals::word(current.into(), word as u32);
                let mut child = self.guesses[guess.0 as usize][usize::from(guess.1)];
                if self.nodes[child as usize].key != key || child as usize >= self.used {
                    let Some(found) = self.find_or_add(key) else { break };
                    child = found;
                    self.guesses[guess.0 as usize][usize::from(guess.1)] = child;
                }
                let node = &mut self.nodes[child as usize];
                match words.get(at + 1) {
                    Some(&end) if record::tag(end) == record::END => {
                        now = stamp.max(record::stamp(end) as u32);
                        node.leaves.add(now - stamp);
                        self.nodes[current as usize].inner += now - stamp;
                        (at, guess) = (at + 2, (child, true));
                    }
                    _ => {
                        (node.begin, node.inner) = (stamp, 0);
                        (at, now, current, guess) = (at + 1, stamp, child, (child, false));
                    }
                }
            } else if record::tag(word) == record::END && current != 0 {
                let node = &mut self.nodes[current as usize];
                let ticks = stamp - node.begin;
                node.inclusive.add(ticks);
                node.exclusive.add(ticks - node.inner);
                (at, now, guess, current) = (at + 1, stamp, (current, true), node.parent());
                self.nodes[current as usize].inner += ticks;
            } else {
                break;
            }
        }
        (at, current, now)
    }

    /// `None` if there is no room for another path.
    #[inline(never)]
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
        self.used += 1;
        Some(node)
    }
}
