//! The line of Python that has led to a call.

use std::io::Write;
use std::ops::ControlFlow::{Break, Continue};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use omnitrace_journal::format::attachment::{Attachments, Value};
use omnitrace_journal::format::python::is_own_file;

use super::code::Text;
use super::frames::{self, Step};
use super::interpreter::Interpreter;
use crate::marking::fields::Key;
use crate::source::memory;

/// Adds the field `caller`, as `FILE:LINE`: the calling thread's innermost Python frame that is the user's own, or else
/// its innermost. It adds nothing on a thread that runs no Python. Not for a signal handler.
#[allow(dead_code)]
pub fn python_caller(fields: &mut Attachments) {
    static CALLER: Key = Key::new("caller");
    if let Some(python) = interpreter()
        && let Some(place) = place(python)
        && let Some(key) = CALLER.id()
    {
        fields.push(key, Value::Text(place.bytes()));
    }
}

/// A program may load Python late, so the search is repeated, ever more rarely.
fn interpreter() -> Option<&'static Interpreter> {
    static MISSES: AtomicU64 = AtomicU64::new(0);
    Interpreter::found().or_else(|| {
        (MISSES.fetch_add(1, Relaxed) + 1).is_power_of_two().then(Interpreter::search)?.ok()?;
        Interpreter::found()
    })
}

fn place(python: &'static Interpreter) -> Option<Text> {
    let (read, mut text, mut chosen) = (&mut memory::own_reader(), Text::new(), None);
    let state = python.this_thread(read)?;
    frames::walk(python, read, state, |read, step| {
        let Step::Frame(running) = step else { return Continue(()) };
        text.clear();
        running.push_file(read, &mut text);
        let is_own = str::from_utf8(text.bytes()).is_ok_and(is_own_file);
        chosen = chosen.filter(|_| !is_own).or(Some(running));
        if is_own { Break(()) } else { Continue(()) }
    })?;
    text.clear();
    chosen?.push_file(read, &mut text)?;
    let mut line = std::io::Cursor::new([0; 11]);
    write!(line, ":{}", chosen?.line(read)?).ok()?;
    text.push(&line.get_ref()[..line.position() as usize])?;
    Some(text)
}
