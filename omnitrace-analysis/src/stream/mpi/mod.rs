//! Finds out whom each MPI call has waited for.
//!
//! No step holds more than one box in memory, and all share their work among the cores:
//!
//! 1. As a journal is replayed, its [`calls`] become [`rows`]. A send goes by [`post`] to its receiver, and a part in a
//!    collective operation to that operation's box.
//! 2. With several hosts, [`messages`] and [`collectives`] are matched once to correct the [`clocks`].
//! 3. They are matched, and each process is sent the moments that it may have waited for.
//! 4. Its [`waits`] get their causes.

mod calls;
mod clocks;
mod collectives;
mod hull;
mod job;
mod messages;
mod post;
mod rank;
mod rows;
mod ties;
mod unmatched;
mod waits;

pub(super) use calls::Calls;
pub use clocks::Correction;
pub(super) use post::Post;
pub(super) use rank::Rank;
pub use rank::Traffic;
pub(crate) use rows::{TIP, Tip};
pub(crate) use ties::Tie;
pub use unmatched::{Matching, Reason};

use self::clocks::Sightings;
use self::job::Job;
use self::rows::BLOCKED;
use self::ties::Ties;
use self::waits::Releases;
use super::event::Event;
use crate::sorter::{Mailboxes, Reader, Rows, Sorted};
use crate::{Error, Run, parallel};

/// What the ranks' calls say together. The lists are by process.
pub(super) struct Matched {
    pub matching: Matching,
    pub corrections: Vec<Correction>,
    pub waits: Vec<Waits>,
    /// By box.
    pub ties: Vec<Sorted<Tie>>,
}

/// One process's calls that may have waited.
pub(super) struct Waits(Rows<BLOCKED, 2>);

pub(super) struct WaitEvents(Reader<BLOCKED, 2>);

impl Waits {
    pub fn read(&self) -> WaitEvents {
        WaitEvents(self.0.read())
    }
}

impl Iterator for WaitEvents {
    type Item = Event;

    #[inline]
    fn next(&mut self) -> Option<Event> {
        self.0.next().map(waits::event)
    }
}

/// Each process's box of `arrows` gets the tips of its messages.
pub(super) fn resolve(
    run: &Run,
    post: &Post,
    ranks: &[Rank],
    arrows: Option<&Mailboxes<TIP>>,
    keeps_ties: bool,
) -> Result<Matched, Error> {
    let job = Job::new(run, post, ranks);
    let boxes = if ranks.iter().any(|it| it.has_facts) { ranks.len() } else { 0 };
    let corrections = corrections(run, &job, if run.hosts > 1 { boxes } else { 0 })?;
    let (mut matching, released) = (job.lacks(), Mailboxes::new(&post.scratch, ranks.len()));
    let excuse = job.excuse(&matching);
    let match_box = |number| {
        let (mut counts, mut early_messages, mut id) = (Matching::default(), 0, (number as u64) << 40);
        let mut releases = Releases { outbox: released.outbox(), corrections: &corrections };
        let mut tips = arrows.map(Mailboxes::outbox);
        let mut ties = keeps_ties.then(|| Ties::new(&post.scratch, &corrections));
        messages::pair(&job, number, &mut counts, |send, receive| {
            ties.iter_mut().for_each(|it| it.message(send, receive));
            early_messages += u64::from(messages::release(send, receive, &mut releases));
            if let Some(tips) = &mut tips {
                id += 1;
                messages::arrow(send, receive, id).for_each(|(process, tip)| tips.send(process, &tip.row()));
            }
        });
        let mut arrivals = Vec::new();
        collectives::gather(&job, number, |members| {
            match collectives::is_whole(members) {
                true => counts.collectives += 1,
                false => *counts.unmatched_collectives.entry(excuse).or_default() += 1,
            }
            collectives::release(members, &mut arrivals, &mut releases);
            ties.iter_mut().for_each(|it| it.collective(members));
        });
        Ok((Matching { early_messages, ..counts }, ties.map(Ties::finish).transpose()?))
    };
    let mut ties = Vec::new();
    parallel::each(boxes, match_box, |_, (counts, more)| (matching.add(counts), ties.extend(more)).0)?;

    let mut waits = Vec::new();
    let with_causes = |at: usize| {
        Ok(Waits(waits::resolve((at, &ranks[at].waits), &released, corrections[at], &post.scratch)))
    };
    parallel::each(ranks.len(), with_causes, |_, resolved| waits.push(resolved))?;
    post.scratch.check().map(|()| Matched { matching, corrections, waits, ties })
}

fn corrections(run: &Run, job: &Job<'_>, boxes: usize) -> Result<Vec<Correction>, Error> {
    let sight_box = |number| {
        let (mut sightings, uncounted) = (Sightings::default(), &mut Matching::default());
        messages::pair(job, number, uncounted, |send, receive| {
            messages::sight(job, send, receive, &mut sightings)
        });
        collectives::gather(job, number, |members| collectives::sight(job, members, &mut sightings));
        Ok(sightings)
    };
    let mut all = Sightings::default();
    parallel::each(boxes, sight_box, |_, sightings| all.merge(sightings))?;
    let by_host = all.corrections(run.hosts);
    Ok(run.processes.iter().map(|it| by_host[it.host as usize]).collect())
}
