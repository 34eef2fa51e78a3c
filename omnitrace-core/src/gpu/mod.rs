//! GPU tracing. `roctracer` and `cupti` adapt the vendors' callbacks to one `model`.
//!
//! A tracer is attached once its runtime is in the process, and stays so. Between sessions its callbacks do nothing.

#![allow(unsafe_code)]

mod cupti;
pub mod gauges;
pub mod markers;
mod model;
pub mod nvtx;
mod roctracer;
mod smi;

use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use omnitrace_journal::format::codec;
use omnitrace_journal::format::name::USER;
use omnitrace_journal::format::record::Kind;
use omnitrace_settings::Settings;

use crate::background::Service;
use crate::chain::Chain;
use crate::message::Request;
use crate::{link, os};

/// What the tracers have learned for the metadata.
static FACTS: Chain<(&str, String)> = Chain::new();

fn note(key: &'static str, value: String) {
    FACTS.find_or_add(|fact| fact.0 == key, |_| (key, value.clone()));
}

/// Notes the version in a loaded library's file name. Asking the library would start it, or reenter it.
fn note_version(key: &'static str, stem: &str) {
    os::line("/proc/self/maps")
        .lines()
        .find_map(|line| line.split_once(stem))
        .inspect(|(_, version)| note(key, (*version).into()));
}

/// The state of one vendor's tracer.
struct Tracer {
    tried: AtomicBool,
    /// One more than [`os::forks`] while it has records to flush. In a forked child a flush would hang.
    flushes: AtomicU32,
}

impl Tracer {
    const fn new() -> Self {
        Self { tried: AtomicBool::new(false), flushes: AtomicU32::new(0) }
    }

    /// Runs `attach` once, and says what came of it.
    fn attach(&self, what: &str, attach: impl FnOnce() -> Result<(), String>) {
        if !self.tried.swap(true, Relaxed)
            && let Err(reason) = attach()
        {
            os::say(format_args!("{what} is not traced: {reason}"));
        }
    }

    /// The hook is newer than the runtime's own, so it runs while the runtime is whole.
    fn flush_until_exit(&self, last_flush: extern "C" fn()) {
        self.flushes.store(os::forks() + 1, Relaxed);
        os::at_exit(last_flush);
    }

    fn has_records(&self, last_time: bool) -> bool {
        os::forks() + 1 == if last_time { self.flushes.swap(0, Relaxed) } else { self.flushes.load(Relaxed) }
    }
}

/// The runtimes that are in the process.
#[derive(Clone, Copy, Default)]
pub struct Runtimes {
    hip: bool,
    roctx: bool,
    cuda: bool,
}

impl Runtimes {
    /// `cuda_starts` says that the driver is calling us as it starts.
    pub fn find(cuda_starts: bool) -> Self {
        let maps = os::line("/proc/self/maps");
        let has = |names: &[&str]| names.iter().any(|name| maps.contains(name));
        // Under `omnitrace run` the driver will call, and until then CUDA costs nothing.
        let will_call =
            std::env::var("CUDA_INJECTION64_PATH").is_ok_and(|path| path.contains("libomnitrace"));
        let cuda = cuda_starts || !will_call && (has(&["/libcuda.so", "/libcudart"]) || has_cuda_kernels());
        Self { hip: has(&["/libamdhip64"]), roctx: has(&["/libroctx64"]), cuda }
    }

    pub fn any(self) -> bool {
        self.hip || self.roctx || self.cuda
    }

    /// Attaches the tracers that the settings want. The caller holds no lock: this loads libraries.
    pub fn attach(self, settings: &Settings) {
        if settings.use_cupti.unwrap_or(self.cuda) {
            cupti::attach();
        }
        roctracer::attach(self, settings);
        gauges::load(self, settings);
    }
}

/// Whether the program has CUDA's runtime linked in. The names of its sections are near the end of its file.
fn has_cuda_kernels() -> bool {
    let tail = || {
        let (mut file, mut tail) = (std::fs::File::open("/proc/self/exe").ok()?, Vec::new());
        file.seek(SeekFrom::End(-8192)).and_then(|_| file.read_to_end(&mut tail)).ok().map(|_| tail)
    };
    Path::new("/dev/nvidiactl").exists()
        && tail().is_some_and(|tail| tail.windows(10).any(|it| it == b".nv_fatbin"))
}

/// Flushes the tracers as the run goes, and looks out for a runtime that is loaded without our being told.
pub struct Flusher {
    looks_out: bool,
    facts: usize,
}

impl Flusher {
    pub fn start(_: &Settings) -> Option<Box<dyn Service>> {
        let has_gpu = ["/dev/kfd", "/dev/nvidiactl"].iter().any(|device| Path::new(device).exists());
        Some(Box::new(Self {
            looks_out: has_gpu && std::env::var_os("OMNITRACE_RUN_PID").is_none(),
            facts: 0,
        }))
    }

    fn flush(&mut self, everything: bool) {
        cupti::flush(everything);
        roctracer::flush();
        for fact in FACTS.iter().skip(self.facts) {
            link::plain(USER, b"user").map(|name| link::event(Kind::FACT, name, &codec::to_words(fact)));
            self.facts += 1;
        }
    }
}

impl Service for Flusher {
    fn turn(&mut self) -> Duration {
        self.flush(false);
        if self.looks_out && Runtimes::find(false).any() {
            self.looks_out = false;
            link::request(&Request::Loaded { cuda_starts: false });
        }
        Duration::from_millis(500)
    }

    fn finish(&mut self) {
        self.flush(true);
    }
}

/// Each library's name, its job, and whether it can be loaded.
pub fn libraries() -> Vec<(&'static str, &'static str, Result<(), String>)> {
    use omnitrace_sys as sys;
    vec![
        ("roctracer", "HIP calls, kernels, copies and ROCTx ranges.", sys::roctracer::api().map(drop)),
        ("rocm-smi", "Gauges of AMD GPUs.", smi::rocm_smi().map(drop)),
        ("amd-smi", "The same, where rocm-smi is missing.", smi::amd_smi().map(drop)),
        ("cupti", "CUDA calls, kernels and copies.", sys::cupti::api().map(drop)),
        ("nvml", "Gauges of NVIDIA GPUs.", smi::nvml().map(drop)),
    ]
}
