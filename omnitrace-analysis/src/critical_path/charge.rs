//! Cuts the path's legs into pieces, each of which belongs to one region: the innermost that was open.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::walk::{Leg, Owner};
use crate::Error;
use crate::sorter::{Merge, Sorted};
use crate::stream::{Kind, NameId, Names, Stream, ThreadId};

/// What a piece of the path is charged to.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Account {
    Named(NameId),
    NoRegion,
    Device,
}

impl Account {
    pub fn text(self, names: &Names) -> &str {
        match self {
            Self::Named(name) => &names[name].text,
            Self::NoRegion => "(no region)",
            Self::Device => "(waiting for the device)",
        }
    }
}

/// Gives each piece with its begin and its end, in order.
pub fn charge(
    stream: &Stream,
    legs: &Sorted<Leg>,
    piece: impl FnMut(Account, u64, u64),
) -> Result<(), Error> {
    let mut follower = Follower { legs: legs.read()?, leg: None, open: FxHashMap::default(), piece };
    follower.next_leg()?;
    for event in stream.events()? {
        let event = event?;
        let (Kind::Region { thread, .. } | Kind::ThreadEnd { thread }) = event.kind else { continue };
        let thread = ThreadId { process: event.process, thread };
        follower.advance(event.ns, Some(thread))?;
        if let Kind::Region { depth, .. } = event.kind {
            let open = follower.open.entry(thread).or_default();
            open.truncate(depth as usize);
            open.push((event.name, event.end_ns()));
        } else {
            follower.open.remove(&thread);
        }
    }
    follower.advance(u64::MAX, None)
}

struct Follower<F> {
    legs: Merge<Leg>,
    /// What is left of the first leg that is not wholly charged.
    leg: Option<Leg>,
    /// The name and the end of each thread's regions, the innermost last. Some may be over.
    open: FxHashMap<ThreadId, Vec<(NameId, u64)>>,
    piece: F,
}

impl<F: FnMut(Account, u64, u64)> Follower<F> {
    fn next_leg(&mut self) -> Result<(), Error> {
        self.leg = self.legs.next().transpose()?.map(|(_, leg)| leg);
        Ok(())
    }

    /// Charges the legs that are over by this time, and what a thread whose regions now change has had of the next.
    #[inline]
    fn advance(&mut self, ns: u64, changing: Option<ThreadId>) -> Result<(), Error> {
        while let Some(leg) = self.leg.filter(|leg| leg.to_ns <= ns) {
            self.cut(leg);
            self.next_leg()?;
        }
        if let Some(leg) =
            self.leg.filter(|leg| leg.from_ns < ns && Some(leg.owner) == changing.map(Owner::Thread))
        {
            self.cut(Leg { to_ns: ns, ..leg });
            self.leg = Some(Leg { from_ns: ns, ..leg });
        }
        Ok(())
    }

    fn cut(&mut self, Leg { owner, mut from_ns, to_ns }: Leg) {
        let mut rest = match owner {
            Owner::Thread(_) => Account::NoRegion,
            Owner::Work(name) => Account::Named(name),
            Owner::Device => Account::Device,
        };
        if let Owner::Thread(thread) = owner
            && let Some(open) = self.open.get_mut(&thread)
        {
            while let Some((name, end_ns)) = open.pop_if(|region| region.1 < to_ns) {
                if end_ns > from_ns {
                    (self.piece)(Account::Named(name), from_ns, end_ns);
                    from_ns = end_ns;
                }
            }
            rest = open.last().map_or(rest, |region| Account::Named(region.0));
        }
        (self.piece)(rest, from_ns, to_ns);
    }
}
