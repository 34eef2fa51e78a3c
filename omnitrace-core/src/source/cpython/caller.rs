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
#[cfg_attr(not(feature = "gpu"), allow(dead_code))]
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

#[cfg(test)]
mod tests {
    use std::ffi::{CStr, CString, c_char};
    use std::process::Command;
    use std::sync::Mutex;

    use super::*;

    static PLACES: Mutex<Vec<Option<String>>> = Mutex::new(Vec::new());

    extern "C" fn note() {
        let place = Interpreter::found().and_then(place);
        PLACES.lock().unwrap().push(place.map(|it| String::from_utf8_lossy(it.bytes()).into()));
    }

    /// Loads the library of `python3`, if that has one and is of a known version.
    fn load_python() -> Option<impl Fn(&CStr) -> extern "C" fn(*const c_char) -> i32> {
        let ask = "import sys, sysconfig; assert (3, 10) <= sys.version_info < (3, 15); \
                   print(*sysconfig.get_config_vars('LIBDIR', 'INSTSONAME'), sep='/', end='')";
        let path =
            Command::new("python3").args(["-c", ask]).output().ok().filter(|it| it.status.success())?;
        let path = CString::new(path.stdout).ok()?;
        // SAFETY: it is a C string.
        let library = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_NOW | libc::RTLD_GLOBAL) };
        // SAFETY: the functions that are asked for take at most a string.
        (!library.is_null()).then_some(move |name: &CStr| unsafe {
            std::mem::transmute::<*mut libc::c_void, extern "C" fn(*const c_char) -> i32>(libc::dlsym(
                library,
                name.as_ptr(),
            ))
        })
    }

    #[test]
    fn the_caller_is_the_innermost_line_of_the_users() {
        let mut fields = Attachments::default();
        python_caller(&mut fields);
        assert!(fields.words().is_empty() && Interpreter::found().is_none());

        let Some(function) = load_python() else { return eprintln!("skipped: python3 has no library") };
        Interpreter::search().unwrap();
        note();
        let script = format!(
            "import ctypes\n\
             note = ctypes.CFUNCTYPE(None)({})\n\
             exec(compile('def item():\\n note()', '/v/site-packages/t.py', 'exec'))\n\
             exec(compile('def step():\\n\\n item()\\n note()\\nstep()', '/home/train.py', 'exec'))\n\
             item()\n",
            (note as *const ()).expose_provenance()
        );
        function(c"Py_Initialize")(std::ptr::null());
        assert_eq!(function(c"PyRun_SimpleString")(CString::new(script).unwrap().as_ptr()), 0);
        note();
        let places = PLACES.lock().unwrap();
        assert_eq!(
            Vec::from_iter(places.iter().map(Option::as_deref)),
            [None, Some("/home/train.py:3"), Some("/home/train.py:4"), Some("/v/site-packages/t.py:2"), None]
        );
    }
}
