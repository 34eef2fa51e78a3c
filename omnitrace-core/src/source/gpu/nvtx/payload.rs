//! Reads the values in an event's payloads by their schemas. An entry that lies outside its payload is left out.

use std::ptr;

use omnitrace_journal::format::attachment::Value;
use omnitrace_sys::nvtx_extensions::*;
use smallvec::SmallVec;

use super::schemas::{self, Entry, Schema, Structure};
use super::strings;
use crate::source::gpu::model::bytes;

/// How deep schemas may nest. One could name itself.
const DEPTH: usize = 4;
/// So many of an array's numbers are shown.
const ELEMENTS: usize = 16;
const INDIRECT: u64 = NVTX_PAYLOAD_ENTRY_FLAG_POINTER
    | NVTX_PAYLOAD_ENTRY_FLAG_OFFSET_FROM_BASE
    | NVTX_PAYLOAD_ENTRY_FLAG_OFFSET_FROM_HERE;

#[derive(Clone, Copy)]
enum Type {
    Signed(usize),
    Unsigned(usize),
    Float(usize),
    Address,
    Character,
    RegisteredString,
    Registered(&'static Schema),
}

impl Type {
    fn of(domain: usize, kind: u64) -> Option<Self> {
        Some(match kind {
            NVTX_PAYLOAD_ENTRY_TYPE_CHAR | NVTX_PAYLOAD_ENTRY_TYPE_INT8 => Self::Signed(1),
            NVTX_PAYLOAD_ENTRY_TYPE_SHORT | NVTX_PAYLOAD_ENTRY_TYPE_INT16 => Self::Signed(2),
            NVTX_PAYLOAD_ENTRY_TYPE_INT | NVTX_PAYLOAD_ENTRY_TYPE_INT32 => Self::Signed(4),
            NVTX_PAYLOAD_ENTRY_TYPE_LONG
            | NVTX_PAYLOAD_ENTRY_TYPE_LONGLONG
            | NVTX_PAYLOAD_ENTRY_TYPE_INT64 => Self::Signed(8),
            NVTX_PAYLOAD_ENTRY_TYPE_UCHAR | NVTX_PAYLOAD_ENTRY_TYPE_UINT8 | NVTX_PAYLOAD_ENTRY_TYPE_BYTE => {
                Self::Unsigned(1)
            }
            NVTX_PAYLOAD_ENTRY_TYPE_USHORT | NVTX_PAYLOAD_ENTRY_TYPE_UINT16 => Self::Unsigned(2),
            NVTX_PAYLOAD_ENTRY_TYPE_UINT
            | NVTX_PAYLOAD_ENTRY_TYPE_UINT32
            | NVTX_PAYLOAD_ENTRY_TYPE_CATEGORY
            | NVTX_PAYLOAD_ENTRY_TYPE_COLOR_ARGB
            | NVTX_PAYLOAD_ENTRY_TYPE_PID_UINT32
            | NVTX_PAYLOAD_ENTRY_TYPE_TID_UINT32 => Self::Unsigned(4),
            NVTX_PAYLOAD_ENTRY_TYPE_ULONG
            | NVTX_PAYLOAD_ENTRY_TYPE_ULONGLONG
            | NVTX_PAYLOAD_ENTRY_TYPE_UINT64
            | NVTX_PAYLOAD_ENTRY_TYPE_SIZE
            | NVTX_PAYLOAD_ENTRY_TYPE_RANGE_ID
            | NVTX_PAYLOAD_ENTRY_TYPE_SCOPE_ID
            | NVTX_PAYLOAD_ENTRY_TYPE_PID_UINT64
            | NVTX_PAYLOAD_ENTRY_TYPE_TID_UINT64 => Self::Unsigned(8),
            NVTX_PAYLOAD_ENTRY_TYPE_FLOAT | NVTX_PAYLOAD_ENTRY_TYPE_FLOAT32 => Self::Float(4),
            NVTX_PAYLOAD_ENTRY_TYPE_DOUBLE | NVTX_PAYLOAD_ENTRY_TYPE_FLOAT64 => Self::Float(8),
            NVTX_PAYLOAD_ENTRY_TYPE_ADDRESS => Self::Address,
            NVTX_PAYLOAD_ENTRY_TYPE_CSTRING | NVTX_PAYLOAD_ENTRY_TYPE_CSTRING_UTF8 => Self::Character,
            NVTX_PAYLOAD_ENTRY_TYPE_NVTX_REGISTERED_STRING_HANDLE => Self::RegisteredString,
            _ => Self::Registered(schemas::find(domain, kind)?),
        })
    }

