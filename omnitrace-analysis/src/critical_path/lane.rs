//! One thread's time, by what it was doing: all of it, and the part that is on the path.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::crossings::HoldupId;
use super::legs::{Cursor, Leg, Legs, Owner};
use crate::activity::{Place, Role};
use crate::sorter::Sorter;
use crate::stream::ThreadId;

/// Samples that stand for this many percent of a time stand for all of it.
const ENOUGH_SAMPLED: u64 = 80;

/// Which of a place's times is meant.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Column {
    Total,
    /// On the path, while the next there was in such a wait, or in none.
    Path(Option<HoldupId>),
}

/// Pieces of the path by their begins: a process, a place in it, and an end.
pub type Pieces = Sorter<(u32, Place, u64)>;

struct Account {
    place: Place,
    total_ns: u64,
    /// Without what is in [`Lane::held`].
    path_ns: u64,
}

pub struct Lane<'a> {
    id: ThreadId,
    /// From its first event to its last.
    pub life: Option<Range<u64>>,
    is_pooled: bool,
    /// Up to when the thread's time is charged.
    charged_ns: u64,
    /// To which account.
    charged_last: usize,
    is_in_query: bool,
    /// The account and the role of each open region.
    open: Vec<(usize, Role)>,
    /// The outermost region that began last, or a later mark of a thread's start or end.
    last_call: Option<u32>,
    accounts: Vec<Account>,
    index: FxHashMap<Place, usize>,
    held: FxHashMap<(Place, HoldupId), u64>,
    /// The time of each frame outside the program's own regions: in an OpenMP construct, or in none.
    samples: FxHashMap<(Column, Option<Place>), BTreeMap<u64, u64>>,
    /// The time on the path in which it was off its CPU, by place and by the frame of the system's call.
    pub blocked: FxHashMap<(Place, Option<u64>), u64>,
    legs: Cursor<'a>,
    /// Samples come in an order of their own.
    sampled_legs: Cursor<'a>,
    blind: Range<u64>,
}

impl<'a> Lane<'a> {
    pub fn new(id: ThreadId, is_pooled: bool, legs: &'a Legs, blind: Range<u64>) -> Self {
        let (life, charged_ns, open, last_call, accounts, index, held, samples) = Default::default();
        let [legs, sampled_legs] = [(); 2].map(|()| Cursor::new(legs, Owner::Thread(id)));
        Self {
            id,
            life,
            is_pooled,
            charged_ns,
            charged_last: 0,
            is_in_query: false,
            open,
            last_call,
            accounts,
            index,
            held,
            samples,
            blocked: FxHashMap::default(),
            legs,
            sampled_legs,
            blind,
        }
    }

    #[inline]
    pub fn begin(&mut self, ns: u64, name: u32, role: Role, pieces: &mut Option<&mut Pieces>) {
        self.is_in_query = role == Role::Query;
        if self.is_in_query {
            return;
        }
        let around = self.open.last().copied();
        match around {
            Some((account, _)) => self.charge(ns, account, pieces),
            None => self.call(ns, name, pieces),
        }
        let (place, role) = Place::of(name, role, around.map(|(at, role)| (self.accounts[at].place, role)));
        let account = self.account(place);
        self.open.push((account, role));
    }

    #[inline]
    pub fn end(&mut self, ns: u64, pieces: &mut Option<&mut Pieces>) {
        if !std::mem::take(&mut self.is_in_query)
            && let Some((account, _)) = self.open.pop()
        {
            self.charge(ns, account, pieces);
        }
    }

    /// The thread only polled for this long before the call that now ends, so that time was no work.
    pub fn spun(&mut self, ns: u64) {
        if let Some(&(call, _)) = self.open.last() {
            let ns = ns.min(self.accounts[self.charged_last].total_ns);
            self.accounts[self.charged_last].total_ns -= ns;
            self.accounts[call].total_ns += ns;
        }
    }

    /// Something that gives its name to the unmarked time before and after it.
    #[inline]
    pub fn call(&mut self, ns: u64, name: u32, pieces: &mut Option<&mut Pieces>) {
        if self.open.is_empty() {
            self.life.get_or_insert(ns..ns);
            self.charge_outside(ns, Some(name), pieces);
            self.last_call = Some(name);
        }
    }

    #[inline]
    fn charge_outside(&mut self, ns: u64, next: Option<u32>, pieces: &mut Option<&mut Pieces>) {
        let account =
            self.account(if self.is_pooled { Place::Idle } else { Place::Between(self.last_call, next) });
        self.charge(ns, account, pieces);
    }

    #[inline]
    fn account(&mut self, place: Place) -> usize {
        *self.index.entry(place).or_insert_with(|| {
            self.accounts.push(Account { place, total_ns: 0, path_ns: 0 });
            self.accounts.len() - 1
        })
    }

