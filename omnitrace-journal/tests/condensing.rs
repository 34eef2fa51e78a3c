//! Random events give the same profile whole, condensed and folded; and those after a skipped stretch still nest.

use std::collections::BTreeMap;
use std::fs;

use omnitrace_journal::format::frame::{self, Kind as FrameKind};
use omnitrace_journal::format::header::{Header, Shape};
use omnitrace_journal::format::name::Name;
use omnitrace_journal::format::record::{self, Kind, Long};
use omnitrace_journal::format::thread::Thread;
use omnitrace_journal::format::{codec, layout};
use omnitrace_journal::replay::{
    DISTRIBUTION_BYTES, Distribution, Durations, NO_NODE, NoTimeline, Pair, Replay,
};
use omnitrace_journal::{Batch, Compactor, Form, Journal, Piece, Scratch, Skipped};

const NAMES: u64 = 400;

struct Random(u64);

impl Random {
    fn below(&mut self, limit: u64) -> u64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) % limit
    }
}

fn long(kind: Kind, name: u32, ticks: u64, payload: &[u64]) -> Vec<u64> {
    [&Long { kind, name, ticks, payload }.head()[..], payload].concat()
}

/// The pieces of one ring. Its ticks pass a change of their high half, and threads take it in turn.
fn pieces(seed: u64) -> Vec<Vec<u64>> {
    let mut random = Random(seed);
    let (names, deepest) = [(1, 40), (2, 5), (4, 2), (NAMES, 1), (NAMES, 9)][seed as usize % 5];
    let rarity = 30 << random.below(12);
    let (mut ticks, mut high, mut depth, mut threads) = ((1 << 32) - 500_000, 0, 0, 0);
    let mut start = |ticks| {
        threads += 1;
        long(Kind::THREAD_START, 0, ticks, &codec::to_words(&Thread { number: threads, ..Thread::default() }))
    };
    let mut pieces = vec![start(ticks)];
    for _ in 0..20_000 {
        ticks += random.below(200);
        let is_long = random.below(rarity) == 0 || ticks >> 32 != high;
        let name = random.below(names) as u32;
        high = ticks >> 32;
        let begins = depth == 0 || depth < deepest && random.below(2) == 0;
        let record = match (is_long, begins) {
            (true, _) if random.below(3) == 0 => long(Kind::MARK, name, ticks, &[]),
            (true, _) if random.below(20) == 0 => {
                depth = 0;
                [long(Kind::THREAD_END, 0, ticks, &codec::to_words("")), start(ticks)].concat()
            }
            _ => {
                depth = if begins { depth + 1 } else { depth - 1 };
                let (kind, tag, name) =
                    if begins { (Kind::BEGIN, record::BEGIN, name) } else { (Kind::END, record::END, 0) };
                if is_long {
                    long(kind, name, ticks, &[])
                } else {
                    vec![record::short(tag, name, ticks as u32)]
                }
            }
        };
        match pieces.last_mut().filter(|_| random.below(2000) != 0) {
            Some(piece) => piece.extend(record),
            None => pieces.push(record),
        }
    }
    pieces
}

/// Replays a journal that has these frames after its names. There are `ticks` in 1,000 nanoseconds.
fn replay(shape: Shape, ticks: u64, events: Batch, folded: bool) -> Replay {
    let folder = tempfile::tempdir().unwrap();
    Header { shape, boot: Header::this_boot(), ..Header::default() }.write(folder.path()).unwrap();
    let mut batch = Batch { bytes: frame::preamble().into(), weight: 0 };
    batch.value(FrameKind::CLOCK, &Pair::default());
    batch.value(FrameKind::CLOCK, &Pair { ticks: ticks << 24, ns: 1000 << 24 });
    let name =
        |id| codec::to_words(&Name { text: format!("name {}", id % (NAMES - 10)).into(), ..Name::default() });
    let words = Vec::from_iter((0..NAMES).flat_map(|id| long(Kind::DEFINE, id as u32, 0, &name(id))));
    batch.events(Piece { ring: 0, position: 0, words: &words }, Form::Whole, &mut Scratch::default());
    batch.append(&mut { events });
    fs::write(layout::segment(folder.path(), 0), &batch.bytes).unwrap();
    let mut last = Batch { bytes: frame::preamble().into(), weight: 0 };
    last.value(FrameKind::FINISH, &());
    fs::write(layout::segment(folder.path(), 1), &last.bytes).unwrap();
    if folded {
        Compactor::new(folder.path(), shape, |path, _| Ok(Box::new(fs::File::open(path)?)))
            .fold(1, 0)
            .unwrap()
            .unwrap();
    }
    let replay = Journal::open_own(folder.path()).unwrap().replay(&mut NoTimeline);
    assert_eq!(replay.damage, None);
    replay
}

