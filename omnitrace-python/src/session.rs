//! Loads the recorder, and starts and finishes recordings.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use omnitrace_core::foreign::{self, Order};
use omnitrace_core::{Error, Session};
use omnitrace_journal::format::header::Header;
use omnitrace_settings::Settings;
use pyo3::exceptions::{PyImportError, PyOSError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

pub fn export(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Started>()?;
    module.add_class::<Running>()?;
    module.add_function(wrap_pyfunction!(load, module)?)?;
    module.add_function(wrap_pyfunction!(is_recording, module)?)?;
    module.add_function(wrap_pyfunction!(running, module)?)?;
    module.add_function(wrap_pyfunction!(initialize, module)?)?;
    module.add_function(wrap_pyfunction!(finalize, module)?)?;
    module.add_function(wrap_pyfunction!(pause, module)?)?;
    module.add_function(wrap_pyfunction!(say, module)?)
}

/// Loads the library, unless the process has one of that name. This comes before any other call, which holds the election.
#[pyfunction]
#[allow(unsafe_code)]
fn load(path: PathBuf) -> PyResult<()> {
    let name = CString::new(path.file_name().unwrap_or_default().as_encoded_bytes())?;
    let path = CString::new(path.into_os_string().into_vec())?;
    // SAFETY: both names end in NUL, and the library is ours. After a failure `dlerror` has a message.
    unsafe {
        if libc::dlopen(name.as_ptr(), libc::RTLD_NOW | libc::RTLD_NOLOAD).is_null()
            && libc::dlopen(path.as_ptr(), libc::RTLD_NOW).is_null()
        {
            return Err(PyImportError::new_err(
                CStr::from_ptr(libc::dlerror()).to_string_lossy().into_owned(),
            ));
        }
    }
    Ok(())
}

/// Whether a recording runs.
#[pyfunction]
fn is_recording() -> bool {
    foreign::is_active()
}

/// The recording that runs.
#[pyclass(frozen, get_all, module = "omnitrace._native")]
struct Running {
    journal: PathBuf,
    /// What another process needs to record in the same way.
    settings: BTreeMap<String, String>,
    throttle: (u64, u64),
    use_torch: bool,
    torch_operators: bool,
    torch_modules: bool,
}

/// The settings come from the journal, since the recorder may have them from a session or a config file.
#[pyfunction]
fn running() -> Option<Running> {
    let journal = foreign::is_active().then(foreign::running_journal)??;
    let pairs = Header::read(&journal).map_or_else(|_| foreign::settings().to_pairs(), |it| it.settings);
    let settings = Settings::from_pairs(&pairs);
    Some(Running {
        journal,
        settings: pairs.into_iter().collect(),
        throttle: (settings.throttle_count.0 as u64, settings.throttle_value.0 as u64),
        use_torch: settings.use_torch,
        torch_operators: settings.torch_operators,
        torch_modules: settings.torch_modules,
    })
}

/// Starts a recording as if the environment had asked.
#[pyfunction]
fn initialize() {
    foreign::order(Order::Init);
}

/// Finishes a recording that no session owns.
#[pyfunction]
fn finalize(py: Python<'_>) {
    py.detach(|| foreign::order(Order::Finalize));
}

/// Pauses or resumes new regions.
#[pyfunction]
fn pause(paused: bool, only_this_thread: bool) {
    foreign::order(if only_this_thread { Order::PauseThread(paused) } else { Order::Pause(paused) });
}

/// Prints one line on the process's stderr, whatever `sys.stderr` is.
#[pyfunction]
fn say(message: &Bound<'_, pyo3::types::PyString>) {
    foreign::say(message.to_string_lossy());
}

/// A session that has started.
#[pyclass(module = "omnitrace._native")]
struct Started(Option<Session>);

#[pymethods]
impl Started {
    #[new]
    fn new(settings: BTreeMap<String, String>) -> PyResult<Self> {
        let builder =
            settings.iter().fold(Session::builder(), |builder, (key, value)| builder.set(key, value));
        builder.start().map(|session| Self(Some(session))).map_err(exception)
    }

    /// Gives the folder of the reports, if anything was recorded.
    fn finish(this: &Bound<'_, Self>) -> PyResult<Option<PathBuf>> {
        let Some(session) = this.borrow_mut().0.take() else { return Ok(None) };
        let run = this.py().detach(|| session.finish()).map_err(exception)?;
        Ok(run.folder().map(Into::into))
    }
}

fn exception(error: Error) -> PyErr {
    match error {
        Error::Setting(_) => PyValueError::new_err(error.to_string()),
        Error::Output(_) => PyOSError::new_err(error.to_string()),
        _ => PyRuntimeError::new_err(error.to_string()),
    }
}
