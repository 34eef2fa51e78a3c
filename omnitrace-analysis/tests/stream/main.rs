//! The stream, and the critical path through it.

mod mpi;
mod script;

use std::fs;

use omnitrace_analysis::critical_path::{self, CriticalPath};
use omnitrace_analysis::findings::Diagnosis;
use omnitrace_analysis::stream::{self, Actor, Awaited, Cause, Kind, Stream, ThreadId};
use omnitrace_analysis::{Run, Runs, Timelines};
use omnitrace_journal::format::attachment::Value::{self, Flow, FlowEnd};
use omnitrace_journal::format::device_order::DeviceOrder::*;
use omnitrace_journal::format::header::Header;
use omnitrace_journal::format::record::Kind as Record;
use tempfile::TempDir;

use crate::script::Script;

fn run_in(folder: &TempDir) -> Run {
    Runs::find(folder.path()).unwrap().newest
}

fn stream_of(script: &Script, end_ns: u64, keep: fn(&Kind) -> bool) -> Stream {
    let folder = TempDir::new().unwrap();
    script.write(folder.path(), &Header::default(), end_ns);
    Stream::of(&run_in(&folder), keep).unwrap()
}

/// Each wait's thread, kind, begin, end and cause.
fn waits(script: &Script) -> Vec<(u32, Awaited, [u64; 2], Option<Cause>)> {
    let events = stream_of(script, 1000, |kind| matches!(kind, Kind::Wait(_))).events().unwrap();
    let described = events.map(Result::unwrap).map(|event| match event.kind {
        Kind::Wait(wait) => (wait.thread, wait.awaited, [event.ns, event.end_ns()], wait.cause),
        other => panic!("{other:?} was not wanted"),
    });
    described.collect()
}

fn by_thread(thread: u32, ns: u64) -> Option<Cause> {
    Some(Cause { ns, by: Actor::Thread(ThreadId { process: 0, thread }) })
}

/// Asserts the names along the critical path, each with the time at which it ends.
#[track_caller]
fn assert_path(script: &Script, wanted: &[(&str, u64)]) {
    let end_ns = wanted[wanted.len() - 1].1;
    let folder = TempDir::new().unwrap();
    script.write(folder.path(), &Header::default(), end_ns);
    let run = run_in(&folder);
    let timelines = Timelines::read(&run, critical_path::needs, || ()).unwrap();
    let mut pieces = Vec::<(String, u64)>::new();
    let add = |name: &str, from, to| {
        assert_eq!(from, pieces.last().map_or(0, |last| last.1));
        pieces.pop_if(|last| last.0 == name);
        pieces.push((name.into(), to));
    };
    CriticalPath::find(&timelines).unwrap().pieces(add).unwrap();
    assert_eq!(Vec::from_iter(pieces.iter().map(|it| (&*it.0, it.1))), wanted);
}

#[test]
fn the_threads_of_1024_ranks_on_two_clocks_come_in_one_order_without_a_file_for_each() {
    let (folder, mut state) = (TempDir::new().unwrap(), 7u64);
    // Each region's begin, end, process, thread, depth and name.
    let mut wanted = Vec::<(u64, u64, u32, u32, u32, &str)>::new();
    let mut random = |below: u64| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) % below
    };
    for rank in 0..1024 {
        // The clock of the second host is this far ahead.
        let (ahead, mut script) = (u64::from(rank % 2) * 50_000, Script::default());
        for thread in 0..2 {
            let (mut ns, mut open) = (0, Vec::new());
            for step in 0..300 {
                ns += random(3);
                if !open.is_empty() && (random(2) == 0 || open.len() >= 300 - step) {
                    let at: usize = open.pop().unwrap();
                    wanted[at].1 = ns;
                    script.event(thread, Record::END, "field", ns + ahead, &[]);
                } else {
                    let name = ["a", "b", "c"][random(3) as usize];
                    script.event(thread, Record::BEGIN, name, ns + ahead, &[]);
                    wanted.push((ns, 1000, rank, thread, open.len() as u32, name));
                    open.push(wanted.len() - 1);
                }
            }
        }
        let (boot, start_unix_ns) = (ahead.to_string(), 1 << 60);
        let header = Header { rank: Some(rank), boot, start_ns: ahead, start_unix_ns, ..Header::default() };
        script.write(folder.path(), &header, 1000 + ahead);
    }
    wanted.sort_by_key(|region| region.0);

    let stream = Stream::of(&run_in(&folder), |kind| matches!(kind, Kind::Region { .. })).unwrap();
    let events = stream.events().unwrap();
    let targets =
        fs::read_dir("/proc/self/fd").unwrap().filter_map(|it| fs::read_link(it.unwrap().path()).ok());
    let targets = Vec::from_iter(targets);
    assert!(!targets.iter().any(|target| target.starts_with(folder.path())));
    // The other tests of this process have files too, and its own output may be a deleted one.
    let spilled = targets.iter().filter(|target| target.to_string_lossy().ends_with("(deleted)")).count();
    assert!((1..32).contains(&spilled), "{targets:?}");
    let found = events.map(Result::unwrap).map(|event| match event.kind {
        Kind::Region { thread, depth, .. } => {
            (event.ns, event.end_ns(), event.process, thread, depth, &*stream.names[event.name].text)
        }
        other => panic!("{other:?} was not wanted"),
    });
    assert!(found.eq(wanted));
}

