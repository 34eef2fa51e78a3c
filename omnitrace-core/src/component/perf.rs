//! The kernel's performance counters. Each thread opens its own, and counts what it does in user mode.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::FromRawFd;

use perf_event_open_sys::bindings as abi;

use omnitrace_recorder::os::{self, Descriptor, PerThread};

/// A counter's label, and its type and config in `perf_event_attr`.
#[derive(Clone, Copy, PartialEq)]
pub struct Event(pub &'static str, pub u32, pub u64);

pub struct Counter {
    pub event: Event,
    pub tid: u32,
    forks: u32,
    file: Descriptor,
}

/// Each thread's counters. Their gauge reads them too, and closes those of a thread that has ended.
pub static OPEN: PerThread<Vec<Counter>> = PerThread::new();

thread_local! {
    /// Known once the thread has a counter.
    static OWN_TID: Cell<u32> = const { Cell::new(0) };
}

impl Counter {
    fn open(event: Event) -> io::Result<Self> {
        let mut attributes = abi::perf_event_attr { type_: event.1, config: event.2, ..Default::default() };
        attributes.size = size_of_val(&attributes) as u32;
        attributes.read_format =
            (abi::PERF_FORMAT_TOTAL_TIME_ENABLED | abi::PERF_FORMAT_TOTAL_TIME_RUNNING).into();
        // Switches and migrations happen in the kernel, so counting them needs the right to watch it.
        attributes
            .set_exclude_kernel((event.1 != abi::PERF_TYPE_SOFTWARE || !matches!(event.2, 3 | 4)).into());
        attributes.set_exclude_hv(1);
        // SAFETY: the attributes are a local value.
        match unsafe {
            perf_event_open_sys::perf_event_open(&mut attributes, 0, -1, -1, abi::PERF_FLAG_FD_CLOEXEC.into())
        } {
            ..0 => Err(io::Error::last_os_error()),
            number => {
                // SAFETY: the descriptor is new, and ours.
                let file = Descriptor::new(unsafe { File::from_raw_fd(number) })?;
                Ok(Self { event, tid: os::tid(), forks: os::forks(), file })
            }
        }
    }

    /// The count, scaled up if the counter had to take turns with others.
    pub fn read(&self) -> Option<u64> {
        let mut bytes = [[0; 8]; 3];
        self.file.get().filter(|_| self.forks == os::forks())?.read_exact(bytes.as_flattened_mut()).ok()?;
        let [count, enabled, running] = bytes.map(|word| u128::from(u64::from_ne_bytes(word)));
        Some((count * enabled).checked_div(running).unwrap_or(count) as u64)
    }
}

pub fn availability(event: Event) -> Result<(), String> {
    Counter::open(event).map(drop).map_err(|error| match error.raw_os_error() {
        Some(libc::ENOENT | libc::EOPNOTSUPP | libc::ENODEV) => {
            "this CPU or virtual machine has no such counter".into()
        }
        Some(libc::EACCES | libc::EPERM) => "kernel.perf_event_paranoid or a sandbox forbids it".into(),
        _ => format!("perf_event_open: {error}"),
    })
}

pub fn read(event: Event) -> Option<u64> {
    let read = |open: &mut Vec<Counter>| {
        // The place may have been an ended thread's, and a forked child's counters would count the parent's thread.
        let me = (OWN_TID.get(), os::forks());
        open.retain(|counter| (counter.tid, counter.forks) == me);
        open.iter().find(|counter| counter.event == event).and_then(Counter::read).or_else(|| {
            open.retain(|counter| counter.event != event);
            open.push(Counter::open(event).ok()?);
            OWN_TID.set(os::tid());
            open.last()?.read()
        })
    };
    os::uncancellable(|| OPEN.with(read))?
}
