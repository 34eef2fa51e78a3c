//! NVTX's counters become ours, named by their domain, their scope and themselves. A group gives one for each number.

use std::ffi::c_void;

use omnitrace_journal::format::attachment::Value;
use omnitrace_journal::format::record::Kind;
use omnitrace_recorder::chain::Chain;
use omnitrace_recorder::os;
use omnitrace_sys::nvtx_extensions::*;

use super::events::CATEGORY;
use super::{payload, strings};
use crate::link;
use crate::marking::ranges;
use crate::source::gpu::model::bytes;

struct Counter {
    domain: usize,
    id: u64,
    name: Vec<u8>,
    schema: u64,
}

struct Scope {
    domain: usize,
    id: u64,
    path: Vec<u8>,
}

static COUNTERS: Chain<Counter> = Chain::new();
static SCOPES: Chain<Scope> = Chain::new();

fn joined(parts: &[&[u8]], between: u8) -> Vec<u8> {
    Vec::from_iter(parts.iter().copied().filter(|it| !it.is_empty())).join(&between)
}

/// Empty for one of NVTX's own scopes.
fn path_of(domain: usize, scope: u64) -> &'static [u8] {
    SCOPES.iter().find(|it| (it.domain, it.id) == (domain, scope)).map_or(&[], |it| &it.path)
}

pub unsafe extern "C" fn register_scope(domain: usize, attributes: *const nvtxScopeAttr_t) -> u64 {
    let add = || {
        // SAFETY: the program describes its scope as NVTX asks.
        let (it, path) = unsafe { attributes.as_ref().map(|it| (it, bytes(it.path))) }?;
        let (id, path) = (it.scopeId, joined(&[path_of(domain, it.parentScope), path], b'/'));
        let is_same = |known: &Scope| {
            known.domain == domain && if id == 0 { known.path == path } else { known.id == id }
        };
        let new_id = |index| if id == 0 { NVTX_SCOPE_ID_DYNAMIC_START + index as u64 } else { id };
        Some(SCOPES.find_or_add(is_same, |index| Scope { domain, id: new_id(index), path: path.clone() }).id)
    };
    os::protect_host(add).flatten().unwrap_or(0)
}

pub unsafe extern "C" fn register(domain: usize, attributes: *const nvtxCounterAttr_t) -> u64 {
    let add = || {
        // SAFETY: the program describes its counter as NVTX asks.
        let (it, name) = unsafe { attributes.as_ref().map(|it| (it, bytes(it.name))) }?;
        // SAFETY: the domain is 0 or a handle of ours.
        let name = joined(&[unsafe { strings::registered(domain) }, path_of(domain, it.scopeId), name], b' ');
        let (id, schema) = (it.counterId, it.schemaId);
        let is_same = |known: &Counter| {
            known.domain == domain
                && if id == 0 { known.name == name && known.schema == schema } else { known.id == id }
        };
        let new_id = |index| if id == 0 { NVTX_COUNTER_ID_DYNAMIC_START + index as u64 } else { id };
        let new = |index| Counter { domain, id: new_id(index), name: name.clone(), schema };
        Some(COUNTERS.find_or_add(is_same, new).id)
    };
    os::protect_host(add).flatten().unwrap_or(0)
}

fn with_counter(domain: usize, id: u64, work: impl FnOnce(&Counter)) {
    os::protect_host(|| COUNTERS.iter().find(|it| (it.domain, it.id) == (domain, id)).map(work));
}

fn set(name: &[u8], value: f64) {
    ranges::name(CATEGORY, name).map(|name| link::event(Kind::COUNTER, name, &[value.to_bits()]));
}

pub extern "C" fn sample_float(domain: usize, id: u64, value: f64) {
    with_counter(domain, id, |counter| set(&counter.name, value));
}

pub extern "C" fn sample_integer(domain: usize, id: u64, value: i64) {
    sample_float(domain, id, value as f64);
}

pub extern "C" fn sample_nothing(domain: usize, id: u64, reason: u8) {
    if reason == NVTX_COUNTER_SAMPLE_ZERO {
        sample_float(domain, id, 0.0);
    }
}

pub unsafe extern "C" fn sample(domain: usize, id: u64, payload: *const c_void, size: usize) {
    with_counter(domain, id, |counter| {
        let mut each = |name: &[u8], _, value: Value<'_>| {
            let value = match value {
                Value::Int(it) => it as f64,
                Value::Uint(it) => it as f64,
                Value::Float(it) => it,
                _ => return,
            };
            set(&joined(&[&counter.name, name], b' '), value);
        };
        // SAFETY: the program passes a value of the counter's schema.
        unsafe {
            payload::visit(
                domain,
                &[nvtxPayloadData_t { schemaId: counter.schema, size, payload }],
                &mut each,
            )
        }
    });
}