fn stored(pieces: &[Vec<u64>], form: Form) -> Batch {
    let (mut batch, mut scratch, mut position) = (Batch::default(), Scratch::default(), 0);
    for words in pieces {
        batch.events(Piece { ring: 1, position, words }, form, &mut scratch);
        position += words.len() as u64;
    }
    batch
}

/// Every figure of every node, in the order of their first calls.
fn figures(replay: &Replay) -> Vec<(u32, u32, u64, u64, Durations, Durations)> {
    let nodes = replay.tree.nodes().iter();
    nodes.map(|it| (it.parent, it.label, it.slices, it.incomplete, it.inclusive, it.exclusive)).collect()
}

/// Each node's count of durations, its quantiles, and the lengths of its slowest calls.
fn distributions(replay: &Replay) -> Vec<(u64, [Option<u64>; 3], Vec<u64>)> {
    let figures = |it: &Distribution| {
        let slowest = it.slowest.iter().map(|call| call.ns).filter(|&ns| ns > 0).collect();
        (it.histogram.count(), [500, 900, 999].map(|share| it.histogram.quantile(share)), slowest)
    };
    replay
        .tree
        .nodes()
        .iter()
        .map(|node| node.durations.as_deref().map(figures).unwrap_or_default())
        .collect()
}

#[test]
fn condensed_events_give_the_same_profile() {
    let mut halved = 0;
    for seed in 0..30 {
        let (pieces, shape) =
            (pieces(seed), Shape { max_depth: [256, 3][seed as usize % 2], node_per_call: false });
        let whole = replay(shape, 1000, stored(&pieces, Form::Whole), false);
        for (form, folded) in
            [(Form::Condensed, false), (Form::Both, false), (Form::Both, true), (Form::Whole, true)]
        {
            let other = replay(shape, 1000, stored(&pieces, form), folded);
            assert!(figures(&other) == figures(&whole), "seed {seed}, {form:?}");
            assert!(distributions(&other) == distributions(&whole), "seed {seed}, {form:?}");
            assert_eq!((other.tree.too_deep, other.thread_count), (whole.tree.too_deep, whole.thread_count));
        }
        halved +=
            u32::from(stored(&pieces, Form::Condensed).weight < stored(&pieces, Form::Whole).weight / 2);
    }
    assert!(halved >= 4, "only {halved} were condensed to less than half");
}

#[test]
fn the_spread_of_long_and_even_calls_survives_the_change_from_ticks_to_time() {
    let mut words = long(Kind::THREAD_START, 0, 0, &codec::to_words(&Thread::default()));
    for call in 0..1000 {
        let begin = call * 4_000_000;
        words.extend([
            record::short(record::BEGIN, 1, begin),
            record::short(record::END, 0, begin + 3_000_000 + call % 2 * 54),
        ]);
    }
    let replay = replay(Shape::default(), 2700, stored(&[words], Form::Condensed), false);
    let values = replay.tree.nodes()[1].inclusive.values(1000);
    assert!(replay.gap.is_some() && (values.mean() - 1_111_121.1).abs() < 0.1, "{values:?}");
    assert!((values.variance().sqrt() - 10.0).abs() < 0.01 && values.max - values.min == 20.0, "{values:?}");
}

#[test]
fn the_slowest_calls_keep_their_times_through_the_change_from_ticks() {
    let mut words = long(Kind::THREAD_START, 0, 0, &codec::to_words(&Thread::default()));
    for call in 0..1000 {
        let (begin, ticks) = (call * 100_000, 2000 + call * 37 % 1000 * 20);
        words.extend([record::short(record::BEGIN, 1, begin), record::short(record::END, 0, begin + ticks)]);
    }
    let replay = replay(Shape::default(), 2000, stored(&[words], Form::Condensed), false);
    let durations = replay.tree.nodes()[1].durations.as_ref().unwrap();
    let slowest = Vec::from_iter(durations.slowest.iter().map(|it| (it.ns, it.begin_ns / 50_000)));
    assert_eq!((replay.gap.is_some(), slowest), (true, vec![(10_990, 27), (10_980, 54), (10_970, 81)]));
    assert!(durations.histogram.quantile(990).unwrap().abs_diff(10_890) < 10_890 / 50);
}

