//! Predictions for runs whose answers are known exactly.

mod program;
mod random;
#[allow(dead_code, reason = "the stream's tests use the rest")]
#[path = "../stream/script.rs"]
mod script;
mod threads;

use std::fs;

use omnitrace_analysis::what_if::{self, Change, Prediction, Subject};
use omnitrace_analysis::{Runs, Timelines};
use omnitrace_journal::format::fact::Pattern;
use tempfile::TempDir;

use crate::program::Op::{self, *};
use crate::program::{Played, US};

fn ask(folder: &TempDir, changes: &[(&str, u64)]) -> Result<Prediction, String> {
    let run = Runs::find(folder.path()).unwrap().newest;
    let changes = Vec::from_iter(changes.iter().map(|it| Change { name: it.0.into(), percent: it.1 as f64 }));
    Prediction::of(&Timelines::read(&run, what_if::needs, || ()).unwrap(), &changes)
        .map_err(|it| it.to_string())
}

/// Asserts that the prediction is what the changed program takes, and that its path is as long.
#[track_caller]
fn predicted(ranks: usize, program: &[Op], changes: &[(&str, u64)]) -> Prediction {
    let prediction = ask(&Played::new(ranks, program, &[]).write(), changes).unwrap();
    assert_eq!(
        prediction.predicted_ns,
        Played::new(ranks, program, changes).elapsed_ns(),
        "{changes:?} {program:?}"
    );
    let path_ns: u64 = prediction.path.iter().map(|it| it.ns).sum();
    assert!(path_ns.abs_diff(prediction.predicted_ns) < 10, "{:?} {changes:?} {program:?}", prediction.path);
    prediction
}

/// To the nearest hundred, which hides the calls' own time.
fn saved_us(prediction: &Prediction) -> u64 {
    (prediction.elapsed_ns - prediction.predicted_ns + 50 * US) / (100 * US) * 100
}

fn successor(prediction: &Prediction) -> Option<(&str, &str)> {
    prediction.successor.as_ref().map(|it| (&*it.name, &*it.whose.text))
}

fn ten_times(step: &[Op]) -> Vec<Op> {
    Vec::from_iter((0..10).flat_map(|_| step.iter().cloned()))
}

#[test]
fn the_slowest_rank_gains_until_it_waits_for_the_second_slowest() {
    let program = ten_times(&[
        Work([0, 0], "other", 2000),
        Work([1, 0], "solve", 10_000),
        Work([2, 0], "assemble", 7000),
        Collective(Pattern::All, 0),
    ]);
    let (some, much) = (predicted(3, &program, &[("solve", 20)]), predicted(3, &program, &[("solve", 80)]));
    assert_eq!((saved_us(&some), successor(&some)), (20_000, None));
    assert_eq!((saved_us(&much), successor(&much)), (30_000, Some(("assemble", "rank 2"))));
    assert_eq!((much.off_path_ns, some.shortest_ns), (80_000 * US, much.predicted_ns));
    assert_eq!(
        much.limit,
        "80.00 ms comes off the critical path, but the run gains only 30.00 ms: it waits for `assemble` on rank 2 instead."
    );
    assert_eq!((&*some.path[0].name, some.path[0].ns, some.path[0].is_changed), ("solve", 80_000 * US, true));
    assert_eq!(
        (some.found[0].subject, some.found[0].count, some.found[0].total_ns),
        (Some(Subject::Region), 10, 100_000 * US)
    );

    let off_the_path = predicted(3, &program, &[("assemble", 100)]);
    assert!(
        saved_us(&off_the_path) == 0
            && off_the_path.limit.starts_with("The run does not wait for `assemble`")
    );
    let both = predicted(3, &program, &[("solve", 90), ("assemble", 100)]);
    assert_eq!((saved_us(&both), successor(&both)), (80_000, Some(("other", "rank 0"))));
}

#[test]
fn a_receiver_that_never_waited_cannot_overtake_its_sender() {
    let (send, receive) = (Send { from: 0, to: 1 }, Receive { from: 0, to: 1 });
    let step = [
        Work([0, 0], "make", 3000),
        send,
        Work([1, 0], "prepare", 10_000),
        receive,
        Work([1, 0], "use", 1000),
    ];
    // The last message comes after 30 ms, and is used for 1 more.
    assert_eq!(saved_us(&predicted(2, &ten_times(&step), &[("prepare", 100)])), 110_000 - 31_000);
}

#[test]
fn a_small_send_runs_ahead_and_a_synchronous_one_does_not() {
    let around = |exchange: &[Op]| {
        let before = [Work([0, 0], "make", 10_000), Work([1, 0], "prepare", 6000)];
        [&before, exchange, &[Work([0, 0], "finish", 9000)]].concat()
    };
    let small = around(&[Send { from: 0, to: 1 }, Receive { from: 0, to: 1 }]);
    assert_eq!(saved_us(&predicted(2, &small, &[("make", 100)])), 10_000);
    assert_eq!(saved_us(&predicted(2, &around(&[Handshake { from: 0, to: 1 }]), &[("make", 100)])), 4000);
}

#[test]
fn a_member_of_a_collective_operation_needs_those_that_its_pattern_says() {
    use Pattern::*;
    for (pattern, root, wanted_us) in [
        (All, 0, 4000),
        (Loose, 0, 4000),
        (ToRoot, 0, 4000),
        (ToRoot, 1, 10_000),
        (FromRoot, 0, 10_000),
        (FromRoot, 1, 4000),
    ] {
        let program = [
            Work([0, 0], "make", 10_000),
            Work([1, 0], "other", 6000),
            Collective(pattern, root),
            Work([0, 0], "finish", 9000),
        ];
        assert_eq!(saved_us(&predicted(2, &program, &[("make", 100)])), wanted_us, "{pattern:?} {root}");
    }
}

