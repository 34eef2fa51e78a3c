//! Usage: host PLUGIN. Records around a plugin that has its own copy of the SDK, and again in a forked child.

macro_rules! name {
    ($name:literal) => {
        concat!("host_", $name)
    };
}

mod work;

use std::ffi::CString;
use std::mem::transmute;
use std::sync::mpsc::{Sender, channel};
use std::time::Duration;

use libc::c_void;
use omnitrace::gauge::{self, Gauge, Tracks};

type Register = extern "C" fn();
type Record = extern "C" fn(extern "C" fn());

fn load_plugin() -> (Register, Record) {
    let path = CString::new(std::env::args().nth(1).expect("PLUGIN")).unwrap();
    // SAFETY: the names are C strings, and both plugins define these functions with these types.
    unsafe {
        let plugin = libc::dlopen(path.as_ptr(), libc::RTLD_NOW);
        assert!(!plugin.is_null(), "cannot load {path:?}");
        (
            transmute::<*mut c_void, Register>(libc::dlsym(plugin, c"plugin_register".as_ptr())),
            transmute::<*mut c_void, Record>(libc::dlsym(plugin, c"plugin_record".as_ptr())),
        )
    }
}

/// The last gauge. It tells when the others have been read, since a child never reads one that was forked midway.
struct Last(Sender<()>);

impl Gauge for Last {
    const LABEL: &'static str = "last";

    fn read(&mut self, _: &mut Tracks) {
        self.0.send(()).ok();
    }
}

extern "C" fn called_back() {
    let _region = omnitrace::region!("called_back");
}

fn main() {
    // The election is held at the first call, among the copies that are loaded then.
    let (register_plugin, record_plugin) = load_plugin();
    let (sender, readings) = channel();
    work::register();
    register_plugin();
    gauge::register(Last(sender));

    let session = omnitrace::Session::builder().set("PROCESS_SAMPLING_FREQ", 0.5).start().unwrap();
    let record_both = || work::record(|| record_plugin(called_back));
    record_both();
    readings.recv_timeout(Duration::from_secs(60)).expect("the gauges are read");

    // SAFETY: the program's own other threads have ended.
    let child = unsafe { libc::fork() };
    if child == 0 {
        record_both();
        std::process::exit(0);
    }
    let mut status = -1;
    // SAFETY: the pointer is to a local value.
    assert_eq!((unsafe { libc::waitpid(child, &mut status, 0) }, status), (child, 0));
    record_both();

    let run = session.finish().unwrap();
    println!("parent: {}\nchild: {child}", std::process::id());
    println!("calls: {}", run.call_tree().find(&["host_outer"]).map_or(0, |node| node.count()));
}
