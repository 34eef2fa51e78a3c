//! What must be remembered of events that cannot be kept, so that those after them still nest as they did.

use crate::format::record::{self, Kind, Long};

/// An end keeps this many words of attachments, so that the deepest stack fits in a frame.
const END_WORDS: usize = 16;

/// A stretch of one ring, reduced to the regions and threads that reach out of it. Its size is bounded by the depth of
/// the thread's stack, however long the stretch.
#[derive(Debug)]
pub struct Skipped {
    /// Where the stretch starts in its ring.
    pub position: u64,
    /// How many words it stands for.
    pub length: u64,
    /// Regions that began and ended in it.
    pub lost_regions: u64,
    /// Marks, counters, samples and the like.
    pub lost_events: u64,
    kept: Vec<Kept>,
    /// The ticks of the last long record, whose high half the short ones after it share.
    ticks: Option<u64>,
}

#[derive(Debug)]
struct Kept {
    kind: Kind,
    words: smallvec::SmallVec<[u64; 2]>,
}

impl Skipped {
    /// An empty stretch at this position.
    pub fn new(position: u64) -> Self {
        Self { position, length: 0, lost_regions: 0, lost_events: 0, kept: Vec::new(), ticks: None }
    }

    /// Takes the whole records that come next in the ring.
    pub fn extend(&mut self, mut words: &[u64]) {
        self.length += words.len() as u64;
        while let [word, ref rest @ ..] = *words {
            if record::tag(word) != record::LONG {
                let kind = if record::tag(word) == record::BEGIN { Kind::BEGIN } else { Kind::END };
                match self.ticks.map(|ticks| ticks >> 32 << 32 | record::stamp(word)) {
                    Some(ticks) => self.take(kind, &Long::head_of(kind, record::name(word), ticks, 0)),
                    None => self.take(kind, &[word]),
                }
                words = rest;
                continue;
            }
            let Ok((long, rest)) = Long::split(words) else { return };
            self.ticks = Some(long.ticks);
            match long.kind {
                Kind::BEGIN => self.take(long.kind, &Long { payload: &[], ..long }.head()),
                Kind::END if long.payload.len() > END_WORDS => {
                    self.lost_events += 1;
                    self.take(long.kind, &Long { payload: &[], ..long }.head());
                }
                kind => self.take(kind, &words[..words.len() - rest.len()]),
            }
            words = rest;
        }
    }

    fn take(&mut self, kind: Kind, words: &[u64]) {
        let start = || self.kept.iter().rposition(|kept| kept.kind == Kind::THREAD_START);
        match kind {
            Kind::END if self.kept.last().is_some_and(|last| last.kind == Kind::BEGIN) => {
                self.kept.pop();
                self.lost_regions += 1;
            }
            Kind::THREAD_END if start().is_some() => {
                let gone = self.kept.drain(start().unwrap_or_default()..);
                self.lost_regions += gone.filter(|kept| kept.kind == Kind::BEGIN).count() as u64;
            }
            Kind::BEGIN | Kind::END | Kind::THREAD_START | Kind::THREAD_END => {
                self.kept.push(Kept { kind, words: words.into() })
            }
            _ => self.lost_events += 1,
        }
    }

    /// The records that stand for the stretch.
    pub fn records(&self) -> Vec<u64> {
        let ticks = self.ticks.map(|ticks| Long::head_of(Kind::TICKS, 0, ticks, 0));
        self.kept
            .iter()
            .flat_map(|kept| kept.words.iter().copied())
            .chain(ticks.into_iter().flatten())
            .collect()
    }
}
