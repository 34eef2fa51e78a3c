//! An MPI job that is played out call by call, so that every time in its journals is known.

use std::collections::{BTreeMap, VecDeque};

use omnitrace_journal::format::attachment::Value;
use omnitrace_journal::format::fact::{Blocker, Collective, Fact, Message, NO_REQUEST, Pattern};
use omnitrace_journal::format::header::Header;
use omnitrace_journal::format::record::Kind;
use tempfile::TempDir;

use crate::script::Script;

pub const MS: u64 = 1_000_000;
/// What a call takes once it has what it needs.
pub const CALL_NS: u64 = 1000;
const WORLD: u64 = 1;

pub struct Job {
    pub scripts: Vec<Script>,
    /// Each rank's time so far.
    pub now: Vec<u64>,
    /// Without them, the calls are as the first release recorded them.
    pub has_facts: bool,
    /// When the messages under way were sent, by sender and receiver.
    sent: BTreeMap<(usize, usize), VecDeque<u64>>,
    collectives: u64,
}

impl Job {
    pub fn new(ranks: usize) -> Self {
        let scripts = Vec::from_iter((0..ranks).map(|_| Script::default()));
        Self { scripts, now: vec![0; ranks], has_facts: true, sent: BTreeMap::new(), collectives: 0 }
    }

    /// An empty name leaves the time unmarked.
    pub fn work(&mut self, rank: usize, name: &str, ms: u64) {
        let time = [self.now[rank], self.now[rank] + ms * MS];
        if !name.is_empty() {
            self.scripts[rank].region(0, name, time, &[]);
        }
        self.now[rank] = time[1];
    }

    pub fn all_work(&mut self, name: &str, ms: &[u64]) {
        ms.iter().enumerate().for_each(|(rank, &ms)| self.work(rank, name, ms));
    }

    fn call(&mut self, rank: usize, name: &str, ready_ns: u64, facts: &[Fact]) {
        let (name, words) = (format!("mpi/MPI_{name}"), Vec::from_iter(facts.iter().map(Fact::words)));
        let facts = Vec::from_iter(words.iter().filter(|_| self.has_facts).map(|it| Value::Fact(it)));
        self.scripts[rank].event(0, Kind::BEGIN, &name, self.now[rank], &[]);
        self.now[rank] = self.now[rank].max(ready_ns) + CALL_NS;
        self.scripts[rank].event(0, Kind::END, &name, self.now[rank], &facts);
    }

    pub fn send(&mut self, from: usize, to: usize) {
        self.sent.entry((from, to)).or_default().push_back(self.now[from]);
        let message = Message { communicator: WORLD, peer: to as u32, tag: 0, bytes: 8 };
        self.call(from, "Send", 0, &[Fact::Sent { message, synchronous: false, request: NO_REQUEST }]);
    }

    pub fn receive(&mut self, to: usize, from: usize) {
        let sent_ns = self.sent.get_mut(&(from, to)).and_then(VecDeque::pop_front).unwrap();
        let message = Message { communicator: WORLD, peer: from as u32, tag: 0, bytes: 8 };
        self.call(to, "Recv", sent_ns, &[Fact::Received { message, request: NO_REQUEST }]);
    }

    pub fn barrier(&mut self) {
        let (members, last_ns) = (self.now.len() as u32, self.now.iter().copied().max().unwrap());
        let (pattern, sequence) = (Pattern::All, self.collectives);
        let collective = Collective { communicator: WORLD, members, sequence, pattern, root: 0, bytes: 0 };
        let blocks = Fact::Blocks { on: Blocker::Collective, object: WORLD };
        for rank in 0..self.now.len() {
            self.call(
                rank,
                "Barrier",
                last_ns,
                &[blocks, Fact::Collective { collective, request: NO_REQUEST }],
            );
        }
        self.collectives += 1;
    }

    /// Each rank is on a host of its own, whose time of day is ahead by so many milliseconds, and whose clock gains so
    /// many millionths.
    pub fn write_on_hosts(&self, host: impl Fn(usize) -> (i64, i64)) -> TempDir {
        let folder = TempDir::new().unwrap();
        for (rank, script) in self.scripts.iter().enumerate() {
            let ((ahead_ms, ppm), start_ns) = (host(rank), (rank as u64 + 1) << 40);
            let start_unix_ns = (1u64 << 60).wrapping_add_signed(ahead_ms * MS as i64);
            let header = Header {
                rank: Some(rank as u32),
                boot: rank.to_string(),
                start_ns,
                start_unix_ns,
                ..Header::default()
            };
            let clock = |ns: u64| (start_ns + ns).wrapping_add_signed(ns as i64 * ppm / 1_000_000);
            script.write_by_clock(folder.path(), &header, self.now[rank], clock);
        }
        folder
    }

    /// Writes the journals of the ranks that are wanted.
    pub fn write(&self, is_wanted: impl Fn(usize) -> bool) -> TempDir {
        let folder = TempDir::new().unwrap();
        for (rank, script) in self.scripts.iter().enumerate().filter(|it| is_wanted(it.0)) {
            let header = Header { rank: Some(rank as u32), pid: rank as u32, ..Header::default() };
            script.write(folder.path(), &header, self.now[rank]);
        }
        folder
    }
}
