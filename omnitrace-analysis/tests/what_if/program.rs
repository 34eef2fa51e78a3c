//! Programs of ranks, threads and devices, which are played out directly. That gives their journals, and the answers.

use std::collections::{BTreeMap, VecDeque};

use omnitrace_journal::format::attachment::Value;
use omnitrace_journal::format::device_collective::DeviceCollective;
use omnitrace_journal::format::device_order::DeviceOrder;
use omnitrace_journal::format::fact::{Collective, Fact, Message, NO_REQUEST, Pattern, Primitive, Release};
use omnitrace_journal::format::header::Header;
use omnitrace_journal::format::record::Kind;
use tempfile::TempDir;

use crate::script::Script;

pub const US: u64 = 1000;
/// What a call takes once it has what it needs. Work begins this long after its launch.
pub const CALL_NS: u64 = US;

/// Each rank's main thread is 0, and its others are numbered from 1.
#[derive(Clone, Debug)]
pub enum Op {
    /// A rank's thread works in a region for so many microseconds.
    Work([usize; 2], &'static str, u64),
    Send {
        from: usize,
        to: usize,
    },
    Receive {
        from: usize,
        to: usize,
    },
    /// A synchronous send, and its receive.
    Handshake {
        from: usize,
        to: usize,
    },
    /// With its root.
    Collective(Pattern, usize),
    /// A rank creates a thread.
    Create([usize; 2]),
    Join([usize; 2]),
    /// These threads of a rank meet.
    Barrier(usize, Vec<usize>),
    /// A rank's main thread launches a kernel into a queue.
    Launch(usize, u32, &'static str, u64),
    /// The second queue waits for what the first has been given so far.
    Chain(usize, [u32; 2]),
    /// With a queue, or with all.
    Synchronize(usize, Option<u32>),
    /// On this queue of each rank.
    AllReduce(u32),
}

#[derive(Default)]
pub struct Rank {
    pub script: Script,
    /// Of each thread.
    now: BTreeMap<usize, u64>,
    /// When each queue will be done.
    queues: BTreeMap<u32, u64>,
}

pub struct Played<'a> {
    pub ranks: Vec<Rank>,
    changes: &'a [(&'a str, u64)],
    sent: BTreeMap<[usize; 2], VecDeque<u64>>,
    ids: u64,
}

impl Rank {
    fn now(&mut self, thread: usize) -> &mut u64 {
        self.now.entry(thread).or_insert(US)
    }

    /// A call that ends soon after `ready_ns`, or after its begin.
    fn call(&mut self, thread: usize, name: &str, ready_ns: u64, begin: &[Value<'_>], facts: &[&[u64]]) {
        let ns = *self.now(thread);
        let end_ns = ns.max(ready_ns) + CALL_NS;
        self.script.event(thread as u32, Kind::BEGIN, name, ns, begin);
        self.script.event(
            thread as u32,
            Kind::END,
            name,
            end_ns,
            &Vec::from_iter(facts.iter().map(|it| Value::Fact(it))),
        );
        *self.now(thread) = end_ns;
    }

    fn mark(&mut self, thread: usize, name: &str, values: &[Value<'_>]) {
        let ns = *self.now(thread);
        self.script.event(thread as u32, Kind::MARK, name, ns, values);
    }

    fn queue(&mut self, queue: u32) -> u32 {
        self.script.name(&format!("queue {queue}"))
    }

    /// Returns when the work can begin.
    fn launch(&mut self, queue: u32, id: u64) -> u64 {
        self.call(0, "cuda_api/cudaLaunchKernel", 0, &[Value::Flow(id)], &[]);
        (*self.now(0)).max(*self.queues.entry(queue).or_default())
    }

    fn run(&mut self, queue: u32, name: &str, time: [u64; 2], id: u64) {
        self.script.work(&format!("queue {queue}"), &format!("device/{name}"), time, id);
        self.queues.insert(queue, time[1]);
    }
}

fn message(peer: usize, tag: i32) -> Message {
    Message { communicator: 1, peer: peer as u32, tag, bytes: 8 }
}

impl<'a> Played<'a> {
    /// Each change is a name and a percentage.
    pub fn new(ranks: usize, program: &[Op], changes: &'a [(&'a str, u64)]) -> Self {
        let ranks = Vec::from_iter((0..ranks).map(|_| Rank::default()));
        let mut played = Self { ranks, changes, sent: BTreeMap::new(), ids: 0 };
        // So each rank has a journal with facts, and a launch that was not queued.
        let all = 0..played.ranks.len();
        let first = all.flat_map(|rank| [Op::Launch(rank, 0, "first", 1), Op::Synchronize(rank, None)]);
        let opening = Vec::from_iter(first.chain([Op::Collective(Pattern::All, 0)]));
        opening.iter().chain(program).for_each(|op| played.play(op));
        played
    }

