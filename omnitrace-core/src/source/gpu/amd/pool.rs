//! The records of work on the devices. roctracer collects them in a pool, whose thread hands them to us.

use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use omnitrace_recorder::os;
use omnitrace_sys::roctracer::*;

use super::topology;
use crate::source::gpu::model::{Action, Activity, HIP, HSA, bytes};

const PROPERTIES: roctracer_properties_t = roctracer_properties_t {
    mode: 0,
    buffer_size: 1 << 20,
    alloc_fun: 0,
    alloc_arg: 0,
    buffer_callback_fun: completed,
    buffer_callback_arg: 0,
};

/// NULL stands for the default pool.
static POOL: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());

/// Opens the default pool, which a process has only one of. Like the others here, it returns roctracer's status.
pub fn open(api: &Api) -> i32 {
    // SAFETY: roctracer copies the properties, and the callback is a plain function.
    unsafe { (api.roctracer_open_pool)(&PROPERTIES) }
}

/// For a forked child. Its parent's pool has lost its thread, so HIP would wait for ever once that is full.
pub fn open_another(api: &Api) -> i32 {
    // SAFETY: as above, and the second pointer is to a static.
    unsafe { (api.roctracer_open_pool_expl)(&PROPERTIES, POOL.as_ptr()) }
}

pub fn collect(api: &Api, domain: u32) -> i32 {
    // SAFETY: no pool is ever closed.
    unsafe { (api.roctracer_enable_domain_activity_expl)(domain, POOL.load(Relaxed)) }
}

pub fn collect_no_more(api: &Api) {
    for domain in [ACTIVITY_DOMAIN_HIP_OPS, ACTIVITY_DOMAIN_HSA_OPS] {
        // SAFETY: the call takes only a number.
        unsafe { (api.roctracer_disable_domain_activity)(domain) };
    }
}

pub fn flush(api: &Api) {
    // SAFETY: no pool is ever closed.
    unsafe { (api.roctracer_flush_activity_expl)(POOL.load(Relaxed)) };
}

pub fn name<'a>(domain: u32, operation: u32, kind: u32) -> &'a [u8] {
    // SAFETY: the result is NULL or a static C string.
    api().map_or(&[], |api| unsafe { bytes((api.roctracer_op_string)(domain, operation, kind)) })
}

unsafe extern "C" fn completed(begin: *const u8, end: *const u8, _: *mut c_void) {
    let count = (end.addr() - begin.addr()) / size_of::<activity_record_t>();
    // SAFETY: the buffer holds whole records, and their kernels' names until this call returns.
    os::protect_host(|| unsafe {
        let offset = clock_offset();
        for record in (0..count).map(|index| begin.cast::<activity_record_t>().add(index).read_unaligned()) {
            let (runtime, kind) = match record.domain {
                ACTIVITY_DOMAIN_HIP_OPS => (&HIP, name(record.domain, record.op, record.kind)),
                ACTIVITY_DOMAIN_HSA_OPS => (&HSA, &[][..]),
                _ => continue,
            };
            let last = record.bytes_or_kernel_name;
            let action = match record.op {
                HIP_OP_ID_DISPATCH if record.domain == ACTIVITY_DOMAIN_HSA_OPS => Action::Kernel(&[], None),
                HIP_OP_ID_DISPATCH => Action::Kernel(bytes(ptr::with_exposed_provenance(last)), None),
                HIP_OP_ID_COPY if kind.starts_with(b"Fill") => Action::Fill(last as u64),
                HIP_OP_ID_COPY => {
                    let known = ["CopyHostToDevice", "CopyDeviceToHost", "CopyDeviceToDevice"];
                    Action::Copy(
                        known.into_iter().find(|it| kind.starts_with(it.as_bytes())).unwrap_or("Copy"),
                        last as u64,
                    )
                }
                _ => Action::Barrier,
            };
            let [begin_ns, end_ns] =
                [record.begin_ns, record.end_ns].map(|ns| if ns == 0 { 0 } else { ns.wrapping_add(offset) });
            let (device, queue, correlation) = (
                topology::number_of_runtime_node(record.device_id as u32),
                record.queue_id,
                record.correlation_id,
            );
            runtime.deliver(&Activity { action, device, queue, correlation, begin_ns, end_ns });
        }
    });
}

/// From roctracer's clock to the monotonic one: the tightest of a few tries. Until HSA is up, roctracer gives 0, and
/// its clock is taken to be the boot clock.
fn clock_offset() -> u64 {
    let attempt = |_| {
        let (before, mut theirs) = (os::clock_ns(libc::CLOCK_MONOTONIC), 0);
        // SAFETY: the pointer is to a local value.
        api().map(|api| unsafe { (api.roctracer_get_timestamp)(&mut theirs) }).ok();
        let theirs = if theirs == 0 { os::clock_ns(libc::CLOCK_BOOTTIME) } else { theirs };
        let width = os::clock_ns(libc::CLOCK_MONOTONIC) - before;
        (width, (before + width / 2).wrapping_sub(theirs))
    };
    (0..5).map(attempt).min().unwrap_or_default().1
}
