//! The built-in components, under timemory's names. Adding one is one entry in the list below.

use std::time::Instant;

use self::types::*;
use super::{Component, Merge, Tag};
#[cfg(records)]
use super::{catalog::Entry, heap, perf, readings::*};

/// A value in a build that records, and another in one that does not.
macro_rules! if_recording {
    ($value:expr, $otherwise:expr) => {{
        #[cfg(records)]
        let value = $value;
        #[cfg(not(records))]
        let value = $otherwise;
        value
    }};
}

/// The parts of a component that follow from how it measures.
macro_rules! measures {
    // The difference between two readings.
    (rise($read:expr $(, $availability:expr)?)) => {
        #[inline]
        fn start() -> Self {
            Self(if_recording!($read, None), None)
        }

        #[inline]
        fn stop(self) -> Option<f64> {
            Some(Self::start().0?.wrapping_sub(self.0?) as i64 as f64)
        }

        fn availability() -> Result<(), String> {
            if_recording!(Ok::<_, String>(()) $(.and($availability))?, Err::<(), _>(NOT_HERE))?;
            Self::start().0.map(drop).ok_or_else(|| "the kernel does not tell".into())
        }
    };
    // The last reading.
    (level($read:expr)) => {
        const MERGE: Merge = Merge::Max;

        fn start() -> Self {
            Self(None, None)
        }

        fn stop(self) -> Option<f64> {
            if_recording!($read, None::<u64>).map(|value| value as f64)
        }
    };
    // Another component's time, as a share of the time that has passed.
    (share($time:ident)) => {
        const MERGE: Merge = Merge::Mean;

        fn start() -> Self {
            let start = Instant::now();
            Self($time::start().0, Some(start))
        }

        fn stop(self) -> Option<f64> {
            Some(100.0 * $time(self.0, None).stop()? / self.1?.elapsed().as_nanos().max(1) as f64)
        }

        fn availability() -> Result<(), String> {
            $time::availability()
        }
    };
    (heap($index:literal)) => {
        measures!(rise(Some(heap::counts()[$index]), heap::availability()));
    };
    (perf($type:literal, $config:literal)) => {
        measures!(rise(
            perf::read(perf::Event(Self::LABEL, $type, [$config, 0, 0])),
            perf::availability(perf::Event(Self::LABEL, $type, [$config, 0, 0]))
        ));
    };
    (wall()) => {
        #[inline]
        fn start() -> Self {
            Self(None, Some(Instant::now()))
        }

        #[inline]
        fn stop(self) -> Option<f64> {
            Some(self.1?.elapsed().as_nanos() as f64)
        }
    };
    (once()) => {
        fn start() -> Self {
            Self(None, None)
        }

        fn stop(self) -> Option<f64> {
            Some(1.0)
        }
    };
}

#[cfg(not(records))]
const NOT_HERE: &str = "this build of omnitrace does not record";

macro_rules! components {
    ($(#[doc = $about:literal] $name:ident = $label:literal, $unit:literal, [$($tag:ident),+], $how:ident $arguments:tt;)+) => {
        pub mod types {
            $(
                #[doc = concat!("`", $label, "`:", $about)]
                #[derive(Debug)]
                #[allow(dead_code)]
                pub struct $name(pub(super) Option<u64>, pub(super) Option<std::time::Instant>);
            )+
        }

        $(impl Component for $name {
            const LABEL: &'static str = $label;
            const DESCRIPTION: &'static str = $about.trim_ascii();
            const UNIT: &'static str = $unit;
            const TAGS: &'static [Tag] = &[$(Tag::$tag,)+ Tag::Timemory, Tag::SupportsLinux];

            measures!($how $arguments);
        })+

        /// Every built-in component.
        #[cfg(records)]
        pub fn all() -> Vec<&'static Entry> {
            vec![$(Entry::of::<$name>()),+]
        }
    };
}

