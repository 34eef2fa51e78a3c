//! Components, bundles, stopwatches, trackers and gauges.

use std::alloc::System;
use std::cell::Cell;
use std::hint::black_box;
use std::sync::mpsc::{Sender, channel};
use std::time::Duration;

use omnitrace::component::{self, *};
use omnitrace::gauge::{self, Gauge, Tracks};

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator::new(System);

static ITERATIONS: DataTracker = DataTracker::new("iterations", "Solver iterations", "steps");

thread_local! {
    static QUERIES: Cell<u32> = const { Cell::new(0) };
}

/// A component with only what the trait demands.
pub struct Queries(u32);

impl Queries {
    pub fn make(count: u32) {
        QUERIES.set(QUERIES.get() + count);
    }
}

impl Component for Queries {
    const LABEL: &'static str = "queries";

    fn start() -> Self {
        Self(QUERIES.get())
    }

    fn stop(self) -> Option<f64> {
        Some(f64::from(QUERIES.get() - self.0))
    }
}

/// A component with everything that the trait offers. Its value is the length of the region's name.
pub struct Chosen(usize);

impl Component for Chosen {
    const LABEL: &'static str = "chosen";
    const DESCRIPTION: &'static str = "The length of the name";
    const UNIT: &'static str = "letters";
    const TAGS: &'static [Tag] = &[Tag::Logger];
    const MERGE: Merge = Merge::Max;

    fn start() -> Self {
        Self(0)
    }

    fn start_region(name: &str) -> Self {
        Self(name.len())
    }

    fn stop(self) -> Option<f64> {
        Some(self.0 as f64)
    }

    fn availability() -> Result<(), String> {
        Ok(())
    }

    fn process_setup() {
        println!("process setup");
    }

    fn process_teardown() {
        println!("process teardown");
    }

    fn thread_setup() {
        println!("thread setup");
    }

    fn thread_teardown() {
        println!("thread teardown");
    }
}

struct Registered;

impl Component for Registered {
    const LABEL: &'static str = "registered";
    const MERGE: Merge = Merge::Mean;

    fn start() -> Self {
        Self
    }

    fn stop(self) -> Option<f64> {
        Some(5.0)
    }
}

/// A gauge that tells when it has been read.
struct Level(Sender<()>);

impl Gauge for Level {
    const LABEL: &'static str = "level";
    const DESCRIPTION: &'static str = "A level that never changes";
    const UNIT: &'static str = "B";
    const CATEGORY: &'static str = "tank";

    fn read(&mut self, tracks: &mut Tracks) {
        tracks.set("test level", 42.0);
        self.0.send(()).ok();
    }
}

struct Silent;

impl Gauge for Silent {
    const LABEL: &'static str = "silent";

    fn read(&mut self, _: &mut Tracks) {}
}

pub fn measure() {
    describe_each();
    stopwatches();

    component::register::<Registered>();
    let worker = std::thread::spawn(|| {
        let _solve = omnitrace::region!("solve");
        ITERATIONS.store(12.0);
        let _allocate =
            omnitrace::region!("allocate", components(HeapAllocations, HeapBytes, HeapFreedBytes));
        black_box(vec![0u8; 100]);
    });
    worker.join().unwrap();

    let (sender, readings) = channel();
    gauge::register(Silent);
    gauge::register(Level(sender));
    if cfg!(not(feature = "disabled")) {
        readings.recv_timeout(Duration::from_secs(60)).expect("the gauge is read");
    }
    println!("a gauge's defaults: {:?}", [Silent::DESCRIPTION, Silent::UNIT, Silent::CATEGORY]);
}

fn stopwatches() {
    fn start<B: Bundle>() -> Stopwatch<B> {
        Stopwatch::start()
    }
    type T = TripCount;

    let mut stopwatch = start::<(Queries, Option<Registered>, (TripCount,))>();
    Queries::make(2);
    let lap: Readings = stopwatch.lap();
    Queries::make(1);
    println!("stopwatch: {lap}; then {:?}, {:?}", stopwatch.stop().get::<Queries>(), lap.get::<Registered>());
    println!("twelve: {}", start::<(T, T, T, T, T, T, T, T, T, T, T, T)>().stop());
    println!("none: {}", start::<()>().stop());
    println!("the wall clock runs: {}", start::<WallClock>().stop().get::<WallClock>().is_some());
}

fn describe<C: Component + std::fmt::Debug + Send + Sync>() {
    println!("{}: {:?}, {:?}, {:?}", C::LABEL, C::UNIT, C::MERGE, C::TAGS);
}

#[rustfmt::skip]
fn describe_each() {
    use Tag::*;
    macro_rules! each {
        ($($component:ty),+) => { $(describe::<$component>();)+ };
    }
    each!(
        WallClock, TripCount, RoctxMarker, NvtxMarker, MonotonicClock, MonotonicRawClock, ThreadCpuClock,
        ProcessCpuClock, UserClock, SystemClock, CpuClock, UserModeTime, KernelModeTime, PeakRss, PageRss,
        VirtualMemory, NumMinorPageFaults, NumMajorPageFaults, VoluntaryContextSwitch,
        PriorityContextSwitch, NumIoIn, NumIoOut, ReadChar, WrittenChar, ReadBytes, WrittenBytes, CpuUtil,
        ProcessCpuUtil, ThreadCpuUtil, CurrentPeakRss, HeapAllocations, HeapBytes, HeapFreedBytes,
        Instructions, Cycles, RefCycles, CacheReferences, CacheMisses, Branches, BranchMisses,
        L1DcacheLoadMisses, L1IcacheLoadMisses, DtlbLoadMisses, TaskClock, PageFaults, ContextSwitches,
        CpuMigrations
    );
    let tags = [
        Timemory, Omnitrace, Python, Kokkosp, Cpu, Gpu, Debugger, Decorator, External, Io, Logger,
        HardwareCounter, Memory, ResourceUsage, Timing, Visualization, Allinea, Caliper, Craypat, Gotcha,
        Gperftools, Intel, Likwid, Nvidia, Openmp, Rocm, Papi, Tau, Agnostic, SupportsUnix, SupportsLinux,
        SupportsDarwin, SupportsWindows
    ];
    println!("{tags:?} {:?}", [Merge::Sum, Merge::Max, Merge::Mean]);
}
