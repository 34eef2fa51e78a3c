//! What the played programs do not have: flows, sleeps, tasks, background threads and a full queue.

use omnitrace_analysis::what_if::Prediction;
use omnitrace_journal::format::attachment::Value::{self, Flow, FlowEnd};
use omnitrace_journal::format::fact::{Fact, Primitive, Release};
use omnitrace_journal::format::header::Header;
use omnitrace_journal::format::record::Kind;
use tempfile::TempDir;

use crate::script::Script;

fn ask(script: &Script, end_ns: u64, changes: &[(&str, u64)]) -> Result<Prediction, String> {
    let folder = TempDir::new().unwrap();
    script.write(folder.path(), &Header::default(), end_ns);
    crate::ask(&folder, changes)
}

fn length(script: &Script, end_ns: u64, changes: &[(&str, u64)]) -> u64 {
    ask(script, end_ns, changes).unwrap().predicted_ns
}

/// Thread 1 starts at 2.
fn create(script: &mut Script) {
    script.region(0, "pthread/pthread_create", [1, 2], &[Flow(1)]);
    let started = Fact::Started { tid: 101 }.words();
    script.event(1, Kind::MARK, "pthread/thread start", 2, &[FlowEnd(1), Value::Fact(&started)]);
}

fn join(script: &mut Script, ended_ns: u64, [ns, end_ns]: [u64; 2]) {
    script.event(1, Kind::MARK, "pthread/thread end", ended_ns, &[Flow(2)]);
    script.event(0, Kind::BEGIN, "pthread/pthread_join", ns, &[]);
    script.event(0, Kind::MARK, "pthread/thread joined", end_ns, &[FlowEnd(2)]);
    script.event(0, Kind::END, "pthread/pthread_join", end_ns, &[]);
}

