//! Keys: their spellings, and the ones that belong to Omnitrace but do nothing here.

/// What goes before a key in the environment and in config files.
pub const PREFIX: &str = "OMNITRACE_";
const OTHER_PREFIX: &str = "ROCPROFSYS_";

/// A key in capitals without its prefix, and whether it had one.
pub(crate) fn bare(name: &str) -> (String, bool) {
    let name = name.to_ascii_uppercase();
    match name.strip_prefix(PREFIX).or_else(|| name.strip_prefix(OTHER_PREFIX)) {
        Some(key) => (key.into(), true),
        None => (name, false),
    }
}

/// Omnitrace's keys that this library accepts and does not act on. A final `*` stands for any ending.
#[rustfmt::skip]
pub static UNSUPPORTED: &[&str] = &[
    // These would pass for slips in keys of ours.
    "INPUT_PATH", "INPUT_PREFIX", "SAMPLING_AINICS", "SAMPLING_TIMER",
    // These are from rocprofiler-systems.
    "AMD_SMI_*", "CI_*", "COMMAND_LINE", "CPU_FREQ", "CPU_METRICS", "CRAYPAT", "DEFAULT_*", "ENVIRONMENT", "GPU_PERF_COUNTERS",
    "INSTRUMENT_MODE", "LAUNCHER", "LOG_COUNT", "LOG_LEVEL", "MERGE_PERFETTO_FILES", "NUM_THREADS",
    "OUTPUT_USE_CURRENT_TIME", "PERFETTO_BACKEND_SYSTEM", "PERFETTO_FLUSH_PERIOD_MS", "PRELOAD", "PRINT_ENV",
    "PROCESS_SAMPLING_DELAY", "RANK_FILTER_*", "REATTACH_ADD_SESSION_ID", "RECYCLE_TIDS", "REGEX_*",
    "SELECTED_REGIONS", "SETTINGS_DESC*", "SHMEM_*", "TRACE_CACHED", "TRACE_LEGACY", "TRACE_REGION",
    "UNIFIED_MEMORY_OUTPUT_PATH", "USE_AINIC", "USE_MPI", "USE_OPENSHMEM", "USE_ROCPD", "USE_SHMEM", "USE_UCX",
    "USE_UNIFIED_MEMORY_PROFILING", "VERBOSE_*",
    // And these are from Omnitrace.
    "ADD_SECONDARY", "AUTO_OUTPUT", "BANNER", "CI", "COLLAPSE_PROCESSES", "COLORIZED_LOG",
    "CPU_AFFINITY", "CRITICAL_TRACE*", "CTEST_NOTES", "DART_*", "DEBUG*", "DIFF_OUTPUT", "DL_*",
    "ENABLE_ALL_SIGNALS", "ENABLE_SIGNAL_HANDLER", "FLAMEGRAPH_OUTPUT", "IGNORE_DYNINST_TRAMPOLINE",
    "INIT_TOOLING", "INPUT_*", "INSTRUMENTATION_INTERVAL", "KILL_DELAY", "KOKKOS*", "LOG_FILE",
    "MAX_THREAD_BOOKMARKS", "MEMORY_SCIENTIFIC", "MEMORY_WIDTH", "MODE", "MONOCHROME", "MPI_*",
    "NETWORK_INTERFACE", "NODE_COUNT", "NUM_THREADS_HINT", "PAPI_*", "PERFETTO_BACKEND",
    "PERFETTO_COMBINE_TRACES", "PERFETTO_COMPACT_ROCTRACER_ANNOTATIONS", "PERFETTO_ROCTRACER_PER_STREAM",
    "PERFETTO_SHMEM_SIZE_HINT_KB", "PLOT_OUTPUT", "PYTHON_*", "ROCM_*", "ROCTRACER_*", "SAMPLING_*",
    "SCIENTIFIC", "SEPARATOR_FREQ", "STACK_CLEARING", "STRICT_CONFIG", "SUPPRESS_PARSING", "THREAD_POOL_SIZE",
    "TIMING_SCIENTIFIC", "TIMING_WIDTH", "TRACE_PERIOD_CLOCK_ID", "UPCXX_*",
    "USE_ROCPROFILER", "USE_TEMPORARY_FILES", "WIDTH",
];

/// Variables with our prefix that are not settings: those of installations, and what `omnitrace run` hands on.
pub(crate) fn is_no_setting(key: &str) -> bool {
    ["CAUSAL_ORDERS", "DIR", "HOME", "LAUNCH_TIME", "PATH", "ROOT", "RUN_ID", "RUN_PID", "VERSION"]
        .contains(&key)
        || ["PRESET_DIR", "ROOT_PROCESS", "SCRIPT_DIR", "SCRIPT_PATH"].contains(&key)
        || key.ends_with("LIBRARY")
}

pub(crate) fn is_unsupported(key: &str) -> bool {
    !is_no_setting(key)
        && UNSUPPORTED
            .iter()
            .any(|known| known.strip_suffix('*').map_or(*known == key, |start| key.starts_with(start)))
}

/// The known word that `word` is most likely a misspelling of.
pub fn nearest<'a>(word: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let (distance, nearest) = known.map(|known| (edits(word.as_bytes(), known.as_bytes()), known)).min()?;
    (distance <= (word.len() / 4).clamp(1, 3)).then_some(nearest)
}

/// How many bytes must be added, dropped, changed or swapped. A crate for this would take the SDK past its 40.
fn edits(from: &[u8], to: &[u8]) -> usize {
    let [mut older, mut last] = [Vec::new(), Vec::from_iter(0..=to.len())];
    for (i, a) in from.iter().enumerate() {
        let mut row = vec![i + 1];
        for (j, b) in to.iter().enumerate() {
            let swapped = (i > 0 && j > 0 && (a, b) == (&to[j - 1], &from[i - 1])).then(|| older[j - 1]);
            row.push(
                (1 + row[j].min(last[j + 1]).min(swapped.unwrap_or(usize::MAX)))
                    .min(last[j] + usize::from(a != b)),
            );
        }
        (older, last) = (last, row);
    }
    last[to.len()]
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_kind_of_slip_is_one_edit() {
        let edits = ["TRACE", "TRAC", "TRACES", "TRAKE", "TRCAE", "RTACK", ""]
            .map(|it| super::edits(it.as_bytes(), b"TRACE"));
        assert_eq!(edits, [0, 1, 1, 1, 1, 2, 5]);
    }
}
