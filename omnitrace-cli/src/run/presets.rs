//! rocprofiler-systems' presets: named sets of settings, and its JSON files of them.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde_json::Value;

use crate::settings::Pairs;

/// Each one's name, what it is for, and its settings. What is on here by default is left out.
#[rustfmt::skip]
pub const PRESETS: &[(&str, &str, &str)] = &[
    ("balanced", "Trace, profile and 50 stack samples a second", "TRACE=on PROFILE=on USE_SAMPLING=on SAMPLING_FREQ=50"),
    ("detailed", "Trace, profile, stack samples and all gauges", "TRACE=on PROFILE=on USE_SAMPLING=on USE_PROCESS_SAMPLING=on"),
    ("profile-only", "A flat profile", "TRACE=off PROFILE=on FLAT_PROFILE=on USE_SAMPLING=off"),
    ("profile-mpi", "A flat profile with MPI's calls", "TRACE=off PROFILE=on FLAT_PROFILE=on USE_MPIP=on"),
    ("trace-gpu", "A trace of GPU work", "TRACE=on PROFILE=off SAMPLING_CPUS=none"),
    ("trace-openmp", "A trace with OpenMP's regions", "TRACE=on PROFILE=off USE_OMPT=on"),
    ("trace-hpc", "Trace and profile with three CPU counters", "TRACE=on PROFILE=on SAMPLING_CPUS=none PAPI_EVENTS=PAPI_TOT_INS,PAPI_TOT_CYC,PAPI_L3_TCM"),
    ("workload-trace", "Trace and profile with a journal of 2 GB", "TRACE=on PROFILE=on SAMPLING_CPUS=none PERFETTO_BUFFER_SIZE_KB=2048000 USE_ROCPD=on"),
    ("runtime-trace", "Trace and profile of HIP, ROCTx and RCCL", "TRACE=on PROFILE=on"),
    ("sys-trace", "The same with HSA's calls", "TRACE=on PROFILE=on ROCTRACER_HSA_API=on"),
    ("trace-hw-counters", "Trace and profile; its GPU counters are missing", "TRACE=on PROFILE=on SAMPLING_CPUS=none ROCM_EVENTS=VALUUtilization,Occupancy"),
    ("trace-unified-memory", "A trace; its page migrations are missing", "TRACE=on PROFILE=off USE_UNIFIED_MEMORY_PROFILING=on"),
];

/// Where a file has each setting. Any other entry is named as having no effect.
#[rustfmt::skip]
const PLACES: &[(&str, &str)] = &[
    ("tracing", "TRACE"), ("tracing.buffer_size_kb", "PERFETTO_BUFFER_SIZE_KB"),
    ("tracing.fill_policy", "PERFETTO_FILL_POLICY"), ("tracing.backend", "PERFETTO_BACKEND"),
    ("tracing.flush_period_ms", "PERFETTO_FLUSH_PERIOD_MS"),
    ("profiling", "PROFILE"), ("profiling.flat_profile", "FLAT_PROFILE"),
    ("sampling", "USE_SAMPLING"), ("sampling.timer", "SAMPLING_TIMER"), ("sampling.frequency_hz", "SAMPLING_FREQ"),
    ("sampling.delay_sec", "SAMPLING_DELAY"), ("sampling.duration_sec", "SAMPLING_DURATION"),
    ("sampling.cpus", "SAMPLING_CPUS"), ("sampling.gpus", "SAMPLING_GPUS"),
    ("sampling.overflow_event", "SAMPLING_OVERFLOW_EVENT"),
    ("domains.gpu", "USE_ROCM_SMI"), ("domains.gpu.metrics", "AMD_SMI_METRICS"),
    ("domains.gpu.process_sampling_freq", "PROCESS_SAMPLING_FREQ"),
    ("domains.gpu.process_sampling_duration", "PROCESS_SAMPLING_DURATION"),
    ("domains.rocm", "USE_ROCTRACER"), ("domains.rocm.api_domains", "ROCM_DOMAINS"),
    ("domains.cpu.cpu_freq_enabled", "CPU_FREQ_ENABLED"), ("domains.cpu.metrics.freq", "CPU_FREQ_ENABLED"),
    ("domains.parallel.runtimes.mpi", "USE_MPIP"), ("domains.parallel.runtimes.openmp", "USE_OMPT"),
    ("domains.parallel.runtimes.kokkos", "USE_KOKKOSP"), ("domains.parallel.runtimes.rccl", "USE_NCCL"),
    ("output.path", "OUTPUT_PATH"), ("output.time_output", "TIME_OUTPUT"), ("output.file_output", "FILE_OUTPUT"),
    ("output.rocpd_output", "USE_ROCPD"), ("output.use_pid", "USE_PID"),
    ("hardware_counters.rocm_events", "ROCM_EVENTS"), ("hardware_counters.papi_events", "PAPI_EVENTS"),
    ("advanced.collapse_threads", "COLLAPSE_THREADS"), ("advanced.max_depth", "MAX_DEPTH"),
    ("advanced.trace_delay_sec", "TRACE_DELAY"), ("advanced.trace_duration_sec", "TRACE_DURATION"),
    ("advanced.verbose", "VERBOSE"), ("advanced.timemory_components", "TIMEMORY_COMPONENTS"),
    ("advanced.trace_periods", "TRACE_PERIODS"),
];
/// Their members' names are the value.
const LISTS: [&str; 2] = ["domains.gpu.metrics", "domains.rocm.api_domains"];
/// They only hold others.
const SECTIONS: [&str; 3] = ["domains.cpu", "domains.parallel", "hardware_counters"];
const SIZE_LIMIT: u64 = 4 << 20;

