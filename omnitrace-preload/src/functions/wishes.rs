//! What `omnitrace run` asks for through the environment, or `omnitrace instrument` in a binary's dynamic section.

use std::ffi::{CStr, CString};
use std::path::PathBuf;
use std::sync::OnceLock;

use omnitrace_core::foreign;
use omnitrace_functions::marks::{self, Marks};
use omnitrace_functions::{Selection, coverage};
use omnitrace_recorder::os;
use omnitrace_settings::{Environment, Launch, Settings};

pub struct Wishes {
    pub settings: Settings,
    pub selection: Selection,
    /// If anybody will read them.
    pub marks: Option<Marks>,
    folder: PathBuf,
}

/// Whether the environment may ask for patches. This is all that another run pays.
pub fn are_in_environment() -> bool {
    // SAFETY: the names end in NUL, and a value is a C string.
    let get = |name: &CStr| unsafe { libc::getenv(name.as_ptr()).as_ref().map(|it| CStr::from_ptr(it)) };
    // If a library has brought us in, the program is running by now.
    [c"OMNITRACE_FUNCTIONS", c"OMNITRACE_FUNCTION_COVERAGE"].into_iter().any(|it| get(it).is_some())
        && get(c"LD_PRELOAD").is_some_and(|it| it.to_string_lossy().contains("libomnitrace-preload"))
}

impl Wishes {
    /// `built_in` are an instrumented binary's settings, and `variables` those for its environment, as `KEY=value`. What the
    /// environment has already comes first. There are none if no function is to be patched.
    pub fn read(built_in: &[String], variables: &[String]) -> Option<&'static Self> {
        for (name, value) in variables.iter().filter_map(|it| it.split_once('=')) {
            let (name, value) = (CString::new(name).ok()?, CString::new(value).ok()?);
            // SAFETY: both end in NUL. The user has asked for it, before the binary's code runs.
            unsafe { libc::setenv(name.as_ptr(), value.as_ptr(), 0) };
        }
        let environment = Environment::current();
        let pairs =
            built_in.iter().filter_map(|it| it.split_once('=')).filter(|it| environment.get(it.0).is_none());
        let pairs = Vec::from_iter(pairs.map(|(key, value)| (key.into(), value.into())));
        let launch = Launch::current(&environment);
        let settings = Some(omnitrace_settings::load(&pairs, &environment, &launch).settings)
            .filter(Settings::patches_functions)?;
        let folder = marks::folder(&settings, &launch, &environment);
        let is_read =
            settings.function_coverage || built_in.is_empty() && launch.rank.is_none_or(|it| it == 0);
        let run =
            launch.run(&environment).unwrap_or_else(|| format!("{}-{}", launch.pid, launch.unix_seconds));
        let marks = is_read.then(|| Marks::of_run(&folder, &run));
        let wishes =
            &*Box::leak(Box::new(Self { selection: Selection::of(&settings), settings, marks, folder }));
        if wishes.settings.function_coverage && !built_in.is_empty() {
            wishes.write_coverage_at_exit();
        }
        Some(wishes)
    }

    /// No command waits for this process.
    fn write_coverage_at_exit(&'static self) {
        static WRITER: OnceLock<(u32, &Wishes)> = OnceLock::new();
        extern "C" fn exits() {
            let Some((_, wishes)) = WRITER.get().filter(|it| it.0 == std::process::id()) else { return };
            let write = || {
                let binaries =
                    Vec::from_iter(wishes.marks.iter().flat_map(|it| it.read(&wishes.selection)).flatten());
                match coverage::write(&wishes.folder, &binaries, &wishes.selection) {
                    Ok(_) if wishes.settings.verbose < 0 => {}
                    Ok(summary) => foreign::say(summary),
                    Err(error) => foreign::say(format_args!("the coverage cannot be written: {error}")),
                }
            };
            foreign::protect_host(|| foreign::with_file_io(|| foreign::with_room(write)));
        }
        if WRITER.set((std::process::id(), self)).is_ok() {
            os::at_exit(exits);
        }
    }
}
