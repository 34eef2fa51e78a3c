//! The process's names. Each gets an id once and keeps it, through sessions and forks.
//!
//! Finding a name takes no lock. Adding one does, and writes its definition to the names' ring before any
//! thread can see the id.

use std::hash::Hasher;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use omnitrace_journal::format::codec;
use omnitrace_journal::format::name::{self as stored, OTHER, TEXT_LIMIT, USER};
use omnitrace_journal::format::record::{self, Kind, Long, NAME_LIMIT};
use omnitrace_journal::format::tally::Tally;
use rustc_hash::FxHasher;

use super::probe::Probe;
use super::ring::{Pool, Producer};
use super::tallies;
use crate::component::{Merge, catalog};
use crate::os;

/// One name. Other copies of this crate read its first field.
#[derive(Debug)]
#[repr(C, align(32))]
pub struct Name {
    pub id: u32,
    pub category: u32,
    /// Its short begin record, without the ticks.
    pub begin: u64,
    hash: u64,
    /// In this place its text lies within one cache line.
    pub probe: Probe,
    pub text: &'static [u8],
    /// The encoded definition; empty if the text and the category say it all.
    definition: &'static [u8],
}

/// Stands in for names past the limit.
static PAST_LIMIT: Name = Name {
    id: OTHER,
    category: USER,
    begin: record::short(record::BEGIN, OTHER, 0),
    hash: 0,
    text: b"(other)",
    probe: Probe::NONE,
    definition: &[],
};

/// Fills places that hold no name yet. No text matches it.
pub static NONE: Name = Name { text: &[], ..PAST_LIMIT };

/// Open-addressed tables, each twice the size of the one before. Old ones stay, since a reader may be in them.
static TABLES: [OnceLock<Table>; 15] = [const { OnceLock::new() }; 15];
static NEWEST: AtomicUsize = AtomicUsize::new(0);
const FIRST_SLOTS: usize = 512;
const _: () = assert!(FIRST_SLOTS << 14 == 2 * NAME_LIMIT as usize);

type Table = Box<[OnceLock<&'static Name>]>;

pub struct Registry {
    all: Vec<&'static Name>,
    ring: Producer,
}

static REGISTRY: Mutex<Registry> = Mutex::new(Registry { all: Vec::new(), ring: Producer::none() });

pub fn registry() -> MutexGuard<'static, Registry> {
    let mut registry = os::lock(&REGISTRY);
    if registry.all.is_empty() {
        registry.all.push(&PAST_LIMIT);
        registry.add(Key::plain(USER, b"user"), b"user");
        let about = "Time from the first poll of a future to its end.";
        let elapsed = codec::to_bytes(&catalog::definition("elapsed", "elapsed", about, "ns", Merge::Sum));
        registry.add(Key { defined: true, ..Key::plain(USER, &elapsed) }, b"elapsed");
    }
    registry
}

/// What makes two names the same.
#[derive(Clone, Copy)]
struct Key<'a> {
    category: u32,
    /// The definition if there is one, else the text.
    bytes: &'a [u8],
    defined: bool,
    hash: u64,
}

impl<'a> Key<'a> {
    #[inline(always)]
    fn plain(category: u32, bytes: &'a [u8]) -> Self {
        let mut hasher = FxHasher::with_seed(category as usize);
        hasher.write(bytes);
        Self { category, bytes, defined: false, hash: hasher.finish() }
    }

    #[inline(always)]
    fn find(self) -> Option<&'static Name> {
        let table = TABLES.get(NEWEST.load(Acquire))?.get()?;
        let mut at = self.hash as usize;
        loop {
            let name = *table.get(at & (table.len() - 1))?.get()?;
            if name.hash == self.hash
                && name.category == self.category
                && name.definition.is_empty() != self.defined
                && self.bytes == if self.defined { name.definition } else { name.text }
            {
                return Some(name);
            }
            at = at.wrapping_add(1);
        }
    }

    #[cold]
    fn add(self, text: &[u8]) -> Option<&'static Name> {
        os::contained(|| {
            let mut registry = registry();
            self.find().unwrap_or_else(|| registry.add(self, text))
        })
    }
}

/// The name with this text, if it is known.
#[inline(always)]
pub fn find(category: u32, text: &[u8]) -> Option<&'static Name> {
    Key::plain(category, text).find()
}

/// The name with this text, which is copied if it is new.
#[inline]
pub fn plain(category: u32, mut text: &[u8]) -> Option<&'static Name> {
    if text.len() > TEXT_LIMIT {
        tallies::count(Tally::CUT_TEXTS);
        text = &text[..TEXT_LIMIT];
    }
    let key = Key::plain(category, text);
    key.find().or_else(|| key.add(text))
}

/// The name with this encoded definition.
pub fn defined(definition: &[u8]) -> Option<&'static Name> {
    let name: stored::Name = codec::from_bytes(definition).ok()?;
    let key = Key { defined: true, ..Key::plain(name.category, definition) };
    key.find().or_else(|| key.add(name.text.as_bytes()))
}

impl Registry {
    fn add(&mut self, key: Key<'_>, text: &[u8]) -> &'static Name {
        if self.all.len() == NAME_LIMIT as usize {
            tallies::count(Tally::NAMES_PAST_LIMIT);
            return &PAST_LIMIT;
        }
        let id = self.all.len() as u32;
        let name = Box::leak(Box::new(Name {
            id,
            category: key.category,
            begin: record::short(record::BEGIN, id, 0),
            hash: key.hash,
            text: text.to_vec().leak(),
            probe: Probe::new(text),
            definition: if key.defined { key.bytes.to_vec().leak() } else { &[] },
        }));
        announce(&mut self.ring, name);
        self.all.push(name);
        let mut newest = NEWEST.load(Acquire);
        newest += usize::from(2 * self.all.len() > FIRST_SLOTS << newest);
        match TABLES[newest].get() {
            Some(table) => insert(table, name),
            None => {
                let table: Table = (0..FIRST_SLOTS << newest).map(|_| OnceLock::new()).collect();
                self.all[1..].iter().for_each(|name| insert(&table, name));
                TABLES[newest].set(table).ok();
                NEWEST.store(newest, Release);
            }
        }
        name
    }

    /// The text of an id.
    pub fn text(&self, id: u32) -> &'static [u8] {
        self.all.get(id as usize).map_or(&[], |name| name.text)
    }

    /// Writes every definition so far, and those to come, to a new recording.
    pub fn attach(&mut self, pool: Arc<Pool>) {
        self.ring = Producer::for_names(pool);
        self.all.iter().for_each(|name| announce(&mut self.ring, name));
    }

    /// Stops writing definitions, and returns the ring.
    pub fn detach(&mut self) -> Producer {
        std::mem::replace(&mut self.ring, Producer::none())
    }
}

fn insert(table: &Table, name: &'static Name) {
    let mut at = name.hash as usize;
    while table[at & (table.len() - 1)].set(name).is_err() {
        at = at.wrapping_add(1);
    }
}

fn announce(ring: &mut Producer, name: &Name) {
    if !ring.has_ring() {
        return;
    }
    let payload = if name.definition.is_empty() {
        let text = String::from_utf8_lossy(name.text).into();
        codec::to_words(&stored::Name { text, category: name.category, ..Default::default() })
    } else {
        codec::pad(name.definition)
    };
    ring.append(&Long { kind: Kind::DEFINE, name: name.id, ticks: 0, payload: &payload }.head(), &payload);
}
