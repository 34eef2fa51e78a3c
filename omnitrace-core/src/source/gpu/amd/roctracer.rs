//! HIP, HSA and ROCTx through roctracer.
//!
//! roctracer looks for HIP and for ROCTx only once, and aborts without them, so neither is mentioned to it before
//! it is loaded.

use std::cell::Cell;
use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use omnitrace_journal::format::tally::Tally;
use omnitrace_recorder::os::{self, Worker};
use omnitrace_settings::Settings;
use omnitrace_sys::hip;
use omnitrace_sys::roctracer::*;

use super::functions::{self, Role};
use super::{drain, pairing, pool, streams, topology};
use crate::link;
use crate::marking::roctx;
use crate::source::gpu::facts::{note, note_version};
use crate::source::gpu::model::{self, Call, FUNCTIONS, HIP, HSA, bytes};
use crate::source::gpu::runtimes::Runtimes;
use crate::source::gpu::tracer::Tracer;
use crate::source::interface::PATIENCE;

/// HSA's or HIP's part of the tracing.
struct Domains {
    calls: u32,
    work: u32,
    /// Whether its calls get slices. Either way their callbacks tell which region launches work.
    shows_calls: AtomicBool,
    shows_work: AtomicBool,
    /// Each function's role, and where its data has a stream.
    functions: [OnceLock<(Role, Option<usize>)>; FUNCTIONS],
    /// Whether a call of the program's has returned. Before that, one of ours would start the runtime.
    runs: AtomicBool,
}

impl Domains {
    const fn new(calls: u32, work: u32) -> Self {
        let [shows_calls, shows_work, runs] = [const { AtomicBool::new(false) }; _];
        Self { calls, work, shows_calls, shows_work, functions: [const { OnceLock::new() }; _], runs }
    }

    fn collect_work(&self, api: &Api) -> Result<(), String> {
        if self.shows_work.load(Relaxed) { check(pool::collect(api, self.work)) } else { Ok(()) }
    }
}

static OF_HSA: Domains = Domains::new(ACTIVITY_DOMAIN_HSA_API, ACTIVITY_DOMAIN_HSA_OPS);
static OF_HIP: Domains = Domains::new(ACTIVITY_DOMAIN_HIP_API, ACTIVITY_DOMAIN_HIP_OPS);
static TRACER: Tracer = Tracer::new();
static ROCTX: Tracer = Tracer::new();
/// What was to be traced when roctracer was not found, and the reason.
static MISSING: OnceLock<(&str, String)> = OnceLock::new();
/// [`os::forks`] in the last process that has seen to its pool.
static FORKS: AtomicU32 = AtomicU32::new(0);
/// Whether HIP's calls have stopped coming to us.
static IS_TAKEN: AtomicBool = AtomicBool::new(false);
/// Held while a thread of ours calls HIP, which must be over before HIP's destructors run.
static CALLING: Mutex<()> = Mutex::new(());

thread_local! {
    /// Whether a call of this thread, which is one of ours, has been reported to us.
    static IS_HEARD: Cell<bool> = const { Cell::new(false) };
}

pub fn attach(runtimes: Runtimes, settings: &Settings) {
    let hip = runtimes.hip && settings.use_roctracer && !TRACER.is_tried();
    let roctx = runtimes.roctx && settings.use_roctx && !ROCTX.is_tried();
    if !hip && !roctx {
        return;
    }
    // The program may yet load one from a place that only it knows.
    let api = match look_again() {
        Err(reason) if LIBRARY.chosen().is_none() => {
            MISSING.set((if hip { "HIP" } else { "ROCTx" }, reason)).ok();
            return;
        }
        api => api,
    };
    if hip {
        TRACER.attach("HIP", || attach_hip(api.clone()?, settings));
    }
    if roctx {
        // SAFETY: the callback is a plain function.
        let enable = |api: &Api| unsafe {
            (api.roctracer_enable_domain_callback)(ACTIVITY_DOMAIN_ROCTX, ranged, ptr::null_mut())
        };
        ROCTX.attach("ROCTx", || check(enable(api?)));
    }
}

fn check(status: i32) -> Result<(), String> {
    match status {
        0 => Ok(()),
        ROCTRACER_STATUS_ERROR_DEFAULT_POOL_ALREADY_DEFINED => {
            Err("another tool already holds roctracer".into())
        }
        _ => Err(format!("roctracer says {status}")),
    }
}

