//! PyTorch's ranges and operators, through the observers of `ATen/record_function.h`.
//!
//! PyTorch's own profiler attaches there too. No Python object is patched, so `torch.compile` sees the program as it is,
//! and the autograd engine's threads are covered. The interface is C++: the package checks that the installed header has
//! the layouts below before it calls [`observe_torch`].

#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::{CStr, CString, c_char, c_void};
use std::mem::transmute;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::ptr::null_mut;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use omnitrace_core::foreign::{self, Handle, Kind};
use omnitrace_journal::format::tally::Tally;
use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;

use crate::stack::{self, Entry, Key};
use crate::{events, name};

/// In `at::RecordScope`: operators, the nodes of a backward pass, and TorchScript's functions; and `record_function`.
const OPERATOR_SCOPES: &[usize] = &[0, 1, 2];
const RANGE_SCOPES: &[usize] = &[7];

/// `at::RecordFunctionCallback`.
#[repr(C)]
struct Callback {
    start: *const c_void,
    end: unsafe extern "C" fn(*const c_void, *mut Observed),
    sampling_probability: f64,
    scopes: [bool; 10],
    needs_inputs_outputs_and_ids: [bool; 3],
}

/// An `at::ObserverContext`, which PyTorch keeps for as long as the range and then deletes.
#[repr(C)]
struct Observed {
    /// The complete destructor and the deleting one.
    virtual_table: &'static [unsafe extern "C" fn(*mut Observed); 2],
    /// 0 if it is a region.
    span: u64,
    is_optimizer_step: bool,
}

#[repr(C)]
struct Library {
    add_callback: unsafe extern "C" fn(Callback) -> u64,
    name: unsafe extern "C" fn(*const c_void) -> *const c_char,
    is_async: unsafe extern "C" fn(*const c_void) -> bool,
}

static LIBRARY: OnceLock<Library> = OnceLock::new();
/// Whether the recording wants ranges, and operators. An observer stays once it is added, since removing one races with
/// the threads that use it.
static IS_WANTED: [AtomicBool; 2] = [const { AtomicBool::new(false) }; 2];

thread_local!(static OPEN_OPTIMIZER_STEPS: Cell<u32> = const { Cell::new(0) });

pub fn export(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(observe_torch, module)?)
}

/// Chooses what is recorded from now on. `path` is that of `libtorch_cpu.so`, which must be loaded.
#[pyfunction]
fn observe_torch(path: PathBuf, ranges: bool, operators: bool) -> PyResult<()> {
    static IS_ADDED: [AtomicBool; 2] = [const { AtomicBool::new(false) }; 2];
    let found = find(path)?;
    let library = LIBRARY.get_or_init(|| found);
    let observers = [
        (ranges, start::<false> as *const c_void, RANGE_SCOPES),
        (operators, start::<true> as *const c_void, OPERATOR_SCOPES),
    ];
    for (at, (is_wanted, start, scopes)) in observers.into_iter().enumerate() {
        IS_WANTED[at].store(is_wanted, Relaxed);
        if is_wanted && !IS_ADDED[at].swap(true, Relaxed) {
            let scopes = std::array::from_fn(|scope| scopes.contains(&scope));
            let callback = Callback {
                start,
                end,
                sampling_probability: 1.0,
                scopes,
                needs_inputs_outputs_and_ids: [false; 3],
            };
            // SAFETY: the class is trivially copyable, so it is passed as this struct is.
            unsafe { (library.add_callback)(callback) };
        }
    }
    Ok(())
}

fn find(path: PathBuf) -> PyResult<Library> {
    let path = CString::new(path.into_os_string().into_vec())?;
    // SAFETY: the name ends in NUL, and with these flags nothing is loaded or run.
    let library = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
    if library.is_null() {
        return Err(PyOSError::new_err(format!("{} is not loaded", path.to_string_lossy())));
    }
    // SAFETY: the mangled names hold the parameters, and the package has checked the rest.
    unsafe {
        let symbol = |name: &CStr| {
            let missing = || PyOSError::new_err(format!("its library lacks {}", name.to_string_lossy()));
            Some(libc::dlsym(library, name.as_ptr())).filter(|it| !it.is_null()).ok_or_else(missing)
        };
        Ok(transmute::<[*mut c_void; 3], Library>([
            symbol(c"_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE")?,
            symbol(c"_ZNK2at14RecordFunction4nameEv")?,
            symbol(c"_ZNK2at14RecordFunction7isAsyncEv")?,
        ]))
    }
}

