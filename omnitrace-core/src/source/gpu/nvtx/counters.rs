//! NVTX's counters become ours. A group gives one for each of its numbers.

use std::ffi::c_void;

use omnitrace_journal::format::attachment::Value;
use omnitrace_journal::format::record::Kind;
use omnitrace_recorder::chain::Chain;
use omnitrace_recorder::os;
use omnitrace_sys::nvtx_extensions::*;

use super::events::CATEGORY;
use super::payload;
use crate::link;
use crate::marking::ranges;
use crate::source::gpu::model::bytes;

struct Counter {
    domain: usize,
    id: u64,
    name: Vec<u8>,
    schema: u64,
}

static COUNTERS: Chain<Counter> = Chain::new();

pub unsafe extern "C" fn register(domain: usize, attributes: *const nvtxCounterAttr_t) -> u64 {
    let add = || {
        // SAFETY: the program describes its counter as NVTX asks.
        let (it, name) = unsafe { attributes.as_ref().map(|it| (it, bytes(it.name))) }?;
        let (id, schema) = (it.counterId, it.schemaId);
        let is_same = |known: &Counter| {
            known.domain == domain
                && if id == 0 { known.name == name && known.schema == schema } else { known.id == id }
        };
        let new_id = |index| if id == 0 { NVTX_COUNTER_ID_DYNAMIC_START + index as u64 } else { id };
        Some(
            COUNTERS
                .find_or_add(is_same, |index| Counter {
                    domain,
                    id: new_id(index),
                    name: name.into(),
                    schema,
                })
                .id,
        )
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
        let mut each = |entry: &super::schemas::Entry, value: Value<'_>| {
            let value = match value {
                Value::Int(it) => it as f64,
                Value::Uint(it) => it as f64,
                Value::Float(it) => it,
                _ => return,
            };
            let parts = [&counter.name[..], &entry.name].into_iter().filter(|it| !it.is_empty());
            set(&Vec::from_iter(parts).join(&b' '), value);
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
