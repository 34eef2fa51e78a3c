//! What the values of Omnitrace's and rocprofiler-systems' own settings ask of us.

use crate::value::{GpuMetric, Period, Value};

/// Beside off, 0, -1 and none: the values that those tools write by default, or that ask for what we do anyway.
/// `*` stands for any value.
#[rustfmt::skip]
const IDLE: &[(&str, &str)] = &[
    ("ADD_SECONDARY", "on"), ("AUTO_OUTPUT", "on"), ("BANNER", "on"),
    ("COLLAPSE_PROCESSES", "*"), ("COLORIZED_LOG", "on"), ("COMMAND_LINE", "*"),
    ("CPU_METRICS", "all"), ("CRITICAL_TRACE_BUFFER_COUNT", "*"), ("CRITICAL_TRACE_NUM_THREADS", "*"),
    ("DART_COUNT", "1"), ("DART_LABEL", "on"), ("ENABLE_SIGNAL_HANDLER", "on"), ("ENVIRONMENT", "*"),
    ("INPUT_EXTENSIONS", "json,xml"), ("INSTRUMENTATION_INTERVAL", "1"), ("KOKKOSP_DEEP_COPY", "on"),
    ("MAX_THREAD_BOOKMARKS", "*"), ("MODE", "trace"), ("MPI_THREAD_TYPE", "*"), ("NUM_THREADS_HINT", "*"),
    ("PAPI_THREADING", "on"), ("PERFETTO_BACKEND", "inprocess"), ("PERFETTO_FLUSH_PERIOD_MS", "*"),
    ("PERFETTO_ROCTRACER_PER_STREAM", "on"), ("PERFETTO_SHMEM_SIZE_HINT_KB", "*"), ("PYTHON_EXE", "*"),
    ("SAMPLING_AINICS", "all"), ("SAMPLING_ALLOCATOR_SIZE", "*"), ("SAMPLING_CPUTIME_SIGNAL", "*"),
    ("SAMPLING_KEEP_INTERNAL", "on"), ("SAMPLING_OVERFLOW_SIGNAL", "*"), ("SAMPLING_REALTIME_SIGNAL", "*"),
    ("STACK_CLEARING", "on"), ("STRICT_CONFIG", "on"), ("SUPPRESS_PARSING", "on"), ("THREAD_POOL_SIZE", "*"),
    ("TRACE_PERIOD_CLOCK_ID", "CLOCK_REALTIME"), ("TRACE_PERIOD_CLOCK_ID", "CLOCK_MONOTONIC"),
    ("TRACE_PERIOD_CLOCK_ID", "realtime"), ("TRACE_PERIOD_CLOCK_ID", "monotonic"), ("TRACE_PERIOD_CLOCK_ID", "1"),
    ("USE_ROCPROFILER", "on"), ("USE_TEMPORARY_FILES", "on"),
];

/// The settings that `ROCM_DOMAINS` turns on or off, with the starts of the domains that each one records.
const DOMAINS: &[(&str, &[&str])] = &[
    ("ROCTRACER_HIP_API", &["hip"]),
    ("ROCTRACER_HIP_ACTIVITY", &["kernel", "memory_copy"]),
    ("ROCTRACER_HSA_API", &["hsa"]),
    ("USE_ROCTX", &["marker", "roctx"]),
];
/// Domains that need no setting, and those that are in the list by default.
const IDLE_DOMAINS: &[&str] = &["rccl", "ompt", "scratch_memory", "page_migration"];
const OTHER_GPU_METRICS: &[&str] =
    &["vcn_activity", "jpeg_activity", "xgmi", "pcie", "sdma_usage", "gfx_clock", "mem_clock"];

/// Whether a key that has no effect here was given a value that would have one there.
pub(crate) fn asks(key: &str, text: &str) -> bool {
    let text = text.trim();
    let is_same = |idle: &str| {
        idle == "*" || idle.eq_ignore_ascii_case(text) || idle == "on" && bool::parse(text) == Some(true)
    };
    if key.starts_with("RANK_FILTER_") {
        // 0 is a rank there.
        return !text.is_empty();
    }
    let is_nothing = ["", "none"].into_iter().any(is_same)
        || bool::parse(text) == Some(false)
        || f64::parse(text).is_some_and(|number| number == 0.0 || number == -1.0);
    !is_nothing && !IDLE.iter().any(|&(known, idle)| known == key && is_same(idle))
}

