//! Perf counters that take samples.
//!
//! A mapping keeps each one alive, so its descriptor is closed at once. The host can neither run out of descriptors nor
//! close ours, and a fork or an exec drops the counter.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::ptr;
use std::sync::atomic::{AtomicU64, Ordering::Acquire};

use framehop::UnwindRegsNative;
use omnitrace_recorder::os;

use super::{signal, unwind};
use crate::component::perf::{Attributes, EXCLUDE_HYPERVISOR, EXCLUDE_KERNEL, Event, SOFTWARE};

pub const CPU_CLOCK: Event = Event("cpu_clock", SOFTWARE, [0; 3]);
const CONTEXT_SWITCHES: Event = Event("context_switches", SOFTWARE, [3, 0, 0]);

pub struct Mapping(*mut libc::c_void, usize);

// SAFETY: it owns the mapping.
unsafe impl Send for Mapping {}

impl Mapping {
    fn of(counter: &File, pages: usize) -> Option<Self> {
        let size = pages * os::page_size();
        // SAFETY: the kernel picks an unused address.
        let start = unsafe {
            libc::mmap(ptr::null_mut(), size, libc::PROT_READ, libc::MAP_SHARED, counter.as_raw_fd(), 0)
        };
        (start != libc::MAP_FAILED).then(|| Self(start, size))
    }

    fn word(&self, offset: usize) -> u64 {
        assert!(offset < self.1 && offset.is_multiple_of(8));
        // SAFETY: it is within the mapping, and the kernel writes whole words.
        unsafe { &*self.0.byte_add(offset).cast::<AtomicU64>() }.load(Acquire)
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this is the mapping from `of`.
        unsafe { libc::munmap(self.0, self.1) };
    }
}

/// A counter of a thread's user code. A signal in the kernel could end a blocking call.
pub fn open(tid: u32, (event, period): (Event, u64)) -> Option<File> {
    let mut attributes = Attributes::of(event, EXCLUDE_KERNEL | EXCLUDE_HYPERVISOR);
    attributes.sample_period = period;
    attributes.open(tid).ok()
}

/// Has the counter send its thread the sampler's signal, which carries the number that the descriptor has now.
pub fn arm(counter: &File, tid: u32) -> Option<Mapping> {
    const SET_SIGNAL: i32 = 10;
    const SET_OWNER: i32 = 15;
    const ONE_THREAD: u32 = 0;
    let (mapping, number) = (Mapping::of(counter, 1)?, counter.as_raw_fd());
    // SAFETY: the descriptor is ours, and the pointer is to a local value.
    let is_armed = unsafe {
        libc::fcntl(number, SET_SIGNAL, signal::NUMBER) == 0
            && libc::fcntl(number, SET_OWNER, &[ONE_THREAD, tid]) == 0
            && libc::fcntl(number, libc::F_SETFL, libc::O_ASYNC) == 0
    };
    is_armed.then_some(mapping)
}

/// The registers with which a thread last left its CPU. That needs the right to watch the kernel.
pub struct Switches(Mapping);

impl Switches {
    pub fn open(tid: u32) -> Option<Self> {
        const USER_REGISTERS: u64 = 1 << 12;
        let mut attributes = Attributes::of(CONTEXT_SWITCHES, EXCLUDE_HYPERVISOR);
        (attributes.sample_period, attributes.sample_type) = (1, USER_REGISTERS);
        attributes.user_registers = unwind::PERF_REGISTERS;
        // The kernel overwrites a ring that is mapped for reading only.
        Mapping::of(&attributes.open(tid).ok()?, 2).map(Self)
    }

    /// It grows with each switch.
    pub fn count(&self) -> u64 {
        const DATA_HEAD: usize = 1024;
        self.0.word(DATA_HEAD)
    }

    /// At this count.
    pub fn registers(&self, count: u64) -> Option<(u64, UnwindRegsNative)> {
        const SAMPLE: u64 = 9;
        const REGISTERS: usize = unwind::PERF_REGISTERS.count_ones() as usize;
        const BYTES: u64 = 8 * (2 + REGISTERS as u64);
        let (start, page) = (count.checked_sub(BYTES)? as usize, self.0.1 / 2);
        let word = |at: usize| self.0.word(page + (start + 8 * at) % page);
        let is_whole = word(0) & !(0xffff << 32) == BYTES << 48 | SAMPLE;
        is_whole.then(|| unwind::registers_from_perf(std::array::from_fn(|at| word(2 + at))))
    }
}
