//! Records every kind of record, for the journals in tests/journals. Its README has the command.

use std::ffi::{CStr, c_char, c_void};
use std::mem::{forget, transmute};
use std::task::{Context, Waker};
use std::thread;

use omnitrace::component::{Stopwatch, ThreadCpuClock, TripCount};
use omnitrace::{Flow, Span, counter, instrument, mark, region};

pub fn finished() {
    everything();
    stay_open();
}

/// The flood moves all that came before it into the snapshot. What follows is left in the rings.
pub fn killed() {
    everything();
    stay_open();
    (0..20_000).for_each(|_| drop(region!("flood")));
    thread::sleep(std::time::Duration::from_millis(700));
    drop(region!("last"));
    // SAFETY: the call takes only a number.
    unsafe { libc::raise(libc::SIGKILL) };
}

#[instrument(category = "sample", fields(int = -1, uint = 2u8, float = 0.5, yes = true, text = "é"))]
fn everything() {
    mark!("mark", fields(step = 7));
    counter!("counter", 2.5);
    let (span, flow) = (Span::begin("span"), Flow::begin("sent"));
    let worker = thread::Builder::new().name("worker".into()).spawn(move || {
        flow.end("received");
        spin();
        span.end();
    });
    worker.unwrap().join().unwrap();
    let mut future = Box::pin(future());
    while future.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending() {}
    from_c();
    on_a_device();
}

fn stay_open() {
    forget((Span::begin("open span"), region!("open")));
}

#[instrument(name = "spin", components(TripCount))]
fn spin() {
    let (mut stopwatch, mut ns) = (Stopwatch::<(ThreadCpuClock,)>::start(), 0.0);
    while ns < 30e6 {
        ns += stopwatch.lap().get::<ThreadCpuClock>().unwrap();
    }
}

#[instrument(name = "future")]
async fn future() {
    tokio::task::yield_now().await;
}

fn from_c() {
    #[repr(C)]
    struct Annotation(*const c_char, usize, usize);
    type Call = extern "C" fn(*const c_char, *const Annotation, usize) -> i32;
    let [push, pop] = [c"omnitrace_user_push_annotated_region", c"omnitrace_user_pop_annotated_region"]
        // SAFETY: both have this type.
        .map(|name| unsafe { transmute::<*mut c_void, Call>(find(c"libomnitrace.so.1", name)) });
    let pointer = Annotation(c"pointer".as_ptr(), 6, 0x1000);
    let codes = [
        push(c"c".as_ptr(), &pointer, 1),
        pop(c"c".as_ptr(), &pointer, 0),
        pop(c"stray".as_ptr(), &pointer, 0),
    ];
    assert_eq!(codes, [0, 0, 2]);
}

#[instrument(name = "device")]
fn on_a_device() {
    let submit = find(c"libamdhip64.so.6", c"stand_in_submit");
    // SAFETY: this is its type in tests/gpu/stand_in.cpp.
    let submit = unsafe { transmute::<*mut c_void, extern "C" fn(u32, u64, u64)>(submit) };
    (0..3).for_each(|operation| submit(operation, 0, 1000));
}

fn find(library: &CStr, name: &CStr) -> *mut c_void {
    // SAFETY: both names end in NUL.
    let symbol = unsafe { libc::dlsym(libc::dlopen(library.as_ptr(), libc::RTLD_NOW), name.as_ptr()) };
    assert!(!symbol.is_null(), "{library:?} lacks {name:?}");
    symbol
}
