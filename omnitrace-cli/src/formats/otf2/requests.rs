//! Turns the facts of one thread's MPI calls into OTF2's records, and follows its requests from call to call.

use omnitrace_journal::format::fact::{self, Fact, NO_REQUEST, Request, UNAWAITED};
use rustc_hash::FxHashMap;

use super::calls;
use super::communicators::Communicators;
use super::records::{Collective, Message, NONE, Record};

enum Pending {
    Send,
    Receive,
    Collective(Collective),
}

/// The records of one call.
#[derive(Default)]
pub struct Call {
    /// What it has begun, which is stamped with its begin.
    pub first: Vec<Record>,
    /// What it has completed, which is stamped with its end.
    pub last: Vec<Record>,
    /// How many of its collective operations have no record.
    pub plain_collectives: u64,
}

/// The journal uses a request's number again, and OTF2 does not.
#[derive(Default)]
pub struct Requests {
    open: FxHashMap<Request, (u64, Pending)>,
    count: u64,
}

impl Requests {
    fn begin(&mut self, request: Request, pending: Pending) -> u64 {
        self.count += 1;
        self.open.insert(request, (self.count, pending));
        self.count
    }

    /// Adds one fact of a call with this name, which this rank has made.
    pub fn add(
        &mut self,
        call: &mut Call,
        fact: Fact,
        (name, rank): (&str, u32),
        job: &Communicators,
    ) -> Option<()> {
        let translated = |it: fact::Message| {
            let (communicator, peer) = job.find(it.communicator, it.peer)?;
            Some(Message { peer: peer?, communicator, tag: it.tag as u32, bytes: it.bytes })
        };
        match fact {
            Fact::Sent { message, request: NO_REQUEST | UNAWAITED, .. } => {
                call.first.push(Record::Send(translated(message)?))
            }
            Fact::Sent { message, request, .. } => {
                call.first.push(Record::Isend(translated(message)?, self.begin(request, Pending::Send)))
            }
            Fact::ReceivePosted { request, .. } => {
                call.first.push(Record::IrecvRequest(self.begin(request, Pending::Receive)))
            }
            // One that another thread has posted, or that was posted before the window, counts as posted here.
            Fact::Received { message, request } => call.last.push(match self.open.remove(&request) {
                Some((id, Pending::Receive)) => Record::Irecv(translated(message)?, id),
                _ => Record::Recv(translated(message)?),
            }),
            Fact::Collective { collective, request } => {
                match (described(collective, name, rank, job), request) {
                    (None, _) => {
                        self.open.remove(&request);
                        call.plain_collectives += 1;
                    }
                    (Some(collective), NO_REQUEST) => {
                        call.first.push(Record::CollectiveBegin);
                        call.last.push(Record::CollectiveEnd(collective));
                    }
                    (Some(it), _) => call
                        .first
                        .push(Record::CollectiveRequest(self.begin(request, Pending::Collective(it)))),
                }
            }
            Fact::Completed { request } => call.last.push(match self.open.remove(&request)? {
                (id, Pending::Send) => Record::IsendComplete(id),
                (id, Pending::Receive) => Record::Cancelled(id),
                (id, Pending::Collective(collective)) => Record::CollectiveComplete(collective, id),
            }),
            _ => {}
        }
        Some(())
    }
}

fn described(fact: fact::Collective, name: &str, rank: u32, job: &Communicators) -> Option<Collective> {
    let (operation, (communicator, root)) =
        (calls::operation(name)?, job.find(fact.communicator, fact.root)?);
    if calls::has_root(operation) && job.all[communicator as usize].is_between_groups {
        return None;
    }
    let root = root.filter(|_| calls::has_root(operation));
    let (sent, received) =
        calls::sizes(operation, root.is_some() && fact.root == rank, fact.bytes, fact.members);
    Some(Collective { operation, communicator, root: root.unwrap_or(NONE), sent, received })
}