#[test]
fn a_region_has_the_fields_of_both_its_ends_and_late_work_stands_where_it_began() {
    let mut script = Script::default();
    script.event(0, Record::BEGIN, "outer", 10, &[Value::Uint(u64::MAX), Flow(1)]);
    script.event(0, Record::MARK, "mark", 30, &[]);
    script.event(0, Record::END, "outer", 40, &[Value::Text(b"done")]);
    script.event(0, Record::BEGIN, "open", 50, &[]);
    script.work("queue", "kernel", [20, 60], 1);
    let stream = stream_of(&script, 100, |kind| !matches!(kind, Kind::ThreadEnd { .. }));
    let events = Vec::from_iter(stream.events().unwrap().map(Result::unwrap));
    let times = Vec::from_iter(events.iter().map(|it| (&*stream.names[it.name].text, it.ns, it.end_ns())));
    assert_eq!(times, [("outer", 10, 40), ("kernel", 20, 60), ("mark", 30, 30), ("open", 50, 100)]);
    let values = Vec::from_iter(events[0].fields.iter().map(|field| field.1.clone()));
    assert_eq!(values, [stream::Value::Integer(u64::MAX.into()), stream::Value::Text("done".into())]);
    assert!(matches!(events[1].kind, Kind::Work(work) if work.launch == by_thread(0, 10)));
    assert_eq!(events[2].kind, Kind::Mark { thread: 0, depth: 1, titled: false });
    assert_eq!(events[3].kind, Kind::Region { thread: 0, depth: 0, complete: false });
}

#[test]
fn only_a_wrapper_s_region_is_a_wait() {
    let calls = [
        ("mpi/MPI_Recv", Some(Awaited::Message)),
        ("mpi/MPI_Allreduce", Some(Awaited::Collective)),
        ("mpi/MPI_Irecv", None),
        ("pthread/pthread_mutex_lock", Some(Awaited::Lock)),
        ("pthread/pthread_barrier_wait", Some(Awaited::Barrier)),
        ("ompt/ompt_sync_region_barrier_implicit", Some(Awaited::Barrier)),
        ("ompt/ompt_sync_region_taskwait", Some(Awaited::Tasks)),
        ("cuda_api/cudaDeviceSynchronize", Some(Awaited::Device)),
        ("rocm_hip/hipMemcpy", Some(Awaited::Device)),
        ("cuda_api/cudaLaunchKernel", None),
    ];
    for (name, awaited) in calls {
        let mut script = Script::default();
        script.region(0, name, [10, 20], &[]);
        script.region(0, name.split_once('/').unwrap().1, [30, 40], &[]);
        assert_eq!(waits(&script), Vec::from_iter(awaited.map(|it| (0, it, [10, 20], None))), "{name}");
    }
}

/// The main thread starts two others, works, joins both, and ends with a tail.
fn joins() -> Script {
    let mut script = Script::default();
    for (thread, name, from, to) in [(1, "long", 10, 500), (2, "short", 20, 200)] {
        script.region(0, "pthread/pthread_create", [from, from + 5], &[Flow(thread.into())]);
        script.event(thread, Record::MARK, "pthread/thread start", from + 8, &[FlowEnd(thread.into())]);
        script.region(thread, name, [from + 10, to], &[]);
        script.event(thread, Record::MARK, "pthread/thread end", to + 1, &[Flow(10 + u64::from(thread))]);
    }
    script.region(0, "meanwhile", [30, 100], &[]);
    for (flow, from, to) in [(11, 100, 510), (12, 520, 530)] {
        script.event(0, Record::BEGIN, "pthread/pthread_join", from, &[]);
        script.event(0, Record::MARK, "pthread/thread joined", to, &[FlowEnd(flow)]);
        script.event(0, Record::END, "pthread/pthread_join", to, &[]);
    }
    script.region(0, "tail", [530, 600], &[]);
    script
}

#[test]
fn a_join_has_a_cause_only_if_the_thread_ended_during_it() {
    let wanted = [
        (1, Awaited::Start, [0, 18], by_thread(0, 10)),
        (2, Awaited::Start, [0, 28], by_thread(0, 20)),
        (0, Awaited::Join, [100, 510], by_thread(1, 501)),
        (0, Awaited::Join, [520, 530], None),
    ];
    assert_eq!(waits(&joins()), wanted);
    let path = [
        ("(before pthread_create)", 10),
        ("(before thread start)", 18),
        ("(between thread start and long)", 20),
        ("long", 500),
        ("(between long and thread end)", 501),
        ("pthread_join", 510),
        ("(between pthread_join and pthread_join)", 520),
        ("pthread_join", 530),
        ("tail", 600),
    ];
    assert_path(&joins(), &path);
}

