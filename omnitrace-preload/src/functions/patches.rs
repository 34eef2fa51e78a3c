//! Writes a binary's trampolines and the jumps to them, and takes a jump out again.

use std::ffi::CString;
use std::ops::Range;
use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::{io, slice};

use omnitrace_core::foreign::{self, Slot};
use omnitrace_functions::machine::{self, JUMP_BYTES, TRAMPOLINE_BYTES};
use omnitrace_functions::marks::{self, Mark};
use omnitrace_functions::{Function, Patch, Plan, Selection};
use omnitrace_recorder::chain::Chain;
use omnitrace_recorder::os;

use super::memory::{self, Draft};

/// A binary as it is loaded.
pub struct Loaded {
    pub plan: Plan,
    pub selection: &'static Selection,
    pub bias: usize,
    /// Its segments of code.
    pub code: Vec<Range<usize>>,
    /// The file for what is noted of its functions.
    pub marks: Option<CString>,
    pub is_for_coverage: bool,
}

impl Loaded {
    /// Notes something of so many functions from this one on. Safe in a signal handler.
    pub fn note(&self, first: usize, marks: &[u8]) {
        static HAS_FAILED: AtomicBool = AtomicBool::new(false);
        // SAFETY: the path is a C string, and the rest is a slice.
        let write = |path: &CString| unsafe {
            let file = libc::open(path.as_ptr(), libc::O_WRONLY | libc::O_CLOEXEC);
            let written =
                libc::pwrite(file, marks.as_ptr().cast(), marks.len(), (marks::FIRST + first as u64) as _);
            libc::close(file);
            written > 0
        };
        let is_lost = self.marks.as_ref().is_some_and(|path| !foreign::with_file_io(|| write(path)));
        if is_lost && self.is_for_coverage && !HAS_FAILED.swap(true, Relaxed) {
            os::print("omnitrace: the coverage cannot be written, so it lacks functions that have run\n");
        }
    }
}

/// What a trampoline hands to the entry.
#[repr(C)]
pub struct Patched {
    /// The address of the entry.
    entry: usize,
    /// Its region's name, from its first call until it is off.
    pub name: Slot,
    /// Where it goes on, in its trampoline.
    pub moved: usize,
    pub binary: &'static Loaded,
    /// Its place in the plan.
    pub index: usize,
    pub timed_ns: AtomicU64,
    pub timings: AtomicU32,
    /// Its calls are no longer recorded.
    pub is_off: AtomicBool,
    /// The jump to its trampoline is in place.
    is_applied: AtomicBool,
}

impl Patched {
    pub fn function(&self) -> &'static Function {
        &self.binary.plan.functions[self.index]
    }

    /// Its region's name.
    pub fn label(&self) -> String {
        let label = || self.binary.selection.label(self.function(), &self.binary.plan.path);
        // Demangling is recursive.
        let is_mangled =
            self.function().symbol.as_ref().is_some_and(|it| it.starts_with("_Z") || it.starts_with("_R"));
        if is_mangled { foreign::with_room(label) } else { label() }
    }

    fn patch(&self) -> &'static Patch {
        self.function().patch.as_ref().expect("only a function with a patch has a record")
    }

    fn address(&self) -> usize {
        self.binary.bias.wrapping_add(self.patch().at as usize)
    }

    fn trampoline(&self) -> usize {
        self.moved / TRAMPOLINE_BYTES * TRAMPOLINE_BYTES
    }

    fn jump(&self) -> Option<[u8; JUMP_BYTES]> {
        machine::jump(self.address() as u64, self.trampoline() as u64)
    }

    /// Whether its code starts with these bytes. Its binary is loaded.
    fn starts_with(&self, bytes: &[u8]) -> bool {
        let (start, end) = (self.address(), self.address() + bytes.len());
        // SAFETY: they are in one of its segments.
        self.binary.code.iter().any(|it| it.start <= start && end <= it.end)
            && unsafe { slice::from_raw_parts(with_exposed_provenance::<u8>(start), bytes.len()) } == bytes
    }

    /// Lets it run as if it had no patch, unless another thread is changing code. One of its calls is under way.
    ///
    /// No thread can be inside the jump, so the old instructions can come back at any time. If they cannot in one store, the
    /// trampoline goes straight to its copy of them.
    pub fn remove(&self) {
        let Some(_turn) = Turn::take().filter(|_| self.is_applied.load(Relaxed)) else { return };
        let is_untouched = self.jump().is_some_and(|it| self.starts_with(&it));
        let (address, bytes) = match memory::is_one_fetch(self.address(), JUMP_BYTES) {
            true if is_untouched => (self.address(), &self.patch().original()[..JUMP_BYTES]),
            _ => (self.trampoline(), machine::bypass().0),
        };
        // SAFETY: it is code, and the turn keeps our other writers away.
        unsafe {
            memory::while_writable(address..address + bytes.len(), || memory::replace_at_once(address, bytes))
        }
        .ok();
        self.is_applied.store(false, Relaxed);
    }
}

/// The right to change the access to code. Nobody waits for it in a signal handler, and a forked child finds it free.
struct Turn;

