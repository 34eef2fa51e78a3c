//! The tool's side of NVTX: fills a program's tables with functions that record.

#![allow(non_upper_case_globals)]

use std::borrow::Cow;
use std::ffi::c_void;
use std::ptr;

use omnitrace_sys::nvtx::*;

use super::model::bytes;
use crate::marking::ranges;
use omnitrace_recorder::chain::Chain;
use omnitrace_recorder::os;

use crate::link;

const CATEGORY: &[u8] = b"nvtx";
/// Stands for a message in an `nvtxEventAttributes_t`.
const IN_ATTRIBUTES: i32 = 0;

/// A message of this type. A registered string is a pointer to a `Vec` of ours.
unsafe fn text<'a>(kind: i32, message: *const c_void) -> Cow<'a, [u8]> {
    // SAFETY: the caller vouches for the type.
    unsafe {
        match kind {
            _ if message.is_null() => Cow::default(),
            IN_ATTRIBUTES => {
                let attributes = *message.cast::<nvtxEventAttributes_t>();
                if attributes.messageType == 0 {
                    Cow::default()
                } else {
                    text(attributes.messageType, attributes.message)
                }
            }
            NVTX_MESSAGE_TYPE_ASCII => bytes(message.cast()).into(),
            NVTX_MESSAGE_TYPE_UNICODE => {
                let wide = (0..).map(|at| *message.cast::<u32>().add(at)).take_while(|&code| code != 0);
                String::from_iter(wide.map(|code| char::from_u32(code).unwrap_or('?'))).into_bytes().into()
            }
            NVTX_MESSAGE_TYPE_REGISTERED => (*message.cast::<Vec<u8>>()).as_slice().into(),
            _ => Cow::default(),
        }
    }
}

/// Declares NVTX's functions. Those with a message are generic over its type.
macro_rules! calls {
    ($(fn $name:ident / $in_domain:ident($domain:ident, $text:ident) -> $result:ty $body:block)+) => {$(
        unsafe extern "C" fn $in_domain<const KIND: i32>($domain: usize, message: *const c_void) -> $result {
            // SAFETY: each function is put where NVTX passes this type.
            let $text = || unsafe { text(KIND, message) };
            os::protect_host(|| $body).unwrap_or_default()
        }

        unsafe extern "C" fn $name<const KIND: i32>(message: *const c_void) -> $result {
            // SAFETY: as above.
            unsafe { $in_domain::<KIND>(0, message) }
        }
    )+};
}

calls! {
    fn mark / mark_in(_domain, text) -> () {
        ranges::mark(CATEGORY, &text(), &[])
    }

    // ROCTx has domain 0.
    fn push / push_in(domain, text) -> i32 {
        ranges::push(domain + 1, CATEGORY, &text(), &[])
    }

    fn start / start_in(_domain, text) -> u64 {
        let id = link::new_id();
        ranges::start(id, CATEGORY, &text());
        id
    }

    fn create_domain / register(_domain, text) -> usize {
        static STRINGS: Chain<Vec<u8>> = Chain::new();
        let text = text();
        ptr::from_ref(STRINGS.find_or_add(|known| **known == *text, |_| text.to_vec())).expose_provenance()
    }
}

extern "C" fn pop_in(domain: usize) -> i32 {
    os::protect_host(|| ranges::pop(domain + 1)).unwrap_or(-1)
}

extern "C" fn pop() -> i32 {
    pop_in(0)
}

extern "C" fn stop_in(_domain: usize, id: u64) {
    ranges::stop(id);
}

extern "C" fn stop(id: u64) {
    ranges::stop(id);
}

/// Returns whether the tables were filled.
///
/// # Safety
///
/// The argument is what NVTX passes to `InitializeInjectionNvtx2`.
pub unsafe fn inject(get_export_table: GetExportTable) -> bool {
    const A: i32 = NVTX_MESSAGE_TYPE_ASCII;
    const W: i32 = NVTX_MESSAGE_TYPE_UNICODE;
    const EX: i32 = IN_ATTRIBUTES;
    let core = [
        (NVTX_CBID_CORE_MarkEx, mark::<EX> as *const ()),
        (NVTX_CBID_CORE_MarkA, mark::<A> as _),
        (NVTX_CBID_CORE_MarkW, mark::<W> as _),
        (NVTX_CBID_CORE_RangeStartEx, start::<EX> as _),
        (NVTX_CBID_CORE_RangeStartA, start::<A> as _),
        (NVTX_CBID_CORE_RangeStartW, start::<W> as _),
        (NVTX_CBID_CORE_RangeEnd, stop as _),
        (NVTX_CBID_CORE_RangePushEx, push::<EX> as _),
        (NVTX_CBID_CORE_RangePushA, push::<A> as _),
        (NVTX_CBID_CORE_RangePushW, push::<W> as _),
        (NVTX_CBID_CORE_RangePop, pop as _),
    ];
    let domains = [
        (NVTX_CBID_CORE2_DomainMarkEx, mark_in::<EX> as *const ()),
        (NVTX_CBID_CORE2_DomainRangeStartEx, start_in::<EX> as _),
        (NVTX_CBID_CORE2_DomainRangeEnd, stop_in as _),
        (NVTX_CBID_CORE2_DomainRangePushEx, push_in::<EX> as _),
        (NVTX_CBID_CORE2_DomainRangePop, pop_in as _),
        (NVTX_CBID_CORE2_DomainRegisterStringA, register::<A> as _),
        (NVTX_CBID_CORE2_DomainRegisterStringW, register::<W> as _),
        (NVTX_CBID_CORE2_DomainCreateA, create_domain::<A> as _),
        (NVTX_CBID_CORE2_DomainCreateW, create_domain::<W> as _),
    ];
    // SAFETY: NVTX gives each table with the number of its last entry, and an entry is NULL or a place to write.
    unsafe {
        let Some(callbacks) = get_export_table(NVTX_ETID_CALLBACKS).as_ref() else { return false };
        for (module, functions) in [(NVTX_CB_MODULE_CORE, &core[..]), (NVTX_CB_MODULE_CORE2, &domains)] {
            let (mut table, mut size) = (ptr::null(), 0);
            if (callbacks.GetModuleFunctionTable)(module, &mut table, &mut size) != 0 {
                for &(id, function) in functions.iter().filter(|it| it.0 <= size as usize) {
                    (*table.add(id))
                        .as_mut()
                        .into_iter()
                        .for_each(|place| *place = function.expose_provenance());
                }
            }
        }
    }
    true
}
