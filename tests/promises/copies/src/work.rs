//! What each copy records. The macro `name!` of the crate's root tells their names apart.

use omnitrace::component::{self, Component, DataTracker, PageFaults};
use omnitrace::gauge::{self, Gauge, Tracks};
use omnitrace::{Flow, Span};

/// More than a chunk of a ring holds, so the copies take turns at its ends too.
const TURNS: usize = 1100;

static STORED: DataTracker = DataTracker::new(name!("stored"), "", "");

macro_rules! constant_component {
    ($type:ident, $label:literal, $value:literal) => {
        struct $type;

        impl Component for $type {
            const LABEL: &'static str = name!($label);

            fn start() -> Self {
                Self
            }

            fn stop(self) -> Option<f64> {
                Some($value)
            }
        }
    };
}

constant_component!(Bundled, "bundled", 2.0);
constant_component!(Registered, "registered", 3.0);

struct Level;

impl Gauge for Level {
    const LABEL: &'static str = name!("gauge");

    fn read(&mut self, tracks: &mut Tracks) {
        tracks.set(name!("level"), 42.0);
    }
}

pub fn register() {
    component::register::<Registered>();
    gauge::register(Level);
}

fn touch_new_pages() {
    const BYTES: usize = 1 << 20;
    let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: the mapping is new, and has that many bytes.
    unsafe {
        let pages = libc::mmap(std::ptr::null_mut(), BYTES, access, kind, -1, 0);
        assert_ne!(pages, libc::MAP_FAILED);
        libc::madvise(pages, BYTES, libc::MADV_NOHUGEPAGE);
        pages.write_bytes(1, BYTES);
    }
}

/// Records one event of each kind, and calls `inside` in a region and a span.
pub fn record(inside: impl FnOnce()) {
    let _span = Span::begin(name!("span"));
    let _outer = omnitrace::region!(name!("outer"), category = name!("category"), fields(n = 7, text = "é"));
    for _ in 0..TURNS {
        let _constant = omnitrace::region!(name!("constant"));
        let _made = omnitrace::region(name!("made"));
    }
    {
        let _measured = omnitrace::region!(name!("measured"), components(Bundled, PageFaults));
        STORED.store(5.0);
        touch_new_pages();
    }
    omnitrace::counter!(name!("counter"), 0.5);
    let flow = Flow::begin(name!("sent"));
    inside();
    let worker = std::thread::spawn(|| {
        let _worker = omnitrace::region!(name!("worker"));
        flow.end(name!("received"));
    });
    worker.join().unwrap();
}
