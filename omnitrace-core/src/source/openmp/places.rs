//! The function, file and line of a construct, from the address to which its call of the runtime returns.

#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::ffi::{CStr, c_int, c_void};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use omnitrace_journal::format::name::Origin;
use omnitrace_recorder::os::{self, ForkMutex, NewChild};
use omnitrace_symbols::Module;

use crate::link::{Handle, Slot};
use crate::marking::site::define;

pub const CATEGORY: &[u8] = b"ompt";

/// The constructs that are named by their places.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Directive {
    Parallel,
    Task,
    Critical,
    Ordered,
    Lock,
}

/// One construct in the source. It lives for ever.
pub struct Place {
    directive: Directive,
    function: Option<String>,
    /// Such as `solve (grid.c:12)`.
    pub text: String,
    origin: Origin,
    name: Slot,
}

impl Place {
    pub fn name(&self) -> Option<Handle> {
        let directive = ["parallel", "task", "critical", "ordered", "lock"][self.directive as usize];
        let describe = || (format!("omp {directive} in {}", self.text), self.origin.clone());
        self.name.get_or(|| define(CATEGORY, describe))
    }
}

/// The address, or 0 if it says nothing; and then the place around it.
pub type Key = (Directive, usize, usize);

struct Known {
    places: BTreeMap<Key, &'static Place>,
    modules: BTreeMap<String, Option<Module>>,
}

impl Known {
    const NOTHING: Self = Self { places: BTreeMap::new(), modules: BTreeMap::new() };
}

static KNOWN: ForkMutex<Known> = ForkMutex::new(Known::NOTHING);
/// The code of the runtime, if that is a library.
static RUNTIME: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];

pub fn forget_parent(child: NewChild) {
    KNOWN.reset(child, Known::NOTHING);
}

pub fn set_runtime(address: usize) {
    if let Some(Code { range, .. }) = code_at(address).filter(|code| !code.path.is_empty()) {
        RUNTIME[0].store(range.start, Relaxed);
        RUNTIME[1].store(range.end, Relaxed);
    }
}

/// A runtime gives no address, or one of its own, for the tasks of a `taskloop` and after some tail calls.
pub fn key(directive: Directive, address: usize, around: Option<&'static Place>) -> Key {
    if address == 0 || (RUNTIME[0].load(Relaxed)..RUNTIME[1].load(Relaxed)).contains(&address) {
        (directive, 0, around.and_then(|it| it.function.as_ref()).map_or(0, |it| function_id(it)))
    } else {
        (directive, address, 0)
    }
}

/// By its text, so that recursion makes no new places.
fn function_id(function: &str) -> usize {
    std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, function) as usize
}

