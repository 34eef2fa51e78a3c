//! A recording for each benchmark, under any harness. With divan:
//!
//! ```no_run
//! # struct Bencher; impl Bencher { fn bench(self, _: fn()) {} } fn parse() {}
//! fn parsing(bencher: Bencher) {
//!     let _benchmark = omnitrace::bench::Benchmark::start("parsing");
//!     bencher.bench(|| parse());
//! }
//! ```
//!
//! For criterion there is [`criterion_profiler!`](crate::criterion_profiler).

use std::path::{Path, PathBuf};
use std::{env, fs};

use omnitrace_core::foreign::say;

use crate::Session;

/// Starts the names of our files in a benchmark's folder.
const PREFIX: &str = "omnitrace-";
/// The newest half a million regions or so, which the Perfetto UI opens at once.
const TIMELINE_KB: u32 = 8192;

/// Records one benchmark until it is dropped, in place of its previous recording.
///
/// The profile counts every iteration. The trace keeps the last ones, unless the environment sets
/// `OMNITRACE_PERFETTO_BUFFER_SIZE_KB`. With the feature `sampling` the stacks are sampled too, unless the environment
/// sets `OMNITRACE_USE_SAMPLING`. If it cannot record, that is one line on stderr.
#[must_use = "the recording ends when this is dropped; bind it, as in `let _benchmark = ...`"]
#[derive(Debug)]
pub struct Benchmark {
    _session: Option<Session>,
}

impl Benchmark {
    /// Records into `target/omnitrace/<name>`.
    pub fn start(name: &str) -> Self {
        let is_plain = |it: char| it.is_alphanumeric() || "-_".contains(it);
        let encoded = |it: char| if is_plain(it) { it.into() } else { format!("+{:x}+", u32::from(it)) };
        Self::start_in(name, &target().join("omnitrace").join(String::from_iter(name.chars().map(encoded))))
    }

    /// Records into this folder.
    pub fn start_in(name: &str, folder: &Path) -> Self {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        for old in entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(PREFIX)) {
            fs::remove_file(old.path()).or_else(|_| fs::remove_dir_all(old.path())).ok();
        }
        // A benchmark's name is no pattern.
        let path = folder.to_string_lossy().replace('%', "%%").replace('$', "%$");
        let mut builder = Session::builder().output_path(path).time_output(false);
        builder = builder.set("USE_PID", false).set("OUTPUT_PREFIX", PREFIX).set("BENCHMARK", name);
        if env::var_os("OMNITRACE_PERFETTO_BUFFER_SIZE_KB").is_none() {
            builder = builder
                .set("PERFETTO_BUFFER_SIZE_KB", TIMELINE_KB)
                .set("PERFETTO_FILL_POLICY", "ring_buffer");
        }
        if cfg!(feature = "sampling") && env::var_os("OMNITRACE_USE_SAMPLING").is_none() {
            builder = builder.set("USE_SAMPLING", true);
        }
        Self {
            _session: builder
                .start()
                .inspect_err(|error| say(format_args!("{error}; nothing is recorded")))
                .ok(),
        }
    }
}

/// Cargo puts a benchmark into `target/<profile>/deps`.
fn target() -> PathBuf {
    let program = env::current_exe().unwrap_or_default();
    let profile = program.ancestors().find(|folder| folder.join("deps").is_dir());
    profile.and_then(Path::parent).unwrap_or(Path::new("target")).into()
}

/// A profiler for the program's own criterion, in any version from 0.5 to 0.8.
///
/// `cargo bench -- --profile-time SECONDS` then makes a [`Benchmark`](crate::bench::Benchmark) of each, in
/// `target/criterion/<benchmark>/profile`.
///
/// ```ignore
/// criterion_group! {
///     name = benches;
///     config = Criterion::default().with_profiler(omnitrace::criterion_profiler!());
///     targets = sorting
/// }
/// ```
#[macro_export]
macro_rules! criterion_profiler {
    () => {{
        struct Profiler(::core::option::Option<$crate::bench::Benchmark>);

        impl ::criterion::profiler::Profiler for Profiler {
            fn start_profiling(&mut self, name: &str, folder: &::std::path::Path) {
                self.0 = ::core::option::Option::Some($crate::bench::Benchmark::start_in(name, folder));
            }

            fn stop_profiling(&mut self, _: &str, _: &::std::path::Path) {
                self.0.take();
            }
        }
        Profiler(::core::option::Option::None)
    }};
}
