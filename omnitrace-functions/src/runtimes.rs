//! The binaries that are left alone, always or unless the user asks for them.

use std::path::Path;

use object::{Object, ObjectSymbol};
use omnitrace_symbols::SymbolTable;

use crate::binary::Elf;

/// The recorder runs on these, or they read stacks by themselves.
#[rustfmt::skip]
const NEVER: &[&str] = &[
    "ld-", "libc.so", "libc-2", "libpthread", "libdl.", "libdl-", "librt.", "librt-", "libgcc_s", "libunwind", "libomnitrace",
    "_native.abi3.so", "linux-vdso", "libasan", "libhwasan", "liblsan", "libtsan", "libubsan", "libclang_rt", "libjvm.",
    "libcoreclr", "libmonosgen", "libnss_",
];

/// A language's own libraries, and those whose calls are recorded in another way.
#[rustfmt::skip]
const RUNTIMES: &[&str] = &[
    "libm.", "libm-", "libmvec", "libstdc++", "libc++", "libgfortran", "libquadmath", "libatomic", "libstd-", "libutil.",
    "libgomp", "libomp", "libiomp", "libmpi", "libopen-", "libpmi", "libhwloc", "libucp", "libucs", "libuct", "libucm", "libfabric",
    "libmca_", "mca_", "pmix_mca_", "libcuda", "libcupti", "libnv", "libnccl", "librccl", "libamd", "libhsa", "libroctx", "libroctracer",
    "librocprof", "librocm_smi", "libjemalloc", "libtcmalloc", "libmimalloc",
];

fn is_among(path: &Path, starts: &[&str]) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    starts.iter().any(|it| name.starts_with(it.as_bytes()))
}

pub fn is_never_patched(path: &Path) -> bool {
    is_among(path, NEVER)
}

pub fn is_runtime(path: &Path) -> bool {
    is_among(path, RUNTIMES)
}

/// Whether a library is one of those that the system shares among programs.
pub fn is_of_system(path: &Path) -> bool {
    let below = path.strip_prefix("/usr").or_else(|_| path.strip_prefix("/")).unwrap_or(path);
    match Vec::from_iter(below.iter().filter_map(|it| it.to_str()))[..] {
        ["lib" | "lib64", _] => true,
        ["lib" | "lib64", folder, ..] => folder.ends_with("-linux-gnu") || folder == "gconv",
        _ => false,
    }
}

/// Whether a function begins or ends a region that is to outlast it.
pub fn marks_regions(symbol: &str) -> bool {
    let is_ours = ["omnitrace", "rocprofsys"].iter().any(|it| symbol.contains(it));
    is_ours
        || ["nvtx", "roctx", "_ZN5nvtx3", "_ZN6Kokkos5Tools", "_ZN6Kokkos9Profiling"]
            .iter()
            .any(|it| symbol.starts_with(it))
}

/// Whether the sampler reaches this function of CPython's as it asks for a thread's state. Those calls are not the program's.
pub fn serves_sampler(symbol: &str) -> bool {
    ["Py_IsInitialized", "PyGILState_GetThisThreadState", "PyThread_tss_get", "PyThread_tss_is_created"]
        .contains(&symbol)
}

/// Why none of a binary's functions is safe to patch, if that is so.
pub fn refusal(file: &Elf, symbols: &SymbolTable) -> Option<&'static str> {
    let has_section = |names: &[&str]| names.iter().any(|it| file.section_by_name(it).is_some());
    let has_function = |is_it: fn(&str) -> bool| symbols.functions().any(|it| is_it(it.2));
    if has_section(&[".gopclntab", ".note.go.buildid", "__managedcode"]) {
        return Some("the runtime of its language reads return addresses");
    }
    let holds_recorder =
        || file.symbol_table().is_none() || has_function(|it| it.contains("omnitrace_symbols"));
    if has_section(&[".note.omnitrace"]) && holds_recorder() {
        return Some("its binary may hold the recorder; link it to the shared library, and keep its symbols");
    }
    file.dynamic_symbols().find_map(|it| match (it.name().ok()?, it.is_undefined()) {
        ("caml_program" | "caml_startup" | "caml_call_gc" | "hs_init" | "stg_upd_frame_info", _) => {
            Some("the runtime of its language reads return addresses")
        }
        ("__asan_init" | "__hwasan_init" | "__msan_init" | "__tsan_init", false) => {
            Some("its binary holds a sanitizer")
        }
        ("malloc", false) => Some("its binary holds the allocator, which the recorder needs"),
        ("__cyg_profile_func_enter", true) => {
            Some("its binary was built with -finstrument-functions, whose hooks record it")
        }
        _ => None,
    })
}
