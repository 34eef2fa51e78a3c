//! The process's names. Each gets an id once and keeps it, through sessions and forks.
//!
//! Finding a name takes no lock. Adding one does, and writes its definition to the names' ring before any
//! thread can see the id.

#![allow(unsafe_code)]

use std::hash::Hasher;
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize};
use std::sync::{Arc, MutexGuard};

use omnitrace_journal::format::codec;
use omnitrace_journal::format::name::{self as stored, Merge, OTHER, TEXT_LIMIT, USER};
use omnitrace_journal::format::record::{self, Kind, Long, NAME_LIMIT};
use omnitrace_journal::format::tally::Tally;
use rustc_hash::FxHasher;

use crate::abi::Slice;
use crate::os::{self, ForkMutex, NewChild};
use crate::ring::{Pool, Producer};
use crate::spelling::Spelling;
use crate::tallies;

/// One name. Any copy of the SDK may read its first field.
#[derive(Debug)]
#[repr(C, align(32))]
pub struct Name {
    pub id: u32,
    pub category: u32,
    /// Its short begin record, without the ticks.
    pub begin: u64,
    hash: u64,
    /// In this place its text lies within one cache line.
    pub(crate) spelling: Spelling,
    text: Slice<'static, u8>,
    /// The encoded definition; empty if the text and the category say it all.
    definition: &'static [u8],
}

/// Stands in for names past the limit.
static PAST_LIMIT: Name = Name {
    id: OTHER,
    category: USER,
    begin: record::short(record::BEGIN, OTHER, 0),
    hash: 0,
    text: Slice::new(b"(other)"),
    spelling: Spelling::NONE,
    definition: &[],
};

/// Fills places that hold no name yet. No text matches it.
pub static NONE: Name = Name { text: Slice::new(&[]), ..PAST_LIMIT };

impl Name {
    #[inline(always)]
    pub fn text(&self) -> &'static [u8] {
        self.text.get()
    }
}

/// Open-addressed tables, each twice the size of the one before. Old ones stay, since a reader may be in them.
static TABLES: [AtomicPtr<Slot>; 15] = [const { AtomicPtr::new(ptr::null_mut()) }; 15];
static NEWEST: AtomicUsize = AtomicUsize::new(0);
const FIRST_SLOTS: usize = 512;
const _: () = assert!(FIRST_SLOTS << 14 == 2 * NAME_LIMIT as usize);

type Slot = AtomicPtr<Name>;

#[inline(always)]
fn table(index: usize) -> Option<&'static [Slot]> {
    let first = TABLES.get(index)?.load(Acquire);
    // SAFETY: the pointer is null or to a table of this size, which is never freed.
    (!first.is_null()).then(|| unsafe { std::slice::from_raw_parts(first, FIRST_SLOTS << index) })
}

#[inline(always)]
fn name_in(slot: &Slot) -> Option<&'static Name> {
    // SAFETY: the pointer is null or to a name, which is never freed.
    unsafe { slot.load(Acquire).as_ref() }
}

pub struct Registry {
    /// By id.
    all: Vec<&'static Name>,
    /// The size of their texts and definitions.
    bytes: usize,
    ring: Producer,
    /// How many of them the ring has got.
    announced: usize,
}

/// The most bytes in all names together.
const BYTE_LIMIT: usize = 256 << 20;

static REGISTRY: ForkMutex<Registry> = ForkMutex::new(Registry::EMPTY);

pub fn registry() -> MutexGuard<'static, Registry> {
    let mut registry = REGISTRY.lock();
    if registry.all.is_empty() {
        registry.fill();
    }
    registry
}

/// Lets go of the parent's ring. The names stay: the tables are whole at any moment.
pub fn forget_parent(child: NewChild) {
    REGISTRY.reset(child, Registry::EMPTY);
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
    fn text(category: u32, bytes: &'a [u8]) -> Self {
        let mut hasher = FxHasher::with_seed(category as usize);
        hasher.write(bytes);
        Self { category, bytes, defined: false, hash: hasher.finish() }
    }

    #[inline(always)]
    fn find(self) -> Option<&'static Name> {
        let table = table(NEWEST.load(Acquire))?;
        let mut at = self.hash as usize;
        loop {
            let name = name_in(table.get(at & (table.len() - 1))?)?;
            if name.hash == self.hash
                && name.category == self.category
                && name.definition.is_empty() != self.defined
                && self.bytes == if self.defined { name.definition } else { name.text() }
            {
                return Some(name);
            }
            at = at.wrapping_add(1);
        }
    }

    #[cold]
    fn add(self, text: &[u8]) -> Option<&'static Name> {
        os::protect_host(|| {
            let mut registry = registry();
            self.find().unwrap_or_else(|| registry.add(self, text))
        })
    }
}

/// The name with this text, if it is known.
#[inline(always)]
pub fn find(category: u32, text: &[u8]) -> Option<&'static Name> {
    Key::text(category, text).find()
}

