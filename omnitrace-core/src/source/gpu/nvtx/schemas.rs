//! The layouts that a program has registered for its payloads.

use std::ffi::c_char;

use omnitrace_recorder::chain::Chain;
use omnitrace_recorder::os;
use omnitrace_sys::nvtx_extensions::*;

use crate::source::gpu::model::bytes;

/// Each with its domain and its id.
static SCHEMAS: Chain<(usize, u64, Schema)> = Chain::new();

#[derive(Clone, PartialEq)]
pub enum Schema {
    Structure(Structure),
    /// Its size, and its values with their names.
    Enumeration(usize, Vec<Enumerator>),
}

#[derive(Clone, PartialEq)]
pub struct Enumerator {
    pub value: u64,
    pub name: Vec<u8>,
    pub is_flag: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    InTurn,
    /// An earlier entry of the schema around it selects one entry.
    Union,
    /// NVTX does not say how large the selector inside a union is, so such a one is only stepped over.
    Unknown,
}

#[derive(Clone, PartialEq)]
pub struct Structure {
    pub layout: Layout,
    pub entries: Vec<Entry>,
    /// 0 if it varies.
    pub size: usize,
    /// The most that an entry is aligned to.
    pub packing: usize,
}

#[derive(Clone, PartialEq)]
pub struct Entry {
    pub flags: u64,
    /// One of NVTX's types, or a schema's id.
    pub kind: u64,
    pub name: Vec<u8>,
    /// A length, or the index of the entry that has it.
    pub length: usize,
    /// 0 means after the entry before.
    pub offset: usize,
}

pub fn find(domain: usize, id: u64) -> Option<&'static Schema> {
    SCHEMAS.iter().find(|it| (it.0, it.1) == (domain, id)).map(|it| &it.2)
}

/// Without an id of the program's, equal schemas share one.
fn add(domain: usize, id: u64, schema: &Schema) -> u64 {
    let is_same = |known: &(usize, u64, Schema)| {
        known.0 == domain && if id == 0 { known.2 == *schema } else { known.1 == id }
    };
    let new_id = |index| if id == 0 { NVTX_PAYLOAD_SCHEMA_ID_DYNAMIC_START + index as u64 } else { id };
    SCHEMAS.find_or_add(is_same, |index| (domain, new_id(index), schema.clone())).1
}

unsafe fn copy(name: *const c_char) -> Vec<u8> {
    // SAFETY: the caller passes NULL or a C string.
    unsafe { bytes(name) }.to_vec()
}

pub unsafe extern "C" fn register(domain: usize, attributes: *const nvtxPayloadSchemaAttr_t) -> u64 {
    // SAFETY: the program describes its schema as NVTX asks. A list without a count ends with an entry of no type.
    let read = || unsafe {
        let it = attributes.as_ref().filter(|it| !it.entries.is_null())?;
        let given =
            |field: u64, value: u64| (it.fieldMask & field != 0).then_some(value).filter(|&it| it != 0);
        let count = given(NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NUM_ENTRIES, it.numEntries as u64);
        let layout = match it.kind {
            ..NVTX_PAYLOAD_SCHEMA_TYPE_UNION => Layout::InTurn,
            NVTX_PAYLOAD_SCHEMA_TYPE_UNION => Layout::Union,
            _ => Layout::Unknown,
        };
        let entries = (0..count.unwrap_or(u64::MAX) as usize)
            .map(|at| *it.entries.add(at))
            .take_while(|it| it.kind != 0);
        let entries = Vec::from_iter(entries.map(|it| Entry {
            flags: it.flags,
            kind: it.kind,
            name: copy(it.name),
            length: it.arrayOrUnionDetail as usize,
            offset: it.offset as usize,
        }));
        let size =
            given(NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_STATIC_SIZE, it.payloadStaticSize as u64).unwrap_or(0);
        let packing =
            given(NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ALIGNMENT, it.packAlign as u64).unwrap_or(u64::MAX);
        let structure = Structure { layout, entries, size: size as usize, packing: packing as usize };
        let id = given(NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_SCHEMA_ID, it.schemaId).unwrap_or(0);
        Some(add(domain, id, &Schema::Structure(structure)))
    };
    os::protect_host(read).flatten().unwrap_or(0)
}

pub unsafe extern "C" fn register_enumeration(
    domain: usize,
    attributes: *const nvtxPayloadEnumAttr_t,
) -> u64 {
    // SAFETY: the program describes it as NVTX asks.
    let read = || unsafe {
        let it = attributes.as_ref().filter(|it| !it.entries.is_null())?;
        let entries = std::slice::from_raw_parts(it.entries, it.numEntries);
        let names = Vec::from_iter(entries.iter().map(|it| Enumerator {
            value: it.value,
            name: copy(it.name),
            is_flag: it.isFlag != 0,
        }));
        let id = if it.fieldMask & NVTX_PAYLOAD_ENUM_ATTR_FIELD_SCHEMA_ID == 0 { 0 } else { it.schemaId };
        Some(add(domain, id, &Schema::Enumeration(it.sizeOfEnum, names)))
    };
    os::protect_host(read).flatten().unwrap_or(0)
}
