//! NVTX's marks and ranges. Each comes with a text, with attributes, or with payloads alone.

use std::ffi::c_void;
use std::ptr;

use omnitrace_journal::format::attachment::Value;
use omnitrace_recorder::chain::Chain;
use omnitrace_recorder::os;
use omnitrace_sys::nvtx::*;
use omnitrace_sys::nvtx_extensions::{NVTX_PAYLOAD_ENTRY_FLAG_EVENT_MESSAGE, nvtxPayloadData_t};

use super::{payload, strings};
use crate::link;
use crate::marking::label::Label;
use crate::marking::ranges;

pub const CATEGORY: &[u8] = b"nvtx";
/// Stands among the types of messages for an `nvtxEventAttributes_t`.
pub const ATTRIBUTES: i32 = 0;

/// The program's names for its categories, each after its domain and its number.
static CATEGORIES: Chain<(usize, u32, Vec<u8>)> = Chain::new();

/// What a message of this type says.
unsafe fn label<'a>(domain: usize, kind: i32, message: *const c_void) -> Label<'a> {
    // SAFETY: the caller vouches for the type, and the attributes are filled in as NVTX asks.
    unsafe {
        let Some(it) =
            (kind == ATTRIBUTES).then(|| message.cast::<nvtxEventAttributes_t>().as_ref()).flatten()
        else {
            return Label::new(strings::text(kind, message));
        };
        let mut label = Label::new(strings::text(it.messageType, it.message));
        if it.category != 0 {
            let name = CATEGORIES.iter().find(|known| (known.0, known.1) == (domain, it.category));
            label.add(b"category", name.map_or(Value::Uint(it.category.into()), |it| Value::Text(&it.2)));
        }
        let value = match it.payloadType {
            NVTX_PAYLOAD_TYPE_UNSIGNED_INT64 => Value::Uint(it.payload),
            NVTX_PAYLOAD_TYPE_INT64 => Value::Int(it.payload as i64),
            NVTX_PAYLOAD_TYPE_DOUBLE => Value::Float(f64::from_bits(it.payload)),
            NVTX_PAYLOAD_TYPE_UNSIGNED_INT32 => Value::Uint((it.payload as u32).into()),
            NVTX_PAYLOAD_TYPE_INT32 => Value::Int((it.payload as i32).into()),
            NVTX_PAYLOAD_TYPE_FLOAT => Value::Float(f32::from_bits(it.payload as u32).into()),
            NVTX_PAYLOAD_TYPE_EXT => {
                let payloads = ptr::with_exposed_provenance(it.payload as usize);
                return with_payloads(label, domain, payloads, it.payload_count.max(0) as usize);
            }
            _ => return label,
        };
        label.add(b"payload", value);
        label
    }
}

unsafe fn with_payloads(
    mut label: Label<'_>,
    domain: usize,
    payloads: *const nvtxPayloadData_t,
    count: usize,
) -> Label<'_> {
    let mut add = |name: &[u8], flags: u64, value: Value<'_>| match value {
        Value::Text(text) if flags & NVTX_PAYLOAD_ENTRY_FLAG_EVENT_MESSAGE != 0 => {
            label.text = text.to_vec().into()
        }
        _ => label.add(if name.is_empty() { b"payload" } else { name }, value),
    };
    if !payloads.is_null() && link::is_listening() {
        // SAFETY: the caller passes this many.
        unsafe { payload::visit(domain, std::slice::from_raw_parts(payloads, count), &mut add) };
    }
    label
}

/// Declares each of NVTX's ways to one event. The first two are generic over the type of their message.
macro_rules! events {
    ($(fn $name:ident / $in_domain:ident / $of_payloads:ident($domain:ident, $label:ident) -> $result:ty $body:block)+) => {$(
        pub unsafe extern "C" fn $name<const KIND: i32>(message: *const c_void) -> $result {
            // SAFETY: each function is put where NVTX passes this type.
            unsafe { $in_domain::<KIND>(0, message) }
        }

        pub unsafe extern "C" fn $in_domain<const KIND: i32>($domain: usize, message: *const c_void) -> $result {
            // SAFETY: as above.
            let $label = || unsafe { in_domain(label($domain, KIND, message), $domain) };
            os::protect_host(|| $body).unwrap_or_default()
        }

        pub unsafe extern "C" fn $of_payloads($domain: usize, payloads: *const nvtxPayloadData_t, count: usize) -> $result {
            // SAFETY: as above.
            let $label = || unsafe { in_domain(with_payloads(Label::default(), $domain, payloads, count), $domain) };
            os::protect_host(|| $body).unwrap_or_default()
        }
    )+};
}