/// The name with this text, which is copied if it is new.
#[inline]
pub fn intern(category: u32, mut text: &[u8]) -> Option<&'static Name> {
    if text.len() > TEXT_LIMIT {
        tallies::count(Tally::CUT_TEXTS);
        text = &text[..TEXT_LIMIT];
    }
    let key = Key::text(category, text);
    key.find().or_else(|| key.add(text))
}

/// The name with this encoded definition.
pub fn define(definition: &[u8]) -> Option<&'static Name> {
    let name: stored::Name = codec::from_bytes(definition).ok()?;
    let key = Key { defined: true, ..Key::text(name.category, definition) };
    key.find().or_else(|| key.add(name.text.as_bytes()))
}

impl Registry {
    const EMPTY: Self = Self { all: Vec::new(), bytes: 0, ring: Producer::none(), announced: 0 };

    /// Lists the names that came through a fork, and adds those with fixed ids.
    #[cold]
    fn fill(&mut self) {
        self.all.push(&PAST_LIMIT);
        self.all.extend(table(NEWEST.load(Acquire)).into_iter().flatten().filter_map(name_in));
        self.all.sort_unstable_by_key(|name| name.id);
        self.bytes = self.all.iter().map(|name| name.text().len() + name.definition.len()).sum();
        let about = "Time from the first poll of a future to its end.";
        let life = codec::to_bytes(&stored::Name::of_quantity("elapsed", "elapsed", about, "ns", Merge::Sum));
        let fixed: [(Key, &[u8]); 2] = [
            (Key::text(USER, b"user"), b"user"),
            (Key { defined: true, ..Key::text(USER, &life) }, b"elapsed"),
        ];
        for (key, text) in fixed.into_iter().skip(self.all.len() - 1) {
            self.add(key, text);
        }
    }

    fn add(&mut self, key: Key<'_>, text: &[u8]) -> &'static Name {
        if self.all.len() == NAME_LIMIT as usize || self.bytes >= BYTE_LIMIT {
            tallies::count(Tally::NAMES_PAST_LIMIT);
            return &PAST_LIMIT;
        }
        let id = self.all.len() as u32;
        let name = Box::leak(Box::new(Name {
            id,
            category: key.category,
            begin: record::short(record::BEGIN, id, 0),
            hash: key.hash,
            text: Slice::new(text.to_vec().leak()),
            spelling: Spelling::new(text),
            definition: if key.defined { key.bytes.to_vec().leak() } else { &[] },
        }));
        self.all.push(name);
        self.bytes += text.len() + name.definition.len();
        self.announce();
        let mut newest = NEWEST.load(Acquire);
        newest += usize::from(2 * self.all.len() > FIRST_SLOTS << newest);
        match table(newest).filter(|_| newest == NEWEST.load(Acquire)) {
            Some(table) => insert(table, name),
            None => {
                let table = Vec::from_iter((0..FIRST_SLOTS << newest).map(|_| Slot::default())).leak();
                self.all[1..].iter().for_each(|name| insert(table, name));
                TABLES[newest].store(table.as_mut_ptr(), Release);
                NEWEST.store(newest, Release);
            }
        }
        name
    }

    /// The text of an id.
    pub fn text(&self, id: u32) -> &'static [u8] {
        self.all.get(id as usize).map_or(&[], |name| name.text())
    }

    /// Writes every definition so far, and those to come, to a new recording.
    pub fn attach(&mut self, pool: Arc<Pool>) {
        (self.ring, self.announced) = (Producer::for_names(pool), 0);
        self.announce();
    }

    /// Ids are defined in order, so one for which there is no memory holds up the later ones until there is.
    fn announce(&mut self) {
        while let Some(name) = self.all.get(self.announced).filter(|_| self.ring.has_ring()) {
            if !append_definition(&mut self.ring, name) {
                return tallies::count(Tally::NO_MEMORY);
            }
            self.announced += 1;
        }
    }

    /// Stops writing definitions, and returns the ring.
    pub fn detach(&mut self) -> Producer {
        std::mem::replace(&mut self.ring, Producer::none())
    }
}

fn insert(table: &[Slot], name: &'static Name) {
    let mut at = name.hash as usize;
    while name_in(&table[at & (table.len() - 1)]).is_some() {
        at = at.wrapping_add(1);
    }
    table[at & (table.len() - 1)].store(ptr::from_ref(name).cast_mut(), Release);
}

fn append_definition(ring: &mut Producer, name: &Name) -> bool {
    let payload = if name.definition.is_empty() {
        let text = String::from_utf8_lossy(name.text()).into();
        codec::to_words(&stored::Name { text, category: name.category, ..Default::default() })
    } else {
        codec::pad(name.definition)
    };
    ring.append(&Long { kind: Kind::DEFINE, name: name.id, ticks: 0, payload: &payload }.head(), &payload)
}
