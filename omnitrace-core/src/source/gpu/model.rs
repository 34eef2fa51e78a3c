//! What any vendor's tracer tells: calls on the host, and the work that they launch on a device.

use std::cell::Cell;
use std::ffi::{CStr, c_char};
use std::io::Write;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex};

use omnitrace_journal::demangle;
use omnitrace_journal::format::attachment::{Attachments, Value};
use omnitrace_journal::format::name::{Merge, Name, USER};
use omnitrace_journal::format::record::{Kind, Work};
use omnitrace_journal::format::tally::Tally;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::purposes;
use crate::link::{self, Handle, Slot};
use crate::marking::fields::Key;
use omnitrace_recorder::abi::{Status, Token};
use omnitrace_recorder::os;

/// More than any runtime has functions.
pub const FUNCTIONS: usize = 1024;
/// Launches whose state is remembered.
const RECENT_LAUNCHES: usize = 1 << 16;
/// In a launch's state: it was made in a pause, so its work is left out too.
const IN_PAUSE: u64 = 1;
/// In a launch's state: its kernel is yet to be reported.
const AWAITED: u64 = 2;

/// One runtime, as the trace and the profile name it.
pub struct Runtime {
    /// What starts the names of its tracks.
    name: &'static str,
    /// Of its calls, and of its work.
    categories: [&'static str; 2],
    /// The component that its device time goes to.
    component: &'static str,
    /// Keeps its correlation ids apart from other flows.
    ids: u64,
    functions: [Slot; 2 * FUNCTIONS],
    /// Each is a correlation id, above two bits of state.
    launches: [AtomicU64; RECENT_LAUNCHES],
}

pub static HIP: Runtime = Runtime::new("HIP", ["rocm_hip", "device_hip"], "roctracer", 1 << 61);
pub static HSA: Runtime = Runtime::new("HSA", ["rocm_hsa", "device_hsa"], "roctracer_hsa", 1 << 61);
pub static RCCL: Runtime = Runtime::new("RCCL", ["rccl", "device_hip"], "roctracer", 1 << 61);
pub static CUDA: Runtime = Runtime::new("CUDA", ["cuda_api", "device_cuda"], "cupti", 2 << 61);

/// A call of a runtime's function.
pub struct Call {
    /// The function's number, and whether it counts among the driver's.
    pub function: (u32, bool),
    /// Its correlation id, if it can launch work.
    pub launch: Option<u64>,
    /// Whether a kernel is sure to follow, and is to be waited for at the end.
    pub awaits_kernel: bool,
    /// Whether it gets a slice.
    pub shown: bool,
}

/// How a kernel was launched.
#[derive(Clone, Copy)]
pub struct Shape {
    /// In blocks.
    pub grid: [i32; 3],
    /// In threads.
    pub block: [i32; 3],
    /// Of each thread.
    pub registers: Option<u32>,
    /// Of each block.
    pub shared_bytes: Option<u32>,
    /// The part of a multiprocessor's threads that its resources allow to run at once, in percent.
    pub occupancy: Option<f64>,
}

impl Shape {
    fn describe(&self, fields: &mut Attachments) -> Option<()> {
        static KEYS: [Key; 5] = [
            Key::new("grid"),
            Key::new("block"),
            Key::new("registers"),
            Key::new("shared_bytes"),
            Key::new("occupancy_percent"),
        ];
        for (key, [x, y, z]) in KEYS.iter().zip([self.grid, self.block]) {
            let mut text = std::io::Cursor::new([0; 40]);
            write!(text, "{x} {y} {z}").ok()?;
            fields.push(key.id()?, Value::Text(&text.get_ref()[..text.position() as usize]));
        }
        let [registers, shared] = [self.registers, self.shared_bytes].map(|it| Some(Value::Uint(it?.into())));
        for (key, value) in KEYS[2..].iter().zip([registers, shared, self.occupancy.map(Value::Float)]) {
            key.id().zip(value).inspect(|&(key, value)| fields.push(key, value));
        }
        Some(())
    }
}

pub enum Action<'a> {
    /// Its mangled name, and its shape if that is known.
    Kernel(&'a [u8], Option<Shape>),
    /// Its direction and its bytes.
    Copy(&'static str, u64),
    /// The same, from or to memory that the host has not pinned.
    PageableCopy(&'static str, u64),
    Fill(u64),
    Barrier,
}

/// Work that a device has done.
pub struct Activity<'a> {
    pub action: Action<'a>,
    pub device: u32,
    pub queue: u64,
    pub correlation: u64,
    /// On the monotonic clock.
    pub begin_ns: u64,
    pub end_ns: u64,
}

/// A C string's bytes. NULL reads as empty.
pub unsafe fn bytes<'a>(text: *const c_char) -> &'a [u8] {
    // SAFETY: the caller passes NULL or a C string.
    if text.is_null() { &[] } else { unsafe { CStr::from_ptr(text) }.to_bytes() }
}

thread_local! {
    /// The calls that this thread is in. They nest only where one runtime is built on another.
    static CALLS: [Cell<Token>; 8] = const { [const { Cell::new(Token::NONE) }; 8] };
    static DEPTH: Cell<usize> = const { Cell::new(0) };
    static LAST_KERNEL: Cell<u64> = const { Cell::new(0) };
}

/// The id of the launch of this thread's last kernel, or 0.
pub fn last_kernel() -> u64 {
    LAST_KERNEL.get()
}

/// Whether the innermost call that is not left out has a slice.
pub fn has_slice() -> bool {
    CALLS.with(|calls| calls.iter().take(DEPTH.get()).any(|it| it.get() != Token::NONE))
}

/// Whether this thread is in a call.
pub fn is_in_call() -> bool {
    DEPTH.get() > 0
}

/// Stands for [`Runtime::enter`] in a call that is left out.
pub fn pass() {
    push(Token::NONE);
}

fn push(token: Token) {
    CALLS.with(|calls| calls.get(DEPTH.replace(DEPTH.get() + 1)).map(|call| call.set(token)));
}

/// Ends the innermost call.
pub fn exit() {
    exit_with(|_| ());
}

/// The same with fields. They are asked for only if the call has a slice.
#[inline]
pub fn exit_with(describe: impl FnOnce(&mut Attachments)) {
    let Some(depth) = DEPTH.get().checked_sub(1) else { return };
    DEPTH.set(depth);
    if let Some(token) = CALLS.with(|calls| calls.get(depth).map(Cell::get)).filter(|&it| it != Token::NONE) {
        let mut fields = Attachments::default();
        describe(&mut fields);
        link::end_with(token, fields.words());
    }
}

impl Runtime {
    const fn new(
        name: &'static str,
        categories: [&'static str; 2],
        component: &'static str,
        ids: u64,
    ) -> Self {
        let (functions, launches) = ([const { Slot::new() }; _], [const { AtomicU64::new(0) }; _]);
        Self { name, categories, component, ids, functions, launches }
    }

    fn launch(&self, id: u64) -> &AtomicU64 {
        &self.launches[id as usize % RECENT_LAUNCHES]
    }

    /// Of the recent launches, how many kernels have not been reported.
    pub fn awaited_kernels(&self) -> u64 {
        self.launches.iter().filter(|it| it.load(Relaxed) & AWAITED != 0).count() as u64
    }

    pub fn await_no_more(&self) {
        let awaited = self.launches.iter().filter(|it| it.load(Relaxed) & AWAITED != 0);
        awaited.for_each(|it| _ = it.fetch_and(!AWAITED, Relaxed));
    }

    /// Leaves out the work that a call of our own causes.
    pub fn disown(&self, id: u64) {
        _ = self
            .launch(id)
            .fetch_update(Relaxed, Relaxed, |it| (it & AWAITED == 0).then_some(id << 2 | IN_PAUSE));
    }

    /// Begins a call. `name` is asked once for each function.
    pub fn enter<'a>(&self, call: Call, name: impl FnOnce() -> &'a [u8]) {
        let begin = || {
            let slot = self.functions.get(2 * call.function.0 as usize + usize::from(call.function.1))?;
            let name = slot
                .get_or(|| link::intern(link::intern(USER, self.categories[0].as_bytes())?.id(), name()))?;
            let mut flow = Attachments::default();
            if let Some(id) = call.launch {
                let paused = link::event(Kind::LAUNCH, name, &[self.ids | id]) != Status::DONE;
                let state = if paused { IN_PAUSE } else { AWAITED * u64::from(call.awaits_kernel) };
                self.launch(id).store(id << 2 | state, Relaxed);
                flow.push(0, Value::Flow(self.ids | id));
                if call.awaits_kernel {
                    LAST_KERNEL.set(if paused { 0 } else { self.ids | id });
                }
            }
            call.shown.then(|| link::begin_bare(name, flow.words()))
        };
        push(link::is_listening().then(begin).flatten().unwrap_or(Token::NONE));
    }

    /// Records work. Any thread of the vendor's may call this.
    pub fn deliver(&self, activity: &Activity<'_>) {
        static BYTES: Key = Key::new("bytes");
        static PAGEABLE: Key = Key::new("pageable");
        let (launch, id) = (self.launch(activity.correlation), activity.correlation << 2);
        let state = launch.compare_exchange(id | AWAITED, id, Relaxed, Relaxed);
        if !link::is_listening() || state == Err(id | IN_PAUSE) {
            return;
        }
        let record = || {
            let [name, track, metric] = self.names(activity)?;
            let (begin_ns, end_ns) = (activity.begin_ns, activity.end_ns);
            let (launch, track, metric) =
                (self.ids | activity.correlation, track.id().into(), metric.id().into());
            let mut payload = Attachments::default();
            payload.extend(&Work { launch, track, metric, begin_ns, end_ns }.words());
            payload.push(0, Value::Flow(launch));
            match activity.action {
                Action::Copy(_, bytes @ 1..) | Action::Fill(bytes @ 1..) => {
                    payload.push(BYTES.id()?, Value::Uint(bytes))
                }
                Action::PageableCopy(_, bytes) => {
                    payload.push(BYTES.id()?, Value::Uint(bytes));
                    payload.push(PAGEABLE.id()?, Value::Bool(true));
                }
                Action::Kernel(_, Some(shape)) => shape.describe(&mut payload)?,
                _ => {}
            }
            purposes::take(launch, &mut payload);
            Some(link::event(Kind::WORK, name, payload.words()))
        };
        if activity.begin_ns == 0 || activity.end_ns < activity.begin_ns || record().is_none() {
            link::count(Tally::DEVICE_RECORDS);
        }
    }

    /// The name of a queue's track.
    pub fn track(&self, device: u32, queue: u64) -> Option<Handle> {
        let text = format!("{} Activity Device {device}, Queue {queue}", self.name);
        link::intern(link::intern(USER, self.categories[1].as_bytes())?.id(), text.as_bytes())
    }

    /// The names of the work, of its track and of its metric.
    fn names(&self, activity: &Activity<'_>) -> Option<[Handle; 3]> {
        static KNOWN: LazyLock<Mutex<FxHashMap<Vec<u8>, [Handle; 3]>>> = LazyLock::new(Mutex::default);
        let text = match activity.action {
            Action::Kernel([], _) => b"(unnamed kernel)",
            Action::Kernel(name, _) => name,
            Action::Copy(direction, _) | Action::PageableCopy(direction, _) => direction.as_bytes(),
            Action::Fill(_) => b"Fill",
            Action::Barrier => b"Barrier",
        };
        let mut key = SmallVec::<[u8; 512]>::new();
        for part in
            [self.name.as_bytes(), &activity.device.to_le_bytes(), &activity.queue.to_le_bytes(), text]
        {
            key.extend_from_slice(part);
        }
        let mut known = os::lock(&KNOWN);
        if let Some(&names) = known.get(&key[..]) {
            return Some(names);
        }
        let category = link::intern(USER, self.categories[1].as_bytes())?.id();
        let define = |text: &str, source, about| {
            link::define(|| {
                Some(Name { category, ..Name::of_quantity(text, source, about, "ns", Merge::Sum) })
            })
        };
        let names = [
            define(&demangle::kernel(text), "gpu_kernels", "Device time of each kernel, copy and fill.")?,
            self.track(activity.device, activity.queue)?,
            define(self.component, self.component, "Device time of the work that a region launched.")?,
        ];
        Some(*known.entry(key.to_vec()).or_insert(names))
    }
}
