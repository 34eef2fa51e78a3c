//! The variables that make a program load our libraries, and its runtimes call them.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use omnitrace_settings::Settings;

use crate::stderr::say;

pub const LIBRARY: &str = concat!("libomnitrace.so.", env!("CARGO_PKG_VERSION_MAJOR"));
pub const PRELOAD: &str = "libomnitrace-preload.so";
const OLD_NAMES: &str = "omnitrace-sonames";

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
    // A program that was linked against Omnitrace asks for a library that only this folder has.
    let old_names = Some(folder.join(OLD_NAMES)).filter(|it| it.exists());
    old_names.inspect(|it| append(program, "LD_LIBRARY_PATH", &[it.into()]));
    // The loader splits this list at blanks and colons. A name alone is looked for along the path, which takes blanks.
    let mut ours = [folder.join(PRELOAD), library.clone()].map(OsString::from);
    if folder.to_string_lossy().contains(' ') {
        ours = [PRELOAD, LIBRARY].map(OsString::from);
        append(program, "LD_LIBRARY_PATH", &[folder.into()]);
    }
    append(program, "LD_PRELOAD", &ours);
    // A program that has AddressSanitizer's runtime as a library would refuse to start after ours.
    append(program, "ASAN_OPTIONS", &["verify_asan_link_order=0".into()]);
    // ThreadSanitizer would end a forked child that starts threads, since the parent had ours.
    append(program, "TSAN_OPTIONS", &["die_after_fork=0".into()]);

    let kokkos = ["KOKKOS_TOOLS_LIBS", "KOKKOS_PROFILE_LIBRARY"];
    let tools: [(&[&str], bool); 5] = [
        (&[omnitrace_sys::itt::VARIABLE], settings.use_itt),
        (&["CUDA_INJECTION64_PATH"], settings.use_cupti != Some(false)),
        (&["NVTX_INJECTION64_PATH"], true),
        (&["NCCL_PROFILER_PLUGIN"], settings.use_nccl),
        // Kokkos reads the first since 3.7 and the second before. It aborts if they differ.
        (&kokkos, settings.use_kokkosp),
    ];
    for (variables, wanted) in tools {
        if wanted && is_free(program, variables) {
            program.envs(variables.iter().map(|variable| (variable, &library)));
        }
    }
    // HSA shows its calls only to a tool that it has loaded itself.
    let hsa = settings.roctracer_hsa_api || settings.roctracer_hsa_activity;
    if hsa && settings.use_rocprofiler_sdk != Some(true) && is_free(program, &["HSA_TOOLS_LIB"]) {
        match omnitrace_sys::roctracer::LIBRARY.load() {
            Ok(found) => {
                _ = program.env("HSA_TOOLS_LIB", found.name).env("HSA_TOOLS_ROCPROFILER_V1_TOOLS", "1")
            }
            Err(reason) if settings.use_rocprofiler_sdk.is_some() => {
                say(format_args!("HSA is not traced: {reason}"))
            }
            Err(_) if omnitrace_sys::rocprofiler::api().is_ok() => {}
            Err(reason) => say(format_args!(
                "HSA is traced only if the program's own ROCm has rocprofiler-sdk: {reason}"
            )),
        }
    }
}

/// What the program would get, from a config file or from our own environment.
fn value(program: &Command, variable: &str) -> Option<OsString> {
    let given = program.get_envs().find(|(name, _)| *name == variable);
    given
        .map_or_else(|| std::env::var_os(variable), |(_, value)| value.map(Into::into))
        .filter(|it| !it.is_empty())
}

/// Whether none of these variables names another tool. If one does, says so.
fn is_free(program: &Command, variables: &[&str]) -> bool {
    let is_ours = |tool: &str| {
        ["libomnitrace", "librocprof-sys", "libroctracer64"].iter().any(|name| tool.contains(name))
    };
    let holder = |variable| Some((variable, value(program, variable)?.to_string_lossy().into_owned()));
    let held = variables.iter().copied().filter_map(holder).find(|(_, tool)| !is_ours(tool));
    held.inspect(|(variable, tool)| say(format_args!("another tool holds {variable}, and keeps it: {tool}")))
        .is_none()
}

/// Adds to a list in a variable. What the user has there comes first.
fn append(program: &mut Command, variable: &str, items: &[OsString]) {
    let theirs = value(program, variable);
    program.env(variable, Vec::from_iter(theirs.into_iter().chain(items.iter().cloned())).join(":".as_ref()));
}
