//! The findings for jobs whose answers are known exactly.

mod job;
#[allow(dead_code, reason = "the stream's tests use the rest")]
#[path = "../stream/script.rs"]
mod script;

use omnitrace_analysis::critical_path::{self, CriticalPath};
use omnitrace_analysis::findings::Diagnosis;
use omnitrace_analysis::{Runs, Timelines};
use tempfile::TempDir;

use crate::job::{Job, MS};

fn with_timelines<T>(folder: &TempDir, ask: impl FnOnce(&Timelines<'_>) -> T) -> T {
    let run = Runs::find(folder.path()).unwrap().newest;
    ask(&Timelines::read(&run, critical_path::needs, || ()).unwrap())
}

fn diagnosis(job: &Job) -> Diagnosis {
    with_timelines(&job.write(|_| true), |it| Diagnosis::of(it).unwrap())
}

fn ms(ns: u64) -> u64 {
    (ns + MS / 2) / MS
}

/// The kind, the region, the rank and the saving in milliseconds.
fn found(diagnosis: &Diagnosis) -> Vec<(&str, &str, Option<u32>, u64)> {
    Vec::from_iter(
        diagnosis.findings.iter().map(|it| (it.kind, &*it.region, it.culprit.rank, ms(it.saving_ns))),
    )
}

/// Plays a step ten times, each ended by a barrier.
fn steps(mut job: Job, mut step: impl FnMut(&mut Job, usize)) -> Job {
    for number in 0..10 {
        step(&mut job, number);
        job.barrier();
    }
    job
}

fn late_rank(job: Job) -> Job {
    steps(job, |job, _| {
        job.all_work("decoy", &[50; 4]);
        job.all_work("compute", &[10, 10, 50, 10]);
    })
}

#[test]
fn the_overloaded_rank_has_the_path_and_the_finding() {
    let job = late_rank(Job::new(4));
    with_timelines(&job.write(|_| true), |timelines| {
        let times = CriticalPath::find(timelines).unwrap().times().unwrap();
        assert_eq!(times.regions()[..2], [("compute", 500 * MS), ("decoy", 500 * MS)]);
        let ranks = times.ranks(timelines);
        assert_eq!((ranks[0].0, ms(ranks[0].1), ranks.len()), (2, 1000, 4));
    });
    let diagnosis = diagnosis(&job);
    assert_eq!(found(&diagnosis), [("imbalance", "compute", Some(2), 300)]);
    assert_eq!(diagnosis.notes, [""; 0]);
    let efficiency = diagnosis.efficiency.unwrap();
    let percent = [efficiency.load_balance, efficiency.communication].map(|it| (100.0 * it).round());
    assert_eq!((percent, efficiency.ranks[0].process), ([70.0, 100.0], 2));
}

#[test]
fn even_work_is_no_fault() {
    let job = steps(Job::new(4), |job, _| {
        job.all_work("solve", &[90, 91, 92, 90]);
        job.all_work("tidy", &[5; 4]);
    });
    assert_eq!(found(&diagnosis(&job)), []);
}

#[test]
fn uneven_regions_that_make_up_for_each_other_are_no_fault() {
    let job = steps(Job::new(2), |job, _| {
        job.all_work("fluid", &[40, 10]);
        job.all_work("particles", &[10, 40]);
    });
    assert_eq!(found(&diagnosis(&job)), []);
}

#[test]
fn a_load_that_moves_from_rank_to_rank_blames_none() {
    let job = steps(Job::new(5), |job, step| {
        job.all_work("compute", &Vec::from_iter((0..5).map(|rank| if rank == step % 5 { 60 } else { 10 })))
    });
    assert_eq!(found(&diagnosis(&job)), [("imbalance", "compute", None, 400)]);
}

#[test]
fn unmarked_time_is_named_by_the_calls_around_it() {
    let mut job = Job::new(3);
    job.barrier();
    let job = steps(job, |job, _| job.all_work("", &[10, 40, 10]));
    let diagnosis = diagnosis(&job);
    assert_eq!(found(&diagnosis), [("imbalance", "(between MPI_Barrier and MPI_Barrier)", Some(1), 200)]);
    assert!(diagnosis.notes[0].contains("--sample"), "{:?}", diagnosis.notes);
}

#[test]
fn a_delay_is_traced_through_the_ranks_that_only_pass_it_on() {
    let job = steps(Job::new(4), |job, _| {
        job.work(3, "prepare", 30);
        for rank in [3, 2, 1] {
            job.send(rank, rank - 1);
            job.receive(rank - 1, rank);
        }
        (0..3).for_each(|rank| job.work(rank, "use", 30));
    });
    assert_eq!(found(&diagnosis(&job)), [("late_sender", "prepare", Some(3), 300)]);
}

#[test]
fn faults_come_by_their_savings_and_share_no_second() {
    let mut job = Job::new(4);
    job.work(0, "read_input", 400);
    job.barrier();
    let job = steps(job, |job, _| job.all_work("solve", &[10, 30, 10, 10]));
    let wanted = [("serial", "read_input", Some(0), 300), ("imbalance", "solve", Some(1), 150)];
    assert_eq!(found(&diagnosis(&job)), wanted);
}

#[test]
fn a_serial_run_has_its_hot_spot() {
    let job = steps(Job::new(1), |job, _| {
        job.work(0, "parse", 80);
        job.work(0, "print", 10);
    });
    let diagnosis = diagnosis(&job);
    assert_eq!(found(&diagnosis), [("hot_spot", "parse", None, 800)]);
    assert!(diagnosis.efficiency.is_none());
}

#[test]
fn calls_without_facts_still_show_the_load_and_say_what_they_lack() {
    let mut job = Job::new(4);
    job.has_facts = false;
    let diagnosis = diagnosis(&late_rank(job));
    assert_eq!(found(&diagnosis), [("imbalance", "compute", Some(2), 300)]);
    assert!(diagnosis.notes.iter().any(|it| it.contains("record again")), "{:?}", diagnosis.notes);
}

#[test]
fn no_other_rank_is_blamed_for_one_that_is_missing() {
    let job = steps(Job::new(4), |job, _| job.all_work("compute", &[10, 30, 90, 10]));
    let diagnosis = with_timelines(&job.write(|rank| rank != 2), |it| Diagnosis::of(it).unwrap());
    assert_eq!(found(&diagnosis), []);
    assert!(diagnosis.notes.iter().any(|it| it.contains("rank 2")), "{:?}", diagnosis.notes);
}

#[test]
fn clocks_that_are_apart_and_drift_change_no_answer_and_make_no_message_early() {
    let chain = steps(Job::new(4), |job, _| {
        job.work(3, "prepare", 30);
        for rank in [3, 2, 1] {
            job.send(rank, rank - 1);
            job.receive(rank - 1, rank);
        }
        (0..3).for_each(|rank| job.work(rank, "use", 30));
    });
    // No collective operation, and no message the other way, says how the clocks stand.
    let mut ring = Job::new(24);
    for _ in 0..200 {
        (0..24).for_each(|rank| ring.work(rank, "compute", if rank == 5 { 12 } else { 4 }));
        (0..24).for_each(|rank| ring.send(rank, (rank + 1) % 24));
        (0..24).for_each(|rank| ring.receive((rank + 1) % 24, rank));
    }
    let mut state = 5u64;
    for job in [late_rank(Job::new(4)), chain, ring] {
        let wanted = diagnosis(&job);
        assert_eq!(wanted.findings.len(), 1);
        for _ in 0..4 {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            let sign = |bit: usize| (state >> (16 + bit) & 1) as i64 * 2 - 1;
            let (diagnosis, early) =
                with_timelines(&job.write_on_hosts(|it| (25 * sign(it), 50 * sign(24 + it))), |it| {
                    (Diagnosis::of(it).unwrap(), it.stream.matching.early_messages)
                });
            assert_eq!((early, found(&diagnosis)), (0, found(&wanted)));
            assert!(diagnosis.elapsed_ns.abs_diff(wanted.elapsed_ns) < MS / 2);
        }
    }
}
