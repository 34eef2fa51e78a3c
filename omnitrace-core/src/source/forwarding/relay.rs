//! Stands between the recorder and a tool, and keeps the promises of [`Tool`].
//!
//! The recorder ends inner regions before a crossed pop, but just drops those that are open when a thread or a recording
//! ends. So each thread has its own list of what a tool has open.

use std::any::TypeId;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ffi::CString;
use std::mem::{self, ManuallyDrop};
use std::path::{Path, PathBuf};
use std::ptr;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use omnitrace_recorder::abi::{Slice, State};
use omnitrace_recorder::chain::Chain;
use omnitrace_recorder::local;
use omnitrace_recorder::os::{self, ForkMutex, NewChild};
use rustc_hash::FxHashMap;

use super::tool::{Takes, Tool};
use crate::component::Tag;
use crate::component::catalog::{Entry, Raw};

/// Changes with each recording, and so after a fork too.
static RECORDING: AtomicU32 = AtomicU32::new(0);
/// The recording's journal. The lock is also held while a tool starts.
static JOURNAL: ForkMutex<Option<PathBuf>> = ForkMutex::new(None);
static STARTED: Chain<Started> = Chain::new();

/// A tool in one process.
struct Started {
    tool: TypeId,
    forks: u32,
    is_on: bool,
    end_process: fn(),
}

/// A tool on one thread.
struct Lane {
    /// The address of its entry.
    context: usize,
    recording: u32,
    forks: u32,
    is_on: bool,
    open: Vec<usize>,
    /// The recorder's names are never freed, so their addresses tell them apart. Several may have one text.
    by_address: FxHashMap<usize, usize>,
    recent: [(usize, usize); RECENT],
    by_text: BTreeMap<CString, usize>,
    end: fn(usize),
}

/// So many names are found without a hash table.
const RECENT: usize = 64;

#[inline(always)]
fn recent_place(text: &[u8]) -> usize {
    ((text.as_ptr().addr() as u32).wrapping_mul(0x9e37_79b9) >> (u32::BITS - RECENT.ilog2())) as usize
}

/// Ends what is open when its thread does.
struct Leaving;

thread_local! {
    static LANES: ManuallyDrop<RefCell<Vec<Lane>>> = const { ManuallyDrop::new(RefCell::new(Vec::new())) };
    static LEAVING: Leaving = const { Leaving };
    static HAS_LEFT: Cell<bool> = const { Cell::new(false) };
}

impl Drop for Leaving {
    fn drop(&mut self) {
        HAS_LEFT.set(true);
        let lanes = LANES.with(|lanes| lanes.try_borrow_mut().map(|mut it| mem::take(&mut *it)));
        let own = lanes.into_iter().flatten().rev().filter(|lane| lane.forks == os::forks());
        if !os::is_unknown_child() {
            os::protect_host(|| local::muted(|| own.for_each(|mut lane| lane.end_from(0))));
        }
    }
}

impl Lane {
    #[inline(always)]
    fn end_from(&mut self, depth: usize) {
        while self.open.len() > depth {
            self.open.pop().map(self.end);
        }
    }

    /// Returns its depth, unless the tool is not told of it.
    #[inline(always)]
    fn begin<T: Tool>(&mut self, text: &[u8]) -> Option<usize> {
        let depth =
            Some(self.open.len()).filter(|&it| self.is_on && (T::TAKES != Takes::Outermost || it == 0))?;
        let name = match T::TAKES {
            Takes::Outermost => 0,
            _ => match self.recent[recent_place(text)] {
                (address, name) if address == text.as_ptr().addr() => name,
                _ => self.look_up::<T>(text)?,
            },
        };
        if T::TAKES == Takes::NoRecursion && self.open.contains(&name) {
            return None;
        }
        self.open.push(name);
        T::begin(name);
        Some(depth)
    }

    #[inline(never)]
    fn look_up<T: Tool>(&mut self, text: &[u8]) -> Option<usize> {
        let name = self.by_address.get(&text.as_ptr().addr()).copied().or_else(|| self.define::<T>(text))?;
        self.recent[recent_place(text)] = (text.as_ptr().addr(), name);
        Some(name)
    }

    #[cold]
    fn define<T: Tool>(&mut self, text: &[u8]) -> Option<usize> {
        os::protect_host(|| {
            let name = CString::new(Vec::from_iter(text.iter().map(|&it| if it == 0 { b' ' } else { it })));
            let name =
                *self.by_text.entry(name.unwrap_or_default()).or_insert_with_key(|name| T::define(name));
            self.by_address.insert(text.as_ptr().addr(), name);
            name
        })
    }
}

pub fn entry<T: Tool>() -> &'static Entry {
    Entry::raw(Raw {
        of: TypeId::of::<T>(),
        label: T::LABEL,
        description: T::DESCRIPTION,
        tags: const { &[T::TAG, Tag::External, Tag::Timemory, Tag::SupportsLinux] },
        availability: T::load,
        start: start::<T>,
        stop,
    })
}