/// The domain is 0 or a handle of ours.
unsafe fn in_domain(mut label: Label<'_>, domain: usize) -> Label<'_> {
    if domain != 0 {
        // SAFETY: the caller vouches for it.
        label.add(b"domain", Value::Text(unsafe { strings::registered(domain) }));
    }
    label
}

/// ROCTx has stack 0.
fn stack_of(domain: usize) -> usize {
    domain + 1
}

events! {
    fn mark / mark_in / mark_payloads(domain, said) -> () {
        said().mark(CATEGORY)
    }

    fn push / push_in / push_payloads(domain, said) -> i32 {
        said().push(CATEGORY, stack_of(domain))
    }

    fn start / start_in / start_payloads(domain, said) -> u64 {
        let id = link::new_id();
        said().start(CATEGORY, id);
        id
    }
}

pub unsafe extern "C" fn pop_payloads(
    domain: usize,
    payloads: *const nvtxPayloadData_t,
    count: usize,
) -> i32 {
    // SAFETY: the program passes this many.
    let fields = || unsafe { with_payloads(Label::default(), domain, payloads, count) }.fields;
    os::protect_host(|| ranges::pop(stack_of(domain), fields().words())).unwrap_or(-1)
}

pub extern "C" fn pop_in(domain: usize) -> i32 {
    os::protect_host(|| ranges::pop(stack_of(domain), &[])).unwrap_or(-1)
}

pub extern "C" fn pop() -> i32 {
    pop_in(0)
}

pub unsafe extern "C" fn stop_payloads(
    domain: usize,
    id: u64,
    payloads: *const nvtxPayloadData_t,
    count: usize,
) {
    // SAFETY: the program passes this many.
    let fields = || unsafe { with_payloads(Label::default(), domain, payloads, count) }.fields;
    os::protect_host(|| ranges::stop(id, fields().words()));
}

pub extern "C" fn stop_in(_domain: usize, id: u64) {
    stop(id);
}

pub extern "C" fn stop(id: u64) {
    ranges::stop(id, &[]);
}

/// A thread's track has the name that the kernel knows, which is the program's to set. So this one is a mark.
pub unsafe extern "C" fn name_thread<const KIND: i32>(tid: u32, name: *const c_void) {
    os::protect_host(|| {
        let mut label = Label::new(&b"nvtxNameOsThread"[..]);
        label.add(b"tid", Value::Uint(tid.into()));
        // SAFETY: the function is put where NVTX passes this type.
        label.add(b"name", Value::Text(&unsafe { strings::text(KIND, name) }));
        label.mark(CATEGORY);
    });
}

pub unsafe extern "C" fn register<const KIND: i32>(_domain: usize, text: *const c_void) -> usize {
    // SAFETY: the function is put where NVTX passes this type.
    os::protect_host(|| strings::register(&unsafe { strings::text(KIND, text) })).unwrap_or(0)
}

pub unsafe extern "C" fn create_domain<const KIND: i32>(name: *const c_void) -> usize {
    // SAFETY: as above.
    unsafe { register::<KIND>(0, name) }
}

pub unsafe extern "C" fn name_category_in<const KIND: i32>(domain: usize, number: u32, name: *const c_void) {
    // SAFETY: as above.
    let named = |_| (domain, number, unsafe { strings::text(KIND, name) }.into_owned());
    os::protect_host(|| CATEGORIES.find_or_add(|known| (known.0, known.1) == (domain, number), named));
}

pub unsafe extern "C" fn name_category<const KIND: i32>(number: u32, name: *const c_void) {
    // SAFETY: as above.
    unsafe { name_category_in::<KIND>(0, number, name) }
}
