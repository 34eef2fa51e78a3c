//! The frames of a thread, from the innermost.

use std::ops::ControlFlow;

use super::code::{Running, field};
use super::interpreter::Interpreter;
use super::layout::{
    Calls, GENERATOR_STATE, NEXT_THREAD, OWNED_BY_GENERATOR, OWNED_BY_INTERPRETER, OWNED_BY_THREAD,
    debug_offsets,
};
use crate::source::memory::{Reader, system_call};

/// No chain is followed further, since a wrong one may be a circle.
const MOST_STEPS: usize = 4096;
/// The C library's description of a thread is larger than this, and has the head of its robust list within it.
const PTHREAD_BYTES: u64 = 1024;

pub enum Step {
    Frame(Running),
    /// The frames since the last such step run in the call of the evaluator that has this address of the native stack.
    Evaluator(u64),
}

/// An address in the C library's description of a thread. One that the library has not made has none.
pub fn within_pthread(tid: u32) -> Option<u64> {
    let (mut head, mut size) = (0_u64, 0_usize);
    let arguments =
        [tid as usize, (&raw mut head).expose_provenance(), (&raw mut size).expose_provenance(), 0];
    // SAFETY: the call writes only to these two.
    (unsafe { system_call(libc::SYS_get_robust_list, arguments) } == 0 && head != 0).then_some(head)
}

/// The state of any thread of the main interpreter. The list changes meanwhile, so `read` must stand unmapping.
pub fn state_of(python: &Interpreter, read: &mut impl Reader, tid: u32) -> Option<u64> {
    let (layout, pthread) = (python.layout, within_pthread(tid)?);
    let [main, first] = layout.threads.or_else(|| {
        let mut offset = |place| read(python.runtime + place).ok();
        Some([
            offset(debug_offsets::FIRST_INTERPRETER)?.checked_add(8)?,
            offset(debug_offsets::FIRST_THREAD)?,
        ])
    })?;
    let main = read(python.runtime.wrapping_add(main)).ok()?;
    let mut state = read(main.wrapping_add(first)).ok()?;
    for _ in 0..MOST_STEPS {
        let next = read(state.wrapping_add(NEXT_THREAD)).ok()?;
        // The state of a thread that is about to start has its parent's id, and no frames.
        if pthread.wrapping_sub(read(state + layout.thread_id).ok()?) < PTHREAD_BYTES
            && innermost(python, read, state).is_some_and(|it| it.0 != 0)
        {
            return Some(state);
        }
        state = next;
    }
    None
}

/// A thread's frame, and its `_PyCFrame` or 0.
fn innermost(python: &Interpreter, read: &mut impl Reader, state: u64) -> Option<(u64, u64)> {
    let layout = python.layout;
    let cframe = layout.cframe.map_or(Ok(0), |it| read(state + it.in_thread)).ok()?;
    let holder = if layout.cframe.is_none() || layout.calls == Calls::OnePerFrame { state } else { cframe };
    Some((read(holder.wrapping_add(layout.innermost_frame)).ok()?, cframe))
}

/// Visits the steps of the thread with this state. Returns none if they turn out to be half made: then those since the
/// last [`Step::Evaluator`] may be left over from earlier calls.
pub fn walk<R: Reader>(
    python: &'static Interpreter,
    read: &mut R,
    state: u64,
    mut visit: impl FnMut(&mut R, Step) -> ControlFlow<()>,
) -> Option<()> {
    let (layout, (mut frame, mut cframe)) = (python.layout, innermost(python, read, state)?);
    if frame != 0 && is_stale(python, read, state, frame)? {
        return None;
    }
    let mut is_in_call = false;
    for _ in 0..MOST_STEPS {
        if frame == 0 {
            return (!is_in_call).then_some(());
        }
        let previous = read(frame.wrapping_add(layout.frame_previous)).ok()?;
        let is_entry = layout.calls == Calls::EntryFrames
            && field(read, frame + layout.frame_owner, 1)? >= OWNED_BY_INTERPRETER;
        if !is_entry {
            let running = Running::of(python, read, frame)?;
            if running.has_begun && visit(read, Step::Frame(running)).is_break() {
                return Some(());
            }
        }
        is_in_call = match layout.calls {
            Calls::OnePerFrame => false,
            Calls::Flagged(flag) => field(read, frame + flag, 1)? == 0,
            Calls::EntryFrames => !is_entry,
        };
        if !is_in_call {
            let address = if is_entry { frame } else { cframe };
            cframe = outer_cframe(python, read, cframe, previous)?;
            if visit(read, Step::Evaluator(address)).is_break() {
                return Some(());
            }
        }
        frame = previous;
    }
    Some(())
}

/// The evaluator links a `_PyCFrame` before it fills it in. Meanwhile that may point to the frame of an earlier call,
/// which has returned or yielded.
fn is_stale(python: &Interpreter, read: &mut impl Reader, state: u64, frame: u64) -> Option<bool> {
    let Some([start, end]) = python.layout.free_frames else { return Some(false) };
    Some(match field(read, frame.wrapping_add(python.layout.frame_owner), 1)? {
        OWNED_BY_THREAD => (read(state + start).ok()?..read(state + end).ok()?).contains(&frame),
        OWNED_BY_GENERATOR => field(read, frame.wrapping_sub(GENERATOR_STATE), 1)? != 0,
        owner => owner < OWNED_BY_INTERPRETER,
    })
}

/// The frames that a `_PyCFrame` leads to must end where those of the next begin.
fn outer_cframe(python: &Interpreter, read: &mut impl Reader, cframe: u64, its_frame: u64) -> Option<u64> {
    let Some(offsets) = python.layout.cframe else { return Some(0) };
    let outer = read(cframe.wrapping_add(offsets.previous)).ok();
    match python.layout.calls {
        // Compiled code may add frames that have none.
        Calls::OnePerFrame => outer.filter(|&it| it != 0).or(Some(cframe)),
        _ => outer.filter(|it| read(it.wrapping_add(python.layout.innermost_frame)) == Ok(its_frame)),
    }
}
