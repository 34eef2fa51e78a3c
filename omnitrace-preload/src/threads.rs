//! Threads: their creation and their joins, each with a flow.

use std::ffi::{c_int, c_void};
use std::mem::{transmute, zeroed};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use libc::{pthread_attr_t, pthread_t};
use omnitrace_core::foreign::{
    self, Attachments, Handle, Kind, Order, Token, Value, for_each_object, push_fact,
};
use omnitrace_journal::format::fact::Fact;
use omnitrace_journal::format::name::UNTRACED_OPENMP;

use crate::next::{Next, extent, file_name, is_ours, real_dlsym};
use crate::region::{self, Site, THREADS};
use crate::waits::meetings;
use crate::{mpi, stacks, waits};

type Routine = unsafe extern "C-unwind" fn(*mut c_void) -> *mut c_void;

unsafe extern "C" {
    fn pthread_attr_getdetachstate(attributes: *const pthread_attr_t, state: *mut c_int) -> c_int;
}

struct Start {
    routine: Routine,
    argument: *mut c_void,
    /// None if the creation was not recorded.
    flow: Option<u64>,
    /// MPI has made it, so its waits are not the program's.
    serves_mpi: bool,
}

/// Another wrapper of `pthread_create` calls ours, and may hold a lock meanwhile, as LLVM's sanitizers do. A recording
/// makes threads as it starts, so none may start there.
static IS_WRAPPED: AtomicBool = AtomicBool::new(false);

/// On the main thread, as the program is loaded.
pub fn start(is_recorded: bool) {
    // SAFETY: the name ends in NUL.
    let first = unsafe { real_dlsym(libc::RTLD_DEFAULT, c"pthread_create".as_ptr()) };
    if is_recorded && !is_ours(first.addr()) {
        IS_WRAPPED.store(true, Relaxed);
        foreign::is_listening();
    }
}

/// A joiner knows only the `pthread_t`, which no other thread has until the join is over.
fn flow_to_joiner(thread: pthread_t) -> u64 {
    1 << 63 | thread
}

