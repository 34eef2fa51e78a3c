//! A [`Replay`] on disk: a journal file with one or more frames for each part of its state.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use serde::Serialize;

use super::{NO_NODE, Node, Replay, Sampled};
use crate::Error;
use crate::format::frame::{self, Frames, Kind};
use crate::format::header::Shape;
use crate::format::{codec, layout};

const NAMES: Kind = Kind(32);
const NODES: Kind = Kind(33);
const METRICS: Kind = Kind(34);
const THREADS: Kind = Kind(35);
const COUNTERS: Kind = Kind(36);
const FACTS: Kind = Kind(37);
const RINGS: Kind = Kind(38);
/// The last frame. It holds the parts of fixed size, and shows that the file is whole.
const REST: Kind = Kind(39);
const SPANS: Kind = Kind(40);
const LAUNCHES: Kind = Kind(41);
const SAMPLES: Kind = Kind(42);
/// What the journal lacks, and up to when it lacks nothing else.
const LACKS: Kind = Kind(43);
const SCHEDULING: Kind = Kind(44);
const FIRST_USES: Kind = Kind(45);
/// These come after the nodes and the rings that they belong to.
const DISTRIBUTIONS: Kind = Kind(46);
const RING_DETAILS: Kind = Kind(47);
const EXPERIMENTS: Kind = Kind(48);
const ESTIMATES: Kind = Kind(49);

const NO_OWNER: Error = Error::Damaged("details belong to no node or ring");

/// Replaces the snapshot at `path` in one step.
pub(crate) fn write(path: &Path, replay: &Replay) -> io::Result<()> {
    frame::commit(path, |out| {
        let tree = &replay.tree;
        // Each batch size keeps a frame below its limit when every item is as large as it can be.
        batches(out, NAMES, 32, replay.names.all())?;
        batches(out, NODES, 4096, &tree.nodes)?;
        batches(out, METRICS, 4096, &tree.metrics)?;
        batches(out, THREADS, 32, &replay.threads)?;
        batches(out, COUNTERS, 4096, &replay.counters)?;
        batches(out, FACTS, 32, &replay.facts)?;
        batches(out, RINGS, 4, &replay.rings)?;
        batches(out, SPANS, 1, replay.pending.spans())?;
        batches(out, LAUNCHES, 4096, &replay.pending.launches)?;
        batches(out, SAMPLES, 4096, replay.samples.nodes())?;
        batches(out, SCHEDULING, 256, &replay.scheduling)?;
        batches(out, EXPERIMENTS, 8, &replay.experiments)?;
        batches(out, ESTIMATES, 4096, &tree.estimates)?;
        batches(out, FIRST_USES, 1, &replay.samples.first_uses)?;
        let timed = (0u32..).zip(&tree.nodes).filter(|(_, it)| it.durations.is_some() || it.lives.is_some());
        batches(out, DISTRIBUTIONS, 32, timed.map(|(at, node)| (at, (&node.durations, &node.lives))))?;
        batches(out, RING_DETAILS, 1, replay.rings.iter().map(|(id, ring)| (id, &ring.details)))?;
        frame::write(out, LACKS, &(replay.flushed_ns, &replay.outages, replay.pending.abandoned_spans))?;
        let counts = (replay.next_segment, replay.end_ns, tree.too_deep, tree.past_limit);
        frame::write(out, REST, &(counts, replay.thread_count, &replay.clock, &replay.tallies)).map(drop)
    })
}

fn batches<T: Serialize>(
    out: &mut impl Write,
    kind: Kind,
    size: usize,
    items: impl IntoIterator<Item = T>,
) -> io::Result<()> {
    let mut items = items.into_iter().peekable();
    while items.peek().is_some() {
        frame::write(out, kind, &items.by_ref().take(size).collect::<Vec<_>>())?;
    }
    Ok(())
}

/// Reads the journal's snapshot, if it has one.
pub(crate) fn read(journal: &Path, shape: Shape) -> Result<Option<Replay>, Error> {
    fn pairs<K, V>(words: &[u64]) -> Result<Vec<(K, V)>, Error>
    where
        (K, V): serde::de::DeserializeOwned,
    {
        codec::from_words(words)
    }
    let file = match File::open(journal.join(layout::SNAPSHOT)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        file => file?,
    };
    let mut replay = Replay::new(shape);
    let mut frames = Frames::new(file)?;
    while let Some(frame) = frames.read()? {
        let words = frame.payload;
        match frame.kind {
            NAMES => codec::from_words::<Vec<_>>(words)?.into_iter().for_each(|name| replay.names.push(name)),
            NODES => {
                codec::from_words::<Vec<_>>(words)?.into_iter().try_for_each(|node| add(&mut replay, node))?
            }
            METRICS => replay.tree.metrics.extend(pairs::<(u32, u32), _>(words)?),
            THREADS => replay.threads.extend(pairs::<u32, _>(words)?),
            COUNTERS => replay.counters.extend(pairs::<u32, _>(words)?),
            FACTS => replay.facts.extend(pairs::<String, _>(words)?),
            RINGS => replay.rings.extend(pairs::<u32, _>(words)?),
            SPANS => pairs::<u64, _>(words)?.into_iter().for_each(|(id, half)| replay.pending.hold(id, half)),
            LAUNCHES => replay.pending.launches.extend(pairs::<u64, _>(words)?),
            SAMPLES => {
                for node in codec::from_words::<Vec<Sampled>>(words)? {
                    follows(node.parent, replay.samples.push(node))?;
                }
            }
            SCHEDULING => replay.scheduling.extend(pairs::<u32, _>(words)?),
            EXPERIMENTS => replay.experiments.extend(codec::from_words::<Vec<_>>(words)?),
            ESTIMATES => replay.tree.estimates.extend(pairs::<u32, _>(words)?),
            FIRST_USES => replay.samples.first_uses.extend(pairs::<u32, _>(words)?),
            DISTRIBUTIONS => {
                for (at, distributions) in pairs::<u32, _>(words)? {
                    let node = replay.tree.nodes.get_mut(at as usize).ok_or(NO_OWNER)?;
                    (node.durations, node.lives) = distributions;
                    node.durations
                        .iter()
                        .chain(&node.lives)
                        .for_each(|it| replay.tree.budget.spend(it.bytes()));
                }
            }
            RING_DETAILS => {
                for (id, details) in pairs::<u32, _>(words)? {
                    replay.rings.get_mut(&id).ok_or(NO_OWNER)?.details = details;
                }
            }
            LACKS => {
                (replay.flushed_ns, replay.outages, replay.pending.abandoned_spans) =
                    codec::from_words(words)?
            }
            REST => {
                let counts;
                (counts, replay.thread_count, replay.clock, replay.tallies) = codec::from_words(words)?;
                (replay.next_segment, replay.end_ns, replay.tree.too_deep, replay.tree.past_limit) = counts;
                return Ok(Some(replay));
            }
            _ => {}
        }
    }
    Err(Error::CutOff)
}

fn add(replay: &mut Replay, node: Node) -> Result<(), Error> {
    let tree = &mut replay.tree;
    let index = tree.nodes.len() as u32;
    follows(node.parent, index)?;
    if node.parent == NO_NODE || !tree.shape.node_per_call {
        tree.index.insert((node.parent, node.label), index);
    }
    tree.nodes.push(node);
    Ok(())
}

fn follows(parent: u32, index: u32) -> Result<(), Error> {
    if parent == NO_NODE || parent < index {
        Ok(())
    } else {
        Err(Error::Damaged("a node comes before its parent"))
    }
}
