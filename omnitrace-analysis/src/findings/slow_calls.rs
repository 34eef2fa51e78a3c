//! Where the time of each slow call went. The profile says which calls are slow, and the timeline what they did.

use std::collections::BTreeMap;
use std::ops::Range;

use omnitrace_journal::SlowCalls;
use omnitrace_journal::format::attachment::{self, Value};
use omnitrace_journal::format::slow_call::{Role, Slice, SlowCall};
use omnitrace_journal::replay::Names;
use omnitrace_report::fields;

use crate::latencies::LONG_POLL_NS;
use crate::run::Process;

/// So many slow calls and long polls are looked at.
const MOST: usize = 200_000;

/// Which of a name's calls are slow.
#[derive(Clone, Copy)]
pub struct Tail {
    pub median_ns: u64,
    pub least_ns: u64,
}

/// What a slow call spent most of its extra time on.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    /// The innermost region that has it, which may be the call itself.
    In(u32),
    /// It was woken, and not polled.
    Runnable,
}

/// One slow call.
pub struct Slow {
    pub time: Range<u64>,
    /// How much longer it took than the median.
    pub excess_ns: u64,
    /// How long the cause lasted, how much of that it ran, and in how many calls.
    pub cause_ns: u64,
    pub running_ns: u64,
    pub repeats: usize,
    pub fields: String,
}

#[derive(Default)]
pub struct Causes {
    /// By the call's label.
    pub calls: BTreeMap<(u32, Cause), Vec<Slow>>,
    /// By label, how many slow calls there were, with those inside another slow one.
    pub seen: BTreeMap<u32, usize>,
    /// The times in which some thread was in a long poll, in order and apart.
    blocked: Vec<Range<u64>>,
    count: usize,
}

impl Causes {
    /// Replays a process for the calls that are in these tails, and perhaps for its long polls.
    pub fn of(process: &Process, tails: &BTreeMap<u32, Tail>, with_polls: bool) -> Self {
        let mut causes = Self::default();
        if let Some(least_ns) = tails.values().map(|it| it.least_ns).min() {
            let least_ns = if with_polls { least_ns.min(LONG_POLL_NS) } else { least_ns };
            process
                .journal
                .replay(&mut SlowCalls::new(least_ns, |call, names| causes.add(call, tails, names)));
        }
        causes.blocked = if with_polls { joined(causes.blocked) } else { Vec::new() };
        causes
    }

    /// For how much of this time some poll was long.
    pub fn blocked_ns(&self, time: &Range<u64>) -> u64 {
        let from = &self.blocked[self.blocked.partition_point(|it| it.end <= time.start)..];
        let during = from.iter().take_while(|it| it.start < time.end);
        during.map(|it| it.end.min(time.end).saturating_sub(it.start.max(time.start))).sum()
    }

    fn add(&mut self, call: &SlowCall, tails: &BTreeMap<u32, Tail>, names: &Names) {
        let polls = call.slices.iter().filter(|it| it.role == Role::Poll && it.ns() >= LONG_POLL_NS);
        self.blocked.extend(polls.map(|it| it.begin_ns..it.end_ns).take(MOST - self.blocked.len()));
        let mut rest = if call.is_hollow || self.count >= MOST { &[] } else { &call.slices[..] };
        let tail = |own: &Slice| {
            let label = names.label(own.name);
            tails
                .get(&label)
                .filter(|it| own.role != Role::Poll && own.ns() >= it.least_ns)
                .map(|it| (label, it))
        };
        rest.iter().filter_map(tail).for_each(|it| *self.seen.entry(it.0).or_default() += 1);
        while let Some(own) = rest.first() {
            let Some((label, tail)) = tail(own) else {
                rest = &rest[1..];
                continue;
            };
            let whole;
            (whole, rest) = split_first_call(rest);
            let excess_ns = own.ns() - tail.median_ns;
            let (cause, cause_ns, running_ns, repeats) = cause(whole, excess_ns / 2, names);
            let (time, fields) = (own.begin_ns..own.end_ns, fields(&own.attachments, names));
            self.calls.entry((label, cause)).or_default().push(Slow {
                time,
                excess_ns,
                cause_ns,
                running_ns,
                repeats,
                fields,
            });
            self.count += 1;
        }
    }
}

/// The first slice with those inside it, and the rest.
fn split_first_call(slices: &[Slice]) -> (&[Slice], &[Slice]) {
    slices.split_at(1 + slices[1..].iter().take_while(|it| it.depth > slices[0].depth).count())
}

/// The calls directly inside one.
fn inner(call: &[Slice]) -> impl Iterator<Item = &[Slice]> {
    let mut rest = &call[1..];
    std::iter::from_fn(move || {
        let first;
        (first, rest) = (!rest.is_empty()).then(|| split_first_call(rest))?;
        Some(first)
    })
}

fn running_ns(call: &[Slice]) -> u64 {
    match call[0].role {
        Role::Life => inner(call)
            .filter(|it| it[0].role == Role::Poll)
            .map(|it| it[0].ns())
            .fold(0, u64::saturating_add),
        Role::Region | Role::Poll => call[0].ns(),
    }
}

/// Goes inwards for as long as one name has `least_ns`. Gives the cause with its time, its time running and its calls.
fn cause(mut call: &[Slice], least_ns: u64, names: &Names) -> (Cause, u64, u64, usize) {
    loop {
        for (_, value) in attachment::decode(&call[0].attachments) {
            if let Value::Runnable(ns) = value
                && ns >= least_ns
            {
                return (Cause::Runnable, ns, 0, 1);
            }
        }
        let mut by_label = BTreeMap::<u32, Vec<&[Slice]>>::new();
        for it in inner(call).filter(|it| it[0].role != Role::Poll) {
            by_label.entry(names.label(it[0].name)).or_default().push(it);
        }
        let covered_ns = |calls: &[&[Slice]]| -> u64 {
            joined(calls.iter().map(|it| it[0].begin_ns..it[0].end_ns).collect())
                .iter()
                .map(|it| it.end - it.start)
                .sum()
        };
        let most = by_label.iter().map(|(&label, calls)| (covered_ns(calls), label)).max();
        let Some((ns, label)) = most.filter(|it| it.0 >= least_ns) else {
            return (Cause::In(names.label(call[0].name)), call[0].ns(), running_ns(call), 1);
        };
        let calls = &by_label[&label];
        match calls.iter().max_by_key(|it| it[0].ns()).filter(|it| it[0].ns() >= least_ns) {
            Some(longest) => call = longest,
            None => {
                let running = calls.iter().map(|it| running_ns(it)).fold(0, u64::saturating_add);
                return (Cause::In(label), ns, running, calls.len());
            }
        }
    }
}

/// The same times, in order and with none that overlap.
fn joined(mut times: Vec<Range<u64>>) -> Vec<Range<u64>> {
    times.retain(|it| !it.is_empty());
    times.sort_by_key(|it| it.start);
    times
        .dedup_by(|next, last| (next.start <= last.end).then(|| last.end = last.end.max(next.end)).is_some());
    times
}
