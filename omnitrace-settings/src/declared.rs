//! Every setting, declared once.

use std::collections::BTreeMap;

use crate::value::{
    Bounded, CausalBackend, CausalMode, ClockChoice, FillPolicy, FunctionLabel, GpuMetric, Hertz, Interval,
    Level, MemoryUnit, Pattern, Percent, Period, Ranges, Seconds, Speedups, TimeUnit, Value,
};

/// The declaration of one setting.
#[derive(Debug)]
pub struct Setting {
    /// Its key, without the prefix.
    pub key: &'static str,
    /// Its older keys.
    pub aliases: &'static [&'static str],
    /// The heading that it is listed under.
    pub group: &'static str,
    /// Its default, as a user would write it.
    pub default: &'static str,
    about: &'static str,
    expected: fn() -> String,
    pub(crate) assign: fn(&mut Settings, &str) -> Option<()>,
}

impl Setting {
    /// What it does.
    pub fn about(&self) -> &'static str {
        self.about.trim_start()
    }

    /// Its valid values.
    pub fn expected(&self) -> String {
        (self.expected)()
    }
}

macro_rules! settings {
    ($($group:literal {
        $($(#[doc = $about:literal])+ $field:ident: $type:ty = $key:literal $(| $alias:literal)*, $default:literal;)+
    })+) => {
        /// The value of every setting.
        #[derive(Clone, Debug, PartialEq)]
        pub struct Settings {
            $($($(#[doc = $about])+ pub $field: $type,)+)+
            /// The text of each value that is not a default, by key.
            pub(crate) given: BTreeMap<&'static str, String>,
        }

        impl Default for Settings {
            fn default() -> Self {
                Self {
                    $($($field: Value::parse($default).expect(concat!("the default of ", $key, " is valid")),)+)+
                    given: BTreeMap::new(),
                }
            }
        }

        /// Every setting, in the order of the docs.
        pub static ALL: &[Setting] = &[$($(Setting {
            key: $key,
            aliases: &[$($alias),*],
            group: $group,
            default: $default,
            about: concat!($($about),+),
            expected: <$type as Value>::expected,
            assign: |settings, text| Value::parse(text).map(|value| settings.$field = value),
        },)+)+];
    };
}

settings! {
    "Recording" {
        /// On in the environment: record from the first call. Off anywhere: never record.
        enabled: Option<bool> = "ENABLED", "";
        /// Write the Perfetto trace. Turning on only this turns the profile off.
        trace: Option<bool> = "TRACE" | "USE_PERFETTO", "";
        /// Write the call-tree profile. Turning on only this turns the trace off and keeps the journal small.
        profile: Option<bool> = "PROFILE" | "USE_TIMEMORY", "";
        /// Below 0: print no summary at the end. Above 0: list every file written, and let every rank of a job speak.
        verbose: i32 = "VERBOSE", "0";
        /// Record only these categories.
        enable_categories: Vec<String> = "ENABLE_CATEGORIES", "";
        /// Never record these categories.
        disable_categories: Vec<String> = "DISABLE_CATEGORIES", "";
        /// Record only the Rust regions and marks of this level and the coarser ones.
        level: Level = "LEVEL", "trace";
        /// Off: start paused, until the program calls `omnitrace_user_start_trace`.
        init_enabled: bool = "INIT_ENABLED", "on";
        /// Seconds to wait before regions are recorded.
        trace_delay: Seconds = "TRACE_DELAY", "0";
        /// Seconds for which regions are then recorded; 0 means until the end.
        trace_duration: Seconds = "TRACE_DURATION", "0";
        /// Further waits and recording times, one after another.
        trace_periods: Vec<Period> = "TRACE_PERIODS", "";
        /// `auto` takes the CPU's counter where it can be trusted; `monotonic` never does.
        clock: ClockChoice = "CLOCK", "auto";
    }
    "Components and gauges" {
        /// What every region measures beside its time: labels or tags. `omnitrace avail -C` lists them.
        timemory_components: Vec<String> = "TIMEMORY_COMPONENTS", "wall_clock";
        /// The same for perf counters, by their labels, perf's names or PAPI's presets.
        papi_events: Vec<String> = "PAPI_EVENTS", "";
        /// Read the gauges.
        use_process_sampling: bool = "USE_PROCESS_SAMPLING" | "USE_THREAD_SAMPLING", "on";
        /// How often; 0 means 10.
        process_sampling_freq: Hertz<1000> = "PROCESS_SAMPLING_FREQ", "10";
        /// For how many seconds; 0 or less means until the end.
        process_sampling_duration: f64 = "PROCESS_SAMPLING_DURATION", "0";
        /// Read the CPUs' frequencies.
        cpu_freq_enabled: bool = "CPU_FREQ_ENABLED", "on";
        /// Of which CPUs, among those that the process may use.
        sampling_cpus: Ranges = "SAMPLING_CPUS", "all";
    }
    "GPUs" {
        /// Trace HIP, once the program has loaded it.
        use_roctracer: bool = "USE_ROCTRACER" | "USE_ROCM", "on";
        /// Through rocprofiler-sdk. Unset: where roctracer is missing.
        use_rocprofiler_sdk: Option<bool> = "USE_ROCPROFILER_SDK", "";
        /// Show HIP's calls.
        roctracer_hip_api: bool = "ROCTRACER_HIP_API", "on";
        /// Show HIP's kernels, copies and barriers.
        roctracer_hip_activity: bool = "ROCTRACER_HIP_ACTIVITY", "on";
        /// Show HSA's calls, under `omnitrace run`.
        roctracer_hsa_api: bool = "ROCTRACER_HSA_API", "off";
        /// Show HSA's work, under `omnitrace run`.
        roctracer_hsa_activity: bool = "ROCTRACER_HSA_ACTIVITY", "off";
        /// Record the program's ROCTx ranges and marks.
        use_roctx: bool = "USE_ROCTX", "on";
        /// Trace CUDA. Unset: once the program has loaded it.
        use_cupti: Option<bool> = "USE_CUPTI", "";
        /// Under `omnitrace run`, record the operations of NCCL and RCCL.
        use_nccl: bool = "USE_NCCL" | "USE_RCCLP", "on";
        /// Read the gauges of AMD GPUs. Unset: once HIP is traced.
        use_rocm_smi: Option<bool> = "USE_ROCM_SMI" | "USE_AMD_SMI", "";
        /// Read the gauges of NVIDIA GPUs. Unset: once CUDA is traced.
        use_nvml: Option<bool> = "USE_NVML", "";
        /// Of which GPUs.
        sampling_gpus: Ranges = "SAMPLING_GPUS" | "ROCM_SMI_DEVICES", "all";
        /// Which gauges, for either vendor.
        rocm_smi_metrics: Vec<GpuMetric> = "ROCM_SMI_METRICS" | "AMD_SMI_METRICS", "busy,temp,power,mem_usage";
    }
    "Code without regions" {
        /// Sample every thread's call stack.
        use_sampling: bool = "USE_SAMPLING", "off";
        /// How often; 0 means 300. Without `perf_event_open`, the kernel's tick rate limits it for CPU time.
        sampling_freq: Hertz<10000> = "SAMPLING_FREQ", "300";
        /// Seconds to wait before the first sample.
        sampling_delay: Seconds = "SAMPLING_DELAY", "0";
        /// Seconds for which to sample; 0 means until the end.
        sampling_duration: Seconds = "SAMPLING_DURATION", "0";
        /// Sample by CPU time. Unset: unless `SAMPLING_REALTIME` is on. Off counts only beside another kind of samples.
        sampling_cputime: Option<bool> = "SAMPLING_CPUTIME", "";
        /// How often by CPU time; 0 means as `SAMPLING_FREQ` says.
        sampling_cputime_freq: Hertz<10000> = "SAMPLING_CPUTIME_FREQ", "0";
        /// Sample by elapsed time, also while threads wait. Unless `perf_event_open` may watch the kernel, this can interrupt their blocking calls.
        sampling_realtime: bool = "SAMPLING_REALTIME", "off";
        /// How often by elapsed time; 0 means as `SAMPLING_FREQ` says.
        sampling_realtime_freq: Hertz<10000> = "SAMPLING_REALTIME_FREQ", "0";
        /// Beside the samples of CPU time, look 100 times a second where threads are blocked. It interrupts no call, and needs no privileges.
        sampling_waits: bool = "SAMPLING_WAITS", "off";
        /// Also sample whenever a perf counter has counted so many events.
        sampling_overflow: bool = "SAMPLING_OVERFLOW", "off";
        /// Which counter, named as in `PAPI_EVENTS`.
        sampling_overflow_event: String = "SAMPLING_OVERFLOW_EVENT", "cache-references";
        /// How many events; 0 means 100 for the kernel's own events, and a million for clocks and the hardware's, which take at least 100,000.
        sampling_overflow_freq: f64 = "SAMPLING_OVERFLOW_FREQ", "0";
        /// Which threads, by their numbers in the profile.
        sampling_tids: Ranges = "SAMPLING_TIDS", "all";
        /// Under `omnitrace run`, patch the functions of the program and of its libraries, so that each call is a region.
        functions: bool = "FUNCTIONS", "off";
        /// With that or with `-finstrument-functions`, record only the functions whose names match.
        function_include: Pattern = "FUNCTION_INCLUDE" | "FUNCTION_RESTRICT", "";
        /// Never record those whose names match.
        function_exclude: Pattern = "FUNCTION_EXCLUDE", "";
        /// Patch those whose names match whatever their size, and never throttle them.
        function_keep: Pattern = "FUNCTION_KEEP", "";
        /// Also patch the libraries whose paths match. Functions of such a library or source file may have any size.
        module_include: Pattern = "MODULE_INCLUDE", "";
        /// Patch only the functions whose binary or source file matches.
        module_restrict: Pattern = "MODULE_RESTRICT", "";
        /// Patch no function whose binary or source file matches.
        module_exclude: Pattern = "MODULE_EXCLUDE", "";
        /// Patch no function of fewer instructions.
        min_instructions: Bounded<0, { 1 << 40 }> = "MIN_INSTRUCTIONS", "0";
        /// Patch no function of fewer bytes.
        min_address_range: Bounded<0, { 1 << 40 }> = "MIN_ADDRESS_RANGE", "0";
        /// What a patched function's region has in its name besides the function's.
        function_label: Vec<FunctionLabel> = "FUNCTION_LABEL", "";
        /// Patch the functions only to see which of them run.
        function_coverage: bool = "FUNCTION_COVERAGE" | "USE_CODE_COVERAGE", "off";
        /// The folder for the lists of functions. Unset: `instrumentation` in the output folder.
        instrumentation_path: String = "INSTRUMENTATION_PATH", "";
        /// After this many calls on a thread, a short function is no longer recorded there; 0 means never. A patched one's calls count on all threads together.
        throttle_count: Bounded<0, { 1 << 40 }> = "THROTTLE_COUNT", "100000";
        /// A function is short if its calls last less than this many nanoseconds on average.
        throttle_value: Bounded<0, { 1 << 40 }> = "THROTTLE_VALUE", "1000";
        /// Record MPI's calls, under `omnitrace run`.
        use_mpip: bool = "USE_MPIP", "on";
        /// Record OpenMP's regions.
        use_ompt: bool = "USE_OMPT", "on";
        /// Record Kokkos, under `omnitrace run`.
        use_kokkosp: bool = "USE_KOKKOSP", "on";
        /// Goes before the name of each of its regions, such as `[kokkos]`.
        kokkosp_prefix: String = "KOKKOSP_PREFIX", "";
        /// Record the tasks of code that is marked with Intel's ITT, under `omnitrace run`.
        use_itt: bool = "USE_ITT", "off";
        /// Record PyTorch's `record_function` ranges and training steps, where the Python package is installed.
        use_torch: bool = "USE_TORCH", "on";
        /// Also its operators, forward and backward.
        torch_operators: bool = "TORCH_OPERATORS", "off";
        /// Also the calls of its modules.
        torch_modules: bool = "TORCH_MODULES", "off";
        /// Record the creation and the joins of threads, under `omnitrace run`.
        trace_thread_join: bool = "TRACE_THREAD_JOIN", "on";
        /// The same for barriers.
        trace_thread_barriers: bool = "TRACE_THREAD_BARRIERS", "on";
        /// The same for mutexes.
        trace_thread_locks: bool = "TRACE_THREAD_LOCKS", "off";
        /// The same for read-write locks.
        trace_thread_rw_locks: bool = "TRACE_THREAD_RW_LOCKS", "off";
        /// The same for spin locks.
        trace_thread_spin_locks: bool = "TRACE_THREAD_SPIN_LOCKS", "off";
        /// Record the waits for locks, condition variables, semaphores and futexes that block, and who ended them. Unset: unless the executable has its own allocator or recorder.
        trace_thread_waits: Option<bool> = "TRACE_THREAD_WAITS", "";
    }
    "Causal profiling" {
        /// Make `omnitrace run` do what `omnitrace causal` does.
        use_causal: bool = "USE_CAUSAL", "off";
        /// What seems faster in an experiment.
        causal_mode: CausalMode = "CAUSAL_MODE", "function";
        /// The mark, region or span that should come more often. Unset: the most frequent mark, or else a region that recurs.
        causal_progress: String = "CAUSAL_PROGRESS", "";
        /// The region, span or async function that should be shorter.
        causal_latency: String = "CAUSAL_LATENCY", "";
        /// Make one experiment of each whole run.
        causal_end_to_end: bool = "CAUSAL_END_TO_END", "off";
        /// The speed-ups to try.
        causal_fixed_speedup: Speedups = "CAUSAL_FIXED_SPEEDUP", "25,50,75";
        /// Try the functions or regions whose names match. A semicolon separates expressions, here and in the next five.
        causal_function_scope: Pattern = "CAUSAL_FUNCTION_SCOPE", "";
        /// Try the code whose `FILE:LINE` matches.
        causal_source_scope: Pattern = "CAUSAL_SOURCE_SCOPE", "";
        /// Try the code of the programs and libraries whose paths match; `%MAIN%` is the program. Unset: all but the system's.
        causal_binary_scope: Pattern = "CAUSAL_BINARY_SCOPE", "";
        /// Never try these functions or regions.
        causal_function_exclude: Pattern = "CAUSAL_FUNCTION_EXCLUDE", "";
        /// Never try these files and lines.
        causal_source_exclude: Pattern = "CAUSAL_SOURCE_EXCLUDE", "";
        /// Never try these programs and libraries.
        causal_binary_exclude: Pattern = "CAUSAL_BINARY_EXCLUDE", "";
        /// Leave out the functions of languages' own libraries and of well-known runtimes, unless a scope names them.
        causal_function_exclude_defaults: bool = "CAUSAL_FUNCTION_EXCLUDE_DEFAULTS", "on";
        /// Seconds before the first experiment of a run.
        causal_delay: Seconds = "CAUSAL_DELAY", "0";
        /// Seconds for which to experiment in a run; 0 means until the answer is settled.
        causal_duration: Seconds = "CAUSAL_DURATION", "0";
        /// Seconds that the shortest experiments measure for. The program's queues should turn over in that time.
        causal_length: Seconds = "CAUSAL_LENGTH", "0.03";
        /// The name of the `.json` and `.coz` files in the folder `causal`.
        causal_file: String = "CAUSAL_FILE", "experiments";
        /// Count none of the experiments that the folder already has.
        causal_file_reset: bool = "CAUSAL_FILE_RESET", "off";
        /// What samples the stacks.
        causal_backend: CausalBackend = "CAUSAL_BACKEND", "auto";
        /// Fixes the order of the experiments; 0 means another each time.
        causal_random_seed: Bounded<0, { i64::MAX }> = "CAUSAL_RANDOM_SEED", "0";
    }
    "Config files" {
        /// The files to read, separated by `:` or `;`. Unset: `~/.omnitrace.cfg` and `~/.omnitrace.json`.
        config_file: String = "CONFIG_FILE", "";
        /// Read no config file.
        suppress_config: bool = "SUPPRESS_CONFIG", "off";
    }
    "Output" {
        /// The output folder. Takes placeholders.
        output_path: String = "OUTPUT_PATH", "omnitrace-%tag%-output";
        /// Goes before each file's name. Takes placeholders, and may hold `/`.
        output_prefix: String = "OUTPUT_PREFIX", "";
        /// Put the files into a subfolder named after the launch time.
        time_output: bool = "TIME_OUTPUT", "on";
        /// The `strftime` format of that subfolder's name.
        time_format: String = "TIME_FORMAT", "%F_%H.%M";
        /// End each file's name with the rank, or else the process id.
        use_pid: bool = "USE_PID", "on";
        /// The percent that a region may add to its own time. One that is too short for that is counted exactly, and timed on random calls. 0 times every call.
        overhead_budget: Percent = "OVERHEAD_BUDGET", "0";
        /// Leave only the journal. `omnitrace report` writes the other files from it.
        journal_only: bool = "JOURNAL_ONLY", "off";
        /// The name of the benchmark that the recording repeats. `omnitrace diff` compares each with its namesake, per iteration.
        benchmark: String = "BENCHMARK", "";
        /// Where the rings go when the output folder is not local. Unset: the system's temporary folder.
        tmpdir: String = "TMPDIR", "";
    }
    "Trace" {
        /// The trace's name in the output folder, or its absolute path.
        perfetto_file: String = "PERFETTO_FILE" | "OUTPUT_FILE", "perfetto-trace.proto";
        /// The journal's size limit for each process. Events past it stay in the profile only.
        perfetto_buffer_size_kb: Bounded<1, { 1 << 40 }> = "PERFETTO_BUFFER_SIZE_KB", "1024000";
        /// What the timeline keeps at that limit: its start and its last moments, or only the newest events.
        perfetto_fill_policy: FillPolicy = "PERFETTO_FILL_POLICY", "discard";
        /// For a service: keep the newest 12 MB of the timeline, or as much as `PERFETTO_BUFFER_SIZE_KB` is set to, and before that only the calls that took this long or longer.
        keep_slower_than: Option<Interval> = "KEEP_SLOWER_THAN", "";
        /// Put fields and annotations into the trace.
        perfetto_annotations: bool = "PERFETTO_ANNOTATIONS", "on";
    }
    "Profile" {
        /// One row for each name, whatever called it.
        flat_profile: bool = "FLAT_PROFILE", "off";
        /// One row for each call.
        timeline_profile: bool = "TIMELINE_PROFILE", "off";
        /// Merge equal paths of all threads.
        collapse_threads: bool = "COLLAPSE_THREADS", "off";
        /// Time in regions nested deeper goes to their ancestor.
        max_depth: Bounded<1, 65535> = "MAX_DEPTH", "256";
        /// Write the profile to files at all.
        file_output: bool = "FILE_OUTPUT", "on";
        /// Write the text tables.
        text_output: bool = "TEXT_OUTPUT", "on";
        /// Write the flat layout into the JSON files.
        json_output: bool = "JSON_OUTPUT", "on";
        /// Write the tree layout into the JSON files.
        tree_output: bool = "TREE_OUTPUT", "on";
        /// Also write what the JSON files hold as XML.
        xml_output: bool = "XML_OUTPUT", "off";
        /// Also print the text tables at the end, on stderr.
        cout_output: bool = "COUT_OUTPUT", "off";
        /// The unit of times.
        timing_units: TimeUnit = "TIMING_UNITS", "sec";
        /// The unit of memory sizes.
        memory_units: MemoryUnit = "MEMORY_UNITS", "MB";
        /// Decimals in the text tables; -1 means 6 for times and 3 for the rest.
        precision: Bounded<-1, 17> = "PRECISION", "-1";
        /// Decimals of times; -1 leaves it to `PRECISION`.
        timing_precision: Bounded<-1, 17> = "TIMING_PRECISION", "-1";
        /// Decimals of memory sizes; -1 leaves it to `PRECISION`.
        memory_precision: Bounded<-1, 17> = "MEMORY_PRECISION", "-1";
        /// Longer labels are cut in the text tables.
        max_width: Bounded<16, 65535> = "MAX_WIDTH", "120";
    }
}