    fn length_ns(&self, name: &str, us: u64) -> u64 {
        us * US * (100 - self.changes.iter().find(|it| it.0 == name).map_or(0, |it| it.1)) / 100
    }

    fn play(&mut self, op: &Op) {
        self.ids += 1;
        let id = self.ids;
        match *op {
            Op::Work([rank, thread], name, us) => {
                let (length_ns, rank) = (self.length_ns(name, us), &mut self.ranks[rank]);
                let ns = *rank.now(thread);
                rank.script.region(thread as u32, name, [ns, ns + length_ns], &[]);
                *rank.now(thread) += length_ns;
            }
            Op::Send { from, to } => {
                self.sent.entry([from, to]).or_default().push_back(*self.ranks[from].now(0));
                let sent = Fact::Sent { message: message(to, 0), synchronous: false, request: NO_REQUEST };
                self.ranks[from].call(0, "mpi/MPI_Send", 0, &[], &[&sent.words()]);
            }
            Op::Receive { from, to } => {
                let sent_ns = self.sent.get_mut(&[from, to]).and_then(VecDeque::pop_front).unwrap();
                let received = Fact::Received { message: message(from, 0), request: NO_REQUEST };
                self.ranks[to].call(0, "mpi/MPI_Recv", sent_ns, &[], &[&received.words()]);
            }
            Op::Handshake { from, to } => {
                let ready_ns = (*self.ranks[from].now(0)).max(*self.ranks[to].now(0));
                let sent = Fact::Sent { message: message(to, 1), synchronous: true, request: NO_REQUEST };
                let received = Fact::Received { message: message(from, 1), request: NO_REQUEST };
                self.ranks[from].call(0, "mpi/MPI_Ssend", ready_ns, &[], &[&sent.words()]);
                self.ranks[to].call(0, "mpi/MPI_Recv", ready_ns, &[], &[&received.words()]);
            }
            Op::Collective(pattern, root) => self.collective(pattern, root),
            Op::Create([rank, thread]) => {
                let rank = &mut self.ranks[rank];
                rank.call(0, "pthread/pthread_create", 0, &[Value::Flow(id)], &[]);
                *rank.now(thread) = *rank.now(0);
                let started = Fact::Started { tid: 100 + thread as u32 }.words();
                rank.mark(thread, "pthread/thread start", &[Value::FlowEnd(id), Value::Fact(&started)]);
            }
            Op::Join([rank, thread]) => {
                let rank = &mut self.ranks[rank];
                rank.mark(thread, "pthread/thread end", &[Value::Flow(id)]);
                let ns = *rank.now(0);
                rank.script.event(0, Kind::BEGIN, "pthread/pthread_join", ns, &[]);
                let end_ns = ns.max(*rank.now(thread)) + CALL_NS;
                *rank.now(0) = end_ns;
                rank.mark(0, "pthread/thread joined", &[Value::FlowEnd(id)]);
                rank.script.event(0, Kind::END, "pthread/pthread_join", end_ns, &[]);
            }
            Op::Barrier(rank, ref threads) => {
                let rank = &mut self.ranks[rank];
                let (last_ns, last) = threads.iter().map(|&it| (*rank.now(it), it)).max().unwrap();
                let object = threads.iter().map(|it| 1 << it).sum();
                let waits = Fact::Waits { on: Primitive::Barrier, object }.words();
                let let_go = Fact::LetGo(Release { tid: 100 + last as u32, ago_ns: CALL_NS }).words();
                for &thread in threads {
                    rank.call(
                        thread,
                        "pthread/pthread_barrier_wait",
                        last_ns,
                        &[Value::Fact(&waits)],
                        &[&let_go],
                    );
                }
            }
            Op::Launch(rank, queue, name, us) => {
                let ns = self.ranks[rank].launch(queue, id);
                let time = [ns, ns + self.length_ns(name, us)];
                self.ranks[rank].run(queue, name, time, id);
            }
            Op::Chain(rank, queues) => {
                let rank = &mut self.ranks[rank];
                let [from, to] = queues.map(|it| rank.queue(it));
                rank.call(
                    0,
                    "cuda_api/cudaEventRecord",
                    0,
                    &[],
                    &[&DeviceOrder::Records { event: 1, queue: from }.words()],
                );
                let awaits = DeviceOrder::QueueAwaits { event: 1, queue: to }.words();
                rank.call(0, "cuda_api/cudaStreamWaitEvent", 0, &[], &[&awaits]);
                let done_ns = queues.map(|it| *rank.queues.entry(it).or_default()).into_iter().max().unwrap();
                rank.queues.insert(queues[1], done_ns);
            }
            Op::Synchronize(rank, None) => {
                let rank = &mut self.ranks[rank];
                let done_ns = rank.queues.values().copied().max().unwrap_or(0);
                rank.call(0, "cuda_api/cudaDeviceSynchronize", done_ns, &[], &[]);
            }
            Op::Synchronize(rank, Some(queue)) => {
                let rank = &mut self.ranks[rank];
                let (awaits, done_ns) = (
                    DeviceOrder::AwaitsQueue { queue: rank.queue(queue) },
                    *rank.queues.entry(queue).or_default(),
                );
                rank.call(0, "cuda_api/cudaStreamSynchronize", done_ns, &[], &[&awaits.words()]);
            }
            Op::AllReduce(queue) => {
                let begins = Vec::from_iter(self.ranks.iter_mut().map(|it| it.launch(queue, id)));
                let (end_ns, members) =
                    (begins.iter().max().unwrap() + self.length_ns("reduce", 100), begins.len() as u32);
                for ((rank, own), ns) in (0..).zip(&mut self.ranks).zip(begins) {
                    let (pattern, sequence) = (Pattern::All, id);
                    let entry = DeviceCollective {
                        communicator: 2,
                        members,
                        rank,
                        sequence,
                        pattern,
                        bytes: 8,
                        bus_bytes: 8,
                        launch: id,
                    };
                    own.mark(0, "nccl/AllReduce", &[Value::Fact(&entry.words())]);
                    own.run(queue, "reduce", [ns, end_ns], id);
                }
            }
        }
    }

    fn collective(&mut self, pattern: Pattern, root: usize) {
        let arrivals = Vec::from_iter(self.ranks.iter_mut().map(|it| *it.now(0)));
        let (members, sequence) = (arrivals.len() as u32, self.ids);
        let collective =
            Collective { communicator: 1, members, sequence, pattern, root: root as u32, bytes: 8 };
        let entered = Fact::Collective { collective, request: NO_REQUEST }.words();
        for (number, rank) in self.ranks.iter_mut().enumerate() {
            let ready_ns = match pattern {
                Pattern::FromRoot => arrivals[root],
                Pattern::ToRoot if number != root => 0,
                _ => *arrivals.iter().max().unwrap(),
            };
            rank.call(0, "mpi/MPI_Collective", ready_ns, &[], &[&entered]);
        }
    }

    pub fn elapsed_ns(&self) -> u64 {
        self.ranks.iter().map(|it| it.now[&0]).max().unwrap()
    }

    pub fn write(&self) -> TempDir {
        let folder = TempDir::new().unwrap();
        for (number, rank) in (0..).zip(&self.ranks) {
            let header = Header { rank: Some(number), pid: number, ..Header::default() };
            rank.script.write(folder.path(), &header, rank.now[&0]);
        }
        folder
    }
}
