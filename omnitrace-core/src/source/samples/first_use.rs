//! The stack on which each name was first used. It tells the report under which function a region stands, and costs
//! the later regions of that name nothing.

use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32};

use omnitrace_recorder::os;

use super::modules::UNPLACED;
use super::stack::{Thread, capture};
use super::unwind::{self, Cache};
use crate::link::Handle;
use crate::source::memory;

type Stack = (Handle, Vec<u64>);

pub static IS_WANTED: AtomicBool = AtomicBool::new(false);
/// By the id of a name. Later ones have none. They stay for later recordings, and for those of children.
static STACKS: [AtomicPtr<Stack>; 4096] = [const { AtomicPtr::new(ptr::null_mut()) }; _];
static COUNT: AtomicU32 = AtomicU32::new(0);

/// The calling thread has asked for this name.
#[inline]
pub fn note(name: Handle) {
    if IS_WANTED.load(Relaxed)
        && let Some(place) = STACKS.get(name.id() as usize).filter(|it| it.load(Relaxed).is_null())
    {
        os::protect_host(|| store(name, place));
    }
}

#[cold]
#[inline(never)]
fn store(name: Handle, place: &AtomicPtr<Stack>) {
    let (registers, mut stack) = (unwind::registers_here(), Vec::new());
    if !os::Worker::is_calling() {
        let (start, place) = ((Thread::Calling, registers), |_: &_, address| UNPLACED | address);
        let add = |place| stack.push(place);
        os::with_room(|| capture(start, &mut Cache::new_in(), &mut memory::own_reader(), place, add));
    }
    place.store(Box::into_raw(Box::new((name, stack))), Release);
    COUNT.fetch_add(1, AcqRel);
}

/// Which of them one recording has.
#[derive(Default)]
pub struct Recorded {
    count: u32,
    ids: Vec<bool>,
}

impl Recorded {
    /// Each with its places from the innermost.
    pub fn take_new(&mut self) -> Vec<Stack> {
        if std::mem::replace(&mut self.count, COUNT.load(Acquire)) == self.count {
            return Vec::new();
        }
        self.ids.resize(STACKS.len(), false);
        let new = STACKS.iter().zip(&mut self.ids).filter(|it| !*it.1).filter_map(|(place, is_recorded)| {
            // SAFETY: they are never freed.
            let stack = unsafe { place.load(Acquire).as_ref() }?;
            *is_recorded = true;
            Some(stack.clone()).filter(|it| !it.1.is_empty())
        });
        new.collect()
    }
}