pub fn recording_starts(journal: &Path, is_new: bool) {
    *JOURNAL.lock() = Some(journal.into());
    RECORDING.fetch_add(u32::from(is_new), Relaxed);
}

pub fn forked(child: NewChild) {
    JOURNAL.reset(child, None);
    RECORDING.fetch_add(1, Relaxed);
}

/// The state of a running region is the place of its lane, its depth there, its recording, and the address of the lanes.
unsafe extern "C" fn start<T: Tool>(context: usize, state: &mut State, name: Slice<u8>) -> bool {
    let recording = RECORDING.load(Relaxed);
    let mut begin = |all: &RefCell<Vec<Lane>>| {
        let mut lanes = all.try_borrow_mut().ok()?;
        let mut known = lanes.iter_mut().enumerate();
        let (place, depth) = match known.find(|(_, it)| it.context == context && it.recording == recording) {
            Some((place, lane)) => (place, lane.begin::<T>(name.get())?),
            None => begin_first::<T>(&mut lanes, context, recording, name.get())?,
        };
        state.write(
            [place, depth, recording as usize, ptr::from_ref(all).expose_provenance()].map(|it| it as u64),
        );
        Some(())
    };
    LANES.with(|all| begin(all)).is_some()
}

#[cold]
fn begin_first<T: Tool>(
    lanes: &mut Vec<Lane>,
    context: usize,
    recording: u32,
    name: &[u8],
) -> Option<(usize, usize)> {
    let place = os::protect_host(|| renew::<T>(lanes, context, recording))??;
    let depth = lanes.get_mut(place)?.begin::<T>(name);
    // Destructors run from the newest, so ours comes before any that the tool has just registered.
    LEAVING.try_with(|_| ()).ok();
    Some((place, depth?))
}

unsafe extern "C" fn stop(state: &mut State) -> f64 {
    // SAFETY: the caller passes a state that `start` has filled on this thread, whose lanes have no destructor.
    let (place, depth, recording, lanes) = unsafe {
        let [place, depth, recording, lanes] = state.assume_init();
        (place, depth, recording, &*ptr::with_exposed_provenance::<RefCell<Vec<Lane>>>(lanes as usize))
    };
    if let Ok(mut lanes) = lanes.try_borrow_mut()
        && let Some(lane) = lanes.get_mut(place as usize).filter(|it| u64::from(it.recording) == recording)
    {
        lane.end_from(depth as usize);
    }
    f64::NAN
}

/// Makes a thread's lane fit for this recording, and returns its place.
#[cold]
fn renew<T: Tool>(lanes: &mut Vec<Lane>, context: usize, recording: u32) -> Option<usize> {
    let (place, forks) = (lanes.iter().position(|it| it.context == context), os::forks());
    if let Some(lane) = place.map(|place| &mut lanes[place]).filter(|lane| lane.forks == forks) {
        lane.end_from(0);
        lane.recording = recording;
        return place;
    }
    let is_on =
        (!HAS_LEFT.get()).then(|| os::with_room(|| os::with_file_io(|| start_process::<T>(forks))))?;
    if is_on {
        T::start_thread();
    }
    let (open, by_address, by_text) = Default::default();
    let lane = Lane {
        context,
        recording,
        forks,
        is_on,
        open,
        by_address,
        recent: [(0, 0); _],
        by_text,
        end: T::end,
    };
    match place {
        // The tool may still point to the parent's names.
        Some(place) => mem::forget(mem::replace(&mut lanes[place], lane)),
        None => lanes.push(lane),
    }
    place.or(Some(lanes.len() - 1))
}

/// Returns whether the tool takes this process's regions.
fn start_process<T: Tool>(forks: u32) -> bool {
    extern "C" fn end_processes() {
        let own = STARTED.iter().filter(|it| it.is_on && it.forks == os::forks() && !os::is_unknown_child());
        os::protect_host(|| local::muted(|| os::with_file_io(|| own.for_each(|it| (it.end_process)()))));
    }
    let tool = TypeId::of::<T>();
    let newest = || STARTED.iter().filter(|it| it.tool == tool).last();
    // Loading waits for the dynamic loader, so no lock is held meanwhile.
    let loaded = if newest().is_none() { T::load() } else { Ok(()) };
    let journal = JOURNAL.lock();
    let is_on = match newest() {
        Some(started) if started.forks == forks => return started.is_on,
        Some(parent) => parent.is_on && T::start_child(),
        None => {
            let started =
                loaded.and_then(|()| T::start_process(journal.as_deref().unwrap_or(Path::new("journal"))));
            started
                .map_err(|reason| os::say_for_job(format_args!("{} gets no regions: {reason}", T::LABEL)))
                .is_ok()
        }
    };
    if STARTED.iter().next().is_none() {
        os::at_exit(end_processes);
    }
    STARTED.find_or_add(|_| false, |_| Started { tool, forks, is_on, end_process: T::end_process });
    is_on
}
