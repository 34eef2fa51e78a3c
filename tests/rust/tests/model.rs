//! Holds the trace and the profile against a simple model, over random sequences of calls.
//!
//! The trace is decoded with Perfetto's full schema.

use std::collections::{BTreeMap, HashMap};
use std::ffi::CStr;
use std::path::Path;

use omnitrace::{Region, Run, Session};
use omnitrace_capi::direct::{omnitrace_pop_region, omnitrace_push_region};
use perfetto_protos::trace::Trace;
use perfetto_protos::track_event::track_event::Type;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use protobuf::Message;

const NAMES: [&CStr; 3] = [c"a", c"b", c"c"];
/// Enough regions to fill more than one of the smallest segments.
const BURST: u64 = 3000;

#[derive(Clone, Debug)]
enum Call {
    Guard(usize),
    Push(usize),
    Pop(usize),
    /// Of the guard at this index, modulo their number.
    Drop(usize),
    Forget(usize),
    Burst,
}

/// A name that begins, or an end.
type Event = Option<&'static str>;

#[derive(Default)]
struct Model {
    /// Each open region's name and the index of its begin.
    open: Vec<(&'static str, usize)>,
    events: Vec<Event>,
    counts: BTreeMap<Vec<&'static str>, u64>,
}

impl Model {
    fn begin(&mut self, name: &'static str) -> usize {
        self.open.push((name, self.events.len()));
        self.events.push(Some(name));
        *self.counts.entry(self.open.iter().map(|open| open.0).collect()).or_default() += 1;
        self.events.len() - 1
    }

    /// Ends the innermost region that `matches`, and those inside it.
    fn end(&mut self, matches: impl Fn(&(&str, usize)) -> bool) -> bool {
        let depth = self.open.iter().rposition(matches);
        self.events.extend(self.open.drain(depth.unwrap_or(self.open.len())..).map(|_| None));
        depth.is_some()
    }
}

fn play(calls: &[Call], folder: &Path, settings: &[(&str, &str)]) -> (Model, Run) {
    let builder = Session::builder().output_path(folder).set("VERBOSE", -1).set("SUPPRESS_CONFIG", true);
    let session = settings.iter().fold(builder, |it, (key, value)| it.set(key, value)).start().unwrap();
    let (mut model, mut guards) = (Model::default(), Vec::<(Region, usize)>::new());
    let text = |name: usize| NAMES[name].to_str().unwrap();
    for call in calls {
        match *call {
            Call::Guard(name) => guards.push((omnitrace::region(text(name)), model.begin(text(name)))),
            Call::Push(name) => {
                // SAFETY: the name is a C string.
                assert_eq!(unsafe { omnitrace_push_region(NAMES[name].as_ptr()) }, 0);
                model.begin(text(name));
            }
            Call::Pop(name) => {
                // SAFETY: as above.
                let code = unsafe { omnitrace_pop_region(NAMES[name].as_ptr()) };
                assert_eq!(code, if model.end(|open| open.0 == text(name)) { 0 } else { 2 });
            }
            Call::Drop(_) | Call::Forget(_) if guards.is_empty() => {}
            Call::Drop(index) => {
                let (_, begin) = guards.remove(index % guards.len());
                model.end(|open| open.1 == begin);
            }
            Call::Forget(index) => std::mem::forget(guards.remove(index % guards.len())),
            Call::Burst => (0..BURST).for_each(|_| {
                drop(omnitrace::region!("burst"));
                model.begin("burst");
                model.end(|_| true);
            }),
        }
    }
    while model.end(|_| true) {}
    (model, session.finish().unwrap())
}

/// The thread's slice events with their times, and whether the trace has a gap.
fn read_trace(run: &Run) -> (Vec<(Event, u64)>, bool) {
    let trace = Trace::parse_from_bytes(&std::fs::read(&run.files()[0]).unwrap()).unwrap();
    let (mut names, mut clocks) = (HashMap::new(), HashMap::new());
    let (mut events, mut gap) = (Vec::new(), false);
    for packet in &trace.packet {
        for name in &packet.interned_data.event_names {
            names.insert(name.iid(), ["a", "b", "c", "burst"].into_iter().find(|it| *it == name.name()));
        }
        let sequence = packet.trusted_packet_sequence_id();
        if packet.clock_snapshot().clocks.iter().any(|clock| clock.is_incremental()) {
            clocks.insert(sequence, 0);
        }
        let now = clocks.get_mut(&sequence).map_or(packet.timestamp(), |now| {
            *now += packet.timestamp();
            *now
        });
        let event = packet.track_event();
        match event.type_() {
            Type::TYPE_SLICE_BEGIN | Type::TYPE_SLICE_END if event.has_track_uuid() => gap = true,
            Type::TYPE_SLICE_BEGIN => events.push((names[&event.name_iid()], now)),
            Type::TYPE_SLICE_END => events.push((None, now)),
            _ => {}
        }
    }
    (events, gap)
}

/// The inclusive and the self time of each path. The events must nest.
fn times(events: &[(Event, u64)]) -> BTreeMap<Vec<&'static str>, [i64; 2]> {
    let (mut times, mut path, mut begins) = (BTreeMap::<_, [i64; 2]>::new(), Vec::new(), Vec::new());
    for &(event, ns) in events {
        if let Some(name) = event {
            path.push(name);
            begins.push(ns);
            continue;
        }
        let ns = (ns - begins.pop().unwrap()) as i64;
        times.entry(path.clone()).or_default().iter_mut().for_each(|time| *time += ns);
        path.pop();
        times.entry(path.clone()).or_default()[1] -= ns;
    }
    assert!(path.is_empty());
    times
}

