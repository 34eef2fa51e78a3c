//! The kernel's performance counters. Each thread opens its own, and counts what it does in user mode.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsRawFd, FromRawFd};

use omnitrace_recorder::os::{self, Descriptor, PerThread};

/// A counter's label, and its type and configs in `perf_event_attr`.
#[derive(Clone, Copy, PartialEq)]
pub struct Event(pub &'static str, pub u32, pub [u64; 3]);

pub const SOFTWARE: u32 = 1;
/// The types from here on are numbers that the kernel gave its drivers.
const FIRST_DRIVER: u32 = 6;

impl Event {
    pub fn is_clock(self) -> bool {
        self.1 == SOFTWARE && matches!(self.2[0], 0 | 1)
    }
}

pub const EXCLUDE_KERNEL: u64 = 1 << 5;
pub const EXCLUDE_HYPERVISOR: u64 = 1 << 6;

/// `perf_event_attr` in its fourth version, which is that of Linux 3.7.
#[derive(Default)]
#[repr(C)]
pub struct Attributes {
    kind: u32,
    size: u32,
    config: u64,
    pub sample_period: u64,
    pub sample_type: u64,
    read_format: u64,
    pub flags: u64,
    unused: u64,
    more_configs: [u64; 2],
    branch_sample_type: u64,
    pub user_registers: u64,
    user_stack: u64,
}

impl Attributes {
    pub fn of(Event(_, kind, [config, more_configs @ ..]): Event, flags: u64) -> Self {
        Self { kind, size: size_of::<Self>() as u32, config, more_configs, flags, ..Self::default() }
    }

    /// On the thread with this id; 0 is the caller.
    pub fn open(&self, tid: u32) -> io::Result<File> {
        const CLOSE_ON_EXEC: libc::c_ulong = 8;
        // SAFETY: the call only reads the attributes.
        match unsafe { libc::syscall(libc::SYS_perf_event_open, self, tid, -1, -1, CLOSE_ON_EXEC) as i32 } {
            ..0 => Err(io::Error::last_os_error()),
            // SAFETY: the descriptor is new, and ours.
            number => Ok(unsafe { File::from_raw_fd(number) }),
        }
    }
}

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
        // Switches and migrations happen in the kernel, so counting them needs the right to watch it.
        let in_kernel = event.1 == SOFTWARE && matches!(event.2[0], 3 | 4);
        match Self::open_with(event, EXCLUDE_HYPERVISOR | if in_kernel { 0 } else { EXCLUDE_KERNEL }) {
            // Some drivers cannot tell the modes apart.
            Err(error) if event.1 >= FIRST_DRIVER && error.raw_os_error() == Some(libc::EINVAL) => {
                Self::open_with(event, 0)
            }
            opened => opened,
        }
    }

    fn open_with(event: Event, flags: u64) -> io::Result<Self> {
        const TIMES_ENABLED_AND_RUNNING: u64 = 3;
        let attributes =
            Attributes { read_format: TIMES_ENABLED_AND_RUNNING, ..Attributes::of(event, flags) };
        let file = Descriptor::anonymous(attributes.open(0)?, counter_id)?;
        Ok(Self { event, tid: os::tid(), forks: os::forks(), file })
    }

    /// The count, scaled up if the counter had to take turns with others.
    pub fn read(&self) -> Option<u64> {
        let mut bytes = [[0; 8]; 3];
        self.file.get().filter(|_| self.forks == os::forks())?.read_exact(bytes.as_flattened_mut()).ok()?;
        let [count, enabled, running] = bytes.map(|word| u128::from(u64::from_ne_bytes(word)));
        Some((count * enabled).checked_div(running).unwrap_or(count) as u64)
    }
}

/// The number that the kernel gave a counter; none for any other file.
fn counter_id(file: &File) -> Option<u64> {
    const PERF_EVENT_IOC_ID: u32 = 0x8008_2407;
    let mut id = 0u64;
    // SAFETY: the pointer is to a local value, and other kinds of file refuse the request.
    (unsafe { libc::ioctl(file.as_raw_fd(), PERF_EVENT_IOC_ID as _, &mut id) } == 0).then_some(id)
}

pub fn availability(event: Event) -> Result<(), String> {
    Counter::open(event).map(drop).map_err(|error| reason(&error))
}

/// Why a counter could not be opened.
pub fn reason(error: &io::Error) -> String {
    match error.raw_os_error() {
        Some(libc::ENOENT | libc::EOPNOTSUPP | libc::ENODEV) => {
            "this CPU or virtual machine has no such counter".into()
        }
        Some(libc::EACCES | libc::EPERM) => "kernel.perf_event_paranoid or a sandbox forbids it".into(),
        _ => format!("perf_event_open: {error}"),
    }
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
