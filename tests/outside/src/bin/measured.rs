//! Components and gauges with known answers, some of them defined here.

use std::hint::black_box;
use std::io::{Read, Write};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use omnitrace::component::*;
use omnitrace::gauge::{Gauge, Tracks};
use omnitrace::{instrument, region};

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator::new(std::alloc::System);
static ITERATIONS: DataTracker = DataTracker::new("iterations", "Solver iterations", "");
static WIDGETS: AtomicU64 = AtomicU64::new(0);

/// Larger than what the run-time bundle keeps in place.
struct Widgets([u64; 8]);

impl Component for Widgets {
    const LABEL: &'static str = "widgets";
    const TAGS: &'static [Tag] = &[Tag::External];

    fn start() -> Self {
        Self([WIDGETS.load(Relaxed); 8])
    }

    fn stop(self) -> Option<f64> {
        Some((WIDGETS.load(Relaxed) - self.0[7]) as f64)
    }

    fn process_setup() {
        println!("process up");
    }

    fn process_teardown() {
        println!("process down");
    }

    fn thread_setup() {
        println!("thread up");
    }

    fn thread_teardown() {
        println!("thread down");
    }
}

struct Absent;

impl Component for Absent {
    const LABEL: &'static str = "absent";

    fn availability() -> Result<(), String> {
        Err("no such device".into())
    }

    fn start() -> Self {
        unreachable!()
    }

    fn stop(self) -> Option<f64> {
        unreachable!()
    }
}

struct Stock;

impl Gauge for Stock {
    const LABEL: &'static str = "stock";
    const UNIT: &'static str = "widgets";

    fn read(&mut self, tracks: &mut Tracks) {
        tracks.set("Widgets made", WIDGETS.load(Relaxed) as f64);
    }
}

#[instrument(components(ThreadCpuClock, ThreadCpuUtil))]
fn spin() {
    let (mut stopwatch, mut ns) = (Stopwatch::<(WallClock, ThreadCpuClock)>::start(), 0.0);
    while ns < 50e6 {
        black_box((0..10_000u64).map(black_box).sum::<u64>());
        ns += stopwatch.lap().get::<ThreadCpuClock>().unwrap_or(f64::INFINITY);
    }
}

#[instrument(components(WallClock, ThreadCpuClock, ThreadCpuUtil, VoluntaryContextSwitch))]
fn sleep() {
    std::thread::sleep(Duration::from_millis(50));
}

#[instrument(components(PageRss, PeakRss, VirtualMemory, NumMinorPageFaults))]
fn touch() -> Vec<u8> {
    black_box(vec![1; 64 << 20])
}

#[instrument(components(HeapAllocations, HeapBytes, HeapFreedBytes))]
fn allocate() {
    for _ in 0..1000 {
        let _first_use_of_a_name = region!("box", components());
        drop(black_box(Box::new([0u8; 24])));
    }
}

#[instrument(components(ReadChar, WrittenChar))]
fn copy() {
    let mut bytes = [0; 5000];
    std::fs::File::open("/dev/zero").unwrap().read_exact(&mut bytes).unwrap();
    std::fs::File::create("/dev/null").unwrap().write_all(&bytes[..3000]).unwrap();
}

#[instrument(components(Absent, C, Option<TripCount>, Option<CpuClock>))]
fn make<C: Component>(count: u64) {
    WIDGETS.fetch_add(count, Relaxed);
}

#[instrument]
fn solve() {
    WIDGETS.fetch_add(4, Relaxed);
    ITERATIONS.store(1.0);
    let _inner = region!("inner");
    drop(black_box(Box::new(0u8)));
    ITERATIONS.store(2.0);
    ITERATIONS.store(3.0);
}

#[omnitrace::main]
fn main() {
    register::<Widgets>();
    omnitrace::gauge::register(Stock);
    spin();
    sleep();
    std::mem::forget(touch());
    allocate();
    copy();
    std::thread::spawn(|| make::<Widgets>(5)).join().unwrap();
    make::<Widgets>(2);
    make::<HeapBytes>(0);
    solve();
}