static HOLDER: AtomicU32 = AtomicU32::new(0);

impl Turn {
    fn take() -> Option<Self> {
        let ours = os::forks() + 1;
        (HOLDER.swap(ours, Acquire) != ours).then(|| Self)
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        HOLDER.store(0, Release);
    }
}

/// One binary's trampolines. They stay, also when it is unloaded.
#[derive(Clone, Copy)]
pub struct Trampolines {
    /// Of the first, which has only the address of the entry.
    start: usize,
    records: &'static [Patched],
}

static ALL: Chain<Trampolines> = Chain::new();

impl Trampolines {
    /// There are none if no function is to be patched, or no memory is near.
    pub fn write(binary: &'static Loaded, entry: usize) -> io::Result<Option<Self>> {
        let wanted =
            Vec::from_iter((0..).zip(&binary.plan.functions).filter(|it| it.1.patch.is_ok()).map(|it| it.0));
        let (Some(first), Some(last), false) = (binary.code.first(), binary.code.last(), wanted.is_empty())
        else {
            return Ok(None);
        };
        let size = (wanted.len() + 1) * TRAMPOLINE_BYTES;
        let Some(mut draft) = Draft::near(&(first.start..last.end), size, machine::REACH as usize) else {
            binary.note(0, &vec![Mark::OutOfReach as u8; binary.plan.functions.len()]);
            return Ok(None);
        };
        let start = draft.start();
        let record = |(number, index): (usize, usize)| Patched {
            entry,
            name: Slot::new(),
            moved: start + number * TRAMPOLINE_BYTES + machine::bypass().1,
            binary,
            index,
            timed_ns: 0.into(),
            timings: 0.into(),
            is_off: false.into(),
            is_applied: false.into(),
        };
        let records = &*Vec::from_iter((1..).zip(wanted).map(record)).leak();
        draft.bytes()[..8].copy_from_slice(&entry.to_ne_bytes());
        for (record, code) in records.iter().zip(&mut draft.bytes().as_chunks_mut().0[1..]) {
            let [bias, place, address] =
                [binary.bias, record.trampoline(), std::ptr::from_ref(record).expose_provenance()]
                    .map(|it| it as u64);
            match machine::trampoline(record.patch(), bias, place, address, start as u64) {
                Some(trampoline) => *code = trampoline,
                None => {
                    record.is_off.store(true, Relaxed);
                    binary.note(record.index, &[Mark::OutOfReach as u8]);
                }
            }
        }
        draft.finish()?;
        Ok(Some(*ALL.find_or_add(|_| false, |_| Self { start, records })))
    }

    /// Whether the jumps are still in the binary that is loaded at their place. None if there should be none by now.
    pub fn are_in_place(self) -> Option<bool> {
        let applied =
            || self.records.iter().filter(|it| it.is_applied.load(Relaxed) && !it.is_off.load(Relaxed));
        let is_in_place = applied().any(|it| it.jump().is_some_and(|jump| it.starts_with(&jump)));
        (is_in_place || applied().next().is_some()).then_some(is_in_place)
    }

    /// Writes the jumps.
    ///
    /// # Safety
    ///
    /// The binary is loaded, and none of its code runs.
    pub unsafe fn apply(self) -> io::Result<()> {
        let Some(binary) = self.records.first().map(|it| it.binary) else { return Ok(()) };
        let _turn = std::iter::repeat_with(|| Turn::take().or_else(|| (std::thread::yield_now(), None).1))
            .flatten()
            .next();
        let write = |segment: &Range<usize>| {
            for record in self.records.iter().filter(|it| segment.contains(&it.address())) {
                // A debugger or the loader may have changed it.
                let jump = record.jump().filter(|_| record.starts_with(record.patch().original()));
                let is_wanted = !record.is_off.load(Relaxed);
                record.is_applied.store(is_wanted && jump.is_some(), Relaxed);
                match jump.filter(|_| is_wanted) {
                    // SAFETY: it is in the segment, which is writable now.
                    Some(jump) => unsafe { *with_exposed_provenance_mut(record.address()) = jump },
                    None if is_wanted => binary.note(record.index, &[Mark::Changed as u8]),
                    None => {}
                }
            }
        };
        // SAFETY: it is code, and the turn keeps our other writers away.
        binary.code.iter().try_for_each(|it| unsafe { memory::while_writable(it.clone(), || write(it)) })
    }
}

/// For an address in a trampoline: where the program would be, and how many bytes are on the stack that would not be.
pub fn origin(address: usize) -> Option<(usize, usize)> {
    let number = |it: &Trampolines| (address.wrapping_sub(it.start) / TRAMPOLINE_BYTES).wrapping_sub(1);
    let record = ALL.iter().find_map(|it| it.records.get(number(it)))?;
    let place = record.trampoline();
    // SAFETY: trampolines stay mapped.
    let code = unsafe { &*with_exposed_provenance(place) };
    let (origin, pushed) =
        machine::origin(record.patch(), record.binary.bias as u64, (code, place as u64), address - place);
    Some((origin as usize, pushed as usize))
}
