//! One stack: its native frames, and Python's in place of the interpreter's own.

use std::ops::ControlFlow::{Break, Continue};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use omnitrace_journal::format::record::Frame;
use omnitrace_recorder::os;

use super::modules::{self, Code, PYTHON};
use super::python_functions::{Functions, UNKNOWN};
use super::queue::FRAMES;
use super::unwind::{Cache, Registers};
use crate::source::cpython::code::{Running, Text};
use crate::source::cpython::frames::{self, Step};
use crate::source::cpython::interpreter::Interpreter;
use crate::source::memory::Reader;

/// Most of a Python program's native frames are the interpreter's, which a sample does not keep.
const MOST_UNWOUND: usize = 8 * FRAMES;

/// Whose stack it is.
#[derive(Clone, Copy)]
pub enum Thread {
    Calling,
    /// With its tid.
    Waiting(u32),
}

/// Lets later stacks have Python's frames, if the program has loaded it.
pub fn look_for_python() {
    static HAS_SAID: AtomicBool = AtomicBool::new(false);
    match Interpreter::search() {
        Ok(()) => _ = Interpreter::found().inspect(|_| Functions::share()),
        Err(_) if HAS_SAID.swap(true, Relaxed) => {}
        Err(python) => os::say_for_job(format!(
            "samples have only native frames, since this is {python}; those of CPython 3.10 to 3.14 with the GIL can \
             be read"
        )),
    }
}

/// Gives the places of at most [`FRAMES`] frames, from the innermost. `place` makes that of a native address. Safe in
/// a signal handler.
pub fn capture<R: Reader>(
    (thread, registers): (Thread, Registers),
    cache: &mut Cache,
    read: &mut R,
    place: impl Fn(&Code, u64) -> u64,
    mut each: impl FnMut(u64),
) {
    let mut room = FRAMES;
    let mut put = |place| {
        room = room.checked_sub(1)?;
        each(place);
        Some(())
    };
    let Some(python) = Interpreter::found() else {
        return modules::unwind(registers, cache, read, |_, code, address, _| put(place(code, address)));
    };
    let (mut frames, mut is_read, mut unwound) = (PythonFrames::new(), false, 0);
    modules::unwind(registers, cache, read, |read, code, address, stack_end| {
        unwound += 1;
        (unwound <= MOST_UNWOUND).then_some(())?;
        let is_interpreter = python.code.contains(&address);
        if is_interpreter && !std::mem::replace(&mut is_read, true) {
            frames.read(python, thread, read);
        }
        let is_evaluator = frames.give_below(stack_end, &mut put)?;
        let is_hidden = is_interpreter && (is_evaluator || python.has_own_file && frames.count > 0);
        if is_hidden { Some(()) } else { put(place(code, address)) }
    });
    // Code without unwind tables may hide the interpreter that has called it.
    if !is_read && (matches!(thread, Thread::Waiting(_)) || frames::within_pthread(0).is_some()) {
        frames.read(python, thread, read);
    }
    frames.give_below(u64::MAX, &mut put);
}

/// From the innermost: each frame's place, and an address in the native frame that runs it.
struct PythonFrames {
    frames: [(u64, u64); FRAMES],
    count: usize,
    given: usize,
}

impl PythonFrames {
    fn new() -> Self {
        Self { frames: [(0, 0); _], count: 0, given: 0 }
    }

    fn read(&mut self, python: &'static Interpreter, thread: Thread, read: &mut impl Reader) {
        let state = match thread {
            Thread::Calling => python.this_thread(read),
            Thread::Waiting(tid) => frames::state_of(python, read, tid),
        };
        let Some((state, functions)) = state.zip(Functions::shared()) else { return };
        let (mut text, mut in_call) = (Text::new(), 0);
        let walked = frames::walk(python, read, state, |read, step| {
            match step {
                Step::Frame(running) if self.count < FRAMES => {
                    let place = place_of(running, functions, &mut text, read);
                    self.frames[self.count] = (place.unwrap_or(PYTHON | Frame::new(UNKNOWN, 0).0), 0);
                    self.count += 1;
                }
                Step::Frame(_) => {}
                Step::Evaluator(address) => {
                    self.frames[in_call..self.count].iter_mut().for_each(|it| it.1 = address);
                    in_call = self.count;
                }
            }
            if in_call == FRAMES { Break(()) } else { Continue(()) }
        });
        if walked.is_none() {
            (self.frames[0], self.count) = ((PYTHON | Frame::new(UNKNOWN, 0).0, 0), 1);
        }
    }

    /// Gives those that run below an address of the native stack. Returns whether there were any.
    fn give_below(&mut self, end: u64, put: &mut impl FnMut(u64) -> Option<()>) -> Option<bool> {
        let first = self.given;
        while let Some(&(place, _)) = self.frames[self.given..self.count].first().filter(|it| it.1 < end) {
            self.given += 1;
            put(place)?;
        }
        Some(self.given > first)
    }
}

fn place_of(running: Running, functions: &Functions, text: &mut Text, read: &mut impl Reader) -> Option<u64> {
    text.clear();
    running.push_name(read, text)?;
    text.push(b"\0")?;
    running.push_file(read, text)?;
    let line = running.line(read)?;
    Some(PYTHON | Frame::new(functions.number(text, running.first_line(read)?)?, line.into()).0)
}