components! {
    /// Elapsed time, which every region has anyway.
    WallClock = "wall_clock", "ns", [Cpu, Timing], wall();
    /// Calls.
    TripCount = "trip_count", "", [Cpu], once();
    /// Time on CLOCK_MONOTONIC.
    MonotonicClock = "monotonic_clock", "ns", [Cpu, Timing], rise(clock(libc::CLOCK_MONOTONIC));
    /// Time on CLOCK_MONOTONIC_RAW, which NTP does not slew.
    MonotonicRawClock = "monotonic_raw_clock", "ns", [Cpu, Timing], rise(clock(libc::CLOCK_MONOTONIC_RAW));
    /// CPU time of the thread.
    ThreadCpuClock = "thread_cpu_clock", "ns", [Cpu, Timing], rise(clock(libc::CLOCK_THREAD_CPUTIME_ID));
    /// CPU time of all threads.
    ProcessCpuClock = "process_cpu_clock", "ns", [Cpu, Timing], rise(clock(libc::CLOCK_PROCESS_CPUTIME_ID));
    /// User-mode time of the process and the children it waited for.
    UserClock = "user_clock", "ns", [Cpu, Timing], rise(with_children(|it| ns(it.ru_utime)));
    /// Kernel time of the process and the children it waited for.
    SystemClock = "system_clock", "ns", [Cpu, Timing], rise(with_children(|it| ns(it.ru_stime)));
    /// CPU time of the process and the children it waited for.
    CpuClock = "cpu_clock", "ns", [Cpu, Timing], rise(with_children(|it| ns(it.ru_utime) + ns(it.ru_stime)));
    /// User-mode time of the thread.
    UserModeTime = "user_mode_time", "ns", [Cpu, Timing, ResourceUsage], rise(of_thread(|it| ns(it.ru_utime)));
    /// Kernel time of the thread.
    KernelModeTime = "kernel_mode_time", "ns", [Cpu, Timing, ResourceUsage], rise(of_thread(|it| ns(it.ru_stime)));
    /// Rise of the process's peak resident size.
    PeakRss = "peak_rss", "B", [Cpu, Memory, ResourceUsage], rise(peak_bytes());
    /// Change in the process's resident size.
    PageRss = "page_rss", "B", [Cpu, Memory, ResourceUsage], rise(memory(1));
    /// Change in the process's virtual size.
    VirtualMemory = "virtual_memory", "B", [Cpu, Memory, ResourceUsage], rise(memory(0));
    /// Page faults of the thread that needed no I/O.
    NumMinorPageFaults = "num_minor_page_faults", "", [Cpu, ResourceUsage], rise(of_thread(|it| it.ru_minflt));
    /// Page faults of the thread that needed I/O.
    NumMajorPageFaults = "num_major_page_faults", "", [Cpu, ResourceUsage], rise(of_thread(|it| it.ru_majflt));
    /// Times that the thread gave up its CPU to wait.
    VoluntaryContextSwitch = "voluntary_context_switch", "", [Cpu, ResourceUsage], rise(of_thread(|it| it.ru_nvcsw));
    /// Times that the thread was preempted.
    PriorityContextSwitch = "priority_context_switch", "", [Cpu, ResourceUsage], rise(of_thread(|it| it.ru_nivcsw));
    /// Blocks that the thread read from storage.
    NumIoIn = "num_io_in", "", [Cpu, Io, ResourceUsage], rise(of_thread(|it| it.ru_inblock));
    /// Blocks that the thread wrote to storage.
    NumIoOut = "num_io_out", "", [Cpu, Io, ResourceUsage], rise(of_thread(|it| it.ru_oublock));
    /// Bytes that the thread got from read calls.
    ReadChar = "read_char", "B", [Cpu, Io], rise(io(0));
    /// Bytes that the thread gave to write calls.
    WrittenChar = "written_char", "B", [Cpu, Io], rise(io(1));
    /// Bytes that the thread made storage deliver.
    ReadBytes = "read_bytes", "B", [Cpu, Io], rise(io(4));
    /// Bytes that the thread sent towards storage.
    WrittenBytes = "written_bytes", "B", [Cpu, Io], rise(io(5));
    /// CPU time of the process and its children over elapsed time.
    CpuUtil = "cpu_util", "%", [Cpu, Timing], share(CpuClock);
    /// CPU time of all threads over elapsed time.
    ProcessCpuUtil = "process_cpu_util", "%", [Cpu, Timing], share(ProcessCpuClock);
    /// CPU time of the thread over elapsed time.
    ThreadCpuUtil = "thread_cpu_util", "%", [Cpu, Timing], share(ThreadCpuClock);
    /// The process's peak resident size at the end.
    CurrentPeakRss = "current_peak_rss", "B", [Cpu, Memory, ResourceUsage], level(peak_bytes());
    /// Heap allocations of the thread.
    HeapAllocations = "heap_allocations", "", [Cpu, Memory], heap(0);
    /// Bytes that the thread allocated.
    HeapBytes = "heap_bytes", "B", [Cpu, Memory], heap(1);
    /// Bytes that the thread freed.
    HeapFreedBytes = "heap_freed_bytes", "B", [Cpu, Memory], heap(2);
    /// Instructions retired.
    Instructions = "instructions", "", [Cpu, HardwareCounter, Papi], perf(0, 1);
    /// Core cycles.
    Cycles = "cycles", "", [Cpu, HardwareCounter, Papi], perf(0, 0);
    /// Cycles at the reference frequency.
    RefCycles = "ref_cycles", "", [Cpu, HardwareCounter, Papi], perf(0, 9);
    /// Accesses to the last-level cache.
    CacheReferences = "cache_references", "", [Cpu, HardwareCounter, Papi], perf(0, 2);
    /// Misses in the last-level cache.
    CacheMisses = "cache_misses", "", [Cpu, HardwareCounter, Papi], perf(0, 3);
    /// Branch instructions.
    Branches = "branches", "", [Cpu, HardwareCounter, Papi], perf(0, 4);
    /// Mispredicted branches.
    BranchMisses = "branch_misses", "", [Cpu, HardwareCounter, Papi], perf(0, 5);
    /// Loads that missed the first data cache.
    L1DcacheLoadMisses = "l1_dcache_load_misses", "", [Cpu, HardwareCounter, Papi], perf(3, 0x1_0000);
    /// Fetches that missed the instruction cache.
    L1IcacheLoadMisses = "l1_icache_load_misses", "", [Cpu, HardwareCounter, Papi], perf(3, 0x1_0001);
    /// Loads that missed the data TLB.
    DtlbLoadMisses = "dtlb_load_misses", "", [Cpu, HardwareCounter, Papi], perf(3, 0x1_0003);
    /// CPU time, as perf counts it.
    TaskClock = "task_clock", "ns", [Cpu, Papi], perf(1, 1);
    /// Page faults, as perf counts them.
    PageFaults = "page_faults", "", [Cpu, Papi], perf(1, 2);
    /// Context switches, as perf counts them.
    ContextSwitches = "context_switches", "", [Cpu, Papi], perf(1, 3);
    /// Moves of the thread to another CPU.
    CpuMigrations = "cpu_migrations", "", [Cpu, Papi], perf(1, 4);
}

/// Tells another copy's recorder of the components that only this copy can measure.
#[cfg(records)]
pub fn offer_our_own() {
    if heap::availability().is_ok() {
        [Entry::of::<HeapAllocations>(), Entry::of::<HeapBytes>(), Entry::of::<HeapFreedBytes>()]
            .into_iter()
            .for_each(Entry::offer);
    }
}
