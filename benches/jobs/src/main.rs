//! Writes the journals of an MPI job that is larger than one machine can run: `halo-job FOLDER RANKS REGIONS`.
//!
//! In each step a rank computes, exchanges a message with both its neighbours, and joins a reduction: eight regions, of
//! which six are MPI's. Rank 5 computes for twice as long. Each host has 64 ranks, and a clock that is off and drifts.

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../../omnitrace-analysis/tests/stream/script.rs"]
mod script;

use std::path::Path;

use omnitrace_journal::format::attachment::Value;
use omnitrace_journal::format::fact::{Collective, Fact, Message, NO_REQUEST, Pattern};
use omnitrace_journal::format::header::Header;
use omnitrace_journal::format::record::Kind;
use script::Script;

const OVERLOADED: u32 = 5;
const COMPUTE_NS: u64 = 400_000;
const CALL_NS: u64 = 1000;
const STEP_NS: u64 = 2 * COMPUTE_NS + 20 * CALL_NS;
const WORLD: u64 = 0x9e37_79b9_7f4a_7c15;

/// It differs a little from step to step, as real times do.
fn compute_ns(rank: u32, step: u64) -> u64 {
    let jitter_ns = (step << 32 | u64::from(rank)).wrapping_mul(WORLD) >> 52;
    if rank == OVERLOADED { 2 * COMPUTE_NS } else { COMPUTE_NS + jitter_ns }
}

fn call(script: &mut Script, name: &str, [begin_ns, end_ns]: [u64; 2], facts: &[Fact]) {
    let words = Vec::from_iter(facts.iter().map(Fact::words));
    script.event(0, Kind::BEGIN, name, begin_ns, &[]);
    script.event(0, Kind::END, name, end_ns, &Vec::from_iter(words.iter().map(|it| Value::Fact(it))));
}

fn add_step(script: &mut Script, rank: u32, ranks: u32, step: u64) {
    let (start_ns, peers) = (step * STEP_NS, [(rank + ranks - 1) % ranks, (rank + 1) % ranks]);
    let mut now_ns = start_ns + compute_ns(rank, step);
    script.event(0, Kind::BEGIN, "step", start_ns, &[]);
    script.region(0, "compute", [start_ns, now_ns], &[]);
    let mut completed = Vec::new();
    for (peer, request) in peers.into_iter().zip([1, 3].map(|it| 4 * step as u32 + it)) {
        let message = Message { communicator: WORLD, peer, tag: 0, bytes: 4096 };
        let posted = Fact::ReceivePosted { communicator: WORLD, peer, tag: 0, request };
        let sent = Fact::Sent { message, synchronous: false, request: request + 1 };
        for (name, fact) in [("mpi/MPI_Irecv", posted), ("mpi/MPI_Isend", sent)] {
            call(script, name, [now_ns, now_ns + CALL_NS], &[fact]);
            now_ns += CALL_NS;
        }
        completed.extend([Fact::Received { message, request }, Fact::Completed { request: request + 1 }]);
    }
    let arrived_ns =
        peers.map(|peer| start_ns + compute_ns(peer, step) + 5 * CALL_NS).into_iter().fold(now_ns, u64::max);
    call(script, "mpi/MPI_Waitall", [now_ns, arrived_ns + CALL_NS], &completed);
    let collective = Collective {
        communicator: WORLD,
        members: ranks,
        sequence: step,
        pattern: Pattern::All,
        root: 0,
        bytes: 8,
    };
    let entered = Fact::Collective { collective, request: NO_REQUEST };
    call(script, "mpi/MPI_Allreduce", [arrived_ns + CALL_NS, start_ns + STEP_NS], &[entered]);
    script.event(0, Kind::END, "step", start_ns + STEP_NS, &[]);
}

fn main() {
    let [_, folder, ranks, regions] = &Vec::from_iter(std::env::args())[..] else {
        panic!("usage: halo-job FOLDER RANKS REGIONS")
    };
    let (ranks, steps) = (ranks.parse().unwrap(), regions.parse::<u64>().unwrap() / 8);
    std::fs::create_dir_all(folder).unwrap();
    for rank in 0..ranks {
        let (mut script, host) = (Script::default(), u64::from(rank / 64));
        (0..steps).for_each(|step| add_step(&mut script, rank, ranks, step));
        let (start_ns, start_unix_ns) = ((host + 1) << 40, (1 << 60) + host % 3 * 25_000_000);
        let header =
            Header { rank: Some(rank), boot: host.to_string(), start_ns, start_unix_ns, ..Header::default() };
        let clock = |ns: u64| start_ns + ns + ns * (host % 5) * 25 / 1_000_000;
        script.write_by_clock(Path::new(folder), &header, steps * STEP_NS, clock);
    }
}