/// Returns whether the journal was folded.
fn check(calls: &[Call], settings: &[(&str, &str)]) -> bool {
    let folder = tempfile::tempdir().unwrap();
    let (model, run) = play(calls, folder.path(), settings);
    let tree = run.call_tree();
    assert_eq!(tree.nodes().len(), model.counts.len());
    for (path, &count) in &model.counts {
        assert_eq!(tree.find(path).map(|node| node.count()), Some(count), "{path:?}");
    }
    if settings.contains(&("PROFILE", "on")) {
        let mut entries = std::fs::read_dir(run.folder().unwrap()).unwrap();
        return entries.any(|entry| entry.unwrap().path().join("snapshot").exists());
    }
    let (events, gap) = read_trace(&run);
    let times = times(&events);
    if gap {
        let mut all = model.events.iter();
        assert!(events.iter().all(|(event, _)| all.any(|other| other == event)), "not a subsequence");
        assert!(times.keys().all(|path| path.is_empty() || model.counts.contains_key(path)));
    } else {
        assert!(events.iter().map(|event| event.0).eq(model.events));
        for path in model.counts.keys() {
            let node = tree.find(path).unwrap();
            assert_eq!([node.inclusive_time(), node.self_time()].map(|it| it.as_nanos() as i64), times[path]);
        }
    }
    gap
}

#[test]
fn the_trace_and_the_profile_follow_the_model() {
    let small = ("PERFETTO_BUFFER_SIZE_KB", "1");
    let variants: [(&[_], _, _); 5] = [
        (&[], 60, 0),
        (&[("CLOCK", "monotonic")], 10, 0),
        (&[small], 5, 5),
        (&[small, ("PERFETTO_FILL_POLICY", "ring_buffer")], 5, 5),
        (&[small, ("PROFILE", "on")], 20, 2),
    ];
    for (settings, cases, bursts) in variants {
        let call = prop_oneof![
            4 => (0..NAMES.len()).prop_map(Call::Guard),
            3 => (0..NAMES.len()).prop_map(Call::Push),
            3 => (0..NAMES.len()).prop_map(Call::Pop),
            3 => (0..64usize).prop_map(Call::Drop),
            1 => (0..64usize).prop_map(Call::Forget),
            bursts => Just(Call::Burst),
        ];
        let config = Config { cases, failure_persistence: None, max_shrink_iters: 200, ..Config::default() };
        let mut runner = TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
        let folded = std::cell::Cell::new(false);
        let outcome = runner.run(&proptest::collection::vec(call, 0..120), |calls| {
            folded.set(check(&calls, settings) | folded.get());
            Ok(())
        });
        outcome.unwrap_or_else(|error| panic!("{settings:?}: {error}"));
        assert_eq!(folded.get(), bursts > 0, "{settings:?}");
    }
}