#[test]
fn paths_past_the_memory_for_distributions_keep_their_counts_and_have_none() {
    let mut words = long(Kind::THREAD_START, 0, 0, &codec::to_words(&Thread::default()));
    let (begin, end) = (|name| record::short(record::BEGIN, name, 0), record::short(record::END, 0, 0));
    for outer in 0..NAMES as u32 - 10 {
        words.push(begin(outer));
        words.extend((0..300).flat_map(|inner| [begin(inner), end]).chain([end]));
    }
    let replay = replay(Shape::default(), 1000, stored(&[words], Form::Whole), true);
    let nodes = &replay.tree.nodes()[1..];
    let kept = nodes.iter().filter(|node| node.durations.is_some()).count();
    assert!(nodes.iter().all(|node| node.slices == 1) && nodes.len() == 390 * 301);
    assert!((DISTRIBUTION_BYTES / 400..DISTRIBUTION_BYTES / 200).contains(&kept), "{kept}");
}

#[test]
fn a_clock_that_steps_back_costs_no_call_and_makes_no_time() {
    let mut words = long(Kind::THREAD_START, 0, 0, &codec::to_words(&Thread::default()));
    for at in 0..4000 {
        let stamp = 1000 + 100 * at - if at % 101 == 100 { 150 } else { 0 };
        words.push(if at % 4 < 2 {
            record::short(record::BEGIN, 1, stamp)
        } else {
            record::short(record::END, 0, stamp)
        });
    }
    let replay = replay(Shape::default(), 1000, stored(&[words], Form::Condensed), false);
    let [_, outer, inner] = replay.tree.nodes() else { panic!("{:?}", replay.tree) };
    assert_eq!((outer.slices, inner.slices, replay.gap.is_some()), (1000, 1000, true));
    assert!(outer.inclusive.max <= 450 && outer.exclusive.max <= 450 && inner.inclusive.max <= 250);
}

/// The slices and the time of each path.
fn paths(replay: &Replay) -> BTreeMap<Vec<u32>, (u64, u64)> {
    let mut paths = Vec::<Vec<u32>>::new();
    for node in replay.tree.nodes() {
        let above = if node.parent == NO_NODE { &[][..] } else { &paths[node.parent as usize] };
        paths.push([above, &[node.label]].concat());
    }
    paths.into_iter().zip(replay.tree.nodes().iter().map(|node| (node.slices, node.inclusive.sum))).collect()
}

#[test]
fn a_skipped_stretch_counts_what_it_lacks_and_leaves_the_rest_in_place() {
    for seed in 0..30 {
        let pieces = pieces(seed);
        let (from, to) = (pieces.len() / 3, pieces.len() * 2 / 3 + 1);
        let mut batch = stored(&pieces[..from], Form::Whole);
        let mut skipped = Skipped::new(pieces[..from].concat().len() as u64);
        pieces[from..to].iter().for_each(|words| skipped.extend(words));
        batch.skipped(1, &skipped);
        let rest =
            Piece { ring: 1, position: skipped.position + skipped.length, words: &pieces[to..].concat() };
        batch.events(rest, Form::Whole, &mut Scratch::default());
        let kept = paths(&replay(Shape::default(), 1000, batch, false));
        let whole = paths(&replay(Shape::default(), 1000, stored(&pieces, Form::Whole), false));
        for (path, (slices, ns)) in &kept {
            let (all, all_ns) = whole[path];
            assert!(
                *slices < all && *ns <= all_ns || (*slices, *ns) == (all, all_ns),
                "seed {seed}, {path:?}"
            );
        }
        let count = |paths: &BTreeMap<_, (u64, u64)>| paths.values().map(|it| it.0).sum::<u64>();
        assert_eq!(count(&kept) + skipped.lost_regions, count(&whole), "seed {seed}");
        assert!(skipped.lost_regions > 0 && skipped.records().len() < 100);
    }
}
