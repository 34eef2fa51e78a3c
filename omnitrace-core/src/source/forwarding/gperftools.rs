//! gperftools' CPU profiler. It runs from the first region to the exit, and keeps the samples of threads that are in one.
//! Starting and stopping it with the regions would make a file for each.

use std::ffi::{CString, c_int, c_void};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::{fs, ptr};

use omnitrace_journal::format::layout::Naming;
use omnitrace_sys::profilers::gperftools::{self, ProfilerOptions};

use super::tool::{Takes, Tool, call};
use crate::component::Tag;

/// Set on a thread that is in a region. A signal's handler may read a key, but not every thread-local.
static IS_INSIDE: AtomicU32 = AtomicU32::new(0);
/// The profile, and the descriptor that gperftools has for it.
static FILE: OnceLock<(PathBuf, RawFd)> = OnceLock::new();

extern "C" fn is_inside(_: *mut c_void) -> c_int {
    // SAFETY: the key was made before the profiler started.
    (!unsafe { libc::pthread_getspecific(IS_INSIDE.load(Relaxed)) }.is_null()).into()
}

fn set_inside(value: *const c_void) {
    // SAFETY: the key was made as the process started the tool.
    unsafe { libc::pthread_setspecific(IS_INSIDE.load(Relaxed), value) };
}

fn leads_to(descriptor: RawFd, file: &Path) -> bool {
    fs::read_link(format!("/proc/self/fd/{descriptor}")).is_ok_and(|target| target == file)
}

/// At a child's exit gperftools would write its copy of the parent's samples into the parent's file, and an end mark.
pub fn forked() {
    if let Some(&(_, descriptor)) = FILE.get().filter(|(file, descriptor)| leads_to(*descriptor, file))
        && let Ok(nowhere) = fs::File::options().write(true).open("/dev/null")
    {
        // SAFETY: both descriptors are open, and the second is gperftools' own.
        unsafe { libc::dup3(nowhere.as_raw_fd(), descriptor, libc::O_CLOEXEC) };
    }
}

pub struct CpuProfiler;

impl Tool for CpuProfiler {
    const LABEL: &'static str = "gperftools_cpu_profiler";
    const DESCRIPTION: &'static str =
        "Has gperftools sample the threads that are in a region, into a file for pprof.";
    const TAG: Tag = Tag::Gperftools;
    const TAKES: Takes = Takes::Outermost;

    fn load() -> Result<(), String> {
        gperftools::api().map(drop)
    }

    fn start_process(journal: &Path) -> Result<(), String> {
        if call!(gperftools::ProfilingIsEnabledForAllThreads()) != Some(0) {
            return Err("the program or CPUPROFILE has started that profiler already".into());
        }
        let file = Naming::of(journal).ok_or("its file has no name")?.file(Self::LABEL, "dat");
        let name = CString::new(file.as_os_str().as_bytes()).unwrap_or_default();
        // SAFETY: the pointer is to a place for a key.
        if unsafe { libc::pthread_key_create(IS_INSIDE.as_ptr(), None) } != 0 {
            return Err("the process has no thread-specific key left".into());
        }
        let options = ProfilerOptions { filter_in_thread: is_inside, filter_in_thread_arg: ptr::null_mut() };
        if call!(gperftools::ProfilerStartWithOptions(name.as_ptr(), &options)) == Some(0) {
            return Err(format!("cannot write {}", file.display()));
        }
        let (file, open) = (file.canonicalize().unwrap_or(file), fs::read_dir("/proc/self/fd"));
        let mut open =
            open.into_iter().flatten().filter_map(|it| it.ok()?.file_name().to_str()?.parse().ok());
        open.find(|&it| leads_to(it, &file)).map(|descriptor| FILE.set((file, descriptor)));
        Ok(())
    }

    fn start_thread() {
        call!(gperftools::ProfilerRegisterThread());
    }

    fn begin(_: usize) {
        set_inside(ptr::dangling());
    }

    fn end(_: usize) {
        set_inside(ptr::null());
    }

    fn end_process() {
        call!(gperftools::ProfilerStop());
    }
}
