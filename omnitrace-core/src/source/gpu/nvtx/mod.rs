//! The tool's side of NVTX: fills a program's tables with functions that record.

#![allow(non_upper_case_globals)]

mod counters;
mod events;
mod payload;
mod schemas;
mod strings;
mod types;

use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use omnitrace_journal::format::tally::Tally;
use omnitrace_recorder::os;
use omnitrace_sys::nvtx::*;
use omnitrace_sys::nvtx_extensions::*;

use self::events::*;
use crate::link;

/// Returns whether the tables were filled.
///
/// # Safety
///
/// The argument is what NVTX passes to `InitializeInjectionNvtx2`.
pub unsafe fn inject(get_export_table: GetExportTable) -> bool {
    const A: i32 = NVTX_MESSAGE_TYPE_ASCII;
    const W: i32 = NVTX_MESSAGE_TYPE_UNICODE;
    const EX: i32 = ATTRIBUTES;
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
        (NVTX_CBID_CORE_NameCategoryA, name_category::<A> as _),
        (NVTX_CBID_CORE_NameCategoryW, name_category::<W> as _),
        (NVTX_CBID_CORE_NameOsThreadA, name_thread::<A> as _),
        (NVTX_CBID_CORE_NameOsThreadW, name_thread::<W> as _),
    ];
    let domains = [
        (NVTX_CBID_CORE2_DomainMarkEx, mark_in::<EX> as *const ()),
        (NVTX_CBID_CORE2_DomainRangeStartEx, start_in::<EX> as _),
        (NVTX_CBID_CORE2_DomainRangeEnd, stop_in as _),
        (NVTX_CBID_CORE2_DomainRangePushEx, push_in::<EX> as _),
        (NVTX_CBID_CORE2_DomainRangePop, pop_in as _),
        (NVTX_CBID_CORE2_DomainNameCategoryA, name_category_in::<A> as _),
        (NVTX_CBID_CORE2_DomainNameCategoryW, name_category_in::<W> as _),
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

/// Fills the table of an extension. Returns whether it is one that we know, in a version that we know.
///
/// # Safety
///
/// The argument is what NVTX passes to `InitializeInjectionNvtxExtension`.
pub unsafe fn inject_extension(module: *const nvtxExtModuleInfo_t) -> bool {
    let payloads = [
        (NVTX3EXT_CBID_nvtxPayloadSchemaRegister, schemas::register as *const ()),
        (NVTX3EXT_CBID_nvtxPayloadEnumRegister, schemas::register_enumeration as _),
        (NVTX3EXT_CBID_nvtxMarkPayload, mark_payloads as _),
        (NVTX3EXT_CBID_nvtxRangePushPayload, push_payloads as _),
        (NVTX3EXT_CBID_nvtxRangePopPayload, pop_payloads as _),
        (NVTX3EXT_CBID_nvtxRangeStartPayload, start_payloads as _),
        (NVTX3EXT_CBID_nvtxRangeEndPayload, stop_payloads as _),
        (NVTX3EXT_CBID_nvtxScopeRegister, counters::register_scope as _),
        (NVTX3EXT_CBID_nvtxEventSubmit, deferred as _),
        (NVTX3EXT_CBID_nvtxEventBatchSubmit, deferred as _),
    ];
    let counters = [
        (NVTX3EXT_CBID_nvtxCounterRegister, counters::register as *const ()),
        (NVTX3EXT_CBID_nvtxCounterSampleInt64, counters::sample_integer as _),
        (NVTX3EXT_CBID_nvtxCounterSampleFloat64, counters::sample_float as _),
        (NVTX3EXT_CBID_nvtxCounterSample, counters::sample as _),
        (NVTX3EXT_CBID_nvtxCounterSampleNoValue, counters::sample_nothing as _),
        (NVTX3EXT_CBID_nvtxCounterBatchSubmit, deferred as _),
    ];
    // SAFETY: NVTX describes the extension, whose one segment has as many slots as it says.
    unsafe {
        let Some(module) = module.as_ref().filter(|it| it.segmentsCount > 0) else { return false };
        let functions = match (module.moduleId, module.compatId) {
            (NVTX_EXT_PAYLOAD_MODULEID, NVTX_EXT_PAYLOAD_COMPATID | OLDER_PAYLOAD_COMPATID) => &payloads[..],
            (NVTX_EXT_COUNTERS_MODULEID, NVTX_EXT_COUNTERS_COMPATID) => &counters,
            (NVTX_EXT_PAYLOAD_MODULEID | NVTX_EXT_COUNTERS_MODULEID, version) => return refuse(version),
            _ => return false,
        };
        let segment = *module.segments;
        for &(slot, function) in functions.iter().filter(|it| it.0 < segment.slotCount) {
            *segment.functionSlots.add(slot) = function.expose_provenance();
        }
    }
    true
}

fn refuse(version: u16) -> bool {
    static HAS_SAID: AtomicBool = AtomicBool::new(false);
    if !HAS_SAID.swap(true, Relaxed) {
        let what =
            "NVTX's payloads or counters are not recorded, and a range that ends with a payload stays open";
        os::protect_host(|| os::say_for_job(format_args!("{what}: their version {version:#06x} is unknown")));
    }
    false
}

/// Stands for the calls that hand over past events, whatever their arguments.
extern "C" fn deferred() {
    link::is_listening().then(|| link::count(Tally::DEFERRED_EVENTS));
}
