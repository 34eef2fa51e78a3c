//! The variables that make a program load our libraries, and its runtimes call them.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use omnitrace_settings::Settings;

use crate::stderr::say;

const LIBRARY: &str = concat!("libomnitrace.so.", env!("CARGO_PKG_VERSION_MAJOR"));
const PRELOAD: &str = "libomnitrace-preload.so";

/// The folder of both libraries: `lib` beside our `bin`, or below `OMNITRACE_ROOT`.
pub fn folder() -> Result<PathBuf, String> {
    let beside =
        std::env::current_exe().ok().and_then(|program| Some(program.parent()?.parent()?.to_owned()));
    let roots = beside.into_iter().chain(std::env::var_os("OMNITRACE_ROOT").map(Into::into));
    let whole = |folder: &PathBuf| [LIBRARY, PRELOAD].iter().all(|name| folder.join(name).exists());
    roots.map(|root| root.join("lib")).find(whole).and_then(|it| it.canonicalize().ok()).ok_or_else(|| {
        format!(
            "{PRELOAD} is not installed beside this command; to get it, run `make install PREFIX=DIR` in omnitrace's \
             sources, and set OMNITRACE_ROOT=DIR"
        )
    })
}

pub fn install(program: &mut Command, settings: &Settings) {
    let folder = match folder() {
        Ok(folder) => folder,
        Err(reason) if settings.verbose >= 0 => {
            return say(format_args!("only the program's own regions are recorded: {reason}"));
        }
        Err(_) => return,
    };
    let library = folder.join(LIBRARY);
    // The loader splits this list at blanks and colons. A name alone is looked for along the path, which takes blanks.
    let mut ours = [folder.join(PRELOAD), library.clone()].map(OsString::from);
    if folder.to_string_lossy().contains(' ') {
        ours = [PRELOAD, LIBRARY].map(OsString::from);
        append(program, "LD_LIBRARY_PATH", &[folder.into()]);
    }
    append(program, "LD_PRELOAD", &ours);
    // A program that has AddressSanitizer's runtime as a library would refuse to start after ours.
    append(program, "ASAN_OPTIONS", &["verify_asan_link_order=0".into()]);

    let tools = [
        ("CUDA_INJECTION64_PATH", settings.use_cupti != Some(false)),
        ("NVTX_INJECTION64_PATH", true),
        ("KOKKOS_TOOLS_LIBS", settings.use_kokkosp),
        ("KOKKOS_PROFILE_LIBRARY", settings.use_kokkosp),
    ];
    for (variable, _) in tools.into_iter().filter(|tool| tool.1) {
        match std::env::var(variable).ok().filter(|tool| !tool.is_empty() && !tool.contains("libomnitrace")) {
            Some(tool) => say(format_args!("another tool holds {variable}, and keeps it: {tool}")),
            None => _ = program.env(variable, &library),
        }
    }
    // HSA shows its calls only to a tool that it has loaded itself.
    if settings.roctracer_hsa_api || settings.roctracer_hsa_activity {
        match omnitrace_sys::roctracer::LIBRARY.load() {
            Ok(found) => {
                _ = program.env("HSA_TOOLS_LIB", found.name).env("HSA_TOOLS_ROCPROFILER_V1_TOOLS", "1")
            }
            Err(reason) => say(format_args!("HSA is not traced: {reason}")),
        }
    }
}

/// Adds to a list in a variable. What the user has there comes first.
fn append(program: &mut Command, variable: &str, items: &[OsString]) {
    let theirs = std::env::var_os(variable).filter(|list| !list.is_empty());
    program.env(variable, Vec::from_iter(theirs.into_iter().chain(items.iter().cloned())).join(":".as_ref()));
}