fn attach_hip(api: &Api, settings: &Settings) -> Result<(), String> {
    hip::LIBRARY.loaded().ok_or("roctracer knows HIP only by the name libamdhip64.so")?;
    pairing::check(api, hip::api()?)?;
    topology::read();
    check(pool::open(api))?;
    FORKS.store(os::forks(), Relaxed);
    TRACER.flush_until_exit(last_flush);
    for (domains, shows_calls, shows_work) in [
        (&OF_HSA, settings.roctracer_hsa_api, settings.roctracer_hsa_activity),
        (&OF_HIP, settings.roctracer_hip_api, settings.roctracer_hip_activity),
    ] {
        domains.shows_calls.store(shows_calls, Relaxed);
        domains.shows_work.store(shows_work, Relaxed);
        if shows_calls || shows_work {
            // SAFETY: the callback is a plain function.
            check(unsafe { (api.roctracer_enable_domain_callback)(domains.calls, called, ptr::null_mut()) })?;
        }
        domains.collect_work(api)?;
    }
    // SAFETY: the calls take no arguments.
    let (major, minor) = unsafe { ((api.roctracer_version_major)(), (api.roctracer_version_minor)()) };
    note("ROCTRACER_VERSION", format!("{major}.{minor}"));
    note_version("HIP_VERSION", "libamdhip64.so.");
    Ok(())
}

fn has_run() -> bool {
    OF_HIP.runs.load(Relaxed) || OF_HSA.runs.load(Relaxed)
}

/// At the first call in a forked child. It can use a GPU only if its parent has not started the runtime.
#[cold]
fn go_on_in_child() {
    let Some(api) = api().ok().filter(|_| FORKS.swap(os::forks(), Relaxed) != os::forks()) else { return };
    let both = [&OF_HSA, &OF_HIP];
    if !has_run() && pool::open_another(api) == 0 && both.iter().all(|it| it.collect_work(api).is_ok()) {
        TRACER.flush_until_exit(last_flush);
    } else {
        both.iter().for_each(|it| it.shows_work.store(false, Relaxed));
        pool::collect_no_more(api);
    }
}

unsafe extern "C" fn called(domain: u32, operation: u32, data: *const c_void, _: *mut c_void) {
    // SAFETY: HIP's and HSA's data start alike.
    let hip_api_data_t { correlation_id, phase } = unsafe { *data.cast() };
    let (is_hip, name) = (domain == ACTIVITY_DOMAIN_HIP_API, || pool::name(domain, operation, 0));
    let (domains, runtime) = if is_hip { (&OF_HIP, &HIP) } else { (&OF_HSA, &HSA) };
    if Worker::is_calling() {
        IS_HEARD.set(IS_HEARD.get() || is_hip);
        return runtime.disown(correlation_id);
    }
    if FORKS.load(Relaxed) != os::forks() {
        os::protect_host(|| link::muted(&go_on_in_child));
    }
    let classify = || os::protect_host(|| (functions::role(name()), streams::offset_in(name())));
    let function = domains.functions.get(operation as usize);
    let unknown = (Role::Hidden, None);
    let (role, stream_at) = function.map_or(unknown, |it| *it.get_or_init(|| classify().unwrap_or(unknown)));
    let follows_streams = is_hip && domains.shows_work.load(Relaxed);
    if phase != ACTIVITY_API_PHASE_ENTER {
        model::exit();
        // SAFETY: the role is that of the function whose data this is.
        follows_streams.then(|| unsafe { streams::leaving(role, data) });
        return has_returned(domains, role);
    }
    // SAFETY: as above.
    follows_streams.then(|| unsafe { streams::entering(role, stream_at, data) });
    if role == Role::Hidden {
        return model::pass();
    }
    let submits = matches!(role, Role::Submits | Role::LaunchesKernel);
    let is_awaited = follows_streams && submits && drain::admits_work() && !streams::is_capturing();
    let call = Call {
        function: (operation, false),
        launch: submits.then_some(correlation_id),
        awaits_kernel: is_awaited && role == Role::LaunchesKernel,
        shown: domains.shows_calls.load(Relaxed),
    };
    runtime.enter(call, name);
}