pub fn pairs(text: &str) -> Pairs {
    text.split(' ').filter_map(|it| it.split_once('=')).map(|(key, it)| (key.into(), it.into())).collect()
}

/// The settings of a preset, given by its name or as a file, and the entries of the file that have no effect.
pub fn load(name: &str) -> Result<(Pairs, Vec<String>)> {
    let folder = ["OMNITRACE_PRESET_DIR", "ROCPROFSYS_PRESET_DIR"].iter().find_map(std::env::var_os);
    let own = folder.map(|it| Path::new(&it).join(format!("{name}.json"))).filter(|path| path.exists());
    let path = match (own, PRESETS.iter().find(|preset| preset.0 == name)) {
        (Some(path), _) => path,
        (None, Some(preset)) => return Ok((pairs(preset.2), Vec::new())),
        (None, None) if name.contains(['/', '.']) => PathBuf::from(name),
        (None, None) => bail!("unknown preset {name:?}: `omnitrace run --list-presets` lists them"),
    };
    read(&path).with_context(|| format!("cannot read the preset {}", path.display()))
}

fn read(path: &Path) -> Result<(Pairs, Vec<String>)> {
    let text = std::io::read_to_string(std::io::Read::take(std::fs::File::open(path)?, SIZE_LIMIT))?;
    let mut sections: serde_json::Map<_, _> = serde_json::from_str(text.trim_start_matches('\u{feff}'))?;
    if sections.contains_key("omnitrace") {
        return Ok((vec![("CONFIG_FILE".into(), path.to_string_lossy().into())], Vec::new()));
    }
    sections.retain(|name, section| {
        let is_off = name == "hardware_counters" && section["enabled"] != true;
        !is_off && !["metadata", "$schema"].contains(&name.as_str())
    });
    let mut found = Default::default();
    sections.iter().for_each(|(name, section)| visit(&name.to_lowercase(), section, &mut found));
    Ok(found)
}

fn visit(place: &str, entry: &Value, found: &mut (Pairs, Vec<String>)) {
    let members = || {
        entry
            .as_object()
            .into_iter()
            .flatten()
            .filter(|it| !["enabled", "value", "description"].contains(&&**it.0))
    };
    let value = match entry {
        _ if LISTS.contains(&place) => {
            Some(members().filter(|it| it.1["enabled"] == true).map(|it| &**it.0).collect())
        }
        Value::Object(members) => members.get("value").or(members.get("enabled")).cloned(),
        plain => Some(plain.clone()),
    };
    match (value, PLACES.iter().find(|it| it.0 == place)) {
        (Some(value), Some((_, key))) => found.0.push(((*key).into(), text(&value))),
        (Some(value), None) if value != false && !text(&value).is_empty() && !SECTIONS.contains(&place) => {
            found.1.push(place.into())
        }
        _ => {}
    }
    if !LISTS.contains(&place) {
        members()
            .for_each(|(name, member)| visit(&format!("{place}.{}", name.to_lowercase()), member, found));
    }
}

fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => Vec::from_iter(items.iter().map(text)).join(","),
        other => other.to_string(),
    }
}
