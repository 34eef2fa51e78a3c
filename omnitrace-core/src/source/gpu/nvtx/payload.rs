//! Reads the values in an event's payloads by their schemas. An entry that cannot be read is left out and counted.

use std::borrow::Cow;
use std::{ptr, slice};

use omnitrace_journal::format::attachment::Value;
use omnitrace_journal::format::tally::Tally;
use omnitrace_sys::nvtx_extensions::*;
use smallvec::SmallVec;

use super::schemas::{Entry, Enumerator, Layout, Schema, Structure};
use super::strings;
use super::types::{Type, word};
use crate::link;

/// How deep schemas may nest. One could name itself.
const DEPTH: usize = 4;
/// So many of an array's elements are shown.
const ELEMENTS: usize = 16;
/// So many entries of one event are read.
const ENTRIES: usize = 256;
const INDIRECT: u64 = NVTX_PAYLOAD_ENTRY_FLAG_POINTER
    | NVTX_PAYLOAD_ENTRY_FLAG_OFFSET_FROM_BASE
    | NVTX_PAYLOAD_ENTRY_FLAG_OFFSET_FROM_HERE;

/// Takes a value with its name and its entry's flags. A nested one is named like `points[1].x`.
pub type Visitor<'a> = dyn FnMut(&[u8], u64, Value<'_>) + 'a;

/// Bytes with their type.
type Typed<'a> = (Type, &'a [u8]);

/// Gives each value in the payloads.
///
/// # Safety
///
/// The payloads are as NVTX asks, and their registered strings are ours.
pub unsafe fn visit(domain: usize, payloads: &[nvtxPayloadData_t], each: &mut Visitor<'_>) {
    let typed = |it: &nvtxPayloadData_t| {
        let kind = Type::of(domain, it.schemaId);
        // SAFETY: the caller vouches for the size. The largest stands for a string's, or for the schema's.
        let data = unsafe {
            match (it.size, kind) {
                (usize::MAX, None) => &[][..],
                _ if it.payload.is_null() => &[],
                (usize::MAX, Some(Type::Character(unit))) => strings::terminated(it.payload.cast(), unit),
                (usize::MAX, Some(kind)) => slice::from_raw_parts(it.payload.cast(), kind.size()),
                (size, _) => slice::from_raw_parts(it.payload.cast(), size),
            }
        };
        (kind, data)
    };
    let all = SmallVec::<[_; 4]>::from_iter(payloads.iter().map(typed));
    let mut reader = Reader { domain, payloads: &all, each, base: &[], name: SmallVec::new(), entries: 0 };
    for (payload, &(kind, data)) in payloads.iter().zip(&all) {
        if payload.size != 0 && payload.schemaId != NVTX_TYPE_PAYLOAD_SCHEMA_REFERENCED {
            reader.base = data;
            count_if_unread(kind.and_then(|kind| reader.value(0, (kind, data), 0)));
        }
    }
}

fn count_if_unread(outcome: Option<()>) {
    outcome.is_none().then(|| link::count(Tally::SKIPPED_ARGUMENTS));
}

/// A string without a length is an address too.
fn is_address(entry: &Entry, kind: Type) -> bool {
    let has_length = entry.length > 0 || entry.flags & NVTX_PAYLOAD_ENTRY_FLAG_IS_ARRAY != 0;
    entry.flags & INDIRECT != 0 || matches!(kind, Type::Character(_)) && !has_length
}

struct Reader<'a, 'b> {
    domain: usize,
    payloads: &'a [(Option<Type>, &'a [u8])],
    each: &'a mut Visitor<'b>,
    /// The payload that is being read.
    base: &'a [u8],
    name: SmallVec<[u8; 64]>,
    /// How many have been met.
    entries: usize,
}