/// HIP makes some of its statics as it starts, and more at the first launch. Our last calls need them all, so the exit
/// hook is made anew after each: the newest runs first.
fn has_returned(domains: &Domains, role: Role) {
    static HAS_SUBMITTED: AtomicBool = AtomicBool::new(false);
    static HAS_LAUNCHED: AtomicBool = AtomicBool::new(false);
    let is_first = |flag: &AtomicBool| !flag.load(Relaxed) && !flag.swap(true, Relaxed);
    let is_hip = domains.calls == ACTIVITY_DOMAIN_HIP_API;
    let is_first_work = match role {
        Role::Submits if is_hip => is_first(&HAS_SUBMITTED),
        Role::LaunchesKernel => is_first(&HAS_LAUNCHED),
        _ => false,
    };
    if is_first(&domains.runs) || is_first_work {
        os::at_exit(last_flush);
    }
    if is_hip && IS_TAKEN.load(Relaxed) {
        IS_TAKEN.store(false, Relaxed);
    }
}

unsafe extern "C" fn ranged(_: u32, operation: u32, data: *const c_void, _: *mut c_void) {
    // SAFETY: this is the type of the data, and its message is a C string where the operation has one.
    os::protect_host(|| unsafe {
        let data = data.cast::<roctx_api_data_t>();
        let message = || bytes((*data).message);
        #[allow(non_upper_case_globals)]
        match operation {
            ROCTX_API_ID_roctxMarkA => roctx::mark(message()),
            ROCTX_API_ID_roctxRangePushA => roctx::push(message()),
            ROCTX_API_ID_roctxRangePop => roctx::pop(),
            ROCTX_API_ID_roctxRangeStartA => roctx::start((*data).id, message()),
            ROCTX_API_ID_roctxRangeStop => roctx::stop((*data).id),
            _ => {}
        }
    });
}

/// With `everything`, kernels that still run are waited for. Only a thread of ours may call this.
pub fn flush(everything: bool) {
    // Until the runtime runs we take no lock, neither ours nor roctracer's, so a forked child finds them free.
    let calling = (has_run() && TRACER.has_records(false)).then(|| os::lock(&CALLING));
    if let Some(api) = calling.as_ref().filter(|_| TRACER.has_records(false)).and_then(|_| api().ok()) {
        collect(api, everything);
    }
    if everything && let Some((what, reason)) = MISSING.get().filter(|_| !ROCTX.is_tried()) {
        TRACER.attach(what, || Err(reason.clone()));
    }
}

fn collect(api: &Api, everything: bool) {
    match (OF_HIP.runs.load(Relaxed) && link::is_active()).then(hip::api) {
        Some(Ok(hip)) if is_still_ours(hip) && everything => drain::run(hip, || pool::flush(api)),
        _ => pool::flush(api),
    }
    everything.then(|| HIP.await_no_more());
}

/// roctracer has one callback for each function, and lets any tool replace it unannounced. A call of our own tells.
/// The other tool would see that call, so no more are made until we hear from HIP again.
fn is_still_ours(hip: &hip::Api) -> bool {
    static HAS_SAID: AtomicBool = AtomicBool::new(false);
    if IS_TAKEN.load(Relaxed) {
        return false;
    }
    IS_HEARD.set(false);
    // SAFETY: the call takes no arguments, and reads only this thread's state.
    let status = unsafe { (hip.hipPeekAtLastError)() };
    // After a fault of the GPU's, every call returns that at once and tells no tool.
    if IS_HEARD.get() || ![0, hip::hipErrorNoDevice].contains(&status) {
        return true;
    }
    IS_TAKEN.store(true, Relaxed);
    if !HAS_SAID.swap(true, Relaxed) {
        link::count(Tally::TAKEN_TRACERS);
        os::say_for_job(
            "HIP is no longer traced: another tool, such as torch.profiler, has taken or stopped roctracer",
        );
    }
    false
}

/// The exiting thread has lost HIP's thread-locals by now, so a new one makes the calls.
extern "C" fn last_flush() {
    let finish = || {
        let (_calling, Ok(api)) = (os::lock(&CALLING), api()) else { return };
        collect(api, true);
        // Records must stop before the pool's destructor runs. Another tool's are its own to stop.
        (!IS_TAKEN.load(Relaxed)).then(|| pool::collect_no_more(api));
        pool::flush(api);
    };
    if TRACER.has_records(true) {
        let on_worker = || _ = Worker::spawn(c"omnitrace-drain", finish).map(|it| it.join_within(PATIENCE));
        os::protect_host(|| link::muted(&on_worker));
    }
}
