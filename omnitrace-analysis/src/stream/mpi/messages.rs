//! Pairs each send with its receive.
//!
//! MPI gives the messages of one channel to its receives in the order in which both were posted. So the two sides are
//! sorted alike, and counted off.

use super::clocks::Sightings;
use super::job::Job;
use super::rows::{ALONE, PROBE, Receive, Send, Tip, step_of, thread_of};
use super::unmatched::{Matching, Reason};
use super::waits::Releases;
use crate::stream::event::Awaited;

/// A message that is no larger arrives about when it is sent.
pub const SMALL_BYTES: u64 = 16 << 10;
/// A receive of one that lasts longer has waited for it.
const WAITED_NS: u64 = 100_000;

/// Gives the pairs of one box, and counts what has none.
pub fn pair(job: &Job<'_>, number: usize, counts: &mut Matching, mut each: impl FnMut(&Send, &Receive)) {
    let is_own = |rank: &u32| job.post.box_of_rank[rank] == number as u32;
    let Some(rank) = job.ranks[number].number.filter(is_own) else { return };
    let mut sends = job.post.sends.sorted::<3>(number as u32).read().map(Send::of).peekable();
    let receiver = match job.rank(rank) {
        Ok(receiver) => receiver,
        Err(reason) => return counts.leave_ends(reason, sends.count() as u64),
    };
    let (unreceived, mut sender) = (receiver.excuse().unwrap_or(Reason::NoPartner), None);
    for receive in receiver.receives.read().map(Receive::of) {
        while sends.next_if(|it| it.channel < receive.channel).is_some() {
            counts.leave_ends(unreceived, 1);
        }
        let peer = receive.envelope as u32;
        sender = sender.filter(|it: &(u32, _)| it.0 == peer).or_else(|| Some((peer, job.rank(peer))));
        let sender = sender.map_or(Err(Reason::MissingRank), |it| it.1);
        let send = sends.peek().copied().filter(|it| it.channel == receive.channel);
        let (takes, is_complete) = (receive.flags & PROBE == 0, receive.wait_end_ns != 0);
        if takes && send.is_some() {
            sends.next();
        }
        let matched = sender.and_then(|sender| {
            let send = send.ok_or_else(|| sender.excuse().unwrap_or(Reason::NoPartner))?;
            let is_early =
                job.host(send.posted_by) == job.host(receive.waiter) && receive.wait_end_ns < send.posted_ns;
            match sender.doubt_at(send.posted_ns).or_else(|| receiver.doubt_of(&receive)) {
                Some(reason) => Err(reason),
                None if !is_complete => Err(unreceived),
                None if is_early || receive.bytes < send.bytes => Err(Reason::Inconsistent),
                None => Ok(send),
            }
        });
        match matched {
            Ok(send) => {
                counts.messages += u64::from(takes);
                each(&send, &receive);
            }
            Err(reason) if takes => {
                counts.leave_ends(reason, u64::from(is_complete) + u64::from(send.is_some()))
            }
            Err(_) => {}
        }
    }
    counts.leave_ends(unreceived, sends.count() as u64);
}

pub fn sight(job: &Job<'_>, send: &Send, receive: &Receive, sightings: &mut Sightings) {
    let has_waited =
        receive.flags & ALONE != 0 && receive.wait_end_ns.saturating_sub(receive.wait_ns) > WAITED_NS;
    let hosts = [send.posted_by, receive.waiter].map(|it| job.host(it));
    sightings.add(hosts, [send.posted_ns, receive.wait_end_ns], has_waited && send.bytes <= SMALL_BYTES);
}

/// Either side may wait for the other to post, or to make the call in which its library moves a large message.
///
/// Returns whether the message seems to arrive before it is sent.
pub fn release(send: &Send, receive: &Receive, releases: &mut Releases<'_>) -> bool {
    let received = releases.wait(receive.waiter, [receive.wait_ns, receive.wait_end_ns]);
    let sent = releases.wait(send.waiter, [send.wait_ns, send.wait_end_ns]);
    let [sent_at, asked_at] = [(send.posted_ns, send.posted_by), (receive.posted_ns, receive.posted_by)]
        .map(|it| releases.moment(it));
    let is_large = send.bytes > SMALL_BYTES;
    let moved = Some(sent.begin()).filter(|&it| is_large && received.holds(it));
    releases.add(&received, moved.unwrap_or(sent_at.at_most(received.end_ns)), Awaited::Message);
    if receive.flags & PROBE == 0 {
        let moved = Some(received.begin()).filter(|&it| is_large && sent.holds(it));
        releases.add(&sent, moved.unwrap_or(releases.within_reach(&sent, asked_at)), Awaited::Receiver);
    }
    received.end_ns < sent_at.ns
}

/// The two tips of a message's arrow, each with its process.
pub fn arrow(send: &Send, receive: &Receive, id: u64) -> impl Iterator<Item = (u32, Tip)> {
    let tip = |thread, step, is_end| (thread_of(thread).process, Tip { step, id, is_end });
    let tips = [tip(send.posted_by, step_of(send.order), 0), tip(receive.waiter, receive.end_step, 1)];
    tips.into_iter().take(if receive.flags & PROBE == 0 { 2 } else { 0 })
}