/// Reads the program's debug information the first time.
pub fn find(key: Key, around: Option<&'static Place>) -> &'static Place {
    let (directive, address, _) = key;
    let code = code_at(address.wrapping_sub(1));
    let mut known = KNOWN.lock();
    let Known { places, modules } = &mut *known;
    places.entry(key).or_insert_with(|| {
        let look_up = |code| os::with_room(|| os::with_file_io(|| look_up(address, &code, modules)));
        let (function, spot, origin) = code.map(look_up).unwrap_or_default();
        let function = function.or_else(|| around?.function.clone());
        let text = match (&function, spot) {
            (Some(function), Some(spot)) => format!("{function} ({spot})"),
            (function, spot) => function.clone().or(spot).unwrap_or("unknown code".into()),
        };
        Box::leak(Box::new(Place { directive, function, text, origin, name: Slot::new() }))
    })
}

/// The function; the file and the line, or else the address; and those again for the journal.
fn look_up(
    returns_to: usize,
    code: &Code,
    modules: &mut BTreeMap<String, Option<Module>>,
) -> (Option<String>, Option<String>, Origin) {
    let path = if code.path.is_empty() { "/proc/self/exe" } else { &code.path };
    let module = modules.entry(path.into()).or_insert_with(|| Module::read(path.as_ref()));
    // A function that ends with the construct jumps to the runtime, which then sees that function's caller.
    let jump = callee(returns_to, code).and_then(|callee| {
        let start = callee.wrapping_sub(code.bias) as u64;
        let (symbol, size) = module.as_ref()?.function_at(start)?;
        (!["__kmp", "GOMP_", "omp_"].iter().any(|it| symbol.starts_with(it))).then_some(start + size - 1)
    });
    let address = jump.unwrap_or((returns_to - 1).wrapping_sub(code.bias) as u64);
    let functions = module.as_mut().map(|module| module.functions(address)).unwrap_or_default();
    let function = functions.iter().rev().filter(|it| it.is_named).find_map(|it| as_written(&it.name));
    let base_name = |path: &str| path.rsplit('/').next().unwrap_or_default().to_owned();
    match functions.last().filter(|it| it.line != 0).map(|it| (it.file.clone(), it.line)) {
        Some((file, line)) => (
            function,
            Some(format!("{}:{line}", base_name(&file))),
            Origin { file, line, ..Origin::default() },
        ),
        None => {
            let file = std::fs::read_link(path).map_or(path.into(), |it| it.to_string_lossy().into_owned());
            (function, Some(format!("{}+{address:#x}", base_name(&file))), Origin::default())
        }
    }
}

/// What is left of a function's name without that which a compiler adds when it outlines a construct.
fn as_written(function: &str) -> Option<String> {
    let added = ["::{omp", "{omp"].iter().filter_map(|it| function.find(it)).min();
    Some(function[..added.unwrap_or(function.len())].to_owned()).filter(|it| !it.is_empty())
}

/// Where the call before this address goes, if it is a direct one.
fn callee(returns_to: usize, code: &Code) -> Option<usize> {
    let start = returns_to.checked_sub(5).filter(|start| code.range.contains(start))?;
    // SAFETY: these bytes are in a readable segment of the code that is calling us.
    let [opcode, rest @ ..] = unsafe { std::ptr::with_exposed_provenance::<[u8; 5]>(start).read() };
    let word = i32::from_le_bytes(rest);
    if cfg!(target_arch = "x86_64") {
        (opcode == 0xe8).then(|| returns_to.wrapping_add_signed(word as isize))
    } else {
        (word as u32 >> 26 == 0b100101)
            .then(|| (returns_to - 4).wrapping_add_signed((word << 6 >> 4) as isize))
    }
}

/// A readable segment of a loaded object.
struct Code {
    range: Range<usize>,
    bias: usize,
    /// Empty for the executable.
    path: String,
}

/// `dladdr` would wait for a thread whose `dlopen` runs this very parallel region.
fn code_at(address: usize) -> Option<Code> {
    unsafe extern "C" fn each(object: *mut libc::dl_phdr_info, _: usize, search: *mut c_void) -> c_int {
        // SAFETY: the loader describes a mapped object, and passes on the pair below.
        unsafe {
            let (object, (address, found)) = (&*object, &mut *search.cast::<(usize, Option<Code>)>());
            let (segments, bias) = (
                std::slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into()),
                object.dlpi_addr as usize,
            );
            let readable =
                segments.iter().filter(|it| it.p_type == libc::PT_LOAD && it.p_flags & libc::PF_R != 0);
            let mut ranges =
                readable.map(|it| bias + it.p_vaddr as usize..bias + (it.p_vaddr + it.p_memsz) as usize);
            let path = || CStr::from_ptr(object.dlpi_name).to_string_lossy().into_owned();
            *found = ranges.find(|it| it.contains(address)).map(|range| Code { range, bias, path: path() });
            found.is_some().into()
        }
    }
    let mut search: (usize, Option<Code>) = (address, None);
    // SAFETY: `each` takes the pointer as what it is.
    unsafe { libc::dl_iterate_phdr(Some(each), (&raw mut search).cast()) };
    search.1
}