fn wait(
    script: &mut Script,
    thread: u32,
    name: &str,
    on: Primitive,
    [ns, end_ns]: [u64; 2],
    end: &[Value<'_>],
) {
    script.event(thread, Kind::BEGIN, name, ns, &[Value::Fact(&Fact::Waits { on, object: 7 }.words())]);
    script.event(thread, Kind::END, name, end_ns, end);
}

#[test]
fn a_region_shrinks_with_those_in_it_but_not_with_its_waits_and_recursion_counts_once() {
    let mut script = Script::default();
    script.event(0, Kind::BEGIN, "outer", 100, &[]);
    script.region(0, "outer", [100, 300], &[]);
    script.region(0, "inner", [300, 700], &[]);
    wait(&mut script, 0, "pthread/pthread_cond_timedwait", Primitive::Condition, [700, 800], &[]);
    script.event(0, Kind::END, "outer", 900, &[]);
    assert_eq!(length(&script, 1000, &[("outer", 50)]), 1000 - 350);
    assert_eq!(length(&script, 1000, &[("outer", 50), ("inner", 50)]), 1000 - 350 - 100);
    assert_eq!(ask(&script, 1000, &[("outer", 0)]).unwrap().found[0].total_ns, 800);
}

#[test]
fn a_consumer_keeps_its_own_work_when_its_flows_come_sooner() {
    for is_marked in [false, true] {
        let mut script = Script::default();
        for step in 0..10 {
            let ns = 1000 * (step + 1);
            script.region(1, "produce", [ns - 1000, ns], &[]);
            script.event(1, Kind::MARK, "send", ns, &[Flow(step + 1)]);
            if is_marked {
                script.region(0, "receive", [if step == 0 { 0 } else { ns - 400 }, ns + 1], &[]);
            }
            script.region(0, "consume", [ns + 1, ns + 600], &[FlowEnd(step + 1)]);
        }
        assert_eq!(length(&script, 10_600, &[("produce", 20)]), 8600);
        assert_eq!(length(&script, 10_600, &[("produce", 90)]), 100 + 6000);
        assert_eq!(length(&script, 10_600, &[("consume", 100)]), 10_001);
    }
}

#[test]
fn a_flow_that_began_long_before_its_end_is_needed_too() {
    let mut script = Script::default();
    script.region(1, "produce", [0, 400], &[]);
    script.event(1, Kind::MARK, "send", 400, &[Flow(1)]);
    script.region(0, "prepare", [0, 1000], &[]);
    script.region(0, "consume", [1000, 1100], &[FlowEnd(1)]);
    assert_eq!(length(&script, 1100, &[("prepare", 90)]), 500);
}

#[test]
fn a_thread_that_finds_its_lock_free_need_not_wake() {
    let mut script = Script::default();
    create(&mut script);
    script.region(1, "hold", [2, 1002], &[]);
    script.region(0, "prepare", [2, 500], &[]);
    let let_go = Fact::LetGo(Release { tid: 101, ago_ns: 98 }).words();
    wait(&mut script, 0, "pthread/pthread_mutex_lock", Primitive::Lock, [500, 1100], &[Value::Fact(&let_go)]);
    assert_eq!([20, 100].map(|percent| length(&script, 1200, &[("hold", percent)])), [1000, 600]);
}

#[test]
fn a_task_that_interrupts_a_barrier_does_not_end_the_round() {
    const BARRIER: &str = "ompt/ompt_sync_region_barrier_implicit";
    let mut script = Script::default();
    create(&mut script);
    wait(&mut script, 0, BARRIER, Primitive::Barrier, [10, 20], &[Value::Resumed]);
    script.region(0, "task", [20, 1020], &[]);
    wait(&mut script, 0, BARRIER, Primitive::Barrier, [1020, 1030], &[]);
    script.region(1, "loop", [2, 15], &[]);
    wait(&mut script, 1, BARRIER, Primitive::Barrier, [15, 1030], &[]);
    script.region(1, "after", [1030, 1500], &[]);
    join(&mut script, 1500, [1030, 1510]);
    assert_eq!(length(&script, 1510, &[("task", 50)]), 1010);
}

#[test]
fn a_background_thread_ends_when_it_is_told_to_unless_it_had_ended_by_itself() {
    for (ended_ns, wanted_ns) in [(1010, 120), (1001, 120), (700, 718)] {
        let mut script = Script::default();
        create(&mut script);
        script.region(0, "solve", [2, 1002], &[]);
        join(&mut script, ended_ns, [1002, 1020]);
        assert_eq!(length(&script, 1020, &[("solve", 90)]), wanted_ns);
    }
}

#[test]
fn a_thread_that_only_wakes_by_a_timer_limits_nothing_and_one_that_also_works_is_doubted() {
    for (work_ns, wanted_ns, is_doubted) in [(0, 120, false), (100, 718, true)] {
        let mut script = Script::default();
        create(&mut script);
        script.region(0, "solve", [2, 1002], &[]);
        script.region(1, "flush", [2, 2 + work_ns], &[]);
        wait(&mut script, 1, "pthread/pthread_cond_timedwait", Primitive::Condition, [2 + work_ns, 700], &[]);
        join(&mut script, 700, [1002, 1020]);
        let prediction = ask(&script, 1020, &[("solve", 90)]).unwrap();
        let has_doubt = prediction.notes.iter().any(|it| it.contains("thread 1 only passes the time"));
        assert_eq!((prediction.predicted_ns, has_doubt), (wanted_ns, is_doubted));
    }
}

#[test]
fn threads_without_any_recorded_wait_get_no_prediction() {
    let mut script = Script::default();
    script.region(0, "all", [0, 1000], &[]);
    script.region(1, "work", [10, 990], &[]);
    assert!(
        ask(&script, 1000, &[("work", 50)]).err().unwrap().contains("no waits between threads were recorded")
    );
}

#[test]
fn a_launch_that_waits_for_room_in_the_queue_returns_sooner_with_faster_kernels() {
    const ROOM: u64 = 1000;
    let (mut script, mut ns) = (Script::default(), 0);
    let end_of = |kernel: u64| 10 + 1000 * (kernel + 1);
    for kernel in 0..5 * ROOM {
        let end_ns = kernel.checked_sub(ROOM).map_or(ns, end_of).max(ns) + 10;
        script.region(0, "cuda_api/cudaLaunchKernel", [ns, end_ns], &[Flow(kernel + 1)]);
        script.work("queue", "device/model", [end_of(kernel) - 1000, end_of(kernel)], kernel + 1);
        ns = end_ns;
    }
    script.region(0, "cuda_api/cudaDeviceSynchronize", [ns, 5_000_020], &[]);
    assert_eq!(length(&script, 5_000_020, &[("model", 50)]), 2_500_020);
}