/// A `std::unique_ptr` is returned through a pointer, which on x86-64 is the first argument and the result.
#[cfg(not(target_arch = "aarch64"))]
use start_into as start;

/// On Arm that pointer comes in `x8`.
#[cfg(target_arch = "aarch64")]
#[unsafe(naked)]
unsafe extern "C" fn start<const IS_OPERATOR: bool>() {
    std::arch::naked_asm!("mov x1, x0", "mov x0, x8", "b {}", sym start_into::<IS_OPERATOR>)
}

unsafe extern "C" fn start_into<const IS_OPERATOR: bool>(
    result: *mut *mut Observed,
    function: *const c_void,
) -> *mut *mut Observed {
    let observe = || {
        let is_wanted = foreign::is_awake() && IS_WANTED[usize::from(IS_OPERATOR)].load(Relaxed);
        let library = LIBRARY.get().filter(|_| is_wanted)?;
        // SAFETY: PyTorch passes a `RecordFunction` that has its name, and keeps both during the call.
        let (text, is_async) =
            unsafe { (CStr::from_ptr((library.name)(function).as_ref()?), (library.is_async)(function)) };
        begin(if IS_OPERATOR { "torch_operator" } else { "torch" }, text.to_bytes(), is_async)
    };
    // SAFETY: the caller has room for the result there.
    unsafe { result.write(foreign::protect_host(observe).flatten().map_or(null_mut(), Box::into_raw)) };
    result
}

fn begin(category: &str, text: &[u8], is_async: bool) -> Option<Box<Observed>> {
    // torch.profiler numbers its steps in their names, which would give each step a tree of its own.
    let text = if text.starts_with(b"ProfilerStep#") { b"ProfilerStep" } else { text };
    let name = name::intern(category, text).filter(|_| !text.is_empty())?;
    let mut observed =
        Box::new(Observed { virtual_table: &[destroy, delete], span: 0, is_optimizer_step: false });
    if is_async {
        // Such as a collective operation, which ends on another thread.
        observed.span = foreign::wants(name).then(|| foreign::begin_span(Kind::SPAN_BEGIN, name, &[]))?;
        return Some(observed);
    }
    stack::with(|stack| stack.open(Entry::new(key(&observed), Some(name)), &[]))?;
    observed.is_optimizer_step = text.starts_with(b"Optimizer.step#") && is_first_optimizer(name);
    OPEN_OPTIMIZER_STEPS.set(OPEN_OPTIMIZER_STEPS.get() + u32::from(observed.is_optimizer_step));
    Some(observed)
}

/// A program with several kinds of optimizer makes one step for each step of the first.
fn is_first_optimizer(name: Handle) -> bool {
    static FIRST: AtomicU32 = AtomicU32::new(u32::MAX);
    FIRST
        .compare_exchange(u32::MAX, name.id(), Relaxed, Relaxed)
        .map_or_else(|first| first == name.id(), |_| true)
}

unsafe extern "C" fn end(_: *const c_void, observed: *mut Observed) {
    // SAFETY: PyTorch gives back what `start` returned.
    let Some(observed) = (unsafe { observed.as_ref() }) else { return };
    foreign::protect_host(|| {
        if observed.span != 0 {
            foreign::end_span(observed.span, &[]);
        } else if stack::with(|stack| stack.close(key(observed), &[])).is_none() {
            foreign::count(Tally::UNMATCHED_POPS);
        } else if observed.is_optimizer_step
            && OPEN_OPTIMIZER_STEPS.replace(OPEN_OPTIMIZER_STEPS.get() - 1) == 1
        {
            events::optimizer_stepped();
        }
    });
}

fn key(observed: &Observed) -> Key {
    Key::object(std::ptr::from_ref(observed).addr())
}

unsafe extern "C" fn destroy(_: *mut Observed) {}

unsafe extern "C" fn delete(observed: *mut Observed) {
    // SAFETY: it came from a box, and its owner deletes it once.
    drop(unsafe { Box::from_raw(observed) });
}