/// A value of theirs in our terms.
#[derive(Default)]
pub(crate) struct Translation {
    pub settings: Vec<(&'static str, String)>,
    /// The parts of the value that have no effect.
    pub lacking: Vec<String>,
}

/// `None` for a value that needs no translation, or has none.
pub(crate) fn translate(key: &str, text: &str) -> Option<Translation> {
    let words = || Vec::<String>::parse(&text.to_ascii_lowercase()).filter(|words| !words.is_empty());
    let one = |key, value: &str| Translation { settings: vec![(key, value.into())], lacking: Vec::new() };
    match key {
        "ROCM_DOMAINS" => words().map(domains),
        "ROCM_SMI_METRICS" | "AMD_SMI_METRICS" => gpu_metrics(words()?),
        "TRACE_PERIODS" => periods(words()?),
        "CPU_FREQ" => Some(one("CPU_FREQ_ENABLED", text)),
        "AMD_SMI_DEVICES" => Some(one("SAMPLING_GPUS", text)),
        "SAMPLING_TIMER" if words()? == ["realtime"] => Some(one("SAMPLING_REALTIME", "on")),
        "SAMPLING_TIMER" if words()? == ["cputime"] => Some(one("SAMPLING_CPUTIME", "on")),
        "LOG_LEVEL" => match &*words()?[0] {
            "off" | "critical" | "error" | "warn" | "warning" => Some(one("VERBOSE", "-1")),
            "info" => Some(Translation::default()),
            "debug" | "trace" => Some(one("VERBOSE", "1")),
            _ => None,
        },
        // There, a rate below 0 means the common one.
        "SAMPLING_CPUTIME_FREQ" if f64::parse(text.trim())? < 0.0 => Some(one("SAMPLING_CPUTIME_FREQ", "")),
        "SAMPLING_REALTIME_FREQ" if f64::parse(text.trim())? < 0.0 => Some(one("SAMPLING_REALTIME_FREQ", "")),
        _ => None,
    }
}

fn domains(mut words: Vec<String>) -> Translation {
    let has = |word: &str, starts: &[&str]| starts.iter().any(|start| word.starts_with(start));
    let state = |starts| if words.iter().any(|word| has(word, starts)) { "on" } else { "off" };
    let settings = DOMAINS.iter().map(|&(key, starts)| (key, state(starts).into())).collect();
    words.retain(|word| !has(word, IDLE_DOMAINS) && !DOMAINS.iter().any(|domain| has(word, domain.1)));
    Translation { settings, lacking: words }
}

fn gpu_metrics(words: Vec<String>) -> Option<Translation> {
    let (lacking, rest): (Vec<_>, Vec<_>) =
        words.into_iter().partition(|it| OTHER_GPU_METRICS.contains(&&**it));
    let settings = match &rest.join(",")[..] {
        "all" => vec![("ROCM_SMI_METRICS", String::new())],
        "" | "none" => vec![("USE_ROCM_SMI", "off".into()), ("USE_NVML", "off".into())],
        ours if !lacking.is_empty() && Vec::<GpuMetric>::parse(ours).is_some() => {
            vec![("ROCM_SMI_METRICS", ours.into())]
        }
        _ => return None,
    };
    Some(Translation { settings, lacking })
}

/// Periods on a CPU clock are taken as elapsed time.
fn periods(words: Vec<String>) -> Option<Translation> {
    let (mut periods, mut lacking) = (Vec::new(), Vec::new());
    for word in &words {
        let on_cpu = word
            .rsplit_once(':')
            .filter(|it| it.1.contains("cputime") || it.1 == "2" && word.matches(':').count() == 3);
        periods.push(on_cpu.map_or(&word[..], |it| it.0));
        lacking.extend(on_cpu.map(|it| it.1.to_owned()));
    }
    lacking.dedup();
    let periods =
        Some(periods.join(",")).filter(|it| !lacking.is_empty() && Vec::<Period>::parse(it).is_some())?;
    Some(Translation { settings: vec![("TRACE_PERIODS", periods)], lacking })
}
