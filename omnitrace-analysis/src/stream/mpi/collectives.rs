//! Brings the members of each collective operation together. They agree on its number, so no gap confuses that.

use omnitrace_journal::format::fact::Pattern;

use super::clocks::Sightings;
use super::job::Job;
use super::rows::Member;
use super::waits::{Moment, Releases};
use crate::stream::event::Awaited;

/// An operation whose quickest member takes no longer lets all go at about the time when that one comes.
const QUICK_NS: u64 = 1_000_000;

/// Gives the operations of one box.
pub fn gather(job: &Job<'_>, number: usize, mut each: impl FnMut(&[Member])) {
    let mut members = Vec::<Member>::new();
    for member in job.post.members.sorted::<2>(number as u32).read().map(Member::of) {
        if members
            .last()
            .is_some_and(|it| (it.communicator, it.sequence) != (member.communicator, member.sequence))
        {
            each(&members);
            members.clear();
        }
        members.push(member);
    }
    if !members.is_empty() {
        each(&members);
    }
}

pub fn is_whole(members: &[Member]) -> bool {
    members.len() as u64 == members[0].members
}

fn root(members: &[Member]) -> Option<&Member> {
    members.iter().find(|it| it.pattern == 0)
}

/// Where all need all, each is held against the one that came last, which is the one that stayed shortest.
pub fn sight(job: &Job<'_>, members: &[Member], sightings: &mut Sightings) {
    let stay_ns = |it: &Member| it.wait_end_ns.wrapping_sub(it.posted_ns);
    let Some(center) = root(members).or_else(|| members.iter().min_by_key(|it| stay_ns(it))) else { return };
    let mut add = |from: &Member, to: &Member, is_prompt| {
        if to.wait_end_ns != 0 {
            let hosts = [from, to].map(|it| job.host(it.posted_by));
            sightings.add(hosts, [from.posted_ns, to.wait_end_ns], is_prompt);
        }
    };
    let is_quick = is_whole(members) && stay_ns(center) <= QUICK_NS;
    for member in members {
        let is = |pattern: Pattern| member.pattern == pattern as u64;
        if is(Pattern::All) || is(Pattern::FromRoot) && center.pattern == 0 {
            let has_waited =
                member.wait_end_ns.saturating_sub(member.wait_ns) > 2 * stay_ns(center).min(QUICK_NS);
            add(center, member, is_quick && has_waited);
        }
        if is(Pattern::All) || is(Pattern::ToRoot) && center.pattern == 0 {
            add(member, center, false);
        }
    }
}

/// A member has waited for the last that came before it left.
///
/// Unless all had come by then, it may have been held by something else. So that one counts only if most of the wait
/// was before it. Otherwise a member that needs the root has waited for the root.
pub fn release(members: &[Member], arrivals: &mut Vec<Moment>, releases: &mut Releases<'_>) {
    let arrival = |it: &Member| releases.moment((it.posted_ns, it.posted_by));
    arrivals.clear();
    arrivals.extend(members.iter().map(arrival));
    arrivals.sort_unstable_by_key(|it| it.ns);
    let root = root(members).map(arrival);
    for member in members {
        let wait = releases.wait(member.waiter, [member.wait_ns, member.wait_end_ns]);
        let came = match arrivals.last() {
            Some(last) if last.ns <= wait.end_ns => arrivals.len(),
            _ => arrivals.partition_point(|it| it.ns <= wait.end_ns),
        };
        let have_all_come = came as u64 == member.members;
        let last =
            arrivals[..came].last().filter(|it| have_all_come || it.ns >= wait.ns.midpoint(wait.end_ns));
        if let Some(moment) = last.copied().or(root.filter(|_| member.pattern == Pattern::FromRoot as u64)) {
            releases.add(&wait, moment, Awaited::Collective);
        }
    }
}