    #[inline]
    fn charge(&mut self, ns: u64, account: usize, pieces: &mut Option<&mut Pieces>) {
        self.charged_last = account;
        let (time, account) = (self.charged_ns..ns.max(self.charged_ns), &mut self.accounts[account]);
        self.charged_ns = time.end;
        if let Some(life) = &mut self.life {
            let from_ns = time.start.max(life.start).min(time.end);
            let unseen_ns = time.end.min(self.blind.end).saturating_sub(from_ns.max(self.blind.start));
            account.total_ns += time.end - from_ns - unseen_ns;
            life.end = life.end.max(time.end);
        }
        self.legs.within(time, |Leg { from_ns, to_ns, holdup }| {
            match holdup {
                None => account.path_ns += to_ns - from_ns,
                Some(holdup) => *self.held.entry((account.place, holdup)).or_default() += to_ns - from_ns,
            }
            if let Some(pieces) = pieces {
                pieces.push((from_ns, 0), &(self.id.process, account.place, to_ns));
            }
        });
    }

    pub fn sample(&mut self, ns: u64, construct: Option<Place>, frame: u64, weight_ns: u64) {
        // No damaged weight can make a sum overflow, or leave time without a frame.
        let weight_ns = weight_ns.clamp(1, u32::MAX.into());
        let mut add = |column| {
            *self.samples.entry((column, construct)).or_default().entry(frame).or_default() += weight_ns
        };
        add(Column::Total);
        self.sampled_legs.within(ns..ns.saturating_add(1), |leg| add(Column::Path(leg.holdup)));
    }

    /// A sample at this time stands for so long off the CPU.
    pub fn block(&mut self, ns: u64, key: (Place, Option<u64>), weight_ns: u64) {
        let weight_ns = weight_ns.min(u32::MAX.into());
        self.sampled_legs
            .within(ns..ns.saturating_add(1), |_| *self.blocked.entry(key).or_default() += weight_ns);
    }

    /// Charges what is left: the main thread lives to `end_ns`, and the path may stay on any thread for longer.
    pub fn close(&mut self, end_ns: u64, pieces: &mut Option<&mut Pieces>) -> io::Result<()> {
        if self.id.thread == 0 {
            self.charge_outside(end_ns, None, pieces);
        }
        let life = self.life.take();
        self.charge_outside(u64::MAX, None, pieces);
        self.life = life;
        self.legs.failure.take().or(self.sampled_legs.failure.take()).map_or(Ok(()), Err)
    }

    /// Its times. As much of the unmarked ones goes to functions as their samples stand for.
    pub fn times(&self, mut is_telling: impl FnMut(u64) -> bool) -> Vec<(Column, Place, u64)> {
        let own = self.accounts.iter().flat_map(|&Account { place, total_ns, path_ns }| {
            [(Column::Total, place, total_ns), (Column::Path(None), place, path_ns)]
        });
        let held = self.held.iter().map(|(&(place, holdup), &ns)| (Column::Path(Some(holdup)), place, ns));
        let (mut times, mut named) = (Vec::from_iter(own.chain(held)), Vec::new());
        let columns = FxHashSet::from_iter(times.iter().map(|it| it.0));
        for (&(_, construct), all) in self.samples.iter().filter(|it| it.0.0 == Column::Total) {
            let is_sampled = |place| construct.map_or(matches!(place, Place::Between(..)), |it| it == place);
            let whole_ns = self.accounts.iter().filter(|it| is_sampled(it.place)).map(|it| it.total_ns).sum();
            let is_enough = sum(all) >= scaled(whole_ns, ENOUGH_SAMPLED, 100);
            for &column in &columns {
                // A time that is too short for a sample of its own is taken to be like the rest.
                let Some(frames) = self.samples.get(&(column, construct)).or(is_enough.then_some(all)) else {
                    continue;
                };
                let unmarked = times.iter_mut().filter(|it| it.0 == column && is_sampled(it.1));
                let unmarked = Vec::from_iter(unmarked.map(|it| &mut it.2));
                let (unmarked_ns, mut sampled_ns) = (unmarked.iter().map(|ns| **ns).sum(), sum(frames));
                let mut moved_ns = 0;
                for ns in unmarked {
                    let taken_ns =
                        if is_enough { *ns } else { scaled(*ns, sampled_ns, unmarked_ns).min(*ns) };
                    (*ns, moved_ns) = (*ns - taken_ns, moved_ns + taken_ns);
                }
                for (&frame, &weight_ns) in frames.iter().take(if moved_ns > 0 { usize::MAX } else { 0 }) {
                    let ns = scaled(moved_ns, weight_ns, sampled_ns);
                    (moved_ns, sampled_ns) = (moved_ns - ns, sampled_ns - weight_ns);
                    let place = construct.filter(|_| !is_telling(frame)).unwrap_or(Place::Frame(frame));
                    named.push((column, place, ns));
                }
            }
        }
        times.extend(named);
        times
    }
}

fn sum(frames: &BTreeMap<u64, u64>) -> u64 {
    frames.values().sum()
}

fn scaled(ns: u64, part: u64, whole: u64) -> u64 {
    (u128::from(ns) * u128::from(part) / u128::from(whole.max(1))) as u64
}
