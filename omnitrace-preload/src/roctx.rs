//! The ranges that a program sends to `librocprofiler-sdk-roctx`, which tells only rocprofiler-sdk of them.
//!
//! The older `libroctx64` has the same functions. It tells roctracer, so calls of it are only handed on.

use std::ffi::{CStr, c_char, c_int};
use std::mem::transmute;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use omnitrace_core::foreign::{self, roctx};

use crate::next::{Next, object_of};

pub const LIBRARY: &[u8] = b"librocprofiler-sdk-roctx";

static IS_ON: AtomicBool = AtomicBool::new(false);

pub fn turn_on(on: bool) {
    IS_ON.store(on, Relaxed);
}

fn is_in_library(address: usize) -> bool {
    let name = |path: &'static CStr| path.to_bytes().rsplit(|&byte| byte == b'/').next();
    object_of(address).and_then(|(_, path)| name(path)).is_some_and(|name| name.starts_with(LIBRARY))
}

/// A function of ROCTx, whichever library has it.
struct Function {
    next: Next,
    /// Its address in the newer library; 1 if it is in another, and 0 before the first call.
    recorded: AtomicUsize,
}

impl Function {
    fn is_recorded(&self) -> bool {
        if self.recorded.load(Relaxed) == 0 {
            let address = self.next.address();
            self.recorded.store(if is_in_library(address) { address } else { address.min(1) }, Relaxed);
        }
        self.recorded.load(Relaxed) > 1 && IS_ON.load(Relaxed)
    }
}

macro_rules! wrappers {
    ($(fn $name:ident($($argument:ident: $type:ty)?) -> $result:ty = |$returned:pat_param| $record:expr;)+) => {
        $(
            #[unsafe(no_mangle)]
            unsafe extern "C" fn $name($($argument: $type)?) -> $result {
                static FUNCTION: Function =
                    Function { next: Next::named(concat!(stringify!($name), "\0")), recorded: AtomicUsize::new(0) };
                // SAFETY: this is its type, and the argument is the program's.
                let returned = unsafe {
                    let next = transmute::<usize, Option<unsafe extern "C" fn($($type)?) -> $result>>;
                    next(FUNCTION.next.address()).map(|next| next($($argument)?)).unwrap_or_default()
                };
                foreign::protect_host(|| FUNCTION.is_recorded().then(|| { let $returned = returned; $record }));
                returned
            }
        )+

        /// The wrapper for a function that a program has looked up in the newer library itself.
        pub fn wrapper(name: &CStr, found: usize) -> Option<usize> {
            let all = [$((stringify!($name), $name as *const () as usize)),+];
            let (_, wrapper) = all.into_iter().find(|it| it.0.as_bytes() == name.to_bytes())?;
            (is_in_library(found) && crate::next::find(name) == found).then_some(wrapper)
        }
    };
}

/// ROCTx asks for a C string.
fn bytes<'a>(text: *const c_char) -> &'a [u8] {
    // SAFETY: only the wrappers call this, with the program's argument.
    if text.is_null() { &[] } else { unsafe { CStr::from_ptr(text) }.to_bytes() }
}

wrappers! {
    fn roctxMarkA(text: *const c_char) -> () = |()| roctx::mark(bytes(text));
    fn roctxRangePushA(text: *const c_char) -> c_int = |_| roctx::push(bytes(text));
    fn roctxRangePop() -> c_int = |_| roctx::pop();
    fn roctxRangeStartA(text: *const c_char) -> u64 = |id| roctx::start(id, bytes(text));
    fn roctxRangeStop(id: u64) -> () = |()| roctx::stop(id);
}
