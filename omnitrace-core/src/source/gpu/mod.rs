//! GPU tracing. `amd` and `nvidia` adapt the vendors' callbacks to one `model`.
//!
//! A tracer is attached once its runtime is in the process, and stays so. Between sessions its callbacks do nothing.

#![allow(unsafe_code)]

mod amd;
mod facts;
mod gauges;
mod memory;
mod model;
pub mod nccl;
mod nvidia;
pub mod nvtx;
pub mod outgoing;
mod purposes;
mod runtimes;
mod smi;
mod tracer;

use std::path::Path;
use std::time::{Duration, Instant};

use omnitrace_recorder::os::NewChild;
use omnitrace_settings::Settings;
use omnitrace_sys as sys;

use self::amd::{rocprofiler, roctracer};
use self::nvidia::flusher::{self, Flusher};
use self::nvidia::{cupti, nvml};
use self::runtimes::Runtimes;
use super::interface::{Item, Occasion, Section, Service, Source, ask_to_attach};
use super::polling::Polling;
use crate::component::catalog::Entry;
use crate::markers::{NvtxMarker, RoctxMarker};

const FLUSH_EVERY: Duration = Duration::from_millis(500);
/// A little less, so that no turn of that period is missed.
const LOOK_EVERY: Duration = Duration::from_millis(450);

pub struct Gpus;

impl Source for Gpus {
    fn items(&self, settings: &Settings) -> Vec<Item> {
        let [rocm_smi, amd_smi, nvml] =
            [smi::rocm_smi, smi::amd_smi, nvml::gpus].map(|find| find().map(drop));
        let any = rocm_smi.is_ok() || amd_smi.is_ok() || nvml.is_ok();
        let gauge = any.then_some(()).ok_or("it needs rocm-smi, amd-smi or nvml".to_owned());
        let libraries = [
            ("roctracer", "HIP calls, kernels, copies and ROCTx ranges.", sys::roctracer::api().map(drop)),
            (
                "rocprofiler-sdk",
                "The same with RCCL calls, where roctracer is missing.",
                rocprofiler::availability(settings),
            ),
            ("rocm-smi", "Gauges of AMD GPUs.", rocm_smi),
            ("amd-smi", "The same, where rocm-smi is missing.", amd_smi),
            ("cupti", "CUDA calls, kernels and copies.", sys::cupti::api().map(drop)),
            ("nvml", "Gauges of NVIDIA GPUs.", nvml),
        ];
        let gauges = gauges::METRICS.map(|(_, _, about)| (about[0], about[1], gauge.clone()));
        let item = |(label, about, availability)| Item::new(Section::Devices, label, about, availability);
        libraries.into_iter().chain(gauges).map(item).collect()
    }

    fn components(&self) -> Vec<&'static Entry> {
        vec![Entry::of::<RoctxMarker>(), Entry::of::<NvtxMarker>()]
    }

    fn wants_recording(&self, settings: &Settings, occasion: Occasion) -> bool {
        Runtimes::ready(occasion).any()
            || occasion == Occasion::RocmStarts && rocprofiler::is_chosen(settings)
    }

    fn attach(&self, settings: &Settings, occasion: Occasion) {
        if occasion == Occasion::CodeLoaded {
            return;
        }
        let runtimes = Runtimes::ready(occasion);
        if settings.use_cupti.unwrap_or(runtimes.cuda) {
            cupti::attach();
        }
        let is_left = !rocprofiler::attach(runtimes, settings, occasion);
        roctracer::attach(Runtimes { hip: runtimes.hip && is_left, ..runtimes }, settings);
        gauges::start(runtimes, settings);
        cupti::learn_devices();
    }

    fn services(&self, settings: &Settings) -> Vec<Box<dyn Service>> {
        let [expects_hip, expects_cuda] =
            ["/dev/kfd", "/dev/nvidiactl"].map(|device| Path::new(device).exists());
        let looks_out = (expects_hip || expects_cuda) && std::env::var_os("OMNITRACE_RUN_PID").is_none();
        let mut services: Vec<Box<dyn Service>> = vec![Box::new(Flushing {
            looks_out,
            looked: None,
            facts: 0,
            expects_cuda,
            cupti: Flusher::default(),
        })];
        services.extend(Polling::of(settings, vec![gauges::reader(settings)]));
        services
    }

    fn forked(&self, child: NewChild) {
        rocprofiler::forked(child);
    }
}

/// Flushes the tracers as the run goes, and looks out for a runtime that is loaded without our being told.
struct Flushing {
    looks_out: bool,
    looked: Option<Instant>,
    /// How many are recorded.
    facts: usize,
    /// Whether the machine has NVIDIA's driver, so that the first flush of CUPTI may soon be due.
    expects_cuda: bool,
    cupti: Flusher,
}

impl Flushing {
    fn flush(&mut self, everything: bool) {
        if everything {
            self.cupti.finish()
        } else {
            self.cupti.turn()
        }
        roctracer::flush(everything);
        everything.then(rocprofiler::finish);
        self.facts = facts::record(self.facts);
    }
}

impl Service for Flushing {
    fn turn(&mut self) -> Duration {
        self.flush(false);
        if self.looks_out && self.looked.is_none_or(|it| it.elapsed() >= LOOK_EVERY) {
            self.looked = Some(Instant::now());
            self.looks_out = !Runtimes::mapped().any();
            (!self.looks_out).then(ask_to_attach);
        }
        if self.expects_cuda && !self.cupti.has_started() { flusher::PERIOD } else { FLUSH_EVERY }
    }

    fn detach(&mut self) {
        self.flush(true);
    }
}
