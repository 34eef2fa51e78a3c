//! HIP, HSA, RCCL and ROCTx through rocprofiler-sdk, which has replaced roctracer.
//!
//! This file decides whether and when we become one of its tools. All arrives by callbacks: it holds no buffer of
//! ours, so there is nothing to flush and nothing that a kill could lose.

mod calls;
mod kernels;
mod tool;
mod work;

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use omnitrace_recorder::os::{NewChild, maps};
use omnitrace_settings::Settings;
use omnitrace_sys::loader::Library;
use omnitrace_sys::rocprofiler::{self, Api, LIBRARY, REGISTER};
use omnitrace_sys::{hip, roctracer};

use self::tool::Wanted;
use super::{pairing, topology};
use crate::source::gpu::facts::{note, note_version};
use crate::source::gpu::runtimes::Runtimes;
use crate::source::gpu::tracer::Tracer;
use crate::source::interface::Occasion;

/// The minor versions of 1 whose headers agree with our bindings.
const CHECKED: RangeInclusive<u32> = 0..=4;

static TRACER: Tracer = Tracer::new();
static HAS_JOINED: AtomicBool = AtomicBool::new(false);
static ROCTRACER_SUITS: AtomicBool = AtomicBool::new(false);
/// Whether HSA seemed to run before we were asked. It may have been starting, so this is said only at the end.
static IS_LATE: AtomicBool = AtomicBool::new(false);

/// Whether HIP is this tracer's, and so not roctracer's.
pub fn is_chosen(settings: &Settings) -> bool {
    let by_default = || !ROCTRACER_SUITS.load(Relaxed) && is_at_hand(&LIBRARY) && !has_roctracer();
    HAS_JOINED.load(Relaxed)
        || settings.use_roctracer && settings.use_rocprofiler_sdk.unwrap_or_else(by_default)
}

/// The path of a library in the process. The loader's list would take a lock that a forked child could find held.
fn mapped(stem: &str) -> Option<PathBuf> {
    maps::of("self").into_iter().find(|it| it.file_name().starts_with(stem)).map(|it| it.path.into())
}

/// Whether the user has named the library, or the program's own ROCm has it. Nothing is loaded to tell.
fn is_at_hand(library: &Library) -> bool {
    mapped(REGISTER).is_some_and(|register| {
        let is_there = |soname: &&str| register.with_file_name(soname).exists() || mapped(soname).is_some();
        library.chosen().is_some() || library.sonames.iter().any(is_there)
    })
}

fn has_roctracer() -> bool {
    if roctracer::LIBRARY.chosen().is_some() || !Runtimes::mapped().hip {
        return is_at_hand(&roctracer::LIBRARY);
    }
    let suits = roctracer::look_again().and_then(|tracer| pairing::check(tracer, hip::api()?)).is_ok();
    ROCTRACER_SUITS.store(suits, Relaxed);
    suits
}

/// Returns [`is_chosen`].
pub fn attach(runtimes: Runtimes, settings: &Settings, occasion: Occasion) -> bool {
    if !(runtimes.hip || occasion == Occasion::RocmStarts) || !is_chosen(settings) {
        return false;
    }
    let is_preloaded = mapped("libomnitrace-preload").is_some();
    if mapped(REGISTER).is_none() {
        TRACER.attach("HIP", || {
            Err("it was built without rocprofiler-register, so rocprofiler-sdk cannot see it".into())
        });
    } else if occasion != Occasion::RocmStarts && has_opened_the_driver() {
        IS_LATE.store(true, Relaxed);
    } else if occasion == Occasion::RocmStarts || !is_preloaded {
        TRACER.attach("HIP", || join(settings, is_preloaded));
    }
    true
}

fn has_opened_the_driver() -> bool {
    let mut files = std::fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
    files.any(|file| file.path().read_link().is_ok_and(|it| it.ends_with("dev/kfd")))
}

/// For `omnitrace avail`.
pub fn availability(settings: &Settings) -> Result<(), String> {
    version(rocprofiler::api()?, settings).map(drop)
}

/// Its version, if that is one to use.
fn version(api: &Api, settings: &Settings) -> Result<String, String> {
    let [mut major, mut minor, mut patch] = [0; 3];
    // SAFETY: the pointers are to local values.
    unsafe { (api.rocprofiler_get_version)(&mut major, &mut minor, &mut patch) };
    let version = format!("{major}.{minor}.{patch}");
    if major != 1 {
        Err(format!("rocprofiler-sdk is {version}, and only 1.x can be used"))
    } else if !CHECKED.contains(&minor) && settings.use_rocprofiler_sdk != Some(true) {
        Err(format!(
            "rocprofiler-sdk {version} is newer than 1.{}, the last that was checked; set \
             OMNITRACE_USE_ROCPROFILER_SDK=ON to use it all the same",
            CHECKED.end()
        ))
    } else {
        Ok(version)
    }
}

fn join(settings: &Settings, is_preloaded: bool) -> Result<(), String> {
    if std::env::var("ROCPROFILER_REGISTER_ENABLED").is_ok_and(|it| omnitrace_settings::is_off(&it)) {
        return Err("ROCPROFILER_REGISTER_ENABLED hides it from rocprofiler-sdk".into());
    }
    let api = rocprofiler::look_again()?;
    let version = version(api, settings)?;
    // rocprofiler-register takes the copy that all can see. Failing that it searches, and aborts if it finds none.
    LIBRARY.load()?.share();
    topology::read();
    let wanted = Wanted {
        hip_calls: settings.roctracer_hip_api,
        rccl_calls: settings.use_nccl,
        hsa_calls: settings.roctracer_hsa_api,
        work: settings.roctracer_hip_activity || settings.roctracer_hsa_activity,
        // The preloaded library wraps ROCTx itself.
        ranges: settings.use_roctx && !is_preloaded,
    };
    tool::join(api, wanted)?;
    HAS_JOINED.store(true, Relaxed);
    note("ROCPROFILER_SDK_VERSION", version);
    note_version("HIP_VERSION", "libamdhip64.so.");
    Ok(())
}

pub fn forked(child: NewChild) {
    kernels::forked(child);
    work::forget_pending();
}

/// A recording ends. Only a thread of ours may call this.
pub fn finish() {
    if HAS_JOINED.load(Relaxed) {
        work::drain();
    } else if IS_LATE.load(Relaxed) {
        TRACER.attach("HIP", || {
            Err("it started before the recording, which is too late for rocprofiler-sdk; use `omnitrace run`".into())
        });
    }
}
