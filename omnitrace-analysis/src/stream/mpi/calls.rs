//! Turns the facts of one process's MPI calls into rows: one for each operation, with the call that completed it.

use std::hash::BuildHasher;

use omnitrace_journal::format::fact::{
    ANY_PEER, ANY_TAG, Blocker, Collective, Fact, Message, NO_REQUEST, Pattern, Request, UNAWAITED,
};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::post::Post;
use super::rank::{Rank, Traffic, Wildcard};
use super::rows::{self, ALONE, BLOCKED, Blocked, MEMBER, Member, PROBE, RECEIVE, Receive, SEND, Send};
use super::unmatched::Reason;
use super::waits::code_of;
use crate::sorter::{Outbox, Table};
use crate::stream::call::Call;
use crate::stream::event::Awaited;

#[derive(Clone, Copy)]
enum Operation {
    /// With whether it is synchronous.
    Send(Message, bool),
    /// As it was asked for.
    Receive(Message),
    Probe(Message),
    Collective(Collective),
}

#[derive(Clone, Copy)]
struct Posted {
    operation: Operation,
    ns: u64,
    order: u64,
    by: u64,
}

#[derive(Clone, Copy, Default)]
struct Completion {
    wait_ns: u64,
    end_ns: u64,
    waiter: u64,
    end_step: u64,
    is_alone: bool,
    received: Option<Message>,
}

/// If two threads share a request, the replay may come to either half first.
enum Half {
    Posted(Posted),
    Completed(Completion),
}

pub struct Calls<'a> {
    post: &'a Post,
    sends: Outbox<'a, SEND>,
    members: Outbox<'a, MEMBER>,
    receives: Table<RECEIVE, 3>,
    waits: Table<BLOCKED, 2>,
    open: FxHashMap<Request, Half>,
    /// By receiver, with the box that it has, if any.
    traffic: FxHashMap<u32, (Traffic, Option<u32>)>,
    pub rank: Rank,
}

/// Whether the call that has this fact may have waited for it.
#[inline]
fn is_awaited(fact: &Fact) -> bool {
    match *fact {
        Fact::Sent { request, .. } | Fact::Collective { request, .. } => request == NO_REQUEST,
        Fact::Received { .. } | Fact::Probed(_) | Fact::Completed { .. } => true,
        _ => false,
    }
}

impl<'a> Calls<'a> {
    pub fn new(post: &'a Post, rank: Option<u32>) -> Self {
        Self {
            post,
            sends: post.sends.outbox(),
            members: post.members.outbox(),
            receives: Table::on(&post.scratch),
            waits: Table::on(&post.scratch),
            open: FxHashMap::default(),
            traffic: FxHashMap::default(),
            rank: Rank { number: rank, ..Rank::default() },
        }
    }

    pub fn add(&mut self, call: &Call, facts: &[Fact]) {
        let spun = facts.iter().find_map(|it| if let Fact::Spun { ns } = *it { Some(ns) } else { None });
        let (waiter, awaits) =
            (rows::number_of(call.thread), facts.iter().filter(|it| is_awaited(it)).count());
        let done = Completion {
            wait_ns: call.begin_ns.saturating_sub(spun.unwrap_or(0)),
            end_ns: call.end_ns,
            waiter,
            end_step: call.steps[1],
            is_alone: awaits == 1,
            received: None,
        };
        let mut wait = (awaits > 0).then_some((Awaited::Message, 0));
        for (index, &fact) in facts.iter().enumerate() {
            let order = rows::order(call.steps[0], index);
            let posted = |operation| Posted { operation, ns: call.begin_ns, order, by: waiter };
            let with = |message| Completion { received: Some(message), ..done };
            match fact {
                Fact::Blocks { on: Blocker::Message, object } => wait = Some((Awaited::Message, object)),
                Fact::Blocks { on: Blocker::Collective, object } => {
                    wait = Some((Awaited::Collective, object))
                }
                Fact::Sent { message, synchronous, request } => {
                    self.begin(request, posted(Operation::Send(message, synchronous)), done)
                }
                Fact::ReceivePosted { communicator, peer, tag, request } => {
                    let asked = Message { communicator, peer, tag, bytes: 0 };
                    self.begin(request, posted(Operation::Receive(asked)), done);
                }
                Fact::Received { message, request: NO_REQUEST } => {
                    self.store(posted(Operation::Receive(message)), with(message))
                }
                Fact::Received { message, request } => self.complete(request, with(message)),
                Fact::Probed(message) => self.store(posted(Operation::Probe(message)), with(message)),
                Fact::Collective { collective, request } => {
                    wait = wait.map(|_| (Awaited::Collective, collective.communicator));
                    self.begin(request, posted(Operation::Collective(collective)), done);
                }
                Fact::Completed { request } => self.complete(request, done),
                Fact::Missed => self.rank.doubt_from(call.begin_ns, Reason::Paused),
                _ => continue,
            }
            self.rank.has_facts |= !matches!(fact, Fact::Blocks { .. });
        }
        if let Some((awaited, object)) = wait {
            let (ns, end_ns, name, awaited) = (done.wait_ns, done.end_ns, call.name.into(), code_of(awaited));
            self.rank.has_waits = true;
            self.waits.push(Blocked { ns, waiter, end_ns, name, awaited, object, cause_ns: 0, by: 0 }.row());
        }
    }