#[test]
fn the_last_thread_at_a_barrier_and_a_join_that_never_waited_have_needs_too() {
    let work = [Work([0, 0], "solve", 10_000), Work([0, 1], "other", 2000), Work([0, 2], "assemble", 7000)];
    let steps = ten_times(
        &[&work[..], &[Barrier(0, vec![0, 1, 2]), Work([0, 0], "sum", 1000), Barrier(0, vec![0, 1, 2])]]
            .concat(),
    );
    for (middle, wanted_us) in [(steps, 30_000), (work.to_vec(), 3000)] {
        let program =
            [&[Create([0, 1]), Create([0, 2])], &middle[..], &[Join([0, 1]), Join([0, 2])]].concat();
        let prediction = predicted(1, &program, &[("solve", 80)]);
        assert_eq!(
            (saved_us(&prediction), successor(&prediction)),
            (wanted_us, Some(("assemble", "thread 2 of rank 0")))
        );
    }
}

#[test]
fn a_faster_kernel_waits_for_its_launch_and_a_faster_host_for_its_kernels() {
    let steps = |load_us| {
        [ten_times(&[Work([0, 0], "load", load_us), Launch(0, 1, "model", 5000)]), vec![Synchronize(0, None)]]
            .concat()
    };
    let kernel = predicted(1, &steps(3000), &[("model", 80)]);
    assert_eq!((saved_us(&kernel), successor(&kernel)), (53_000 - 31_000, Some(("load", "rank 0"))));
    let host = predicted(1, &steps(8000), &[("load", 75)]);
    assert_eq!((saved_us(&host), successor(&host)), (85_000 - 52_000, Some(("model", "the GPU of rank 0"))));
}

#[test]
fn work_follows_both_its_queue_and_its_event_and_a_synchronize_only_what_it_names() {
    let launches = [
        Launch(0, 1, "left", 9000),
        Launch(0, 2, "right", 6000),
        Launch(0, 3, "aside", 8000),
        Chain(0, [1, 2]),
        Launch(0, 2, "merge", 1000),
    ];
    for (queue, wanted_us) in [(Some(2), 3000), (None, 2000)] {
        let program = [&launches[..], &[Synchronize(0, queue), Work([0, 0], "finish", 9000)]].concat();
        assert_eq!(saved_us(&predicted(1, &program, &[("left", 90)])), wanted_us);
    }
}

#[test]
fn the_kernels_of_a_collective_operation_wait_for_the_one_that_is_last_now() {
    let forward =
        [Launch(0, 1, "big", 9000), Launch(1, 1, "medium", 6000), Launch(2, 1, "small", 1000), AllReduce(1)];
    let program = [ten_times(&forward), Vec::from_iter((0..3).map(|rank| Synchronize(rank, None)))].concat();
    let prediction = predicted(3, &program, &[("big", 90)]);
    assert_eq!(
        (saved_us(&prediction), successor(&prediction)),
        (30_000, Some(("medium", "the GPU of rank 1")))
    );
    // Only the transfer is shorter, and not the waiting in the kernel.
    assert_eq!(saved_us(&predicted(3, &program, &[("reduce", 50)])), 500);
}

#[test]
fn of_a_call_that_waits_only_its_own_time_is_shortened() {
    let program = ten_times(&[Work([0, 0], "solve", 1000), Collective(Pattern::All, 0)]);
    let prediction = ask(&Played::new(2, &program, &[]).write(), &[("MPI_Collective", 50)]).unwrap();
    assert_eq!(prediction.elapsed_ns - prediction.predicted_ns, 11 * program::CALL_NS / 2);
}

#[test]
fn what_cannot_be_answered_is_refused_with_the_reason() {
    let folder = Played::new(3, &[Work([0, 0], "solve_pressure", 1000)], &[]).write();
    let refusal = |changes: &[(&str, u64)]| ask(&folder, changes).err().unwrap();
    for slip in ["solve_presure", "Solve", "pressure"] {
        assert_eq!(
            refusal(&[(slip, 5)]),
            format!("the run has no region or kernel `{slip}`: did you mean `solve_pressure`?")
        );
    }
    assert!(
        refusal(&[("\x1b[2J", 5)]).contains("record with --sample")
            && !refusal(&[("\x1b[2J", 5)]).contains('\x1b')
    );
    assert!(refusal(&[("first", 5), ("first", 10)]).starts_with("`first` is given twice"));
    assert!(refusal(&[("first", 5); 65]).starts_with("at most 64 regions"));
    fs::remove_dir_all(folder.path().join("journal-1")).unwrap();
    assert!(refusal(&[("solve_pressure", 5)]).starts_with("rank 1 has no journal"));
}

#[test]
fn a_change_is_a_name_and_a_percentage() {
    for (text, name, percent) in [
        ("a=30", "a", 30.0),
        (" a b = 12.5 % ", "a b", 12.5),
        ("operator==100", "operator=", 100.0),
        ("a=-0", "a", 0.0),
    ] {
        assert_eq!(text.parse(), Ok(Change { name: name.into(), percent }));
    }
    for text in ["", "a", "=5", "a=", "a=-1", "a=100.1", "a=2x", "a=NaN", "a=inf", "a=1,5"] {
        assert!(text.parse::<Change>().is_err(), "{text}");
    }
}