    /// 0 if it varies.
    fn size(self) -> usize {
        match self {
            Self::Signed(size) | Self::Unsigned(size) | Self::Float(size) => size,
            Self::Address | Self::RegisteredString => size_of::<usize>(),
            Self::Character => 1,
            Self::Registered(&Schema::Structure(Structure { size, .. }) | &Schema::Enumeration(size, _)) => {
                size
            }
        }
    }

    /// The value in exactly its bytes, if it is a number.
    fn number(self, data: &[u8]) -> Option<Value<'static>> {
        let (word, unused_bits) = (word(data)?, 64 - 8 * data.len());
        match self {
            Self::Signed(_) => Some(Value::Int((word as i64) << unused_bits >> unused_bits)),
            Self::Unsigned(_) => Some(Value::Uint(word)),
            Self::Float(4) => Some(Value::Float(f32::from_bits(word as u32).into())),
            Self::Float(_) => Some(Value::Float(f64::from_bits(word))),
            Self::Address => Some(Value::Pointer(word)),
            _ => None,
        }
    }
}

fn word(data: &[u8]) -> Option<u64> {
    let mut word = [0; 8];
    word.get_mut(..data.len()).filter(|it| !it.is_empty())?.copy_from_slice(data);
    Some(u64::from_le_bytes(word))
}

fn until_nul(data: &[u8]) -> Value<'_> {
    Value::Text(data.split(|&byte| byte == 0).next().unwrap_or_default())
}

/// A string without a length is an address too.
fn is_address(entry: &Entry, kind: Type) -> bool {
    let has_length = entry.length > 0 || entry.flags & NVTX_PAYLOAD_ENTRY_FLAG_IS_ARRAY != 0;
    entry.flags & INDIRECT != 0 || matches!(kind, Type::Character) && !has_length
}

/// Gives each value in the payloads, with its entry.
///
/// # Safety
///
/// The payloads are as NVTX asks, and their registered strings are ours.
pub unsafe fn visit(domain: usize, payloads: &[nvtxPayloadData_t], each: &mut dyn FnMut(&Entry, Value<'_>)) {
    let data = |it: &nvtxPayloadData_t| {
        // SAFETY: the caller vouches for the size. The largest stands for a C string's, or for the schema's.
        unsafe {
            match (it.size, Type::of(domain, it.schemaId)) {
                _ if it.payload.is_null() => &[][..],
                (usize::MAX, Some(Type::Character) | None) => bytes(it.payload.cast()),
                (usize::MAX, Some(kind)) => std::slice::from_raw_parts(it.payload.cast(), kind.size()),
                (size, _) => std::slice::from_raw_parts(it.payload.cast(), size),
            }
        }
    };
    let all = SmallVec::<[_; 4]>::from_iter(payloads.iter().map(data));
    let mut reader = Reader { domain, payloads: &all, each };
    for (payload, data) in payloads.iter().zip(&all) {
        Type::of(domain, payload.schemaId).and_then(|kind| reader.value(&Entry::default(), kind, data, 0));
    }
}

struct Reader<'a> {
    domain: usize,
    payloads: &'a [&'a [u8]],
    each: &'a mut dyn FnMut(&Entry, Value<'_>),
}

