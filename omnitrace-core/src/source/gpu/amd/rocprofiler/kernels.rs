//! The kernels of the code objects that are loaded. A dispatch has only a kernel's id.

use std::collections::{BTreeMap, VecDeque};
use std::ffi::c_void;
use std::sync::Arc;

use omnitrace_recorder::os::{self, ForkMutex, NewChild};
use omnitrace_sys::rocprofiler::{rocprofiler_callback_tracing_record_t as Record, *};

use crate::source::gpu::model::bytes;

/// A kernel's last run may be reported after it is unloaded, so this many unloaded ones are remembered.
const RECENTLY_UNLOADED: usize = 4096;

#[derive(Clone)]
pub struct Symbol {
    /// Mangled.
    pub name: Arc<[u8]>,
    /// The vector registers of each work-item, the accumulators among them.
    pub registers: u32,
}

struct Symbols {
    by_id: BTreeMap<u64, Symbol>,
    unloaded: VecDeque<u64>,
}

const NONE: Symbols = Symbols { by_id: BTreeMap::new(), unloaded: VecDeque::new() };

static SYMBOLS: ForkMutex<Symbols> = ForkMutex::new(NONE);

/// A child cannot run its parent's kernels, but hears of their unloading as it exits.
pub fn forked(child: NewChild) {
    SYMBOLS.reset(child, NONE);
}

pub fn find(id: u64) -> Option<Symbol> {
    SYMBOLS.lock().by_id.get(&id).cloned()
}

pub unsafe extern "C" fn loaded(record: Record, _: *mut u64, _: *mut c_void) {
    if record.operation != ROCPROFILER_CODE_OBJECT_DEVICE_KERNEL_SYMBOL_REGISTER {
        return;
    }
    os::protect_host(|| {
        // SAFETY: this is the type of the payload.
        let kernel = unsafe { *record.payload.cast::<KernelSymbol>() };
        let Symbols { by_id, unloaded } = &mut *SYMBOLS.lock();
        if record.phase == ROCPROFILER_CALLBACK_PHASE_LOAD {
            // SAFETY: it is NULL or a C string.
            let name = unsafe { bytes(kernel.kernel_name) };
            // The symbol is that of the kernel's descriptor.
            let name = name.strip_suffix(b".kd").unwrap_or(name).into();
            let registers = kernel.arch_vgpr_count.saturating_add(kernel.accum_vgpr_count);
            by_id.insert(kernel.kernel_id, Symbol { name, registers });
        } else {
            unloaded.push_back(kernel.kernel_id);
            if unloaded.len() > RECENTLY_UNLOADED {
                unloaded.pop_front().map(|id| by_id.remove(&id));
            }
        }
    });
}
