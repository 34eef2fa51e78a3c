//! The CPython that this process has loaded.

use std::ffi::CStr;
use std::ops::Range;
use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

use omnitrace_recorder::os;

use super::exports::Exports;
use super::layout::{self, Layout, TYPE_NAME};
use crate::source::memory::{self, Reader};

const TYPES: [&CStr; 3] = [c"PyCode_Type", c"PyUnicode_Type", c"PyBytes_Type"];

#[derive(PartialEq)]
pub struct Interpreter {
    pub(super) layout: &'static Layout,
    /// The addresses of its machine code.
    pub code: Range<u64>,
    /// Otherwise it is linked into another program or library, whose functions are among its own.
    pub has_own_file: bool,
    pub(super) runtime: u64,
    pub(super) code_type: u64,
    pub(super) string_type: u64,
    pub(super) bytes_type: u64,
    /// `PyGILState_GetThisThreadState` and `Py_IsInitialized`, which need no lock.
    this_thread: u64,
    is_initialized: u64,
}

static FOUND: AtomicPtr<Interpreter> = AtomicPtr::new(ptr::null_mut());

impl Interpreter {
    /// The one that [`Self::search`] has found last. Safe in a signal handler.
    pub fn found() -> Option<&'static Self> {
        // SAFETY: they are never freed.
        unsafe { FOUND.load(Acquire).as_ref() }
    }

    /// Looks through the loaded objects, unless one is known. Fails with the description of one that cannot be read.
    pub fn search() -> Result<(), String> {
        // In a child, a thread of the parent may have left the loader's list locked.
        if os::forks() > 0 || Self::found().is_some_and(|it| it.is_loaded(&mut memory::own_reader())) {
            return Ok(());
        }
        let (mut result, mut copied_types) = (None, None);
        os::for_each_object(|object| {
            // SAFETY: the loader is visiting it.
            if let (None, Some(exports)) = (&result, unsafe { Exports::of(object) }) {
                // An executable may have its own copies of a library's variables, and then those count.
                let copied = *copied_types.get_or_insert_with(|| TYPES.map(|it| exports.address(it)));
                result = exports.address(c"Py_GetVersion").map(|_| Self::of(&exports, copied));
            }
        });
        if let Some(new) = result.transpose()?.filter(|new| Self::found() != Some(new)) {
            FOUND.store(Box::into_raw(Box::new(new)), Release);
        }
        Ok(())
    }

    fn of(exports: &Exports, copied_types: [Option<u64>; 3]) -> Result<Self, String> {
        const RELEASE_CANDIDATE: u8 = 0xc0;
        let has = |name| exports.address(name).is_some();
        let version = match exports.address(c"Py_Version") {
            Some(address) => memory::own_reader()(address).unwrap_or(0) as u32,
            None if has(c"PyIter_Send") => 0x030a_00f0,
            None => return Err("a Python before 3.10".into()),
        };
        let [major, minor, _, level] = version.to_be_bytes();
        let name = format!("Python {major}.{minor}");
        let layout = layout::of(minor).filter(|_| major == 3).ok_or(name.clone())?;
        if level < RELEASE_CANDIDATE {
            return Err(format!("a preview of {name}"));
        } else if has(c"_Py_DecRefShared") {
            return Err(format!("a free-threaded {name}"));
        }
        let path = match exports.path() {
            path if path.is_empty() => std::env::current_exe().unwrap_or_default().to_string_lossy().into(),
            path => path,
        };
        let file = path.rsplit('/').next().unwrap_or_default();
        let whole = || {
            let address_of_type = |at: usize| copied_types[at].or_else(|| exports.address(TYPES[at]));
            Some(Self {
                layout,
                code: exports.code()?,
                has_own_file: ["python", "libpython"].iter().any(|it| file.starts_with(it)),
                runtime: exports.address(c"_PyRuntime")?,
                code_type: address_of_type(0)?,
                string_type: address_of_type(1)?,
                bytes_type: address_of_type(2)?,
                this_thread: exports.address(c"PyGILState_GetThisThreadState")?,
                is_initialized: exports.address(c"Py_IsInitialized")?,
            })
        };
        whole().ok_or(format!("a {name} that hides its symbols"))
    }

    /// The program may have closed its library.
    fn is_loaded(&self, read: &mut impl Reader) -> bool {
        let Ok(name) = read(self.code_type + TYPE_NAME) else { return false };
        read(self.this_thread & !7).is_ok()
            && (name..)
                .zip(b"code\0")
                .all(|(at, &byte)| read(at & !7).is_ok_and(|it| (it >> (at % 8 * 8)) as u8 == byte))
    }

    /// The state of the calling thread, which the C library must have made. Safe in a signal handler.
    ///
    /// There is none once Python is shutting down, since it then frees those of threads that still run.
    pub fn this_thread(&self, read: &mut impl Reader) -> Option<u64> {
        let function = |address| ptr::with_exposed_provenance::<()>(address as usize);
        // SAFETY: the functions are there and have these types. One reads a flag, and the other a `pthread_key_t`'s value.
        let state = self.is_loaded(read).then(|| unsafe {
            let is_initialized: extern "C" fn() -> i32 = std::mem::transmute(function(self.is_initialized));
            let this_thread: extern "C" fn() -> u64 = std::mem::transmute(function(self.this_thread));
            if is_initialized() != 0 { this_thread() } else { 0 }
        });
        state.filter(|&it| it != 0)
    }
}