#[test]
fn a_flow_whose_id_is_used_again_ends_the_wait_that_follows_it_unless_that_was_work() {
    let mut script = Script::default();
    for (round, sent) in [(0, 95), (100, 198), (200, 220)] {
        script.region(1, "produce", [round, sent], &[]);
        script.event(1, Record::MARK, "sent", sent, &[Flow(5)]);
        script.region(0, "receive", [round, round + 100], &[]);
        script.event(0, Record::MARK, "received", round + 100, &[FlowEnd(5)]);
    }
    let causes = Vec::from_iter(waits(&script).into_iter().map(|wait| (wait.1, wait.3)));
    assert_eq!(causes, [by_thread(1, 95), by_thread(1, 198), None].map(|cause| (Awaited::Flow, cause)));
    let between = "(between produce and produce)";
    assert_path(&script, &[("produce", 95), (between, 100), ("produce", 198), ("receive", 300)]);
}

#[test]
fn the_path_goes_through_a_queue_back_to_the_launch_that_started_it() {
    let mut script = Script::default();
    let us = |times: [u64; 2]| times.map(|it| it * 1000);
    for (launch, from) in [(1, 0), (2, 10), (3, 20)] {
        script.region(0, "cuda_api/cudaLaunchKernel", us([from + 5, from + 10]), &[Flow(launch)]);
    }
    script.region(0, "cuda_api/cudaDeviceSynchronize", us([30, 310]), &[]);
    script.work("one", "second", us([201, 300]), 2);
    script.work("other", "beside", us([40, 250]), 3);
    script.work("one", "first", us([15, 200]), 1);
    let idle = "(waiting for the device)";
    let path = [("(before cudaLaunchKernel)", 5), (idle, 15), ("first", 200), (idle, 201), ("second", 300)];
    let path = path.into_iter().chain([("cudaDeviceSynchronize", 310)]).map(|(name, end)| (name, end * 1000));
    assert_path(&script, &Vec::from_iter(path));
}

/// Another queue keeps ending work: a little later than what is awaited, and inside calls that have nothing to wait for.
#[test]
fn the_path_follows_what_the_calls_say_of_queues_and_events() {
    let mut script = Script::default();
    let us = |times: [u64; 2]| times.map(|it| it * 1000);
    let [one, two] = ["one", "two"].map(|it| script.name(it));
    let mut call = |name, times, value: Value<'_>| script.region(0, name, us(times), &[value]);
    call("cuda_api/cudaLaunchKernel", [1, 2], Flow(9));
    call("cuda_api/cudaLaunchKernel", [5, 6], Flow(1));
    call("cuda_api/cudaEventRecord", [6, 7], Value::Fact(&Records { event: 4, queue: one }.words()));
    call("cuda_api/cudaStreamWaitEvent", [7, 8], Value::Fact(&QueueAwaits { event: 4, queue: two }.words()));
    call("cuda_api/cudaLaunchKernel", [8, 9], Flow(2));
    call("cuda_api/cudaStreamSynchronize", [10, 1010], Value::Fact(&AwaitsQueue { queue: two }.words()));
    call("cuda_api/cudaEventSynchronize", [1010, 1020], Value::Fact(&AwaitsEvent { event: 4 }.words()));
    call("cuda_api/cudaMemcpyAsync", [1020, 1030], Flow(3));
    script.work("one", "produce", us([15, 500]), 1);
    script.work("two", "consume", us([510, 1000]), 2);
    script.work("one", "Copy", us([1035, 1040]), 3);
    for times in [[11, 505], [505, 1005], [1005, 1015], [1015, 1025]] {
        script.work("other", "chatter", us(times), 9);
    }
    let idle = "(waiting for the device)";
    let path = [
        ("(before cudaLaunchKernel)", 1),
        ("cudaLaunchKernel", 2),
        ("(between cudaLaunchKernel and cudaLaunchKernel)", 5),
        (idle, 15),
        ("produce", 500),
        (idle, 510),
        ("consume", 1000),
        ("cudaStreamSynchronize", 1010),
        ("cudaEventSynchronize", 1020),
        ("cudaMemcpyAsync", 1030),
    ];
    assert_path(&script, &path.map(|(name, end)| (name, end * 1000)));
}

#[test]
fn marked_steps_leave_out_the_warm_up_and_what_follows_them() {
    let (mut script, folder) = (Script::default(), TempDir::new().unwrap());
    for step in 0..12 {
        script.work("one", "model", [step * 1000 + 100, step * 1000 + 700], step + 1);
        if step < 10 {
            script.event(0, Record::MARK, "step/step", step * 1000 + 900, &[]);
        }
    }
    script.write(folder.path(), &Header::default(), 20_000);
    let run = run_in(&folder);
    let timelines = Timelines::read(&run, critical_path::needs, || ()).unwrap();
    let device = Diagnosis::of(&timelines).unwrap().gpus.devices.into_values().next().unwrap();
    assert_eq!((device.time, device.steps, device.busy_ns), (900..9900, 9, 9 * 600));
}
