//! What is asked, and what of a run that turns out to mean.

use std::collections::BTreeSet;
use std::ops::Deref;
use std::str::FromStr;

use omnitrace_report::Escaped;

/// Some changes, with one bit for each.
pub type Mask = u64;

/// The numbers of the changes in a mask.
pub fn each(mut mask: Mask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let at = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        at
    })
}

/// A region, a kernel or a function takes less time. It is written `NAME=PERCENT`.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    /// What it is called.
    pub name: String,
    /// How much less, from 0 to 100.
    pub percent: f64,
}

impl FromStr for Change {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts = text.rsplit_once('=').filter(|it| !it.0.trim().is_empty());
        let (name, amount) = parts.ok_or("give a name and a percentage, as in solve=30")?;
        match amount.trim().trim_end_matches('%').trim_end().parse() {
            Ok(percent @ 0.0..=100.0) => Ok(Self { name: name.trim().into(), percent: f64::abs(percent) }),
            _ => Err(format!(
                "`{}` is no percentage from 0 to 100. It says how much shorter the region becomes: 50 is twice as fast",
                Escaped(amount)
            )),
        }
    }
}

/// Why some changes cannot be asked for together.
#[derive(Debug)]
pub struct BadChanges(pub String);

/// Changes that fit a [`Mask`], each with another name.
#[derive(Clone, Copy)]
pub struct Changes<'a>(&'a [Change]);

impl<'a> Changes<'a> {
    pub fn new(all: &'a [Change]) -> Result<Self, BadChanges> {
        if all.len() > Mask::BITS as usize {
            return Err(BadChanges(format!(
                "at most {} regions can change at once, not {}",
                Mask::BITS,
                all.len()
            )));
        }
        let mut names = BTreeSet::new();
        match all.iter().find(|it| !names.insert(&it.name)) {
            Some(again) => Err(BadChanges(format!(
                "`{}` is given twice; the changes apply together, so ask once for each percentage",
                Escaped(&again.name)
            ))),
            None => Ok(Self(all)),
        }
    }

    /// Those whose names are accepted.
    pub fn mask(self, accepts: impl Fn(&str) -> bool) -> Mask {
        (0..).zip(self.0).filter(|it| accepts(&it.1.name)).map(|it| 1 << it.0).sum()
    }

    /// Those that name this region.
    pub fn of_region(self, name: &str) -> Mask {
        self.mask(|wanted| wanted == name.trim())
    }
}

impl Deref for Changes<'_> {
    type Target = [Change];

    fn deref(&self) -> &[Change] {
        self.0
    }
}

/// The part of its time that is left of what each change names.
pub struct Speeds(Vec<f64>);

impl Speeds {
    pub fn of(changes: Changes<'_>) -> Self {
        Self(changes.iter().map(|it| 1.0 - it.percent / 100.0).collect())
    }

    /// With nothing left of any.
    pub fn utmost(&self) -> Self {
        Self(vec![0.0; self.0.len()])
    }

    /// The part that is left of a time to which all these changes apply.
    #[inline]
    pub fn left(&self, mask: Mask) -> f64 {
        each(mask).map(|at| self.0[at]).product()
    }
}

/// What a name stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    /// A function that stack samples have found.
    Function,
    /// A region of a thread.
    Region,
    /// One that waits for others, such as an MPI call.
    Wait,
    /// Work on a device.
    Kernel,
}

/// What a run has of the name of a change.
#[derive(Clone, Debug, Default)]
pub struct Found {
    /// What it is. Only a change that is refused has none.
    pub subject: Option<Subject>,
    /// The whole names that it stands for.
    pub names: BTreeSet<String>,
    /// How many calls there are or, of a function, samples.
    pub count: u64,
    /// Their time on all threads and devices.
    pub total_ns: u64,
    /// The processes in which a thread besides the main one has it.
    pub(super) in_threads_of: BTreeSet<u32>,
}

impl Found {
    pub(super) fn add(&mut self, count: u64, ns: u64) {
        (self.count, self.total_ns) = (self.count + count, self.total_ns.saturating_add(ns));
    }

    pub(super) fn is(&mut self, subject: Subject, name: &str) {
        self.subject = self.subject.max(Some(subject));
        self.names.insert(name.into());
    }
}

/// What has been seen of a run's names.
pub struct Survey {
    /// By change.
    pub found: Vec<Found>,
    /// All that could have been named.
    pub known: BTreeSet<String>,
    /// The changes that name a span, and those that name a region of a process which is no member of the job.
    pub in_spans: Mask,
    pub in_others: Mask,
    /// The longest wait of a main thread that the recording breaks off in: its length, its process and its name.
    pub unended: Option<(u64, u32, String)>,
}

impl Survey {
    pub fn new(changes: Changes<'_>) -> Self {
        Self {
            found: vec![Found::default(); changes.len()],
            known: BTreeSet::new(),
            in_spans: 0,
            in_others: 0,
            unended: None,
        }
    }

    pub fn merge(&mut self, more: Self) {
        for (found, more) in self.found.iter_mut().zip(more.found) {
            found.subject = found.subject.max(more.subject);
            found.add(more.count, more.total_ns);
            found.names.extend(more.names);
            found.in_threads_of.extend(more.in_threads_of);
        }
        self.known.extend(more.known);
        self.in_spans |= more.in_spans;
        self.in_others |= more.in_others;
        self.unended = self.unended.take().max(more.unended);
    }

    pub fn not_found(&self) -> Mask {
        (0..).zip(&self.found).filter(|it| it.1.subject.is_none()).map(|it| 1 << it.0).sum()
    }
}