    #[inline]
    fn begin(&mut self, request: Request, posted: Posted, this_call: Completion) {
        match request {
            NO_REQUEST => self.store(posted, this_call),
            UNAWAITED => self.store(posted, Completion::default()),
            _ => {
                if let Some(Half::Completed(done)) = self.open.insert(request, Half::Posted(posted)) {
                    self.open.remove(&request);
                    self.store(posted, done);
                }
            }
        }
    }

    #[inline]
    fn complete(&mut self, request: Request, done: Completion) {
        match self.open.remove(&request) {
            Some(Half::Posted(posted)) => self.store(posted, done),
            _ => _ = self.open.insert(request, Half::Completed(done)),
        }
    }

    fn store(&mut self, posted: Posted, done: Completion) {
        let Posted { operation, ns: posted_ns, order, by: posted_by } = posted;
        let Completion { wait_ns, end_ns: wait_end_ns, waiter, end_step, .. } = done;
        let own = self.rank.number.unwrap_or(0);
        let channel = |it: Message, sender: u32| FxBuildHasher.hash_one((it.communicator, sender, it.tag));
        match operation {
            Operation::Send(message @ Message { peer, bytes, .. }, synchronous) => {
                let first = || (Traffic::between(own, peer), self.post.box_of_rank.get(&peer).copied());
                let (traffic, to) = self.traffic.entry(peer).or_insert_with(first);
                (traffic.messages, traffic.bytes) =
                    (traffic.messages + 1, traffic.bytes.saturating_add(bytes));
                let (channel, synchronous) = (channel(message, own), synchronous.into());
                let send = Send {
                    channel,
                    posted_ns,
                    order,
                    posted_by,
                    bytes,
                    wait_ns,
                    wait_end_ns,
                    waiter,
                    synchronous,
                };
                to.inspect(|&to| self.sends.send(to, &send.row()));
            }
            Operation::Receive(asked) | Operation::Probe(asked) => {
                // One that is complete without a message was cancelled.
                let Some(message) = done.received.or((wait_end_ns == 0).then_some(asked)) else { return };
                let Message { communicator, peer, tag, bytes } = message;
                if peer == ANY_PEER || tag == ANY_TAG {
                    return self.rank.wildcards.push(Wildcard { asked, posted_ns });
                }
                let is_probe = matches!(operation, Operation::Probe(_));
                let receive = Receive {
                    channel: channel(message, peer),
                    posted_ns,
                    order,
                    posted_by,
                    bytes,
                    wait_ns,
                    wait_end_ns,
                    waiter,
                    end_step,
                    flags: if is_probe { PROBE } else { 0 } | if done.is_alone { ALONE } else { 0 },
                    communicator,
                    envelope: u64::from(tag as u32) << 32 | u64::from(peer),
                };
                self.rank.ranks_known = self.rank.ranks_known.max(peer.saturating_add(1));
                self.receives.push(receive.row());
            }
            Operation::Collective(Collective { communicator, members, sequence, pattern, root, .. }) => {
                let is_root = root == own && matches!(pattern, Pattern::FromRoot | Pattern::ToRoot);
                self.rank.ranks_known = self.rank.ranks_known.max(members);
                let (members, pattern) = (members.into(), if is_root { 0 } else { pattern as u64 });
                let member = Member {
                    communicator,
                    sequence,
                    posted_ns,
                    posted_by,
                    wait_ns,
                    wait_end_ns,
                    waiter,
                    members,
                    pattern,
                };
                self.members.send(self.post.box_of_operation(communicator, sequence), &member.row());
            }
        }
    }

    pub fn finish(mut self) -> Rank {
        for half in std::mem::take(&mut self.open).into_values() {
            match half {
                Half::Posted(posted) => self.store(posted, Completion::default()),
                Half::Completed(done) => self.rank.unposted_receives += u64::from(done.received.is_some()),
            }
        }
        let mut traffic = Vec::from_iter(self.traffic.into_values().map(|it| it.0));
        traffic.sort_by_key(|it| it.to);
        let ranks_known = traffic.last().map_or(0, |it| it.to.saturating_add(1)).max(self.rank.ranks_known);
        Rank {
            receives: self.receives.finish(),
            waits: self.waits.finish(),
            traffic,
            ranks_known,
            ..self.rank
        }
    }
}
