//! When a program records, and who ends the recording.

use std::ffi::{CString, OsStr, c_void};
use std::os::unix::ffi::OsStrExt;

use omnitrace::{Error, Session, region};

/// Prints whether its field was evaluated, and how many threads it has.
pub fn unasked() {
    let mut evaluated = false;
    drop(region!("work", fields(first = std::mem::replace(&mut evaluated, true))));
    println!("{evaluated} {}", std::fs::read_dir("/proc/self/task").unwrap().count());
}

pub fn in_turn() {
    let first = Session::start().unwrap();
    assert_eq!(Session::start().unwrap_err(), Error::SessionRunning);
    let outlives = region!("first");
    let run = first.finish().unwrap();
    assert_eq!(run.call_tree().find(&["first"]).unwrap().count(), 1);
    assert!(run.files().iter().all(|file| file.exists() && file.parent() == run.folder()));
    drop(region!("between"));

    let refusal = Session::builder().set("max_depth", "deep").start().unwrap_err();
    assert!(refusal.to_string().contains("a whole number from 1 to 65535"), "{refusal}");
    let refusal = Session::builder().output_path("/dev/null/out").start().unwrap_err();
    assert!(matches!(refusal, Error::Output(_)), "{refusal}");
    let refusal = Session::builder().output_path(OsStr::from_bytes(b"\xff")).start().unwrap_err();
    assert!(refusal.to_string().contains("is not UTF-8"), "{refusal}");

    let _second = Session::start().unwrap();
    let _outer = region!("second");
    drop(outlives);
    drop(region!("inner"));
}

pub fn takeover() {
    let outer = region!("before");
    let session = Session::builder().output_path("taken").start().unwrap();
    drop(region!("after"));
    drop(outer);
    println!("{}", session.finish().unwrap().call_tree().nodes().len());
}

pub fn at_exit() {
    let _session = Session::start().unwrap();
    drop(region!("work"));
    std::process::exit(3);
}

/// Calls tests/c/plugin.c, whose path is the next argument.
#[omnitrace::main]
pub fn plugin() {
    #[omnitrace::instrument(name = "back")]
    extern "C" fn back() {}

    let path = CString::new(std::env::args().nth(2).unwrap()).unwrap();
    let _host = region!("host");
    // SAFETY: the library exports the function with this signature.
    let call = unsafe {
        let library = libc::dlopen(path.as_ptr(), libc::RTLD_NOW);
        assert!(!library.is_null());
        let symbol = libc::dlsym(library, c"plugin_call".as_ptr());
        std::mem::transmute::<*mut c_void, extern "C" fn(extern "C" fn())>(symbol)
    };
    (0..3).for_each(|_| call(back));
}

#[omnitrace::main]
pub fn panics() {
    drop(region!("ended"));
    let _region = region!("unwound");
    panic!("on purpose");
}