impl<'a> Reader<'a, '_> {
    /// Runs `work` with a longer name.
    fn named(&mut self, part: &[u8], work: impl FnOnce(&mut Self) -> Option<()>) -> Option<()> {
        let length = self.name.len();
        self.name.extend((length > 0 && part.first().is_some_and(|&it| it != b'[')).then_some(b'.'));
        self.name.extend_from_slice(part);
        self.entries += 1;
        let outcome = if self.entries > ENTRIES { None } else { work(self) };
        self.name.truncate(length);
        outcome
    }

    fn structure(&mut self, structure: &Structure, data: &'a [u8], depth: usize) {
        // Where the last entry ended. After one of an unknown size, only entries with offsets can be found.
        let (mut end, mut earlier) = (Some(0usize), SmallVec::<[Option<Typed<'_>>; 16]>::new());
        for entry in &structure.entries {
            let mut locate = || {
                let (last, kind) = (end.take(), Type::of(self.domain, entry.kind)?);
                let start = match entry.offset {
                    0 => last?
                        .checked_next_multiple_of(self.alignment(entry, depth)?.min(structure.packing))?,
                    offset => offset,
                };
                let rest = data.get(start..)?;
                // A nested schema of varying size takes all that is left.
                let own = match is_address(entry, kind) {
                    true => rest.get(..size_of::<usize>())?,
                    false if kind.size() == 0 => return Some((kind, rest)),
                    false => self.extent(entry, (kind, rest), &earlier)?,
                };
                end = Some(start + own.len());
                Some((kind, own))
            };
            let found = locate();
            if entry.flags & NVTX_PAYLOAD_ENTRY_FLAG_HIDE == 0 {
                count_if_unread(self.named(&entry.name, |it| it.entry(entry, found?, &earlier, depth)));
            }
            earlier.push(found);
        }
    }

    fn alignment(&self, entry: &Entry, depth: usize) -> Option<usize> {
        match Type::of(self.domain, entry.kind).filter(|_| depth < DEPTH)? {
            kind if is_address(entry, kind) => Some(size_of::<usize>()),
            Type::Registered(Schema::Structure(inner)) => {
                let most = |most: usize, entry| Some(most.max(self.alignment(entry, depth + 1)?));
                inner.entries.iter().try_fold(0, most).map(|most| most.min(inner.packing))
            }
            kind => Some(kind.size()),
        }
    }

    /// The bytes that an entry's value takes at the start of `rest`.
    fn extent(
        &self,
        entry: &Entry,
        (kind, rest): Typed<'a>,
        earlier: &[Option<Typed<'_>>],
    ) -> Option<&'a [u8]> {
        let each = Some(kind.size()).filter(|&size| size > 0)?;
        let terminated =
            || Some(1 + rest.chunks_exact(each).position(|it| it.iter().all(|&byte| byte == 0))?);
        let count = match entry.flags & NVTX_PAYLOAD_ENTRY_FLAG_IS_ARRAY {
            0 if !matches!(kind, Type::Character(_)) => 1,
            0 if entry.length == 0 => terminated()?,
            0 | NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_FIXED_SIZE => entry.length,
            NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_ZERO_TERMINATED => terminated()?,
            NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_LENGTH_INDEX => {
                (*earlier.get(entry.length)?).and_then(|(kind, data)| kind.product(data))?
            }
            NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_LENGTH_PAYLOAD_INDEX => match *self.payloads.get(entry.length)? {
                (Some(Type::Registered(Schema::Structure(it))), data) => {
                    Type::of(self.domain, it.entries.first()?.kind)?.product(data)?
                }
                (kind, data) => kind?.product(data)?,
            },
            _ => return None,
        };
        rest.get(..each.checked_mul(count)?)
    }

    fn entry(
        &mut self,
        entry: &Entry,
        own: Typed<'a>,
        earlier: &[Option<Typed<'_>>],
        depth: usize,
    ) -> Option<()> {
        let (kind, mut data) = own;
        if is_address(entry, kind) {
            match self.target(entry, own).and_then(|rest| self.extent(entry, (kind, rest), earlier)) {
                Some(target) => data = target,
                None if entry.flags & INDIRECT > NVTX_PAYLOAD_ENTRY_FLAG_POINTER => return None,
                None => return self.value(entry.flags, (Type::Address, data), depth),
            }
        }
        let is_terminated =
            entry.flags & NVTX_PAYLOAD_ENTRY_FLAG_IS_ARRAY == NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_ZERO_TERMINATED;
        match kind {
            Type::Registered(Schema::Structure(union @ Structure { layout: Layout::Union, .. })) => {
                let (selector, chosen) = (*earlier.get(entry.length)?)?;
                let member = union.entries.get(selector.product(chosen)?).filter(|_| depth < DEPTH)?;
                let kind = Type::of(self.domain, member.kind).filter(|&it| !is_address(member, it))?;
                let own = self.extent(member, (kind, data), &[])?;
                self.named(&member.name, |it| it.value(member.flags, (kind, own), depth + 1))
            }
            _ if is_terminated => {
                self.value(entry.flags, (kind, data.get(..data.len().checked_sub(kind.size())?)?), depth)
            }
            _ => self.value(entry.flags, (kind, data), depth),
        }
    }

    /// Where an address or an offset leads, if that is in one of the event's payloads, or is a string that the program
    /// wants copied.
    fn target(&self, entry: &Entry, (kind, own): Typed<'_>) -> Option<&'a [u8]> {
        let origin = match entry.flags & INDIRECT {
            NVTX_PAYLOAD_ENTRY_FLAG_OFFSET_FROM_BASE => self.base.as_ptr().addr(),
            NVTX_PAYLOAD_ENTRY_FLAG_OFFSET_FROM_HERE => own.as_ptr_range().end.addr(),
            _ => 0,
        };
        let address = origin.wrapping_add(word(own)? as usize);
        let within = |it: &(_, &'a [u8])| {
            it.1.get(address.checked_sub(it.1.as_ptr().addr())?..).filter(|it| !it.is_empty())
        };
        let is_deep = entry.flags & NVTX_PAYLOAD_ENTRY_FLAG_DEEP_COPY != 0 && origin == 0 && address != 0;
        self.payloads.iter().find_map(within).or_else(|| match kind {
            // SAFETY: by that flag it is a string, and without a length it is terminated.
            Type::Character(unit) if is_deep && entry.length == 0 => unsafe {
                let has_length = entry.flags & NVTX_PAYLOAD_ENTRY_FLAG_IS_ARRAY
                    > NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_ZERO_TERMINATED;
                (!has_length).then(|| strings::terminated(ptr::with_exposed_provenance(address), unit))
            },
            _ => None,
        })
    }

    fn value(&mut self, flags: u64, (kind, data): Typed<'a>, depth: usize) -> Option<()> {
        let text: Cow<'_, [u8]> = match kind {
            Type::Character(unit) => strings::decoded(data, unit),
            Type::Registered(Schema::Structure(inner)) => {
                (depth < DEPTH && inner.layout == Layout::InTurn).then_some(())?;
                if flags & NVTX_PAYLOAD_ENTRY_FLAG_IS_ARRAY == 0 || inner.size == 0 {
                    self.structure(inner, data, depth + 1);
                    return Some(());
                }
                for (index, element) in data.chunks_exact(inner.size).enumerate() {
                    let read =
                        |it: &mut Self| it.value(0, (kind, element), depth).filter(|()| index < ELEMENTS);
                    self.named(format!("[{index}]").as_bytes(), read)?;
                }
                return Some(());
            }
            _ if data.len() != kind.size() => listed(kind, data)?.into_bytes().into(),
            // SAFETY: the caller of `visit` vouches for the handle.
            Type::RegisteredString => unsafe { strings::registered(word(data)? as usize) }.into(),
            Type::Registered(Schema::Enumeration(_, all)) => match enumerated(all, data) {
                Some(name) => name,
                None => return self.value(flags, (Type::Unsigned(data.len()), data), depth),
            },
            _ => return kind.number(data).map(|number| (self.each)(&self.name, flags, number)),
        };
        (self.each)(&self.name, flags, Value::Text(&text));
        Some(())
    }
}

/// An array's first numbers.
fn listed(kind: Type, data: &[u8]) -> Option<String> {
    let shown = data.chunks_exact(kind.size().max(1)).take(ELEMENTS).map(|it| match kind.number(it)? {
        Value::Int(it) => Some(it.to_string()),
        Value::Uint(it) | Value::Pointer(it) => Some(it.to_string()),
        Value::Float(it) => Some(it.to_string()),
        _ => None,
    });
    let more = if data.len() > ELEMENTS * kind.size() { " ..." } else { "" };
    Some(shown.collect::<Option<Vec<_>>>()?.join(" ") + more)
}

/// A value's name, or those of the flags that make it up.
fn enumerated<'a>(all: &'a [Enumerator], data: &[u8]) -> Option<Cow<'a, [u8]>> {
    let (number, mask) = (word(data)?, u64::MAX >> (64 - 8 * data.len()));
    if let Some(same) = all.iter().find(|it| it.value & mask == number) {
        return Some(same.name[..].into());
    }
    let set = all.iter().filter(|it| it.is_flag && it.value != 0 && it.value & number == it.value);
    let is_whole = number != 0 && set.clone().fold(0, |bits, it| bits | it.value) == number;
    is_whole.then(|| Vec::from_iter(set.map(|it| &it.name[..])).join(&b'|').into())
}