impl Reader<'_> {
    fn structure(&mut self, structure: &Structure, data: &[u8], depth: usize) {
        // Where the last entry ended. After one of an unknown size, only entries with offsets can be found.
        let (mut end, mut words) = (Some(0usize), SmallVec::<[Option<u64>; 16]>::new());
        for entry in &structure.entries {
            let mut locate = || {
                let (last, kind) = (end.take(), Type::of(self.domain, entry.kind)?);
                let start = match entry.offset {
                    0 => last?
                        .checked_next_multiple_of(self.alignment(entry, depth)?.min(structure.packing))?,
                    offset => offset,
                };
                let rest = data.get(start..)?;
                let own = rest.get(..size(entry, kind, rest, &words)?)?;
                end = Some(start + own.len());
                Some((kind, own))
            };
            let found = locate();
            words.push(found.and_then(|(_, own)| word(own)));
            if let Some((kind, own)) = found.filter(|_| entry.flags & NVTX_PAYLOAD_ENTRY_FLAG_HIDE == 0) {
                match is_address(entry, kind) {
                    true => self.address(entry, kind, own),
                    false => self.value(entry, kind, own, depth),
                };
            }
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

    fn value(&mut self, entry: &Entry, kind: Type, data: &[u8], depth: usize) -> Option<()> {
        let listed;
        let value = match kind {
            Type::Character => until_nul(data),
            Type::Registered(Schema::Structure(inner)) => {
                return (depth < DEPTH).then(|| self.structure(inner, data, depth + 1));
            }
            _ if data.len() != kind.size() => {
                let numbers = data.chunks_exact(kind.size().max(1)).take(ELEMENTS);
                let shown = numbers.map(|it| match kind.number(it)? {
                    Value::Int(it) => Some(it.to_string()),
                    Value::Uint(it) | Value::Pointer(it) => Some(it.to_string()),
                    Value::Float(it) => Some(it.to_string()),
                    _ => None,
                });
                let more = if data.len() > ELEMENTS * kind.size() { " ..." } else { "" };
                listed = shown.collect::<Option<Vec<_>>>()?.join(" ") + more;
                Value::Text(listed.as_bytes())
            }
            // SAFETY: the caller of `visit` vouches for the handle.
            Type::RegisteredString => Value::Text(unsafe { strings::registered(word(data)? as usize) }),
            Type::Registered(Schema::Enumeration(_, names)) => {
                let (number, mask) = (word(data)?, u64::MAX >> (64 - 8 * data.len()));
                let name = names.iter().find(|it| it.0 & mask == number);
                name.map_or(Value::Uint(number), |it| Value::Text(&it.1))
            }
            _ => kind.number(data)?,
        };
        (self.each)(entry, value);
        Some(())
    }

    /// A string is followed if it lies in one of the event's payloads, or if the program allows a deep copy.
    fn address(&mut self, entry: &Entry, kind: Type, data: &[u8]) -> Option<()> {
        let address =
            word(data).filter(|_| entry.flags & INDIRECT <= NVTX_PAYLOAD_ENTRY_FLAG_POINTER)? as usize;
        let within = self.payloads.iter().find_map(|it| it.get(address.checked_sub(it.as_ptr().addr())?..));
        let is_deep = entry.flags & NVTX_PAYLOAD_ENTRY_FLAG_DEEP_COPY != 0 && entry.length == 0;
        let value = match (kind, within.filter(|it| !it.is_empty())) {
            (Type::Character, _) if is_deep => {
                // SAFETY: by that flag it is NULL or a C string.
                Value::Text(unsafe { bytes(ptr::with_exposed_provenance(address)) })
            }
            (Type::Character, Some(text)) => until_nul(text),
            _ => Value::Pointer(address as u64),
        };
        (self.each)(entry, value);
        Some(())
    }
}

/// How many bytes an entry takes at the start of `rest`. `earlier` are the entries before it, as numbers.
fn size(entry: &Entry, kind: Type, rest: &[u8], earlier: &[Option<u64>]) -> Option<usize> {
    if is_address(entry, kind) {
        return Some(size_of::<usize>());
    }
    let each = Some(kind.size()).filter(|&size| size > 0)?;
    each.checked_mul(match entry.flags & NVTX_PAYLOAD_ENTRY_FLAG_IS_ARRAY {
        0 if !matches!(kind, Type::Character) => 1,
        0 | NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_FIXED_SIZE => entry.length,
        NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_ZERO_TERMINATED => {
            1 + rest.chunks_exact(each).position(|it| it.iter().all(|&byte| byte == 0))?
        }
        NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_LENGTH_INDEX => (*earlier.get(entry.length)?)? as usize,
        _ => return None,
    })
}