fn flow(end: Value<'_>) -> [u64; 2] {
    let mut attachments = Attachments::default();
    attachments.push(0, end);
    attachments.words().try_into().unwrap_or_default()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn pthread_create(
    thread: *mut pthread_t,
    attributes: *const pthread_attr_t,
    routine: Routine,
    argument: *mut c_void,
) -> c_int {
    type Create = unsafe extern "C" fn(*mut pthread_t, *const pthread_attr_t, Routine, *mut c_void) -> c_int;
    static NEXT: Next = Next::new(c"pthread_create");
    static SITE: Site = Site::new(&THREADS, "pthread_create");
    // SAFETY: this is its type, and the arguments are the program's. The box goes to the new thread if there is one.
    unsafe {
        let create = transmute::<usize, Create>(NEXT.address());
        let roomier = stacks::with_margin(attributes);
        let attributes = roomier.as_ref().map_or(attributes, std::ptr::from_ref);
        let name = (!IS_WRAPPED.load(Relaxed) || foreign::is_decided()).then(|| SITE.name()).flatten();
        name.inspect(|_| _ = foreign::protect_host(|| prepare(routine)));
        if name.is_none() && !stacks::is_sampling() || foreign::sanitizers::must_start_threads() {
            return create(thread, attributes, routine, argument);
        }
        let id = name.map(|_| foreign::new_id());
        let start =
            Box::into_raw(Box::new(Start { routine, argument, flow: id, serves_mpi: mpi::is_in_call() }));
        let begin = |(name, id)| foreign::begin_with(name, &flow(Value::Flow(id)));
        let token = name.zip(id).map_or(Token::NONE, begin);
        meetings::release(0);
        let error = create(thread, attributes, run, start.cast());
        if error != 0 {
            drop(Box::from_raw(start));
        }
        region::end(token, &[]);
        error
    }
}

/// On a thread of the program's that is about to create one.
fn prepare(routine: Routine) {
    waits::look_at_libraries();
    waits::admit_thread();
    let mut is_gcc_s = false;
    for_each_object(|it| {
        is_gcc_s |= extent(it).contains(&(routine as usize)) && file_name(it).starts_with(b"libgomp")
    });
    is_gcc_s.then(|| foreign::note(UNTRACED_OPENMP, "libgomp"));
}

unsafe extern "C-unwind" fn run(start: *mut c_void) -> *mut c_void {
    static SITE: Site = Site::new(&THREADS, "thread start");
    /// Its destructor sees the end of a thread that does not return.
    static KEY: OnceLock<Option<libc::pthread_key_t>> = OnceLock::new();
    // SAFETY: `pthread_create` made the box for this thread, and the rest is the program's.
    unsafe {
        let Start { routine, argument, flow, serves_mpi } = *Box::from_raw(start.cast());
        foreign::protect_host(stacks::provide);
        stacks::is_sampling().then(|| foreign::order(Order::ThreadStarts));
        let Some(flow) = flow else { return routine(argument) };
        SITE.name().inspect(|&name| started(name, flow, serves_mpi));
        meetings::release(0);
        let mut key = 0;
        let key = *KEY.get_or_init(|| (libc::pthread_key_create(&mut key, Some(ends)) == 0).then_some(key));
        key.map(|key| libc::pthread_setspecific(key, std::ptr::dangling()));
        let result = routine(argument);
        key.map(|key| libc::pthread_setspecific(key, std::ptr::null()));
        ends(std::ptr::null_mut());
        result
    }
}

fn started(name: Handle, flow: u64, serves_mpi: bool) {
    let mut attachments = Attachments::default();
    attachments.push(0, Value::FlowEnd(flow));
    if !serves_mpi {
        push_fact(&mut attachments, Fact::Started { tid: waits::admit_thread() });
    }
    foreign::event(Kind::MARK, name, attachments.words());
}

extern "C" fn ends(_: *mut c_void) {
    static SITE: Site = Site::new(&THREADS, "thread end");
    let Some(name) = SITE.name() else { return };
    // SAFETY: the call takes no arguments.
    meetings::release(unsafe { libc::pthread_self() } as usize);
    // SAFETY: every pointer is to a local value.
    let joinable = foreign::protect_host(|| unsafe {
        let (mut attributes, mut state) = (zeroed(), libc::PTHREAD_CREATE_DETACHED);
        if libc::pthread_getattr_np(libc::pthread_self(), &mut attributes) == 0 {
            pthread_attr_getdetachstate(&attributes, &mut state);
            libc::pthread_attr_destroy(&mut attributes);
        }
        (state == libc::PTHREAD_CREATE_JOINABLE).then(|| libc::pthread_self())
    });
    match joinable.flatten() {
        Some(thread) => foreign::mark_flow(name, Value::Flow(flow_to_joiner(thread))),
        // The mark alone says for how long the thread was at work.
        None => _ = foreign::event(Kind::MARK, name, &[]),
    }
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn pthread_join(thread: pthread_t, result: *mut *mut c_void) -> c_int {
    type Join = unsafe extern "C-unwind" fn(pthread_t, *mut *mut c_void) -> c_int;
    static NEXT: Next = Next::new(c"pthread_join");
    static SITE: Site = Site::new(&THREADS, "pthread_join");
    static JOINED: Site = Site::new(&THREADS, "thread joined");
    let token = SITE.begin();
    // SAFETY: this is its type, and the arguments are the program's.
    let join = || unsafe { transmute::<usize, Join>(NEXT.address())(thread, result) };
    let error = meetings::wait([thread as usize, 0], join, |error| error == 0);
    // Perfetto draws an arrow to the begin of a slice, so this one needs a mark to end on.
    if let Some(name) = JOINED.name().filter(|_| error == 0) {
        foreign::mark_flow(name, Value::FlowEnd(flow_to_joiner(thread)));
    }
    region::end(token, &[]);
    error
}
